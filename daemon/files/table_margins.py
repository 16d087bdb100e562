"""The rows of a small table that are no records: units above them, and totals or notes below."""

import re
from collections import Counter
from collections.abc import Mapping, Sequence

from granaryd.daemon.files.number_text import LONGEST_NUMBER, has_unit, is_unit_of, starts_as_number
from granaryd.daemon.files.text import EXTREME_WORDS, MISSING_MARKS, SUMMARY_WORDS, word_key

Body = Mapping[int, Sequence[str]]  # cells by line
NAME = re.compile(r"[a-zA-Z_/-]*\d[\w/-]*", re.ASCII)  # such as A2


def is_units(row: Sequence[str], keys: Sequence[str]) -> bool:
    return not any(map(starts_as_number, row)) and any(
        has_unit(key) and is_unit_of(cell, key) for key, cell in zip(keys, row, strict=True)
    )


def footer_lines(body: Body, with_summaries: bool) -> list[int]:
    """The first row is never among them."""
    lines, footer = list(body), []
    while len(lines) > 1:
        line = lines.pop()
        is_set_apart = line - lines[-1] > 1
        if not (_is_note(body[line], is_set_apart) or (with_summaries and _is_summary(body, line))):
            break
        footer.append(line)
    return footer


def _is_summary(body: Body, line: int) -> bool:
    """A lot may be called Max, but then it has other rows, or a date."""
    words = {
        column: word
        for column, cell in enumerate(body[line])
        if (word := word_key(cell)) not in MISSING_MARKS and not _is_figure(word)
    }
    if len(words) != 1:
        return False
    column, word = words.popitem()
    if word not in SUMMARY_WORDS or Counter(word_key(r[column]) for r in body.values())[word] > 1:
        return False
    return word not in EXTREME_WORDS or _repeats_figures(body, line, column)


def _repeats_figures(body: Body, line: int, word_column: int) -> bool:
    """A sensor or a sample may well be called Max. But each figure of a true one stands above."""
    records = [row for row in body.values() if word_key(row[word_column]) not in SUMMARY_WORDS]
    return all(
        _digits(cell) in {_digits(row[column]) for row in records}
        for column, cell in enumerate(body[line])
        if starts_as_number(cell)
    )


def _digits(figure: str) -> str:
    return re.sub(r"[.,]0*$|(?<=[.,])(\d*?)0+$", r"\1", word_key(figure)[:LONGEST_NUMBER])


def _is_figure(word: str) -> bool:
    is_date = sum(map(word[1:].count, "-/")) > 1 or (word.count(".") > 1 and "," not in word)
    return word == "#div/0!" or (starts_as_number(word) and not is_date)


def _is_note(row: Sequence[str], is_set_apart: bool) -> bool:
    """A ruled line, or words below an empty row. Without that gap they may be a record begun."""
    if not any(map(str.isalnum, "".join(row))):
        return True
    filled = [cell for cell in row if cell.strip()]
    is_prose = len(filled) == 1 < len(row) and not NAME.fullmatch(filled[0].strip())
    return is_set_apart and is_prose and not starts_as_number(filled[0])
