"""scan, init, map, check and status, as a new user runs them."""

import contextlib
import json
import os
import re
import signal
import subprocess
import time

import pytest

from granaryd.daemon.config.load import load_config
from granaryd.sim import serial_masters
from granaryd.sim.devices import (
    AnalogInput8,
    CableCollector,
    R4dcb08,
    RelayBoard,
    Scd30,
    SenseairS8,
    XyMd02,
)
from granaryd.sim.ds18b20 import Ds18b20
from granaryd.sim.microcontroller import Microcontroller
from granaryd.sim.modbus import Device, Line
from granaryd.sim.modbus_tcp import Gateway
from granaryd.sim.one_wire import OneWire
from rig.header_nose import PURGE_PIN, SAMPLE_PIN, SIREN_PIN, HeaderNose
from rig.programs import GRANARYD, Daemon, eventually, granaryd


@contextlib.contextmanager
def started(*arguments, env=None):
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "stderr": subprocess.STDOUT}
    with subprocess.Popen([GRANARYD, *arguments], env=env, text=True, **pipes) as process:
        try:
            yield process
        finally:
            process.terminate()


def play_map(options, env, warm, answer="y\n"):
    """Warms whatever `map` asks for, and gives one answer to all else. Returns all that it said."""
    said = ""
    with started("map", *options, env=env) as process:
        process.stdin.write(answer * 9)
        process.stdin.flush()
        for line in process.stdout:
            said += line
            if asked := re.search(r"Warm (\w+),", line):
                warm(asked[1])
        assert process.wait() == 0, said
    return said


@pytest.mark.long
@pytest.mark.trial
def test_from_a_box_of_parts_to_a_test_alert(tmp_path, broker):
    with started("sim", "--kit", "--dir", tmp_path / "kit") as sim:
        assert "simulated" in sim.stdout.readline()
        exports = re.findall(r"export (\w+)=(.*)", (tmp_path / "kit" / "enter").read_text())
        env = os.environ | dict(exports)

        def run(*arguments, **options):
            done = granaryd(*arguments, env=env, **options)
            assert done.returncode == 0, done.stdout + done.stderr
            return done.stdout

        def warm(sensor):
            run("sim", "--do", f"warm {sensor}")

        site = ["", "farm", broker.url, "", "north", "wheat", "flat", 9, 9, "", 6, "", "", ""]
        air, nose = ["outdoors", "", ""], ["", "", "", "", "", "", "", "", "high", ""]
        run("init", input="".join(f"{each}\n" for each in [*site, *air, *nose, "y", "", "y", ""]))
        assert "granaryd map" in granaryd("run", env=env).stderr
        assert play_map([], env, warm).count("Warm ") == 3 + 4  # three cables are numbered
        heard = broker.subscribe()
        assert "failed: 0" in run("check", "--draw-air", "--test-alert")
        assert heard.wait("system/alert", state="cleared")["seq"] is None

        config = tmp_path / "kit/etc/granaryd/granaryd.toml"
        config.write_text(config.read_text().replace("# sweep_every_s = 600", "sweep_every_s = 1"))
        daemon = Daemon(config, env)
        try:
            assert heard.wait("north/sweep")["faults"] == {}
            assert "The broker passed it on" in run("check", "--test-alert")
            assert heard.wait("system/alert", 3)["seq"] > 1
            eventually(lambda: "siren" in run("sim", "--do", "look"))
            eventually(lambda: "nothing" in run("sim", "--do", "look"))

            run("sim", "--do", "replace B")
            assert "has taken it up" in play_map(["--replace", "b"], env, warm)
            run("sim", "--do", "reverse D")
            run("map", "--reverse", "D")
            for sensor in ("B3", "D2"):
                run("sim", "--do", f"heat {sensor}")
            eventually(lambda: set(heard.events("alert")[-1]["sensors"]) == {"B3", "D2"})
            assert re.search(r"bin north +critical +16 of 16 sensors", run("status"))
        finally:
            daemon.kill()


def scanned(*arguments):
    return [json.loads(line) for line in granaryd("scan", "--json", *arguments).stdout.splitlines()]


def test_scan_names_what_is_on_each_port_and_changes_nothing(paper_site):
    class Stranger(Device):
        pass

    folder, relays = paper_site.folder, RelayBoard(time.monotonic)
    relays.on_until_s[3] = float("inf")
    s8, scd30 = SenseairS8(lambda: 500), Scd30(lambda: (500, 20, 50), time.monotonic)
    devices = [R4dcb08(lambda: [20.0]), XyMd02(lambda: (5, 50)), XyMd02(lambda: (5, 50), 100)]
    devices += [AnalogInput8(lambda: [1.2] * 8), relays, Stranger()]
    line = Line(folder / "a", dict(enumerate(devices, 1)), 19200)
    line.echoes, chip = True, Ds18b20(1, lambda: 20.0)
    ports = [
        line,
        Line(folder / "b", {0xFE: s8}, 9600),
        Line(folder / "c", {0x61: scd30}, 19200),
        serial_masters.Ds9097(folder / "d", OneWire([chip])),
        serial_masters.Ds2480b(folder / "e", OneWire([chip])),
        Microcontroller(folder / "f", lambda: [1.0] * 8),
        Line(folder / "g", {}),
    ]
    places = [paper_site.plug(port).link for port in ports]
    gateway = paper_site.plug(Gateway({2: CableCollector(lambda: [20.0] * 30)}))
    places += [f"tcp://127.0.0.1:{gateway.port}", folder / "missing"]
    found = scanned("--addresses", "1-6", "--baud", 9600, "--baud", 19200, *places)
    assert [(bus["kind"], [each["profile"] for each in bus["devices"]]) for bus in found] == [
        ("modbus", ["r4dcb08", "xy-md02", "md02", "waveshare-ai8", "waveshare-relay", None]),
        ("modbus", ["senseair-s8"]),
        ("modbus", ["scd30"]),
        ("ds9097", []),
        ("ds2480b", []),
        ("serial", ["text-lines"]),
        (None, []),
        ("modbus-tcp", [None]),
        (None, []),
    ]
    assert found[0]["keys"] == {"port": str(line.link), "baud": 19200, "echo": True}
    assert found[3]["temps_c"] == found[4]["temps_c"] == {chip.name: 20.0}
    assert "No such file" in found[-1]["notes"][0]
    assert (s8.writes, scd30.writes, chip.settings) == (0, 0, chip.eeprom)
    assert [relays.is_on(channel) for channel in range(8)] == [n == 3 for n in range(8)]


@pytest.fixture
def bare_root(tmp_path, monkeypatch):
    monkeypatch.setenv("GRANARYD_ROOT", str(tmp_path))
    return tmp_path


def test_init_asks_again_after_a_wrong_answer_and_never_overwrites(cli, bare_root):
    site = ["My Farm", "farm", "http://x", "", "0", "2"]
    first = [
        "system",
        "silo",
        "maize",
        "oval",
        "round",
        "nan",
        "12,5",
        "",
        "10",
        "",
        "",
        "9",
        "1.2",
    ]
    second = ["silo", "shed", "paddy", "flat", "59", "19", "52", "6", "8", "0.3", "0.75"]
    assert cli("init", typed=site + first + second).status == 0
    config = load_config(path := bare_root / "etc/granaryd/granaryd.toml", allow_unmapped=True)
    assert (config.top.id, config.bins["shed"].default_crop) == ("farm", "paddy")
    assert (len(config.layouts["silo"]), len(config.layouts["shed"])) == (5 * 7, 416)
    assert (config.layouts["silo"]["A7"].x_m, config.layouts["silo"]["A7"].depth_m) == (6.25, 7.7)
    assert path.stat().st_mode & 0o777 == 0o640
    before = path.read_bytes()
    assert (cli("init").status, path.read_bytes()) == (2, before)


def test_an_init_that_is_broken_off_writes_nothing(cli, bare_root):
    assert cli("init", typed=["farm", "", "1", "silo"]).status == 1
    assert list((bare_root / "etc/granaryd").iterdir()) == []


def test_init_sets_up_an_spi_nose_with_a_relay_board(bare_root, paper_site):
    paper_site.header(**{"spidev0.0": None})
    devices = {1: CableCollector(lambda: [20.0] * 30), 2: RelayBoard(time.monotonic)}
    paper_site.plug(Line(bare_root / "dev/serial/by-id/usb-A", devices))
    site = ["", "nonesuch", "r4dcb08", "", "", "", "", "wheat", "round", 4, "", 3, "", "", ""]
    nose = ["mcp3208", "", "y", "a - b", "", "", "none", "", "", "0 1", "", "y", "2", "", "n"]
    typed = "".join(f"{each}\n" for each in site + nose)
    done = granaryd("init", "--addresses", "1-2", input=typed, env=os.environ | paper_site.env)
    assert done.returncode == 0, done.stdout + done.stderr
    config = load_config(bare_root / "etc/granaryd/granaryd.toml", allow_unmapped=True)
    assert config.devices["collector"].settings["profile"] == "r4dcb08"
    assert config.noses["main"].channels == {"a": "adc:0", "b": "adc:2"}
    assert (config.bins["bin-1"].sample, config.top.siren) == (("relays:2", "relays:3"), "relays:7")


def test_map_works_on_a_collectors_channels(paper_site):
    paper_site.bin("north", "cables", temps_c := {"first": 20.0, "second": 20.0, "third": 20.0})
    paper_site.layout("north", {"A1": "", "A2": "north-0:1", "A3": ""})
    places = {"A1": "third", "A3": "first"}
    said = play_map(
        ["--config", paper_site.write()], None, lambda each: temps_c.update({places[each]: 30.0})
    )
    assert "Warm A2" not in said
    assert list(load_config(paper_site.write()).columns("north").values()) == [
        *("north-0:2", "north-0:1", "north-0:0")
    ]


def test_map_says_so_when_no_sensor_is_left_to_find(paper_site):
    paper_site.bin("north", "cables", {"only": 20.0})
    paper_site.layout("north", {"A1": "north-0:0", "A2": ""})
    done = granaryd("map", "--config", paper_site.write())
    assert (done.returncode, "Is this cable plugged in?" in done.stdout) == (1, True)


def checked(site, *options):
    done = granaryd(
        "check", "--json", "--config", site.write(), *options, env=os.environ | site.env
    )
    outcomes = [json.loads(line) for line in done.stdout.splitlines()]
    assert done.returncode == any(each["state"] == "failed" for each in outcomes), done.stderr
    return outcomes


def test_check_names_each_failure_and_its_cure(site, broker):
    site.bin("north", "cables", {"A": 20.0, "B": None, "C": 85.0})
    site.device("roof", "cables", "xy-md02", XyMd02(lambda: (20, 50))).powered = False
    site.bin("south", "lost", {"A": 20.0})
    site.lines["lost"].unplug()
    nose = HeaderNose(site, "ads1115")
    nose.fixed_v, nose.header.held_at = {0: 0.0}, {PURGE_PIN: 0}
    (site.folder / "state/models").mkdir(parents=True)
    (site.folder / "state/models/mould-main.onnx").write_text("damaged")
    broker.stop()
    failures = [each for each in checked(site) if each["state"] == "failed"]
    expected = [
        ("broker", "refused.*Start it"),
        ("model main", "mould-main.onnx"),
        ("bus lost", "is not there.*Plug"),
        ("device roof", "did not reply.*address"),
        ("device south-0", "No such file"),
        ("bin north", "B: .*has no sensor.*cable"),
        ("bin north", "C: .*power-on.*supply"),
        ("bin south", "Not read: A"),
        ("nose main", "Channel a reads no voltage.*heater"),
        ("nose main", "output 17 is off"),
    ]
    assert [each["subject"] for each in failures] == [subject for subject, _ in expected]
    for each, (_, pattern) in zip(failures, expected, strict=True):
        assert re.search(pattern, f"{each['words']} {each['cure']}"), each


def test_check_draws_a_bins_air_and_sounds_the_siren_only_when_told(site):
    nose, seen = HeaderNose(site, "mcp3208"), set()
    site.top["siren"] = f"gpio:{SIREN_PIN}"
    nose.header._before_change = lambda: seen.update(nose.header.levels.items())
    assert "failed" not in {each["state"] for each in checked(site)}
    assert (PURGE_PIN, 1) in seen
    assert not seen & {(SAMPLE_PIN, 0), (SIREN_PIN, 1)}
    checked(site, "--draw-air", "--test-alert")
    assert seen >= {(SAMPLE_PIN, 0), (SIREN_PIN, 1)}
    assert nose.header.levels == {PURGE_PIN: 0, SAMPLE_PIN: 1, SIREN_PIN: 0}


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGQUIT, signal.SIGTSTP, signal.SIGKILL])
def test_an_interrupted_check_leaves_no_pump_on(site, number):
    nose = HeaderNose(site, "mcp3208")
    env = os.environ | site.env
    command = [GRANARYD, "check", "--draw-air", "--config", site.write()]
    with subprocess.Popen(command, env=env, cwd=site.folder, process_group=0) as check:
        eventually(nose.is_sampling)
        os.killpg(check.pid, number)
        if number == signal.SIGKILL:
            eventually(lambda: granaryd("off", "--config", site.write(), env=env).returncode == 0)
        eventually(lambda: not nose.is_sampling())
        check.kill()


def test_check_notices_an_adc_that_stands_still(site):
    HeaderNose(site, "ads1115").fixed_v = dict.fromkeys(range(8), 2.14)
    assert "Never changed: a, b, c" in str(checked(site))


def test_a_test_alert_that_the_broker_drops_has_failed(site, broker):
    site.bin("north", "cables", {"A": 20.0})
    (acl := site.folder / "acl").write_text("topic read #\n")
    broker.stop()
    broker.settings += f"acl_file {acl}\n"
    broker.start()
    outcome = checked(site, "--test-alert")[-1]
    assert (outcome["subject"], outcome["state"]) == ("test alert", "failed")


def test_map_questions_a_cable_that_counts_the_other_way(paper_site):
    tree, temps_c = paper_site.w1(), {f"{c}{n}": 20.0 for c in "AB" for n in (1, 2, 3)}
    rows = ["sensor,x_m,y_m,depth_m,source"]
    for x_m, cable in enumerate("AB", 1):
        names = [f"{cable}{point}" for point in (1, 2, 3)]
        rows += [f"{name},{x_m},0,{name[1]}," for name in names]
        tree.add_master(
            [
                Ds18b20(int(name, 16), lambda name=name: temps_c[name], (int(name[1]), x_m))
                for name in names
            ]
        )
    paper_site.layout("north", {})
    (paper_site.folder / "north.csv").write_text("\n".join(rows))
    held = iter(["A1", "B3", "B1"])  # the bottom one, by mistake
    options = ["--config", paper_site.write()]
    said = play_map(options, None, lambda _: temps_c.update({next(held): 30.0}), "\n")
    assert said.count("count the other way") == 1
    sources = load_config(paper_site.write()).columns("north")
    assert sources == {name: f"pins:28-{int(name, 16):012x}" for name in temps_c}
