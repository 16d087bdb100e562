"""Mistakes that a user can cure."""

import difflib
from collections.abc import Iterable
from pathlib import Path

MOST_CHOICES_LISTED = 16


class InputError(Exception):
    """Names the file, the place in it, what is wrong and the cure."""

    def __init__(self, file: Path | str, place: str, problem: str, cure: str) -> None:
        where = f"{file}: {place}" if place else str(file)
        super().__init__(f"{where}: {problem}. {cure}")


def read_bytes(path: Path) -> bytes:
    try:
        return path.read_bytes()
    except OSError as error:
        problem = f"cannot be read ({error.strerror})"
        cure = "Name a file in it." if path.is_dir() else "Check the path and its permissions."
        raise InputError(path, "", problem, cure) from error


def decode_text(path: Path, content: bytes) -> str:
    try:
        return content.decode("utf-8-sig")
    except UnicodeDecodeError as error:
        line = content.count(b"\n", 0, error.start) + 1
        raise InputError(path, f"line {line}", "not UTF-8 text", "Save it as UTF-8.") from error


def suggest(word: str, choices: Iterable[str], if_none: str = "Add it first.") -> str:
    """The cure for a word that is not among the choices."""
    known = list(choices)
    if not known:
        return if_none
    if not word.isdigit() and (close := difflib.get_close_matches(word.lower(), known, 1, 0.7)):
        return f"Did you mean {close[0]!r}?"
    more = ", ..." if len(known) > MOST_CHOICES_LISTED else "."
    return f"Use one of: {', '.join(known[:MOST_CHOICES_LISTED])}{more}"
