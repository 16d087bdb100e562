"""Commands to a running daemon: a line of JSON each way, over a Unix socket in its state folder."""

import contextlib
import os
import socket
import threading
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

import msgspec

from granaryd.daemon.errors import InputError

SOCKET_NAME = "control.sock"
TIMEOUT_S = 10.0
LONGEST_COMMAND_BYTES = 4096
OWNER_AND_GROUP = 0o660


class ListAlerts(msgspec.Struct, tag=True):
    pass


class Acknowledge(msgspec.Struct, tag=True):
    alert_id: str


class ReloadModels(msgspec.Struct, tag=True):
    pass


Command = ListAlerts | Acknowledge | ReloadModels


class NotRunningError(InputError):
    pass


def ask_daemon(state_dir: Path, command: Command) -> Any:
    path = state_dir / SOCKET_NAME
    try:
        with socket.socket(socket.AF_UNIX) as link, _short_address(state_dir) as address:
            link.settimeout(TIMEOUT_S)
            link.connect(address)
            link.sendall(msgspec.json.encode(command) + b"\n")
            return msgspec.json.decode(link.makefile("rb").readline())
    except (FileNotFoundError, ConnectionRefusedError) as error:
        raise NotRunningError(path, "", "no daemon is running", "Start it first.") from error
    except (OSError, msgspec.DecodeError) as error:
        cure = "Run as the daemon's user or as root, and read its log."
        raise InputError(path, "", f"no answer from the daemon ({error})", cure) from error


@contextlib.contextmanager
def serve_commands(state_dir: Path, answer: Callable[[Command], Any]) -> Iterator[None]:
    """`answer` is called from another thread. The caller holds the folder's lock."""
    path = state_dir / SOCKET_NAME
    path.unlink(missing_ok=True)
    with socket.socket(socket.AF_UNIX) as listener:
        with _short_address(state_dir) as address:
            listener.bind(address)
        path.chmod(OWNER_AND_GROUP)
        listener.listen()
        threading.Thread(target=_accept, args=[listener, answer], daemon=True).start()
        try:
            yield
        finally:
            listener.shutdown(socket.SHUT_RDWR)
            path.unlink(missing_ok=True)


def _accept(listener: socket.socket, answer: Callable[[Command], Any]) -> None:
    decoder = msgspec.json.Decoder(Command)
    while True:
        try:
            link, _ = listener.accept()
        except OSError:
            return
        with link, contextlib.suppress(OSError, msgspec.DecodeError):
            link.settimeout(TIMEOUT_S / 2)
            with link.makefile("rb") as lines:
                command = decoder.decode(lines.readline(LONGEST_COMMAND_BYTES))
            link.sendall(msgspec.json.encode(answer(command)) + b"\n")


@contextlib.contextmanager
def _short_address(state_dir: Path) -> Iterator[str]:
    """A socket's address holds only 107 bytes, and a state folder's path may be longer."""
    folder = os.open(state_dir, os.O_PATH)
    try:
        yield f"/proc/self/fd/{folder}/{SOCKET_NAME}"
    finally:
        os.close(folder)
