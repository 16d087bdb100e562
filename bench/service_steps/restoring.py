"""Backup and restore beside the service."""

import json
import re

from debian_root import CHECKOUT

from service_steps.unit import STATE, main_pid, next_sweep, status, timed_s, unit

AS_SUDO = "umask 077; SUDO_UID=1000 SUDO_GID=1000"


def assert_restored(system, stream):
    assert next_sweep(system)["stream"] != stream
    told = status(system)
    assert "store_restored" in {each["kind"] for each in told["alerts"]}, told["alerts"]
    assert not told["web"]["failure"], told["web"]
    strays = system.run(f"""
        find {STATE} ! -user granaryd -ls -o ! -group granaryd -ls
        find /etc/granaryd ! -type l '(' ! -user root -o ! -group granaryd -o ! -perm -g=r ')' -ls
    """)
    assert not strays, strays
    for name in told["bins"]:
        system.run(f"granaryd fumigation none {name}")


def backup_is_restored_under_the_running_service(system):
    pid, stream = main_pid(system), next_sweep(system)["stream"]
    system.run(f"{AS_SUDO} granaryd backup /srv/depot.zip")
    assert system.run("stat -c '%u %a' /srv/depot.zip") == "1000 600"
    assert system.attempt("granaryd restore /srv/depot.zip").returncode == 2
    assert main_pid(system) == pid
    took_s = timed_s(system, f"{AS_SUDO} granaryd restore /srv/depot.zip --force --json >/srv/told")
    assert json.loads(system.path("/srv/told").read_text())["service_restarted"]
    assert unit(system, "SubState") == "running" and main_pid(system) != pid
    assert_restored(system, stream)
    return f"{took_s:.1f} s, with the stop and the start"


def nightly_backup_is_restored_on_a_new_card(system):
    """The units are those of the manual. The simulator's ports stay, as real devices would."""
    manual = (CHECKOUT / "docs/backup.md").read_text()
    for path, text in re.findall(r"(?s)```ini\n# (/etc/systemd/\S+)\n(.*?)```", manual):
        system.path(path).write_text(text)
    stream = next_sweep(system)["stream"]
    system.run(f"""
        mkdir -p /mnt/stick/backups
        systemctl enable --now granaryd-backup.timer
        systemctl start granaryd-backup
        systemctl disable --now granaryd-backup.timer
        systemctl stop granaryd
        find {STATE} -mindepth 1 -delete
        find /etc/granaryd -type f -delete
        {AS_SUDO} granaryd restore /mnt/stick/backups/granaryd-???.zip
        systemctl start granaryd
    """)
    assert_restored(system, stream)
