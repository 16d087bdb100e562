"""Finds hot spots, and stuck and drifting sensors, in a bin's temperatures."""
