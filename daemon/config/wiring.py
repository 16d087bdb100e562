"""Checks that a config's parts name each other correctly and that no wire has two jobs."""

import os
from collections.abc import Hashable
from pathlib import Path

from granaryd.daemon.config.schema import (
    AIR_UNITS,
    RESERVED_BIN_NAMES,
    BinSection,
    Config,
    NoseSection,
    split_source,
)
from granaryd.daemon.config.strict import unknown_key
from granaryd.daemon.errors import InputError, suggest
from granaryd.daemon.files.table import column_key
from granaryd.drivers.modbus.settings import Unit

QUANTITIES: dict[Unit, str] = {
    "c": "a temperature",
    "rh_pct": "a humidity",
    "v": "a voltage",
    "ppm": "a gas level",
    "on_off": "an on/off state",
}


def check_wiring(config: Config) -> None:
    wiring = _Wiring(config)
    wiring.check_buses_and_devices()
    for name, nose in config.noses.items():
        wiring.check_nose(name, nose)
    if not config.bins:
        raise InputError(config.path, "bin", "no bins", "Add a section such as [bin.north].")
    for name, section in config.bins.items():
        wiring.check_bin(name, section)


class _Wiring:
    def __init__(self, config: Config) -> None:
        self._config = config
        self._path = config.path
        self._inputs = {name: profile.inputs() for name, profile in config.profiles.items()}
        self._claims: dict[Hashable, str] = {}
        self._nose_of_output: dict[str, str] = {}

    def check_buses_and_devices(self) -> None:
        for name, bus in self._config.buses.items():
            self._claim(os.path.realpath(bus.port), "this port", self._path, f"bus.{name}.port")
        for name, device in self._config.devices.items():
            place = f"device.{name}"
            if name in self._config.buses:
                raise InputError(self._path, place, "a bus has this name too", "Rename one.")
            if device.bus not in self._config.buses:
                cure = suggest(device.bus, self._config.buses, f"Add [bus.{device.bus}].")
                raise InputError(self._path, f"{place}.bus", f"no bus {device.bus!r}", cure)
            what = f"address {device.address} on bus {device.bus}"
            self._claim((device.bus, device.address), what, self._path, f"{place}.address")

    def check_nose(self, name: str, nose: NoseSection) -> None:
        for channel, source in nose.channels.items():
            place = f"nose.{name}.channels.{channel}"
            self._check_input(source, "v", self._path, place)
            self._claim(source, source, self._path, place)
            if not column_key(channel):
                raise InputError(self._path, place, "a channel with no name", "Name it.")
            # Models and sniff files know a channel by this form of its name.
            self._claim((name, column_key(channel)), "this name", self._path, place)
        if isinstance(nose.load_kohm, dict) and (odd := set(nose.load_kohm) ^ set(nose.channels)):
            problem = f"differs from channels in {', '.join(sorted(odd))}"
            raise InputError(
                self._path, f"nose.{name}.load_kohm", problem, "Give each channel one load."
            )
        place = f"nose.{name}.purge"
        self._check_outputs(nose.purge, name, max(nose.baseline_s, nose.purge_s), place)
        self._claim(frozenset(nose.purge), "this set of outputs", self._path, place)

    def check_bin(self, name: str, section: BinSection) -> None:
        place = f"bin.{name}"
        if name in RESERVED_BIN_NAMES:
            raise InputError(self._path, place, "this name is reserved", "Rename the bin.")
        if not (section.layout or section.nose or section.air):
            raise InputError(self._path, place, "reads nothing", "Add a layout, a nose or air.")
        layout_path = self._path.parent / section.layout
        for sensor in self._config.layouts[name].values():
            line = f"line {sensor.line}"
            self._check_input(sensor.source, "c", layout_path, f"{line}, source")
            self._claim(sensor.source, sensor.source, layout_path, f"{line} ({place})")
            if sensor.rh_source:
                self._check_input(sensor.rh_source, "rh_pct", layout_path, f"{line}, rh_source")
        for key, source in section.air.items():
            if key not in AIR_UNITS:
                raise unknown_key(self._path, f"{place}.air.", key, AIR_UNITS)
            self._check_input(source, AIR_UNITS[key], self._path, f"{place}.air.{key}")
        if section.nose or section.sample:
            self._check_sampling(section, place)

    def _check_sampling(self, section: BinSection, place: str) -> None:
        noses = self._config.noses
        if section.nose not in noses:
            problem = f"no nose {section.nose!r}" if section.nose else "missing, but sample is set"
            cure = suggest(section.nose, noses, "Add a section such as [nose.main].")
            raise InputError(self._path, f"{place}.nose", problem, cure)
        place += ".sample"
        if not section.sample:
            cure = "List the outputs that draw this bin's air to the nose."
            raise InputError(self._path, place, "missing", cure)
        self._check_outputs(section.sample, section.nose, noses[section.nose].sample_s, place)
        self._claim(frozenset(section.sample), "this set of outputs", self._path, place)

    def _check_input(self, source: str, unit: Unit, file: Path, place: str) -> None:
        device, channel = self._split(source, file, place)
        inputs = self._inputs[device]
        if channel in inputs and inputs[channel].run.unit == unit:
            return
        fitting = [name for name, each in inputs.items() if each.run.unit == unit]
        problem = f"{device} has no channel {channel!r} that reads {QUANTITIES[unit]}"
        raise InputError(file, place, problem, suggest(channel, fitting, "Name another device."))

    def _check_outputs(self, outputs: tuple[str, ...], nose: str, on_s: float, place: str) -> None:
        for output in outputs:
            device, channel = self._split(output, self._path, place)
            profile = self._config.profiles[device]
            if not profile.relays or channel not in profile.outputs():
                cure = suggest(channel, profile.outputs(), "Name a relay board.")
                raise InputError(self._path, place, f"{device} has no output {channel!r}", cure)
            if on_s > (longest_s := profile.relays.most_steps * profile.relays.time_step_s):
                problem = f"{device} can time only {longest_s:g} s, and the phase lasts {on_s:g} s"
                raise InputError(self._path, place, problem, "Shorten the phase.")
            if (owner := self._nose_of_output.setdefault(output, nose)) != nose:
                problem = f"{output} belongs to nose {owner}"
                raise InputError(self._path, place, problem, "Give each nose its own outputs.")

    def _split(self, source: str, file: Path, place: str) -> tuple[str, str]:
        device, channel = split_source(source)
        if not channel:
            problem = f"{source!r} is not a source" if source else "missing"
            raise InputError(file, place, problem, "Write device:channel, such as collector:3.")
        if device not in self._config.devices:
            cure = suggest(device, self._config.devices, f"Add [device.{device}].")
            raise InputError(file, place, f"no device {device!r} in the config", cure)
        return device, channel

    def _claim(self, thing: Hashable, what: str, file: Path, place: str) -> None:
        if thing in self._claims:
            problem = f"{what} is already used at {self._claims[thing]}"
            raise InputError(file, place, problem, "Give each its own.")
        self._claims[thing] = f"{file.name}: {place}"
