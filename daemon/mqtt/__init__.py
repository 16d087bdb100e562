"""Delivery to the broker."""
