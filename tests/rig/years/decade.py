"""Many years in one service, with its real threads, web page and connection to a Mosquitto."""

import contextlib
import gc
import logging
import queue
import threading
import time
import urllib.request
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from random import Random
from typing import NamedTuple
from unittest import mock

import psutil

from granaryd.daemon import control, service
from granaryd.daemon.config.load import load_config
from granaryd.daemon.store.connections import LONGEST_LOG_BYTES
from rig.programs import Mosquitto
from rig.years.disk import Disk
from rig.years.faults import Faults
from rig.years.granary import Granary
from rig.years.keeper import Keeper
from rig.years.promises import Witness
from rig.years.timing import Timing
from rig.years.wire import Wire
from rig.years.world import DAY_S, LATE_S, YEAR_S, PiClock, World

FAULTS = "sensor", "nose", "bus", "broker_outage", "disk", "ntp_outage", "clock_step"
PAGES = "", "api/site", "api/alerts", "api/lots", "api/forecasts?bin=north", "api/sniffs?bin=north"
RELOAD_EVERY_S, PAGES_EVERY_S = 20 * DAY_S, 10 * DAY_S
PATIENCE_S = 60
# Over the highest of the first third, by when the store is full and every path has been taken.
MOST_GROWTH = {"rss_mb": 8, "objects": 2000, "threads": 2, "descriptors": 4}
BESIDE_STORE_MB = LONGEST_LOG_BYTES / 1e6 + 0.5


class Reading(NamedTuple):
    rss_mb: float
    objects: int
    threads: int
    descriptors: int
    store_mb: float
    folder_mb: float


def growths(readings, limit_mb):
    """What is not flat, or not within its bound."""
    settled = max(1, len(readings) // 3)
    found = [
        name
        for name, most in MOST_GROWTH.items()
        if max(getattr(each, name) for each in readings[settled:])
        > max(getattr(each, name) for each in readings[:settled]) + most
    ]
    # Its file grows before retention looks, so it may lie a little above.
    found += ["store_mb"] * any(each.store_mb > 1.02 * limit_mb for each in readings)
    return found + ["folder_mb"] * any(k.folder_mb > limit_mb + BESIDE_STORE_MB for k in readings)


class PatientClock(PiClock):
    """Simulated time stands still while something real is awaited."""

    awaited = ()

    def hold_until(self, condition):
        self.awaited = [*self.awaited, (condition, time.monotonic() + PATIENCE_S)]

    def wait(self, inbox, duration_s, wire_is_idle):
        if inbox.empty() and not self.awaited:
            self._world.step(self._world.now_s + max(duration_s, 0) + LATE_S)
            return None
        if inbox.empty():
            self.awaited = [each for each in self.awaited if not each[0]()]
            assert all(time.monotonic() < give_up_s for _, give_up_s in self.awaited), "it hangs"
        with contextlib.suppress(queue.Empty):
            return inbox.get(timeout=0.002)


class RealBroker:
    def __init__(self, folder, on_return):
        self.mosquitto, self._on_return, self._outages = Mosquitto(folder), on_return, 0

    def go_down(self):
        self._outages += 1
        self.mosquitto.stop()

    def come_up(self, has_forgotten):
        self._outages -= 1
        if not self._outages:
            self.mosquitto.start()
            self._on_return()

    @property
    def is_up(self):
        return not self._outages


class Decade:
    def __init__(self, folder, limit_mb, seed=0):
        self._random, self.tally, self._readings = Random(seed), Counter(), []
        self.granary = Granary(World, self._random, folder)
        self._world, site = self.granary.world, self.granary.site
        self.broker = RealBroker(folder, self._await_delivery)
        site.sections["bin.north"]["sniff_every_s"] = DAY_S / 2
        site.top["store_limit_mb"] = limit_mb
        site.sections["mqtt"] = {"url": self.broker.mosquitto.url}
        site.sections["web"]["listen"] = "127.0.0.1:0"
        self._config = load_config(site.write())
        self.clock, self.disk = PatientClock(self._world), Disk(self._config.state_dir)
        self.timing = Timing(self._world, self.clock, self._random, lambda: None)
        self._keeper = Keeper(self, Witness(), self._random)

    def run(self, spans, span_s=YEAR_S, report=lambda reading: None):
        """Gives a reading at the end of each span."""
        world, self._report = self._world, report
        self.timing.sync()
        for number in range(1, spans + 1):
            world.at(number * span_s - 60, self._await_delivery)
            world.at(number * span_s - 30, self._measure)
        world.at(spans * span_s - 1, lambda: self._service.stop())
        self._repeat(0, YEAR_S, self._plan_year)
        self._repeat(RELOAD_EVERY_S, RELOAD_EVERY_S, self._reload)
        self._repeat(PAGES_EVERY_S, PAGES_EVERY_S, self._browse)
        with contextlib.ExitStack() as stack:
            stack.callback(self.broker.mosquitto.start().close)
            self._browser = stack.enter_context(ThreadPoolExecutor(1))
            wire = partial(Wire, self.granary, Witness())
            stack.enter_context(mock.patch.object(service, "WireLink", wire))
            stack.enter_context(mock.patch.object(logging.Logger, "handle", lambda *_: None))
            for patch in self.disk.patches():
                stack.enter_context(patch)
            self._service = stack.enter_context(service.open_service(self._config, self.clock))
            self._await_delivery()
            self._service.run()
        return self._readings

    def ask(self, command, then):
        self._service.submit(command).add_done_callback(lambda done: then(done.result()))

    def _repeat(self, first_s, every_s, action):
        self._world.after(first_s, action)
        self._world.after(first_s, self._repeat, every_s, every_s, action)

    def _plan_year(self):
        self._keeper.plan_year()
        Faults(self, self._random, FAULTS).plan_year()

    def _reload(self):
        self.tally["reloads"] += 1
        self.ask(control.Reload(), lambda error: self.tally.update(["bad reloads"] * bool(error)))

    def _browse(self):
        def fetch():
            opener = urllib.request.build_opener(urllib.request.ProxyHandler({}))
            for page in PAGES:
                opener.open(f"{self._service.web.url.rstrip('/')}/{page}").close()
                self.tally["pages"] += 1

        fetched = self._browser.submit(fetch)
        self.clock.hold_until(lambda: fetched.done() and not fetched.result())

    def _await_delivery(self):
        publisher = self._service.recorder.publisher
        if self.broker.is_up:
            self.clock.hold_until(lambda: publisher.is_connected and not publisher.is_sending)

    def _measure(self):
        gc.collect()
        process, files = psutil.Process(), self._config.state_dir.rglob("*")
        reading = Reading(
            process.memory_info().rss / 1e6,
            len(gc.get_objects()),
            threading.active_count(),
            process.num_fds(),
            self.disk.path.stat().st_size / 1e6,
            sum(each.stat().st_size for each in files) / 1e6,
        )
        self._readings.append(reading)
        self._report(reading)
