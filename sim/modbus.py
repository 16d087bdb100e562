"""The device side of a Modbus RTU line, behind a pseudo-terminal."""

import os
import select
import struct
import threading
import time
import tty
from pathlib import Path

REQUEST_SIZE = 8  # true of functions 1 to 6, which are all that these devices know
FRAME_GAP_S = 0.02
TURNAROUND_S = 0.003
ILLEGAL_FUNCTION, ILLEGAL_ADDRESS, ILLEGAL_VALUE = 1, 2, 3
READ_COILS, READ_HOLDING, READ_INPUT, WRITE_COIL = 1, 3, 4, 5
MOST_REGISTERS = 125


class RefusedError(Exception):
    def __init__(self, code: int) -> None:
        self.code = code


class Device:
    """A device that is not `powered` stays silent."""

    powered = True

    def answer(self, function: int, first: int, second: int) -> bytes:
        """The reply's data, after the address and the function."""
        if function not in (READ_HOLDING, READ_INPUT):
            raise RefusedError(ILLEGAL_FUNCTION)
        if not 1 <= second <= MOST_REGISTERS:
            raise RefusedError(ILLEGAL_VALUE)
        registers = self.registers(function)
        try:
            words = [registers[first + offset] & 0xFFFF for offset in range(second)]
        except KeyError:
            raise RefusedError(ILLEGAL_ADDRESS) from None
        return struct.pack(f">B{second}H", 2 * second, *words)

    def registers(self, function: int) -> dict[int, int]:
        return {}


def with_crc(body: bytes) -> bytes:
    crc = 0xFFFF
    for byte in body:
        crc ^= byte
        for _ in range(8):
            crc = (crc >> 1) ^ 0xA001 if crc & 1 else crc >> 1
    return body + crc.to_bytes(2, "little")


class Line:
    """`link` names the port, as /dev/serial/by-id does. It can be unplugged and plugged again."""

    def __init__(self, link: Path, devices: dict[int, Device]) -> None:
        self.link = link
        self.devices = devices
        self._thread: threading.Thread | None = None

    def plug(self) -> None:
        # Holding the far end open keeps the terminal alive between clients.
        master, far_end = os.openpty()
        tty.setraw(far_end)
        os.set_blocking(master, False)
        self.link.unlink(missing_ok=True)
        # If we are killed this link dies too, where /dev/pts/N would pass to someone else.
        self.link.symlink_to(f"/proc/{os.getpid()}/fd/{far_end}")
        unplugged, self._unplug = os.pipe()
        self._descriptors = master, far_end, unplugged
        self._thread = threading.Thread(target=self._serve, args=[master, unplugged], daemon=True)
        self._thread.start()

    def unplug(self) -> None:
        if self._thread:
            os.close(self._unplug)
            self._thread.join()
            self._thread = None
            self.link.unlink(missing_ok=True)
            for descriptor in self._descriptors:
                os.close(descriptor)

    def reply_to(self, request: bytes) -> bytes:
        address, function, first, second = struct.unpack(">BBHH", request[:6])
        device = self.devices.get(address)
        if device is None or not device.powered:
            return b""
        try:
            return with_crc(bytes([address, function]) + device.answer(function, first, second))
        except RefusedError as refusal:
            return with_crc(bytes([address, function | 0x80, refusal.code]))

    def _serve(self, master: int, unplugged: int) -> None:
        received = b""
        while True:
            ready = select.select([master, unplugged], [], [], FRAME_GAP_S if received else None)[0]
            if unplugged in ready:
                return
            received = received + os.read(master, 256) if ready else b""
            while len(received) >= REQUEST_SIZE:
                request, received = received[:REQUEST_SIZE], received[REQUEST_SIZE:]
                if with_crc(request[:-2]) != request:
                    received = b""
                elif reply := self.reply_to(request):
                    time.sleep(TURNAROUND_S)
                    if select.select([], [master], [], 0)[1]:  # with no reader, the bytes are lost
                        os.write(master, reply)
