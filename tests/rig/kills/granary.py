"""The trial's site: grain that heats and cools, a nose with pumps, and a keeper at the socket."""

import contextlib
import time

from granaryd.daemon import control
from granaryd.daemon.errors import InputError
from granaryd.daemon.lots.deeds import Load, Note
from rig.kills.promises import require
from rig.site import Site, smell

BINS = ("north", "south", "east")
SENSORS = "ABC"
TEMPS_C = (20.0, 20.0, 20.0, 42.0, 55.0, None)
LOAD = Load(lot="A", bin="east", crop="wheat", moisture_pct=13.0, harvested_s=time.time() - 1e6)
PUMP_PIN = 22
PHASE_S = 1
LONGEST_LEASE_S = PHASE_S + 3.2


class Granary:
    def __init__(self, folder, broker_url):
        self.site = site = Site(folder, broker_url)
        self.state_dir = folder / "state"
        self.entries, self.acknowledged_ids = [], set()  # as the daemon confirmed them
        self._temps_c = {name: dict.fromkeys(SENSORS, 20.0) for name in BINS}
        for name, temps_c in self._temps_c.items():
            site.bin(name, "cables", temps_c)
        phases = dict.fromkeys(("baseline_s", "sample_s", "purge_s"), PHASE_S)
        self._nose = site.nose("main", "abc", {"north": smell((0.3, 0.1, 0.2))}, **phases)
        self.header = site.header()
        site.sections["bus.gpio"] = {"kind": "gpio", "path": "dev", "outputs": {PUMP_PIN: "high"}}
        site.sections["bin.north"]["sample"].append(f"gpio:{PUMP_PIN}")
        self._longest_lease_s = 0.0
        self._obey, self._nose.relays.answer = self._nose.relays.answer, self._note_lease

    @property
    def is_pin_on(self):
        return bool(self.header.levels.get(PUMP_PIN))

    def change(self, chance):
        self._temps_c[chance.choice(BINS)]["A"] = chance.choice(TEMPS_C)

    def check_pumps(self):
        """Once the daemon has been cleaned up after."""
        require(self._longest_lease_s <= LONGEST_LEASE_S, "pumps leased", self._longest_lease_s)
        require(not self.is_pin_on, "pins off", self.header.levels)

    def ask(self, command):
        """None if the daemon dies first."""
        with contextlib.suppress(InputError):
            return control.ask_daemon(self.state_dir, command)

    def enter(self):
        """A note. It is refused until its lot has been loaded."""
        receipt = self.ask(control.Enter([Note(lot="A", note=str(time.time()))], "the trial"))
        if receipt and receipt["refusal"]:
            receipt = self.ask(control.Enter([LOAD], "the trial"))
        if receipt:
            require(not (receipt["refusal"] or receipt["store_error"]), "no entry lost", receipt)
            self.entries += receipt["entries"]

    def acknowledge(self):
        alerts = (self.ask(control.Status()) or {}).get("alerts", [])
        for alert in [each for each in alerts if not each["acknowledged"]][:1]:
            if self.ask(control.Acknowledge(alert["id"])):
                self.acknowledged_ids.add(alert["id"])

    def raise_alert(self):
        self.ask(control.RaiseTestAlert())

    def reload(self):
        self.ask(control.Reload())

    def close(self):
        self.site.close()

    def _note_lease(self, *request):
        reply = self._obey(*request)
        left_s = max(self._nose.relays.on_until_s) - time.monotonic()
        self._longest_lease_s = max(self._longest_lease_s, left_s)
        return reply
