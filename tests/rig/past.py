"""A simulated site with a past in its store, on which a real daemon can carry on."""

import math
import time

from granaryd.daemon.config.schema import AIR_UNITS
from granaryd.daemon.lots.deeds import Load
from granaryd.daemon.wire.protocol import Swept
from granaryd.drivers.readings import Fault
from granaryd.sim.devices import CableCollector
from rig.storage import DAY_S, write_profile
from rig.timeline import Timeline

POINTS_A_COLLECTOR = 100


def hang(site, name, places_m, latest, air=(), bus="cables", **keys):
    """A bin whose collectors serve `latest`, a dict by column that may go on changing."""
    units = dict.fromkeys(places_m, "c") | {key: AIR_UNITS[key] for key in air}
    columns, sources = list(units), {}
    for first in range(0, len(columns), POINTS_A_COLLECTOR):
        own, device = columns[first : first + POINTS_A_COLLECTOR], f"{name}-{first}"
        channels = {f"p{n}": units[each] for n, each in enumerate(own)}
        write_profile(site.folder / f"{device}.toml", channels)
        collector = CableCollector(lambda own=own: [_sent(latest[each]) for each in own])
        site.device(device, bus, f"{device}.toml", collector)
        sources |= {each: f"{device}:p{n}" for n, each in enumerate(own)}
    rows = [f"{k},{x},{y},{depth},{sources[k]}" for k, (x, y, depth) in places_m.items()]
    text = "\n".join(["sensor,x_m,y_m,depth_m,source", *rows, ""])
    (site.folder / f"{name}.csv").write_text(text, "utf-8")
    site.sections[f"bin.{name}"] = {"layout": f"{name}.csv"} | keys
    site.sections[f"bin.{name}.air"] = {key: sources[key] for key in air}


def _sent(value):
    return -200 if math.isnan(value) else value  # the profile calls that out of range


class Past(Timeline):
    """It begins so many days before now."""

    def __init__(self, site, days, toy=None):
        super().__init__(site, toy, step_s=0, start_s=time.time() - days * DAY_S)
        self.store.file.db.execute("PRAGMA synchronous = OFF")
        self.store._clock.boot_id = "an earlier boot"

    @property
    def now_s(self):
        return self.wall_offset_s + self.time_s

    def enter(self, *deeds):
        return self._commit(self.monitor.record(deeds, "keeper", self._now()))

    def load(self, lot, bin_name, crop, moisture_pct, **facts):
        facts |= {"crop": crop, "moisture_pct": moisture_pct, "harvested_s": self.now_s}
        return self.enter(Load(lot=lot, bin=bin_name, **facts))

    def read(self, day, bin_name, values):
        self.time_s = day * DAY_S
        readings = {k: Fault.NO_REPLY if math.isnan(v) else v for k, v in values.items()}
        swept = Swept(bin_name, readings, {})
        return self._commit(self.monitor.sweep(swept, self._now()))

    def finish(self):
        """As if the broker had taken it all."""
        self._commit(self.monitor.save())
        self.store.confirm(2**62, ())
        self.store.close()
