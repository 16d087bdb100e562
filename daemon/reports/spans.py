"""Stretches of time, and the calendar's months."""

import itertools
from collections.abc import Iterable
from datetime import datetime, tzinfo

from granaryd.daemon.history.curves import Span


def length_s(spans: Iterable[Span]) -> float:
    return sum(before_s - from_s for from_s, before_s in spans)


def longest(spans: Iterable[Span], most: int) -> list[Span]:
    """In order of time."""
    return sorted(sorted(spans, key=lambda each: each[0] - each[1])[:most])


def clipped(spans: Iterable[Span], within: Span) -> list[Span]:
    cut = ((max(from_s, within[0]), min(before_s, within[1])) for from_s, before_s in spans)
    return [(from_s, before_s) for from_s, before_s in cut if from_s < before_s]


def extend(spans: list[Span], later: Iterable[Span], slack_s: float = 0.0) -> list[Span]:
    """Adds them in place, and joins those that touch."""
    for from_s, before_s in later:
        if spans and from_s - spans[-1][1] <= slack_s:
            spans[-1] = spans[-1][0], max(before_s, spans[-1][1])
        else:
            spans.append((from_s, before_s))
    return spans


def split(span: Span, cuts_s: Iterable[float]) -> list[Span]:
    inner_s = (each for each in cuts_s if span[0] < each < span[1])
    return list(itertools.pairwise(sorted({*span, *inner_s})))


def month_span(year: int, month: int, zone: tzinfo | None) -> Span:
    first = datetime(year, month, 1, tzinfo=zone)
    following = first.replace(year=year + month // 12, month=month % 12 + 1)
    return first.timestamp(), following.timestamp()


def months(span: Span, zone: tzinfo | None) -> list[Span]:
    """The part of it that lies in each."""
    first, last = (datetime.fromtimestamp(each, zone).year for each in span)
    every = itertools.product(range(first, last + 1), range(1, 13))
    return split(span, (month_span(year, month, zone)[0] for year, month in every))
