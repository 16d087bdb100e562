"""Timelines through the monitor and its store: readings in, alerts and silence out."""

import json
import sqlite3

import numpy as np
import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from granaryd.daemon.wire.protocol import Recorded
from granaryd.drivers.readings import Fault
from rig.timeline import Timeline

GONE = Fault.NO_SENSOR


@pytest.fixture
def line(paper_site, toy):
    for name in ("north", "south"):
        paper_site.bin(name, "cables", dict.fromkeys("ABCD"), sweep_every_s=600)
    paper_site.nose("main", toy.channels, {"north": None, "south": None})
    paper_site.sections["bin.north"]["sniff_every_s"] = 3600
    return Timeline(paper_site, toy)


def test_the_whole_life_of_an_alert(line, toy):
    line.sniff(toy.sound)
    assert line.series(41.0, 41.0, 42.0) == ["", "over_temperature raised", ""]
    assert line.retained("north/active")[0]["evidence"]["temps_c"] == {"A": 42.0}
    assert line.series(46.0) == ["over_temperature escalated"]
    assert line.series(*[46.0] * 6) == [""] * 5 + ["over_temperature repeated"]
    assert line.acknowledge() == ["over_temperature acknowledged"]
    assert line.acknowledge() == []
    assert not any(line.series(*[46.0] * 20))
    assert line.retained("north/state")[0]["status"] == "critical"
    assert line.series(30.0, 30.0, 30.0) == ["", "", "over_temperature cleared"]
    assert len({each["id"] for each in line.alerts}) == 1
    assert line.retained("north/active") == []
    line.sniff(toy.sound)
    assert line.retained("north/state")[0]["status"] == "ok"


def test_a_warning_does_not_repeat(line):
    assert [each for each in line.series(*[41.0] * 30) if each] == ["over_temperature raised"]


def test_a_lone_spike_raises_nothing_but_is_not_called_ok(line, toy):
    line.sniff(toy.sound)
    assert line.series(70.0) == [""]
    assert line.retained("north/state")[0]["status"] == "unsure"
    assert not any(line.series(20.0, 20.0, 70.0, 20.0))


def test_hovering_at_the_limit_is_one_alert(line):
    assert [each for each in line.series(*[40.1, 39.9] * 50) if each] == ["over_temperature raised"]


def test_a_fault_that_keeps_returning_stops_flapping(line):
    told = [each for each in line.series(*([GONE] * 3 + [20.0] * 4) * 20) if each]
    assert told == ["sensor_fault raised", "sensor_fault cleared", "sensor_fault raised"]
    assert line.alerts[0]["id"] != line.alerts[2]["id"]


def test_a_dead_sensor_never_clears_the_heat_that_it_saw(line):
    told = [each for each in line.series(42.0, 42.0, *[GONE] * 20) if each]
    assert told == ["over_temperature raised", "sensor_fault raised"]
    assert any("A last read 42.0" in each["message"] for each in line.retained("north/active"))


def test_a_new_sensor_undoes_an_acknowledgement_and_the_worst_comes_first(line):
    line.series(41.0, 41.0)
    line.acknowledge()
    line.sweep(A=41.0, C=43.0)
    assert line.sweep(A=41.0, C=43.0) == ["over_temperature escalated"]
    assert (line.alerts[-1]["sensors"], line.alerts[-1]["acknowledged"]) == (["C", "A"], False)


def test_the_power_on_value_is_a_fault_but_a_fire_passes_through_85(line):
    assert line.series(85.0, 85.0, 85.0) == ["", "", "sensor_fault raised"]
    line.sweep(B=70.0)
    assert line.sweep(B=85.0) == ["over_temperature raised"]


def test_a_dead_bus_is_one_alert_for_all_its_bins(line):
    told = []
    for _ in range(4):
        for name in ("north", "south"):
            told += line.sweep(name, why_down="no device replies")
            told += line.record(Recorded("main", name, None, "relays: did not reply", True))
    assert told == ["bus_fault raised"]
    assert (line.alerts[0]["bin"], line.alerts[0]["bins"]) == ("system", ["north", "south"])
    assert line.retained("south/state")[0]["status"] == "warning"
    assert line.sweep(why_down="no device replies") == []
    assert line.sweep(why_down="no device replies") == []
    assert line.sweep(why_down="no device replies") == ["bus_fault escalated"]


def test_a_restart_raises_nothing_twice_and_forgets_nothing(line):
    line.series(46.0, 46.0)
    line.acknowledge()
    assert line.restart() == []
    assert not any(line.series(*[46.0] * 10))
    assert [each["acknowledged"] for each in line.retained("north/active")] == [True]


def test_heat_that_keeps_rising_is_told_again_after_an_acknowledgement(line):
    line.series(46.0, 46.0)
    line.acknowledge()
    assert line.series(49.0, 39.5, 49.0, 51.0) == ["", "", "", "over_temperature escalated"]


def test_a_hot_sensor_that_then_dies_raises_the_alert(line):
    assert line.series(30.0, 95.0, GONE) == ["", "", "over_temperature raised"]
    assert line.alerts[0]["severity"] == "critical"


def test_renaming_a_hot_sensor_is_no_all_clear(line):
    line.series(46.0, 46.0)
    layout = line.site.folder / "north.csv"
    layout.write_text(layout.read_text().replace("A,", "Z,"))
    assert line.restart() == ["over_temperature cleared"]
    assert "No longer watched" in line.alerts[-1]["message"]


def test_a_bin_is_unsure_until_its_nose_has_sniffed(line, toy):
    line.sweep()
    assert line.retained("north/state")[0]["status"] == "unsure"
    line.sniff(toy.sound)
    assert line.retained("north/state")[0]["status"] == "ok"
    for _ in range(13):  # and again once its sniffs have stopped
        line.sweep()
    assert line.retained("north/state")[0]["status"] == "unsure"


def test_a_lasting_shift_of_the_baseline_costs_one_sniff(line, toy):
    line.sniff(toy.sound)
    told = [line.sniff(toy.spoiled, gain=0.6) for _ in range(2)]
    assert told == [[], ["mould raised"]]


def test_removing_a_bin_withdraws_its_alerts_and_topics(line):
    line.series(46.0, 46.0)
    del line.site.sections["bin.north"]
    assert line.restart() == ["over_temperature cleared"]
    assert "removed from the config" in line.alerts[-1]["message"]
    assert line.retained("north/") == []


def test_mould_clears_only_on_good_sniffs_of_sound_air(line, toy):
    assert line.sniff(toy.sound) == []
    told = [line.sniff(toy.spoiled) for _ in range(3)]
    assert told == [["mould raised"], [], ["mould escalated"]]
    line.acknowledge()
    assert [line.sniff((0, 0, 0)) for _ in range(3)] == [[], [], ["sensor_fault raised"]]
    (prediction,) = line.retained("north/prediction")
    assert prediction["value"] is None
    assert "No sensor responded" in prediction["why"]
    told = [line.sniff(toy.sound) for _ in range(3)]
    assert told == [[], [], ["sensor_fault cleared", "mould cleared"]]


def test_an_unknown_smell_is_neither_sound_nor_silent(line):
    assert [line.sniff((2.5, 2.5, 2.5)) for _ in range(2)] == [[], ["unfamiliar_odour raised"]]
    assert line.retained("north/prediction")[0]["value"] == "unfamiliar"


def test_the_store_holds_each_sweep_under_its_layouts_version(line):
    line.sweep(A=-4.5, B=GONE)
    line.site.bin("north", "other", dict.fromkeys("ABE"))
    line.restart()
    line.sweep(E=3.0)
    query = "SELECT json, packed FROM sweeps JOIN layouts ON version = layout_version ORDER BY seq"
    first, second = sqlite3.connect(line.config.state_dir / "store.sqlite").execute(query)
    assert json.loads(first[0])["columns"] == list("ABCD")
    np.testing.assert_equal(np.frombuffer(first[1], "<f4"), [-4.5, np.nan, 20, 20])
    assert json.loads(second[0])["columns"] == list("ABE")
    np.testing.assert_equal(np.frombuffer(second[1], "<f4"), [20, 20, 3])


@settings(suppress_health_check=[HealthCheck.function_scoped_fixture], max_examples=25)
@given(st.lists(st.sampled_from([20.0, 39.5, 41.0, 47.0, GONE, "restart"]), max_size=40))
def test_any_history_gives_well_formed_lives(line, steps):
    """Each example carries on from the one before."""
    for step in steps:
        line.restart() if step == "restart" else line.sweep(A=step)
    open_ids, used_ids = {}, set()
    for alert in line.alerts:
        if alert["state"] == "raised":
            assert alert["kind"] not in open_ids
            assert alert["id"] not in used_ids
            used_ids.add(open_ids.setdefault(alert["kind"], alert["id"]))
        assert open_ids[alert["kind"]] == alert["id"]
        if alert["state"] == "cleared":
            del open_ids[alert["kind"]]
    assert {each["id"] for each in line.retained("north/active")} == set(open_ids.values())
