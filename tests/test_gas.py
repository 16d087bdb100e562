"""Timelines of CO2, odour, their agreement with heat, and what is learnt across restarts."""

import math
import sqlite3

import numpy as np
import pytest
from msgspec import msgpack

from granaryd.daemon.alerts.book import AlertBook, Finding, Subject
from granaryd.daemon.gas_watch import Saved
from granaryd.daemon.learnt import Learnt
from granaryd.daemon.lots.deeds import Load, Result
from granaryd.daemon.nose.odour import OdourRecord
from granaryd.daemon.records import Moment, Update
from granaryd.daemon.stopwatch import Stopwatch
from granaryd.daemon.wire.protocol import Phase, Recorded
from granaryd.drivers.readings import Fault
from granaryd.sim.gas_year import HOURS, GasYear
from granaryd.sim.hidden_pocket import course
from rig.gas_year import PROBES, describe_bin, recorded, swept
from rig.old_formats import downgrade
from rig.timeline import Timeline

OWN_PACE = (":north/heat", ":north/heat-lap", ":north/today")
HOUR_S, DAY_S = 3600, 86400
SOUND, MOULD = np.array([0.3, 0.1, 0.2]), np.array([0.3, 0.6, 0.1])
NOW = Moment(0, 1.8e9, True)


class GasLine(Timeline):
    def __init__(self, site, air_keys=(), channels="", step_s=6 * HOUR_S):
        describe_bin(site, air_keys, channels)
        super().__init__(site, step_s=step_s)
        self.store.file.db.execute("PRAGMA synchronous = OFF")
        self._random = np.random.default_rng(0)

    def sweep(self, **readings):
        """The fan is off unless it is named."""
        fan = {"fan": 0.0} if "fan" in self.config.columns("north") else {}
        return super().sweep(**fan | readings)

    def hold(self, days, smell=None, **readings):
        """What is told in this time. A value may be a function of the days since it began."""
        told = []
        for step in range(round(days * DAY_S / self.step_s)):
            day = step * self.step_s / DAY_S
            told += self.sweep(**{key: at(each, day) for key, each in readings.items()})
            if smell is not None:
                self.time_s -= self.step_s
                told += self.record(self._recorded(at(smell, day)))
        return [each for each in told if not each.endswith("repeated")]

    def latest(self, kind):
        (alert,) = [each for each in self.retained("north/active") if each["kind"] == kind]
        return alert

    def _recorded(self, responses):
        responses = responses * self._random.lognormal(0, 0.08)
        phases = []
        for times_s in (np.arange(-2.0, 0), np.arange(0, 40.0, 8)):
            logs = self._random.normal(np.outer(times_s >= 0, -responses), 0.003)
            volts = 50 / (10 + 30 * np.exp(logs))
            phases.append(Phase(times_s.tobytes(), volts.tobytes(), len(times_s), 0, 0.0))
        return Recorded("main", "north", tuple(phases))


def at(value, day):
    return value(day) if callable(value) else value


@pytest.fixture
def smelly(paper_site):
    """A bin with an open odour_change alert."""
    line = GasLine(paper_site, ["fan"], "abc", 12 * HOUR_S)
    assert line.hold(20, SOUND) == []
    assert line.hold(3, SOUND + MOULD / 2) == ["odour_change raised"]
    return line


def test_learnt_bytes_outlast_a_restart_and_leave_with_their_bin(paper_site):
    paper_site.bin("south", "cables", {"A": None})
    line, saved = GasLine(paper_site), bytes(range(256)) * 1200
    learnt, update, again = Learnt({}), Update(), Update()
    for name in ("north", "south"):
        learnt.save(name, "any", saved, update)
        learnt.save(name, "any", saved, again)
    assert not again.memory
    line.store.commit(update)
    del paper_site.sections["bin.south"]
    line.restart()
    learnt = Learnt(line.store.memory())
    assert (learnt.recall("north", "any"), learnt.recall("south", "any")) == (saved, None)


def test_a_store_of_format_1_opens_with_its_alerts(paper_site):
    line = GasLine(paper_site)
    line.series(42.0, 42.0)
    db = sqlite3.connect(line.config.state_dir / "store.sqlite")
    downgrade(line.config.state_dir, 1)
    before = line.store.stream, line.store.outbox(0, 99), line.monitor.open_alerts()
    assert line.restart() == []
    assert (line.store.stream, line.store.outbox(0, 99), line.monitor.open_alerts()) == before
    assert db.execute("PRAGMA user_version").fetchone() == (5,)
    assert line.series(20.0, 20.0, 20.0)[-1] == "over_temperature cleared"
    assert line.alerts[-1]["message"] == "No sensor that was too hot is above 40 °C now."


def test_history_is_written_daily_and_an_unchanged_alert_not_at_all(paper_site):
    line = GasLine(paper_site, ["co2_ppm"], step_s=HOUR_S)
    line.hold(4, co2_ppm=1200.0)
    line.written.clear()
    line.hold(4, co2_ppm=1200.0)
    assert [key for key in line.written if key not in OWN_PACE] == [":north/gas"] * 4


def test_state_that_cannot_be_read_is_learnt_anew(paper_site):
    line = GasLine(paper_site, ["co2_ppm"])
    line.store.commit(Update(memory={":north/gas": b"\xc1 of another version"}))
    line.restart()
    assert line.hold(2, co2_ppm=1200.0) == ["co2 raised"]


@pytest.mark.parametrize(
    ("jump_days", "is_trusted", "day"), [(3, True, 4), (3, False, 4), (-9, True, 1)]
)
def test_the_time_of_day_counts_an_outage(jump_days, is_trusted, day):
    stopwatch = Stopwatch()
    stopwatch.day(Moment(500, 0, False))
    assert stopwatch.day(Moment(500 + DAY_S, 1.8e9, True)) == 1
    assert Stopwatch(stopwatch.lap).day(Moment(7, 1.8e9 + jump_days * DAY_S, is_trusted)) == day


@pytest.mark.parametrize("step_s", [HOUR_S, DAY_S, 7 * DAY_S])
def test_co2_ignores_a_spike_escalates_with_level_and_clears(paper_site, step_s):
    line = GasLine(paper_site, ["co2_ppm"], step_s=step_s)
    days = max(2, 3 * step_s / DAY_S)
    assert line.hold(days, co2_ppm=480.0) + line.sweep(co2_ppm=9000.0) == []
    assert line.hold(days, co2_ppm=480.0) == []
    for ppm, severity in ((1100.0, "warning"), (1600.0, "critical"), (5000.0, "critical")):
        assert len(line.hold(days, co2_ppm=ppm)) == 1
        assert line.latest("co2")["severity"] == severity
    assert "Do not enter, and run no fan" in line.latest("co2")["action"]
    assert line.hold(12, co2_ppm=430.0) == []
    assert line.hold(2 * days, co2_ppm=430.0) == ["co2 cleared"]


def test_extreme_co2_is_told_within_hours_at_a_sweep_a_minute(paper_site):
    line = GasLine(paper_site, ["co2_ppm"], step_s=60)
    assert line.hold(0.1, co2_ppm=450.0) + line.hold(0.02, co2_ppm=6000.0) == []
    assert line.hold(0.125, co2_ppm=6000.0) == ["co2 raised"]


def test_rising_co2_is_a_warning_below_the_level_that_is_one_anyway(paper_site):
    line = GasLine(paper_site, ["co2_ppm"])
    assert line.hold(10, co2_ppm=480.0) == []
    assert line.hold(8, co2_ppm=lambda day: 480 + 40 * day) == ["co2 raised"]
    alert = line.latest("co2")
    assert (alert["severity"], alert["evidence"]["rising"]) == ("warning", True)


@pytest.mark.parametrize(("mean_ppm", "told"), [(520, []), (800, ["co2 raised"])])
def test_the_daily_cycle_and_wind_do_not_flap_co2(paper_site, mean_ppm, told):
    def ppm(day):
        wind = 1 + 0.4 * math.sin(day)
        return 420 + (mean_ppm - 420) * wind * (1 + 0.9 * math.sin(math.tau * day))

    line = GasLine(paper_site, ["co2_ppm"], step_s=2 * HOUR_S)
    assert [each for each in line.hold(40, co2_ppm=ppm) if "escalated" not in each] == told


def test_neither_a_fan_nor_a_dead_sensor_nor_a_gap_clears_co2(paper_site):
    line = GasLine(paper_site, ["co2_ppm", "fan"])
    assert line.hold(2, co2_ppm=1200.0) == ["co2 raised"]
    assert line.hold(30, co2_ppm=420.0, fan=1.0) + line.hold(6, co2_ppm=420.0) == []
    assert line.sweep(co2_ppm=420.0, fan=1.0) + line.restart() == []
    assert line.hold(2, co2_ppm=420.0) + line.hold(20, co2_ppm=0.0) == []
    assert line.hold(20, co2_ppm=Fault.NO_REPLY) == ["sensor_fault raised"]
    line.wall_offset_s += 90 * DAY_S
    assert line.reload() + line.hold(4, co2_ppm=420.0) == ["sensor_fault cleared"]
    assert line.hold(2, co2_ppm=420.0) == ["co2 cleared"]


@pytest.mark.parametrize("air_keys", [PROBES, ()])
def test_a_simulated_bin_is_quiet_until_a_pocket_moulds_unseen_by_cables(paper_site, air_keys):
    line = GasLine(paper_site, air_keys, "abcdefgh", 12 * HOUR_S)
    year, pocket, onset = GasYear(200), course(0.7, 10), 150 * 24
    odour = np.zeros(HOURS)
    odour[onset : onset + len(pocket.odour)] = pocket.odour
    hours = year.hours(odour)
    for hour in range(0, onset + int(24 * pocket.cable_day), 12):
        line.sweep(**swept(hours, hour, air_keys).readings)
        line.time_s -= line.step_s
        line.record(recorded(year, hours, hour))
        assert hour > onset or {each["kind"] for each in line.alerts} <= {"condensation"}
    assert line.latest("odour_change")


@pytest.mark.parametrize(("channels", "step_s"), [("a", DAY_S), ("abc", 1800), ("abc", DAY_S)])
def test_a_new_smell_is_told_at_any_pace_but_a_whiff_is_not(paper_site, channels, step_s):
    line = GasLine(paper_site, (), channels, step_s)
    sound, mouldy = SOUND[: len(channels)], (SOUND + 2 * MOULD)[: len(channels)]
    days = 9 if step_s < DAY_S else 30
    assert line.hold(days, sound) + line.hold(step_s / DAY_S, mouldy) + line.hold(1, sound) == []
    assert line.hold(3, mouldy)[0] == "odour_change raised"


def test_a_slowly_growing_smell_is_never_learnt(paper_site):
    line = GasLine(paper_site, (), "abc", DAY_S)
    line.hold(30, SOUND)
    told = line.hold(200, lambda day: SOUND + MOULD * day / 200)
    told += line.hold(200, SOUND + MOULD)
    assert [each for each in told if "escalated" not in each] == ["odour_change raised"]


def test_a_fan_that_nobody_reports_raises_no_odour(paper_site):
    line = GasLine(paper_site, (), "abc", DAY_S)
    assert line.hold(20, SOUND) + line.hold(45, SOUND / 8) + line.hold(10, SOUND) == []


def test_neither_a_fan_nor_bad_sniffs_clear_an_odour_but_its_going_does(smelly):
    assert smelly.hold(20, SOUND, fan=1.0) + smelly.hold(20, SOUND / 8) == []
    assert smelly.hold(10, 0 * SOUND) == ["sensor_fault raised"]
    assert smelly.restart() + smelly.hold(6, SOUND) == ["sensor_fault cleared"]
    assert smelly.hold(4, SOUND) == ["odour_change cleared"]


def test_an_acknowledged_smell_becomes_usual_only_once_it_stops_growing(smelly):
    smelly.acknowledge()
    assert smelly.hold(30, lambda day: SOUND + MOULD * (0.5 + day / 100)) == []
    assert smelly.hold(50, SOUND + 0.8 * MOULD) == ["odour_change cleared"]
    assert "does not show that the grain is sound" in smelly.alerts[-1]["message"]


@pytest.mark.parametrize("change", [{"sample_s": 30}, {"channels": {"z": "main-adc:0"}}])
def test_another_way_of_sniffing_starts_afresh(smelly, change):
    smelly.site.sections["nose.main"] |= change
    assert smelly.restart() == ["odour_change cleared"]
    assert "No longer watched" in smelly.alerts[-1]["message"]
    assert smelly.hold(12, MOULD[: len(smelly.config.noses["main"].channels)]) == []


def test_the_past_outlasts_power_cuts_and_a_wild_clock(paper_site):
    line = GasLine(paper_site, (), "abc")
    line.clock_trusted = False
    for jump_days in (-400, 3000, -50, 0, 7):
        assert line.hold(4, SOUND) == []
        line.wall_offset_s += jump_days * DAY_S
        line.restart()
    assert line.hold(2, SOUND + MOULD)[0] == "odour_change raised"


def test_heat_and_odour_that_agree_are_critical_at_once_and_name_each_other(smelly):
    smelly.acknowledge()
    assert smelly.hold(5, A=lambda day: 20 + 4 * day)[:2] == [
        "hot_spot raised",
        "odour_change escalated",
    ]
    heat, odour = smelly.latest("hot_spot"), smelly.latest("odour_change")
    assert heat["severity"] == odour["severity"] == "critical"
    assert heat["evidence"]["agrees_with"] == [{"id": odour["id"], "kind": "odour_change"}]
    assert odour["evidence"]["agrees_with"] == [{"id": heat["id"], "kind": "hot_spot"}]
    assert odour["message"].endswith("This bin's heat agrees (hot_spot).")
    assert smelly.monitor.wants_siren
    assert smelly.restart() == []
    assert smelly.hold(12, A=20.0)[-1] == "hot_spot cleared"
    odour = smelly.latest("odour_change")
    assert "agree" not in odour["message"] + str(odour["evidence"])


def test_agreement_is_one_step_between_families_of_one_bin():
    book = AlertBook({}, HOUR_S, map(str, range(9)).__next__)
    finding = Finding(severity="info", sensors=[], message="", action="", evidence={}, bins=[])

    def severities(*subjects):
        for subject in subjects * 3:
            book.review(Subject(*subject), lambda _: finding, NOW, Update())
        return [alert.severity for _, alert in book.open_alerts()]

    heat = ("north", "hot_spot", "A"), ("north", "hot_spot", "B"), ("north", "over_temperature")
    assert severities(*heat, ("south", "co2"), ("north", "sensor_fault")) == ["info"] * 5
    expected = ["warning"] * 3 + ["info"] * 2 + ["warning"] * 2
    assert severities(("north", "co2"), ("north", "mould"), *heat) == expected


def test_a_fan_that_runs_most_of_each_day_does_not_hide_co2(paper_site):
    line = GasLine(paper_site, ["co2_ppm", "fan"], step_s=HOUR_S)

    def fan(day):
        return float(day % 1 < 0.7)

    told = line.hold(3, fan=fan, co2_ppm=lambda day: 450.0 if fan(day) else 1200.0)
    assert told == ["co2 raised"]


def test_an_entry_about_a_lot_does_not_make_the_nose_forget_a_fan_run(paper_site):
    line = GasLine(paper_site, ["fan"], "abc", 600)
    facts = {"crop": "other", "moisture_pct": 12, "harvested_s": line.wall_offset_s}
    line._commit(line.monitor.record([Load(lot="one", bin="north", **facts)], "", line._now()))
    line.sweep(fan=1.0)
    line._commit(line.monitor.record([Result(lot="one", moisture_pct=12)], "", line._now()))
    line.record(line._recorded(SOUND))
    line._commit(line.monitor.save())
    assert msgpack.decode(line.store.memory()[":north/gas"], type=Saved).odour == OdourRecord()
