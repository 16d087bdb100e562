"""Installs the last commit under a real systemd, then hangs, kills, restores and upgrades it."""

import argparse
import platform
import shutil
import subprocess
import sys
import tempfile
import traceback
from pathlib import Path

from debian_root import (
    SUITES,
    bootable_root,
    booted,
    download_python,
    download_wheels,
    export_commit,
    require,
)
from service_steps import installing, passwords, restoring, running, salvaging, upgrading

STEPS = (
    installing.refuses_a_python_that_the_service_cannot_run,
    installing.installs_offline,
    installing.trusts_the_systems_authorities_alone,
    installing.mosquitto_is_on_loopback_only,
    installing.does_not_loop_without_a_config,
    installing.runs_as_its_user,
    passwords.page_takes_a_password_and_makes_files,
    passwords.credentials_hold_both_passwords,
    running.sandbox_lets_devices_through,
    running.is_hardened,
    running.watchdog_ends_a_hang_of_the_main_process,
    running.watchdog_ends_a_hang_of_the_wire_process,
    running.restarts_after_a_kill_of_the_main_process,
    running.restarts_after_a_kill_of_the_wire_process,
    running.reload_keeps_the_old_config_if_the_new_is_bad,
    running.gpio_pump_stops_after_a_kill_and_a_hang,
    running.stops_cleanly,
    restoring.backup_is_restored_under_the_running_service,
    restoring.nightly_backup_is_restored_on_a_new_card,
    salvaging.slow_salvage_at_the_start_is_not_killed,
    salvaging.slow_salvage_while_running_is_not_killed,
    upgrading.upgrade_keeps_config_and_data,
    upgrading.upgrade_that_cannot_be_built_changes_nothing,
    upgrading.upgrade_with_a_bad_config_changes_nothing,
    upgrading.upgrade_that_does_not_start_is_undone,
    upgrading.upgrade_that_loses_its_terminal_is_undone,
    upgrading.checkout_upgrades_a_venv_made_by_hand,
    upgrading.upgrade_from_debians_own_python_and_back,
)
NEEDED_BY_THE_REST = (installing.installs_offline, installing.runs_as_its_user)
LAST_ON_DEBIANS_PYTHON = "8763ad0"


def gather(folder):
    """What the system finds under /srv."""
    arch = platform.machine()
    download_wheels(export_commit(folder / "source"), folder / "wheels", "--train", "--arch", arch)
    earlier = export_commit(folder / "earlier-source", LAST_ON_DEBIANS_PYTHON)
    download_wheels(earlier, folder / "earlier-wheels", "--arch", arch)
    python = download_python(folder, arch)
    subprocess.run(["tar", "-cf", f"{python}.tar", "-C", folder, python.name], check=True)
    shutil.rmtree(python)
    pip_download = [sys.executable, "-m", "pip", "download", "--dest", folder / "build-tools"]
    subprocess.run([*pip_download, "hatchling"], check=True, capture_output=True)


def passes(step, system):
    name = step.__name__.replace("_", " ")
    try:
        measured = step(system)
    except AssertionError, subprocess.TimeoutExpired:
        print(f"FAIL  {name}\n{traceback.format_exc()}")
        print(system.attempt("journalctl --lines 20 --output cat").stdout, flush=True)
        return False
    print(f"pass  {name}" + (f": {measured}" if measured else ""), flush=True)
    return True


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--suite", choices=SUITES, default=SUITES[0], help="the Debian release")
    parser.add_argument("--only", default="", metavar="WORD", help="steps with this in their name")
    options = parser.parse_args()
    require(debootstrap="debootstrap", git="git", gcc="gcc")
    steps = [each for each in STEPS if options.only in each.__name__ or each in NEEDED_BY_THE_REST]
    with booted(bootable_root(options.suite)) as system:
        with tempfile.TemporaryDirectory() as folder:
            gather(Path(folder))
            shutil.copytree(folder, system.path("/srv"), dirs_exist_ok=True)
        system.path("/srv").chmod(0o755)
        print(system.run("echo $(systemctl --version | head -1), $(python3 --version)"), flush=True)
        sys.exit(not all(passes(step, system) for step in steps))


if __name__ == "__main__":
    main()
