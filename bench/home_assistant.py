"""A real Home Assistant and Mosquitto, with the real daemon on simulated wires. Takes 7 minutes.

It needs Debian's mosquitto and mosquitto-clients, and a Python that has had
`pip install homeassistant paho-mqtt aiohasupervisor`. The phone is an action that we record.
"""

import argparse
import contextlib
import json
import shutil
import signal
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from granaryd.sim.devices import SenseairS8, XyMd02
from rig.programs import Mosquitto, eventually, granaryd
from rig.site import Site, smell, write_training_set

BLUEPRINT = Path(__file__).parents[1] / "docs" / "recipes" / "phone_alert.yaml"
GRACE_S = 15
OUT = "unavailable"
SITE_LABEL, NORTH_LABEL, SOUTH_LABEL = "粮库 {{ 1 }}", "北仓 <b> {{ 1 }} a/#", "=1+1"
HOT_SENSOR = "{{ 2 }}<i>"
CHANNELS, SOUND, SPOILED = ("a", "b", "c"), (0.3, 0.1, 0.2), (0.6, 0.7, 0.3)
AUTOMATION = f"""automation:
  use_blueprint:
    path: phone_alert.yaml
    input:
      status: sensor.granaryd_test_system_status
      phone: notify.phone
      grace_s: {GRACE_S}
"""


class HomeAssistant:
    def __init__(self, python, folder, port):
        (blueprints := folder / "blueprints" / "automation").mkdir(parents=True)
        shutil.copy(BLUEPRINT, blueprints)
        (folder / "configuration.yaml").write_text(AUTOMATION)
        self.log_path = folder / "log"
        host = Path(__file__).with_name("home_assistant_host.py")
        self._command = [python, "-I", host, folder, str(port)]
        self._process = None

    def start(self):
        with self.log_path.open("a") as log:
            self._process = subprocess.Popen(
                self._command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, stderr=log, text=True
            )
        return self.look()

    def close(self):
        if self._process and self._process.poll() is None:
            self._process.communicate(timeout=60)

    def look(self):
        time.sleep(0.1)
        print(file=self._process.stdin, flush=True)
        return json.loads(self._process.stdout.readline() or sys.exit(self.log_path.read_text()))

    def entity(self, name):
        found = [v for k, v in self.look()["entities"].items() if k.endswith(f"_test_{name}")]
        return found[0] if found else {"state": None}

    def shows(self, **states):
        return all(self.entity(name)["state"] == state for name, state in states.items())

    def states(self, bin_name=""):
        entities = self.look()["entities"].items()
        return {each["state"] for name, each in entities if f"_test_{bin_name}" in name}

    def has_shown(self, state):
        return any(each == state for _, each in self.look()["changes"])

    def notified(self, title, words=""):
        calls = self.look()["notified"]
        return [each for each in calls if each["title"] == title and words in each["message"]]


def see(words, condition, timeout_s=40):
    start_s = time.monotonic()
    try:
        eventually(condition, timeout_s)
    except AssertionError:
        raise AssertionError(f"FAILED: {words}") from None
    print(f"{time.monotonic() - start_s:5.1f} s  {words}", flush=True)


def build(site, temps_c):
    site.top["label"] = SITE_LABEL
    site.bin("north", "cables", temps_c, label=NORTH_LABEL, default_crop="wheat")
    site.bin("south", "cables", {"A": 12.0}, label=SOUTH_LABEL)
    site.bin("west", "cables", {"A": 13.0})
    site.bin("east", "east", {"A": 14.0})
    site.device("roof", "cables", "xy-md02", XyMd02(lambda: (16.5, 54.6)))
    site.device("yard", "cables", "xy-md02", XyMd02(lambda: (8.0, 60.0)))
    site.device("co2", "cables", "senseair-s8", SenseairS8(lambda: 450))
    site.sections["bin.north.air"] = {
        "headspace_c": "roof:temp_c",
        "headspace_rh_pct": "roof:rh_pct",
        "ambient_c": "yard:temp_c",
        "ambient_rh_pct": "yard:rh_pct",
        "co2_ppm": "co2:co2_ppm",
    }
    site.nose("main", CHANNELS, {"north": smell(SOUND)})
    site.sections["bin.north"]["sniff_every_s"] = 600
    index = write_training_set(site.folder, CHANNELS, {"sound": SOUND, "spoiled": SPOILED}, 8)
    granaryd("train", "mould", index, "--out", model := site.folder / "toy.onnx", check=True)
    granaryd("model", "install", model, "--config", site.write(), check=True)


def entities(hass):
    see("all is ok", lambda: hass.shows(north_status="ok", system_status="ok", north_mould="sound"))
    shown = hass.look()
    for name, each in shown["entities"].items():
        classes = [each.get(key) for key in ("device_class", "state_class") if each.get(key)]
        print(f"{'':9}{name:52}{each['state']} {each.get('unit_of_measurement', '')} {classes}")
    labels = {SITE_LABEL, NORTH_LABEL, SOUTH_LABEL, "east", "west"}
    see("labels name the devices, as text", lambda: set(shown["devices"]) == labels, 0)
    see("readings agree", lambda: hass.shows(north_max_c="24.0", north_co2_ppm="450.0"), 0)
    see("the phone is quiet", lambda: not shown["notified"], 0)


def alerts(hass, site, temps_c):
    temps_c[HOT_SENSOR] = 42.0
    title = f"{NORTH_LABEL}: warning"
    see("heat reaches the phone, as text", lambda: hass.notified(title, HOT_SENSOR))
    see("and is a problem", lambda: hass.shows(north_problem="on", south_problem="off"))
    print(f"{'':9}{hass.notified(title)[0]}")
    temps_c[HOT_SENSOR] = 43.0
    see("new figures show", lambda: "43" in hass.entity("north_alert")["state"])
    see("but do not ring again", lambda: len(hass.notified(title)) == 1, 0)
    temps_c[HOT_SENSOR] = 24.0
    see("it clears", lambda: hass.shows(north_problem="off"))
    granaryd("check", "--test-alert", "--config", site.write())
    see("a system alert rings", lambda: hass.notified(f"{SITE_LABEL}: critical", "a test"))
    site.lines["east"].unplug()
    see("a dead bus is unknown", lambda: hass.shows(east_max_c="unknown", east_status="warning"))
    see("and rings", lambda: hass.notified(f"{SITE_LABEL}: warning", "east"))
    site.lines["east"].plug()
    see("it recovers", lambda: hass.shows(east_max_c="14.0", system_status="ok"), 90)


def restart(hass):
    hass.close()
    hass.start()
    see("a restarted Home Assistant is told again", lambda: hass.shows(north_status="ok"), 20)
    time.sleep(GRACE_S)
    see("and the phone stays quiet", lambda: not hass.look()["notified"], 0)


def stale(hass, daemon):
    with frozen(daemon.wire_process()):
        see("stuck wires make bins unavailable", lambda: hass.states("north") == {OUT}, 70)
        see("and ring", lambda: hass.notified(f"{SITE_LABEL}: stale", NORTH_LABEL))
        hass.close()
        hass.start()
        see("they are stale after its restart", lambda: hass.shows(system_status="stale"), 20)
        see("with no old ok in between", lambda: not hass.has_shown("ok"), 0)
    see("they come back", lambda: hass.shows(north_status="ok", system_status="ok"))


def unreachable(hass, daemon):
    """To the broker, a frozen daemon is like one that has lost power or network."""
    with frozen(daemon.process):
        see("a frozen daemon is unavailable", lambda: hass.states() == {OUT}, 70)
    see("it comes back", lambda: hass.shows(north_status="ok", system_status="ok"))


def offline(hass, daemon):
    title = f"{SITE_LABEL}: offline"
    before = len(hass.notified(title))
    daemon.kill()
    see("a killed daemon is unavailable", lambda: hass.states() == {OUT})
    see(f"and rings after {GRACE_S} s", lambda: len(hass.notified(title)) > before)
    hass.close()
    hass.start()
    see("it rings again after a restart of Home Assistant", lambda: hass.notified(title))
    see("with no old ok in between", lambda: not hass.has_shown("ok"), 0)


def lost_will(hass, broker, daemon):
    """As when the broker and the Pi lose power together, and only the broker comes back."""
    see("the daemon is back", lambda: hass.shows(north_status="ok"))
    daemon.kill()
    see("it is killed", lambda: hass.states() == {OUT})
    broker.publish("granaryd/test/status", "online", "-r")
    see("a false `online` revives its values", lambda: hass.shows(north_status="ok"))
    see("they expire by themselves", lambda: hass.states() == {OUT}, 160)


def removal(hass, site):
    del site.sections["bin.south"], site.sections["bin.north.air"]["co2_ppm"]
    daemon = site.run()
    see("a bin removed while stopped goes", lambda: SOUTH_LABEL not in hass.look()["devices"])
    see("so does a probe", lambda: hass.shows(north_co2_ppm=None, north_max_c="24.0"))
    del site.sections["bin.east"], site.sections["bin.north.air"]["headspace_rh_pct"]
    granaryd("reload", "--config", site.write(), check=True)
    see("a bin removed by a reload goes", lambda: "east" not in hass.look()["devices"])
    see("so does a probe", lambda: hass.shows(north_headspace_rh_pct=None, north_max_c="24.0"))
    hass.close()
    del site.sections["bin.west"], site.sections["bin.north.air"]["headspace_c"]
    granaryd("reload", "--config", site.write(), check=True)
    hass.start()
    left = {SITE_LABEL, NORTH_LABEL}
    see("so does a bin removed while it is down", lambda: set(hass.look()["devices"]) == left)
    see("and a probe", lambda: hass.shows(north_headspace_c=None, north_max_c="24.0"))
    time.sleep(5)
    see("none comes back", lambda: len(hass.look()["entities"]) == 11, 0)
    return daemon


def turn_off(hass, site):
    site.sections["mqtt"]["home_assistant_prefix"] = ""
    site.run()
    see("turned off, nothing is left", lambda: not (hass.look()["devices"] or hass.states()))


@contextlib.contextmanager
def frozen(process):
    process.send_signal(signal.SIGSTOP)
    try:
        yield
    finally:
        process.send_signal(signal.SIGCONT)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("python", help="the Python of a Home Assistant install")
    python = parser.parse_args().python
    with contextlib.ExitStack() as stack:
        folder = Path(stack.enter_context(tempfile.TemporaryDirectory()))
        broker = stack.enter_context(contextlib.closing(Mosquitto(folder).start()))
        site = stack.enter_context(contextlib.closing(Site(folder, broker.url)))
        hass = HomeAssistant(python, folder / "hass", broker.port)
        stack.callback(hass.close)
        build(site, temps_c := {"A": 20.0, HOT_SENSOR: 24.0})
        daemon = site.run()
        print("Home Assistant", hass.start()["version"])
        try:
            entities(hass)
            alerts(hass, site, temps_c)
            restart(hass)
            stale(hass, daemon)
            unreachable(hass, daemon)
            offline(hass, daemon)
            lost_will(hass, broker, removal(hass, site))
            turn_off(hass, site)
        except AssertionError as failure:
            sys.exit(f"{hass.look()}\n{hass.log_path.read_text()}\n{failure}")
        assert "Traceback" not in daemon.log_path.read_text(), daemon.log_path.read_text()
        complaints = hass.log_path.read_text()
        print(complaints or "Home Assistant logged no warning.")
        sys.exit(bool(complaints))


if __name__ == "__main__":
    main()
