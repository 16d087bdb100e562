"""Writing to the state folder as its owner."""

import contextlib
import os
from collections.abc import Iterator
from pathlib import Path

from granaryd.daemon.paths import exists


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
