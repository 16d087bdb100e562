"""Where commands find the daemon: a Unix socket in its state folder.

A read-only disk takes no new socket, and a fumigation must still be told. The socket then has an
abstract name, which has no permissions, so each end checks who the other is.
"""

import contextlib
import errno
import os
import socket
import struct
from collections.abc import Iterator
from pathlib import Path

SOCKET_NAME = "control.sock"
OWNER_AND_GROUP = 0o660
CREDENTIALS = struct.Struct("iII")  # pid, uid, gid


@contextlib.contextmanager
def listening(state_dir: Path) -> Iterator[socket.socket]:
    """The caller holds the folder's lock."""
    path = state_dir / SOCKET_NAME
    with socket.socket(socket.AF_UNIX) as listener:
        try:
            path.unlink(missing_ok=True)
            with _short_address(state_dir) as address:
                listener.bind(address)
        except OSError:
            listener.bind(_abstract_address(state_dir))
        else:
            path.chmod(OWNER_AND_GROUP)
        listener.listen()
        try:
            yield listener
        finally:
            listener.shutdown(socket.SHUT_RDWR)
            with contextlib.suppress(OSError):
                path.unlink()


def is_welcome(link: socket.socket) -> bool:
    is_abstract = isinstance(link.getsockname(), bytes)
    return not is_abstract or _peer_uid(link) in (0, os.geteuid())


def connect(link: socket.socket, state_dir: Path) -> None:
    with _short_address(state_dir) as address:
        try:
            link.connect(address)
        except FileNotFoundError, ConnectionRefusedError:
            if link.connect_ex(_abstract_address(state_dir)):
                raise
            if _peer_uid(link) not in (0, os.geteuid(), state_dir.stat().st_uid):
                raise PermissionError(errno.EACCES, "its user does not own the folder") from None


def _peer_uid(link: socket.socket) -> int:
    packed = link.getsockopt(socket.SOL_SOCKET, socket.SO_PEERCRED, CREDENTIALS.size)
    return int(CREDENTIALS.unpack(packed)[1])


def _abstract_address(state_dir: Path) -> str:
    folder = state_dir.stat()
    return f"\0granaryd/{folder.st_dev}/{folder.st_ino}"


@contextlib.contextmanager
def _short_address(state_dir: Path) -> Iterator[str]:
    """A socket's address holds only 107 bytes, and a state folder's path may be longer."""
    folder = os.open(state_dir, os.O_PATH)
    try:
        yield f"/proc/self/fd/{folder}/{SOCKET_NAME}"
    finally:
        os.close(folder)
