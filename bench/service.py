"""Installs the last commit under a real systemd, then hangs, kills and upgrades it.

A step is a function of the booted `System`. It asserts, and returns what it measured. Steps run in
order, and from `runs_as_its_user` on each leaves the service running.
"""

import argparse
import json
import platform
import re
import shutil
import subprocess
import sys
import tempfile
import time
import traceback
import zipfile
from pathlib import Path

from debian_root import SUITES, bootable_root, booted, download_wheels, export_last_commit, require

from rig.programs import eventually

CONFIG = "/etc/granaryd/granaryd.toml"
INSTALL = "bash /srv/wheels/systemd/install --wheels /srv/wheels"
RESTART_S = 10
LONGEST_HANG_S = 35
WORST_EXPOSURE = 2.5

SANDBOX_PROBE = """
import ctypes, errno, os, pathlib, resource, socket, threading, time

while not os.path.exists("/dev/plugged"):
    time.sleep(0.1)
for node in ("ttyUSB9", "gpiochip9", "i2c-9", "spidev9.0"):
    try:
        os.open("/dev/" + node, os.O_RDWR)
    except OSError as error:
        assert error.errno == errno.ENXIO, error  # allowed, but there is no driver
pathlib.Path("/sys/bus/w1/therm_bulk_read").write_text("trigger")
assert pathlib.Path("/proc/cpuinfo").read_text()
assert pathlib.Path("/proc/sys/kernel/random/boot_id").read_text()
assert ctypes.CDLL(None).adjtimex(ctypes.create_string_buffer(512)) >= 0
socket.create_connection(("localhost", 1883)).close()
socket.socket(socket.AF_INET, socket.SOCK_DGRAM).close()
everyone = threading.Barrier(601)
for _ in range(600):
    threading.Thread(target=everyone.wait, daemon=True).start()
everyone.wait()
assert resource.getrlimit(resource.RLIMIT_CORE) == (0, 0)
assert os.statvfs("/etc/granaryd").f_flag & os.ST_RDONLY
"""
VISIT = """
import json, time
from urllib.request import HTTPCookieProcessor, Request, build_opener

browser, page = build_opener(HTTPCookieProcessor()), "http://127.0.0.1:8470/"
password = json.dumps({"password": "correct horse"}).encode()
browser.open(Request(page + "api/session", password, {"Content-Type": "application/json"}))
assert len(json.load(browser.open(page + "api/site"))["bins"]) == 2
assert b"<svg" in browser.open(page + time.strftime("files/month?month=%Y-%m")).read()
assert browser.open(page + "files/export?what=readings&bin=north&form=xlsx").read(2) == b"PK"
"""
GPIO_CONFIG = """
id = "pins"
mqtt.url = "mqtt://127.0.0.1:1883"
bus.i2c = { kind = "i2c", path = "KIT/dev/i2c-1" }
bus.gpio = { kind = "gpio", path = "KIT/dev", outputs = { 17 = "high", 22 = "high" } }
device.adc = { bus = "i2c", profile = "ads1115", address = 0x48 }
bin.north = { nose = "main", sample = ["gpio:22"] }
[nose.main]
channels = { tgs825 = "adc:0" }
supply_v = 5
load_kohm = 10
purge = ["gpio:17"]
warm_up_s = 0
baseline_s = 1
sample_s = 600
"""
# Major 60 is kept for experiments, so no driver answers.
PLUG_IN = """
for pair in ttyUSB9:dialout gpiochip9:gpio i2c-9:i2c spidev9.0:spi; do
    mknod -m 660 /dev/${pair%:*} c 60 0
    chgrp ${pair#*:} /dev/${pair%:*}
done
install -D -m 664 -g granaryd /dev/null /sys/bus/w1/therm_bulk_read
touch /dev/plugged
"""


def unit(system, name):
    return system.run(f"systemctl show granaryd --value --property {name}")


def main_pid(system):
    return int(unit(system, "MainPID"))


def wire_pid(system):
    return int(system.run(f"pgrep --parent {main_pid(system)}"))


def installed_version(system):
    return system.run("readlink -f /opt/granaryd")


def next_sweep(system):
    return json.loads(system.run("mosquitto_sub -h 127.0.0.1 -t 'granaryd/+/+/sweep' -C 1 -W 30"))


def wait_for(condition, timeout_s=90):
    """Asks seldom, since each question starts programs."""
    return eventually(lambda: condition() or time.sleep(0.1), timeout_s)


def timed_s(system, command):
    start_s = time.monotonic()
    system.run(command)
    return time.monotonic() - start_s


def recover_from(system, signal_name, pid, result):
    """Also asserts that `ExecStopPost`, which switches the outputs off, ran in time."""
    cursor = system.run("journalctl --lines 0 --show-cursor").rpartition("cursor: ")[2]
    start_s = time.monotonic()
    system.run(f"kill -{signal_name} {pid}")
    wait_for(lambda: unit(system, "SubState") == "auto-restart")
    stopped_s = time.monotonic() - start_s
    assert unit(system, "Result") == result, unit(system, "Result")
    assert "code=exited" in unit(system, "ExecStopPost")
    assert stopped_s < LONGEST_HANG_S + 2, stopped_s
    wait_for(lambda: unit(system, "SubState") == "running")
    running_s = time.monotonic() - start_s
    next_sweep(system)
    log = system.run(f"journalctl --unit granaryd --after-cursor '{cursor}'")
    assert "dumped" not in log and (result != "watchdog" or "most recent call first" in log), log
    return f"stopped after {stopped_s:.1f} s, running again after {running_s:.1f} s"


def fail_to_upgrade(system, command, status, words):
    """Returns whether the daemon is still the same process."""
    state = "readlink /opt/granaryd; ls /opt/granaryd-versions; systemctl cat granaryd"
    before, pid = system.run(state), main_pid(system)
    done = system.attempt(command)
    assert done.returncode == status and words in done.stdout, (done.returncode, done.stdout)
    assert system.run(state) == before
    assert unit(system, "SubState") == "running"
    next_sweep(system)
    return main_pid(system) == pid


def installs_offline(system):
    assert system.attempt("python3 -c 'import ensurepip'").returncode != 0
    took_s = timed_s(system, f"umask 077; {INSTALL} --train --mosquitto --ds2482 0x18")
    folders = system.run("stat -c '%U:%G %a' /etc/granaryd /var/lib/granaryd")
    assert folders == "root:granaryd 2750\ngranaryd:granaryd 750", folders
    assert {"dialout", "gpio", "i2c", "spi"} <= set(system.run("id -nG granaryd").split())
    assert "ds2482 0x18" in system.run("cat /etc/udev/rules.d/*ds2482*")
    assert unit(system, "UnitFileState") == "enabled"
    system.run("runuser -u nobody -- granaryd --version")
    return f"{took_s:.0f} s with --train and Mosquitto, with umask 077 and no ensurepip"


def mosquitto_is_on_loopback_only(system):
    sockets = [line.split() for line in system.run("cat /proc/net/tcp*").splitlines()]
    listening = [columns[1] for columns in sockets if columns[3] == "0A"]
    assert listening == [f"0100007F:{1883:04X}"], listening


def does_not_loop_without_a_config(system):
    assert system.attempt("systemctl start granaryd").returncode != 0
    time.sleep(RESTART_S + 1)
    assert (unit(system, "SubState"), unit(system, "NRestarts")) == ("dead", "0")


def runs_as_its_user(system):
    # The simulator has a copy of its own, which upgrades do not prune.
    system.run("cp -a /opt/granaryd/. /srv/simulator")
    simulator = "/srv/simulator/bin/python /srv/simulator/bin/granaryd sim --dir /etc/granaryd"
    system.run(f"systemd-run --unit simulator --property UMask=007 {simulator}")
    wait_for(lambda: "Serving" in system.run("journalctl --unit simulator"))
    # Its links go through its own /proc entry, which is closed to other users.
    system.run('for port in /etc/granaryd/*.tty; do ln -sfn "$(readlink -f $port)" $port; done')
    system.run(f"sed -i /^state_dir/d {CONFIG}; chmod 640 {CONFIG}")
    took_s = timed_s(system, "systemctl start granaryd")
    sweep = next_sweep(system)
    assert sweep["temps_c"] and not sweep["faults"], sweep
    users = system.run(f"ps -o user:20= -p {main_pid(system)},{wire_pid(system)}").split()
    assert users == ["granaryd", "granaryd"], users
    system.run("mosquitto_sub -h 127.0.0.1 -t 'granaryd/+/+/sniff' -C 1 -W 90")
    system.run("granaryd alert list")
    return f"ready after {took_s:.1f} s"


def page_takes_a_password_and_makes_files(system):
    system.path("/srv/visit.py").write_text(VISIT)
    system.run(f"""
        install -m 640 -g granaryd /dev/null /etc/granaryd/web-password
        echo 'correct horse' >/etc/granaryd/web-password
        printf '[web]\\npassword_file = "web-password"\\n' >>{CONFIG}
        granaryd reload
    """)
    system.run("python3 /srv/visit.py")


def sandbox_lets_devices_through(system):
    """The unit's own settings around another program. The devices appear after it has started."""
    own_lines = re.compile(r"^(Exec\w+|Type|Restart|WatchdogSec)=.*\n", re.MULTILINE)
    text = own_lines.sub("", system.path("/etc/systemd/system/granaryd.service").read_text())
    text += "[Service]\nType=exec\nRemainAfterExit=yes\nExecStart=/usr/bin/python3 /srv/probe.py\n"
    system.path("/run/systemd/system/probe.service").write_text(text)
    system.path("/srv/probe.py").write_text(SANDBOX_PROBE)
    system.run(f"chmod 644 /srv/probe.py; systemctl start probe\n{PLUG_IN}")
    state = "systemctl show probe --value --property SubState"
    wait_for(lambda: system.run(state) != "running")
    assert system.run(state) == "exited", system.run("journalctl --unit probe")


def watchdog_ends_a_hang_of_the_main_process(system):
    return recover_from(system, "STOP", main_pid(system), "watchdog")


def watchdog_ends_a_hang_of_the_wire_process(system):
    return recover_from(system, "STOP", wire_pid(system), "watchdog")


def restarts_after_a_kill_of_the_main_process(system):
    return recover_from(system, "KILL", main_pid(system), "signal")


def restarts_after_a_kill_of_the_wire_process(system):
    return recover_from(system, "KILL", wire_pid(system), "exit-code")


def reload_keeps_the_old_config_if_the_new_is_bad(system):
    pid = main_pid(system)
    system.run(f"sed -i '1a no_such_key = 1' {CONFIG}")
    assert system.attempt("systemctl reload granaryd").returncode != 0
    next_sweep(system)
    system.run(f"sed -i 's/^no_such_key.*/timezone = \"Asia\\/Shanghai\"/' {CONFIG}")
    took_s = timed_s(system, "systemctl reload granaryd")
    assert json.loads(system.run("granaryd status --json"))["timezone"] == "Asia/Shanghai"
    assert main_pid(system) == pid
    return f"a good one takes {took_s:.1f} s"


def gpio_pump_stops_after_a_kill_and_a_hang(system):
    """On the simulated Pi, whose pins keep their level as a real one's do."""
    kit, override = "/var/lib/granaryd/kit", "/run/systemd/system/granaryd.service.d"
    program = "/srv/simulator/bin/python /srv/simulator/bin/granaryd"
    system.run(f"systemd-run --unit kit --uid granaryd {program} sim --kit --dir {kit}")
    wait_for(lambda: "Serving" in system.run("journalctl --unit kit"))
    system.run(f"cp -a {CONFIG} /srv/config; mkdir -p {override}")
    system.path(CONFIG).write_text(GPIO_CONFIG.replace("KIT", kit))
    system.path(f"{override}/kit.conf").write_text(
        f"[Service]\nEnvironment=PYTHONPATH={kit}/dev/.python\n"
    )
    system.run("systemctl daemon-reload; systemctl stop granaryd")
    check = f"umask 077; PYTHONPATH={kit}/dev/.python granaryd check"
    assert "Checking as granaryd" in system.run(check)
    times_s = []
    for signal_name in ("KILL", "STOP"):
        system.run("systemctl restart granaryd")
        wait_for(lambda: "sample pump" in system.run(f"{program} sim --do look --dir {kit}"))
        start_s = time.monotonic()
        system.run(f"kill -{signal_name} {main_pid(system)} {wire_pid(system)}")
        wait_for(lambda: "nothing" in system.run(f"{program} sim --do look --dir {kit}"))
        times_s.append(time.monotonic() - start_s)
        assert "Switched off: GPIO" in system.run("journalctl --unit granaryd --lines 5")
    system.run(f"systemctl stop granaryd kit; rm -r {override} {kit} /var/lib/granaryd/pins.json")
    system.run(f"cp -a /srv/config {CONFIG}; systemctl daemon-reload; systemctl start granaryd")
    return "off {:.1f} s after both processes are killed, {:.1f} s after both hang".format(*times_s)


def stops_cleanly(system):
    took_s = timed_s(system, "systemctl stop granaryd")
    assert unit(system, "Result") == "success", unit(system, "Result")
    system.run("systemctl start granaryd")
    return f"{took_s:.1f} s"


def upgrade_keeps_config_and_data(system):
    system.run("echo '# Edited.' >>/etc/mosquitto/conf.d/granaryd.conf")
    settings = "find /etc/granaryd /etc/mosquitto -type f -printf '%p %u:%g %m %T@\\n' | sort"
    settings_before, sweep_before = system.run(settings), next_sweep(system)
    system.run(INSTALL)
    previous = installed_version(system)
    took_s = timed_s(system, f"{INSTALL} --mosquitto")
    assert installed_version(system) in system.run(f"ps -o args= -p {main_pid(system)}")
    assert system.run("ls /opt/granaryd-versions").split() == ["2", "3", "previous"]
    assert system.run("readlink /opt/granaryd-versions/previous") == previous
    system.run("/opt/granaryd/bin/python -c 'import sklearn'")
    sweep = next_sweep(system)
    assert system.run(settings) == settings_before
    assert sweep["stream"] == sweep_before["stream"] and sweep["seq"] > sweep_before["seq"]
    return f"{took_s:.0f} s with --train kept"


def upgrade_that_cannot_be_built_changes_nothing(system):
    system.run("cp -a /srv/wheels /srv/partial; rm /srv/partial/onnxruntime-*")
    assert fail_to_upgrade(system, "/srv/partial/systemd/install", 1, "onnxruntime")


def upgrade_with_a_bad_config_changes_nothing(system):
    system.run(f"sed -i '1a no_such_key = 1' {CONFIG}")
    try:
        assert fail_to_upgrade(system, f"{INSTALL} --no-train", 2, "no_such_key")
    finally:
        system.run(f"sed -i /^no_such_key/d {CONFIG}")


def upgrade_that_does_not_start_is_undone(system):
    system.run("cp -a /srv/wheels /srv/bad; echo '# New.' >>/srv/bad/systemd/granaryd.service")
    with zipfile.ZipFile(max(system.path("/srv/bad").glob("granaryd-*.whl")), "a") as wheel:
        wheel.writestr("bad.pth", "import os; 'NOTIFY_SOCKET' in os.environ and os._exit(1)\n")
    fail_to_upgrade(system, "/srv/bad/systemd/install --no-train", 1, "Went back")


def upgrade_that_loses_its_terminal_is_undone(system):
    hang_up = f"""
        old=$(readlink /opt/granaryd)
        setsid {INSTALL} --no-train &
        while [ "$(readlink /opt/granaryd)" = "$old" ] && kill -0 $!; do sleep 0.1; done
        kill -HUP -$!
        wait $!
    """
    fail_to_upgrade(system, hang_up, 129, "Went back")


def checkout_upgrades_a_venv_made_by_hand(system):
    stream = next_sweep(system)["stream"]
    offline = "export PIP_NO_INDEX=1 PIP_FIND_LINKS='/srv/wheels /srv/build-tools'"
    system.run(f"""
        {offline}
        systemctl stop granaryd
        rm -r /opt/granaryd /opt/granaryd-versions /usr/local/bin/granaryd
        python3 -m venv --without-pip /opt/granaryd
        /opt/granaryd/bin/python "$(echo /srv/wheels/pip-*.whl)/pip" install granaryd
        systemctl start granaryd
    """)
    took_s = timed_s(system, f"{offline}; /srv/source/systemd/install")
    assert installed_version(system) == "/opt/granaryd-versions/1"
    assert next_sweep(system)["stream"] == stream
    go_back = "ln -sfn $(readlink /opt/granaryd-versions/previous) /opt/granaryd"
    system.run(f"{go_back}; systemctl restart granaryd")
    assert installed_version(system) == "/opt/granaryd-versions/0"
    next_sweep(system)
    return f"{took_s:.0f} s, and going back to it works"


def is_hardened(system):
    report = system.run("systemd-analyze security granaryd")
    exposure = float(re.search(r"Overall exposure level.*: ([\d.]+)", report)[1])
    assert exposure <= WORST_EXPOSURE, report
    assert not system.run("systemd-analyze verify granaryd.service")
    return f"exposure {exposure} of 10"


STEPS = (
    installs_offline,
    mosquitto_is_on_loopback_only,
    does_not_loop_without_a_config,
    runs_as_its_user,
    page_takes_a_password_and_makes_files,
    sandbox_lets_devices_through,
    is_hardened,
    watchdog_ends_a_hang_of_the_main_process,
    watchdog_ends_a_hang_of_the_wire_process,
    restarts_after_a_kill_of_the_main_process,
    restarts_after_a_kill_of_the_wire_process,
    reload_keeps_the_old_config_if_the_new_is_bad,
    gpio_pump_stops_after_a_kill_and_a_hang,
    stops_cleanly,
    upgrade_keeps_config_and_data,
    upgrade_that_cannot_be_built_changes_nothing,
    upgrade_with_a_bad_config_changes_nothing,
    upgrade_that_does_not_start_is_undone,
    upgrade_that_loses_its_terminal_is_undone,
    checkout_upgrades_a_venv_made_by_hand,
)
NEEDED_BY_THE_REST = (installs_offline, runs_as_its_user)


def gather(folder):
    """What the system finds under /srv."""
    source = export_last_commit(folder / "source")
    download_wheels(source, folder / "wheels", "--train", "--arch", platform.machine())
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
    require(debootstrap="debootstrap", git="git")
    steps = [each for each in STEPS if options.only in each.__name__ or each in NEEDED_BY_THE_REST]
    with booted(bootable_root(options.suite)) as system:
        with tempfile.TemporaryDirectory() as folder:
            gather(Path(folder))
            for each in Path(folder).iterdir():
                shutil.copytree(each, system.path("/srv") / each.name)
        print(system.run("echo $(systemctl --version | head -1), $(python3 --version)"), flush=True)
        sys.exit(not all(passes(step, system) for step in steps))


if __name__ == "__main__":
    main()
