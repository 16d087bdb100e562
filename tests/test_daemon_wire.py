"""The installed daemon on simulated wires that fail."""

import math
import signal
import sqlite3
import time
from datetime import datetime

import numpy as np
import psutil
import pytest

from granaryd.sim.devices import XyMd02
from rig.programs import eventually, granaryd
from rig.site import smell


def test_a_dead_collector_is_one_alert_and_comes_back(site, broker):
    first, _ = site.bin("north", "cables", {f"S{n}": 20.0 for n in range(16)})
    first.powered = False
    heard = broker.subscribe()
    site.run()
    assert heard.wait("north/alert")["sensors"] == [f"S{n}" for n in range(8)]
    assert "north-0:0 does not reply" in heard.wait("north/alert")["message"]
    sweep = heard.wait_more("north/sweep", 1)
    assert (sweep["faults"]["S0"], sweep["temps_c"]["S8"]) == ("no_reply", 20.0)
    first.powered = True
    heard.wait("north/alert", state="cleared")
    assert heard.told() == ["sensor_fault raised", "sensor_fault cleared"]


def test_a_silent_bus_holds_up_no_other(site, broker, toy):
    site.bin("north", "good", {"A": 20.0})
    site.bin("south", "bad", {"A": 20.0})[0].powered = False
    site.nose("main", toy.channels, {"north": smell(toy.sound)}, "bad", "good").adc.powered = False
    site.sections["bus.bad"]["timeout_s"] = 5
    heard = broker.subscribe()
    site.run()
    heard.wait("north/sweep", 4)
    assert heard.payloads("south/sweep") == []


def test_bins_take_turns_on_one_shared_bus_and_a_model_arrives_live(site, broker, toy):
    site.bin("north", "only", {"A": 20.0})
    site.bin("south", "only", {"A": 20.0})
    smells = {"north": smell(toy.sound), "south": smell(toy.spoiled)}
    site.nose("main", toy.channels, smells, "only", "only")
    heard = broker.subscribe()
    site.run()
    prediction = heard.wait("north/prediction/mould")
    assert prediction["value"] is None
    assert "No site model" in prediction["why"]
    installed = granaryd("model", "install", toy.model, "--config", site.write())
    assert "from the next sniff" in installed.stdout
    assert heard.wait("south/alert")["kind"] == "mould"
    assert heard.wait("north/prediction/mould", value="sound")["basis"] == "site"
    heard.wait("north/sniff", 2)  # an event follows its retained verdict
    sniffs = heard.events("sniff")
    assert [each["bin"] for each in sniffs[:3]] == ["north", "south", "north"]
    assert sniffs[0]["samples"] + sniffs[0]["missed_samples"] == 40
    assert sniffs[0]["features"]["a"]["stable"] == pytest.approx(0.29, abs=0.02)
    assert [each["bin"] for each in heard.events("alert")] == ["south"]
    assert len(heard.payloads("north/sweep")) >= 3
    db = sqlite3.connect(site.folder / "state" / "store.sqlite")
    (packed,) = db.execute("SELECT sample FROM sniffs ORDER BY seq").fetchone()
    assert np.nanmin(np.frombuffer(packed, "<f4").reshape(40, 4)[:, 1]) == pytest.approx(22.3, 0.02)


def test_an_open_channel_gets_no_verdict_and_is_named(site, broker, toy):
    spoiled = smell(toy.spoiled)
    site.nose("main", toy.channels, {"north": lambda time_s: [*spoiled(time_s)[:2], math.inf]})
    granaryd("model", "install", toy.model, "--config", site.write(), check=True)
    heard = broker.subscribe()
    site.run()
    assert heard.wait("system/alert")["sensors"] == ["c"]
    assert heard.told() == ["sensor_fault raised"]
    assert {each["quality"] for each in heard.events("sniff")} == {"open"}
    assert {each["value"] for each in heard.payloads("north/prediction/mould")} == {None}


def test_a_dead_adc_is_a_bus_fault_and_no_air_is_drawn(site, broker, toy):
    nose = site.nose("main", toy.channels, {"north": smell(toy.sound)}, "gas", "cables")
    nose.adc.powered = False
    drawn, answer = [], nose.relays.answer
    nose.relays.answer = lambda *words: drawn.append(words[1] == 0x0201) or answer(*words)
    heard = broker.subscribe()
    site.run()
    assert heard.wait("north/sniff", 4)["quality"] == "device_fault"
    assert heard.told() == ["bus_fault raised"]
    assert not any(drawn)
    nose.adc.powered = True
    heard.wait("north/sniff", quality="ok")


def test_a_valve_that_sticks_open_stops_the_sniffing(site, broker, toy):
    nose = site.nose("main", toy.channels, {"north": smell(toy.sound), "south": smell(toy.sound)})
    is_on = nose.relays.is_on
    nose.relays.is_on = lambda channel: channel == 2 or is_on(channel)
    heard = broker.subscribe()
    site.run()
    alert = heard.wait("system/alert")
    assert (alert["kind"], alert["severity"]) == ("output_fault", "critical")
    assert "output 2 stays on" in alert["message"]
    heard.wait_more("north/sniff", 4)
    assert heard.told() == ["output_fault raised"]
    assert nose.pumps_on() == [2]


def test_a_pump_that_stops_during_the_sample_gets_no_verdict(site, broker, toy):
    nose = site.nose("main", toy.channels, {"north": smell(toy.sound)})
    heard = broker.subscribe()
    site.run()
    eventually(lambda: nose.pumps_on() == [1])
    reads = len(nose.reads_s)
    eventually(lambda: len(nose.reads_s) > reads + 5)
    nose.relays.on_until_s[1] = 0
    sniff = heard.wait("north/sniff")
    assert sniff["quality"] == "device_fault"
    assert sniff["samples"] > 0


def test_a_sweep_that_waited_for_a_sniff_has_its_oldest_readings_time(site, broker, toy):
    site.bin("north", "cables", {"A": 20.0})
    nose = site.nose("main", toy.channels, {"north": smell(toy.sound)}, sample_s=6, warm_up_s=1.5)
    site.device("roof", "gas", "xy-md02", XyMd02(lambda: (20.0, 50.0)))
    site.sections["bin.north.air"] = {"headspace_c": "roof:temp_c"}
    heard = broker.subscribe()
    site.run()
    eventually(lambda: nose.pumps_on() == [1])
    sweep, sniff = heard.wait_more("north/sweep", 1), heard.wait("north/sniff")
    sweep_at, sniff_at = (datetime.fromisoformat(each["time"]) for each in (sweep, sniff))
    assert (sniff_at - sweep_at).total_seconds() > 4


def test_start_forces_our_outputs_off_and_leaves_others_alone(site, toy):
    nose = site.nose("main", toy.channels, {"north": smell(toy.sound)}, warm_up_s=1800)
    nose.relays.on_until_s = [math.inf] * 8
    site.run()
    eventually(lambda: nose.pumps_on() == [2, 3, 4, 5, 6, 7])


@pytest.mark.parametrize("number", [signal.SIGTERM, signal.SIGINT, signal.SIGKILL])
def test_pumps_stop_with_the_daemon(site, toy, number):
    nose = site.nose("main", toy.channels, {"north": smell(toy.sound)}, sample_s=600)
    daemon = site.run()
    eventually(lambda: nose.pumps_on() == [1])
    child = daemon.wire_process()
    daemon.process.send_signal(number)
    eventually(lambda: nose.pumps_on() == [])
    assert daemon.process.wait(20) == (-number if number == signal.SIGKILL else 0)
    eventually(lambda: not child.is_running() or child.status() == psutil.STATUS_ZOMBIE)


def test_pumps_stop_by_themselves_when_both_processes_are_killed(site, toy):
    nose = site.nose("main", toy.channels, {"north": smell(toy.sound)})
    daemon = site.run()
    eventually(lambda: nose.pumps_on() == [1])
    daemon.kill()
    assert nose.relays.on_until_s[1] - time.monotonic() <= 2 + 3
    eventually(lambda: nose.pumps_on() == [])


def test_a_second_daemon_is_refused(site, broker):
    site.bin("north", "cables", {"A": 20.0})
    heard = broker.subscribe()
    site.run()
    heard.wait("north/sweep")
    second = granaryd("run", "--config", site.write())
    assert second.returncode == 2
    assert "another daemon" in second.stderr
    assert heard.payloads("status") == ["online"]


def test_a_stop_signal_does_not_kill_a_wire_process_that_is_still_starting(site, broker):
    site.bin("north", "cables", {"A": 20.0})
    heard, daemon = broker.subscribe(), site.run()
    eventually(lambda: "Watching" in daemon.log_path.read_text())
    daemon.wire_process().terminate()
    heard.wait("north/sweep", timeout_s=15)
    assert daemon.stop() == 0
