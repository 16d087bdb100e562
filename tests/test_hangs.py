"""Real hangs: named pipes, a stopped terminal, endless loops and stopped processes."""

import contextlib
import os
import queue
import signal
import termios
import threading
import time

import psutil
import pytest

from granaryd.daemon.config.load import load_config
from granaryd.daemon.state_lock import lock_state_dir
from granaryd.daemon.wire.link import WireLink
from granaryd.daemon.wire.protocol import Inspect, Ping, Record, Setup, Sweep
from granaryd.drivers.readings import Fault
from granaryd.sim.ds18b20 import with_crc
from rig.header_nose import SAMPLE_PIN, HeaderNose
from rig.notifications import Notifications
from rig.programs import eventually

WATCHDOG_S = 1.5
CHIP = "28-00000bbb9b13"
DRIVER = """
import pathlib, time
from granaryd.drivers.device import Device

def wait_at(name):
    if (pipe := pathlib.Path(__file__).with_name(name)).exists():
        pipe.read_bytes()

wait_at("load.pipe")

class Driver(Device):
    bus_kinds, inputs = ("i2c",), {"t": "c"}
    def __init__(self, bus, settings):
        pass
    def read(self, channels):
        READ
        return {"t": 20.0}
    def notes(self):
        wait_at("notes.pipe")
        return {}
"""


def own_driver(site, read="pass"):
    (site.folder / "own.py").write_text(DRIVER.replace("READ", read))
    site.sections["bus.own"] = {"kind": "i2c"}
    site.sections["device.probe"] = {"bus": "own", "profile": "own.py"}
    site.layout("south", {"A": "probe:t"})


class Wire:
    def __init__(self, config, lock):
        self.results = queue.SimpleQueue()
        before = psutil.Process().children()
        self.link = WireLink(Setup.of(config), lock, self.results.put)
        (self.process,) = set(psutil.Process().children()) - set(before)

    def do(self, job):
        self.link.send(job)
        return self.results.get(timeout=30)


@pytest.fixture
def start_wire(paper_site, monkeypatch):
    with contextlib.ExitStack() as stack:

        def start():
            for name, value in {**paper_site.env, "WATCHDOG_USEC": "1000000"}.items():
                monkeypatch.setenv(name, value)
            config = load_config(paper_site.write())
            wire = Wire(config, stack.enter_context(lock_state_dir(config)))
            stack.callback(wire.link.close)
            return wire

        yield start


def test_a_hung_bus_is_an_alert_and_only_a_hung_process_stops_the_pings(site, broker):
    site.bin("north", "cables", {"A": 20.0})
    site.sections["bus.pins"] = {"kind": "w1", "path": "w1"}
    site.layout("south", {"A": f"pins:{CHIP}"})
    (chip := site.folder / "w1" / CHIP).mkdir(parents=True)
    os.mkfifo(chip / "w1_slave")
    heard = broker.subscribe()
    with contextlib.closing(Notifications(WATCHDOG_S)) as systemd:
        daemon = site.run(systemd.env)
        alert = heard.wait("system/alert", kind="bus_fault")
        assert "the driver of pins hangs" in alert["message"] and alert["bins"] == ["south"]
        assert len(heard.payloads("north/sweep")) >= 3
        assert "(kernel.py:" in daemon.log_path.read_text()

        (chip / "new").write_text(with_crc(bytes.fromhex("50014b467fff1010")).hex(" ") + " : YES")
        (chip / "new").replace(chip / "w1_slave")  # the calls that hang go on hanging
        heard.wait("south/sweep", temps_c={"A": 21.0})
        assert "READY=1" in systemd.news()
        broker.stop()
        eventually(lambda: "WATCHDOG=1" in systemd.news())

        daemon.wire_process().suspend()
        eventually(lambda: "is silent (stopped)" in daemon.log_path.read_text())
        systemd.news()
        assert daemon.process.wait(20) == 1
        assert "WATCHDOG=1" not in systemd.news()


def test_a_hung_main_loop_ends_with_its_cause_even_without_systemd(site):
    own_driver(site)
    daemon = site.run({"WATCHDOG_USEC": str(round(WATCHDOG_S * 1e6))})
    eventually(lambda: "Watching" in daemon.log_path.read_text())
    os.mkfifo(site.folder / "load.pipe.new")
    eventually(lambda: daemon.wire_process().num_threads() > 3)  # it has loaded the driver
    (site.folder / "load.pipe.new").rename(site.folder / "load.pipe")
    daemon.process.send_signal(signal.SIGHUP)
    assert daemon.process.wait(20) == 1
    assert "wait_at (own.py" in daemon.log_path.read_text().partition("main loop has hung")[2]


def test_a_job_that_hangs_outside_any_call_ends_the_process(paper_site, start_wire, capfd):
    own_driver(paper_site)
    os.mkfifo(paper_site.folder / "notes.pipe")
    assert start_wire().do(Sweep("south")) is None
    assert "Sweep(bin='south') has hung in" in capfd.readouterr().err


def test_neither_a_slow_read_nor_a_long_sniff_is_a_hang(paper_site, start_wire):
    own_driver(paper_site, "for _ in range(7): time.sleep(0.5); self.advanced_at_s = time.time()")
    HeaderNose(paper_site, "mcp3008", sample_s=6)
    wire = start_wire()
    wire.link.send(Record("main", "north"))
    assert wire.do(Sweep("south")).readings == {"A": 20.0}
    inspected, recorded = sorted([wire.do(Inspect(["adc"], False)), wire.results.get()], key=str)
    assert (inspected.surveys["adc"].failure, recorded.failure) == ("", "")


def test_a_driver_in_an_endless_loop_is_stopped(paper_site, start_wire):
    own_driver(paper_site, "while True: time.sleep(0.01); open(__file__ + '.alive', 'w').close()")
    swept = start_wire().do(Sweep("south"))
    assert swept.buses == {"own": "the driver of probe hangs"}
    time.sleep(0.2)
    (sign := paper_site.folder / "own.py.alive").unlink()
    time.sleep(0.2)
    assert not sign.exists()


def test_a_stopped_terminal_is_a_dead_bus(paper_site, start_wire):
    paper_site.bin("north", "cables", {"A": 20.0})
    wire = start_wire()
    termios.tcflow(paper_site.lines["cables"]._far_end, termios.TCOOFF)
    assert wire.do(Sweep("north")).readings == {"A": Fault.BUS_DOWN}


def test_gpio_that_hangs_with_a_pump_on_ends_the_process(paper_site, start_wire, capfd):
    nose, release = HeaderNose(paper_site, "mcp3008", sample_s=1), threading.Event()
    wire = start_wire()
    wire.do(Record("main", "north"))
    nose.header._before_change = release.wait  # the lease's own thread meets it
    time.sleep(2)
    wire.do(Sweep("north"))
    while wire.results.get(timeout=30):
        pass
    release.set()
    assert f"GPIO hangs while gpio:{SAMPLE_PIN} is on" in capfd.readouterr().err


def test_a_stopped_wire_process_blocks_no_sender(paper_site, start_wire):
    paper_site.bin("north", "cables", {"A": 20.0})
    wire = start_wire()
    wire.do(Ping())
    wire.process.suspend()
    assert wire.do(Inspect(["more than a socket holds"] * 10**5, False)) is None
    assert not wire.process.is_running()
