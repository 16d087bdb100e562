"""The unit's sandbox, and its answer to hangs, kills, reloads and stops."""

import json
import re
import time

from service_steps.unit import (
    CONFIG,
    STATE,
    drop_in,
    main_pid,
    next_sweep,
    timed_s,
    unit,
    wait_for,
    wire_pid,
)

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
    kit = f"{STATE}/kit"
    program = "/srv/simulator/bin/python /srv/simulator/bin/granaryd"
    system.run(f"systemd-run --unit kit --uid granaryd {program} sim --kit --dir {kit}")
    wait_for(lambda: "Serving" in system.run("journalctl --unit kit"))
    times_s = []
    with drop_in(system, f"Environment=PYTHONPATH={kit}/dev/.python"):
        system.path(CONFIG).write_text(GPIO_CONFIG.replace("KIT", kit))
        check = f"umask 077; PYTHONPATH={kit}/dev/.python granaryd check"
        assert "Checking as granaryd" in system.run(check)
        for signal_name in ("KILL", "STOP"):
            system.run("systemctl restart granaryd")
            wait_for(lambda: "sample pump" in system.run(f"{program} sim --do look --dir {kit}"))
            start_s = time.monotonic()
            system.run(f"kill -{signal_name} {main_pid(system)} {wire_pid(system)}")
            wait_for(lambda: "nothing" in system.run(f"{program} sim --do look --dir {kit}"))
            times_s.append(time.monotonic() - start_s)
            assert "Switched off: GPIO" in system.run("journalctl --unit granaryd --lines 5")
        system.run(f"systemctl stop granaryd kit; rm -r {kit} {STATE}/pins.json")
    return "off {:.1f} s after both processes are killed, {:.1f} s after both hang".format(*times_s)


def stops_cleanly(system):
    took_s = timed_s(system, "systemctl stop granaryd")
    assert unit(system, "Result") == "success", unit(system, "Result")
    system.run("systemctl start granaryd")
    return f"{took_s:.1f} s"


def is_hardened(system):
    report = system.run("systemd-analyze security granaryd")
    exposure = float(re.search(r"Overall exposure level.*: ([\d.]+)", report)[1])
    assert exposure <= WORST_EXPOSURE, report
    assert not system.run("systemd-analyze verify granaryd.service")
    return f"exposure {exposure} of 10"
