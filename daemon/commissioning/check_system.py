"""Trying what the daemon needs besides devices: models, broker, clock and disk."""

import os
import pwd
import queue
import shutil
import tempfile
from collections.abc import Iterator
from pathlib import Path

from msgspec.json import encode

from granaryd.daemon.clock import Clock
from granaryd.daemon.commissioning.outcome import Outcome
from granaryd.daemon.config.crops import cure_for_unknown
from granaryd.daemon.config.schema import SYSTEM, Config
from granaryd.daemon.control import RaiseTestAlert, ask_daemon
from granaryd.daemon.grain.crop import find_crop
from granaryd.daemon.monitor import Monitor
from granaryd.daemon.mqtt.visit import BrokerError, visit
from granaryd.daemon.service import new_alert_id
from granaryd.daemon.site_models import NO_MODEL, load_forecasters, load_models
from granaryd.daemon.store.formats import FILE_NAME

LEAST_FREE_MB, ROOMY_MB = 100, 1000
ECHO_S = 10.0
CHECK_BROKER = "Start it, and check mqtt.url. The installer can set up a local Mosquitto."


def become_service_user(state_dir: Path) -> Outcome:
    """Root would pass every test of permissions, so it takes the state folder's owner's place."""
    if os.geteuid() == 0 and state_dir.exists() and (status := state_dir.stat()).st_uid:
        owner = pwd.getpwuid(status.st_uid)
        os.initgroups(owner.pw_name, owner.pw_gid)
        os.setgid(owner.pw_gid)
        os.setuid(owner.pw_uid)
    return Outcome("ok", "user", f"Checking as {pwd.getpwuid(os.geteuid()).pw_name}.")


def check_models(config: Config) -> Iterator[Outcome]:
    for nose, model in load_models(config).items():
        subject = f"model {nose}"
        if model == NO_MODEL:
            words, cure = NO_MODEL.split(". ", 1)
            yield Outcome("warning", subject, f"{words}, so it gives no verdict on mould.", cure)
        elif isinstance(model, str):
            yield Outcome("failed", subject, model)
        else:
            yield Outcome("ok", subject, f"It loads and fits; its basis is {model.card.basis}.")


def check_forecasts(config: Config) -> Iterator[Outcome]:
    for slot, model in load_forecasters(config).items():
        if isinstance(model, str):
            yield Outcome("failed", f"model {slot}", model)
    for name, section in config.bins.items():
        if (crop := section.default_crop) and not find_crop(config.crops, crop):
            words = f"Its default_crop {crop!r} is unknown, and gets no forecast."
            yield Outcome("warning", f"bin {name}", words, cure_for_unknown(config.crops, crop))


def check_broker(config: Config) -> Outcome:
    try:
        with visit(config.broker):
            return Outcome("ok", "broker", f"{config.broker} accepts us.")
    except BrokerError as error:
        return Outcome("failed", "broker", f"{config.broker}: {error}.", CHECK_BROKER)


def check_clock() -> Outcome:
    if Clock().now().clock_trusted:
        return Outcome("ok", "clock", "NTP has set it.")
    words = "NTP has not set it. Alerts work, but their times may be far off after a power cut."
    cure = "Give the Pi a time server in /etc/systemd/timesyncd.conf."
    return Outcome("warning", "clock", words, cure)


def check_disk(config: Config) -> Outcome:
    folder, store = config.state_dir, config.state_dir / FILE_NAME
    try:
        folder.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryFile(dir=folder, buffering=0) as trial:
            trial.write(b"trial")
            os.fsync(trial.fileno())
        if store.exists():
            store.open("ab").close()
    except OSError as error:
        cure = "Give the folder and its files to the daemon's user, or change state_dir."
        return Outcome("failed", "disk", f"{folder} cannot be written ({error.strerror}).", cure)
    free_mb = shutil.disk_usage(folder).free // 10**6
    words = f"{folder} can be written, and has {free_mb} MB free."
    if free_mb >= ROOMY_MB:
        return Outcome("ok", "disk", words)
    cure = "Free some room: a bin's hourly sniffs take 350 MB a year."
    return Outcome("failed" if free_mb < LEAST_FREE_MB else "warning", "disk", words, cure)


def send_test_alert(config: Config, through_daemon: bool) -> Outcome:
    """With no daemon to store it, it goes out with no `seq`."""
    topic = f"granaryd/{config.top.id}/{SYSTEM}/alert"
    heard: queue.SimpleQueue[None] = queue.SimpleQueue()

    def hear(_topic: str, payload: bytes | bytearray) -> None:
        if b'"kind":"test"' in payload:
            heard.put(None)

    try:
        with visit(config.broker, topic, hear) as client:
            if through_daemon:
                ask_daemon(config.state_dir, RaiseTestAlert())
            else:
                monitor = Monitor(config, dict.fromkeys(config.noses, ""), {}, new_alert_id)
                for is_on in (True, False):
                    (event,) = monitor.test(is_on, Clock().now()).events
                    client.publish(topic, encode({"seq": None, "stream": None} | event.payload), 1)
                heard.get(timeout=ECHO_S)  # so that the second is out before we leave
            heard.get(timeout=ECHO_S)
    except BrokerError as error:
        return Outcome("failed", "test alert", f"{config.broker}: {error}.", CHECK_BROKER)
    except queue.Empty:
        cure = "Check that the broker lets this user write and read that topic."
        return Outcome("failed", "test alert", f"It did not come back on {topic}.", cure)
    return Outcome("ok", "test alert", f"The broker passed it on, on {topic}.")
