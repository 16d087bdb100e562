"""A lot's year, from loading to part-emptying, through the commands.

The real daemon reads simulated devices on pseudo-terminals and tells a real Mosquitto. Only its
clock is the test's. The grain is scripted, and each step checks where monitors are known to fail.
"""

import contextlib
import itertools
import json
import math
import threading
import time
from datetime import UTC, datetime

import numpy as np
import pytest

from granaryd.daemon.clock import Clock
from granaryd.daemon.config.load import load_config
from granaryd.daemon.records import Moment
from granaryd.daemon.service import open_service
from rig.programs import eventually
from rig.site import smell
from rig.storage import DAY_S, HOUR_S, SENSORS, hang_cables

START_S = datetime(2024, 10, 10, 12, tzinfo=UTC).timestamp()
AIR = ("ambient_c", "ambient_rh_pct", "headspace_c", "headspace_rh_pct", "co2_ppm", "fan")
MONTH_S = 31 * DAY_S
DEAD = -127.0
PADDY = ("--bin", "north", "--crop", "paddy", "--variety", "japonica")


class SeasonClock(Clock):
    """It skips each wait up to the day that it is given, but never while the wire is busy."""

    def __init__(self):
        super().__init__()
        self._origin_s, self._goal_s, self.has_arrived = time.monotonic(), 0.0, threading.Event()

    def monotonic_s(self):
        return time.monotonic() - self._origin_s

    def now(self):
        return Moment(self.monotonic_s(), START_S + self.monotonic_s(), True)

    def wait(self, inbox, duration_s, wire_is_idle):
        if wire_is_idle and inbox.empty():
            if (left_s := self._goal_s - self.monotonic_s()) > 0:
                self._origin_s -= max(min(duration_s, left_s), 0)
                return None
            self.has_arrived.set()
        return super().wait(inbox, min(duration_s, 0.02), wire_is_idle)

    def pass_days(self, days):
        self._goal_s = self.monotonic_s() + days * DAY_S
        time.sleep(0.03)  # a wait that began before the goal was set must not count
        self.has_arrived.clear()
        assert self.has_arrived.wait(120)


class Granary:
    """Shallow layers follow the seasons, the fan drives a front upwards, and mould heats B1."""

    def __init__(self, clock):
        self._clock, self._random, self._day = clock, np.random.default_rng(0), 0.0
        self.layers_c, self.covered = np.full(3, 25.0), set(SENSORS)
        self.is_fan_on = self.is_sealed = False
        self.heating_k_day = self.excess_k = 0.0
        self.roof_gain_k = 3.0
        self.co2_ppm, self.headspace_rh_pct, self.overrides = 450.0, 55.0, {}

    def read(self):
        day = self._clock.monotonic_s() / DAY_S
        days, self._day = day - self._day, day
        season_c = 16 - 13 * math.cos(math.tau * (day - 100) / 365)
        air_c = season_c + 3 * math.cos(math.tau * day) + self._random.normal(0, 0.7)
        self.layers_c += (season_c - self.layers_c) * days / np.array([45, 300, 600])
        if self.is_fan_on:
            below_c = np.append(self.layers_c[1:], air_c)
            self.layers_c += (below_c - self.layers_c) * -math.expm1(-days / 2)
        self.excess_k += self.heating_k_day * days
        sun_k = 15 * (season_c > 20) * max(math.cos(math.tau * day), 0)
        headspace_c = air_c + self.roof_gain_k + sun_k
        temps_c = {
            each: self.layers_c[int(each[1])] if each in self.covered else headspace_c
            for each in SENSORS
        }
        for name, share in {"B1": 1, "B0": 0.3, "B2": 0.2}.items():
            temps_c[name] += share * self.excess_k
        noisy_c = {k: each + self._random.normal(0, 0.03) for k, each in temps_c.items()}
        co2_ppm = 9000 if self.is_sealed else 430 if self.is_fan_on else self.co2_ppm
        roof = (
            [DEAD, DEAD]
            if self.is_sealed
            else [headspace_c, self.headspace_rh_pct / 2 ** (sun_k / 12)]
        )
        return [
            *(noisy_c | self.overrides).values(),
            air_c,
            70,
            *roof,
            co2_ppm / 100,
            self.is_fan_on,
        ]


class Manager:
    def __init__(self, site, broker, cli):
        self.clock = SeasonClock()
        self.granary = Granary(self.clock)
        hang_cables(site, "north", self.granary.read, AIR, sweep_every_s=6 * HOUR_S)
        self.nose = site.nose("main", "abc", {"north": smell((0.3, 0.1, 0.2))}, sample_s=1)
        site.sections["bin.north"]["sniff_every_s"] = MONTH_S
        site.top |= {"timezone": "UTC", "latitude_deg": 32, "longitude_deg": 118}
        site.top |= {"health_every_s": MONTH_S, "repeat_critical_every_s": DAY_S}
        self._config_path, self._cli, self.heard = site.write(), cli, broker.subscribe()
        self._told = 0

    def start(self):
        def serve():
            with open_service(load_config(self._config_path), self.clock) as self._service:
                started.set()
                self._service.run()

        started, self._thread = threading.Event(), threading.Thread(target=serve)
        self._thread.start()
        assert started.wait(30)

    def close(self):
        self._service.stop()
        self._thread.join()

    def run(self, *arguments):
        status, out, err = self._cli(*arguments, "--config", self._config_path)
        assert status == 0, err
        return out

    def json(self, *arguments):
        return [json.loads(line) for line in self.run(*arguments, "--json").splitlines()]

    def forecast(self, name):
        return self.json("forecast")[0]["predictions"][name]

    def state(self):
        return self.json("status")[0]["bins"]["north"]

    def date(self, days_ago):
        return f"{datetime.fromtimestamp(self.clock.now().utc_s - days_ago * DAY_S, UTC):%F}"

    def news(self, days=0.0):
        """The alerts that a subscriber hears up to then, since the last call."""
        self.clock.pass_days(days)
        eventually(lambda: not self.json("status")[0]["health"]["outbox_depth"])
        time.sleep(0.1)
        told, self._told = self.heard.told()[self._told :], len(self.heard.told())
        return told

    def alert(self, kind):
        return next(each for each in self.json("alert", "list") if each["kind"] == kind)


@pytest.mark.long
@pytest.mark.trial
def test_a_managers_season(site, broker, cli):
    manager = Manager(site, broker, cli)
    manager.start()
    with contextlib.closing(manager):
        for step in (
            load,
            aerate,
            sample,
            get_through_summer,
            fumigate,
            answer_an_alarm,
            part_empty,
        ):
            step(manager, manager.granary)
    assert [each["seq"] for each in manager.heard.events()] == list(
        range(1, len(manager.heard.events()) + 1)
    )


def load(manager, granary):
    old = "--harvested", "2023-10-01", "--moisture", 15, "--ffa", 34, "--insects", 40
    manager.run("lot", "load", "old", *PADDY, *old)
    assert {"storage_life raised", "ffa raised", "insects raised"} == set(manager.news(3))
    manager.run("lot", "close", "old")
    granary.covered = set()
    assert {each.split()[1] for each in manager.news(2)} == {"cleared"}

    facts = "--mass", 900, "--moisture", 12.8, "--ffa", 16, "--impurities", 0.8, "--keeper", "Li"
    manager.run("lot", "load", "new", *PADDY, *facts, "--harvested", manager.date(14))
    granary.layers_c[:], told = 28, []
    for covered in (["B2"], ["A2", "C2", "B1"], ["A1", "C1", "B0"], ["A0", "C0"]):
        granary.covered.update(covered)
        told += manager.news(0.25)
    assert told + manager.news(5) == [], "an alarm storm"
    life, ffa = manager.forecast("storage_life"), manager.forecast("ffa")
    assert life["used_pct"] > 100 * 14 / 700, "the days since the harvest were forgotten"
    assert (life["used_pct"] < 10, round(ffa["value"])) == (True, 16), "the last lot lingers"
    assert manager.forecast("insects")["counted_per_kg"] is None


def aerate(manager, granary):
    granary.co2_ppm = 1100
    assert manager.news(3) == ["co2 raised"]
    first, hours = len(manager.heard.payloads("north/advice/aeration")), []
    advice = manager.json("forecast")[0]["aeration"]
    while advice["hours_needed"] and len(hours) < 80:
        granary.is_fan_on = advice["run"]
        hours.append(advice["hours_needed"])
        manager.clock.pass_days(0.25)
        advice = manager.json("forecast")[0]["aeration"]
    assert manager.news() == [], "the front passed for heating, or thinned CO2 cleared its alarm"
    granary.is_fan_on = False
    manager.run("lot", "note", "new", "--note", "Fan stopped: the front is through", "--by", "Li")
    told = [each["run"] for each in manager.heard.payloads("north/advice/aeration")[first:]]
    assert len(list(itertools.groupby(told))) <= 2 * len(hours) / 4 + 2, "the advice flaps"
    assert (80 < hours[0] < 150, hours[-1] < 20, len(hours) < 80) == (True, True, True)
    assert granary.layers_c.mean() < 20
    # At 70 % RH paddy holds 13.5 %, but this air is drier once the grain has warmed it.
    running = manager.heard.payloads("north/advice/aeration", run=True)
    assert running[0]["air_equilibrium_pct"] < 12.8
    granary.co2_ppm = 450
    assert manager.news(12) == ["co2 cleared"]


def sample(manager, granary):
    assert manager.news(140) == []
    before = manager.forecast("ffa")
    assert before["low"] < before["value"] < before["high"]
    (entry,) = manager.json("lab", "add", "new", "--sampled", manager.date(6), "--ffa", 81.9)
    assert manager.news() == ["ffa raised"]
    manager.run("lab", "correct", entry["number"], "--ffa", 18.9, "--note", "swapped digits")
    assert manager.news() == ["ffa cleared"]
    after = manager.forecast("ffa")
    assert before["value"] < after["value"] == pytest.approx(18.9, abs=0.8), "it was ignored"
    assert "(corrected)" in manager.run("lot", "show", "new")
    manager.run("lab", "add", "new", "--moisture", 8)
    assert "cooler or drier" in manager.forecast("ffa")["why"], "no notice beyond the range"
    manager.run("lab", "withdraw", entry["number"] + 2)


def get_through_summer(manager, granary):
    assert manager.forecast("ffa")["outlook"][1]["layers"][0]["temp_c"] > granary.layers_c[0] + 5
    granary.headspace_rh_pct, granary.roof_gain_k = 90, 9
    assert manager.news(2) == ["condensation raised"]
    granary.headspace_rh_pct, granary.roof_gain_k = 55, 3
    told = manager.news(113)
    assert told == ["condensation cleared", "insects raised"], "a quiet summer was noisy"
    assert manager.alert("insects")["severity"] == "info"  # it is time for a count
    assert set(AIR) <= manager.heard.payloads("north/sweep")[-1].keys()


def fumigate(manager, granary):
    manager.run("lab", "add", "new", "--insects", 12, "--depth", 0.5)
    assert manager.news() == ["insects escalated"]
    manager.run("fumigation", "start", "north", "--days", 30)
    granary.is_sealed, sniffs = True, len(manager.heard.events("sniff"))
    told = manager.news(10)
    manager.close()
    manager.start()
    granary.overrides = {"C2": 41.0}
    told += manager.news(1)
    assert "over_temperature raised" in told, "the muting hid real heat"
    granary.overrides = {}
    told += manager.news(22)
    assert "fumigation_overdue escalated" in told, "the muting could be forgotten"
    assert not [each for each in told if each.startswith(("co2", "odour", "mould", "sensor"))]
    assert len(manager.heard.events("sniff")) == sniffs, "air was drawn from it"
    assert manager.json("forecast")[0]["aeration"]["advice"] is None
    granary.is_sealed = False
    manager.run("fumigation", "end", "north")
    assert manager.forecast("insects")["value"] == 1, "the insects were not reset"
    assert "insects cleared" in manager.news(1.5)
    assert len(manager.heard.events("sniff")) == sniffs + 1
    words = " ".join(each["message"] + each["action"] for each in manager.heard.events("alert"))
    assert words.count("safe to enter") == words.count("not show that the bin is safe to enter")


def answer_an_alarm(manager, granary):
    manager.run("lab", "add", "new", "--insects", 0)
    manager.news(14)
    granary.heating_k_day = 0.5
    told = [each for each in manager.news(14) if each.startswith("hot_spot")]
    assert told[0] == "hot_spot raised"
    assert (told.count("hot_spot raised"), len(told) < 14) == (1, True), "a message for each scan"
    alert = manager.alert("hot_spot")
    assert (alert["sensors"][0], alert["severity"]) == ("B1", "critical")
    assert alert["evidence"]["rate_k_day"] == pytest.approx(0.5, abs=0.15)
    assert alert["action"]
    assert manager.json("forecast")[0]["aeration"]["reason"] == "may_be_burning"
    manager.run("alert", "ack", alert["id"])
    assert manager.news() == ["hot_spot acknowledged"]
    manager.close()
    manager.start()
    assert manager.news() == [], "the restart told it again"
    assert manager.alert("hot_spot")["acknowledged"], "the restart forgot it"
    granary.heating_k_day, granary.overrides = 0, {"B1": DEAD}
    assert "hot_spot cleared" not in manager.news(9), "a dead sensor cleared it"
    granary.overrides = {"B1": 140.0}
    assert "over_temperature raised" in manager.news(0.5), "a fire was dropped as out of range"


def alarms(told):
    """A reminder to count insects is none."""
    return [each for each in told if "raised" in each and not each.startswith("insects")]


def part_empty(manager, granary):
    granary.overrides, granary.excess_k = {}, 0
    granary.covered -= {"A0", "C0", "B0", "B1"}
    manager.run("lot", "level", "new", "--level", 1, "--centre-level", 2.6, "--mass", 500)
    assert not alarms(manager.news(8))
    state, life = manager.state(), manager.forecast("storage_life")
    assert state["uncovered_sensors"] == 4, "the cone was missed"
    assert state["max_c"] == pytest.approx(max(granary.layers_c[1:]), abs=0.2), "air in the means"
    assert [each["temp_c"] for each in life["layers"]] == pytest.approx(
        granary.layers_c[1:], abs=0.2
    )
    fresh = "--harvested", manager.date(1), "--moisture", 13, "--ffa", 12, "--mass", 400
    manager.run("lot", "top-up", "new", *fresh, "--level", 0)
    granary.covered, granary.layers_c[0] = set(SENSORS), 27
    assert not alarms(manager.news(6))
    assert manager.forecast("storage_life")["used_pct"] > life["used_pct"], "blending reset it"
    assert manager.forecast("ffa")["value"] > 19
    assert manager.json("lot", "list")[0]["mass_t"] == 900
