"""A simulated granary and its devices. It shares no code with the daemon or the drivers."""
