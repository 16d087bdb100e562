"""The rows of bench/targets.py, and what they share. A row's `measure` yields its figures."""
