"""The promises about the grain, held against what the sensors and the keeper really did."""

import math
from collections import Counter, deque

import numpy as np
from msgspec.json import decode

from granaryd.daemon import control
from granaryd.daemon.lots.deeds import Close, Confirm, Load, Release, Result, Seal
from granaryd.daemon.records import time_of
from granaryd.drivers.readings import Fault
from rig.years.granary import LIMIT_C, SWEEP_EVERY_S
from rig.years.subscriber import require
from rig.years.timing import SMALL_STEP_S
from rig.years.world import DAY_S

CODES_C = 85.0, -127.0
SWEEPS_TO_RAISE = 3
MOST_EARLY_SWEEPS = 3
SETTLES_S = 0.01
# Insects multiply at over twice this rate in grain so warm.
BALMY_C, LEAST_GROWTH_A_DAY, MOST_FACTOR = (22, 31), 0.01, 300
LEAST_DAYS = 5


class Witness:
    """It is told what happens, and checks nothing."""

    def expect_sweep(self):
        """There is a reason for one out of turn."""

    def swept(self, name, readings):
        pass

    def drawn(self, name):
        pass

    def entered(self, deed, receipt):
        pass

    def visited(self):
        pass


class Promises(Witness):
    def __init__(self, trial):
        self._trial, self._world, self._granary = trial, trial.granary.world, trial.granary
        self._bins = bins = self._granary.bins
        self._hot_sweeps = {name: Counter() for name in bins}  # in a row, by sensor
        self._held, self._insects = set(), {}
        self.in_doubt = set()  # after a loss, until the keeper answers
        self.untold = set()  # bins whose fumigation the daemon cannot know of
        self._early_sweeps = dict.fromkeys(bins, 0)
        self.restart()

    def restart(self):
        self._swept_s = dict.fromkeys(self._bins, -math.inf)
        self._drawn_s = {name: deque([-math.inf] * 2, 2) for name in self._bins}

    def forget_heat(self):
        for counts in self._hot_sweeps.values():
            counts.clear()

    def expect_sweep(self):
        for name, count in self._early_sweeps.items():
            self._early_sweeps[name] = min(count + 1, MOST_EARLY_SWEEPS)

    def entered(self, deed, receipt):
        self.expect_sweep()
        self._trial.timing.note_entry()
        self._trial.keeping.note_entry(deed, receipt)
        if not isinstance(deed, Result):
            self._insects.clear()
        if isinstance(deed, Seal | Release | Confirm) and receipt.entries:
            self.in_doubt.discard(deed.bin)
            self.untold.discard(deed.bin)
        elif isinstance(deed, Load | Close):
            name = deed.lot.partition("-")[0]
            self._hot_sweeps[name].clear()
            (self._held.add if isinstance(deed, Load) else self._held.discard)(name)

    def drawn(self, name):
        trial, now_s = self._trial, self._world.now_s
        trial.tally["sniffs"] += 1
        left_s = trial.keeper.gassed_until_s[name] - now_s
        is_excused = name in self.untold or (trial.timing.is_misled and left_s < math.inf)
        require(left_s <= SMALL_STEP_S or is_excused, "no fumigant is pumped", name, left_s)
        require(name not in self.in_doubt, "no pump runs after a loss", name)
        three_took_s = now_s - self._drawn_s[name][0]
        require(three_took_s >= self._granary.sniff_every_s, "no burst of sniffs", name)
        self._drawn_s[name].append(now_s)

    def swept(self, name, readings):
        now_s, counts = self._world.now_s, self._hot_sweeps[name]
        self._trial.tally["sweeps"] += 1
        self._early_sweeps[name] -= now_s - self._swept_s[name] < SWEEP_EVERY_S / 2
        require(self._early_sweeps[name] >= 0, "no burst of sweeps", name)
        self._swept_s[name] = now_s
        missing = [k for k, v in readings.items() if type(v) is Fault]
        for sensor in self._bins[name].buried if name in self._held else ():
            if sensor in missing or readings[sensor] in CODES_C:
                counts[sensor] *= counts[sensor] >= SWEEPS_TO_RAISE
            else:
                counts[sensor] = counts[sensor] + 1 if readings[sensor] > LIMIT_C else 0
        if name in self._held:
            self._world.after(SETTLES_S, self._check_age, name)
        if missing:
            self._world.after(SETTLES_S, self._check_silence, name, missing)
        if counts and max(counts.values()) >= SWEEPS_TO_RAISE:
            self._world.after(SETTLES_S, self._trial.ask_now, control.Status(), self._check_heat)

    def visited(self):
        self._world.after(1, self._trial.ask_now, control.Status(), self.check_active)
        self._trial.keeping.label_a_sniff()

    def check_active(self, status):
        if self._trial.broker.is_connected:
            shown = {k.rpartition("/")[2] for k in self._trial.broker.retained if "/active/" in k}
            is_open = {each["id"] for each in status["alerts"]}
            require(shown == is_open, "active/ is what is open", shown, is_open)

    def _retained(self, topic):
        payload = self._trial.broker.retained.get(f"granaryd/test/{topic}")
        return decode(payload) if payload and self._trial.broker.is_connected else None

    def _check_silence(self, name, missing):
        if state := self._retained(f"{name}/state"):
            require(state["status"] != "ok", "silence is not health", missing, state)

    def _check_heat(self, status):
        self._trial.tally["hot sweeps"] += 1
        told = {each["bin"] for each in status["alerts"] if each["kind"] == "over_temperature"}
        for name, counts in self._hot_sweeps.items():
            hot = [sensor for sensor, count in counts.items() if count >= SWEEPS_TO_RAISE]
            is_told = name in told or self._trial.is_being_emptied(name)
            require(not hot or is_told, "heat is told until it is seen to end", name, hot)
        self.check_active(status)

    def _check_age(self, name):
        """Once the time is known, forecasts are of today, and insects have bred all along."""
        trial, world = self._trial, self._world
        is_known = trial.clock.is_trusted and not (trial.timing.is_misled or trial.clock.ahead_s)
        if not (is_known and (insects := self._retained(f"{name}/prediction/insects"))):
            return
        late_s = world.utc_s - time_of(insects["time"])
        if not -SMALL_STEP_S <= late_s < 2 * DAY_S:
            is_settling = world.now_s - trial.timing.changed_s < 2 * DAY_S
            require(is_settling, "the time is known", name, late_s)
            return
        issued_s = world.now_s - late_s
        then_s, factor = self._insects.get(name, (issued_s, None))
        self._insects[name] = issued_s, insects["value"]
        days = (issued_s - then_s) / DAY_S
        is_comparable = factor and factor < MOST_FACTOR and not trial.keeping.is_harmed
        if is_comparable and days > LEAST_DAYS and self._was_balmy(name, then_s, issued_s):
            trial.tally["ages checked"] += 1
            growth = math.log(insects["value"] / factor)
            require(growth > LEAST_GROWTH_A_DAY * days, "the grain ages", name, growth, days)

    def _was_balmy(self, name, from_s, to_s):
        own = self._bins[name]
        temps_c = own.year.temps_c[(own.year.day > from_s / DAY_S) & (own.year.day < to_s / DAY_S)]
        medians_c = np.nanmedian(temps_c, axis=1)
        return (
            own.is_sound
            and len(temps_c)
            and BALMY_C[0] < min(medians_c) < max(medians_c) < BALMY_C[1]
        )
