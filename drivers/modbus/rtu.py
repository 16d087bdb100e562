"""One RS-485 line: a request out, its reply back.

pymodbus's own client is not used. It polls for the reply every millisecond, takes a late or
short reply for the right one, and cannot send a relay's timed command.
"""

import time

from granaryd.drivers.device import Link
from granaryd.drivers.modbus.frames import WRITE_COIL, Request, find_reply
from granaryd.drivers.readings import DeviceError, Fault
from granaryd.drivers.settings import RtuSettings
from granaryd.drivers.streams import SerialPort, Stream

BITS_A_CHARACTER = 11
SILENCE_CHARACTERS = 3.5
LEAST_SILENCE_S = 0.00175
MOST_RECEIVED_BYTES = 1024


class RtuLine(Link):
    def __init__(
        self, stream: Stream, timeout_s: float, character_s: float = 0.0, pause_s: float = 0.0
    ) -> None:
        self.timeout_s = timeout_s
        self.echoes = False
        self._stream = stream
        self._character_s = character_s
        self._silence_s = max(SILENCE_CHARACTERS * character_s, LEAST_SILENCE_S, pause_s)
        self._free_at_s = 0.0
        # By address: the request that may still be answered late, and until when.
        self._overdue: dict[int, tuple[Request, float]] = {}

    @classmethod
    def on_port(cls, settings: RtuSettings) -> RtuLine:
        character_s = BITS_A_CHARACTER / settings.baud
        line = cls(SerialPort(settings), settings.timeout_s, character_s, settings.pause_s)
        line.echoes = settings.echo
        return line

    def exchange(self, request: Request, timeout_s: float | None = None) -> bytes:
        # A long reply at a low baud rate takes time of its own.
        timeout_s = timeout_s or self.timeout_s + request.reply_size * self._character_s
        self._await_turn(request, timeout_s)
        try:
            self._stream.send(request.frame)
            return self._receive(request, timeout_s)
        finally:
            self._free_at_s = time.monotonic() + self._silence_s

    def close(self) -> None:
        self._stream.close()

    def _await_turn(self, request: Request, timeout_s: float) -> None:
        """RTU numbers no replies, so a late one must pass before its device is asked anew."""
        free_at_s = self._free_at_s
        if overdue := self._overdue.pop(request.frame[0], None):
            late_request, until_s = overdue
            if late_request != request:
                free_at_s = max(free_at_s, until_s)
            elif time.monotonic() < until_s:
                self._expect_late_reply(request, timeout_s)
        if (wait_s := free_at_s - time.monotonic()) > 0:
            time.sleep(wait_s)

    def _expect_late_reply(self, request: Request, timeout_s: float) -> None:
        self._overdue[request.frame[0]] = request, time.monotonic() + 2 * timeout_s

    def _receive(self, request: Request, timeout_s: float) -> bytes:
        deadline_s = time.monotonic() + timeout_s
        is_read = request.frame[1] < WRITE_COIL
        received = reply = b""
        while len(received) < MOST_RECEIVED_BYTES and (
            chunk := self._stream.receive(deadline_s - time.monotonic())
        ):
            received += chunk
            if is_read:  # only then does an echo differ from the reply
                self.echoes = request.frame in received
            reply = received
            if self.echoes:
                reply = received.partition(request.frame)[2]
            if (data := find_reply(request, reply)) is not None:
                return data
        self._expect_late_reply(request, timeout_s)
        if reply:
            raise DeviceError(Fault.BAD_REPLY, "sent a garbled reply")
        raise DeviceError(Fault.NO_REPLY, "did not reply")
