"""Buses and devices: bytes in, readings out."""
