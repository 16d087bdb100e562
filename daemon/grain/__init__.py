"""Grain science, as pure functions and state machines. No I/O and no clock."""
