"""One year: the real service, store and publisher, started again after each halt."""

import contextlib
import itertools
import logging
import math
import shutil
import tempfile
import traceback
import uuid
from collections import Counter
from functools import partial
from pathlib import Path
from random import Random
from typing import NamedTuple
from unittest import mock

from granaryd.daemon import recorder, service, upkeep
from granaryd.daemon.config.load import load_config
from granaryd.daemon.lots.deeds import Close
from granaryd.daemon.mqtt import publisher
from granaryd.daemon.records import STALE_MARGIN_S
from granaryd.daemon.store import scrub
from granaryd.daemon.store.writer import Store
from rig.years.broker import Broker, Connection
from rig.years.disk import Disk
from rig.years.faults import Faults
from rig.years.granary import SWEEP_EVERY_S, Granary
from rig.years.keeper import Keeper
from rig.years.keeping import Keeping
from rig.years.promises import Promises
from rig.years.subscriber import BrokenPromiseError, Subscriber, require
from rig.years.timing import Timing
from rig.years.wire import Wire
from rig.years.world import DAY_S, YEAR_S, HaltError, PiClock, World

RAISES = "nothing raises"
START_S = 15.0  # from a boot or a crash to the daemon's start
OF_HEAT_AND_SMELL = "hot_spot", "odour_change"
FORECASTS = "storage_life", "ffa", "phytosterol", "insects", "forecast_fault"
EARLIER_BY_S = 21 * DAY_S  # a fault may bring a true alert forward by so much


class Outcome(NamedTuple):
    seed: int
    broken: str | None
    evidence: str
    digest: str
    tally: Counter
    brought: list  # false alerts that other faults than the clock's have brought


def live(seed, narrate=None, planted=contextlib.nullcontext):
    """A suspect alert costs a second year, with no faults, to see whether that has it too."""
    broken, evidence, brought = None, "", []
    with planted(), contextlib.closing(Trial(seed, narrate)) as trial:
        try:
            trial.run(YEAR_S)
            trial.keeping.audit()
            if suspects := trial.suspects():
                trial.tally["years with a suspect alert"] += 1
                if brought := _lacked_by_twin(seed, suspects):
                    _blame_clock(seed, brought, trial.leaps_s)
        except BrokenPromiseError as error:
            broken, evidence = error.args
        except Exception:  # noqa: BLE001 - whatever it is, it is the finding
            broken, evidence = RAISES, traceback.format_exc()
    trial.tally["misled years"] += trial.timing.is_misled
    evidence = f"day {trial.granary.world.now_s / DAY_S:.3f}: {evidence}"
    digest = trial.subscriber.digest.hexdigest()[:16]
    return Outcome(seed, broken, evidence, digest, trial.tally, brought)


def _lacked_by_twin(seed, suspects):
    """A restart shifts the hours of the sweeps. So the twin may sweep at the alert's hour too."""
    first_raised_s, lacked = _live_without_faults(seed, max(suspects.values()), 0.0), []
    for subject, raised_s in suspects.items():
        starts_s = raised_s % SWEEP_EVERY_S, raised_s % SWEEP_EVERY_S + SWEEP_EVERY_S
        shifted = (_live_without_faults(seed, raised_s, each) for each in starts_s)
        twins = itertools.chain([first_raised_s], shifted)
        if not any(_has_too(each, subject, raised_s) for each in twins):
            lacked.append((subject, raised_s))
    return lacked


def _blame_clock(seed, alerts, leaps_s):
    """The same year with the same faults and sweeps, but with a clock that is always right."""
    with contextlib.closing(Trial(seed, leaps_s=leaps_s)) as timely:
        timely.run(min(max(raised_s for _, raised_s in alerts) + EARLIER_BY_S, YEAR_S))
    for subject, raised_s in alerts:
        stays = _has_too(timely.first_raised_s, subject, raised_s)
        require(stays, "the clock causes no false alert", subject, raised_s / DAY_S)


def _has_too(first_raised_s, subject, raised_s):
    return first_raised_s.get(subject, math.inf) <= raised_s + EARLIER_BY_S


def _live_without_faults(seed, until_s, start_s):
    with contextlib.closing(Trial(seed, is_twin=True)) as twin:
        twin.run(min(until_s + EARLIER_BY_S, YEAR_S), start_s)
    return twin.first_raised_s


class Trial:
    def __init__(self, seed, narrate=None, is_twin=False, leaps_s=None):
        """With `leaps_s` its clock is perfect, yet it sweeps at those moments too."""
        self._folder = Path(tempfile.mkdtemp(prefix="years-", dir="/dev/shm"))
        site, people, clocks, faults, self._ids = (Random(f"{seed}/{n}") for n in range(5))
        self.granary = Granary(partial(World, narrate=narrate), site, self._folder)
        self._world = world = self.granary.world
        self.config = load_config(self.granary.site.write())
        self.config.state_dir.mkdir()
        self.tally, self.first_raised_s, self.raised_ids = Counter(), {}, set()
        self.clock, self.disk = PiClock(world, leaps_s is not None), Disk(self.config.state_dir)
        self.subscriber = Subscriber(world, self._folder)
        self.broker = Broker(world, self.subscriber.hear)
        self.promises, self.keeping = Promises(self), Keeping(self)
        self.timing = Timing(world, self.clock, clocks, self.promises.expect_sweep)
        self.keeper = Keeper(self, self.promises, people)
        self.store = self._service = self._wire = None
        self._waiting, self._is_over, self._was_garbled = [], False, False
        self.leaps_s = []
        for each in leaps_s or ():
            world.at(each, self._sweep_now)
        self.timing.sync()
        self.granary.overstay_s = EARLIER_BY_S * is_twin  # or its lot could leave just too soon
        moments_s = self.keeper.plan_year()
        if not is_twin:
            (planner := Faults(self, faults)).plan_year()
            for each in moments_s:
                planner.plan_around(each)

    def run(self, until_s, start_s=0.0):
        self._pass(start_s)
        self._world.at(until_s, self._end)
        self._world.tell(f"bins {list(self.granary.bins)}; the Pi wakes {self.timing.wakes}")
        with contextlib.ExitStack() as patched:
            for patch in self._patches():
                patched.enter_context(patch)
            while not self._is_over:
                try:
                    self._start()
                except HaltError as halt:
                    self._stay_down(*halt.args)

    def close(self):
        shutil.rmtree(self._folder)

    def ask(self, command, then):
        self._waiting.append(errand := (command, then))
        self._send(errand)

    def ask_now(self, command, then):
        """Nothing, while no daemon runs."""
        if running := self._service:
            running.post(lambda: then(running._obey_at_once(command)))

    def is_being_emptied(self, name):
        """A crash may have come between the entry and its receipt."""
        deeds = (deed for command, _ in self._waiting for deed in getattr(command, "deeds", ()))
        return any(isinstance(each, Close) and each.lot.startswith(f"{name}-") for each in deeds)

    def halt(self, off_s, lost=None):
        """With no time off, it is a crash of the daemon alone."""
        if self._service:
            raise HaltError(off_s, lost)

    def garble(self, random):
        self.disk.garble_a_page(random)
        self._was_garbled = True
        self.keeping.is_harmed = True

    def suspects(self):
        """When each alert was first raised that the grain may not have earned."""
        kinds = {*OF_HEAT_AND_SMELL, *FORECASTS * (not self.timing.is_misled)}
        kinds -= {"insects"} if self.keeper.has_put_off else set()  # they did have longer
        kinds -= {"forecast_fault"} if self._was_garbled else set()  # it may have met that page
        return {
            (name, kind): raised_s
            for (name, kind), raised_s in self.first_raised_s.items()
            if kind in kinds
            and self.granary.bins[name].is_sound
            and not (kind == "hot_spot" and self.timing.follows_blind_outage(raised_s))
        }

    def _send(self, errand):
        def answer(result):
            self._waiting.remove(errand)
            errand[1](result)

        self.ask_now(errand[0], answer)

    def _sweep_now(self):
        def sweep():
            self.promises.expect_sweep()
            for name in self.config.bins:
                running._schedule.sweep_soon(name, self.clock.monotonic_s())

        if running := self._service:
            running.post(sweep)

    def _note_leap(self, running, leap_s, leap=service.Service._leap):
        if abs(leap_s) > STALE_MARGIN_S:
            self.leaps_s.append(self._world.now_s)
        leap(running, leap_s)

    def _end(self):
        self._is_over = True
        self.halt(0.0)

    def _start(self):
        self.store = Store(self.config, self.clock)
        self._service = service.Service(self.config, self.clock, self.store, -1)
        self.promises.restart()
        self.keeping.restart()
        for errand in self._waiting:
            self._world.after(5, self._send, errand)
        self._service.run()

    def _stay_down(self, off_s, lost=None):
        world = self._world
        self._service.web.close()
        self._service = None
        self._wire.close()
        self.broker.connection.close()
        self.keeping.note_halt(lost)
        self.disk.abandon(self.store)
        if self._is_over:
            return
        world.tell(f"off for {off_s / DAY_S:.3f} days" if off_s else "the daemon crashes")
        if lost:
            world.tell(f"the {lost} is lost")
            self.disk.lose(lost)
        if off_s:
            self.timing.note_cut()
            self._pass(off_s)
            self.timing.boot(off_s)
        self._pass(START_S)

    def _pass(self, duration_s):
        until_s = self._world.now_s + duration_s
        while self._world.step(until_s):
            pass

    def _connect_wire(self, *arguments):
        self._wire = Wire(self.granary, self.promises, *arguments)
        return self._wire

    def _log(self, words, *values):
        """The journal shows when an alert is raised, even while no subscriber could."""
        if isinstance(alert := values[0], dict) and alert["state"] == "raised":
            now_s, subject = self._world.now_s, (alert["bin"], alert["kind"])
            if now_s >= self.keeping.lacks_entry_until_s or alert["kind"] not in FORECASTS:
                self.first_raised_s.setdefault(subject, now_s)
            self.tally["alerts"] += 1
            self.raised_ids.add(alert["id"])
            self._world.tell(words % alert)

    def _patches(self):
        bits = self._ids.getrandbits
        yield from self.disk.patches()
        yield mock.patch.object(service.Service, "_leap", lambda *each: self._note_leap(*each))
        yield mock.patch.object(service, "WireLink", self._connect_wire)
        yield mock.patch.object(service, "new_alert_id", lambda: f"{bits(48):012x}")
        yield mock.patch.object(recorder.log, "warning", self._log)
        yield mock.patch.object(uuid, "uuid4", lambda: uuid.UUID(int=bits(128)))
        yield mock.patch.object(publisher, "Connection", partial(Connection, self.broker))
        yield mock.patch.object(upkeep, "start_scrub", scrub._scrub)
        yield mock.patch.object(logging.Logger, "handle", lambda *_: None)
