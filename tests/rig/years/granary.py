"""A small site, its config, and what its sensors read. The grain is that of `sim.years`."""

import math
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np

from granaryd.daemon.wire.protocol import TICK_S, Phase
from granaryd.drivers.readings import Fault
from granaryd.sim.years import Plan, simulate
from rig.site import LOAD_KOHM, SUPPLY_V, Site
from rig.years.world import DAY_S, HOUR_S, MINUTE_S, YEAR_S

SWEEP_EVERY_S = 11 * HOUR_S  # from 12 hours on, the daemon believes a leap with no second sweep
# A year of frequent sniffs takes twice as long to run.
RARE_SNIFFS_S, FREQUENT_SNIFFS_S, FREQUENT_SHARE = 3 * DAY_S, 6 * HOUR_S, 0.1
PHASES_S = 1, 4
LIMIT_C = 40
GRAIN_STEP_S = 3 * HOUR_S
RESPONSES = {"mq3": 0.5, "mq135": 0.3, "tgs2602": 0.7}
CABLES, NOSE = "cables", "gas"  # the buses
FIRE_K_DAY, FIRE_C = 25, 62


@dataclass
class Bin:
    year: object
    held_days: float
    is_sound: bool
    has_spot: bool
    fire: tuple = (None, 0.0, 0.0)  # its sensor, start and end
    spoilt: dict = field(default_factory=dict)  # by column: "dead", "spiking" or "85"

    @cached_property
    def buried(self):
        """The sensors that lie in grain whatever its level."""
        is_buried = self.year.sensors_m[:, 2] > self.year.level_m.max() + 0.5
        return np.compress(is_buried, self.year.names).tolist()


class Granary:
    """Each year is like the first: a lot comes on its first day, and leaves after some months."""

    def __init__(self, world_of, random, folder):
        seed, self.bins = random.getrandbits(32), {}
        kind = "small-silo" if random.random() < 0.3 else "farm"
        for name in ("north", "south")[: 1 + (random.random() < 0.15)]:
            trouble = random.choice(["", "", "", "spot", "fire", "fire"])
            held_days = random.uniform(60, 180)
            spots = ("fast",) * (trouble == "spot")
            onset_days = 20, held_days - 20
            plan = Plan(kind, spots, None, onset_days, sweep_every_s=int(GRAIN_STEP_S))
            year = simulate(seed, plan)
            self.bins[name] = each = Bin(year, held_days, not trouble, bool(spots))
            if trouble == "fire":
                start_s = random.uniform(*onset_days) * DAY_S
                each.fire = random.choice(each.buried), start_s, start_s + 12 * DAY_S
        self.world = world_of(year.start_epoch_day * DAY_S)
        self.has_nose, self.down_buses = random.random() < 0.85, set()
        self.sniff_every_s = (
            FREQUENT_SNIFFS_S if random.random() < FREQUENT_SHARE else RARE_SNIFFS_S
        )
        self.overstay_s = 0.0  # of each lot
        self.nose_fault = None  # "open" or "no_pump"
        self._seed, self._noise = seed, np.random.default_rng(seed)
        self.site = Site(folder)
        self._describe(random)

    def holds_grain(self, name):
        return self.world.now_s % YEAR_S < self.bins[name].held_days * DAY_S + self.overstay_s

    def read(self, name):
        own, now_s = self.bins[name], self.world.now_s % YEAR_S
        year = own.year
        row = max(0, np.searchsorted(year.day, now_s / DAY_S, "right") - 1)
        air_c = float(year.air["ambient_c"][row])
        temps_c = year.temps_c[row]
        if not self.holds_grain(name):
            temps_c = year.air["headspace_c"][row] + self._noise.normal(0, 0.1, len(temps_c))
        values = dict(zip(year.names, temps_c.tolist(), strict=True))
        values |= {"ambient_c": air_c, "ambient_rh_pct": 65.0, "fan": float(year.air["fan"][row])}
        sensor, start_s, end_s = own.fire
        if start_s <= now_s < end_s:
            values[sensor] = min(
                values[sensor] + FIRE_K_DAY * (now_s - start_s) / DAY_S, FIRE_C + row % 5 / 4
            )
        if CABLES in self.down_buses:
            return dict.fromkeys(values, Fault.BUS_DOWN)
        if now_s - year.day[row] * DAY_S > GRAIN_STEP_S:  # a gap in the simulated log
            return dict.fromkeys(values, Fault.NO_REPLY)
        for column, how in own.spoilt.items():
            values[column] = self._spoil(values[column], how)
        return {k: Fault.NO_SENSOR if math.isnan(v) else v for k, v in values.items()}

    def smell(self, name):
        """A sniff's two phases. Heating grain smells stronger."""
        own, phases = self.bins[name], []
        row = np.searchsorted(own.year.day, self.world.now_s % YEAR_S / DAY_S) - 1
        strength = 1 + own.year.excess_k[row].max() / 10 * self.holds_grain(name)
        responses = np.array([*RESPONSES.values()]) * self._noise.normal(strength, 0.02, 3)
        for is_sample, duration_s in enumerate(PHASES_S):
            times_s = np.arange(round(duration_s / TICK_S)) * TICK_S
            shares = (1 - np.exp(-times_s / 0.5)) * (is_sample and self.nose_fault != "no_pump")
            logs = self._noise.normal(0, 0.002, (len(times_s), 3)) - np.outer(shares, responses)
            volts = SUPPLY_V * LOAD_KOHM / (LOAD_KOHM + 30 * np.exp(logs))
            volts[:, 0] *= self.nose_fault != "open"
            phases.append(Phase(times_s.tobytes(), volts.tobytes(), len(times_s), 0, 0.0))
        return tuple(phases)

    def _spoil(self, value, how):
        if how == "spiking":
            # By the minute, so that a year with one sweep more has the same spikes.
            chance = np.random.default_rng([self._seed, int(self.world.now_s // MINUTE_S)])
            return value + chance.uniform(-25, 25) * (chance.random() < 0.1)
        return 85.0 if how == "85" else math.nan

    def _describe(self, random):
        site, sections = self.site, self.site.sections
        site.top |= {"timezone": "UTC", "health_every_s": SWEEP_EVERY_S, "latitude_deg": 45}
        site.top["repeat_critical_every_s"] = 2 * DAY_S
        site.top["store_limit_mb"] = random.choice([1, 1, 4000])
        sections["web"]["listen"], sections["mqtt"]["home_assistant_prefix"] = "", ""
        air = {"ambient_c": "c", "ambient_rh_pct": "rh_pct", "fan": "on_off"}
        units = air | {f"{k}-{each}": "c" for k, v in self.bins.items() for each in v.year.names}
        (site.folder / "cables.toml").write_text(
            "".join(
                f'[[registers]]\nname = "{key}"\nfunction = 4\nstart = {number}\n'
                f'unit = "{unit}"\nvalid = [0, 1]\n'
                for number, (key, unit) in enumerate(units.items())
            )
        )
        self._device("collector", CABLES, 1, "cables.toml")
        for number, (name, own) in enumerate(self.bins.items(), 1):
            places = zip(own.year.names, own.year.sensors_m.tolist(), strict=True)
            rows = [f"{k},{x},{y},{depth},collector:{name}-{k}\n" for k, (x, y, depth) in places]
            (site.folder / f"{name}.csv").write_text(
                "sensor,x_m,y_m,depth_m,source\n" + "".join(rows)
            )
            sections[f"bin.{name}"] = section = {"layout": f"{name}.csv", "limit_c": LIMIT_C}
            section |= {"sweep_every_s": SWEEP_EVERY_S, "air": {k: f"collector:{k}" for k in air}}
            if self.has_nose:
                section |= {"nose": "main", "sample": [f"relays:{number}"]}
                section["sniff_every_s"] = self.sniff_every_s
        if self.has_nose:
            self._device("adc", NOSE, 1, "waveshare-ai8")
            self._device("relays", NOSE, 2, "waveshare-relay")
            sections["nose.main"] = {
                "channels": {each: f"adc:{n}" for n, each in enumerate(RESPONSES)},
                "supply_v": SUPPLY_V,
                "load_kohm": LOAD_KOHM,
                "purge": ["relays:0"],
                "baseline_s": PHASES_S[0],
                "sample_s": PHASES_S[1],
            }

    def _device(self, name, bus, address, profile):
        sections = self.site.sections
        sections[f"bus.{bus}"] = {"kind": "modbus", "port": f"{bus}.tty", "baud": 115200}
        sections[f"device.{name}"] = {"bus": bus, "address": address, "profile": profile}
