"""Looking at the service, and changing it for a while."""

import contextlib
import json
import time

from rig.programs import eventually

CONFIG = "/etc/granaryd/granaryd.toml"
STATE = "/var/lib/granaryd"
INSTALL = "bash /srv/wheels/systemd/install --wheels /srv/wheels"
DROP_IN = "/run/systemd/system/granaryd.service.d/trial.conf"


def unit(system, name):
    return system.run(f"systemctl show granaryd --value --property {name}")


def main_pid(system):
    return int(unit(system, "MainPID"))


def wire_pid(system):
    return int(system.run(f"pgrep --parent {main_pid(system)}"))


def installed_version(system):
    return system.run("readlink -f /opt/granaryd")


def next_sweep(system, options=""):
    subscribe = f"mosquitto_sub -h 127.0.0.1 {options} -t 'granaryd/+/+/sweep' -R -C 1 -W 30"
    return json.loads(system.run(subscribe))


def status(system):
    return json.loads(system.run("granaryd status --json || test $? = 1"))


def wait_for(condition, timeout_s=90):
    """Asks seldom, since each question starts programs."""
    return eventually(lambda: condition() or time.sleep(0.1), timeout_s)


def timed_s(system, command):
    start_s = time.monotonic()
    system.run(command)
    return time.monotonic() - start_s


@contextlib.contextmanager
def drop_in(system, *settings):
    """The service is stopped on entry. Afterwards it runs on its earlier unit and config."""
    system.run(f"systemctl stop granaryd; cp -a {CONFIG} /srv/config")
    system.path(DROP_IN).parent.mkdir(exist_ok=True)
    system.path(DROP_IN).write_text("\n".join(["[Service]", *settings, ""]))
    system.run("systemctl daemon-reload")
    try:
        yield
    finally:
        system.run(f"systemctl stop granaryd; rm {DROP_IN}; cp -a /srv/config {CONFIG}")
        system.run("systemctl daemon-reload; systemctl start granaryd")
