"""The config, and the profiles and crops beside it."""

import re
from datetime import UTC

from granaryd.daemon.config.crops import SHIPPED, SITE_FOLDER
from granaryd.daemon.config.load import load_config
from granaryd.daemon.config.profiles import load_profile
from granaryd.daemon.config.state_dir import find_state_dir
from granaryd.daemon.errors import InputError
from granaryd.daemon.files.layout import read_layout
from granaryd.daemon.files.log import open_log
from granaryd.daemon.replay import Setting, replay_log
from granaryd.drivers.assembly import SHIPPED_PROFILES
from granaryd.drivers.readings import DeviceError
from granaryd.sim.site import Pace, write_site
from rig.fuzz.devices import Obliging, exercise, modbus_device, virtual_time
from rig.fuzz.tables import LAYOUT, LOG
from rig.fuzz.target import Target, target, written

# An input must reach only the files that its target made.
LEAVES_FOLDER = re.compile(rb"""["'\n]/|\.\.|\\(?!u0000|ud800)""")
OTHER_BUSES = b"""id = "a"
timezone = "Asia/Shanghai"
siren = "pins:25"
[mqtt]
url = "mqtts://user:secret@127.0.0.1:8883"
[web]
listen = "[::1]:8470"
[bus.pins]
kind = "gpio"
outputs = { 25 = "high" }
inputs = { 5 = "low" }
[bus.net]
kind = "modbus-tcp"
host = "localhost"
[bus.usb]
kind = "serial"
port = "usb.tty"
[bus.i2c]
kind = "i2c"
[device.board]
bus = "usb"
profile = "text-lines"
fields = 2
reference_v = 5.0
[device.adc]
bus = "i2c"
profile = "ads1115"
address = 0x48
[device.roof]
bus = "net"
address = 2
profile = "xy-md02"
[bin.north]
air = { headspace_c = "roof:temp_c", fan = "pins:5" }
"""


@target
def config(folder):
    def parse(data):
        if LEAVES_FOLDER.search(data):
            return False
        return find_state_dir(written(path, data)), load_config(path)

    path = write_site(folder, "sim", "mqtt://127.0.0.1:1883", Pace(5, 60, 10, 10, 60))
    yield Target([path.read_bytes(), OTHER_BUSES], parse, (InputError,))


@target
def profile(folder):
    """What is taken must also serve a device."""

    def parse(data):
        found = load_profile(written(folder / "profile.toml", data))
        return exercise(modbus_device(found, Obliging()))

    seeds = [each.read_bytes() for each in sorted(SHIPPED_PROFILES.glob("*.toml"))]
    with virtual_time():
        yield Target(seeds, parse, (InputError, DeviceError))


@target
def crop(folder):
    """What is taken must also give forecasts."""

    def parse(data):
        written(folder / SITE_FOLDER / "own.toml", data)
        return list(replay_log(log, sensors, Setting("own", variety="indica")))

    (folder / SITE_FOLDER).mkdir()
    sensors = read_layout(written(folder / "layout.csv", LAYOUT))
    seeds = [(SHIPPED / f"{each}.toml").read_bytes() for each in ("paddy", "maize", "rapeseed")]
    with open_log(written(folder / "log.csv", LOG), sensors, UTC, None) as log:
        yield Target([*seeds, (SHIPPED / "wheat.toml").read_bytes()], parse, (InputError,))
