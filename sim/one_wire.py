"""A 1-Wire bus, slot by slot. Each chip can only pull the line low."""

import time
from collections.abc import Generator, Sequence

from granaryd.sim.ds18b20 import Ds18b20

CONVERSION_S = 0.6

# Yields what the chips put on the line in the next slot, and is sent what the line then carried.
Script = Generator[int, int]


class OneWire:
    def __init__(self, chips: list[Ds18b20]) -> None:
        self.chips = chips
        self.is_shorted = False
        self.has_strong_pull_up = False
        self._converting: list[Ds18b20] = []
        self._converted_at_s = 0.0
        self._script: Script | None = None
        self._next_bit = 1

    def reset(self) -> bool:
        """Whether a chip shows its presence."""
        self.settle()
        present = [chip for chip in self.chips if chip.ailment != "silent"]
        self._script = self._transaction(present)
        self._next_bit = next(self._script)
        return bool(present)

    def slot(self, bit: int) -> int:
        line = 0 if self.is_shorted else bit & self._next_bit
        try:
            self._next_bit = self._script.send(line) if self._script else 1
        except StopIteration:
            self._script, self._next_bit = None, 1
        return line

    def byte(self, byte: int) -> int:
        return sum(self.slot(byte >> position & 1) << position for position in range(8))

    def settle(self) -> None:
        """Until a conversion has had its time, a chip keeps its old reading."""
        if time.monotonic() >= self._converted_at_s:
            while self._converting:
                chip = self._converting.pop()
                chip.convert(self.has_strong_pull_up or not chip.is_parasitic)

    def _transaction(self, chips: list[Ds18b20]) -> Script:
        match (yield from _listen(1))[0]:
            case 0xF0:
                for position in range(64):
                    bits = {chip: _bit(chip.rom, position) for chip in chips}
                    yield int(all(bits.values()))
                    yield int(not any(bits.values()))
                    chosen = yield 1
                    chips = [chip for chip in chips if bits[chip] == chosen]
            case 0x33:
                yield from _tell([chip.rom for chip in chips], 8)
            case 0x55:
                rom = yield from _listen(8)
                chips = [chip for chip in chips if chip.rom == rom]
            case 0xCC:
                pass
            case _:
                return
        yield from self._function(chips)

    def _function(self, chips: list[Ds18b20]) -> Script:
        match (yield from _listen(1))[0]:
            case 0x44:
                self._converting = list({*self._converting, *chips})
                self._converted_at_s = time.monotonic() + CONVERSION_S
                while time.monotonic() < self._converted_at_s:
                    yield int(all(chip.is_parasitic for chip in chips))
            case 0xBE:
                yield from _tell([chip.scratchpad() for chip in chips], 9)
            case 0x4E:
                settings = yield from _listen(3)
                for chip in chips:
                    chip.settings = settings
            case 0x48:
                for chip in chips:
                    chip.eeprom = chip.settings
            case 0xB8:
                for chip in chips:
                    chip.settings = chip.eeprom
            case 0xB4:
                while True:
                    yield int(not any(chip.is_parasitic for chip in chips))


def _bit(data: bytes, position: int) -> int:
    return data[position // 8] >> position % 8 & 1


def _listen(size: int) -> Generator[int, int, bytes]:
    heard = 0
    for position in range(8 * size):
        heard |= (yield 1) << position
    return heard.to_bytes(size, "little")


def _tell(each_chips_bytes: Sequence[bytes], size: int) -> Script:
    for position in range(8 * size):
        yield int(all(_bit(data, position) for data in each_chips_bytes))
