"""DS9097: a bare UART, each of whose bytes makes one time slot and comes back altered."""

import time
from itertools import batched

from granaryd.drivers.onewire import serial_master as wire

RESET_BAUD, SLOT_BAUD = 9600, 115200
RESET_PULSE, SHORT = b"\xf0", b"\x00"
MOST_SLOTS_A_WRITE = 160


class Ds9097(wire.SerialMaster):
    """It has no strong pull-up, so its cables need three wires."""

    def _reset(self) -> bool:
        self._port.set_baud(RESET_BAUD)
        reply = self._exchange(RESET_PULSE, 1)
        self._port.set_baud(SLOT_BAUD)
        if reply == SHORT:
            raise self._shorted()
        return reply != RESET_PULSE

    def _touch(self, data: bytes) -> bytes:
        heard = self._slots(int.from_bytes(data, "little"), 8 * len(data))
        return heard.to_bytes(len(data), "little")

    def _convert_all(self) -> bool:
        if self._touch(command := wire.SKIP_ROM + wire.CONVERT) != command:
            return False
        time.sleep(wire.CONVERSION_S)
        return True

    def _search_pass(self, path: int) -> tuple[int, int]:
        self._touch(wire.SEARCH_ROM)
        rom = forks = 0
        pair = self._slots(0b11, 2)  # a bit, and its complement
        for position in range(wire.ROM_BITS):
            if pair == 0b11:  # the chip has gone
                return 0, 0
            forks |= (pair == 0) << position
            bit = path >> position & 1 if pair == 0 else pair & 1
            rom |= bit << position
            # The next pair rides along, which halves the round trips.
            pair = self._slots(0b110 | bit, 3) >> 1
        return rom, forks

    def _slots(self, bits: int, count: int) -> int:
        """The lowest bit goes first."""
        slots = bytes(0xFF * (bits >> position & 1) for position in range(count))
        parts = map(bytes, batched(slots, MOST_SLOTS_A_WRITE, strict=False))
        heard = b"".join(self._exchange(part, len(part)) for part in parts)
        return sum((byte & 1) << position for position, byte in enumerate(heard))
