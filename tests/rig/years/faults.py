"""Every fault that is injected. Each comes at random, so they overlap.

sensor  one thermometer is dead, spikes by up to 25 K, or reads 85 °C, for hours to two months;
        a fire destroys its sensor; a gas sensor is open, or the pump draws nothing
bus     the cables' or the nose's is down for an hour to two weeks
broker  down for a minute to a month, and perhaps back without its retained messages;
        the connection dies with an event or its acknowledgement on the way
disk    full or read-only for hours to three weeks, perhaps across a start or during a fire;
        a page of the store is garbled; the store or its log is lost while the power is off
clock   each boot is where the Pi stopped, in 1970 or by a battery, and NTP comes up to 8 hours
        later; NTP is away for days, or the rest of the year; a person or NTP steps the
        clock either way, by a minute to ten years, and it is put right within three days
power   a crash, also just after an event is sent; a cut of a minute to six weeks. Nothing is
        closed, but no write is lost: bench/kills.py tries that

`sim.years` adds its own stuck, dead and spiking sensors, shifts and gaps, even with no faults.
"""

from rig.years.disk import FULL, READ_ONLY
from rig.years.granary import CABLES, NOSE
from rig.years.world import DAY_S, HOUR_S, MINUTE_S, YEAR_S, between

MOST_A_YEAR = {
    "sensor": 5,
    "nose": 2,
    "bus": 3,
    "broker_outage": 4,
    "broker_mishap": 6,
    "disk": 3,
    "damage": 1,
    "ntp_outage": 2,
    "clock_step": 3,
    "crash": 4,
    "cut": 5,
}


class Faults:
    """`rig` has the granary, disk, timing and broker, and can halt the daemon."""

    def __init__(self, rig, random, kinds=tuple(MOST_A_YEAR)):
        self._kinds = kinds
        self._rig, self._random, self._world = rig, random, rig.granary.world

    def plan_year(self):
        random, world = self._random, self._world
        for kind in self._kinds:
            for _ in range(random.randint(0, MOST_A_YEAR[kind])):
                world.after(random.uniform(DAY_S, self._span_s()), self._inject, kind)
        for name, own in self._rig.granary.bins.items():
            sensor, start_s, _ = own.fire
            if sensor and random.random() < 0.5:
                world.after(start_s + 4 * DAY_S, self._spoil, name, sensor, "dead", 20 * DAY_S)
            if sensor and random.random() < 0.3:
                world.after(start_s - HOUR_S, self._disk)

    def plan_around(self, when_s):
        """For a moment at which a fault would hurt most, such as a fumigation's end."""
        if self._random.random() < 0.6:
            kind = self._random.choice(["clock_step", "clock_step", "cut", "damage", "disk"])
            self._world.at(when_s + self._random.uniform(-6, 18) * HOUR_S, self._inject, kind)

    def _span_s(self):
        """Most come while there is grain."""
        held_s = max(each.held_days for each in self._rig.granary.bins.values()) * DAY_S
        return held_s if self._random.random() < 0.6 else YEAR_S - 10 * DAY_S

    def _inject(self, kind):
        self._rig.tally[kind] += 1
        getattr(self, f"_{kind}")()

    def _lasting(self, words, lasts_s, undo, *arguments):
        """All is well again before the year ends."""
        left_s = YEAR_S - 5 * DAY_S - self._world.now_s % YEAR_S
        self._world.tell(f"{words} for {min(lasts_s, left_s) / DAY_S:.3f} days")
        self._world.after(min(lasts_s, left_s), undo, *arguments)

    def _between(self, least_s, most_days):
        return between(self._random, least_s, most_days * DAY_S)

    def _sensor(self):
        name, own = self._random.choice([*self._rig.granary.bins.items()])
        column = self._random.choice([*own.year.names, "ambient_c"])
        how = self._random.choice(["dead", "spiking", "85"])
        self._spoil(name, column, how, self._between(6 * HOUR_S, 60))

    def _spoil(self, name, column, how, lasts_s):
        (spoilt := self._rig.granary.bins[name].spoilt)[column] = how
        self._lasting(f"{name} {column} is {how}", lasts_s, spoilt.pop, column, None)

    def _nose(self):
        granary = self._rig.granary
        granary.nose_fault = how = self._random.choice(["open", "no_pump"])
        lasts_s = self._between(DAY_S, 30)
        self._lasting(f"the nose is {how}", lasts_s, setattr, granary, "nose_fault", None)

    def _bus(self):
        (down := self._rig.granary.down_buses).add(bus := self._random.choice([CABLES, NOSE]))
        self._lasting(f"bus {bus} is down", self._between(HOUR_S, 14), down.discard, bus)

    def _broker_outage(self):
        broker, forgets = self._rig.broker, self._random.random() < 0.4
        broker.go_down()
        lasts_s = self._between(self._random.choice([MINUTE_S, 3 * DAY_S]), 31)
        words = "the broker is down" + " and forgets" * forgets
        self._lasting(words, lasts_s, broker.come_up, forgets)

    def _broker_mishap(self):
        self._rig.broker.mishap = what = self._random.choice(["ack", "message"])
        self._world.tell(f"the next event's {what} will be lost")

    def _disk(self):
        disk = self._rig.disk
        if not disk.state:
            disk.turn(self._random.choice([FULL, READ_ONLY]))
            lasts_s = self._between(6 * HOUR_S, 21)
            self._lasting(f"the disk is {disk.state}", lasts_s, disk.turn, None)
            if self._random.random() < 0.3 and "crash" in self._kinds:
                self._world.after(self._random.uniform(0, lasts_s), self._inject, "crash")

    def _damage(self):
        what = self._random.choice(["page", "page", "log", "store"])
        if what == "page":
            self._world.tell("a page of the store is garbled")
            self._rig.garble(self._random)
        else:
            self._rig.halt(self._between(MINUTE_S, 1), what)

    def _ntp_outage(self):
        timing = self._rig.timing
        timing.lose_ntp()
        lasts_s = YEAR_S if self._random.random() < 0.15 else self._between(DAY_S, 90)
        self._lasting("NTP is away", lasts_s, timing.regain_ntp)

    def _clock_step(self):
        random = self._random
        by_s = random.choice([-1, 1]) * self._between(MINUTE_S, 3650)
        lasts_s = self._between(random.choice([MINUTE_S, 6 * HOUR_S]), random.choice([0.9, 0.9, 3]))
        self._rig.timing.step(by_s, lasts_s, by_ntp=random.random() < 0.5)

    def _crash(self):
        if self._random.random() < 0.5:
            self._rig.broker.mishap = "halt"
        else:
            self._rig.halt(0.0)

    def _cut(self):
        off_s = self._between(self._random.choice([MINUTE_S, 2 * DAY_S]), 42)
        self._rig.halt(min(off_s, YEAR_S - 5 * DAY_S - self._world.now_s % YEAR_S))
