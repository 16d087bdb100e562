"""Everything that `check` tries, in order."""

import time
from collections.abc import Callable, Iterator
from pathlib import Path

from granaryd.daemon.commissioning import check_devices as devices
from granaryd.daemon.commissioning import check_pumps as pumps
from granaryd.daemon.commissioning import check_system as system
from granaryd.daemon.commissioning.access import Direct, open_access
from granaryd.daemon.commissioning.outcome import Outcome, State
from granaryd.daemon.config.load import load_config
from granaryd.daemon.config.schema import Config
from granaryd.daemon.config.state_dir import find_state_dir
from granaryd.daemon.control import CompareConfig, Status, ask_daemon, is_running
from granaryd.drivers.assembly import devices_of

SIREN_S = 2.0


def check(
    config_path: Path, root: Path, may_draw_air: Callable[[], bool], with_test_alert: bool
) -> Iterator[Outcome]:
    """`may_draw_air` is asked only if there are pumps that we may try."""
    yield system.become_service_user(find_state_dir(config_path))
    config = load_config(config_path, allow_unmapped=True)
    yield Outcome("ok", "config", f"{config.path} is sound.")
    yield (disk := system.check_disk(config))
    yield system.check_clock()
    yield system.check_broker(config)
    yield from system.check_models(config)
    yield from system.check_forecasts(config)
    yield from devices.check_permissions(config, root)
    if disk.state == "failed":
        yield Outcome("skipped", "devices", "They cannot be tried until the disk is mended.")
        return
    has_pumps = any(map(config.bins_of, config.noses)) and not is_running(config.state_dir)
    draws_air = has_pumps and may_draw_air()
    with open_access(config, pumps.trial_setup(config, draws_air)) as access:
        names = list(devices_of(config.buses, config.devices))
        surveys = dict.fromkeys(names) | access.inspect(names, search=True)
        yield from devices.check_devices(config, surveys)
        for name in config.bins:
            yield from devices.check_bin(config, name, surveys)
        for name in config.noses:
            yield from devices.check_channels(config, name, surveys)
        if isinstance(access, Direct):
            yield from _try_outputs(config, access, draws_air, with_test_alert)
        else:
            yield from _ask_daemon(config, with_test_alert)


def _try_outputs(
    config: Config, wire: Direct, draws_air: bool, with_test_alert: bool
) -> Iterator[Outcome]:
    for name in config.noses:
        yield from pumps.check_pumps(config, name, wire, draws_air)
    if with_test_alert:
        yield system.send_test_alert(config, through_daemon=False)
    if config.top.siren:
        if with_test_alert:
            yield pumps.check_siren(wire, on=True)
            time.sleep(SIREN_S)
        yield pumps.check_siren(wire, on=False)


def _ask_daemon(config: Config, with_test_alert: bool) -> Iterator[Outcome]:
    if difference := ask_daemon(config.state_dir, CompareConfig()):
        yield Outcome("warning", "daemon", difference)
    status = ask_daemon(config.state_dir, Status())
    if store_error := status["health"]["store_error"]:
        yield Outcome("failed", "daemon", f"Its store fails ({store_error}).", "Check the disk.")
    if broker_error := status["health"]["broker_error"]:
        yield Outcome("warning", "daemon", broker_error)
    if web_failure := status["web"]["failure"]:
        yield Outcome("warning", "web page", web_failure)
    for alert in status["alerts"]:
        # The rest of this check has just tried the inputs, but cannot try the outputs.
        state: State = "failed" if alert["kind"] == "output_fault" else "warning"
        yield Outcome(state, "open alert", alert["message"], alert["action"])
    if config.noses:
        cure = "Stop the service to try them."
        yield Outcome("skipped", "pumps", "The running daemon is using them.", cure)
    if with_test_alert:
        yield system.send_test_alert(config, through_daemon=True)
        if config.top.siren:
            yield Outcome("note", "siren", "The daemon should be sounding it now.")
