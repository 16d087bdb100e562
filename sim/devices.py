"""Four Modbus devices, written from their makers' register maps."""

import math
import struct
from collections.abc import Callable, Sequence

from granaryd.sim.modbus import (
    ILLEGAL_ADDRESS,
    ILLEGAL_FUNCTION,
    ILLEGAL_VALUE,
    READ_COILS,
    READ_HOLDING,
    READ_INPUT,
    WRITE_COIL,
    Device,
    RefusedError,
)

CHANNELS = 8


class R4dcb08(Device):
    """Eight temperatures in tenths of a degree. None is a channel with no sensor."""

    NO_SENSOR = 0x8000

    def __init__(self, temps_c: Callable[[], Sequence[float | None]]) -> None:
        self._temps_c = temps_c

    def registers(self, function: int) -> dict[int, int]:
        if function != READ_HOLDING:
            raise RefusedError(ILLEGAL_FUNCTION)
        words = dict.fromkeys(range(CHANNELS), self.NO_SENSOR)
        for channel, temp_c in enumerate(self._temps_c()):
            if temp_c is not None:
                words[channel] = round(10 * temp_c)
        return words | dict.fromkeys(range(CHANNELS, 2 * CHANNELS), 0)  # the offsets


class XyMd02(Device):
    def __init__(self, temp_c_and_rh_pct: Callable[[], tuple[float, float]]) -> None:
        self._air = temp_c_and_rh_pct

    def registers(self, function: int) -> dict[int, int]:
        if function != READ_INPUT:
            return {}
        temp_c, rh_pct = self._air()
        return {1: round(10 * temp_c), 2: round(10 * rh_pct)}


class AnalogInput8(Device):
    """Waveshare's, in its 0-5 V mode: 12 bits, reported in millivolts."""

    FULL_SCALE_V = 5.0
    TOP_CODE = 4095
    MODES_START = 0x1000

    def __init__(self, volts: Callable[[], Sequence[float]]) -> None:
        self._volts = volts

    def registers(self, function: int) -> dict[int, int]:
        if function == READ_HOLDING:
            return dict.fromkeys(range(self.MODES_START, self.MODES_START + CHANNELS), 0)
        words = dict.fromkeys(range(CHANNELS), 0)
        for channel, volts in enumerate(self._volts()):
            code = round(min(max(volts / self.FULL_SCALE_V, 0), 1) * self.TOP_CODE)
            words[channel] = round(1000 * self.FULL_SCALE_V * code / self.TOP_CODE)
        return words


class RelayBoard(Device):
    """Waveshare's. `before_change` lets the physics catch up while the old state still holds."""

    ALL = 0x00FF
    FLASH_ON_START = 0x0200
    FLASH_STEP_S = 0.1
    ON, OFF = 0xFF00, 0x0000

    def __init__(
        self, now_s: Callable[[], float], before_change: Callable[[], object] = lambda: None
    ) -> None:
        self._now_s = now_s
        self._before_change = before_change
        self.on_until_s = [-math.inf] * CHANNELS

    def is_on(self, channel: int) -> bool:
        return self._now_s() < self.on_until_s[channel]

    def answer(self, function: int, first: int, second: int) -> bytes:
        if function == READ_COILS:
            if not 1 <= second <= CHANNELS - first:
                raise RefusedError(ILLEGAL_ADDRESS)
            return bytes([1, sum(self.is_on(first + bit) << bit for bit in range(second))])
        if function == WRITE_COIL:
            self._before_change()
            self._write(first, second)
            return struct.pack(">HH", first, second)
        return super().answer(function, first, second)

    def _write(self, coil: int, word: int) -> None:
        if 0 <= (channel := coil - self.FLASH_ON_START) < CHANNELS:
            if not 1 <= word <= 0x7FFF:
                raise RefusedError(ILLEGAL_VALUE)
            self.on_until_s[channel] = self._now_s() + word * self.FLASH_STEP_S
            return
        if coil >= CHANNELS and coil != self.ALL:
            raise RefusedError(ILLEGAL_ADDRESS)
        if word not in (self.ON, self.OFF):
            raise RefusedError(ILLEGAL_VALUE)
        for channel in range(CHANNELS) if coil == self.ALL else [coil]:
            self.on_until_s[channel] = math.inf if word == self.ON else -math.inf
