"""The times that people type and read."""

import math
import re
from datetime import date, datetime, time, timedelta, tzinfo

from granaryd.daemon.durations import DAY_S
from granaryd.daemon.errors import InputError

NOON = time(12)
TIME = re.compile(r"\d{4}-\d\d-\d\d([T ]\d\d:\d\d(:\d\d(\.\d+)?)? ?(Z|[-+]\d\d(:?\d\d)?)?)?")


def noon_s(day: date, zone: tzinfo | None) -> float:
    return datetime.combine(day, NOON, zone).timestamp()


def deed_time_s(typed: datetime, zone: tzinfo | None) -> float:
    """A date alone is its noon, but today's is 0, which the ledger takes for the present."""
    if typed.tzinfo or typed.time() != time():
        return typed.replace(tzinfo=typed.tzinfo or zone).timestamp()
    return 0.0 if typed.date() == datetime.now(zone).date() else noon_s(typed.date(), zone)


def local_date(utc_s: float, zone: tzinfo | None) -> str:
    return datetime.fromtimestamp(utc_s, zone).date().isoformat()


def local_minute(utc_s: float, zone: tzinfo | None) -> str:
    return f"{datetime.fromtimestamp(utc_s, zone):%Y-%m-%d %H:%M}"


def span_s(first: str | None, last: str | None, zone: tzinfo | None) -> tuple[float, float]:
    """From the start of the first to the end of the last, in UTC."""
    from_s = -math.inf if first is None else _period_s(first, zone, "--from")[0]
    before_s = math.inf if last is None else _period_s(last, zone, "--to")[1]
    if from_s >= before_s:
        raise InputError(f"{first} to {last}", "", "the start is later than the end", "Swap them.")
    return from_s, before_s


def _period_s(typed: str, zone: tzinfo | None, option: str) -> tuple[float, float]:
    try:
        if not (match := TIME.fullmatch(text := typed.strip().upper())):
            raise ValueError(typed)
        start = datetime.fromisoformat(re.sub(r" (?=[-+Z])", "", text))
        start = start.replace(tzinfo=start.tzinfo or zone)
        end = start + timedelta(seconds=1 if match[2] else 60 if match[1] else DAY_S)
        # Where the clocks go back, an hour comes twice. Both count.
        last = (end - timedelta(seconds=1)).replace(fold=1)
        return start.timestamp(), last.timestamp() + 1
    except ValueError, OverflowError:
        cure = 'Write it as 2025-06-01, or as "2025-06-01 14:30".'
        raise InputError(option, "", f"{typed!r} is not a time", cure) from None
