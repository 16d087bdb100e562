"""Where a config keeps its state, for commands that need no more of it and must start quickly."""

import re
from pathlib import Path

from granaryd.daemon.config.schema import DEFAULT_STATE_DIR
from granaryd.daemon.config.strict import parse_toml
from granaryd.daemon.errors import InputError, read_bytes

STATE_DIR_LINE = re.compile(r"""^[ \t]*["']?state_dir\b.*""", re.MULTILINE)


def find_state_dir(path: Path) -> Path:
    """Only that key is read: a running daemon must stay within reach while its config is broken."""
    line = STATE_DIR_LINE.search(read_bytes(path).decode("utf-8-sig", errors="replace"))
    try:
        state_dir = parse_toml(line[0].strip(), path)["state_dir"] if line else DEFAULT_STATE_DIR
        return path.absolute().parent / Path(state_dir)
    except (InputError, KeyError, TypeError) as error:
        raise InputError(path, "state_dir", "wrong value", "It takes a path in quotes.") from error
