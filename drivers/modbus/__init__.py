"""Modbus RTU devices, each described by a profile."""
