"""What comes from the broker: commands, and Home Assistant's topics."""

import json
from types import SimpleNamespace

import msgspec

from granaryd.daemon.config.load import load_config
from granaryd.daemon.mqtt.commands.record import printable
from granaryd.daemon.mqtt.commands.requests import RefusedError, identify, parse
from granaryd.daemon.mqtt.home_assistant.announcer import Announcer
from granaryd.daemon.mqtt.home_assistant.discovery import discovery_messages
from rig.fuzz.daemon import DEEDS, LOAD, PORTION
from rig.fuzz.live import quiet_site
from rig.fuzz.target import Target, target


@target
def mqtt_command(_):
    """Up to the daemon's own command. ledger_deeds and control_socket go on from there."""

    def read(data):
        _, content = identify(data)
        return printable(content.decode()), msgspec.json.encode(parse(content, False))

    commands = [{"do": "status"}, {"do": "test-alert"}, {"do": "acknowledge", "alert_id": "1f"}]
    commands += [{"do": "enter", "deeds": [LOAD | PORTION, each]} for each in DEEDS]
    seeds = [json.dumps({"id": "a-1", "by": "keeper"} | each).encode() for each in commands]
    yield Target(seeds, read, (RefusedError,))


@target
def home_assistant(folder):
    """The first line is the topic's last level but one, or empty for Home Assistant's status."""

    def hear(data):
        level, _, payload = data.partition(b"\n")
        name = level.decode(errors="replace").replace("/", "")
        topic = f"homeassistant/device/{name}/config" if name else "homeassistant/status"
        announcer.hear(topic, payload, is_retained=bool(name))
        timers.pop()()  # the answer to a birth, or the next glance
        del timers[:-1]

    with quiet_site(folder) as site:
        config, timers = load_config(site.write()), []
    announcer = Announcer(config, lambda _, action: timers.append(action) or str, lambda: 0.0)
    announcer.use(config)
    announcer.connection_changed(SimpleNamespace(publish=id, subscribe=id))
    name = next(iter(discovery_messages(config))).split("/")[-2]
    earlier = json.dumps({"components": {"gone": {"platform": "sensor", "name": [1]}}})
    yield Target([f"{name}\n{earlier}".encode(), f"{name}-old\n{{}}".encode(), b"\nonline"], hear)
