"""Who owns the state folder, and writing to it as that user."""

import contextlib
import grp
import os
import pwd
from collections.abc import Iterator
from pathlib import Path

from granaryd.daemon.paths import exists


def make_state_dir(state_dir: Path, config_path: Path) -> None:
    """Root gives a new one to the user whose config it is, since the daemon will run as that."""
    is_new = not exists(state_dir)
    state_dir.mkdir(parents=True, exist_ok=True)
    if is_new and os.geteuid() == 0:
        # There may be no such user, and a memory stick's files have no owners.
        with contextlib.suppress(KeyError, PermissionError):
            os.chown(state_dir, *_user_of(config_path.parent), follow_symlinks=False)


def _user_of(config_folder: Path) -> tuple[int, int]:
    """The service's is root's, with the group that bears the name of the service's user."""
    owner = config_folder.stat()
    return owner.st_uid or pwd.getpwnam(grp.getgrgid(owner.st_gid).gr_name).pw_uid, owner.st_gid


@contextlib.contextmanager
def as_owner_of(state_dir: Path) -> Iterator[None]:
    """The service could not write a store that root had made."""
    owner = state_dir.stat().st_uid if os.geteuid() == 0 and exists(state_dir) else 0
    with contextlib.ExitStack() as back:
        if owner:
            back.callback(os.setegid, os.getegid())
            back.callback(os.seteuid, 0)
            os.setegid(state_dir.stat().st_gid)
            os.seteuid(owner)
        yield
