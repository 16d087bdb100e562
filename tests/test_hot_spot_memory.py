"""What the hot-spot detector has learnt outlasts restarts, power cuts and changes of the layout."""

import numpy as np
import pytest

from granaryd.drivers.readings import Fault
from rig.scenes import Scene
from rig.timeline import Timeline


class HeatLine(Timeline):
    def __init__(self, site, scene, sensors=None):
        self.scene, self._next = scene, 0
        scene.air.clear()
        (site.folder / "north.csv").write_text(scene.layout_text(sensors))
        site.sections["bus.cables"] = {"kind": "w1", "path": "w1"}
        site.sections["bin.north"] = {"layout": "north.csv"}
        super().__init__(site, step_s=scene.every_s)

    def restart(self):
        told = super().restart()
        self.store.file.db.execute("PRAGMA synchronous = OFF")
        return told

    def hang(self, sensors=None):
        (self.site.folder / "north.csv").write_text(self.scene.layout_text(sensors))
        return self.reload()

    def go_round(self):
        told = self._commit(self.monitor.keep_up([], self._now()))
        return [each for each in told if each.startswith("hot_spot")]

    def until(self, day):
        """What is told of hot spots on the way."""
        told, columns = [], self.scene.columns()
        while self._next < len(self.scene.day) and self.scene.day[self._next] < day:
            temps_c = {name: columns[name][self._next] for name in self.config.layouts["north"]}
            readings = {
                name: Fault.NO_REPLY if np.isnan(each) else float(each)
                for name, each in temps_c.items()
            }
            told += self.sweep(**readings)
            self._next += 1
        return [each for each in told if each.startswith("hot_spot") and "repeated" not in each]


@pytest.fixture
def scene():
    """With a spot from day 40, too gentle to be found without a past."""
    scene = Scene(days=80)
    scene.heat("C00-3", (scene.since(40) / 20) ** 2)
    return scene


@pytest.mark.parametrize("stop", [Timeline.reload, Timeline.restart])
def test_a_restart_every_day_delays_no_alert_and_repeats_none(paper_site, scene, stop):
    line, told = HeatLine(paper_site, scene), {}
    for day in range(1, 80):
        told[day] = line.until(day + 0.3)
        assert stop(line) == []
    (raised_day,) = [day for day in told if "hot_spot raised" in told[day]]
    assert 40 < raised_day < 54
    (alert,) = line.retained("north/active")
    assert alert["id"] == line.alerts[0]["id"]
    assert alert["evidence"]["excess_k"] == pytest.approx(3.7, abs=0.5)


def wake_without_ntp(site, scene):
    """It is off from day 40 to day 60, and wakes at the time at which it stopped."""
    line = HeatLine(site, scene)
    line.until(40)
    line._next, line.clock_trusted = int(np.searchsorted(scene.day, 60)), False
    line.restart()
    return line


def test_a_climb_during_an_outage_is_judged_once_ntp_has_told_how_long_it_took(paper_site):
    scene = Scene(days=62)
    scene.heat("C00-3", np.interp(scene.day, (40, 60), (0, 18)))
    line = wake_without_ntp(paper_site, scene)
    assert line.until(60.4) == []
    line.clock_trusted, line.wall_offset_s = True, line.wall_offset_s + 20 * 86400
    assert line.go_round() == ["hot_spot raised"]  # with no further sweep
    assert line.alerts[-1]["evidence"]["age_days"] == pytest.approx(20, abs=2)


@pytest.mark.parametrize(("rate_k_day", "told"), [(0, []), (1.5, ["hot_spot raised"])])
def test_if_ntp_never_comes_only_a_climb_that_goes_on_is_a_spot(paper_site, rate_k_day, told):
    scene = Scene(days=66)
    scene.heat("C00-3", np.interp(scene.day, (40, 60), (0, 3)) + rate_k_day * scene.since(60))
    assert wake_without_ntp(paper_site, scene).until(66)[:1] == told


def test_weeks_of_a_season_that_pass_for_a_day_are_no_spot(paper_site):
    scene = Scene((1, 1), days=70)
    scene.heat("C00-0", np.interp(scene.day, (40, 60), (0, 1.5)) + 0.08 * scene.since(60))
    assert wake_without_ntp(paper_site, scene).until(64) == []


@pytest.mark.parametrize("is_off", [True, False])
def test_a_spike_in_the_first_sweep_after_an_outage_is_no_spot(paper_site, is_off):
    scene = Scene((1, 1), days=25)
    scene.temps_c[(scene.day >= 20) & (scene.day < 23)] = np.nan
    back = int(np.searchsorted(scene.day, 23))
    scene.heat("C00-3", 12.0 * (np.arange(len(scene.day)) == back))
    line = HeatLine(paper_site, scene)
    line.until(20)
    if is_off:
        line._next, line.time_s = back, line.time_s + 3 * 86400
        line.restart()
    assert line.until(25) == []


@pytest.mark.parametrize("mishap", ["a leap before", "a miss after", "a boot for each sweep"])
def test_heat_from_an_outage_is_told_by_the_second_sweep_whatever_else_fails(paper_site, mishap):
    scene = Scene((1, 1), days=12)
    back = int(np.searchsorted(scene.day, 11))
    scene.heat("C00-3", 8.0 * (scene.day >= 11) + (scene.day == 7.75) * (mishap == "a leap before"))
    if mishap == "a miss after":
        scene.temps_c[back + 1] = np.nan
    line = HeatLine(paper_site, scene)
    line.until(8)
    line._next, line.time_s = back, line.time_s + 3 * 86400
    line.reload()
    assert line.until(11.1) == []
    if mishap == "a boot for each sweep":
        line.time_s += 86400
        line.restart()
    assert line.until(11.3) == ["hot_spot raised"]


def test_a_spot_outlasts_a_restart_after_a_fan(paper_site):
    scene = Scene((2, 2), days=40)
    scene.heat("C00-3", 0.5 * scene.since(20))
    scene.temps_c -= 2 * (scene.day[:, None] > 30)
    line = HeatLine(paper_site, scene)
    line.until(33)
    assert line.restart() == []
    assert "hot_spot raised" not in line.until(40)


def test_the_past_is_written_once_a_day(paper_site):
    line = HeatLine(paper_site, Scene((1, 1), days=5, every_s=600))
    line.until(5)
    assert line.written.count(":north/heat") == 5


def test_history_follows_the_names_through_a_new_layout(paper_site, scene):
    line = HeatLine(paper_site, scene, [name for name in scene.names if name[1] != "2"])
    assert line.until(38) == []
    assert line.hang([name for name in scene.names if name[1] != "1"]) == []
    assert line.until(54) == ["hot_spot raised"]
    assert "hot_spot raised" not in line.until(80)
    assert {each["sensors"][0] for each in line.alerts} == {"C00-3"}


def test_a_spot_whose_sensors_leave_the_layout_is_withdrawn_as_unwatched(paper_site, scene):
    line = HeatLine(paper_site, scene)
    line.until(60)
    assert line.hang([name for name in scene.names if name[1] != "0"]) == ["hot_spot cleared"]
    assert line.alerts[-1]["message"].startswith("No longer watched")
    assert line.until(80) == []


def test_a_wholly_new_layout_starts_afresh(paper_site, scene):
    line = HeatLine(paper_site, scene, scene.names[6:12])
    line.until(30)
    line.hang(scene.names[:6])
    assert line.until(80)[0] == "hot_spot raised"
