"""A Modbus device, read and switched as its profile says."""

import math
import struct
from collections.abc import Sequence

from granaryd.drivers.modbus.frames import READ_COILS, read_request, write_coil_request
from granaryd.drivers.modbus.line import RtuLine
from granaryd.drivers.modbus.settings import Profile, Registers
from granaryd.drivers.readings import Fault, Reading

MOST_REGISTERS_A_READ = 125


class ModbusDevice:
    def __init__(self, line: RtuLine, address: int, profile: Profile) -> None:
        self._line = line
        self._address = address
        self._relays = profile.relays
        inputs = profile.inputs()
        places = sorted({(each.run.function, each.register) for each in inputs.values()})
        self._requests = [read_request(address, *span) for span in _spans(places)]
        self._words = struct.Struct(f">{len(places)}H")
        positions = {place: position for position, place in enumerate(places)}
        self._channels = [
            (channel, positions[each.run.function, each.register], each.run)
            for channel, each in inputs.items()
        ]

    def fetch(self, timeout_s: float | None = None) -> bytes:
        """Every input, undecoded, so that a timed loop can leave decoding for later."""
        return b"".join([self._line.exchange(request, timeout_s) for request in self._requests])

    def decode(self, raw: bytes) -> dict[str, Reading]:
        words = self._words.unpack(raw)
        return {channel: _reading(words[at], run) for channel, at, run in self._channels}

    def read(self) -> dict[str, Reading]:
        """Every input. A device with none is still asked something, to learn that it lives."""
        if not self._requests:
            self.outputs_on()
        return self.decode(self.fetch())

    def switch_on(self, channel: str, lease_s: float) -> None:
        """The board itself switches off again after the lease."""
        assert self._relays
        steps = min(math.ceil(lease_s / self._relays.time_step_s), self._relays.most_steps)
        coil = self._relays.timed_start + int(channel)
        self._line.exchange(write_coil_request(self._address, coil, steps))

    def switch_off(self, channel: str) -> None:
        self._line.exchange(write_coil_request(self._address, int(channel), 0))

    def outputs_on(self) -> set[str]:
        assert self._relays
        request = read_request(self._address, READ_COILS, 0, self._relays.count)
        bits = int.from_bytes(self._line.exchange(request), "little")
        return {str(coil) for coil in range(self._relays.count) if bits >> coil & 1}


def _spans(places: Sequence[tuple[int, int]]) -> list[list[int]]:
    """Sorted (function, register) pairs as the fewest [function, start, count] reads."""
    spans: list[list[int]] = []
    for function, register in places:
        if spans:
            last_function, start, count = spans[-1]
            adjoins = (last_function, start + count) == (function, register)
            if adjoins and count < MOST_REGISTERS_A_READ:
                spans[-1][2] += 1
                continue
        spans.append([function, register, 1])
    return spans


def _reading(word: int, run: Registers) -> Reading:
    if word in run.no_sensor:
        return Fault.NO_SENSOR
    if run.signed and word & 0x8000:
        word -= 0x10000
    value = word / (1 / run.scale)  # 3 / 10 is 0.3, and 3 * 0.1 is not
    return value if run.valid[0] <= value <= run.valid[1] else Fault.OUT_OF_RANGE
