"""A note in the state folder that the last backup failed, and why. The daemon tells of it."""

import contextlib
from collections.abc import Iterator
from pathlib import Path

from granaryd.daemon.errors import InputError
from granaryd.daemon.files.replace import replace_file
from granaryd.daemon.paths import exists
from granaryd.daemon.store.owner import as_owner_of

NOTE_NAME = "backup.failed"
LONGEST_CAUSE = 1000


@contextlib.contextmanager
def outcome_noted(state_dir: Path, is_watched: bool) -> Iterator[None]:
    """A card that takes no note is the one that most needs its backup, so that is no error."""
    note = state_dir / NOTE_NAME
    try:
        yield
    except (InputError, OSError) as error:
        if not is_watched:  # a person who reads the error needs no alert
            with contextlib.suppress(OSError), as_owner_of(state_dir):
                replace_file(note, str(error)[:LONGEST_CAUSE].encode(errors="replace"))
        raise
    with contextlib.suppress(OSError):
        note.unlink()


def last_failure(state_dir: Path) -> str | None:
    note = state_dir / NOTE_NAME
    return note.read_text("utf-8", "replace")[:LONGEST_CAUSE] if exists(note) else None
