"""TOML into structs, with errors that name the key and what it takes."""

import re
import tomllib
from collections.abc import Iterable
from pathlib import Path
from typing import Any, get_args

import msgspec

from granaryd.daemon import limits
from granaryd.daemon.config.schema import TopSection
from granaryd.daemon.errors import (
    InputError,
    check_limit,
    decode_text,
    over_limit,
    read_bytes,
    suggest,
)

# tomllib's time and memory grow with the square of a dotted key's parts.
KEY_PART = r"""[ \t]*+(?:[\w-]++|"(?:[^"\\\n]|\\.)*+"|'[^'\n]*+')[ \t]*+"""
DEEP_KEY = re.compile(rf"(?:\.{KEY_PART}){{{limits.NESTING.most}}}")
MOST_KEYS_NAMED = 4
# A restore's stand-in for the config has a key that starts so, and goes on to the cure.
UNFINISHED = "A restore is unfinished"


def read_toml(path: Path) -> dict[str, Any]:
    return parse_toml(decode_text(path, read_bytes(path)), path)


def parse_toml(text: str, path: Path) -> dict[str, Any]:
    if DEEP_KEY.search(text):
        raise over_limit(limits.NESTING, path)
    try:
        table = tomllib.loads(text)
    except RecursionError:
        raise over_limit(limits.NESTING, path) from None
    except tomllib.TOMLDecodeError as error:
        cure = (
            "Mend that line: text needs straight quotes, a number a decimal point, and a key or "
            "section may stand once."
        )
        raise InputError(path, "", f"not valid TOML: {error}", cure) from error
    except ValueError:  # Python itself refuses thousands of digits
        raise over_limit(limits.INTEGER_BITS, path) from None
    _check_sizes(table, path, ())
    return table


def _check_sizes(value: object, path: Path, keys: tuple[str, ...]) -> None:
    """A list's items have the key ""."""
    place = ".".join(filter(None, keys[:MOST_KEYS_NAMED]))
    check_limit(limits.NESTING, len(keys), path, place)
    match value:
        case dict():
            for key, each in value.items():
                check_limit(limits.TEXT_LENGTH, len(key), path, place)
                _check_sizes(each, path, (*keys, key))
        case list():
            for each in value:
                _check_sizes(each, path, (*keys, ""))
        case int():
            check_limit(limits.INTEGER_BITS, value.bit_length(), path, place)
        case str():
            limit = limits.LABEL_LENGTH if keys[-1] == "label" else limits.TEXT_LENGTH
            check_limit(limit, len(value), path, place)


def convert[Section: msgspec.Struct](
    table: dict[str, Any], schema: type[Section], path: Path, place: str = ""
) -> Section:
    prefix = f"{place}." if place else ""
    fields = {each.name: each for each in msgspec.structs.fields(schema)}
    for key in table:
        if key not in fields:
            raise unknown_key(path, prefix, key, fields)
    values = {}
    for key, each in fields.items():
        descriptions = [meta.description for meta in get_args(each.type)[1:] if meta.description]
        takes = descriptions[-1] if descriptions else f"a value of type {each.type}"
        if key in table:
            try:
                values[key] = msgspec.convert(table[key], each.type)
            except msgspec.ValidationError as error:
                # The value is not shown: it may be a URL with a password.
                is_quoted = re.match(r"Expected `(int|float|bool).*got `str`", str(error))
                cure = f"It takes {takes}{', with no quotes' if is_quoted else ''}."
                raise InputError(path, prefix + key, "wrong value", cure) from error
        elif each.required:
            raise InputError(path, prefix + key, "missing", f"Add it: it takes {takes}.")
    return schema(**values)


def unknown_key(path: Path, prefix: str, key: str, known: Iterable[str]) -> InputError:
    if key.startswith(UNFINISHED):
        return InputError(path, "", *key.split(". ", 1))
    is_config = prefix.partition(".")[0] in TopSection.__struct_fields__  # and not a profile
    is_misplaced = is_config and key in TopSection.__struct_fields__ and key not in ("bus", "nose")
    cure = "Move it above the first section." if is_misplaced else suggest(key, known)
    return InputError(path, prefix + key, "unknown key", cure)
