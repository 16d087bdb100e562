"""Reading the config file and everything that it names."""

import re
import zoneinfo
from pathlib import Path
from typing import Any, get_args

from msgspec.structs import replace

from granaryd.daemon import limits
from granaryd.daemon.config.crops import load_crops
from granaryd.daemon.config.latitude import season_latitude_deg, system_zone
from granaryd.daemon.config.mqtt import plan_broker
from granaryd.daemon.config.profiles import plan_devices
from granaryd.daemon.config.schema import (
    BinSection,
    Config,
    Layout,
    MqttSection,
    NoseSection,
    TopSection,
    WebSection,
)
from granaryd.daemon.config.strict import convert, read_toml
from granaryd.daemon.config.web import plan_web
from granaryd.daemon.config.wiring import check_wiring
from granaryd.daemon.errors import InputError, check_limit
from granaryd.daemon.files.layout import read_layout
from granaryd.drivers.keys import NAME_PATTERN, NAME_RULE
from granaryd.drivers.settings import BusSettings, kind_of

BUS_KINDS = {kind_of(schema): schema for schema in get_args(BusSettings)}


def load_config(path: Path, *, allow_unmapped: bool = False) -> Config:
    """`allow_unmapped` lets a layout's sources be empty, as they are until `map` has run."""
    path = path.absolute()
    top = convert(read_toml(path), TopSection, path)
    if top.timezone and top.timezone not in zoneinfo.available_timezones():
        cure = "Name a region and a city, such as Europe/Berlin or Asia/Shanghai."
        raise InputError(path, "timezone", f"unknown zone {top.timezone!r}", cure)
    check_limit(limits.NAME_LENGTH, len(top.id), path, "id")
    for kind, limit in limits.SECTIONS.items():
        check_limit(limit, len(getattr(top, kind)), path)
        for name in getattr(top, kind):
            check_limit(limits.NAME_LENGTH, len(name), path, f"{kind}.{name}")
            if not re.match(NAME_PATTERN, name):
                cure = f"Use {NAME_RULE}; free text goes in label."
                raise InputError(path, f"{kind}.{name}", "not a valid name", cure)
    buses = {name: _bus(table, path, f"bus.{name}") for name, table in top.bus.items()}
    bins = {name: convert(each, BinSection, path, f"bin.{name}") for name, each in top.bin.items()}
    mqtt = convert(top.mqtt, MqttSection, path, "mqtt")
    config = Config(
        path=path,
        top=top,
        state_dir=path.parent / top.state_dir,
        broker=plan_broker(mqtt, path),
        home_assistant_prefix=mqtt.home_assistant_prefix,
        web=plan_web(convert(top.web, WebSection, path, "web"), path),
        buses=buses,
        devices=plan_devices(top.device, buses, path),
        noses={
            name: convert(table, NoseSection, path, f"nose.{name}")
            for name, table in top.nose.items()
        },
        bins=bins,
        layouts=_layouts(bins, path),
        crops=load_crops(path),
        zone=zoneinfo.ZoneInfo(top.timezone) if top.timezone else None,
        season_latitude_deg=season_latitude_deg(top.latitude_deg, top.timezone or system_zone()),
    )
    check_wiring(config, allow_unmapped)
    return config


def _layouts(bins: dict[str, BinSection], path: Path) -> dict[str, Layout]:
    layouts = {}
    for name, section in bins.items():
        layouts[name] = read_layout(path.parent / section.layout) if section.layout else {}
        check_limit(limits.SITE_SENSORS, sum(map(len, layouts.values())), path, f"bin.{name}")
    return layouts


def _bus(table: dict[str, Any], path: Path, place: str) -> BusSettings:
    keys = dict(table)
    if (kind := str(keys.pop("kind", ""))) not in BUS_KINDS:
        cure = "It takes one of " + ", ".join(f'"{each}"' for each in BUS_KINDS) + "."
        raise InputError(path, f"{place}.kind", "wrong value" if kind else "missing", cure)
    bus: BusSettings = convert(keys, BUS_KINDS[kind], path, place)
    paths = {key: each for key in ("port", "path") if isinstance(each := keys.get(key), str)}
    return replace(bus, **{key: str(path.parent / each) for key, each in paths.items()})
