"""A nose's pumps and valves, or the siren. Nothing is ever switched on without a time limit."""

import contextlib
import threading
import time
from collections.abc import Callable, Collection, Iterable
from functools import partial

from granaryd.daemon.config.schema import channels_by_device, split_source
from granaryd.daemon.wire.bus import Bus
from granaryd.drivers.device import Device
from granaryd.drivers.gpio import Pins
from granaryd.drivers.readings import DeviceError, Fault

# A lease outlasts its phase by this and by the time that a dead neighbour can hold the bus.
LEASE_MARGIN_S = 1.5
LEASE_MARGIN_TIMEOUTS = 3


class StuckOnError(DeviceError):
    def __init__(self, sources: list[str]) -> None:
        board, channel = split_source(sources[0])
        super().__init__(Fault.REFUSED, f"{board}: output {channel} stays on")
        self.sources = sources


class Outputs:
    def __init__(self, sources: list[str], bus_of: dict[str, Bus]) -> None:
        self.buses = {bus_of[board] for board in channels_by_device(sources)}
        self._sources = sources
        self._bus_of = bus_of
        timeout_s = max((bus.timeout_s for bus in self.buses), default=0.0)
        self._margin_s = LEASE_MARGIN_S + LEASE_MARGIN_TIMEOUTS * timeout_s
        self._switching = threading.Lock()
        self._shut_down = False
        self._on: set[tuple[str, str]] = set()  # board and channel, until they are switched off

    def switch(self, on: Collection[str], for_s: float, off: Iterable[str] | None = None) -> None:
        """Stops every other output, or just those in `off`, and only then starts those in `on`."""
        others = [each for each in (self._sources if off is None else off) if each not in on]
        with self._switching:
            self._stop(others)
            if on and self._shut_down:
                raise DeviceError(Fault.REFUSED, "the daemon is stopping")
            try:
                for board, channels in channels_by_device(on).items():
                    self._ask(board, partial(self._start, board, channels, for_s + self._margin_s))
            except DeviceError:
                # A pump must not run on without its valve.
                with contextlib.suppress(DeviceError):
                    self._stop(on)
                raise

    def confirm_on(self, sources: Iterable[str]) -> None:
        for board, channels in channels_by_device(sources).items():
            self._ask(board, partial(_confirm_on, channels))

    def pins_out_of_reach(self) -> list[str]:
        """That are on while their driver hangs. Unlike a relay's, their lease needs that driver."""
        return [
            f"{board}:{channel}"
            for board, channel in sorted(self._on.copy())
            if (bus := self._bus_of[board]).driver.why_hung and isinstance(bus.devices[board], Pins)
        ]

    def shut_down(self) -> None:
        self._shut_down = True
        self.switch((), 0)

    def _start(self, name: str, channels: list[str], lease_s: float, board: Device) -> None:
        for channel in channels:
            self._on.add((name, channel))  # first, since the driver may hang with it on
            board.switch_on(channel, lease_s)
            board.advanced_at_s = time.monotonic()
        _confirm_on(channels, board)

    def _stop(self, sources: Iterable[str]) -> None:
        failures: list[DeviceError] = []
        stuck: list[str] = []
        for board, channels in channels_by_device(sources).items():
            try:
                still_on = self._ask(board, partial(_stop, channels))
                self._on.difference_update((board, each) for each in channels)
                stuck += [f"{board}:{channel}" for channel in sorted(still_on)]
            except DeviceError as error:
                failures.append(error)  # the other boards must still be told
        if stuck:
            raise StuckOnError(stuck)
        if failures:
            raise failures[0]

    def _ask[Answer](self, board: str, action: Callable[[Device], Answer]) -> Answer:
        with self._bus_of[board].wire:
            return self._bus_of[board].ask(board, action)


def _stop(channels: list[str], board: Device) -> set[str]:
    """Returns those that stay on."""
    for channel in channels:
        try:
            board.switch_off(channel)
        except DeviceError as error:
            if error.fault is not Fault.REFUSED:
                raise
        board.advanced_at_s = time.monotonic()
    # An adapter's echo looks like a board's consent, so only reading back is proof.
    return board.outputs_on().intersection(channels)


def _confirm_on(channels: list[str], board: Device) -> None:
    if dead := set(channels) - board.outputs_on():
        raise DeviceError(Fault.REFUSED, f"output {min(dead)} is off, but should be on")
