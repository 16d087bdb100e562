"""Trying the permissions, each device and each input of a config."""

import grp
import math
import os
from collections.abc import Iterator, Mapping
from pathlib import Path

import numpy as np

from granaryd.daemon.alerts.fault_rules import ADVICE, name_some
from granaryd.daemon.commissioning.outcome import Outcome
from granaryd.daemon.config.schema import Config, split_source
from granaryd.daemon.nose import quality
from granaryd.daemon.nose.sniff import resistance_kohm
from granaryd.daemon.records import Moment
from granaryd.daemon.sweep import BinSweep
from granaryd.drivers.device import Survey
from granaryd.drivers.readings import Fault, Reading
from granaryd.drivers.settings import GpioSettings, TcpSettings, W1Settings, kind_of

MOST_NAMED = 8
PERSIST_SETTINGS = "sys/module/pinctrl_*/parameters/persist_gpio_outputs"
PLUG_IN = "Plug the adapter in. `granaryd scan` lists the ports."
TO_ENABLE = {
    "w1": "Add dtoverlay=w1-gpio,gpiopin=4 to /boot/firmware/config.txt, and reboot.",
    "i2c": "Add dtparam=i2c_arm=on to /boot/firmware/config.txt, and reboot.",
    "spi": "Add dtparam=spi=on to /boot/firmware/config.txt, and reboot.",
    "gpio": "This machine has no GPIO. Use a Modbus relay board.",
}
TO_REVIVE = {
    "modbus": "Check its power, A and B, its address and the baud rate.",
    "modbus-tcp": "Check the gateway, the network, and the device's address.",
    "i2c": "Check its power, SDA and SCL, and its ADDR pin.",
    "spi": "Check its power, and the four SPI wires.",
    "serial": "Check the sketch, the baud rate and `fields`.",
    "gpio": "Check that no overlay or other program has the pin.",
}
CHECK_CABLE = "Check the cable's three wires, its plug and the pull-up resistor."


def check_permissions(config: Config, root: Path) -> Iterator[Outcome]:
    for name, bus in config.buses.items():
        if isinstance(bus, TcpSettings):
            continue
        subject, path = f"bus {name}", Path(getattr(bus, "port", None) or bus.path)  # type: ignore[union-attr]
        nodes = sorted(path.glob("gpiochip*")) if isinstance(bus, GpioSettings) else [path]
        mode = os.R_OK if isinstance(bus, W1Settings) else os.R_OK | os.W_OK
        if not (nodes and nodes[0].exists()):
            cure = TO_ENABLE.get(kind_of(bus), PLUG_IN)
            yield Outcome("failed", subject, f"{nodes[0] if nodes else 'GPIO'} is not there.", cure)
        elif not any(os.access(node, mode) for node in nodes):
            yield Outcome("failed", subject, f"{nodes[0]} is not permitted.", _to_permit(nodes[0]))
        else:
            yield Outcome("ok", subject, f"{path} is permitted.")
        if isinstance(bus, GpioSettings) and bus.outputs and _outputs_persist(root):
            words = "This kernel leaves a pin on when its owner dies, until systemd steps in."
            cure = "Add dtparam=strict_gpiod to /boot/firmware/config.txt, and reboot."
            yield Outcome("warning", subject, words, cure)


def check_devices(config: Config, surveys: Mapping[str, Survey | None]) -> Iterator[Outcome]:
    used = {source for name in config.bins for source in config.columns(name).values()}
    for name, survey in surveys.items():
        subject, kind = f"device {name}", kind_of(config.buses[config.bus_of(name)])
        if survey is None:
            cure = "Run `granaryd reload`."
            yield Outcome("failed", subject, "The running daemon does not know it.", cure)
            continue
        if survey.failure:
            words = survey.failure.removeprefix(f"{name}: ")
            cure = ADVICE[Fault.REFUSED][1] if "refused the" in words else ""
            cure = f"Check {cure}." if cure else TO_REVIVE.get(kind, CHECK_CABLE)
            yield Outcome("failed", subject, f"{words}.", cure)
        else:
            count = f"{len(survey.chips)} sensors" if survey.chips else "It answers"
            yield Outcome("ok", subject, f"{count}.")
        yield from (Outcome("note", subject, note) for note in survey.notes.values())
        if spare := [chip for chip in survey.chips if f"{name}:{chip}" not in used]:
            cure = "For a new cable, run `granaryd map --replace CABLE`, or add its rows and map."
            cure = "Run `granaryd map`." if "" in used else cure
            yield Outcome("warning", subject, f"In no layout: {_some(spare)}.", cure)


def check_bin(config: Config, name: str, surveys: Mapping[str, Survey | None]) -> Iterator[Outcome]:
    subject, sources = f"bin {name}", config.columns(name)
    if unmapped := [column for column, source in sources.items() if not source]:
        yield Outcome("failed", subject, f"Not mapped: {_some(unmapped)}.", "Run `granaryd map`.")
    readings = {column: _reading(source, surveys) for column, source in sources.items()}
    sweep = BinSweep.screen(readings, config.layouts[name], Moment(0, 0, False), None)
    faults = {column: each for column, each in sweep.faults().items() if column not in unmapped}
    for fault in map(Fault, dict.fromkeys(faults.values())):
        columns = [column for column in faults if faults[column] == fault]
        if fault is Fault.BUS_DOWN:
            yield Outcome("failed", subject, f"Not read: {_some(columns)}.", "Mend their device.")
        else:
            meaning, cure = ADVICE[fault]
            words = f"{_some(columns)}: {sources[columns[0]]} {meaning}."
            yield Outcome("failed", subject, words, f"Check {cure}.")
    if live_c := {sensor: each for sensor, each in sweep.temps_c.items() if each is not None}:
        ends = (pick(live_c, key=live_c.__getitem__) for pick in (min, max))
        span = " to ".join(f"{live_c[sensor]:.1f} °C ({sensor})" for sensor in ends)
        words, limit_c = f"{len(live_c)} sensors read from {span}.", config.bins[name].limit_c
        if max(live_c.values()) > limit_c:
            yield Outcome("warning", subject, words, f"That is above its limit of {limit_c:g} °C.")
        else:
            yield Outcome("ok", subject, words)
    if air := [f"{key} {value:g}" for key, value in sweep.air().items() if value is not None]:
        yield Outcome("ok", subject, f"{', '.join(air)}.")


def check_channels(
    config: Config, name: str, surveys: Mapping[str, Survey | None]
) -> Iterator[Outcome]:
    nose, subject, working = config.noses[name], f"nose {name}", []
    for channel, source in nose.channels.items():
        reading = _reading(source, surveys)
        if reading is Fault.BUS_DOWN:
            continue  # its device's line says why
        volts = math.inf if isinstance(reading, Fault) else reading
        load_kohm, gain = nose.circuit(channel)
        (kohm,) = resistance_kohm(np.array([volts * gain]), nose.supply_v, load_kohm)
        if 0 < kohm < math.inf:
            working.append(f"{channel} {kohm:.3g}")
        else:
            symptom, cure = quality.ADVICE["open" if kohm else "saturated"].split(". ")
            yield Outcome("failed", subject, f"Channel {channel} {symptom}.", f"{cure}.")
    if working:
        yield Outcome("ok", subject, f"In kΩ: {', '.join(working)}.")


def _reading(source: str, surveys: Mapping[str, Survey | None]) -> Reading:
    device, channel = split_source(source)
    survey = surveys.get(device)
    if survey is None or survey.failure:
        return Fault.BUS_DOWN
    return survey.readings.get(channel, Fault.NO_SENSOR)


def _to_permit(node: Path) -> str:
    if (group_id := node.stat().st_gid) == 0:
        return "Run the installer, whose udev rules allow it."
    return f"Add this user to the group {grp.getgrgid(group_id).gr_name}, as the installer does."


def _outputs_persist(root: Path) -> bool:
    return any(path.read_bytes().startswith(b"Y") for path in root.glob(PERSIST_SETTINGS))


def _some(names: list[str]) -> str:
    return name_some(names, MOST_NAMED)
