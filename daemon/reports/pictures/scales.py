"""Round numbers for axes, and shades for temperatures."""

import itertools
import math
from collections.abc import Iterator, Sequence
from datetime import datetime, timedelta, tzinfo

import numpy as np
from markupsafe import Markup
from numpy.typing import ArrayLike

from granaryd.daemon.durations import DAY_S
from granaryd.daemon.grain.arrays import Floats
from granaryd.daemon.history.curves import Span
from granaryd.daemon.reports import spans
from granaryd.daemon.reports.pictures import svg

MOST_TIME_TICKS = 9
# Each is darker than the last, so their order survives any colour blindness, and grey print.
SHADES = ("#f9eab0", "#f8d27f", "#f5b05d", "#ea8849", "#d55f3f", "#ae3c45", "#7a2749", "#41163c")
SWATCH = 26


def extremes(values: ArrayLike) -> list[float]:
    """The lowest and the highest of those that are known, or nothing."""
    every = np.asarray(values, float)
    known = every[np.isfinite(every)]
    return [float(known.min()), float(known.max())] if known.size else []


def round_ticks(values: Sequence[float], most: int, least_range: float = 2.0) -> list[float]:
    """They enclose the values, in `most` steps or fewer."""
    low, high = min(values), max(max(values), min(values) + least_range)
    power = 10 ** math.floor(math.log10((high - low) / most))
    steps = (power * each for each in (1, 2, 5, 10, 20, 50))
    step = next(k for k in steps if math.ceil(high / k) - math.floor(low / k) <= most)
    return [step * each for each in range(math.floor(low / step), math.ceil(high / step) + 1)]


def tick_words(value: float) -> str:
    return f"{value:z,.6g}".replace("-", "\N{MINUS SIGN}")


def time_ticks(span: Span, zone: tzinfo | None) -> list[tuple[float, str]]:
    for moments, form in _calendars(span, zone):
        inside = [each for each in moments if span[0] <= each.timestamp() <= span[1]]
        if len(inside) <= MOST_TIME_TICKS:
            return [(each.timestamp(), each.strftime(form)) for each in inside]
    return []


def _calendars(span: Span, zone: tzinfo | None) -> Iterator[tuple[list[datetime], str]]:
    """Ever coarser sets of round moments, each with its way of being written."""
    first, days = datetime.fromtimestamp(span[0], zone), (span[1] - span[0]) / DAY_S
    midnight = first.replace(hour=0, minute=0, second=0, microsecond=0)
    for step_min in (1, 5, 15, 60, 180, 360, 720):
        if days * 1440 / step_min <= MOST_TIME_TICKS:
            steps = range(0, math.ceil(days + 1) * 1440, step_min)
            form = "%H:%M" if days < 1 else "%-d %b %H:%M"
            yield [midnight + timedelta(minutes=each) for each in steps], form
    if days < 100:
        dates = [midnight + timedelta(days=each) for each in range(math.ceil(days) + 2)]
        for step in (1, 2, 5, 10, 15):
            last_day = 31 if step == 1 else 31 - step
            yield [k for k in dates if (k.day - 1) % step == 0 and k.day <= last_day], "%-d %b"
    firsts = [datetime.fromtimestamp(each, zone) for _, each in spans.months(span, zone)[:-1]]
    for step in (1, 2, 3, 6, 12, 24, 60, 120):
        moments = [each for each in firsts if (12 * each.year + each.month - 1) % step == 0]
        yield moments, "%b %Y" if step < 12 else "%Y"


class Shading:
    """A shade for each class between `edges`. What lies beyond them is in the nearest."""

    def __init__(self, edges: Sequence[float], unit: str) -> None:
        self._edges, self._unit = edges, unit
        picks = np.linspace(0, len(SHADES) - 1, max(len(edges) - 1, 5)).round().astype(int)
        self.colours = [SHADES[each] for each in picks[: len(edges) - 1]]

    @classmethod
    def of_temperatures(cls, values_c: ArrayLike) -> Shading:
        return cls(round_ticks(extremes(values_c), len(SHADES), least_range=4), "°C")

    def classes(self, values: Floats) -> list[int]:
        """NaN has the class -1."""
        found = np.searchsorted(self._edges[1:-1], values, side="right")
        return list(np.where(np.isnan(values), -1, found).tolist())

    def key(self, right: float, baseline: float) -> Iterator[Markup]:
        """Only the inner edges are written, since the outer classes are open."""
        left = right - SWATCH * len(self.colours) - 16
        for number, colour in enumerate(self.colours):
            swatch = svg.box(left + SWATCH * number, baseline + 2, SWATCH, 6)
            yield svg.path([swatch], "", fill=colour)
        for number, edge in zip(itertools.count(1), self._edges[1:-1]):
            yield svg.text(left + SWATCH * number, baseline - 1, tick_words(edge), "middle small")
        yield svg.text(right, baseline + 8, self._unit, "end small")
