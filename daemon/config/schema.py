"""Every key of the config file. Each description completes "It takes ...", which errors quote."""

from pathlib import Path
from typing import Annotated, Any

from msgspec import Meta, Struct, field

from granaryd.drivers.modbus.settings import (
    FilePath,
    Flag,
    LineSettings,
    Positive,
    Profile,
    Text,
    Unit,
)

NAME_PATTERN = r"^[a-z0-9][a-z0-9_-]*\Z"
NAME_RULE = "a name of small letters, digits, - and _ that starts with a letter or digit"
SYSTEM = "system"
RESERVED_BIN_NAMES = (SYSTEM, "status", "health", "command")
AIR_UNITS: dict[str, Unit] = {
    "ambient_c": "c",
    "ambient_rh_pct": "rh_pct",
    "headspace_c": "c",
    "headspace_rh_pct": "rh_pct",
    "co2_ppm": "ppm",
    "fan": "on_off",
}
HUMIDITY_SUFFIX = ":rh_pct"

Name = Annotated[str, Meta(pattern=NAME_PATTERN, description=f"{NAME_RULE}, in quotes")]
Period = Annotated[float, Meta(ge=1, le=31 * 86400, description="seconds, from 1 to 2678400")]
PumpTime = Annotated[float, Meta(ge=1, le=3000, description="seconds, from 1 to 3000")]
Outputs = Annotated[
    tuple[str, ...], Meta(min_length=1, description='a list such as ["relays:0", "relays:1"]')
]
Sources = Annotated[dict[str, str], Meta(description='a table of name = "device:channel"')]
Sections = Annotated[
    dict[str, dict[str, Any]], Meta(description="named sections, such as [bin.north]")
]


class TopSection(Struct, frozen=True, kw_only=True):
    id: Name
    label: Text = ""
    state_dir: FilePath = "/var/lib/granaryd"
    timezone: Text = ""
    allow_simulated_models: Flag = False
    repeat_critical_every_s: Period = 3600
    health_every_s: Period = 60
    mqtt: Annotated[dict[str, Any], Meta(description="a section [mqtt] with a url")]
    bus: Sections = field(default_factory=dict)
    device: Sections = field(default_factory=dict)
    nose: Sections = field(default_factory=dict)
    bin: Sections


class MqttSection(Struct, frozen=True):
    url: Annotated[str, Meta(description='a URL such as "mqtt://127.0.0.1:1883"')]


class DeviceSection(Struct, frozen=True):
    bus: Name
    address: Annotated[int, Meta(ge=1, le=254, description="a Modbus address, from 1 to 254")]
    profile: Annotated[FilePath, Meta(description="a profile's name or path, in quotes")]
    label: Text = ""


class NoseSection(Struct, frozen=True):
    channels: Annotated[Sources, Meta(min_length=1)]
    supply_v: Annotated[float, Meta(gt=0, le=30, description="volts, above 0 and up to 30")]
    load_kohm: Annotated[
        Positive | dict[str, Positive],
        Meta(description="kΩ above 0: one number, or a table by channel"),
    ]
    purge: Outputs
    warm_up_s: Annotated[float, Meta(ge=0, le=31 * 86400, description="seconds, from 0")] = 1800
    baseline_s: PumpTime = 10
    sample_s: PumpTime = 40
    purge_s: PumpTime = 600
    label: Text = ""

    def loads_kohm(self) -> list[float]:
        load = self.load_kohm
        return [load[channel] if isinstance(load, dict) else load for channel in self.channels]


class BinSection(Struct, frozen=True):
    label: Text = ""
    default_crop: Name = ""
    layout: FilePath = ""
    sweep_every_s: Period = 600
    limit_c: Annotated[float, Meta(ge=-20, le=80, description="°C, from -20 to 80")] = 40
    nose: Name = ""
    sample: Outputs = ()
    sniff_every_s: Period = 3600
    air: Sources = field(default_factory=dict)


class Broker(Struct, frozen=True):
    host: str
    port: int
    tls: bool
    username: str | None
    password: str | None

    def __repr__(self) -> str:
        return f"{self.host}:{self.port}"  # never the password


class Sensor(Struct, frozen=True):
    """A row of a layout."""

    x_m: float
    y_m: float
    depth_m: float
    source: str
    rh_source: str
    line: int


Layout = dict[str, Sensor]


class Config(Struct, frozen=True, kw_only=True):
    """The file, with the profiles and layouts that it names. Its paths are absolute."""

    path: Path
    top: TopSection
    state_dir: Path
    broker: Broker
    buses: dict[str, LineSettings]
    devices: dict[str, DeviceSection]
    profiles: dict[str, Profile]
    noses: dict[str, NoseSection]
    bins: dict[str, BinSection]
    layouts: dict[str, Layout]

    def columns(self, bin_name: str) -> dict[str, str]:
        """The source of each reading in a bin's sweep, by its column in a log."""
        sensors = self.layouts[bin_name].items()
        return (
            {name: sensor.source for name, sensor in sensors}
            | {name + HUMIDITY_SUFFIX: each.rh_source for name, each in sensors if each.rh_source}
            | self.bins[bin_name].air
        )

    def bins_of(self, nose: str) -> list[str]:
        return [name for name, section in self.bins.items() if section.nose == nose]

    def outputs_of(self, nose: str) -> list[str]:
        sample = [output for name in self.bins_of(nose) for output in self.bins[name].sample]
        return list(dict.fromkeys([*self.noses[nose].purge, *sample]))

    def buses_of(self, bin_name: str) -> list[str]:
        """Every bus that a bin depends on."""
        sources = list(self.columns(bin_name).values())
        if nose := self.bins[bin_name].nose:
            sources += [*self.noses[nose].channels.values(), *self.outputs_of(nose)]
        return sorted({self.devices[split_source(source)[0]].bus for source in sources})


def split_source(source: str) -> tuple[str, str]:
    device, _, channel = source.partition(":")
    return device, channel
