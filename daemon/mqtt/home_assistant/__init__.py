"""Devices in Home Assistant, by MQTT discovery."""
