"""Which column of a log holds what."""

import re
from collections import defaultdict
from pathlib import Path
from typing import NamedTuple

from granaryd.daemon.config.schema import AIR_UNITS, HUMIDITY_SUFFIX, Layout
from granaryd.daemon.errors import InputError
from granaryd.daemon.files.rows import Sheet
from granaryd.daemon.files.table import column_key, plain_text

UTC_TIME_KEY = "time_utc"
TIME_KEYS = ("time", UTC_TIME_KEY, "timestamp", "datetime", "date_time", "date/time", "date")
CELSIUS = re.compile(r"[(\[]?(°|deg\.? ?)c[)\]]?$|[(\[]c[)\]]$|_c$", re.IGNORECASE)
FAHRENHEIT = re.compile(r"[(\[]?(°|deg\.? ?)f[)\]]?$|[(\[]f[)\]]$|_f$", re.IGNORECASE)
IN_FAHRENHEIT = "in Fahrenheit", "Export the log in °C, or convert it."


class LogColumns(NamedTuple):
    time: int
    date: int | None  # where the time column holds only the time of day
    readings: dict[str, int]  # by the name that a sweep gives them
    ignored: list[str]


class ColumnFinder:
    def __init__(self, path: Path, layout: Layout) -> None:
        self._path, self._layout = path, layout
        self._names = {*layout, *(each + HUMIDITY_SUFFIX for each in layout), *AIR_UNITS}
        self._names_by_key = defaultdict(list)
        for name in sorted(self._names):
            for key in {_loose_key(name), column_key(name)}:
                self._names_by_key[key].append(name)
        self.cure = (
            "The header must be one row, with time and the layout's sensors, "
            f"such as {next(iter(layout))}."
        )

    def lacking(self, row: list[str]) -> list[str]:
        has_time = any(column_key(cell) in TIME_KEYS for cell in row)
        names = (name for cell in row for name in self._alike(FAHRENHEIT.sub("", plain_text(cell))))
        has_sensor = any(name in self._layout for name in (*names, *map(str.strip, row)))
        if has_time:
            return [] if has_sensor else ["for any sensor of the layout"]
        return ["time"] if has_sensor else ["time", "nor one for any sensor of the layout"]

    def columns(self, sheet: Sheet) -> LogColumns:
        """A name as the layout spells it comes first, so that A-1 is never taken for A_1."""
        place = f"line {sheet.header_line}"
        headings = [heading.strip() for heading in sheet.headings]
        exact = self._names.intersection(headings)
        clocks: dict[str, int] = {}
        readings: dict[str, int] = {}
        ignored = []
        for index, heading in enumerate(headings):
            if heading not in exact and column_key(heading) in TIME_KEYS:
                first = clocks.setdefault(column_key(heading), index)
            elif name := self._name(heading, exact, place):
                first = readings.setdefault(name, index)
            else:
                ignored += [heading] if heading else []
                continue
            if first != index:
                problem = f"two columns {heading}"
                raise InputError(self._path, place, problem, "Remove or rename one.")
        if not clocks:
            raise InputError(self._path, place, "no column time", self.cure)
        time = clocks.pop(min(clocks, key=TIME_KEYS.index))
        return LogColumns(time, clocks.get("date"), readings, ignored)

    def _name(self, heading: str, exact: set[str], place: str) -> str | None:
        if heading in exact:
            return heading
        names = self._alike(heading)
        if len(names) > 1 and not exact.issuperset(names):
            problem = f"{heading!r} could be {' or '.join(names)}"
            raise InputError(self._path, place, problem, "Spell it as the layout does.")
        bare, is_fahrenheit = FAHRENHEIT.subn("", plain_text(heading))
        if is_fahrenheit and not names and not exact.issuperset(self._alike(bare)):
            raise InputError(self._path, f"{place}, {heading}", *IN_FAHRENHEIT)
        return names[0] if names and names[0] not in exact else None

    def _alike(self, heading: str) -> list[str]:
        return self._names_by_key.get(_loose_key(heading), [])


def _loose_key(heading: str) -> str:
    """So that "Ambient (°C)" is ambient_c, and "a1 RH %" is A1:rh_pct."""
    text = CELSIUS.sub("", plain_text(heading)).replace("%", " pct").replace(":", " ")
    return column_key(text)
