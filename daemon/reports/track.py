"""A few curves, condensed for drawing as their readings come in, and cut at every gap."""

import math

import numpy as np

from granaryd.daemon.history.curves import Span, gaps
from granaryd.daemon.history.series import Series, condense

_NOTHING = Series.empty(())


class Track:
    def __init__(self, columns: tuple[str, ...], step_s: float) -> None:
        self._columns, self._step_s = columns, step_s
        self._seen_s = self._end_s = -math.inf
        self._is_broken, self._period_s = True, 0.0
        self.runs: list[Series] = []  # each has no gap within it
        self.gaps: list[Span] = []

    def begin(self, span: Span) -> None:
        (self._seen_s, self._end_s), self._is_broken = span, True

    def take(self, series: Series, period_s: float) -> None:
        """In order of time."""
        read = series.read_rows()
        if not len(read.first_s):
            return
        # The wait for these began under the period of those before.
        found = gaps(_NOTHING, (self._seen_s, read.first_s[0]), max(period_s, self._period_s))
        found += gaps(read, (read.first_s[0], read.last_s[-1]), period_s)
        cuts = np.searchsorted(read.first_s, [before_s for _, before_s in found]).tolist()
        for first, end in zip([0, *cuts], [*cuts, None], strict=True):
            if end != 0:
                earlier = [] if self._is_broken else [self.runs.pop()]
                parts = [*earlier, read.rows(slice(first, end))]
                self.runs.append(condense(parts, self._columns, 0, self._step_s))
            self._is_broken = end is not None
        self.gaps += found
        self._seen_s, self._period_s = float(read.last_s[-1]), period_s

    def end(self, period_s: float) -> None:
        """However short a span is, it is a gap if nothing was read in it."""
        rest = self._seen_s, self._end_s
        self.gaps += [rest] if self._is_broken else gaps(_NOTHING, rest, period_s)

    def joined(self) -> Series:
        """All rows, without regard to gaps."""
        return condense(self.runs, self._columns, 0, self._step_s)
