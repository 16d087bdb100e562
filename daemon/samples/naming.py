"""What a sniff's label or group may be, so that it outlasts a spreadsheet."""

import re
import unicodedata

from granaryd.daemon.files.table import FORMULA_STARTS
from granaryd.daemon.limits import LABEL_LENGTH
from granaryd.daemon.mould import UNFAMILIAR

# A spreadsheet saves 007, 1e3, 3/4 and 2025-06 as something else. It leaves 12 alone.
NUMBER_OR_DATE = re.compile(
    r"(?![1-9]\d{0,10}$|0$)[\d.,:/ %-]+(e[-+]?\d+)?", re.IGNORECASE | re.ASCII
)


def checked_name(typed: str, what: str) -> str:
    """`what` is "label" or "group". A ValueError gives the cure."""
    text = unicodedata.normalize("NFC", typed).strip()
    if not text or any(unicodedata.category(each) in ("Cc", "Cs", "Zl", "Zp") for each in text):
        raise ValueError(f"A {what} takes one line of text, in any script.")
    if len(text) > LABEL_LENGTH.most:
        raise ValueError(f"That {what} is over the limit of {LABEL_LENGTH}. {LABEL_LENGTH.cure}")
    if unicodedata.normalize("NFKC", text).startswith(FORMULA_STARTS):
        raise ValueError(f"A spreadsheet would run that {what} as a formula. Start with a letter.")
    if what == "label" and text.casefold() == UNFAMILIAR:
        raise ValueError(f"{UNFAMILIAR!r} is reserved for unknown smells. Use another.")
    if NUMBER_OR_DATE.fullmatch(text):
        cure = f"Put a word in front, such as {what}-{text}."
        raise ValueError(f"A spreadsheet would turn it into a number or a date. {cure}")
    return text
