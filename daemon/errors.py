"""Mistakes that a user can cure."""

import contextlib
import difflib
import os
import select
import time
from collections.abc import Iterable, Iterator
from pathlib import Path

from granaryd.daemon.limits import PIPE_WAIT_S, SETTINGS_FILE, Limit

MOST_CHOICES_LISTED = 16
CHUNK_BYTES = 2**16


class InputError(Exception):
    """Names the file, the place in it, what is wrong and the cure."""

    def __init__(self, file: Path | str, place: str, problem: str, cure: str) -> None:
        where = f"{file}: {place}" if place else str(file)
        super().__init__(f"{where}: {problem}. {cure}")


def over_limit(limit: Limit, file: Path | str, place: str = "") -> InputError:
    return InputError(file, place, f"over the limit of {limit}", limit.cure)


def check_limit(limit: Limit, amount: float, file: Path | str, place: str = "") -> None:
    if amount > limit.most:
        raise over_limit(limit, file, place)


@contextlib.contextmanager
def reading(path: Path) -> Iterator[None]:
    if "\0" in str(path):
        raise InputError(repr(str(path)), "", "is no file's name", "Type it again.")
    try:
        yield
    except OSError as error:
        problem = f"cannot be read ({error.strerror})"
        is_folder = isinstance(error, IsADirectoryError)
        cure = "Name a file in it." if is_folder else "Check the path and its permissions."
        raise InputError(path, "", problem, cure) from error


def read_bytes(path: Path, limit: Limit = SETTINGS_FILE, may_wait: bool = False) -> bytes:
    return b"".join(read_chunks(path, limit, may_wait))


def read_chunks(path: Path, limit: Limit, may_wait: bool) -> Iterator[bytes]:
    """Only a command `may_wait` for a pipe for as long as it takes. The daemon would hang."""
    with reading(path):
        if path.is_char_device() or path.is_block_device():  # even opening one can set it off
            raise InputError(path, "", "is a device, not a file", "Check the path.")
        check_limit(limit, path.stat().st_size, path)
        give_up_s, size = time.monotonic() + PIPE_WAIT_S.most, 0
        descriptor = os.open(path, os.O_RDONLY | os.O_NONBLOCK)
        try:
            (ready := select.poll()).register(descriptor, select.POLLIN)
            while ready.poll(None if may_wait else max(0, give_up_s - time.monotonic()) * 1000):
                if not (chunk := os.read(descriptor, CHUNK_BYTES)):
                    return
                check_limit(limit, size := size + len(chunk), path)
                yield chunk
        finally:
            os.close(descriptor)
    raise over_limit(PIPE_WAIT_S, path)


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
