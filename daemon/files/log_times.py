"""Dates and times as loggers and spreadsheets write them."""

import contextlib
import itertools
import re
from collections.abc import Callable, Iterable
from datetime import UTC, date, datetime, time, timedelta, timezone, tzinfo
from pathlib import Path
from typing import Literal, get_args

from granaryd.daemon.durations import DAY_S
from granaryd.daemon.errors import InputError

DateOrder = Literal["dmy", "mdy", "ymd"]

MONTHS = ("jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec")
WEEKDAY = r"(?:(?:mon|tue|wed|thu|fri|sat|sun)[a-z]*\.?,? )?"
FIELD = r"(\d{1,4}|[a-z]{3,9})(?:st|nd|rd|th)?"
BETWEEN = r"(?:[-/.,年月] ?| )"
DATE = re.compile(rf"{WEEKDAY}{FIELD}{BETWEEN}{FIELD}{BETWEEN}(\d{{1,4}})(?!\d|:)[日.]?")
CLOCK = re.compile(r"(?:[t, ]+(\d\d?)[:.](\d\d)(?:[:.](\d\d(?:[.,]\d+)?))? ?(?:([ap])\.?m\.?)?)?")
CHINESE_CLOCK = re.compile(r" ?(?:(上午)|(下午))? ?(\d\d?)[:时点](\d\d?)(?:[:分](\d\d?)?秒?)?$")
OFFSET = re.compile(r"(?:z|utc|gmt)|(?:utc|gmt)? ?([-+])(\d\d?)(?::?([0-5]\d))?", re.IGNORECASE)
NUMBER = re.compile(r"\d{5}([.,]\d+)?|\d{10}(\.\d+)?|\d{13}")
SPREADSHEET_DAY_0 = datetime.fromisoformat("1899-12-30")
YEARS = range(1970, 2200)


def parse_offset(text: str) -> tzinfo:
    """Such as Z, +08:00 or UTC+8."""
    if not (match := OFFSET.fullmatch(text)):
        raise ValueError(text)
    offset = timedelta(hours=int(match[2] or 0), minutes=int(match[3] or 0))
    return timezone(-offset if match[1] == "-" else offset)


def parse_time(text: str, order: DateOrder) -> datetime:
    """Naive unless the text gives a zone. `order` is for dates that do not show their own."""
    if (parsed := _parse(text, order)).year not in YEARS:
        raise ValueError(text)
    return parsed


def date_orders(texts: Iterable[str]) -> tuple[list[DateOrder], int | None]:
    """The orders that these times may be in, and the index of the first that depends on it.

    A text that fits no order that is left is passed over, to be refused when it is read.
    """
    spans: dict[DateOrder, tuple[date, date]] = dict.fromkeys(
        get_args(DateOrder), (date.max, date.min)
    )
    first = None
    for index, text in enumerate(texts):
        if not (match := DATE.match(text.lower())):
            continue
        days = {}
        for order in spans:
            with contextlib.suppress(ValueError):
                days[order] = _date(match.groups(), order)
        if first is None and len(set(days.values())) > 1:
            first = index
        if days:
            spans = {k: (min(spans[k][0], day), max(spans[k][1], day)) for k, day in days.items()}
    # Nearly any 24/10/15 reads both ways round, but the wrong way turns days into years.
    lengths = {order: last - start for order, (start, last) in spans.items()}
    if lengths.get("ymd", timedelta.min) > min(lengths.values()):
        del spans["ymd"]
    return list(spans), first


def shown_order(path: Path, dates: Callable[[], Iterable[tuple[str, str]]]) -> DateOrder:
    """The one order that a file's dates allow. `dates` gives each one's place and text."""
    orders, first = date_orders(text for _, text in dates())
    if len(orders) > 1 and first is not None:
        place, text = next(itertools.islice(dates(), first, None))
        cure = f"Give --date-order {' or '.join(orders)}, or write dates as 2026-01-31."
        raise InputError(path, place, f"no date shows which part of {text!r} is the day", cure)
    return orders[0]


def _parse(text: str, order: DateOrder) -> datetime:
    if NUMBER.fullmatch(text):
        number = float(text.replace(",", "."))
        if number < 1e5:  # a spreadsheet's count of days
            return SPREADSHEET_DAY_0 + timedelta(seconds=round(number * DAY_S))
        return datetime.fromtimestamp(number / 1000 if number >= 1e12 else number, UTC)
    text = " ".join(text.lower().split())
    if not (day := DATE.match(text)):
        return datetime.fromisoformat(text.upper())
    if chinese := CHINESE_CLOCK.match(text, day.end()):
        half = "am" if chinese[1] else "pm" if chinese[2] else ""
        parts = (f"{int(each or 0):02}" for each in chinese.groups()[2:])
        text = f"{day[0]} {':'.join(parts)}{half}"
    clock = CLOCK.match(text, day.end())
    assert clock  # all of it is optional
    hour, minute, second = (float((each or "0").replace(",", ".")) for each in clock.groups()[:3])
    if clock[4] and hour <= 12:
        hour = hour % 12 + (12 if clock[4] == "p" else 0)
    if minute >= 60 or second >= 61 or (hour, minute, second) > (24, 0, 0):
        raise ValueError(text)
    zone = text[clock.end() :].strip()
    midnight = datetime.combine(
        _date(day.groups(), order), time(), parse_offset(zone) if zone else None
    )
    return midnight + timedelta(hours=hour, minutes=minute, seconds=second)


def _date(fields: tuple[str, ...], order: DateOrder) -> date:
    if fields[0].isalpha():
        order = "mdy"
    elif len(fields[0]) == 4:
        order = "ymd"
    elif fields[1].isalpha() and (order == "mdy" or len(fields[2]) == 4):
        order = "dmy"
    year, month, day = (fields[order.index(part)] for part in "ymd")
    if len(year) not in (2, 4):
        raise ValueError(year)
    return date(
        int(year) if len(year) == 4 else YEARS.start + (int(year) - YEARS.start) % 100,
        MONTHS.index(month[:3]) + 1 if month.isalpha() else int(month),
        int(day),
    )
