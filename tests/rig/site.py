"""A config and the simulated wires that it describes, built up together."""

import contextlib
import json
import random
import time

import numpy as np

from granaryd.sim.devices import AnalogInput8, R4dcb08, RelayBoard
from granaryd.sim.header import Header
from granaryd.sim.modbus import Line
from granaryd.sim.w1 import W1Tree
from rig.programs import Daemon

SUPPLY_V = 5.0
LOAD_KOHM = 10.0


def toml_value(value):
    if isinstance(value, dict):
        return "{ " + ", ".join(f"{k} = {toml_value(v)}" for k, v in value.items()) + " }"
    return json.dumps(value, ensure_ascii=False)


class Site:
    def __init__(self, folder, broker_url="mqtt://127.0.0.1:1883"):
        self.folder = folder
        self.top = {"id": "test", "state_dir": "state"}
        self.sections = {"mqtt": {"url": broker_url}, "web": {"listen": "127.0.0.1:0"}}
        self.lines = {}
        self.env = {}
        self.plugged = contextlib.ExitStack()
        self._daemons = []

    def plug(self, port):
        port.plug()
        self.plugged.callback(port.unplug)
        return port

    def w1(self, conversion_s=0.31):
        """A bus named pins."""
        self.plugged.callback((tree := W1Tree(self.folder / "w1", conversion_s)).close)
        self.sections["bus.pins"] = {"kind": "w1", "path": "w1"}
        return tree

    def header(self, **spi):
        header = Header(self.folder / "dev")
        header.spi = spi
        self.env |= header.plug()
        self.plugged.callback(header.unplug)
        return header

    def layout(self, name, sources, **keys):
        """A bin of one cable, from a dict of sources by sensor."""
        rows = [f"{sensor},0,0,{n},{each}" for n, (sensor, each) in enumerate(sources.items())]
        text = "\n".join(["sensor,x_m,y_m,depth_m,source", *rows])
        (self.folder / f"{name}.csv").write_text(text + "\n", "utf-8")
        self.sections[f"bin.{name}"] = {"layout": f"{name}.csv", "sweep_every_s": 1} | keys

    def device(self, name, bus, profile, device):
        if bus not in self.lines:
            self.lines[bus] = Line(self.folder / f"{bus}.tty", {})
            self.lines[bus].plug()
            self.sections[f"bus.{bus}"] = {"kind": "modbus", "port": f"{bus}.tty", "baud": 115200}
        address = len(self.lines[bus].devices) + 1
        self.lines[bus].devices[address] = device
        self.sections[f"device.{name}"] = {"bus": bus, "address": address, "profile": profile}
        return device

    def bin(self, name, bus, temps_c, **keys):
        """Its collectors serve `temps_c`, a dict by sensor that the test may go on changing."""
        rows, collectors, sensors = ["sensor,x_m,y_m,depth_m,source"], [], list(temps_c)
        for first in range(0, len(sensors), 8):
            own, device = sensors[first : first + 8], f"{name}-{first // 8}"
            collector = R4dcb08(lambda own=own: [temps_c[sensor] for sensor in own])
            collectors.append(self.device(device, bus, "r4dcb08", collector))
            rows += [f"{each},{first},0,{n},{device}:{n}" for n, each in enumerate(own)]
        (self.folder / f"{name}.csv").write_text("\n".join(rows) + "\n", "utf-8")
        self.sections[f"bin.{name}"] = {"layout": f"{name}.csv", "sweep_every_s": 1} | keys
        return collectors

    def nose(self, name, channels, smells, adc_bus="gas", relay_bus="gas", **keys):
        """`smells` gives each bin a function from seconds of sampling to kΩ by channel."""
        nose = SimulatedNose(list(smells.values()))
        nose.adc = self.device(f"{name}-adc", adc_bus, "waveshare-ai8", AnalogInput8(nose.volts))
        self.device(f"{name}-relays", relay_bus, "waveshare-relay", nose.relays)
        self.sections[f"nose.{name}"] = {
            "channels": {each: f"{name}-adc:{n}" for n, each in enumerate(channels)},
            "supply_v": SUPPLY_V,
            "load_kohm": LOAD_KOHM,
            "purge": [f"{name}-relays:0"],
            "warm_up_s": 0,
            "baseline_s": 1,
            "sample_s": 2,
            "purge_s": 1,
        } | keys
        for number, bin_name in enumerate(smells, 1):
            section = self.sections.setdefault(f"bin.{bin_name}", {"sweep_every_s": 1})
            section |= {"nose": name, "sample": [f"{name}-relays:{number}"], "sniff_every_s": 1}
        return nose

    def write(self):
        text = ""
        for name, keys in {"": self.top, **self.sections}.items():
            text += f"\n[{name}]\n" if name else ""
            text += "".join(f"{key} = {toml_value(value)}\n" for key, value in keys.items())
        (path := self.folder / "granaryd.toml").write_text(text, "utf-8")
        return path

    def run(self, env=None):
        self._daemons.append(Daemon(self.write(), self.env | (env or {})))
        return self._daemons[-1]

    def close(self):
        for daemon in self._daemons:
            daemon.kill()
        for line in self.lines.values():
            line.unplug()
        self.plugged.close()


class SimulatedNose:
    """Relay 0 purges, and relay n draws the nth smell. The baseline is at negative times."""

    def __init__(self, smells):
        self.smells = smells
        self.relays = RelayBoard(time.monotonic)
        self.reads_s = []
        self._phase, self._since_s = None, 0.0

    def pumps_on(self):
        return [channel for channel in range(8) if self.relays.is_on(channel)]

    def volts(self):
        now_s = time.monotonic()
        self.reads_s.append(now_s)
        phase = max((each for each in self.pumps_on() if each <= len(self.smells)), default=None)
        if phase != self._phase:
            self._phase, self._since_s = phase, now_s
        elapsed_s = now_s - self._since_s
        kohm = self.smells[phase - 1](elapsed_s) if phase else self.smells[0](-1 - elapsed_s)
        return list(SUPPLY_V * LOAD_KOHM / (LOAD_KOHM + np.asarray(kohm)))


def smell(responses, lag_s=0.5, seed=0):
    noise = random.Random(seed)

    def kohm(time_s):
        share = 1 - np.exp(-max(time_s, 0) / lag_s)
        return [30 * np.exp(noise.gauss(0, 0.002) - each * share) for each in responses]

    return kohm


def write_sniff(path, channels, kohm, baseline_s=1, sample_s=2, rate_hz=20):
    rows = ["t_s,phase," + ",".join(f"{each}_kohm" for each in channels)]
    for tick in range(round((baseline_s + sample_s) * rate_hz)):
        time_s = tick / rate_hz
        phase = "baseline" if time_s < baseline_s else "sample"
        rows.append(f"{time_s},{phase}," + ",".join(f"{k:.4f}" for k in kohm(time_s - baseline_s)))
    path.write_text("\n".join(rows) + "\n")
    return path


def write_training_set(folder, channels, responses_by_label, sniffs_a_label, **timing):
    """Sniffs of 86 to 114 % of each label's strength, in groups of two. Returns the index."""
    rows = ["file,label,group"]
    for label, responses in responses_by_label.items():
        for number, strength in enumerate(np.linspace(0.86, 1.14, sniffs_a_label)):
            kohm = smell([each * strength for each in responses], seed=number)
            write_sniff(folder / f"{label}{number}.csv", channels, kohm, **timing)
            rows.append(f"{label}{number}.csv,{label},{label}{number // 2}")
    (index := folder / "index.csv").write_text("\n".join(rows) + "\n")
    return index
