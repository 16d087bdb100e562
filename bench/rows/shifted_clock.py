"""Runs the installed daemon at another time of day, or faster than time."""

from pathlib import Path


def run_shifted(site, ahead_s=0.0, skips_waits=False):
    """A wait is skipped only while the wire is idle. The disk is synced as it would have been."""
    return site.run(
        {
            "PYTHONPATH": str(Path(__file__).with_name("clock_shim")),
            "CLOCK_AHEAD_S": str(ahead_s),
            "CLOCK_SKIPPING_ON": str(site.folder) if skips_waits else "",
        }
    )
