"""The files that a config names: finding them, and making it name them in another place."""

import copy
import functools
import json
import operator
import os
import re
import tomllib
from collections.abc import Iterator
from pathlib import Path
from typing import Any, NamedTuple

from msgspec import Struct, structs

from granaryd.daemon.config.crops import CROP_FILES, SITE_FOLDER
from granaryd.daemon.config.schema import BinSection, MqttSection, NoseSection, WebSection
from granaryd.daemon.config.secret_paths import is_credential
from granaryd.daemon.errors import InputError
from granaryd.drivers.assembly import shipped_profiles
from granaryd.drivers.device import DeviceSettings
from granaryd.drivers.keys import FilePath

# A bus's paths are ports and sysfs folders, which belong to the machine.
SINGLE_SECTIONS: dict[str, type[Struct]] = {"mqtt": MqttSection, "web": WebSection}
NAMED_SECTIONS: dict[str, type[Struct]] = {
    "device": DeviceSettings,
    "nose": NoseSection,
    "bin": BinSection,
}
CARRIED_FOLDER = "carried"
OWN_CROPS = f"{SITE_FOLDER}/{CROP_FILES}"
STRING_VALUE = re.compile(
    r"""=[ \t]*(?=("{3}(?s:.*?)"{3}|'{3}(?s:.*?)'{3}|"(?:[^"\\\n]|\\.)*"|'[^'\n]*'))"""
)

Key = tuple[str, ...]


class NamedFile(NamedTuple):
    key: Key
    written: str
    place: str  # in a backup, from the config's folder


def named_files(document: dict[str, Any], folder: Path) -> list[NamedFile]:
    """`folder` is where the config stood. What lay outside it gets a place in carried/."""
    folder = _plain(folder)
    written = {key: text for key, text in _paths_in(document) if not is_credential(text)}
    paths = {key: _plain(folder / text) for key, text in written.items()}
    places = {k: each.relative_to(folder) for k, each in paths.items() if folder in each.parents}
    for key in paths.keys() - (inside := dict(places)).keys():
        places[key] = Path(CARRIED_FOLDER, *paths[key].parts[1:])
        while places[key] in inside.values():  # an earlier restore's copy
            places[key] = CARRIED_FOLDER / places[key]
    return [NamedFile(key, text, str(places[key])) for key, text in written.items()]


def credentials(document: dict[str, Any]) -> list[str]:
    """Those of systemd's that it names. They belong to the machine, and are not carried."""
    return [Path(text).name for _, text in _paths_in(document) if is_credential(text)]


def with_paths(text: str, paths: dict[Key, str], origin: Path) -> str:
    """Only those values change, so comments and order stay."""
    for key, path in paths.items():
        wanted = copy.deepcopy(present := tomllib.loads(text))
        table = functools.reduce(operator.getitem, key[:-1], wanted)
        earlier, table[key[-1]] = table.get(key[-1]), path
        if wanted == present:
            continue
        literal = json.dumps(path, ensure_ascii=False)
        trials = _each_replaced(text, earlier, literal)
        if earlier is None:
            trials = iter([f"{key[-1]} = {literal}\n{text}"])
        if not (text := next((each for each in trials if _parsed(each) == wanted), "")):
            cure = "Unzip the backup, and put its files in place yourself."
            raise InputError(origin, ".".join(key), "cannot be given a new path", cure)
    return text


def _each_replaced(text: str, value: Any, literal: str) -> Iterator[str]:
    for found in STRING_VALUE.finditer(text):
        if _parsed(f"value = {found[1]}") == {"value": value}:
            yield text[: found.start(1)] + literal + text[found.end(1) :]


def _parsed(text: str) -> dict[str, Any] | None:
    try:
        return tomllib.loads(text)
    except tomllib.TOMLDecodeError:
        return None


def _plain(path: Path) -> Path:
    return Path("/", os.path.normpath(path).lstrip("/"))


def _paths_in(document: dict[str, Any]) -> Iterator[tuple[Key, str]]:
    shipped = shipped_profiles()
    for section, schema, table in _sections(document):
        for field in structs.fields(schema):
            text = table.get(field.name) if isinstance(table, dict) else None
            is_path = field.type == FilePath and isinstance(text, str)
            if is_path and text and not (field.name == "profile" and text in shipped):
                yield (*section, field.name), text


def _sections(document: dict[str, Any]) -> Iterator[tuple[Key, type[Struct], Any]]:
    for kind, schema in SINGLE_SECTIONS.items():
        yield (kind,), schema, document.get(kind)
    for kind, schema in NAMED_SECTIONS.items():
        if isinstance(tables := document.get(kind), dict):
            yield from (((kind, name), schema, table) for name, table in tables.items())
