"""Trying what the daemon needs besides devices: models, broker, clock and disk."""

import os
import pwd
import queue
import shutil
import stat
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
from granaryd.daemon.mqtt.credentials import CredentialError, exposure
from granaryd.daemon.mqtt.post import BrokerError, Message
from granaryd.daemon.mqtt.visit import visit
from granaryd.daemon.paths import exists
from granaryd.daemon.service import new_alert_id
from granaryd.daemon.site_models import NO_MODEL, load_forecasters, load_models
from granaryd.daemon.store.formats import FILE_NAME
from granaryd.daemon.store.owner import make_state_dir

LEAST_FREE_MB, ROOMY_MB = 100, 1000
ECHO_S = 10.0


def become_service_user(state_dir: Path) -> Outcome:
    """Root would pass every test of permissions, so it takes the state folder's owner's place."""
    if os.geteuid() == 0 and exists(state_dir) and (status := state_dir.stat()).st_uid:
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
    broker = config.broker
    try:
        with visit(broker):
            pass
    except BrokerError as error:
        return _broker_failure(config, "broker", error)
    if risk := exposure(broker) or _open_secret(config):
        return Outcome("warning", "broker", f"{broker} accepts us, but {risk.problem}.", risk.cure)
    return Outcome("ok", "broker", f"{broker} accepts us.")


def _open_secret(config: Config) -> BrokerError | None:
    broker = config.broker
    for path in (config.path if broker.password else None, broker.password_file, broker.key_file):
        if path and path.is_absolute() and _anyone_may_read(path):
            return BrokerError(f"anyone may read the secret in {path}", "Run `chmod o-r` on it.")
    return None


def _anyone_may_read(path: Path) -> bool:
    is_in_reach = all(each.stat().st_mode & stat.S_IXOTH for each in path.resolve().parents)
    return is_in_reach and bool(path.stat().st_mode & stat.S_IROTH)


def _broker_failure(config: Config, subject: str, error: BrokerError) -> Outcome:
    if isinstance(error, CredentialError):
        words = f"It was not tried, since only the service has its credentials: {error.problem}."
        return Outcome("warning", subject, words, "`granaryd status` shows if that is connected.")
    return Outcome("failed", subject, f"{config.broker}: {error.problem}.", error.cure)


def check_clock() -> Outcome:
    if Clock().now().clock_trusted:
        return Outcome("ok", "clock", "NTP has set it.")
    words = "NTP has not set it. Alerts work, but their times may be far off after a power cut."
    cure = "Give the Pi a time server in /etc/systemd/timesyncd.conf."
    return Outcome("warning", "clock", words, cure)


def check_disk(config: Config) -> Outcome:
    folder, store = config.state_dir, config.state_dir / FILE_NAME
    try:
        make_state_dir(folder, config.path)
        with tempfile.TemporaryFile(dir=folder, buffering=0) as trial:
            trial.write(b"trial")
            os.fsync(trial.fileno())
        if exists(store):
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
    topic = f"{config.topic_prefix}{SYSTEM}/alert"
    heard: queue.SimpleQueue[None] = queue.SimpleQueue()

    def hear(_topic: str, payload: bytes) -> None:
        if b'"kind":"test"' in payload:
            heard.put(None)

    try:
        with visit(config.broker, topic, hear) as mailer:
            if through_daemon:
                ask_daemon(config.state_dir, RaiseTestAlert())
            else:
                monitor = Monitor(config, dict.fromkeys(config.noses, ""), {}, new_alert_id)
                for is_on in (True, False):
                    (event,) = monitor.test(is_on, Clock().now()).events
                    unnumbered = {"seq": None, "stream": None} | event.payload
                    mailer.publish(Message(topic, encode(unnumbered)))
                heard.get(timeout=ECHO_S)  # so that the second is out before we leave
            heard.get(timeout=ECHO_S)
    except BrokerError as error:
        if through_daemon and isinstance(error, CredentialError):
            ask_daemon(config.state_dir, RaiseTestAlert())
            words = "The daemon raised it. Only the service has the credentials to hear it."
            return Outcome("warning", "test alert", words, "See that it reaches a subscriber.")
        return _broker_failure(config, "test alert", error)
    except queue.Empty:
        cure = "Check that the broker lets this user write and read that topic."
        return Outcome("failed", "test alert", f"It did not come back on {topic}.", cure)
    return Outcome("ok", "test alert", f"The broker passed it on, on {topic}.")
