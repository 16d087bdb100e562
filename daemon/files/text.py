"""A cell's text, without what keyboards and spreadsheets add to it."""

import unicodedata
from typing import Literal

LONGEST_NORMALIZED = 2000  # characters. Sorting a run of accents takes the square of its length
MISSING_MARKS = ("", "na", "n/a", "#n/a", "nan", "null", "none", "-")
EXTREME_WORDS = {"min", "minimum", "max", "maximum", "最低", "最高"}
SUMMARY_WORDS = EXTREME_WORDS | {
    *("total", "totals", "grand total", "subtotal", "sum", "average", "avg", "mean"),
    *("summe", "gesamt", "mittelwert", "durchschnitt", "合计", "总计", "平均", "平均值"),
}
INVISIBLE = str.maketrans(
    dict.fromkeys("\N{NO-BREAK SPACE}\N{NARROW NO-BREAK SPACE}", " ")
    | dict.fromkeys("\N{ZERO WIDTH SPACE}\N{ZERO WIDTH NO-BREAK SPACE}\0", "")
)
LOOK_ALIKES = INVISIBLE | str.maketrans(
    {"\N{MINUS SIGN}": "-", "\N{MASCULINE ORDINAL INDICATOR}": "°"}
)


def visible_text(cell: str) -> str:
    """For names, which keep every difference that can be seen."""
    return _normalized("NFC", cell.translate(INVISIBLE))


def plain_text(cell: str) -> str:
    """For numbers, dates and headings: also without full-width forms and a typographer's minus."""
    return _normalized("NFKC", cell.translate(LOOK_ALIKES))


def word_key(cell: str) -> str:
    """What keywords and labels are compared by: "Spoiled." is spoiled."""
    return " ".join(plain_text(cell).casefold().rstrip(".:").split())


def _normalized(form: Literal["NFC", "NFKC"], text: str) -> str:
    return (unicodedata.normalize(form, text) if len(text) <= LONGEST_NORMALIZED else text).strip()
