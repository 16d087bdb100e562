"""The config and layouts that describe the simulated granary to the daemon."""

import json
from collections.abc import Iterable
from pathlib import Path
from typing import NamedTuple

from granaryd.sim import gas, granary
from granaryd.sim.devices import CHANNELS

FIRST_LINE = "# A simulated granary. `granaryd sim` wrote this file.\n"
# Short sniffs, so that nobody waits. The shipped simulated model is trained on these.
BASELINE_S = 1
SAMPLE_S = 2


class Pace(NamedTuple):
    sweep_every_s: float
    sniff_every_s: float
    purge_s: float
    health_every_s: float
    repeat_critical_every_s: float


def write_site(folder: Path, site_id: str, broker_url: str, pace: Pace) -> Path:
    """Returns the config's path."""
    channels = ", ".join(f'{name} = "adc:{number}"' for number, name in enumerate(gas.SENSORS))
    text = f"""{FIRST_LINE}id = "{site_id}"
label = "Simulated granary"
state_dir = "state"
latitude_deg = 38
allow_simulated_models = true
health_every_s = {pace.health_every_s}
repeat_critical_every_s = {pace.repeat_critical_every_s}

[mqtt]
url = {json.dumps(broker_url)}
home_assistant_prefix = ""  # "homeassistant" would show these simulated bins there

[bus.cables]
kind = "modbus"
port = "cables.tty"
baud = 9600

[bus.gas]
kind = "modbus"
port = "gas.tty"
baud = 115200
{_device("adc", "gas", granary.ADC_ADDRESS, "waveshare-ai8")}\
{_device("relays", "cables", granary.RELAYS_ADDRESS, "waveshare-relay")}\
{_device("outdoors", "cables", granary.OUTDOOR_ADDRESS, "xy-md02")}
[nose.main]
channels = {{ {channels} }}
supply_v = {gas.SUPPLY_V}
load_kohm = {gas.LOAD_KOHM}
purge = {_relays(granary.PURGE_RELAYS)}
warm_up_s = 0
baseline_s = {BASELINE_S}
sample_s = {SAMPLE_S}
purge_s = {pace.purge_s}
"""
    for name in granary.COLLECTOR_ADDRESSES:
        text += _bin(name, pace)
        _write_layout(folder / f"{name}.csv", name)
    (path := folder / "granaryd.toml").touch(mode=0o600)  # the URL may hold a password
    path.write_text(text, "utf-8")
    return path


def _bin(name: str, pace: Pace) -> str:
    collectors = "".join(
        _device(f"{name}-{number}", "cables", address, "r4dcb08")
        for number, address in enumerate(granary.COLLECTOR_ADDRESSES[name], 1)
    )
    return f"""{collectors}\
{_device(f"{name}-roof", "cables", granary.HEADSPACE_ADDRESSES[name], "xy-md02")}
[bin.{name}]
label = "{name.title()} bin (simulated)"
default_crop = "paddy"
layout = "{name}.csv"
sweep_every_s = {pace.sweep_every_s}
nose = "main"
sample = {_relays(granary.SAMPLE_RELAYS[name])}
sniff_every_s = {pace.sniff_every_s}

[bin.{name}.air]
headspace_c = "{name}-roof:temp_c"
headspace_rh_pct = "{name}-roof:rh_pct"
ambient_c = "outdoors:temp_c"
ambient_rh_pct = "outdoors:rh_pct"
"""


def _device(name: str, bus: str, address: int, profile: str) -> str:
    return f'\n[device.{name}]\nbus = "{bus}"\naddress = {address}\nprofile = "{profile}"\n'


def _relays(channels: Iterable[int]) -> str:
    return json.dumps([f"relays:{channel}" for channel in channels])


def _write_layout(path: Path, bin_name: str) -> None:
    rows = [
        f"{sensor},{x_m},{y_m},{depth_m},{bin_name}-{number // CHANNELS + 1}:{number % CHANNELS}\n"
        for number, (sensor, (x_m, y_m, depth_m)) in enumerate(granary.PLACES_M.items())
    ]
    path.write_text("sensor,x_m,y_m,depth_m,source\n" + "".join(rows))
