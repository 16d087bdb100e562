"""A fuzz target for each parser that we wrote. bench/fuzz.py and test_fuzz.py both run them."""

# Each module adds its targets as it is imported.
from rig.fuzz import backups, broker, daemon, devices, models, settings, tables  # noqa: F401
from rig.fuzz.target import TARGETS, each_change, mutated

__all__ = ["TARGETS", "each_change", "mutated"]
