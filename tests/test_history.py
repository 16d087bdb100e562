import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from granaryd.daemon.grain.bulk import Bulk
from granaryd.daemon.grain.expectation import strayed_k
from granaryd.daemon.history.cover import Cover
from granaryd.daemon.history.curves import curves, fan_runs, gaps
from granaryd.daemon.history.series import Series, condense
from granaryd.daemon.history.stored import StoredHistory
from granaryd.daemon.lots.deeds import Close, Level
from granaryd.drivers.readings import Fault
from rig.old_formats import downgrade
from rig.storage import DAY_S, HOUR_S, MIDNIGHT_S, SENSORS, Storage


def from_sweeps(history, from_s, before_s, columns=SENSORS):
    parts = (each.series for each in history.sweeps("north", from_s, before_s))
    return condense(parts, columns, 0, DAY_S)


def assert_same(series, other):
    assert len(series.first_s) > 0
    for ours, theirs in zip(series[1:], other[1:], strict=True):
        np.testing.assert_allclose(ours, theirs, rtol=1e-6)


@given(st.lists(st.tuples(st.integers(0, 99), st.none() | st.integers(-40, 90)), min_size=1))
def test_condensing_keeps_the_extremes_and_the_mean_in_any_order(readings):
    parts = [
        Series.of_sweeps(("a",), np.array([float(time_s)]), np.array([[value]], "f4"))
        for time_s, value in readings
    ]
    whole = condense(parts, ["never", "a"], 0, 7).merged(0, 100)
    read = [value for _, value in readings if value is not None] or [np.nan]
    found = [each[0, 1] for each in (whole.low, whole.mean, whole.high)]
    assert found == pytest.approx([min(read), np.mean(read), max(read)], abs=1e-3, nan_ok=True)
    assert (whole.counts[0, 0], np.isnan(whole.mean[0, 0])) == (0, True)


def test_whole_days_agree_with_their_sweeps_when_the_clock_and_the_layout_change(paper_site):
    store = Storage(paper_site, 6 * HOUR_S)
    store.hold(4, lambda day: 20 + day)
    store.wall_offset_s -= 2.4 * DAY_S
    store.hold(0.5, 23.5, A0=Fault.NO_REPLY)
    store.wall_offset_s += 4 * DAY_S
    store.hold(0.5, 24)
    layout = paper_site.folder / "north.csv"
    layout.write_text(layout.read_text().replace("\nB1,", "\nnew,"))
    store.reload()
    for _ in range(7):
        store.sweep(new=25.0)
        store.wait(0.25)
    history, span_s = StoredHistory(store.config.state_dir), (MIDNIGHT_S + HOUR_S, store.now_s)
    columns = history.layout("north").columns
    assert {"new", "B1"} < set(columns)
    assert_same(history.days("north", columns, *span_s), from_sweeps(history, *span_s, columns))
    assert history.query("SELECT count(*) FROM digests WHERE packed IS NULL") == [(1,)]


def test_a_store_of_format_3_is_read_as_it_is_and_opens_whole(paper_site):
    store = Storage(paper_site, 6 * HOUR_S)
    store.hold(5, lambda day: 38 + day)
    before = store.store.stream, store.store.outbox(0, 99), store.monitor.open_alerts()
    downgrade(store.config.state_dir, 3)
    span_s = MIDNIGHT_S, store.now_s
    old = StoredHistory(store.config.state_dir).days("north", SENSORS, *span_s)
    store.restart()
    assert (store.store.stream, store.store.outbox(0, 99), store.monitor.open_alerts()) == before
    history = StoredHistory(store.config.state_dir)
    assert history.query("SELECT count(packed) FROM digests") == [(4,)]
    assert_same(history.days("north", SENSORS, *span_s), old)


def test_curves_leave_out_what_lies_in_air_and_show_gaps_and_fan_runs(paper_site):
    store = Storage(paper_site, 6 * HOUR_S, air=["fan"])
    store.load()
    store.hold(1, [20, 15, 10], fan=0.0)
    store.enter(Level(lot="one", level_m=1))
    store.hold(1, [30, 15, 10], fan=1.0)
    store.wait(3)
    store.enter(Close(lot="one"))
    store.hold(1, [30, 15, 10], fan=0.0)
    history, span_s = StoredHistory(store.config.state_dir), (MIDNIGHT_S, store.now_s)
    series = history.series("north", [*SENSORS, "fan"], *span_s, rows=6)
    found = curves(series, Bulk(store.config.places_m("north")), Cover(history.ledger(), "north"))
    np.testing.assert_equal(found.hottest_c, [20, 15, np.nan])
    np.testing.assert_equal(found.mean_c, [15, 12.5, np.nan])
    paper_site.sections["bin.north"]["sweep_every_s"] = 600
    store.reload()
    store.wait(1)
    store.read(fan=0.0)
    settings = history.settings(store.config, "north")
    days = [np.subtract(each, MIDNIGHT_S) / DAY_S for each in gaps(series, span_s, settings)]
    np.testing.assert_equal(days, [(1.75, 5)])
    assert fan_runs(series, 6 * HOUR_S) == [(MIDNIGHT_S + DAY_S, MIDNIGHT_S + 2 * DAY_S)]


def test_an_episode_keeps_its_worst_evidence_after_it_has_cleared(paper_site):
    store = Storage(paper_site, 6 * HOUR_S)
    for temp_c in (38, 42, 47):
        store.hold(1, temp_c)
    store.acknowledge()
    store.hold(1, 38)
    found = StoredHistory(store.config.state_dir).episodes("north")
    (episode,) = (each for each in found if each.alert["kind"] == "over_temperature")
    assert episode.alert["severity"] == "critical" and episode.alert["evidence"]
    assert episode.raised_s < episode.acknowledged_s < episode.cleared_s


def test_a_sunlit_wall_is_held_against_a_sunlit_wall():
    days = np.arange(120)[:, None]
    temps_c = 10 + days * np.repeat([0.1, 0.0], [6, 14])
    temps_c[-1, [2, 10]] += 1.5
    temps_c[5:40, 3] = temps_c[-1, 19] = np.nan
    layer_of = np.repeat([0, 1], [17, 3])
    strayed = strayed_k(temps_c[:90], temps_c[90], temps_c[-1], layer_of)
    expected = np.where(layer_of == 0, np.isin(np.arange(20), [2, 10]) * 1.5, np.nan)
    np.testing.assert_allclose(strayed, expected, atol=1e-9)
