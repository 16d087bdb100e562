"""Commands to a running daemon: lines of JSON in turn, over a Unix socket in its state folder."""

import contextlib
import select
import socket
import threading
from collections.abc import Callable, Iterator
from concurrent import futures
from pathlib import Path
from typing import Any

import msgspec

from granaryd.daemon.control_socket import SOCKET_NAME, connect, is_welcome, listening
from granaryd.daemon.errors import InputError
from granaryd.daemon.lots.deeds import Deed
from granaryd.daemon.samples.messages import Book, Leave, SampleCommand
from granaryd.daemon.wire.protocol import Inspect

TIMEOUT_S = 20.0
NOTICE_HANG_UP_S = 0.1
LONGEST_COMMAND_BYTES = 32 * 10**6  # far more than the largest `lab import`


class Status(msgspec.Struct, tag=True):
    pass


class Retained(msgspec.Struct, tag=True):
    """The latest payload of each retained topic."""


class Reload(msgspec.Struct, tag=True):
    pass


class CompareConfig(msgspec.Struct, tag=True):
    """Is the config on disk the one that runs?"""


class RaiseTestAlert(msgspec.Struct, tag=True):
    pass


class Acknowledge(msgspec.Struct, tag=True):
    alert_id: str


class ReloadModels(msgspec.Struct, tag=True):
    pass


class AcceptClock(msgspec.Struct, tag=True):
    pass


class HearOfAlert(msgspec.Struct, tag=True):
    """The broker holds this one open, and we do not know it."""

    payload: bytes


class Entries(msgspec.Struct, tag=True):
    """The ledger, with what the disk has refused."""


class Enter(msgspec.Struct, tag=True):
    """Add all of these to the ledger, or none."""

    deeds: list[Deed]
    by: str


class Forecast(msgspec.Struct, tag=True):
    bin: str


Command = (
    Status
    | Retained
    | Enter
    | Forecast
    | Reload
    | CompareConfig
    | RaiseTestAlert
    | Acknowledge
    | ReloadModels
    | Entries
    | AcceptClock
    | HearOfAlert
    | Inspect
    | SampleCommand
)
Submit = Callable[[Command], futures.Future[Any]]


class NotRunningError(InputError):
    pass


def ask_daemon(state_dir: Path, command: Command, timeout_s: float | None = TIMEOUT_S) -> Any:
    with converse(state_dir, timeout_s) as ask:
        return ask(command)


@contextlib.contextmanager
def converse(state_dir: Path, timeout_s: float | None) -> Iterator[Callable[[Command], Any]]:
    """Gives a function that asks, on one connection."""
    path = state_dir / SOCKET_NAME
    with socket.socket(socket.AF_UNIX) as link, link.makefile("rb") as lines:
        link.settimeout(timeout_s)
        with _explained(path):
            connect(link, state_dir)

        def ask(command: Command) -> Any:
            if len(asked := msgspec.json.encode(command) + b"\n") > LONGEST_COMMAND_BYTES:
                problem = f"a command may hold {LONGEST_COMMAND_BYTES // 10**6} MB"
                raise InputError("Nothing was entered", "", problem, "Enter it in parts.")
            with _explained(path):
                link.sendall(asked)
                if not (line := lines.readline()):
                    cure = "It has stopped, or is an older version. See its log, and restart it."
                    raise InputError(path, "", "no answer from the daemon", cure)
                return msgspec.json.decode(line)

        yield ask


@contextlib.contextmanager
def _explained(path: Path) -> Iterator[None]:
    try:
        yield
    except FileNotFoundError as error:
        raise NotRunningError(path, "", "no daemon is running", "Start it first.") from error
    except ConnectionRefusedError as error:  # it left its socket behind
        cure = "It was killed: start it, or stop its GPIO pumps with `granaryd off`."
        raise NotRunningError(path, "", "no daemon is running", cure) from error
    except (OSError, msgspec.DecodeError) as error:
        cure = "Run as the daemon's user or as root, and read its log."
        raise InputError(path, "", f"no answer from the daemon ({error})", cure) from error


def is_running(state_dir: Path) -> bool:
    try:
        ask_daemon(state_dir, Status())
    except NotRunningError:
        return False
    return True


@contextlib.contextmanager
def serve_commands(state_dir: Path, submit: Submit) -> Iterator[None]:
    """`submit` is called from other threads. The caller holds the folder's lock."""
    with listening(state_dir) as listener:
        threading.Thread(target=_accept, args=[listener, submit], daemon=True).start()
        yield


def _accept(listener: socket.socket, submit: Submit) -> None:
    with contextlib.suppress(OSError):
        while True:
            link, _ = listener.accept()
            threading.Thread(target=_serve, args=[link, submit], daemon=True).start()


def _serve(link: socket.socket, submit: Submit) -> None:
    unfit = contextlib.suppress(OSError, msgspec.DecodeError, RecursionError)
    with link, unfit, contextlib.ExitStack() as ending:
        link.settimeout(TIMEOUT_S)
        lines = ending.enter_context(link.makefile("rb"))
        (hang_up := select.poll()).register(link, select.POLLHUP)
        while is_welcome(link) and (line := lines.readline(LONGEST_COMMAND_BYTES)):
            command = msgspec.json.decode(line, type=Command)
            if isinstance(command, Book):
                link.settimeout(None)  # a person may be fetching a jar
                ending.callback(submit, Leave(command.ticket))  # even if the asker is killed
            answer = submit(command)
            while not futures.wait([answer], NOTICE_HANG_UP_S).done:
                if hang_up.poll(0):
                    return
            link.sendall(msgspec.json.encode(answer.result()) + b"\n")
