"""Every key of the config file. Each description completes "It takes ...", which errors quote."""

from collections.abc import Iterable
from datetime import tzinfo
from pathlib import Path
from typing import Annotated, Any, Literal

from msgspec import Meta, Struct, field

from granaryd.daemon.grain.crop import Crop
from granaryd.drivers.keys import FilePath, Flag, Name, Positive, Text, Volts
from granaryd.drivers.plan import DevicePlan
from granaryd.drivers.readings import Unit
from granaryd.drivers.settings import BusSettings

DEFAULT_STATE_DIR = "/var/lib/granaryd"
DEFAULT_WEB_PORT = 8470
SYSTEM = "system"
RESERVED_BIN_NAMES = (SYSTEM, "status", "health", "command")
SWITCH = "fumigation"
AIR_UNITS: dict[str, Unit] = {
    "ambient_c": "c",
    "ambient_rh_pct": "rh_pct",
    "headspace_c": "c",
    "headspace_rh_pct": "rh_pct",
    "co2_ppm": "ppm",
    "fan": "on_off",
    SWITCH: "on_off",
}
HUMIDITY_SUFFIX = ":rh_pct"
SIREN_LEASE_S = 30.0

Period = Annotated[float, Meta(ge=1, le=31 * 86400, description="seconds, from 1 to 2678400")]
PumpTime = Annotated[float, Meta(ge=1, le=3000, description="seconds, from 1 to 3000")]
AirLimit = Annotated[float, Meta(ge=-50, le=40, description="°C, from -50 to 40")]
Outputs = Annotated[
    tuple[str, ...], Meta(min_length=1, description='a list such as ["relays:0", "relays:1"]')
]
Divider = tuple[Positive, Positive]
Sources = Annotated[dict[str, str], Meta(description='a table of name = "device:channel"')]
Sections = Annotated[
    dict[str, dict[str, Any]], Meta(description="named sections, such as [bin.north]")
]


class TopSection(Struct, frozen=True, kw_only=True):
    id: Name
    label: Text = ""
    state_dir: FilePath = DEFAULT_STATE_DIR
    timezone: Text = ""
    latitude_deg: Annotated[
        Annotated[float, Meta(ge=-90, le=90)] | None,
        Meta(description="degrees north, from -90 to 90"),
    ] = None
    longitude_deg: Annotated[
        Annotated[float, Meta(ge=-180, le=180)] | None,
        Meta(description="degrees east, from -180 to 180"),
    ] = None
    allow_simulated_models: Flag = False
    repeat_critical_every_s: Period = 3600
    health_every_s: Period = 60
    store_limit_mb: Annotated[float, Meta(ge=1, le=1e7, description="megabytes, from 1")] = 4000
    siren: Annotated[str, Meta(description='an output such as "gpio:25"')] = ""
    mqtt: Annotated[dict[str, Any], Meta(description="a section [mqtt] with a url")]
    web: Annotated[dict[str, Any], Meta(description="a section [web]")] = field(
        default_factory=dict
    )
    bus: Sections = field(default_factory=dict)
    device: Sections = field(default_factory=dict)
    nose: Sections = field(default_factory=dict)
    bin: Sections


class MqttSection(Struct, frozen=True):
    url: Annotated[str, Meta(description='a URL such as "mqtt://127.0.0.1:1883"')]
    home_assistant_prefix: Annotated[
        str,
        Meta(
            pattern=r"^([\w-]+(/[\w-]+)*)?\Z",
            max_length=200,
            description='a discovery prefix such as "homeassistant", or "" for no discovery',
        ),
    ] = "homeassistant"
    version: Annotated[Literal["", "5", "3.1.1"], Meta(description='"5" or "3.1.1", in quotes')] = (
        ""
    )
    username: Text = ""
    password_file: FilePath = ""
    ca_file: FilePath = ""
    certificate_file: FilePath = ""
    key_file: FilePath = ""
    commands: Flag = False
    commands_may_start_pumps: Flag = False


class WebSection(Struct, frozen=True):
    listen: Annotated[
        str, Meta(description='an address such as "0.0.0.0:8470", or "" for no page')
    ] = f"127.0.0.1:{DEFAULT_WEB_PORT}"
    password_file: FilePath = ""
    certificate_file: FilePath = ""
    key_file: FilePath = ""


# It is also sent to the daemon, where a `jar` of () would be refused as too short.
class NoseSection(Struct, frozen=True, omit_defaults=True):
    channels: Annotated[Sources, Meta(min_length=1)]
    supply_v: Volts
    load_kohm: Annotated[
        Positive | dict[str, Positive],
        Meta(description="kΩ above 0: one number, or a table by channel"),
    ]
    purge: Outputs
    jar: Outputs = ()
    divider_kohm: Annotated[
        Divider | dict[str, Divider] | None,
        Meta(description="[upper, lower] in kΩ above 0: one pair, or a table by channel"),
    ] = None
    warm_up_s: Annotated[float, Meta(ge=0, le=31 * 86400, description="seconds, from 0")] = 1800
    baseline_s: PumpTime = 10
    sample_s: PumpTime = 40
    purge_s: PumpTime = 600
    label: Text = ""

    @property
    def record_s(self) -> float:
        return self.baseline_s + self.sample_s

    def circuit(self, channel: str) -> tuple[float, float]:
        """The sensor's whole load in kΩ, and the volts across it for each volt at the ADC."""
        load, divider = self.load_kohm, self.divider_kohm
        load_kohm = load[channel] if isinstance(load, dict) else load
        if divider is None:
            return load_kohm, 1.0
        upper_kohm, lower_kohm = divider[channel] if isinstance(divider, dict) else divider
        # The divider lies in parallel with the load.
        return 1 / (1 / load_kohm + 1 / (upper_kohm + lower_kohm)), 1 + upper_kohm / lower_kohm


class BinSection(Struct, frozen=True):
    label: Text = ""
    default_crop: Name = ""
    layout: FilePath = ""
    sweep_every_s: Period = 600
    limit_c: Annotated[float, Meta(ge=-20, le=80, description="°C, from -20 to 80")] = 40
    nose: Name = ""
    sample: Outputs = ()
    sniff_every_s: Period = 3600
    fan_m3_per_h: Annotated[
        Annotated[float, Meta(gt=0, le=1e7)] | None, Meta(description="m³ an hour, above 0")
    ] = None
    subtropical: Flag = False
    cool_to_c: AirLimit = 5
    coldest_air_c: AirLimit = -7
    air: Sources = field(default_factory=dict)


class Broker(Struct, frozen=True):
    host: str
    port: int
    tls: bool
    username: str | None
    password: str | None  # from the URL
    version: str = ""  # of MQTT; with none, each is tried
    password_file: Path | None = None
    ca_file: Path | None = None
    certificate_file: Path | None = None
    key_file: Path | None = None
    commands: bool = False
    commands_may_start_pumps: bool = False

    def __repr__(self) -> str:
        return f"{self.host}:{self.port}"  # never the password


class Web(Struct, frozen=True):
    host: str
    port: int  # 0 takes any that is free
    password_file: Path | None = None
    certificate_file: Path | None = None
    key_file: Path | None = None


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
    home_assistant_prefix: str = ""
    web: Web | None = None
    buses: dict[str, BusSettings]
    devices: dict[str, DevicePlan]
    noses: dict[str, NoseSection]
    bins: dict[str, BinSection]
    layouts: dict[str, Layout]
    crops: dict[str, Crop]
    zone: tzinfo | None  # None is the system's
    season_latitude_deg: float | None  # as stated, or else that of the time zone's city

    @property
    def topic_prefix(self) -> str:
        return f"granaryd/{self.top.id}/"

    def label_of(self, name: str) -> str:
        """Of a bin, even one that has left the config, or of the site as `SYSTEM`."""
        if name == SYSTEM:
            return self.top.label or self.top.id
        return (name in self.bins and self.bins[name].label) or name

    def places_m(self, bin_name: str) -> dict[str, tuple[float, float, float]]:
        return {name: (at.x_m, at.y_m, at.depth_m) for name, at in self.layouts[bin_name].items()}

    def columns(self, bin_name: str) -> dict[str, str]:
        """The source of each reading in a bin's sweep, by its column in a log."""
        sensors = self.layouts[bin_name].items()
        return (
            {name: sensor.source for name, sensor in sensors}
            | {name + HUMIDITY_SUFFIX: each.rh_source for name, each in sensors if each.rh_source}
            | self.bins[bin_name].air
        )

    def switched_bins(self) -> list[str]:
        return [name for name, section in self.bins.items() if SWITCH in section.air]

    def bins_of(self, nose: str) -> list[str]:
        return [name for name, section in self.bins.items() if section.nose == nose]

    def outputs_of(self, nose: str) -> list[str]:
        sample = [output for name in self.bins_of(nose) for output in self.bins[name].sample]
        return list(dict.fromkeys([*self.noses[nose].purge, *sample, *self.noses[nose].jar]))

    def sniff_period_s(self, bin_name: str) -> float:
        """A busy nose is slower than the bin asks."""
        section = self.bins[bin_name]
        nose = self.noses[section.nose]
        round_s = (nose.record_s + nose.purge_s) * len(self.bins_of(section.nose))
        return max(section.sniff_every_s, round_s)

    def buses_of(self, bin_name: str) -> list[str]:
        """Every bus that a bin depends on."""
        sources = list(self.columns(bin_name).values())
        if nose := self.bins[bin_name].nose:
            sources += [*self.noses[nose].channels.values(), *self.outputs_of(nose)]
        return sorted({self.bus_of(split_source(source)[0]) for source in sources if source})

    def bus_of(self, device: str) -> str:
        """Pins and 1-Wire sensors are channels of the bus itself."""
        return self.devices[device].bus if device in self.devices else device


def split_source(source: str) -> tuple[str, str]:
    device, _, channel = source.partition(":")
    return device, channel


def channels_by_device(sources: Iterable[str]) -> dict[str, list[str]]:
    devices: dict[str, list[str]] = {}
    for device, channel in map(split_source, dict.fromkeys(sources)):
        devices.setdefault(device, []).append(channel)
    return devices
