"""The trial of kills and power cuts, for bench/kills.py and its quick test."""
