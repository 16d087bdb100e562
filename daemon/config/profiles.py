"""Finding a device's driver, shipped or the user's own: a Modbus profile or a module."""

import contextlib
import functools
import traceback
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Annotated, Any

import msgspec
from msgspec import Meta, Struct

from granaryd.daemon import limits
from granaryd.daemon.config.strict import convert, read_toml
from granaryd.daemon.errors import InputError, check_limit, suggest
from granaryd.drivers.assembly import load_driver, make_device, make_link, shipped_profiles
from granaryd.drivers.device import Device, DeviceSettings
from granaryd.drivers.keys import Flag
from granaryd.drivers.modbus.device import ModbusDevice
from granaryd.drivers.modbus.frames import BIT_FUNCTIONS
from granaryd.drivers.modbus.profile import (
    MOST_REGISTERS_A_READ,
    Address,
    Profile,
    Ready,
    Registers,
    Relays,
    Setting,
    Words,
)
from granaryd.drivers.plan import DevicePlan
from granaryd.drivers.settings import BusSettings, kind_of

REGISTER_COUNT = 0x10000

Keys = dict[str, Any]


class ProfileFile(Struct):
    registers: Annotated[tuple[Keys, ...], Meta(description="[[registers]] tables")] = ()
    settings: Annotated[tuple[Keys, ...], Meta(description="[[settings]] tables")] = ()
    relays: Annotated[Keys | None, Meta(description="a [relays] table")] = None
    ready: Annotated[Keys | None, Meta(description="a [ready] table")] = None
    all_or_none: Flag = False
    most_registers_a_read: Annotated[
        int, Meta(ge=1, le=MOST_REGISTERS_A_READ, description="a number from 1 to 125")
    ] = MOST_REGISTERS_A_READ
    usual_addresses: Annotated[tuple[Address, ...], Meta(description="a list of addresses")] = ()
    recognised_by: Words = ()


def plan_devices(
    tables: Mapping[str, Keys], buses: Mapping[str, BusSettings], config_path: Path
) -> dict[str, DevicePlan]:
    load = functools.cache(load_any_driver)
    plans, channels = {}, 0
    for name, table in tables.items():
        place = f"device.{name}"
        if name in buses:
            raise InputError(config_path, place, "a bus has this name too", "Rename one.")
        common_keys = {key: table[key] for key in DeviceSettings.__struct_fields__ if key in table}
        common = convert(common_keys, DeviceSettings, config_path, place)
        if common.bus not in buses:
            cure = suggest(common.bus, buses, f"Add [bus.{common.bus}].")
            raise InputError(config_path, f"{place}.bus", f"no bus {common.bus!r}", cure)
        driver, kind = load(find_profile(common.profile, config_path, f"{place}.profile"))
        if (bus_kind := kind_of(buses[common.bus])) not in kind.bus_kinds:
            problem = f"{common.profile} cannot hang on a bus of kind {bus_kind}"
            cure = f"Name a bus of kind {' or '.join(kind.bus_kinds)}."
            raise InputError(config_path, f"{place}.bus", problem, cure)
        settings = convert(table, kind.settings_type, config_path, place)
        plans[name] = DevicePlan(common.bus, driver, msgspec.to_builtins(settings))
        if isinstance(driver, str):
            with _blaming(Path(driver)):
                make_device(plans[name], make_link(buses[common.bus]))
        else:
            channels += sum(run.count for run in driver.registers) + len(driver.outputs())
            check_limit(limits.SITE_CHANNELS, channels, config_path, place)
    return plans


def load_any_driver(path: Path) -> tuple[Profile | str, type[Device]]:
    if path.suffix != ".py":
        return load_profile(path), ModbusDevice
    with _blaming(path):
        kind = load_driver(str(path))
    if not (isinstance(kind, type) and issubclass(kind, Device) and kind.bus_kinds):
        cure = "Add a class Driver, made from granaryd.drivers.device.Device, with its bus_kinds."
        raise InputError(path, "", "holds no driver", cure)
    return str(path), kind


@contextlib.contextmanager
def _blaming(module: Path) -> Iterator[None]:
    try:
        yield
    except Exception as error:  # a user's module may fail in any way
        frames = traceback.extract_tb(error.__traceback__)
        lines = [f"line {frame.lineno}" for frame in frames if frame.filename == str(module)]
        problem = f"{type(error).__name__}: {error}"
        raise InputError(module, "".join(lines[-1:]), problem, "Mend the module.") from error


def load_profile(path: Path) -> Profile:
    file = convert(read_toml(path), ProfileFile, path)
    runs, channels = [], 0
    for number, table in enumerate(file.registers, 1):
        runs.append(_registers(table, path, number))
        channels += runs[-1].count
        check_limit(limits.PROFILE_CHANNELS, channels, path, f"registers[{number}]")
    profile = Profile(
        registers=tuple(runs),
        relays=None if file.relays is None else convert(file.relays, Relays, path, "relays"),
        settings=tuple(
            convert(table, Setting, path, f"settings[{number}]")
            for number, table in enumerate(file.settings, 1)
        ),
        ready=None if file.ready is None else convert(file.ready, Ready, path, "ready"),
        all_or_none=file.all_or_none,
        most_registers_a_read=file.most_registers_a_read,
        usual_addresses=file.usual_addresses,
        recognised_by=file.recognised_by,
    )
    if not profile.registers and not profile.relays:
        raise InputError(path, "", "describes nothing", "Add [[registers]] or [relays].")
    if len(profile.inputs()) < channels:
        raise InputError(path, "registers", "two channels have one name", "Rename one.")
    if profile.relays and profile.relays.timed_start + profile.relays.count > REGISTER_COUNT:
        raise InputError(path, "relays", "runs past coil 0xFFFF", "Lower timed_start or count.")
    return profile


def find_profile(name_or_path: str, config_path: Path, place: str) -> Path:
    shipped = shipped_profiles()
    path = shipped.get(name_or_path, config_path.parent / name_or_path)
    if not path.is_file():
        problem = f"{name_or_path!r} is neither a shipped profile nor a readable file"
        raise InputError(config_path, place, problem, suggest(name_or_path, shipped))
    return path


def _registers(table: Keys, path: Path, number: int) -> Registers:
    place = f"registers[{number}]"
    run = convert(table, Registers, path, place)
    if 0 < run.stride < run.width or (run.function in BIT_FUNCTIONS and run.width > 1):
        problem = f"{run.format} does not fit its stride or function"
        raise InputError(path, f"{place}.format", problem, "Give each reading two registers.")
    inputs = Profile(registers=(run,)).inputs().values()
    if max(max(each.registers()) for each in inputs) >= REGISTER_COUNT:
        raise InputError(path, place, "runs past register 0xFFFF", "Lower start or count.")
    if not run.valid[0] < run.valid[1]:
        raise InputError(path, f"{place}.valid", "an empty range", "Write [lowest, highest].")
    return run
