"""Numbers and their units, as people and spreadsheets write them."""

import math
import re
from collections import Counter
from collections.abc import Iterable
from pathlib import Path
from typing import NamedTuple

from granaryd.daemon.files.hints import DECIMAL_MARKS, Hints
from granaryd.daemon.files.text import MISSING_MARKS, plain_text

# 1,234 and 1.234 are a thousand to some people, and nearly one to others.
MAYBE_THOUSANDS = re.compile(r"[-+]?[1-9]\d{0,2}([,.])\d{3}")
# Thousands are beyond doubt if their mark comes twice, is no decimal one, or has decimals after it.
CLEAR_THOUSANDS = re.compile(r"[-+]?[1-9]\d{0,2}([,. '])\d{3}(?:\1\d{3})*(?:(?!\1)[,.]\d+)?")
CLEAR_DECIMAL = re.compile(r"^ *-?(?![1-9]\d{0,2}[,.]\d{3}\b)\d+([,.])\d+(?![\d,.:/-])", re.M)
WITH_UNIT = re.compile(r"([-+(]?[\d,.' ]*\d[,.]?(?:e[-+]?\d+)?[-)]?) ?(.*)", re.IGNORECASE)
BOOKKEEPERS_MINUS = re.compile(r"^\((.*)\)$|^(.*)-$")
UNITS = {"m", "mm", "m3", "s", "days", "g", "100g", "kg", "c", "deg", "pct", "ppm", "kohm", "v"}
UNIT_SPELLINGS = {
    **{"%": "pct", "kω": "kohm", "degc": "c", "d": "days", "day": "days", "sec": "s"},
    **dict.fromkeys(("metre", "metres", "meter", "meters"), "m"),
}
LONGEST_NUMBER = 100  # characters. Longer text would keep the patterns busy
FILLERS = {"°", "deg", "per", "wb", "w.b."}


class StoredNumber(str):
    """A workbook's cell that holds a number, whose point is therefore a decimal one."""


class Notation(NamedTuple):
    """How to take the mark in 1,234 or 1.234. One that is neither of these is in doubt."""

    decimal_marks: str
    thousands_marks: str = ""


EITHER_MARK = Notation(".,")


class AmbiguousNumberError(ValueError):
    def explain(self, path: Path, hints: Hints) -> tuple[str, str]:
        """The problem and its cure."""
        otherwise = "write it with no thousands mark, or with a fourth decimal"
        problem = f"{self.args[0]!r} is ambiguous, since its mark may be for thousands or decimals"
        return problem, hints.cure("decimal", path, list(DECIMAL_MARKS), otherwise)


def notation_of(cells: Iterable[str], delimiter: str, told: str) -> Notation:
    """As the user `told`, or as most other numbers show. A workbook has no delimiter."""
    if mark := DECIMAL_MARKS.get(told):
        return Notation(mark, ".,".replace(mark, ""))
    text = "\n".join(cells if delimiter else (c for c in cells if not isinstance(c, StoredNumber)))
    usual = {",": ".", "": ".", ";": ","}.get(delimiter, "")
    if usual == "." and "," not in text:
        return Notation(usual)
    shown = Counter(CLEAR_DECIMAL.findall(text))
    return Notation(usual if shown["."] == shown[","] else shown.most_common(1)[0][0])


def parse_number(cell: str, key: str, notation: Notation) -> float:
    """NaN for a missing one. It may bear the unit that ends `key`, and no other."""
    if isinstance(cell, StoredNumber):
        return float(cell)
    text = plain_text(cell).removeprefix("'")  # a spreadsheet's sign of a number kept as text
    if text.lower() in MISSING_MARKS:
        return math.nan
    if len(text) > LONGEST_NUMBER:
        raise ValueError(text)
    if not (match := WITH_UNIT.fullmatch(text)) or (match[2] and not is_unit_of(match[2], key)):
        return float(text)
    number = BOOKKEEPERS_MINUS.sub(r"-\1\2", match[1])
    if lone := MAYBE_THOUSANDS.fullmatch(number):
        if lone[1] in notation.thousands_marks:
            number = number.replace(lone[1], "")
        elif lone[1] not in notation.decimal_marks:
            raise AmbiguousNumberError(number)
    elif grouped := CLEAR_THOUSANDS.fullmatch(number):
        number = number.replace(grouped[1], "")
    return float(number.replace(",", "."))


def is_number(cell: str, key: str) -> bool:
    """Whatever its marks mean."""
    try:
        parse_number(cell, key, EITHER_MARK)
    except ValueError:
        return False
    return True


def starts_as_number(cell: str) -> bool:
    return bool(WITH_UNIT.match(plain_text(cell).removeprefix("'")))


def has_unit(key: str) -> bool:
    return key.rpartition("_")[2] in UNITS


def is_unit_of(text: str, key: str) -> bool:
    """So "mg KOH/100 g" is that of ffa_mg_koh_per_100g, and "m" is not that of length_mm."""
    spelt = re.sub(r"(?<=\d) ", "", plain_text(text).casefold())
    words = {UNIT_SPELLINGS.get(w, w) for w in re.findall(r"[%°]|[^\s%°_/()\[\]]+", spelt)}
    if words == {key.partition("_per_")[2]} and "/" not in spelt:  # grams are not mg per gram
        return False
    return bool(words) and words - FILLERS <= set(key.split("_"))
