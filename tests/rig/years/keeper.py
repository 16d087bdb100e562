"""The person at the granary, who enters lots, results and fumigations, and answers alerts."""

import math

import numpy as np
from msgspec.json import encode
from msgspec.structs import replace

from granaryd.daemon import control
from granaryd.daemon.alerts.fumigation_rules import UNKNOWN
from granaryd.daemon.lots.deeds import Close, Confirm, Level, Load, Release, Result, Seal, TopUp
from rig.years.world import DAY_S, YEAR_S

ROUND_DAYS = 2, 12
AIRING_S = DAY_S
MOISTURE_PCT = 11.5


class Keeper:
    """`rig.ask` hands a command to the daemon as soon as one runs."""

    def __init__(self, rig, witness, random):
        self._rig, self._witness, self._random = rig, witness, random
        self._world, self._bins = rig.granary.world, rig.granary.bins
        self.gassed_until_s = dict.fromkeys(self._bins, -math.inf)  # the truth; inf while sealed
        self.has_put_off = False  # a fumigation's start or end, while the Pi was off
        self._world.after(DAY_S, self._go_round)

    def plan_year(self):
        """Gives the times at which fumigations are to start and end."""
        random, world, times_s = self._random, self._world, []
        for name, own in self._bins.items():
            lot, held_s = f"{name}-{world.now_s // YEAR_S + 1:.0f}", own.held_days * DAY_S
            load = Load(lot=lot, bin=name, crop="wheat", mass_t=150, moisture_pct=MOISTURE_PCT)
            load = replace(load, level_m=float(own.year.level_m[0]))
            world.after(60, self.enter, replace(load, harvested_s=world.utc_s - DAY_S))
            self._plan_levels(lot, own)
            for _ in range(random.randint(0, 3)):
                result = Result(lot=lot, moisture_pct=MOISTURE_PCT)
                world.after(random.uniform(DAY_S, held_s), self.enter, result)
            for share in (0.1, 0.55)[: random.randint(0, 2)]:
                start_s = world.now_s + random.uniform(share, share + 0.2) * held_s
                times_s += [start_s, start_s + random.uniform(3, 12) * DAY_S]
                world.at(times_s[-2], self._seal, name)
                world.at(times_s[-1], self._release, name)
            world.after(held_s + self._rig.granary.overstay_s - 60, self.enter, Close(lot=lot))
        return times_s

    def _plan_levels(self, lot, own):
        world, levels_m = self._world, own.year.level_m
        for row in np.flatnonzero(np.diff(levels_m)) + 1:
            day, level_m = float(own.year.day[row]), float(levels_m[row])
            deed = Level(lot=lot, level_m=level_m)
            if level_m < levels_m[row - 1]:
                fresh = {
                    "harvested_s": world.utc_s + (day - 1) * DAY_S,
                    "moisture_pct": MOISTURE_PCT,
                }
                deed = TopUp(lot=lot, level_m=level_m, **fresh)
            if day < own.held_days - 1:
                world.after(day * DAY_S, self.enter, deed)

    def enter(self, deed, then=lambda: None):
        def note(receipt):
            self._world.tell(f"entered {encode(deed).decode()}: {receipt.refusal or 'taken'}")
            self._witness.entered(deed, receipt)
            then()

        self._rig.ask(control.Enter([deed], "keeper"), note)

    def enter_again(self, deed):
        if isinstance(deed, Seal | Release | Confirm):
            is_sealed = self.gassed_until_s[deed.bin] == math.inf
            deed = Seal(bin=deed.bin, days=10) if is_sealed else Release(bin=deed.bin)
        self.enter(deed)

    def _seal(self, name):
        """No gas goes in before the daemon has been told."""
        planned_s = self._world.now_s

        def gas():
            self.gassed_until_s[name] = math.inf
            self.has_put_off |= self._world.now_s - planned_s > DAY_S

        self.enter(Seal(bin=name, days=10), gas)

    def _release(self, name):
        planned_s = self._world.now_s

        def air():
            self.has_put_off |= self._world.now_s - planned_s > DAY_S
            self.gassed_until_s[name] = self._world.now_s + AIRING_S

        self.enter(Release(bin=name), air)

    def _go_round(self):
        self._rig.ask(control.Status(), self._answer)

    def _answer(self, status):
        self._world.after(self._random.uniform(*ROUND_DAYS) * DAY_S, self._go_round)
        self._witness.visited()
        for alert in status["alerts"]:
            if alert["kind"] == UNKNOWN:
                self.enter(self._truth_about(alert["bin"]))
            elif not alert["acknowledged"] and self._random.random() < 0.7:
                self._rig.ask(control.Acknowledge(alert["id"]), lambda _: None)

    def _truth_about(self, name):
        until_s = self.gassed_until_s[name]
        if until_s == math.inf:
            return Seal(bin=name, days=10)
        return Release(bin=name) if self._world.now_s < until_s else Confirm(bin=name)
