"""Checks that a config's parts name each other correctly and that no wire has two jobs."""

import os
from collections.abc import Hashable
from pathlib import Path

from granaryd.daemon import limits
from granaryd.daemon.config.schema import (
    AIR_UNITS,
    RESERVED_BIN_NAMES,
    SIREN_LEASE_S,
    BinSection,
    Config,
    NoseSection,
    split_source,
)
from granaryd.daemon.config.strict import unknown_key
from granaryd.daemon.errors import InputError, check_limit, suggest
from granaryd.daemon.files.table import column_key
from granaryd.drivers.assembly import devices_of
from granaryd.drivers.onewire.cables import Cables
from granaryd.drivers.readings import Unit
from granaryd.drivers.settings import GpioSettings, TcpSettings

QUANTITIES: dict[Unit, str] = {
    "c": "a temperature",
    "rh_pct": "a humidity",
    "v": "a voltage",
    "ppm": "a gas level",
    "on_off": "an on/off state",
}


def check_wiring(config: Config, allow_unmapped: bool) -> None:
    wiring = _Wiring(config, allow_unmapped)
    wiring.check_buses_and_devices()
    for name, nose in config.noses.items():
        wiring.check_nose(name, nose)
    if not config.bins:
        raise InputError(config.path, "bin", "no bins", "Add a section such as [bin.north].")
    for name, section in config.bins.items():
        wiring.check_bin(name, section)
    if config.top.siren:
        wiring.check_outputs((config.top.siren,), "the siren", SIREN_LEASE_S, "siren")


class _Wiring:
    def __init__(self, config: Config, allow_unmapped: bool) -> None:
        self._config = config
        self._path = config.path
        self._allow_unmapped = allow_unmapped
        self._devices = devices_of(config.buses, config.devices)
        self._claims: dict[Hashable, str] = {}
        self._owner_of_output: dict[str, str] = {}

    def check_buses_and_devices(self) -> None:
        for name, bus in self._config.buses.items():
            if isinstance(bus, GpioSettings):
                for key, pins in (("outputs", bus.outputs), ("inputs", bus.inputs)):
                    for pin in pins:
                        place = f"bus.{name}.{key}"
                        self._claim((bus.path, bus.chip, pin), f"GPIO {pin}", self._path, place)
            elif isinstance(bus, TcpSettings):
                self._claim((bus.host, bus.port), "this host", self._path, f"bus.{name}.host")
            else:
                key = "port" if hasattr(bus, "port") else "path"
                # As written: where links lead can change with a reboot, which must not stop us.
                node = os.path.normpath(getattr(bus, key))
                self._claim(node, f"this {key}", self._path, f"bus.{name}.{key}")
        for name, device in self._config.devices.items():
            address = device.settings.get("address")
            key, what = ("address", f"address {address} on bus") if address else ("bus", "bus")
            place = f"device.{name}.{key}"
            self._claim((device.bus, address), f"{what} {device.bus}", self._path, place)

    def check_nose(self, name: str, nose: NoseSection) -> None:
        check_limit(limits.NOSE_CHANNELS, len(nose.channels), self._path, f"nose.{name}.channels")
        for channel, source in nose.channels.items():
            place = f"nose.{name}.channels.{channel}"
            check_limit(limits.NAME_LENGTH, len(channel), self._path, place)
            self._check_input(source, "v", self._path, place)
            self._claim(source, source, self._path, place)
            if not column_key(channel):
                raise InputError(self._path, place, "a channel with no name", "Name it.")
            # Models and sniff files know a channel by this form of its name.
            self._claim(("nose", name, column_key(channel)), "this name", self._path, place)
        for key in ("load_kohm", "divider_kohm"):
            table = getattr(nose, key)
            if isinstance(table, dict) and (odd := set(table) ^ set(nose.channels)):
                problem = f"differs from channels in {', '.join(sorted(odd))}"
                cure = "Give each channel one entry."
                raise InputError(self._path, f"nose.{name}.{key}", problem, cure)
        place = f"nose.{name}.purge"
        self.check_outputs(nose.purge, f"nose {name}", max(nose.baseline_s, nose.purge_s), place)
        self._claim(frozenset(nose.purge), "this set of outputs", self._path, place)
        if nose.jar:
            place = f"nose.{name}.jar"
            self.check_outputs(nose.jar, f"nose {name}", nose.sample_s, place)
            self._claim(frozenset(nose.jar), "this set of outputs", self._path, place)

    def check_bin(self, name: str, section: BinSection) -> None:
        place = f"bin.{name}"
        if name in RESERVED_BIN_NAMES:
            raise InputError(self._path, place, "this name is reserved", "Rename the bin.")
        if not (section.layout or section.nose or section.air):
            raise InputError(self._path, place, "reads nothing", "Add a layout, a nose or air.")
        layout_path = self._path.parent / section.layout
        for sensor in self._config.layouts[name].values():
            line = f"line {sensor.line}"
            if sensor.source:
                self._check_input(sensor.source, "c", layout_path, f"{line}, source")
                self._claim(sensor.source, sensor.source, layout_path, f"{line} ({place})")
            elif not self._allow_unmapped:
                cure = "Run `granaryd map`, or write device:channel, or delete the row."
                raise InputError(layout_path, f"{line}, source", "missing", cure)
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
            cure += "" if section.nose else " To take the bin off the nose, remove sample too."
            raise InputError(self._path, f"{place}.nose", problem, cure)
        place += ".sample"
        if not section.sample:
            cure = "List the outputs that draw this bin's air to the nose, or remove nose too."
            raise InputError(self._path, place, "missing", cure)
        sample_s = noses[section.nose].sample_s
        self.check_outputs(section.sample, f"nose {section.nose}", sample_s, place)
        self._claim(frozenset(section.sample), "this set of outputs", self._path, place)
        if set(section.sample) < set(noses[section.nose].jar):
            problem = f"holds all of {place}, so it would draw that bin's air too"
            cure = "Give the bin a valve of its own."
            raise InputError(self._path, f"nose.{section.nose}.jar", problem, cure)

    def _check_input(self, source: str, unit: Unit, file: Path, place: str) -> None:
        name, channel = self._split(source, file, place)
        device = self._devices[name]
        if device.unit_of(channel) == unit:
            return
        fitting = [each for each, its_unit in device.inputs.items() if its_unit == unit]
        cure = suggest(channel, fitting, "Name another device.")
        if isinstance(device, Cables) and unit == "c":
            cure = "Write the chip's id as `granaryd scan` does, such as 28-00000bbb9b13."
        elif isinstance(self._config.buses.get(name), GpioSettings) and unit == "on_off":
            cure = f"Add the pin to bus.{name}.inputs."
        problem = f"{name} has no channel {channel!r} that reads {QUANTITIES[unit]}"
        raise InputError(file, place, problem, cure)

    def check_outputs(self, outputs: tuple[str, ...], owner: str, on_s: float, place: str) -> None:
        for output in outputs:
            name, channel = self._split(output, self._path, place)
            device = self._devices[name]
            if channel not in device.outputs:
                cure = suggest(channel, device.outputs, "Name a relay board or a GPIO bus.")
                if isinstance(self._config.buses.get(name), GpioSettings):
                    cure = f"Add the pin to bus.{name}.outputs."
                raise InputError(self._path, place, f"{name} has no output {channel!r}", cure)
            if on_s > (longest_s := device.longest_on_s):
                problem = f"{name} can time only {longest_s:g} s, and the phase lasts {on_s:g} s"
                raise InputError(self._path, place, problem, "Shorten the phase.")
            if (first := self._owner_of_output.setdefault(output, owner)) != owner:
                problem = f"{output} belongs to {first}"
                raise InputError(self._path, place, problem, f"Give {owner} its own outputs.")

    def _split(self, source: str, file: Path, place: str) -> tuple[str, str]:
        device, channel = split_source(source)
        if not channel:
            problem = f"{source!r} is not a source" if source else "missing"
            raise InputError(file, place, problem, "Write device:channel, such as collector:3.")
        if device not in self._devices:
            cure = suggest(device, self._devices, f"Add [device.{device}].")
            raise InputError(file, place, f"no device {device!r} in the config", cure)
        return device, channel

    def _claim(self, thing: Hashable, what: str, file: Path, place: str) -> None:
        if thing in self._claims:
            problem = f"{what} is already used at {self._claims[thing]}"
            raise InputError(file, place, problem, "Give each its own.")
        self._claims[thing] = f"{file.name}: {place}"
