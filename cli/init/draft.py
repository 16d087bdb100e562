"""The config that the answers add up to."""

import itertools
from typing import Any, NamedTuple

from granaryd.daemon.commissioning.config_text import Hex
from granaryd.daemon.commissioning.found import FoundBus, FoundDevice
from granaryd.drivers.readings import Unit

SECTION_ORDER = ("", "mqtt", "bus", "device", "nose", "bin")
BUS_NAMES = {"w1": "cables", "ds9097": "cables", "ds2480b": "cables", "modbus-tcp": "gateway"}
DEVICE_NAMES = {"v": "adc", "ppm": "co2", "rh_pct": "air", "c": "collector"}  # by what it reads
# Keys that are left out when they hold these defaults.
USUAL_PATHS = ("/sys/bus/w1/devices", "/dev/i2c-1", "/dev")


class Member(NamedTuple):
    name: str
    bus: FoundBus
    found: FoundDevice

    def sources(self, unit: Unit) -> list[str]:
        return [f"{self.name}:{each}" for each, its in self.found.units.items() if its == unit]


class Draft:
    def __init__(self) -> None:
        self.sections: dict[str, dict[str, Any]] = {}
        self.files: dict[str, str] = {}  # beside the config, by name
        self.members: list[Member] = []
        self.bins: list[str] = []
        self._names: set[str] = set()

    def add_bus(self, bus: FoundBus) -> str:
        """With its devices. One that is unknown is written commented out."""
        assert bus.kind
        name = self._new_name(BUS_NAMES.get(bus.kind, bus.kind))
        keys = {key: value for key, value in bus.keys.items() if value not in USUAL_PATHS}
        self.sections[f"bus.{name}"] = {"kind": bus.kind} | keys
        for device in bus.devices:
            names = (name for unit, name in DEVICE_NAMES.items() if unit in device.units.values())
            stem = next(names, "relays" if device.outputs else "unknown")
            self.members.append(member := Member(self._new_name(stem), bus, device))
            heading = f"{'' if device.profile else '#'}device.{member.name}"
            profile = device.profile or "your-profile.toml"
            self.sections[heading] = {"bus": name, "profile": profile} | device.keys
            if bus.kind == "i2c":
                self.sections[heading]["address"] = Hex(device.keys["address"])
        return name

    def rename(self, member: Member, stem: str) -> Member:
        name = self._new_name(stem)
        self.sections[f"device.{name}"] = self.sections.pop(f"device.{member.name}")
        self.members[self.members.index(member)] = renamed = member._replace(name=name)
        return renamed

    def air_of(self, bin_name: str) -> dict[str, Any]:
        return self.sections.setdefault(f"bin.{bin_name}.air", {})

    def ordered(self) -> dict[str, dict[str, Any]]:
        def rank(name: str) -> tuple[int, int]:
            kind, own_name, *_ = [*name.lstrip("#").split("."), ""]
            return SECTION_ORDER.index(kind), self.bins.index(own_name) if kind == "bin" else 0

        return {name: self.sections[name] for name in sorted(self.sections, key=rank)}

    def _new_name(self, stem: str) -> str:
        names = itertools.chain([stem], (f"{stem}-{number}" for number in itertools.count(2)))
        self._names.add(name := next(each for each in names if each not in self._names))
        return name
