"""Phrases that commands, reports and the page share."""

from granaryd.daemon.durations import DAY_S, HOUR_S

UNITS_S = {"day": DAY_S, "hour": HOUR_S, "minute": 60}


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def span_words(duration_s: float) -> str:
    """In the largest unit of which it holds two."""
    noun, unit_s = next((k for k in UNITS_S.items() if duration_s >= 2 * k[1]), ("second", 1))
    return counted(round(duration_s / unit_s), noun)


def clock_words(ahead_s: float) -> str:
    side = "ahead of" if ahead_s > 0 else "behind"
    return f"The Pi's clock is {span_words(abs(ahead_s))} {side} granaryd's own time."
