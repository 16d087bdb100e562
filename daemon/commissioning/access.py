"""Reaching the devices: through the daemon if it runs, since it holds their ports."""

import contextlib
import queue
from collections.abc import Iterator

import msgspec

from granaryd.daemon.config.schema import Config
from granaryd.daemon.control import ask_daemon, is_running
from granaryd.daemon.errors import InputError
from granaryd.daemon.lots.site_rules import sharing_air, unpumped_bins
from granaryd.daemon.pin_guard import guard_pins, switch_pins_off
from granaryd.daemon.state_lock import lock_state_dir
from granaryd.daemon.store.reader import read_sure_ledger
from granaryd.daemon.wire.link import WireLink
from granaryd.daemon.wire.protocol import Inspect, Inspected, Job, Result, Sense, Sensed, Setup
from granaryd.drivers.device import Survey


class ThroughDaemon:
    def __init__(self, config: Config) -> None:
        self._state_dir = config.state_dir

    def inspect(self, devices: list[str], search: bool) -> dict[str, Survey]:
        """It waits for a sniff that holds a bus. Devices that the daemon lacks are left out."""
        while (answer := ask_daemon(self._state_dir, Inspect(devices, search), None)) is None:
            search = True  # a reload came between
        surveys: dict[str, Survey] = msgspec.convert(answer, Inspected).surveys
        return surveys


class Direct:
    """A wire process of our own, which switches everything off if we die."""

    def __init__(self, config: Config, setup: Setup, lock_descriptor: int) -> None:
        self._config = config
        self._results: queue.SimpleQueue[Result | None] = queue.SimpleQueue()
        if setup.noses or setup.siren:
            switch_pins_off(config.state_dir)
            guard_pins(config)
        self._wire = WireLink(setup, lock_descriptor, self._results.put)

    def do(self, job: Job) -> Result:
        self._wire.send(job)
        if (result := self._results.get()) is None:
            cure = "If it is a driver of your own, mend what is shown above."
            raise InputError(self._config.path, "", "a driver has failed", cure)
        return result

    def unpumped_bins(self) -> set[str]:
        """By the ledger, and by each fumigation switch that is not seen to be off."""
        config = self._config
        sensed = self.do(Sense(config.switched_bins()))
        assert isinstance(sensed, Sensed)
        ledger, utc_s = read_sure_ledger(config.state_dir)
        sealed = unpumped_bins(ledger, config, utc_s)
        return sealed | sharing_air(sensed.unsure_bins, config)

    def inspect(self, devices: list[str], search: bool) -> dict[str, Survey]:
        inspected = self.do(Inspect(devices, search))
        assert isinstance(inspected, Inspected)
        return inspected.surveys

    def close(self) -> None:
        self._wire.close()
        switch_pins_off(self._config.state_dir)


Access = ThroughDaemon | Direct


@contextlib.contextmanager
def open_access(config: Config, setup: Setup) -> Iterator[Access]:
    if is_running(config.state_dir):
        yield ThroughDaemon(config)
        return
    with lock_state_dir(config) as lock, contextlib.closing(Direct(config, setup, lock)) as direct:
        yield direct
