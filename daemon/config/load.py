"""Reading the config file and everything that it names."""

import re
import zoneinfo
from pathlib import Path
from typing import Any
from urllib.parse import unquote, urlsplit

from msgspec.structs import replace

from granaryd.daemon.config.profiles import load_profile
from granaryd.daemon.config.schema import (
    NAME_PATTERN,
    NAME_RULE,
    BinSection,
    Broker,
    Config,
    DeviceSection,
    MqttSection,
    NoseSection,
    TopSection,
)
from granaryd.daemon.config.strict import Section, convert, read_toml
from granaryd.daemon.config.wiring import check_wiring
from granaryd.daemon.errors import InputError
from granaryd.daemon.files.layout import read_layout
from granaryd.drivers.modbus.settings import LineSettings, Profile

DEFAULT_PORTS = {"mqtt": 1883, "mqtts": 8883}


def load_config(path: Path) -> Config:
    path = path.absolute()
    top = convert(read_toml(path), TopSection, path)
    if top.timezone and top.timezone not in zoneinfo.available_timezones():
        cure = "Name a region and a city, such as Europe/Berlin or Asia/Shanghai."
        raise InputError(path, "timezone", f"unknown zone {top.timezone!r}", cure)
    buses = _sections(top.bus, LineSettings, path, "bus")
    devices = _sections(top.device, DeviceSection, path, "device")
    bins = _sections(top.bin, BinSection, path, "bin")
    profiles: dict[str, Profile] = {}
    for name, device in devices.items():
        if device.profile not in profiles:
            profiles[device.profile] = load_profile(device.profile, path, f"device.{name}.profile")
    config = Config(
        path=path,
        top=top,
        state_dir=path.parent / top.state_dir,
        broker=parse_broker(convert(top.mqtt, MqttSection, path, "mqtt").url, path, "mqtt.url"),
        buses={name: replace(bus, port=str(path.parent / bus.port)) for name, bus in buses.items()},
        devices=devices,
        profiles={name: profiles[device.profile] for name, device in devices.items()},
        noses=_sections(top.nose, NoseSection, path, "nose"),
        bins=bins,
        layouts={
            name: read_layout(path.parent / section.layout) if section.layout else {}
            for name, section in bins.items()
        },
    )
    check_wiring(config)
    return config


def parse_broker(url: str, origin: Path | str, place: str = "") -> Broker:
    try:
        parts = urlsplit(url)
        if parts.scheme in DEFAULT_PORTS and parts.hostname and parts.path in ("", "/"):
            return Broker(
                host=parts.hostname.encode("idna").decode(),
                port=parts.port or DEFAULT_PORTS[parts.scheme],
                tls=parts.scheme == "mqtts",
                username=parts.username and unquote(parts.username),
                password=parts.password and unquote(parts.password),
            )
    except ValueError:
        pass
    cure = "Write mqtt://HOST:PORT or mqtts://HOST:PORT, with USER:PASSWORD@ before HOST if needed."
    raise InputError(origin, place, "not a broker's URL", cure)


def _sections(
    tables: dict[str, dict[str, Any]], schema: type[Section], path: Path, kind: str
) -> dict[str, Section]:
    for name in tables:
        if not re.match(NAME_PATTERN, name):
            cure = f"Use {NAME_RULE}; free text goes in label."
            raise InputError(path, f"{kind}.{name}", "not a valid name", cure)
    return {name: convert(table, schema, path, f"{kind}.{name}") for name, table in tables.items()}
