"""Lots in bins of a few cables, on a clock that the test holds."""

from pathlib import Path

from granaryd.daemon.config.crops import load_crops
from granaryd.daemon.config.schema import AIR_UNITS
from granaryd.daemon.lots.deeds import Load
from granaryd.sim.devices import CableCollector
from rig.timeline import Timeline

CROPS = load_crops(Path(__file__))
HOUR_S, DAY_S = 3600, 86400
MIDNIGHT_S = 20_000 * DAY_S  # 4 October 2024
DEPTHS_M = (0.5, 2.0, 3.5)
SCALES = {"ppm": 1}
CABLES_M = {"A": (0, 0), "B": (5, 0), "C": (10, 0)}
SENSORS = [f"{cable}{n}" for cable in CABLES_M for n in range(len(DEPTHS_M))]


def write_profile(path, units):
    """Of a simulated collector. It sends hundredths, so it must be given CO2 in hundreds."""
    rows = (
        f'[[registers]]\nname = "{name}"\nfunction = 3\nstart = {n}\nunit = "{unit}"\n'
        f"signed = true\nvalid = [-100, 9000]\nscale = {SCALES.get(unit, 0.01)}\n"
        for n, (name, unit) in enumerate(units.items())
    )
    path.write_text("".join(rows))


def hang_cables(site, name, read=list, air=(), probed=(), **keys):
    """`read` gives the sensors' values, then those of the probes, then those of the air."""
    units = dict.fromkeys(SENSORS, "c") | {f"rh{each}": "rh_pct" for each in probed}
    write_profile(site.folder / f"{name}.toml", units | {key: AIR_UNITS[key] for key in air})
    site.device(name, "cables", f"{name}.toml", CableCollector(read))
    rows = [
        f"{each},{x_m},{y_m},{DEPTHS_M[int(each[1])]},{name}:{each},"
        + (f"{name}:rh{each}" if each in probed else "")
        for each in SENSORS
        for x_m, y_m in [CABLES_M[each[0]]]
    ]
    text = "\n".join(["sensor,x_m,y_m,depth_m,source,rh_source", *rows])
    (site.folder / f"{name}.csv").write_text(text + "\n")
    site.sections[f"bin.{name}"] = {"layout": f"{name}.csv"} | keys
    site.sections[f"bin.{name}.air"] = {key: f"{name}:{key}" for key in air}


class Storage(Timeline):
    """Only sweeps take time. With no latitude and no change of the air, the outlook is flat."""

    def __init__(self, site, step_s=DAY_S, bins=("north",), **keys):
        site.top["timezone"] = "UTC"
        for name in bins:
            hang_cables(site, name, sweep_every_s=step_s, **keys)
        self.period_s = step_s
        super().__init__(site, step_s=0, start_s=MIDNIGHT_S)

    def restart(self):
        told = super().restart()
        self.store.file.db.execute("PRAGMA synchronous = OFF")
        return told

    @property
    def now_s(self):
        return self.wall_offset_s + self.time_s

    def ago_s(self, days):
        return self.now_s - days * DAY_S

    def enter(self, *deeds):
        return self._commit(self.monitor.record(deeds, "tester", self._now()))

    def load(self, crop="wheat", moisture_pct=13.0, lot="one", bin="north", **facts):
        facts = {"harvested_s": facts.get("at_s", self.now_s)} | facts
        return self.enter(Load(lot=lot, bin=bin, crop=crop, moisture_pct=moisture_pct, **facts))

    def hold(self, days, temp_c=20.0, bin_name="north", **readings):
        """Sweeps from now until just before then. `temp_c` may be a list by layer, and any value a
        function of the days since this began."""
        told = []
        for step in range(round(days * DAY_S / self.period_s)):
            told += self.read(temp_c, bin_name, step * self.period_s / DAY_S, **readings)
            self.time_s += self.period_s
        return told

    def read(self, temp_c=20.0, bin_name="north", day=0, **readings):
        layers_c = temp_c(day) if callable(temp_c) else temp_c
        layers_c = layers_c if isinstance(layers_c, list) else [layers_c] * len(DEPTHS_M)
        temps_c = {each: layers_c[int(each[1])] for each in SENSORS}
        others = {k: each(day) if callable(each) else each for k, each in readings.items()}
        return self.sweep(bin_name, **temps_c | others)

    def wait(self, days):
        self.time_s += days * DAY_S

    def forecast(self, name, bin_name="north"):
        self._commit(self.monitor.forecast(self._now(), [bin_name]))
        return self.latest(f"prediction/{name}", bin_name)

    def latest(self, topic, bin_name="north"):
        return next(iter(self.retained(f"{bin_name}/{topic}")), None)
