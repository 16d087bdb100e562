"""What a target is, and the changes to an input that blind flipping of bytes seldom finds."""

import contextlib
import re
from collections.abc import Callable
from typing import NamedTuple

TARGETS = {}
TOKEN = re.compile(rb"-?\d+(?:\.\d+)?|[A-Za-z_]+")
VALUE = re.compile(rb'(?<=[:=]) ?(?:"[^"\n]*"|\[[^][]*\]|\{[^{}]*\}|[\w.-]+)')  # of JSON or TOML
ODD_TOKENS = [
    *(b"", b"0", b"-0.0", b"-1", b"1", b"0.5", b"99", b"255", b"65535", b"1970", b"2199", b"9999"),
    *(b"0001", b"1e-320", b"1e-9", b"1e9", b"1e18", b"1e308", b"-1e308", b"1e999", b"nan", b"inf"),
    *(
        b"%d" % 2**63,
        b"9" * 400,
        b"9" * 5000,
        b"null",
        b"true",
        b"[]",
        b"{}",
        b'""',
        b"\0",
        b"\xff",
    ),
    *(b"\\u0000", b"\\ud800", "²٣İ粮".encode(), b"x" * 300, b"[" * 2000, b"Total", b"%", b"\n"),
]


class Target(NamedTuple):
    seeds: list[bytes]
    parse: Callable[[bytes], object]
    refusals: tuple[type[Exception], ...] = ()  # the documented ones

    def takes(self, data):
        """False if it is refused. Any other error is a bug, and is raised."""
        try:
            return self.parse(data) is not False
        except self.refusals:
            return False


def target(prepare):
    """`prepare` gets an empty folder, and yields the Target."""
    TARGETS[prepare.__name__] = contextlib.contextmanager(prepare)
    return prepare


def written(path, data):
    path.write_bytes(data)
    return path


def each_change(data):
    """Every value and token in turn, replaced by every odd one."""
    for start, end in sorted({k.span() for each in (VALUE, TOKEN) for k in each.finditer(data)}):
        yield from (data[:start] + new + data[end:] for new in ODD_TOKENS)


def mutated(data, random):
    values = list(VALUE.finditer(data)) if random.random() < 0.4 else []
    tokens, lines = values or list(TOKEN.finditer(data)), data.split(b"\n")
    at, kind = random.randrange(len(data) + 1), random.random()
    if tokens and kind < 0.7:
        old = random.choice(tokens)
        new = random.choice(ODD_TOKENS) if kind < 0.55 else random.choice(tokens)[0]
        return data[: old.start()] + new + data[old.end() :]
    if len(lines) > 1 and kind < 0.85:
        line = lines.pop(random.randrange(len(lines)))
        for _ in range(random.randrange(3)):
            lines.insert(random.randrange(len(lines) + 1), line)
        return b"\n".join(lines)
    return data[:at] + random.randbytes(random.randrange(3)) + data[at + random.randrange(3) :]
