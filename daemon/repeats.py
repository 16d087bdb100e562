"""Which lines of the journal are held back, and the hourly account of those. No I/O."""

import threading
from collections import Counter
from typing import NamedTuple

PERIOD_S = 3600.0
TIMES_TOLD = 3  # a period, of one line
MOST_A_SOURCE = 200  # lines a period from one place in the code, however they differ
MOST_CARRIED = 200  # into the next period


class Line(NamedTuple):
    level: int
    text: str


class Repeats:
    """A line that was held back in one period is only counted in the next."""

    def __init__(self, now_s: float) -> None:
        self.due_s = now_s + PERIOD_S
        self._lock = threading.Lock()
        self._told = Counter[Line]()
        self._told_by_source = Counter[str]()
        self._held: dict[Line, int] = {}  # the latest is last
        self._excess: dict[str, tuple[Line, int]] = {}  # by source: the latest, and the count

    def admits(self, line: Line, source: str) -> bool:
        with self._lock:
            if self._told[line] >= TIMES_TOLD:
                self._held[line] = self._held.pop(line, 0) + 1
                return False
            if self._told_by_source[source] >= MOST_A_SOURCE:
                self._excess[source] = line, self._excess.get(source, (line, 0))[1] + 1
                return False
            self._told[line] += 1
            self._told_by_source[source] += 1
            return True

    def sum_up(self, now_s: float) -> list[Line]:
        """Ends the period. Repeats come in the order of their last occurrence."""
        with self._lock:
            held, excess = self._held, self._excess
            self.due_s = now_s + PERIOD_S
            self._told = Counter(dict.fromkeys(list(held)[-MOST_CARRIED:], TIMES_TOLD))
            self._told_by_source, self._held, self._excess = Counter(), {}, {}
        return [
            *(_account(line, f"Held back {count} like this") for line, count in excess.values()),
            *(_account(line, f"Held back {count} more of this") for line, count in held.items()),
        ]


def _account(line: Line, words: str) -> Line:
    return Line(line.level, f"{words}: {line.text.splitlines()[0] if line.text else ''}")
