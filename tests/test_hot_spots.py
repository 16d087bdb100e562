"""Hand-made records through `granaryd replay`: what is a hot spot, and what is not."""

from datetime import datetime

import numpy as np
import pytest

from rig.replaying import DAY_S, HOUR_S, START, Replayer
from rig.scenes import Scene

FARM, SILO = (1, 1), (4, 3)
EVERY_STORE = pytest.mark.parametrize("cables", [FARM, SILO], ids=["farm", "silo"])


@pytest.fixture
def told(cli, tmp_path):
    """Gives a scene's alerts of one kind, each with its `day`."""

    def replay(scene, kind="hot_spot"):
        replayer = Replayer(cli, tmp_path)
        replayer.layout.write_text(scene.layout_text())
        crop = "other" if kind == "hot_spot" else "paddy"  # forecasts would double the time
        return [
            alert | {"day": (datetime.fromisoformat(alert["time"]) - START).total_seconds() / DAY_S}
            for alert in replayer.payloads("alert", scene.log_text(), "--crop", crop)
            if kind in (alert["kind"], None) and alert["state"] != "repeated"
        ]

    return replay


def states(alerts):
    return [alert["state"] for alert in alerts]


def sunlit_wall(scene):
    wall_m = scene.y_m if scene.y_m.any() else scene.y_m + 3  # a lone cable hangs in the middle
    scene.temps_c += np.outer(scene.since(20) ** 1.5 / 60, np.exp(-wall_m))


def warm_load(scene):
    is_bare = (scene.day[:, None] < 40) & (scene.depth_m < 3.5)
    warmth_k = 9 * np.exp(-scene.since(40) / 80)[:, None] * (scene.depth_m < 3.5)
    soaked_k = np.outer(2 - 2 * np.exp(-scene.since(43) / 30), scene.depth_m == 4.5)
    covered_c = scene.temps_c + warmth_k + soaked_k
    scene.temps_c = np.where(is_bare, scene.air["ambient_c"][:, None], covered_c)


def top_up_over_covered_sensors(scene):
    scene.temps_c += 7 * np.outer(
        (scene.day > 40) * np.exp(-scene.since(40) / 80), scene.depth_m < 3.5
    )
    scene.temps_c += np.outer(1.5 - 1.5 * np.exp(-scene.since(43) / 30), scene.depth_m == 4.5)


def front(scene, air_c, reach_m):
    moved = np.clip(scene.since(40)[:, None] * 1.5, 0, 12) - reach_m
    scene.temps_c += (air_c - scene.temps_c[0]) * np.clip(moved / 2, 0, 1)


def cooling_fan(scene):
    front(scene, 6, 9 - scene.depth_m)


def warming_fan(scene):
    """At the top of a lone cable, only the fan's own column tells this from a fast spot."""
    if len(set(scene.x_m)) == 1:
        scene.air["fan"] = 1.0 * ((scene.day > 40) & (scene.day < 48))
    front(scene, 22, scene.depth_m)


def uncovered_top(scene):
    is_bare = (scene.day[:, None] > 40) & (scene.depth_m < 3.5)
    scene.temps_c = np.where(is_bare, scene.air["ambient_c"][:, None], scene.temps_c)


def shifted_bus(scene):
    scene.temps_c += 1.5 * np.outer(scene.day > 40, scene.x_m < 6)


def long_gap(scene):
    scene.temps_c[(scene.day > 40) & (scene.day < 65)] = np.nan


def new_chip(scene):
    scene.of("C00-3")[:] += 0.8 * (scene.day > 40)


INNOCENT = [sunlit_wall, warm_load, cooling_fan, warming_fan, uncovered_top, shifted_bus]


@EVERY_STORE
@pytest.mark.parametrize("event", [*INNOCENT, top_up_over_covered_sensors, long_gap, new_chip])
@pytest.mark.trial
def test_innocent_warming_is_no_hot_spot(told, cables, event):
    event(scene := Scene(cables))
    assert told(scene) == []


@pytest.mark.parametrize("has_air", [True, False])
@EVERY_STORE
@pytest.mark.trial
def test_a_sound_year_raises_nothing(told, cables, has_air):
    scene = Scene(cables, days=365, every_s=DAY_S)
    if not has_air:
        scene.air.clear()
    assert told(scene, None) == []


def test_readings_that_never_change_are_neither_hot_nor_stuck(told):
    scene = Scene(days=40)
    scene.temps_c[:] = 15
    assert told(scene, None) == []
    scene.heat("C00-3", 0.3 * scene.since(10))
    assert {each["kind"] for each in told(scene, None)} == {"hot_spot"}


@EVERY_STORE
def test_one_alert_tells_of_a_spot_and_escalates_as_it_grows(told, cables):
    scene = Scene(cables, days=100)
    scene.heat("C00-3", (scene.since(50) / 15) ** 2)
    first, *later = told(scene)
    assert (first["state"], first["severity"], first["sensors"]) == ("raised", "warning", ["C00-3"])
    assert 50 < first["day"] < 62  # the rule needs 3 K in a week, and never finds it
    assert {(each["id"], each["state"]) for each in later} == {(first["id"], "escalated")}
    assert 3 <= len(later) <= 6
    last, true_days = later[-1], later[-1]["day"] - 50
    assert last["severity"] == "critical"
    assert last["evidence"]["place"] == {"x_m": 0, "y_m": 0, "depth_m": 6}
    assert last["evidence"]["excess_k"] == pytest.approx((true_days / 15) ** 2, rel=0.15)
    assert last["evidence"]["rate_k_day"] == pytest.approx(2 * true_days / 15**2, rel=0.2)
    assert "C00-3, 6 m deep" in last["message"]
    assert "run no fan" in last["action"]


def test_two_spots_are_two_alerts_and_one_between_cables_is_one(told):
    scene = Scene()
    for sensor in ("C00-3", "C10-3", "C32-2"):
        scene.heat(sensor, (scene.since(50) / 15) ** 2)
    latest = {each["id"]: sorted(each["sensors"]) for each in told(scene)}
    assert sorted(latest.values()) == [["C00-3", "C10-3"], ["C32-2"]]


def test_a_drifting_sensor_does_not_swallow_a_spot_on_the_next_cable(told):
    scene = Scene(days=110, every_s=DAY_S)
    scene.of("C00-3")[:] += 0.1 * scene.since(20)
    scene.heat("C10-3", (scene.since(85) / 15) ** 2)
    raised = [each["sensors"][0] for each in told(scene) if each["state"] == "raised"]
    assert raised == ["C00-3", "C10-3"]


@EVERY_STORE
@pytest.mark.parametrize("onset_day", [0, 2, 30])
@pytest.mark.parametrize("every_s", [3 * HOUR_S, DAY_S, 7 * DAY_S])
@pytest.mark.parametrize("rate_k_day", [0.5, 4])
def test_a_fast_spot_is_found_by_the_sweep_that_shows_3_k(
    told, cables, onset_day, every_s, rate_k_day
):
    scene = Scene(cables, days=onset_day + max(9, 3 * every_s / DAY_S), every_s=every_s)
    scene.heat("C00-3", excess_k := rate_k_day * scene.since(onset_day))
    first = told(scene)[0]
    assert first["sensors"][0] == "C00-3"
    # The rule compares daily means, so it also waits for the day's end.
    assert onset_day < first["day"] <= np.ceil(scene.day[np.argmax(excess_k >= 3.1)])


@pytest.mark.parametrize("onset_day", [2, 40])
def test_a_fast_spot_at_the_top_of_a_lone_cable_is_not_put_down_to_weather(told, onset_day):
    scene = Scene(FARM, days=onset_day + 6)
    scene.air.clear()
    scene.heat("C00-0", scene.since(onset_day))
    assert onset_day < told(scene)[0]["day"] <= onset_day + 4


def test_a_sweep_a_minute_finds_a_spot_too(told):
    scene = Scene(FARM, days=3, every_s=60)
    scene.heat("C00-3", 2 * scene.since(1))
    assert 1 < told(scene)[0]["day"] <= 2.5


def test_many_fast_spots_at_once_do_not_hide_each_other(told):
    scene = Scene((10, 5), 4, days=10, every_s=DAY_S)
    hearts = ["C00-2", "C30-2", "C60-2", "C94-2"]
    for sensor in hearts:
        scene.heat(sensor, 2 * scene.since(2))
    raised = [each for each in told(scene) if each["state"] == "raised"]
    assert sorted(each["sensors"][0] for each in raised) == hearts
    assert max(each["day"] for each in raised) <= 4


@EVERY_STORE
@pytest.mark.trial
def test_a_very_slow_spot_never_becomes_normal(told, cables):
    scene = Scene(cables, days=700, every_s=2 * DAY_S)
    scene.heat("C00-3", np.minimum(scene.since(60) / 150, 2.5) ** 2)
    alerts = told(scene)
    assert alerts[-1]["state"] == "escalated"
    assert states(alerts).count("raised") == 1
    assert alerts[0]["day"] < 60 + 150 * 3**0.5  # by 3 K


@EVERY_STORE
def test_a_spot_clears_once_live_sensors_show_it_gone(told, cables):
    scene = Scene(cables, days=130)
    scene.heat("C00-3", np.interp(scene.day, (40, 60, 80), (0, 6, 0)))
    alerts = told(scene)
    assert states(alerts).count("raised") == 1
    assert alerts[-1]["state"] == "cleared"
    assert 75 < alerts[-1]["day"] < 100


@pytest.mark.parametrize("every_s", [6 * HOUR_S, DAY_S])
@pytest.mark.parametrize("reading_c", [np.nan, 20.5, 16, 0])
@pytest.mark.parametrize("failed", [3, slice(None)], ids=["sensor", "logger"])
@pytest.mark.trial
def test_dead_or_frozen_sensors_never_clear_a_spot(told, failed, reading_c, every_s):
    scene = Scene(FARM, days=85, every_s=every_s)
    scene.heat("C00-3", 0.5 * scene.since(20))
    scene.temps_c[scene.day >= 35, failed] = reading_c
    found = states(told(scene))
    assert (found.count("raised"), found.count("cleared")) == (1, 0)


@pytest.mark.parametrize("failed", [3, slice(None)], ids=["sensor", "logger"])
def test_what_heats_during_an_outage_is_told_at_its_end_in_one_alert(told, failed):
    scene = Scene(FARM, days=70)
    scene.heat("C00-3", np.interp(scene.day, (40, 58), (0, 18)))
    scene.temps_c[(scene.day >= 40) & (scene.day < 60), failed] = np.nan
    alerts = told(scene)
    assert states(alerts).count("raised") == 1
    assert (alerts[-1]["day"], alerts[-1]["sensors"][0]) == (60.25, "C00-3")  # by two sweeps
    assert alerts[-1]["evidence"]["excess_k"] == pytest.approx(18, abs=2)
    assert alerts[-1]["evidence"]["age_days"] == pytest.approx(20, abs=0.5)


def test_a_spot_that_cools_does_not_escalate(told):
    scene = Scene(days=80)
    scene.heat("C00-3", np.interp(scene.day, (30, 50, 53), (0, 9, 0)))
    assert [each["state"] for each in told(scene) if each["day"] > 51] == ["cleared"]


def test_a_fan_that_has_just_begun_does_not_clear_a_spot(told):
    scene = Scene(FARM, days=46, every_s=DAY_S)
    scene.heat("C00-3", (scene.since(20) / 20) ** 2)
    cooling_fan(scene)
    assert set(states(told(scene))) - {"escalated"} == {"raised"}


def test_an_open_spot_that_catches_fire_escalates_within_hours(told):
    scene = Scene(FARM, days=47, every_s=HOUR_S)
    scene.heat("C00-3", (scene.since(25) / 15) ** 2 + np.minimum(80 * scene.since(45), 40))
    critical = next(each for each in told(scene) if each["severity"] == "critical")
    assert 45 < critical["day"] < 45.8
    assert critical["evidence"]["rate_k_day"] > 5


@EVERY_STORE
def test_a_fire_is_a_hot_spot_and_too_hot_and_no_fault(told, cables):
    scene = Scene(cables, days=32, every_s=HOUR_S)
    scene.heat("C00-3", 50 * scene.since(30))
    raised = {each["kind"]: each for each in told(scene, None) if each["state"] == "raised"}
    assert raised.keys() == {"hot_spot", "over_temperature"}
    assert raised["hot_spot"]["severity"] == "critical"
    assert raised["hot_spot"]["day"] <= 31


@EVERY_STORE
def test_a_stuck_sensor_is_a_fault_until_it_moves(told, cables):
    scene = Scene(cables, days=120)
    scene.of("C00-0")[(scene.day > 40) & (scene.day < 100)] = scene.of("C00-0")[160]
    raised, cleared = told(scene, "sensor_fault")
    assert raised["evidence"]["faults"] == {"C00-0": "stuck"}
    assert raised["day"] < 70
    assert (cleared["state"], int(cleared["day"])) == ("cleared", 100)


@EVERY_STORE
@pytest.mark.parametrize("rate_k_day", [-0.08, 0.08])
def test_a_drifting_sensor_is_a_fault(told, cables, rate_k_day):
    scene = Scene(cables, days=120)
    scene.of("C00-3")[:] += rate_k_day * scene.since(40)
    (raised,) = told(scene, "sensor_fault")
    assert raised["evidence"]["faults"] == {"C00-3": "drifting"}
    assert raised["day"] < 105


def test_a_logged_zero_is_a_fault_and_the_return_from_it_no_hot_spot(told):
    scene = Scene(FARM, days=60, every_s=DAY_S)
    scene.of("C00-3")[30:45] = 0
    raised, cleared = told(scene, None)
    assert (raised["evidence"]["faults"], cleared["state"]) == ({"C00-3": "fault_code"}, "cleared")


@EVERY_STORE
def test_spikes_are_a_fault_and_no_hot_spot(told, cables):
    scene = Scene(cables, days=60)
    scene.of("C00-3")[100::9] += 12
    assert {(each["kind"], *each["sensors"]) for each in told(scene, None)} == {
        ("sensor_fault", "C00-3")
    }
