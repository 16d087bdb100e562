"""The readings in a row of a log."""

import math
import re

import numpy as np

from granaryd.daemon.config.schema import AIR_UNITS, HUMIDITY_SUFFIX
from granaryd.daemon.errors import InputError
from granaryd.daemon.files.log_columns import FAHRENHEIT, IN_FAHRENHEIT
from granaryd.daemon.files.number_text import (
    EITHER_MARK,
    MAYBE_THOUSANDS,
    AmbiguousNumberError,
    Notation,
    notation_of,
    parse_number,
)
from granaryd.daemon.files.rows import Form, TableFile
from granaryd.daemon.files.text import plain_text, word_key
from granaryd.daemon.grain.arrays import Floats

EMPTY = math.nan
TEXT_CODE = math.inf
SWITCH_WORDS = dict.fromkeys(
    ("on", "true", "yes", "y", "开", "wahr", "an", "ein"), 1.0
) | dict.fromkeys(("off", "false", "no", "n", "关", "falsch", "aus"), 0.0)
IN_DEGREES_F = re.compile(r"[-+]?\d+[.,]\d+ ?f", re.IGNORECASE)
CO2 = "co2_ppm"
MOST_CODES_KEPT = 5


class CellReader:
    def __init__(self, file: TableFile, columns: dict[str, int], form: Form) -> None:
        self._file, self._form = file, form
        self._names, self._indices = list(columns), list(columns.values())
        self._switches = [n for n, name in enumerate(columns) if AIR_UNITS.get(name) == "on_off"]
        self._humidities = [index for name, index in columns.items() if name.endswith("_pct")]
        self._co2 = self._names.index(CO2) if CO2 in columns else None
        self.text_codes: list[str] = []

    def values(self, line: int, row: list[str]) -> Floats:
        """Any mark is a decimal one, but in CO2: nothing else runs into thousands."""
        if self._form.sheet:
            self._file.restore_percents(self._form, (line, row), self._humidities)
        values = []
        for index in self._indices:
            try:
                values.append(float(row[index].replace(",", ".")) if row[index] else EMPTY)
            except ValueError:
                name = self._names[len(values)]
                values.append(self._unusual(line, name, row[index], EITHER_MARK))
        if self._co2 is not None and MAYBE_THOUSANDS.search(cell := row[self._indices[self._co2]]):
            told = self._file.hints.value("decimal", self._file.path)
            notation = notation_of(row, self._form.delimiter, told)
            values[self._co2] = self._unusual(line, CO2, cell, notation)
        for column in self._switches:
            if math.isfinite(state := values[column]):
                values[column] = TEXT_CODE if state < 0 else float(state > 0)
        return np.array(values)

    def _unusual(self, line: int, name: str, cell: str, notation: Notation) -> float:
        path, place, text = self._file.path, f"line {line}, {name}", plain_text(cell)
        unit = AIR_UNITS.get(name, "rh_pct" if name.endswith(HUMIDITY_SUFFIX) else "c")
        if unit == "on_off" and word_key(text) in SWITCH_WORDS:
            return SWITCH_WORDS[word_key(text)]
        if FAHRENHEIT.search(text) or IN_DEGREES_F.fullmatch(text):
            raise InputError(path, place, *IN_FAHRENHEIT)
        try:
            return parse_number(cell, unit, notation)
        except AmbiguousNumberError as error:
            raise InputError(path, place, *error.explain(path, self._file.hints)) from None
        except ValueError:
            if text not in self.text_codes and len(self.text_codes) < MOST_CODES_KEPT:
                self.text_codes.append(text)
            return TEXT_CODE
