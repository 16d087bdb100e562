"""Fault codes and spikes become sensor faults, and neither weather nor a fire does."""

import math
import random
from datetime import datetime

import pytest

from granaryd.daemon.alerts.fault_rules import ADVICE, sensor_fault
from granaryd.daemon.alerts.grain_rules import over_temperature
from granaryd.daemon.alerts.latch import Latches
from granaryd.daemon.config.schema import Sensor
from granaryd.daemon.records import Moment
from granaryd.daemon.sweep import BinSweep
from granaryd.drivers.readings import Fault
from rig.replaying import DAY_S, HOUR_S, START, Replayer, log_text

PERIODS_S = (60, HOUR_S, 7 * DAY_S)
CALM = [20.0] * 5


@pytest.fixture
def watch(cli, tmp_path):
    replayer = Replayer(cli, tmp_path)
    replayer.hang(*"ABCDEF")

    def run(every_s=HOUR_S, **columns):
        """The sweep at which each of these kinds is first raised, and the messages by topic."""
        calm = {name: [20.0] * len(columns["A"]) for name in "ABCDEF"}
        raised, payloads = {}, {"alert": []}
        for message in replayer.messages(log_text(every_s, **calm | columns)):
            payloads.setdefault(message["topic"].rpartition("/")[2], []).append(message["payload"])
        for alert in payloads["alert"]:
            if alert["kind"] in ("sensor_fault", "over_temperature"):
                since = datetime.fromisoformat(alert["time"]) - START
                raised.setdefault(alert["kind"], since.total_seconds() // every_s)
        return raised, payloads

    return run


@pytest.mark.parametrize(
    "code", [-127, 85, 99.0, -2036.5, -999, 999, 255, 3276.7, 6553.5, -55, 500, 1e30, "ERR", "---"]
)
def test_a_code_that_persists_is_a_fault_and_never_a_temperature(watch, code):
    raised, payloads = watch(A=CALM + [code] * 8)
    assert raised == {"sensor_fault": 7}
    assert {state["mean_c"] for state in payloads["state"]} == {20.0}


@pytest.mark.parametrize("reading", [85, -127, 99, 70, 0, None])
def test_one_lone_code_or_spike_raises_nothing(watch, reading):
    assert watch(A=[*CALM, reading, *CALM])[0] == {}


def test_a_code_is_not_believed_of_grain_that_is_hot_but_steady(watch):
    _, payloads = watch(A=[62, 62, 62, 85, 62, 99, 62])
    assert max(state["max_c"] for state in payloads["state"]) == 62


def test_codes_in_the_air_columns(watch):
    air = {"ambient_c": [-127], "ambient_rh_pct": [255], "co2_ppm": [65535], "fan": ["?"]}
    _, payloads = watch(A=[20], **air)
    assert payloads["sweep"][0]["faults"].keys() == air.keys()


@pytest.mark.parametrize("every_s", PERIODS_S)
@pytest.mark.parametrize(
    "fire",
    [
        [45, 85, 99, 130],
        [85, 99, 130, 255],
        [99, 140, 200],
        [70, None, 85, None, 99],
        [130, 130, 130],
        [400, 450, 520],
        [85, 99, -127, -127],
        [95, "OPEN", "OPEN"],
    ],
    ids=str,
)
def test_a_fire_is_raised_within_three_sweeps(watch, every_s, fire):
    raised, _ = watch(every_s, A=CALM + fire)
    assert raised["over_temperature"] < len(CALM) + 3


def test_a_reading_that_was_taken_for_a_code_counts_once_the_heat_climbs_on():
    layout, latches, sweep = {"A": Sensor(0, 0, 1, "", "", 2)}, Latches({}), None
    for reading in (20.0, 85.0, Fault.NO_REPLY, 130.0):
        sweep = BinSweep.screen({"A": reading}, layout, Moment(0, 0, True), sweep)
        seen = sweep.temps_c, sweep.confirmed
        finding = over_temperature("north", layout, 40, *seen, (), latches)
    assert (finding.severity, list(sweep.grain_c)) == ("critical", [130])


def test_a_fire_is_published_all_the_way_up(watch):
    fire = [30, 55, 85, 85, 99, 127, 180, 255, 400]
    _, payloads = watch(A=fire)
    assert [sweep["temps_c"]["A"] for sweep in payloads["sweep"]] == fire


@pytest.mark.parametrize("every_s", PERIODS_S)
@pytest.mark.parametrize("beat", [[70, 20], [32, 20, 20, 20], [2, *CALM * 3]], ids=str)
def test_repeated_spikes_are_one_fault_and_no_heat(watch, every_s, beat):
    raised, payloads = watch(every_s, A=CALM + beat * 8)
    assert raised.keys() == {"sensor_fault"}
    (alert,) = (each for each in payloads["alert"] if each["kind"] == "sensor_fault")
    assert alert["evidence"]["faults"] == {"A": "spiking"}


@pytest.mark.parametrize("fire", [[60, 80, 100], [85, 110, 140], [30, 60, 90, 120]], ids=str)
def test_a_spiking_sensor_still_reports_a_fire(watch, fire):
    before = CALM + [70, 20, 20] * 5
    raised, _ = watch(A=before + fire)
    assert len(before) <= raised["over_temperature"] < len(before) + 3


def test_spiking_clears_after_a_long_calm(watch):
    _, payloads = watch(DAY_S, A=CALM + [70, 20, 20] * 4 + CALM * 6)
    states = [each["state"] for each in payloads["alert"] if each["kind"] == "sensor_fault"]
    assert states == ["raised", "cleared"]


@pytest.mark.parametrize("every_s", [DAY_S // 4, DAY_S // 2, DAY_S, 7 * DAY_S])
@pytest.mark.trial
def test_weather_at_one_uncovered_sensor_is_not_spiking(watch, every_s):
    draw = random.Random(1)
    days = [number * every_s / DAY_S for number in range(300)]
    weather = [round(draw.gauss(5 + 8 * math.cos(math.tau * day), 4), 1) for day in days]
    assert watch(every_s, A=CALM + weather)[0] == {}


def test_a_jump_that_many_sensors_or_the_air_share_is_not_spiking(watch):
    jumps = CALM + [32, 20, 20, 20] * 6
    assert watch(A=jumps, B=jumps, C=jumps)[0] == {}
    assert watch(A=jumps, headspace_c=jumps)[0] == {}


def test_long_dead_sensors_do_not_hide_a_new_failure(watch):
    dead = {name: [None] * 20 for name in "ABCD"}
    _, payloads = watch(**dead, E=[20] * 15 + [-127] * 5)
    alert = [each for each in payloads["alert"] if each["state"] == "escalated"][-1]
    assert (
        alert["message"] == "No reliable reading from E, A, B, C and 1 more. E gives a fault code."
    )


def test_a_doubt_raises_and_clears_like_a_fault():
    latches = Latches({})

    def observe(**doubts):
        return [sensor_fault("north", {}, {"A": 20.0}, doubts, latches) for _ in range(3)]

    finding = observe(A=Fault.STUCK)[-1]
    assert finding.message == "No reliable reading from A. It is stuck at one value."
    assert observe()[-1] == "Every sensor reads again."


def test_every_fault_of_a_sensor_has_advice():
    assert set(Fault) - ADVICE.keys() == {Fault.BUS_DOWN, Fault.FUMIGATION}
