"""Spans of time that many modules share."""

HOUR_S = 3600.0
DAY_S = 24 * HOUR_S
DEFAULT_FUMIGATION_DAYS = 10
