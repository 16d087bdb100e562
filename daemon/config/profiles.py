"""Loading a device's profile, shipped or the user's own."""

from pathlib import Path
from typing import Annotated, Any

from msgspec import Meta, Struct

from granaryd.daemon.config.strict import convert, read_toml
from granaryd.daemon.errors import InputError, suggest
from granaryd.drivers.modbus.settings import SHIPPED_PROFILES, Profile, Registers, Relays

REGISTER_COUNT = 0x10000


class ProfileFile(Struct):
    registers: Annotated[tuple[dict[str, Any], ...], Meta(description="[[registers]] tables")] = ()
    relays: Annotated[dict[str, Any] | None, Meta(description="a [relays] table")] = None


def load_profile(name_or_path: str, config_path: Path, place: str) -> Profile:
    shipped = {path.stem: path for path in sorted(SHIPPED_PROFILES.glob("*.toml"))}
    path = shipped.get(name_or_path, config_path.parent / name_or_path)
    if not path.is_file():
        problem = f"{name_or_path!r} is neither a shipped profile nor a file"
        raise InputError(config_path, place, problem, suggest(name_or_path, shipped))
    file = convert(read_toml(path), ProfileFile, path)
    profile = Profile(
        tuple(_registers(table, path, number) for number, table in enumerate(file.registers, 1)),
        None if file.relays is None else convert(file.relays, Relays, path, "relays"),
    )
    if not profile.registers and not profile.relays:
        raise InputError(path, "", "describes nothing", "Add [[registers]] or [relays].")
    if len(profile.inputs()) < sum(run.count for run in profile.registers):
        raise InputError(path, "registers", "two channels have one name", "Rename one.")
    if profile.relays and profile.relays.timed_start + profile.relays.count > REGISTER_COUNT:
        raise InputError(path, "relays", "runs past coil 0xFFFF", "Lower timed_start or count.")
    return profile


def _registers(table: dict[str, Any], path: Path, number: int) -> Registers:
    place = f"registers[{number}]"
    run = convert(table, Registers, path, place)
    if run.start + run.count > REGISTER_COUNT:
        raise InputError(path, place, "runs past register 0xFFFF", "Lower start or count.")
    if not run.valid[0] < run.valid[1]:
        raise InputError(path, f"{place}.valid", "an empty range", "Write [lowest, highest].")
    return run
