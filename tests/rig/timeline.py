"""Readings through the monitor and its store, on a clock that the test holds."""

import itertools
import json

import numpy as np

from granaryd.daemon.config.load import load_config
from granaryd.daemon.lots.ledger import Ledger
from granaryd.daemon.monitor import Monitor
from granaryd.daemon.mould import Classifier
from granaryd.daemon.records import Moment
from granaryd.daemon.site_models import load_forecasters
from granaryd.daemon.store.writer import Store
from granaryd.daemon.wire.protocol import Phase, Recorded, Swept
from granaryd.drivers.readings import Fault
from rig.site import smell

DOWN = Fault.BUS_DOWN


class Timeline:
    """Each step takes `step_s` and returns its alerts as "kind state" words."""

    def __init__(self, site, toy=None, step_s=600, start_s=1.8e9):
        self.site, self.alerts, self.time_s = site, [], 0.0
        self.step_s, self.wall_offset_s, self.clock_trusted = step_s, start_s, True
        self.written = []  # the key of each write to the store's memory
        self._model = Classifier.load(toy.model) if toy else "No model is installed."
        self._ids = (f"id{number}" for number in itertools.count())
        (site.folder / "state").mkdir()
        self.restart()

    def restart(self):
        """As after a power cut: what was not saved is lost."""
        self.config = load_config(self.site.write())
        self.store = Store(self.config)
        memory, models = self.store.memory(), {"main": self._model}
        past = Ledger(self.store.entries()), self.store.archive
        self.monitor = Monitor(self.config, models, memory, self._ids.__next__, *past)
        self.monitor.use_models(models, load_forecasters(self.config))
        return self._commit(self.monitor.resume(self.store.retained(), self._now()))

    def reload(self):
        self._commit(self.monitor.save())
        return self.restart()

    def sweep(self, bin_name="north", why_down=None, **readings):
        normal = dict.fromkeys(self.config.layouts[bin_name], DOWN if why_down else 20.0)
        swept = Swept(bin_name, normal | readings, {"cables": why_down})
        return self._commit(self.monitor.sweep(swept, self._now()))

    def series(self, *readings):
        """What each reading of sensor A brings."""
        return [" ".join(self.sweep(A=reading)) for reading in readings]

    def sniff(self, responses, bin_name="north", gain=1, samples=40):
        phases, kohm = [], smell(responses)
        for times_s in (np.arange(-20, 0) / 20, np.arange(samples) / 20):
            volts = 50 / (10 + gain * np.array([kohm(each) for each in times_s]))
            phases.append(Phase(times_s.tobytes(), volts.tobytes(), len(times_s), 0, 0.0))
        return self.record(Recorded("main", bin_name, tuple(phases)))

    def record(self, recorded):
        return self._commit(self.monitor.sniff(recorded, self._now()))

    def acknowledge(self):
        return self._commit(self.monitor.acknowledge(self.alerts[-1]["id"], self._now())[1])

    def retained(self, start):
        found = self.store.retained().items()
        return [json.loads(each) for topic, each in found if each and topic.startswith(start)]

    def _now(self):
        self.time_s += self.step_s
        return Moment(self.time_s, self.wall_offset_s + self.time_s, self.clock_trusted)

    def _commit(self, update):
        assert self.store.commit(update)
        self.written += update.memory
        alerts = [event.payload for event in update.events if event.kind == "alert"]
        self.alerts += alerts
        return [f"{each['kind']} {each['state']}" for each in alerts]
