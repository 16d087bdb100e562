"""One RS-485 line: a request out, its reply back.

pymodbus's own client is not used. It polls for the reply every millisecond, takes a late or
short reply for the right one, and cannot send a relay's timed command.
"""

import contextlib
import errno
import os
import select
import termios
import time

import serial

from granaryd.drivers.modbus.frames import Request, find_reply
from granaryd.drivers.modbus.settings import LineSettings
from granaryd.drivers.readings import DeviceError, Fault

BITS_A_CHARACTER = 11
SILENCE_CHARACTERS = 3.5
LEAST_SILENCE_S = 0.00175
MOST_RECEIVED_BYTES = 1024
PARITIES = {"none": serial.PARITY_NONE, "even": serial.PARITY_EVEN, "odd": serial.PARITY_ODD}


class RtuLine:
    """Opens its port on first use and again after any failure. Not thread-safe."""

    def __init__(self, settings: LineSettings) -> None:
        self.settings = settings
        self._port: serial.Serial | None = None
        self._poll = select.poll()
        self._silence_s = max(
            SILENCE_CHARACTERS * BITS_A_CHARACTER / settings.baud, LEAST_SILENCE_S, settings.pause_s
        )
        self._free_at_s = 0.0
        # By address: the request that may still be answered late, and until when.
        self._overdue: dict[int, tuple[Request, float]] = {}

    def exchange(self, request: Request, timeout_s: float | None = None) -> bytes:
        timeout_s = timeout_s or self.settings.timeout_s
        self._await_turn(request, timeout_s)
        try:
            descriptor = (self._port or self._open()).fileno()
            termios.tcflush(descriptor, termios.TCIFLUSH)
            os.write(descriptor, request.frame)
            return self._receive(descriptor, request, timeout_s)
        except (OSError, termios.error) as error:
            # An adapter that is held open comes back under another name.
            self.close()
            raise DeviceError(Fault.BUS_DOWN, f"{self.settings.port}: {_cause(error)}") from error
        finally:
            self._free_at_s = time.monotonic() + self._silence_s

    def close(self) -> None:
        if port := self._port:
            self._port = None
            self._poll.unregister(port.fileno())
            with contextlib.suppress(OSError):
                port.close()

    def _open(self) -> serial.Serial:
        settings = self.settings
        try:
            self._port = port = serial.Serial(
                settings.port,
                settings.baud,
                parity=PARITIES[settings.parity],
                stopbits=settings.stop_bits,
                exclusive=True,
            )
        except ValueError as error:  # the adapter refuses the baud rate
            raise OSError(str(error)) from error
        self._poll.register(port.fileno(), select.POLLIN)
        # FTDI adapters otherwise hold a reply back for 16 ms. Other ports refuse the setting.
        with contextlib.suppress(ValueError):
            port.set_low_latency_mode(True)
        return port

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

    def _receive(self, descriptor: int, request: Request, timeout_s: float) -> bytes:
        deadline_s = time.monotonic() + timeout_s
        echo_size = len(request.frame) if self.settings.echo else 0
        received = b""
        while len(received) < MOST_RECEIVED_BYTES and self._poll.poll(
            max(0.0, deadline_s - time.monotonic()) * 1000
        ):
            if not (chunk := os.read(descriptor, MOST_RECEIVED_BYTES)):
                raise OSError(errno.ENODEV, "unplugged")
            received += chunk
            if (data := find_reply(request, received[echo_size:])) is not None:
                return data
        self._expect_late_reply(request, timeout_s)
        if received[echo_size:]:
            raise DeviceError(Fault.BAD_REPLY, "sent a garbled reply")
        raise DeviceError(Fault.NO_REPLY, "did not reply")


def _cause(error: Exception) -> str:
    code = error.args[0]
    if code == errno.EWOULDBLOCK:
        return "in use by another program"
    return os.strerror(code) if isinstance(code, int) else str(error)
