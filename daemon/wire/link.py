"""The daemon's end of the wire process."""

import contextlib
import signal
import socket
import subprocess
import sys
import threading
from collections.abc import Callable, Iterator
from multiprocessing.connection import Connection

import msgspec

from granaryd.daemon.wire.protocol import Job, Result, Setup

STOP_SIGNALS = (signal.SIGINT, signal.SIGTERM, signal.SIGHUP, signal.SIGQUIT, signal.SIGTSTP)


class WireLink:
    """`deliver` is called from another thread with each result, then with None at the end."""

    def __init__(
        self, setup: Setup, lock_descriptor: int, deliver: Callable[[Result | None], None]
    ) -> None:
        self._socket, theirs = socket.socketpair()
        with theirs, _stop_signals_blocked():
            # The child holds this lock, so a new daemon waits until the ports are free.
            self._process = subprocess.Popen(
                [sys.executable, "-P", "-m", "granaryd.daemon.wire", str(theirs.fileno())],
                stdin=subprocess.DEVNULL,
                pass_fds=[theirs.fileno(), lock_descriptor],
            )
        self._connection = Connection(self._socket.dup().detach())
        self._reader = threading.Thread(target=self._read, args=[deliver], daemon=True)
        self._reader.start()
        self.send(setup)

    def send(self, job: Job | Setup) -> None:
        with contextlib.suppress(ConnectionError):  # the reader reports the child's death
            self._connection.send_bytes(msgspec.msgpack.encode(job))

    def close(self) -> None:
        """Returns once the child has switched every output off."""
        with self._socket, self._connection:
            self._socket.shutdown(socket.SHUT_WR)
            self._process.wait()
            self._reader.join()

    def _read(self, deliver: Callable[[Result | None], None]) -> None:
        decoder = msgspec.msgpack.Decoder(Result)
        try:
            with contextlib.suppress(EOFError, OSError):
                while True:
                    deliver(decoder.decode(self._connection.recv_bytes()))
        finally:
            deliver(None)


@contextlib.contextmanager
def _stop_signals_blocked() -> Iterator[None]:
    """A child keeps them so. A signal to the whole group must leave it to switch outputs off."""
    before = signal.pthread_sigmask(signal.SIG_BLOCK, STOP_SIGNALS)
    try:
        yield
    finally:
        signal.pthread_sigmask(signal.SIG_SETMASK, before)
