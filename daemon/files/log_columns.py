"""Which column of a log holds what."""

import re
from collections import defaultdict
from pathlib import Path
from typing import NamedTuple

from granaryd.daemon.config.schema import AIR_UNITS, HUMIDITY_SUFFIX, Layout
from granaryd.daemon.errors import InputError
from granaryd.daemon.files.header import Heading, Sheet
from granaryd.daemon.files.log_headings import ForeignHeadings, find_foreign, spellings
from granaryd.daemon.files.number_text import starts_as_number
from granaryd.daemon.files.table import column_key
from granaryd.daemon.files.text import plain_text

TIME_KEYS = ("time", "time_utc", "timestamp", "datetime", "date_time", "date/time", "date")
CELSIUS = re.compile(r"[(\[]?(°|deg\.? ?)c[)\]]?$|[(\[]c[)\]]$|_c$", re.IGNORECASE)
FAHRENHEIT = re.compile(r"[(\[]?(°|deg\.? ?)f[)\]]?$|[(\[]f[)\]]$|_f$", re.IGNORECASE)
IN_FAHRENHEIT = "in Fahrenheit", "Export the log in °C, or convert it."


class LogColumns(NamedTuple):
    time: int
    time_key: str  # of its heading
    date: int | None  # where the time column holds only the time of day
    readings: dict[str, int]  # by the name that a sweep gives them
    ignored: list[str]


class ColumnFinder:
    def __init__(self, path: Path, layout: Layout, foreign: ForeignHeadings) -> None:
        self._path, self._layout, self._foreign = path, layout, foreign
        self._names = {*layout, *(each + HUMIDITY_SUFFIX for each in layout), *AIR_UNITS}
        self._names_by_key = defaultdict(list)
        for name in sorted(self._names):
            for key in {_loose_key(name), column_key(name)}:
                self._names_by_key[key].append(name)
        self.cure = (
            f"The header needs time and the layout's sensors, such as {next(iter(layout))}. "
            "If the log calls them otherwise, give its headings in the layout, under `column`, "
            "with one more row whose sensor is time."
        )

    def lacking(self, headings: list[Heading]) -> list[str]:
        texts, found = set(map(self._text, headings)), find_foreign(self._foreign, headings)
        has_own_names = any(
            name in self._layout for text in texts for name in (text, *self._in_any_unit(text))
        )
        if has_own_names and not self._applies(found):
            found = {}
        if unmet := [name for name in found if not found[name] and name not in texts]:
            return [f"{self._foreign[name]!r} for {name}" for name in unmet]
        # Under the heading of the times, a figure shows a row of readings and no second header.
        worded = (each for each in headings if not starts_as_number(each.text))
        has_time = any(column_key(self._text(each)) in TIME_KEYS for each in worded) or any(
            found.get(key) for key in ("time", "date")
        )
        has_sensor = has_own_names or any(found.get(name) for name in self._layout)
        if has_time:
            return [] if has_sensor else ["for any sensor of the layout"]
        return ["time"] if has_sensor else ["time", "nor one for any sensor of the layout"]

    def columns(self, sheet: Sheet) -> LogColumns:
        """A name as the layout spells it comes first, so that A-1 is never taken for A_1."""
        place = f"line {sheet.header_line}"
        texts = list(map(self._text, sheet.headings))
        named = self._named_by_layout(sheet, place)
        exact = self._names.intersection(text for n, text in enumerate(texts) if n not in named)
        clocks = {name: index for index, name in named.items() if name not in self._names}
        readings = {name: index for index, name in named.items() if name in self._names}
        settled, ignored = {*clocks, *readings}, []
        for index, text in enumerate(texts):
            if index in named:
                continue
            if text not in exact and (key := column_key(text)) in TIME_KEYS and key not in settled:
                first = clocks.setdefault(key, index)
            elif (name := self._name(text, exact, place)) and name not in settled:
                first = readings.setdefault(name, index)
                self._check_unit(name, sheet.headings[index], f"{place}, {text}")
            else:
                ignored += [text] if text else []
                continue
            if first != index:
                cure = f"Remove one, or choose in the layout, under `column`, as in '{text} #2'."
                raise InputError(self._path, place, f"two columns {text}", cure)
        if not clocks:
            raise InputError(self._path, place, "no column time", self.cure)
        time = clocks.pop(min(clocks, key=TIME_KEYS.index))
        heading = sheet.headings[time]
        time_key = column_key(heading.text) or column_key(heading.above)
        return LogColumns(time, time_key, clocks.get("date"), readings, ignored)

    def _applies(self, found: dict[str, list[int]]) -> bool:
        """Not if no sensor has its foreign heading, so that the layout also serves an export."""
        of_sensors = [indices for name, indices in found.items() if name in self._layout]
        return any(of_sensors) or not of_sensors

    def _named_by_layout(self, sheet: Sheet, place: str) -> dict[int, str]:
        named: dict[int, str] = {}
        found = find_foreign(self._foreign, sheet.headings)
        for name, indices in found.items() if self._applies(found) else ():
            text = self._foreign[name]
            if len(indices) > 1:
                problem = f"{len(indices)} columns are headed {text!r}, which is to be {name}"
                cure = f"In the layout, put the heading above it first, or count: '{text} #2'."
                raise InputError(self._path, place, problem, cure)
            for index in indices:
                if named.setdefault(index, name) != name:
                    problem = f"the layout takes {text!r} for both {named[index]} and {name}"
                    raise InputError(self._path, place, problem, "Give each its own column.")
                self._check_unit(name, sheet.headings[index], f"{place}, {text}")
        return named

    def _check_unit(self, name: str, heading: Heading, place: str) -> None:
        """Any row of the header may bear it. A sensor's own name is no unit."""
        if name not in self._layout and AIR_UNITS.get(name) != "c":
            return
        parts = [plain_text(each) for each in heading if each.strip() != name]
        if any(FAHRENHEIT.search(each) or each == "F" for each in parts):
            raise InputError(self._path, place, *IN_FAHRENHEIT)
        if any("%" in each for each in parts):
            cure = f"It would be the temperature {name}. Name its own column in the layout."
            raise InputError(self._path, place, "in %", cure)

    def _text(self, heading: Heading) -> str:
        """The spelling that we know, if there is one."""
        texts = spellings(heading)
        known = (each for each in texts if self._in_any_unit(each) or column_key(each) in TIME_KEYS)
        return next(known, texts[0])

    def _in_any_unit(self, heading: str) -> list[str]:
        return self._alike(heading) or self._alike(FAHRENHEIT.sub("", plain_text(heading)))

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
