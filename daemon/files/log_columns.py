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
            self._names_by_key[_loose_key(name)].append(name)
        self.cure = (
            "The header must be one row, with time and the layout's sensors, "
            f"such as {next(iter(layout))}."
        )

    def lacking(self, row: list[str]) -> list[str]:
        has_time = any(column_key(cell) in TIME_KEYS for cell in row)
        names = (name for cell in row for name in self._alike(FAHRENHEIT.sub("", plain_text(cell))))
        has_sensor = any(name in self._layout for name in (*names, *map(str.strip, row)))
        return ["time"] * (not has_time) + ["for any of the layout's sensors"] * (not has_sensor)

    def columns(self, sheet: Sheet) -> LogColumns:
        """A name as the layout spells it comes first, so that A-1 is never taken for A_1."""
        place = f"line {sheet.header_line}"
        headings = dict(enumerate(heading.strip() for heading in sheet.headings))
        exact = self._names.intersection(headings.values())
        found: dict[str, int] = {}
        ignored = []
        for index, heading in headings.items():
            names = [heading] if heading in exact else self._alike(heading)
            if len(names) > 1:
                problem = f"{heading!r} could be {' or '.join(names)}"
                raise InputError(self._path, place, problem, "Spell it as the layout does.")
            if heading not in exact and column_key(heading) in TIME_KEYS:
                names = [f"\0{column_key(heading)}"]  # as no sensor is named
            elif not names and self._is_fahrenheit(heading, exact):
                raise InputError(self._path, f"{place}, {heading}", *IN_FAHRENHEIT)
            elif not names or (names[0] in exact and heading not in exact):
                ignored += [heading] if heading else []
                continue
            if names[0] in found:
                problem = f"two columns {heading}"
                raise InputError(self._path, place, problem, "Remove or rename one.")
            found[names[0]] = index
        clocks = [found.pop(f"\0{key}") for key in TIME_KEYS if f"\0{key}" in found]
        if not clocks:
            raise InputError(self._path, place, "no column time", self.cure)
        has_date = len(clocks) > 1 and column_key(headings[clocks[-1]]) == "date"
        return LogColumns(clocks[0], clocks[-1] if has_date else None, found, ignored)

    def _alike(self, heading: str) -> list[str]:
        return self._names_by_key.get(_loose_key(heading), [])

    def _is_fahrenheit(self, heading: str, exact: set[str]) -> bool:
        name, has_unit = FAHRENHEIT.subn("", plain_text(heading))
        return bool(has_unit and set(self._alike(name)) - exact)


def _loose_key(heading: str) -> str:
    """ "Ambient (°C)" is ambient_c, and "a1 : RH %" is A1:rh_pct."""
    text = CELSIUS.sub("", plain_text(heading)).replace("%", " pct").replace(":", " ")
    return column_key(text)
