"""The child process that owns every bus, and the daemon's link to it. No numpy."""
