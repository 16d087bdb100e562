"""Panels and lanes that share one axis of time, drawn from the top down."""

from collections.abc import Iterable, Sequence
from datetime import tzinfo
from typing import NamedTuple

import numpy as np
from markupsafe import Markup
from numpy.typing import ArrayLike

from granaryd.daemon.grain.arrays import Floats
from granaryd.daemon.history.curves import Span
from granaryd.daemon.reports import spans
from granaryd.daemon.reports.pictures import svg
from granaryd.daemon.reports.pictures.scales import round_ticks, tick_words, time_ticks

LEFT, RIGHT = 84, svg.WIDTH - 22
HEADING, LANE, DATES = 28, 15, 18
LEAST_WIDTH = 1.5  # so that nothing in a lane is too brief to see
# The styles that a key shows as an area, and as a dot. The others are lines.
AREAS, DOTS = ("range", "bounds", "gap"), ("sample", "guess")


class Scale(NamedTuple):
    """From values to places in the picture."""

    values: Span
    places: Span

    def __call__(self, values: ArrayLike) -> list[float]:
        placed = np.interp(np.atleast_1d(np.asarray(values, float)), self.values, self.places)
        return list(placed.tolist())


class Chart:
    def __init__(self, span: Span, zone: tzinfo | None) -> None:
        self.span, self.x = span, Scale(span, (LEFT, RIGHT))
        self.parts: list[Markup] = []
        self.bottom = 0.0
        self._ticks = time_ticks(span, zone)

    def heading(self, title: str, key: Sequence[tuple[str, str]] = ()) -> None:
        """`key` gives the words for each style."""
        self.bottom += HEADING
        y, right = self.bottom - 9, float(RIGHT)
        self.parts.append(svg.text(LEFT, y, title, "title"))
        for css, words in reversed(key):
            left = right - svg.LETTER_WIDTH * len(words)
            sample = svg.line([left - 22, left - 5], [y - 3.5] * 2)
            if css in AREAS:
                sample = svg.box(left - 22, y - 8, 17, 9)
            self.parts.append(svg.text(left, y, words))
            if css in DOTS:
                self.dots([left - 9], [y - 3.5], css)
            else:
                self.parts.append(svg.path([sample], css))
            right = left - 34

    def panel(
        self, values: Sequence[float], height: float, least_range: float = 2.0, is_log: bool = False
    ) -> Scale:
        """The values of a log scale are powers of ten."""
        ticks = round_ticks(values, max(4, int(height // 20)), least_range)
        y = Scale((ticks[0], ticks[-1]), (self.bottom + height, self.bottom))
        self.frame(height)
        self.parts.append(svg.path((svg.line([LEFT, RIGHT], y([k, k])) for k in ticks), "grid"))
        for tick in ticks:
            words = tick_words(10**tick if is_log else tick)
            self.parts.append(svg.text(LEFT - 6, y(tick)[0] + 3.5, words, "end"))
        return y

    def frame(self, height: float) -> None:
        top, self.bottom = self.bottom, self.bottom + height
        rules = (svg.line(self.x([time_s] * 2), [top, self.bottom]) for time_s, _ in self._ticks)
        self.parts.append(svg.path([*rules, svg.box(LEFT, top, RIGHT - LEFT, height)], "grid"))

    def limit(self, y: Scale, value: float, words: str) -> None:
        if y.values[0] <= value <= y.values[1]:
            self.parts.append(svg.path([svg.line([LEFT, RIGHT], y([value] * 2))], "limit"))
            is_at_top = y(value)[0] - y.places[1] < 13
            baseline = y(value)[0] + (11 if is_at_top else -4)
            self.parts.append(svg.text(LEFT + 4, baseline, words, "small halo"))

    def curve(self, y: Scale, runs: Iterable[tuple[Floats, Floats]], css: str) -> None:
        self.parts.append(svg.path((svg.line(self.x(at), y(k)) for at, k in runs if len(at)), css))

    def band(self, y: Scale, runs: Iterable[tuple[Floats, Floats, Floats]], css: str) -> None:
        outlines = (
            svg.line(self.x(np.r_[at, at[::-1]]), y(np.r_[low, high[::-1]])) + "z"
            for at, low, high in runs
        )
        self.parts.append(svg.path(outlines, css))

    def dots(self, xs: Sequence[float], ys: Sequence[float], css: str) -> None:
        places = dict.fromkeys((round(x, 1), round(y, 1)) for x, y in zip(xs, ys, strict=True))
        self.parts += (svg.tag("circle", cx=x, cy=y, r=3, css=css) for x, y in places)

    def stripes(self, times: Iterable[Span], heights: Span, css: str, least: float = 0.0) -> None:
        placed = (self.x(each) for each in sorted(spans.clipped(times, self.span)))
        joined = spans.extend([], ((left, max(right, left + least)) for left, right in placed))
        top, height = min(heights), abs(heights[1] - heights[0])
        self.parts.append(svg.path((svg.box(k, top, end - k, height) for k, end in joined), css))

    def lane(self, label: str, *styled: tuple[str, Iterable[Span]]) -> float:
        """Gives the height of its middle."""
        self.frame(LANE)
        self.parts.append(svg.text(LEFT - 6, self.bottom - 4, label, "end"))
        for css, times in styled:
            self.stripes(times, (self.bottom - LANE + 3, self.bottom - 3), css, LEAST_WIDTH)
        return self.bottom - LANE / 2

    def dates(self) -> None:
        y = self.bottom + 14
        self.parts += (svg.text(self.x(at)[0], y, words, "middle") for at, words in self._ticks)
        self.bottom += DATES

    def drawn(self, description: str) -> Markup:
        return svg.picture(self.parts, self.bottom + 2, description)
