"""A new config as text, with a comment on each key."""

import json
from collections.abc import Mapping
from typing import Any

from msgspec import Struct
from msgspec.structs import fields

from granaryd.daemon.config.schema import BinSection, NoseSection, TopSection

Keys = Mapping[str, Any]

HEADING = """\
# granaryd's config. The manual's Configuration page explains every key.
# After a change, run `granaryd check` and `granaryd reload`. A commented key shows its default.
"""
COMMENT_COLUMN = 34
COMMENTS = {
    "id": "MQTT topics start with granaryd/<id>/",
    "state_dir": "holds the history and the models",
    "siren": "sounds while a critical alert is unacknowledged",
    "repeat_critical_every_s": "until the alert is acknowledged",
    "url": "mqtt://host[:port], or mqtts:// for TLS",
    "password_file": "read at each connection",
    "ca_file": "the authority that signed the broker's certificate",
    "echo": "the adapter echoes what it sends",
    "outputs": "the level that switches each on",
    "inputs": "the level that means on",
    "reference_v": "the ADC's full scale",
    "supply_v": "across sensor and load; not the ADC's reference",
    "load_kohm": "from each sensor to ground",
    "divider_kohm": "upper and lower resistor, from the load to the ADC",
    "purge": "these pass clean air over the sensors",
    "warm_up_s": "from start to the first sniff",
    "baseline_s": "of clean air before each sample",
    "sample_s": "long tubes need more",
    "purge_s": "of clean air after each sample",
    "layout": "each sensor's place; `granaryd map` fills in its source",
    "nose": "BEFORE A FUMIGATION: remove nose and sample, and reload",
    "sample": "these draw the bin's air to the nose",
    "sweep_every_s": "how often the sensors are read",
    "limit_c": "a sensor above it raises an alert",
    "sniff_every_s": "if the bin has a nose",
}
DEFAULTS_SHOWN: dict[str, tuple[type[Struct], list[str]]] = {
    "": (TopSection, ["repeat_critical_every_s"]),
    "nose": (NoseSection, ["warm_up_s", "baseline_s", "sample_s", "purge_s"]),
    "bin": (BinSection, ["sweep_every_s", "limit_c", "sniff_every_s"]),
}


class Hex(int):
    """A number that people know in hexadecimal."""


def config_text(sections: Mapping[str, Keys]) -> str:
    """The top level is the section with no name. A name that starts with # is commented out."""
    text = HEADING
    for name, keys in sections.items():
        mark = "# " if name.startswith("#") else ""
        text += f"\n{mark}[{name.lstrip('#')}]\n" if name else "\n"
        text += "".join(_line(mark, key, value) for key, value in keys.items())
        if (kind := name.rpartition(".")[0]) in DEFAULTS_SHOWN and (kind or not name):
            schema, shown = DEFAULTS_SHOWN[kind]
            defaults = {each.name: each.default for each in fields(schema)}
            text += "".join(_line("# ", key, defaults[key]) for key in shown)
    return text


def _line(mark: str, key: str, value: Any) -> str:
    line = f"{mark}{key} = {_value(value)}"
    return f"{line:<{COMMENT_COLUMN}} # {COMMENTS[key]}\n" if key in COMMENTS else f"{line}\n"


def _value(value: Any) -> str:
    if isinstance(value, Hex):
        return f"0x{value:02X}"
    if isinstance(value, dict):
        return "{ " + ", ".join(f"{key} = {_value(each)}" for key, each in value.items()) + " }"
    return json.dumps(value, ensure_ascii=False)
