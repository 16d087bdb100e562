"""An export's files appear whole or not at all, and replace nothing unasked."""

import contextlib
import os
import secrets
import shutil
from collections.abc import Iterator
from pathlib import Path
from typing import BinaryIO

from granaryd.daemon.errors import InputError
from granaryd.daemon.files.replace import drafted, synced_file
from granaryd.daemon.paths import exists
from granaryd.daemon.samples.folder import give_to_owner


def check_free(path: Path, cure: str = "Name a new file.") -> None:
    if os.path.lexists(path):
        raise InputError(path, "", "exists", cure)


@contextlib.contextmanager
def new_file(path: Path, may_replace: bool = False) -> Iterator[BinaryIO]:
    with _draft(path, may_replace) as draft, synced_file(draft) as file:
        yield file


@contextlib.contextmanager
def new_folder(path: Path) -> Iterator[Path]:
    with _draft(path, may_replace=False) as draft:
        draft.mkdir()
        yield draft
        give_to_owner(draft)
        for each in draft.iterdir():
            give_to_owner(each)
        os.sync()  # far faster than thousands of single files


@contextlib.contextmanager
def _draft(path: Path, may_replace: bool) -> Iterator[Path]:
    target = path.resolve() if may_replace else path
    try:
        if not may_replace:
            check_free(path)
        with drafted(target, secrets.token_hex(4)) as draft:
            yield draft
            if not may_replace:
                check_free(path)  # it may have come meanwhile
            elif exists(target):
                shutil.copymode(target, draft)
            give_to_owner(draft)
    except OSError as error:
        cure = "Check the folder's permissions, and the room on its disk and in TMPDIR."
        raise InputError(path, "", f"cannot be written ({error.strerror})", cure) from error
