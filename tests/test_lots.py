"""Timelines of lots: loading, levels, blending, moving and closing."""

import pytest

from granaryd.daemon.lots.checks import LedgerError
from granaryd.daemon.lots.deeds import Close, Correct, Level, Load, Move, Result, TopUp, Withdraw
from rig.storage import DAY_S, HOUR_S, Storage

LIFE = "storage_life"


@pytest.fixture
def store(paper_site):
    return Storage(paper_site, bins=("north", "south"))


def used_pct(store, bin_name="north"):
    return store.forecast(LIFE, bin_name)["used_pct"]


def fresh(store, **facts):
    return TopUp(lot="one", **{"harvested_s": store.now_s, "moisture_pct": 13} | facts)


def test_life_used_before_the_loading_counts(store):
    store.load(harvested_s=store.ago_s(30))
    store.load(lot="two", bin="south", harvested_s=store.ago_s(30), held_at_c=10)
    for name in ("north", "south"):
        store.read(5, name)
    assert (used_pct(store), used_pct(store, "south")) == pytest.approx((11.2, 3.3), abs=0.1)


def test_a_late_loading_takes_the_readings_since(store):
    store.hold(20, 25)
    store.load(at_s=store.ago_s(10))
    assert used_pct(store) == pytest.approx(100 * 10 / 145.5, abs=0.1)


def test_a_new_lot_inherits_nothing(store):
    store.load("paddy", 16, ffa_mg_koh_per_100g=30, insects_per_kg=20)
    store.hold(30, 28, B1=43.0)
    store.read(28, B1=43.0)
    opened = {each["kind"] for each in store.monitor.open_alerts()}
    assert opened >= {"ffa", "insects", LIFE, "over_temperature"}
    assert sorted(store.enter(Close(lot="one"))) == sorted(f"{each} cleared" for each in opened)
    assert store.alerts[-1]["lot"] == "one"
    assert (store.latest("state")["status"], store.retained("north/prediction")) == ("empty", [])
    store.load("paddy", 13, lot="two")
    store.load("paddy", 13, lot="three", bin="south")
    assert store.read(15) + store.read(15, "south") == []
    for name in (LIFE, "ffa", "insects"):
        ours, virgin = (
            store.latest(f"prediction/{name}"),
            store.latest(f"prediction/{name}", "south"),
        )
        assert ours | {"bin": "south", "lot": "three"} == virgin


def test_uncovered_sensors_leave_the_means_and_forecasts_but_a_fire_is_seen(store):
    store.load(level_m=1.0)
    assert store.hold(5, [48.0, 10.0, 10.0]) == []
    state, life = store.latest("state"), store.forecast(LIFE)
    assert (state["max_c"], state["sensors"], state["uncovered_sensors"]) == (10, 6, 3)
    assert (state["status"], [each["depth_m"] for each in life["layers"]]) == ("ok", [2, 3.5])
    assert life["used_pct"] == pytest.approx(100 * 5 / 899, abs=0.1)
    assert store.hold(2, [70.0, 10.0, 10.0]) == ["over_temperature raised"]


def test_a_funnel_uncovers_the_middle_first(store):
    store.load()
    store.enter(Level(lot="one", level_m=0.3, centre_level_m=2.5))
    store.read(10, B0=35.0, B1=35.0)
    assert store.latest("state")["uncovered_sensors"] == 2
    assert store.forecast(LIFE)["layers"][0]["temp_c"] == 10


def test_grain_below_every_sensor_still_ages_and_is_never_ok(store):
    store.load()
    store.hold(5, 20)
    store.enter(Level(lot="one", level_m=4))
    store.hold(5, 0.5)
    assert store.latest("state")["status"] == "unsure"
    assert store.forecast(LIFE)["value"] is None
    assert "level" in store.forecast(LIFE)["why"]
    store.enter(Correct(number=2, changes={"level_m": 3}))
    assert used_pct(store) > 1.8


def test_blending_gives_no_life_back(store):
    store.load(level_m=1, ffa_mg_koh_per_100g=18)
    store.hold(30, 25)
    before_pct = used_pct(store)
    store.enter(fresh(store))
    store.read(25)
    assert used_pct(store) == before_pct
    store.enter(fresh(store, harvested_s=store.ago_s(200), moisture_pct=13))
    assert used_pct(store) == pytest.approx(100 * 200 / 267, abs=0.2)


def test_a_wet_or_rancid_top_up_is_not_diluted(store):
    store.load("paddy", level_m=1, ffa_mg_koh_per_100g=18)
    store.hold(3, 15)
    store.enter(fresh(store, moisture_pct=17, ffa_mg_koh_per_100g=12))
    store.read(15)
    ffa = store.forecast("ffa")
    assert [each["moisture_pct"] for each in ffa["layers"]] == [17, 13, 13]
    assert ffa["value"] == pytest.approx(18, abs=0.1)
    store.enter(fresh(store, ffa_mg_koh_per_100g=24))
    assert store.forecast("ffa")["value"] == pytest.approx(24, abs=0.1)


def test_a_moved_lot_keeps_its_history_even_if_its_old_bin_leaves_the_config(store):
    store.load("paddy", ffa_mg_koh_per_100g=18, insects_per_kg=0.1)
    store.hold(30, [25.0, 15.0, 15.0])
    store.enter(Result(lot="one", depth_m=0.5, ffa_mg_koh_per_100g=23))
    before = [store.forecast(name) for name in (LIFE, "ffa", "insects")]
    store.read(25)
    store.enter(Move(lot="one", bin="south"))
    del store.site.sections["bin.north"], store.site.sections["bin.north.air"]
    store.reload()
    store.read(15, "south")
    life, ffa, insects = (store.forecast(name, "south") for name in (LIFE, "ffa", "insects"))
    assert (life["lot"], life["used_pct"]) == ("one", before[0]["used_pct"])
    assert (ffa["value"], insects["value"]) == pytest.approx(
        [k["value"] for k in before[1:]], abs=0.1
    )


def test_a_part_takes_its_history_along_and_follows_its_sources_corrections(store):
    store.load()
    store.hold(30, 25)
    store.enter(Load(lot="part", bin="south", crop="", source="ONE"))
    store.read(10, "south")
    assert used_pct(store, "south") == used_pct(store) > 20
    store.enter(Correct(number=1, changes={"moisture_pct": 14}))
    assert store.latest(f"prediction/{LIFE}", "south")["used_pct"] == used_pct(store) > 30


def test_filling_a_bin_with_warm_grain_raises_nothing(paper_site):
    store = Storage(paper_site, step_s=HOUR_S)
    store.load(lot="old")
    store.hold(20, 8)
    store.enter(Close(lot="old"))
    store.load(moisture_pct=12)
    told, warm = [], {}
    for covered in (["B2"], ["A2", "C2", "B1"], ["A1", "C1", "B0"], ["A0", "C0"]):
        warm |= dict.fromkeys(covered, 29.0)
        told += store.hold(0.25, 8, **warm)
    assert told + store.hold(10, 29) == []


def heat_up(store, days):
    return store.hold(days, 15, B1=lambda day: 15.01 + 0.3 * day)


def test_a_level_or_a_first_late_entry_does_not_silence_a_hot_spot(paper_site):
    store = Storage(paper_site, step_s=6 * HOUR_S)
    store.hold(30, 15)
    assert "hot_spot raised" in heat_up(store, 30)
    assert store.load(moisture_pct=11) == []
    assert store.enter(Level(lot="one", level_m=1)) == []
    store.restart()
    assert [each["kind"] for each in store.monitor.open_alerts()] == ["hot_spot"]
    assert store.enter(Level(lot="one", level_m=3)) == ["hot_spot cleared"]
    assert "no longer lie in grain" in store.alerts[-1]["message"]


def test_a_closing_can_be_taken_back(store):
    store.load()
    store.hold(10, 25)
    store.enter(Close(lot="one"))
    store.hold(5, 25)
    store.enter(Withdraw(number=2))
    assert used_pct(store) == pytest.approx(100 * 15 / 145.5, abs=0.1)
    assert store.latest("state")["lot"] == "one"


@pytest.mark.parametrize(
    ("deed", "words"),
    [
        (lambda now_s: Result(lot="on", moisture_pct=13), "Did you mean 'one'"),
        (lambda now_s: Result(lot="one"), "no value"),
        (lambda now_s: Result(lot="one", moisture_pct=0.14), "must lie from 1 to 60"),
        (lambda now_s: Result(lot="one", moisture_pct=13, at_s=now_s + DAY_S), "future"),
        (lambda now_s: Result(lot="one", moisture_pct=13, at_s=now_s - 99 * DAY_S), "not loaded"),
        (lambda now_s: Level(lot="one", at_s=now_s - 9 * DAY_S), "not loaded"),
        (lambda now_s: Move(lot="one", bin="east"), "no bin 'east'"),
        (lambda now_s: Move(lot="one", bin="north"), "north holds lot 'one'"),
        (lambda now_s: Load(lot="ＯＮＥ", bin="south", crop="", source="one"), "itself"),  # noqa: RUF001
        (lambda now_s: Load(lot="b", bin="south", crop="oats", source="one"), "wheat, not oats"),
        (lambda now_s: Load(lot="b", bin="south", crop="weat"), "Did you mean 'wheat'"),
        (lambda now_s: Load(lot="b", bin="south", crop="wheat"), "--harvested and --moisture"),
        (lambda now_s: TopUp(lot="one", moisture_pct=13, harvested_s=now_s + 9e5), "harvest"),
        (lambda now_s: Correct(number=1, changes={"depth_m": 1}), "has no depth_m"),
        (lambda now_s: Correct(number=2, changes={"moisture_pct": 99}), "impossible"),
        (lambda now_s: TopUp(lot="one", moisture_pct=9, harvested_s=now_s, level_m=3), "lower it"),
        (lambda now_s: Withdraw(number=1), "no lot 'one'"),
        (lambda now_s: Withdraw(number=9), "does not exist"),
    ],
)
def test_a_deed_that_cannot_be_is_refused_and_leaves_no_trace(store, deed, words):
    store.load()
    store.wait(5)
    store.enter(Result(lot="one", moisture_pct=13))
    with pytest.raises(LedgerError) as refusal:
        store.enter(Result(lot="one", insects_per_kg=1), deed(store.now_s))
    assert words in f"{refusal.value.problem} {refusal.value.cure}"
    assert len(store.monitor.ledger.entries) == len(store.store.entries()) == 2


def open_kinds(store):
    return sorted(each["kind"] for each in store.monitor.open_alerts())


@pytest.fixture
def heating(paper_site):
    """A hot spot that was found only days ago, in the second lot of its bin."""
    store = Storage(paper_site, step_s=6 * HOUR_S)
    store.load(lot="old", moisture_pct=10)
    store.enter(Close(lot="old"))
    store.load(moisture_pct=10)
    store.hold(30, 15)
    assert "hot_spot raised" in store.hold(6, 15, B0=lambda day: 15 + 2 * day)
    return store


@pytest.mark.parametrize(
    "slip",
    [
        lambda store: [Level(lot="one", level_m=3), Correct(number=4, changes={"level_m": 0.3})],
        lambda store: [Close(lot="one"), Withdraw(number=4)],
        lambda store: [
            Withdraw(number=3),
            Load(lot="1", bin="north", crop="wheat", moisture_pct=10, harvested_s=store.now_s),
        ],
    ],
)
def test_a_slip_that_is_mended_loses_no_hot_spot(heating, slip):
    for deed in slip(heating):
        heating.enter(deed)
    heating.read(15, B0=27.0)
    assert open_kinds(heating) == ["hot_spot"]


def test_a_first_loading_clears_no_alert(paper_site):
    store = Storage(paper_site, step_s=6 * HOUR_S, default_crop="other")
    store.hold(30, 15)
    store.hold(4, 15, B1=lambda day: 15 + 8 * day)
    assert store.load("other") == []
    store.hold(1, 15, B1=46.0)
    assert open_kinds(store) == ["hot_spot", "over_temperature"]


def test_no_level_excuses_a_sensor_that_was_too_hot_or_that_stands_out(store):
    store.load("other")
    store.hold(3, [60.0, 20.0, 20.0])
    store.enter(Level(lot="one", level_m=1))
    store.hold(5, [60.0, 20.0, 20.0])
    assert "over_temperature" in open_kinds(store)
    store.enter(Close(lot="one"))
    assert store.hold(2, 20, B1=55.0) == ["over_temperature raised"]


def test_drawing_off_leaves_the_worn_grain_on_top(store):
    store.load()
    store.hold(30, [28.0, 10.0, 10.0])
    before_pct = used_pct(store)
    store.enter(Level(lot="one", level_m=1))
    store.read(10)
    assert used_pct(store) == before_pct


def test_grain_may_go_to_and_fro_any_number_of_times(store):
    store.load(lot="0", harvested_s=store.ago_s(100))
    store.load(lot="1", bin="south")
    store.enter(*(TopUp(lot=str(n % 2), source=str(1 - n % 2)) for n in range(60)))
    store.read(10, "south")
    assert used_pct(store, "south") == pytest.approx(100 * 100 / 267, abs=0.2)


@pytest.mark.parametrize("order", [1, -1])
def test_a_mixed_sample_does_not_erase_a_bad_layer(store, order):
    store.load("paddy", ffa_mg_koh_per_100g=18)
    store.hold(10, 10)
    mixed = Result(lot="one", moisture_pct=13.2, ffa_mg_koh_per_100g=18)
    top = Result(lot="one", depth_m=0.5, moisture_pct=18, ffa_mg_koh_per_100g=32)
    store.enter(*[mixed, top][::order])
    assert [each["moisture_pct"] for each in store.forecast("ffa")["layers"]] == [18, 13.2, 13.2]
    store.hold(5, 10)
    store.enter(mixed)
    ffa = store.forecast("ffa")
    assert (ffa["value"] > 31, ffa["layers"][0]["moisture_pct"] > 16) == (True, True)


def test_a_sample_from_the_field_does_not_overrule_the_loading(store):
    store.load("paddy", 17, ffa_mg_koh_per_100g=28)
    early = {"moisture_pct": 13, "ffa_mg_koh_per_100g": 15, "insects_per_kg": 1}
    store.enter(Result(lot="one", at_s=store.ago_s(20), **early))
    store.read(10)
    assert (store.forecast("ffa")["value"], store.latest("state")["moisture_pct"]) == (28, 17)
    assert store.forecast("insects")["counted_per_kg"] == 1


def test_renamed_sensors_keep_the_lots_past(store):
    store.load()
    store.hold(30, 28)
    store.hold(5, 5)
    before_pct, layout = used_pct(store), store.site.folder / "north.csv"
    header, *rows = layout.read_text().splitlines()
    layout.write_text("\n".join([header, *(f"new-{row}" for row in rows)]))
    store.reload()
    assert used_pct(store) == before_pct


def test_a_restart_on_the_day_of_a_move_changes_nothing(store):
    store.load(moisture_pct=17)
    store.read(30)
    store.wait(0.5)
    store.enter(Move(lot="one", bin="south"))
    store.read(10, "south")
    before = store.forecast(LIFE, "south")
    store.reload()
    assert store.forecast(LIFE, "south") == before


def test_warm_grain_on_a_sensor_that_hung_in_cold_air_is_no_hot_spot(paper_site):
    store = Storage(paper_site, step_s=3 * HOUR_S)
    store.load()
    store.hold(5, 15)
    store.enter(Level(lot="one", level_m=1.0))
    store.hold(5.25, 15)
    told = store.enter(fresh(store, level_m=0.0)) + store.hold(5, 15, B0=22.0)
    assert not [each for each in told if each.startswith("hot_spot")]


def test_a_spike_in_a_days_first_sweep_brings_no_forecast_alert(paper_site):
    store = Storage(paper_site, step_s=HOUR_S)
    store.load(moisture_pct=14.5)
    assert store.hold(3, 15, B1=lambda day: 39.0 if day == 2 else 15.0) == []
