"""The daemon's end of the wire process."""

import contextlib
import logging
import math
import signal
import socket
import struct
import subprocess
import sys
import threading
from collections.abc import Callable, Iterator
from multiprocessing.connection import Connection
from pathlib import Path

import msgspec

from granaryd.daemon.hangs import LOOKS, wire_patience_s
from granaryd.daemon.wire.protocol import HEARTBEAT, SHUT_DOWN_S, Job, Result, Setup

STOP_SIGNALS = (signal.SIGINT, signal.SIGTERM, signal.SIGHUP, signal.SIGQUIT, signal.SIGTSTP)
START_S = 60.0
KILL_S = 1.0
LOOKS_TO_WARN = 3  # before systemd's watchdog acts

log = logging.getLogger(__name__)


class WireLink:
    """`deliver` is called from another thread with each result, then with None at the end."""

    def __init__(
        self, setup: Setup, lock_descriptor: int, deliver: Callable[[Result | None], None]
    ) -> None:
        self._socket, theirs = socket.socketpair()
        mid_message = struct.pack("ll", math.ceil(wire_patience_s()), 0)
        self._socket.setsockopt(socket.SOL_SOCKET, socket.SO_RCVTIMEO, mid_message)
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
        """Returns once the child has switched every output off, or has been given up."""
        with self._socket, self._connection:
            self._socket.shutdown(socket.SHUT_WR)
            if not self._ends_within(SHUT_DOWN_S + KILL_S):
                log.error("The wire process is killed, since it does not end (%s).", self._state())
                self._kill()
            self._reader.join()

    def _read(self, deliver: Callable[[Result | None], None]) -> None:
        decoder = msgspec.msgpack.Decoder(Result)
        patience_s = max(wire_patience_s(), START_S)
        try:
            with contextlib.suppress(EOFError, OSError):
                while self._speaks_within(patience_s):
                    patience_s = wire_patience_s()
                    if (message := self._connection.recv_bytes()) != HEARTBEAT:
                        deliver(decoder.decode(message))
                log.critical("The wire process is killed, after %.0f s of silence.", patience_s)
                self._kill()
        finally:
            self._socket.shutdown(socket.SHUT_RDWR)  # frees a `send` that nobody reads
            deliver(None)

    def _speaks_within(self, patience_s: float) -> bool:
        for look in range(1, LOOKS + 1):
            if self._connection.poll(patience_s / LOOKS):
                return True
            if look == LOOKS_TO_WARN:
                log.warning("The wire process is silent (%s).", self._state())
        return False

    def _kill(self) -> None:
        self._process.kill()
        self._socket.shutdown(socket.SHUT_RDWR)
        if not self._ends_within(KILL_S):
            log.critical("The wire process hangs in the kernel. Only a reboot frees its ports.")

    def _ends_within(self, duration_s: float) -> bool:
        with contextlib.suppress(subprocess.TimeoutExpired):
            self._process.wait(duration_s)
        return self._process.returncode is not None

    def _state(self) -> str:
        """As the kernel words it, such as "stopped" or "disk sleep"."""
        with contextlib.suppress(OSError):
            status = Path(f"/proc/{self._process.pid}/status").read_text()
            return status.partition("State:")[2].partition("(")[2].partition(")")[0]
        return "gone"


@contextlib.contextmanager
def _stop_signals_blocked() -> Iterator[None]:
    """A child keeps them so. A signal to the whole group must leave it to switch outputs off."""
    before = signal.pthread_sigmask(signal.SIG_BLOCK, STOP_SIGNALS)
    try:
        yield
    finally:
        signal.pthread_sigmask(signal.SIG_SETMASK, before)
