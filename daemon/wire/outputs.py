"""A nose's pumps and valves. Nothing is ever switched on without a time limit."""

import threading
from collections.abc import Callable, Collection, Iterable
from functools import partial

from granaryd.daemon.config.schema import split_source
from granaryd.daemon.wire.bus import Bus
from granaryd.drivers.modbus.device import ModbusDevice
from granaryd.drivers.readings import DeviceError, Fault

LEASE_MARGIN_S = 3.0


class Outputs:
    def __init__(self, sources: list[str], bus_of: dict[str, Bus]) -> None:
        self._sources = sources
        self._bus_of = bus_of
        self._switching = threading.Lock()
        self._shut_down = False

    def switch(self, on: Collection[str], for_s: float, off: Iterable[str] | None = None) -> None:
        """Stops every other output, or just those in `off`, and only then starts those in `on`."""
        others = [each for each in (self._sources if off is None else off) if each not in on]
        with self._switching:
            self._tell_boards(others, _stop)
            if on and self._shut_down:
                raise DeviceError(Fault.REFUSED, "the daemon is stopping")
            self._tell_boards(on, partial(_start, lease_s=for_s + LEASE_MARGIN_S))

    def shut_down(self) -> None:
        self._shut_down = True
        self.switch((), 0)

    def _tell_boards(self, sources: Iterable[str], change: Callable[..., None]) -> None:
        boards: dict[str, list[str]] = {}
        for board, channel in map(split_source, sources):
            boards.setdefault(board, []).append(channel)
        failures = []
        for board, channels in boards.items():
            try:
                with self._bus_of[board].wire:
                    self._bus_of[board].ask(board, partial(change, channels=channels))
            except DeviceError as error:
                failures.append(error)  # the other boards must still be told
        if failures:
            raise failures[0]


# An adapter's echo looks like a board's consent, so only reading back is proof.
def _stop(board: ModbusDevice, channels: list[str]) -> None:
    for channel in channels:
        board.switch_off(channel)
    if stuck := board.outputs_on().intersection(channels):
        raise DeviceError(Fault.REFUSED, f"output {min(stuck)} stays on")


def _start(board: ModbusDevice, channels: list[str], lease_s: float) -> None:
    for channel in channels:
        board.switch_on(channel, lease_s)
    if dead := set(channels) - board.outputs_on():
        raise DeviceError(Fault.REFUSED, f"output {min(dead)} does not switch on")
