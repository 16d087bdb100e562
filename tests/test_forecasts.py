"""The four predictions, through `replay` and through the monitor with its store."""

import contextlib
import math
import tempfile
from pathlib import Path

import numpy as np
import pytest
from forecasts import depot_errors_k
from hypothesis import given, settings
from hypothesis import strategies as st

from granaryd.daemon.grain.moisture import equilibrium_pct
from granaryd.daemon.grain.phytosterol import published_sterols_mg_per_g
from granaryd.daemon.lots.deeds import Correct, Result, Withdraw
from granaryd.drivers.readings import Fault
from rig.lab_trial import lab_trial
from rig.replaying import Replayer, log_text
from rig.site import Site
from rig.storage import CROPS, DAY_S, HOUR_S, SENSORS, Storage

LIFE = "storage_life"
CEREALS = ("paddy", "wheat", "maize", "barley", "oats", "sorghum")
few = settings(max_examples=12)


@pytest.fixture
def replay(cli, tmp_path):
    return Replayer(cli, tmp_path)


@pytest.fixture
def store(paper_site):
    return Storage(paper_site)


@contextlib.contextmanager
def new_store(**keys):
    with tempfile.TemporaryDirectory() as folder, contextlib.closing(Site(Path(folder))) as site:
        yield Storage(site, **keys)


def steady(replay, name, days, temp_c, crop, moisture_pct, *options):
    """The last prediction of a daily log, and the kinds of alert."""
    text = log_text(DAY_S, A=[temp_c] * (days + 1), B=[temp_c] * (days + 1))
    messages = replay.messages(text, "--crop", crop, "--moisture", moisture_pct, *options)
    *_, last = (each["payload"] for each in messages if each["topic"].endswith(f"/{name}"))
    return last, {each["payload"]["kind"] for each in messages if each["topic"].endswith("/alert")}


def rapeseed_pct(temp_c, activity):
    return float(equilibrium_pct(CROPS["rapeseed"].isotherm, temp_c, activity))


def test_table_1_of_the_fatty_acid_paper_gives_its_rises(replay):
    top_c = np.repeat([0.32, -1.12, 17.65, 20.28, 3.03, -0.79, 17.56], 91)
    bottom_c = np.repeat([-3.41, -12.53, -6.37, -1.12, -3.59, -8.12, -4.35], 91)
    text = log_text(7 * DAY_S, A=top_c[::7], B=bottom_c[::7]).rstrip()
    last = replay.payloads("prediction/ffa", text + "\n", "--ffa", 20, "--moisture", 14)[-1]
    rises_pct = [5 * each["value"] - 100 for each in last["layers"]]
    assert rises_pct == pytest.approx([20.4, 11.3], abs=2)
    assert (last["place"]["sensor"], last["basis"]) == ("A", "literature")


def test_two_results_halve_the_error_and_the_bounds_are_honest():
    score = lab_trial(lots=150, seed=0)
    assert score.error_with_mg < score.error_without_mg / 2
    assert 0.85 <= score.covered_share <= 0.95


def test_steady_maize_uses_up_the_life_of_the_table(replay):
    life, kinds = steady(replay, LIFE, 40, 10, "corn", 16)
    assert life["value"] == pytest.approx(340.3 - 40, abs=2)
    assert life["low"] < life["value"] < life["high"]
    assert (life["used_pct"], life["limit_date"]) == (11.8, "2026-02-13")
    assert [each["value"] for each in life["outlook"]] == pytest.approx([270, 210, 120], abs=2)
    assert (life["unit"], life["end_point"]) == ("days_left", "0.5 % of the dry matter lost")
    assert not kinds


@pytest.mark.parametrize(("temp_c", "moisture_pct"), [(-20, 11), (-20, 18), (35, 11), (35, 18)])
@pytest.mark.parametrize("crop", CEREALS)
def test_cereals_get_answers_in_every_corner(store, crop, temp_c, moisture_pct):
    store.load(crop, moisture_pct, ffa_mg_koh_per_100g=18)
    store.hold(1, temp_c)
    for name in [LIFE, "ffa"] if crop == "paddy" else [LIFE]:
        found = store.forecast(name)
        assert found["low"] <= found["value"] <= found["high"]
        assert all(each["value"] is not None for each in found["layers"] + found["outlook"])


def test_bounds_are_wider_beyond_the_sources(replay):
    def width(temp_c):
        found, _ = steady(replay, LIFE, 0, temp_c, "maize", 24)
        return found["high"] / found["low"]

    assert width(-10) > 1.3 * width(10)


@pytest.mark.parametrize(
    ("activity", "temp_c", "days"), [(0.8, 30, 72), (0.8, 30, 36), (0.8, 18, 72), (0.9, 24, 48)]
)
def test_steady_rapeseed_loses_what_the_paper_says(replay, activity, temp_c, days):
    found, kinds = steady(
        replay, "phytosterol", days, temp_c, "canola", rapeseed_pct(temp_c, activity)
    )
    first_mg, last_mg = published_sterols_mg_per_g(
        *np.array([[activity] * 2, [temp_c] * 2, [0, days]])
    )
    assert found["value"] == pytest.approx(100 * (1 - last_mg / first_mg), abs=0.5)
    assert (found["basis"], "phytosterol" in kinds) == ("published", True)


def test_phytosterols_add_up_and_never_come_back(store):
    store.load("rapeseed", rapeseed_pct(28, 0.84))
    store.hold(20, 28)
    warm = store.forecast("phytosterol")
    store.hold(20, 18)
    assert warm["value"] < store.forecast("phytosterol")["value"] < 1.7 * warm["value"]
    store.hold(20, 5)
    cold = store.forecast("phytosterol")
    assert cold["value"] is None
    assert 0 < cold["low"] < cold["high"] > warm["value"]


def test_a_result_starts_the_phytosterols_anew(store):
    store.load("rapeseed", rapeseed_pct(20, 0.8), sterols_mg_per_g=6.0)
    store.hold(80, 20)
    assert "72 days" in store.forecast("phytosterol")["why"]
    store.enter(Result(lot="one", sterols_mg_per_g=5.7))
    assert store.forecast("phytosterol")["value"] == pytest.approx(5)


def test_cool_dry_rapeseed_gets_a_bound_a_reason_and_no_alarm(replay):
    found, kinds = steady(replay, "phytosterol", 90, 10, "rapeseed", 7)
    assert (found["value"], found["low"], found["limit_date"], kinds) == (None, 0, None, set())
    assert 0 < found["high"] < 10
    assert "cooler or drier than the model's range" in found["why"]
    assert {each["value"] for each in found["layers"] + found["outlook"]} == {None}


@pytest.mark.parametrize(
    ("name", "crop", "temp_c", "moisture_pct", "open_end"),
    [
        ("ffa", "paddy", 10, 7, None),
        ("ffa", "paddy", -30, 13, None),
        ("ffa", "paddy", -5, 21, "high"),
        (LIFE, "wheat", 10, 7, "high"),
        (LIFE, "wheat", -10, 25, "low"),
        ("insects", "cocoa", -30, 7, None),
        ("insects", "wheat", -20, 30, "high"),
        ("phytosterol", "rapeseed", 33, 4, "high"),
    ],
)
def test_beyond_its_range_each_model_gives_only_what_still_holds(
    replay, name, crop, temp_c, moisture_pct, open_end
):
    found, kinds = steady(replay, name, 10, temp_c, crop, moisture_pct, "--ffa", 15)
    assert found["value"] is None
    assert [each for each in ("low", "high") if found[each] is None] == [open_end] * bool(open_end)
    assert "than the model's range" in found["why"]
    assert name not in kinds


def test_grain_too_wet_for_its_model_is_still_alarming(replay):
    found, kinds = steady(replay, LIFE, 1, 25, "wheat", 28)
    assert (found["value"], found["low"], LIFE in kinds) == (None, None, True)
    assert found["high"] < 10


def test_with_no_first_value_or_moisture_nothing_is_made_up(replay):
    text = log_text(DAY_S, A=[20] * 3, B=[20] * 3)
    ffa, life = (replay.payloads(f"prediction/{each}", text)[-1] for each in ("ffa", LIFE))
    assert (ffa["value"], ffa["low"], ffa["high"]) == (None, None, None)
    assert "No fatty acid value" in ffa["why"]
    told, _ = steady(replay, LIFE, 2, 20, "paddy", 14)
    assert life["low"] < told["low"] < told["value"] == life["value"] < told["high"] < life["high"]
    assert "assumed to be 14 %" in life["why"]


def test_an_unknown_crop_says_so_and_a_file_beside_the_log_adds_one(replay, tmp_path):
    text = log_text(DAY_S, A=[20] * 2, B=[20] * 2)
    assert "Did you mean 'wheat'?" in replay.report(text, "--crop", "weat")
    (tmp_path / "crops").mkdir()
    (own := tmp_path / "crops" / "rye.toml").write_text(
        '[storage_life]\nform = "cereal-table"\nend_point = "mould"\nanswers_pct = [9, 24]\n'
        "spread = 2\nsource_c = [10, 27]\nsource_pct = [14, 24]\n"
    )
    assert steady(replay, LIFE, 1, 10, "rye", 16)[0]["value"] == pytest.approx(229, abs=1)
    own.write_text('isotherm = { form = "henderson", a = 2.3007, b = 2.2857, c = 55.815 }')
    assert "rye.toml: isotherm" in replay.run(text, "--crop", "rye").err
    own.write_text("")
    assert "rye.toml: is empty" in replay.run(text, "--crop", "rye").err
    own.write_text("safe_moisture = 12")
    status, _, err = replay.run(text, "--crop", "rye")
    assert (status, "rye.toml" in err, "safe_moisture" in err) == (2, True, True)


def test_the_outlook_follows_the_season_of_each_hemisphere(replay):
    text = log_text(DAY_S, A=[15], B=[15])  # in March
    north, south = (
        replay.payloads(f"prediction/{LIFE}", text, "--moisture", 15, "--timezone", zone)[-1]
        for zone in ("America/Chicago", "Australia/Sydney")
    )
    in_september_c = [each["outlook"][2]["layers"][0]["temp_c"] for each in (north, south)]
    assert in_september_c[0] > 20 > 16 > in_september_c[1]
    assert north["value"] < south["value"]


@few
@given(
    st.sampled_from([name for name, crop in CROPS.items() if crop.storage_life]),
    st.lists(st.floats(-15, 30), min_size=2, max_size=8),
    *(st.floats(0, 3), st.floats(0, 8), st.floats(0, 2)),
)
def test_wetter_or_warmer_grain_never_keeps_longer(crop, temps_c, damp_pct, by_k, by_pct):
    def forecast(by_k, by_pct):
        with new_store() as store:
            store.load(
                crop, CROPS[crop].safe_moisture_pct + damp_pct + by_pct, ffa_mg_koh_per_100g=18
            )
            for temp_c in temps_c:
                store.read(temp_c + by_k + 0.013)  # exactly 0 would be a fault code
                store.wait(9)
            return store.forecast(LIFE), store.forecast("ffa")

    (life, ffa), (worse_life, worse_ffa) = forecast(0, 0), forecast(by_k, by_pct)
    assert worse_life["value"] <= life["value"]
    assert worse_life["used_pct"] >= life["used_pct"]
    assert crop != "paddy" or worse_ffa["value"] >= ffa["value"]


def season(store, days, swing_k, restart_days=()):
    store.load("paddy", 15, ffa_mg_koh_per_100g=18)
    for day in range(days):
        store.hold(1, lambda part, day=day: 24 + swing_k * math.sin((day + part) / 5))
        if day in restart_days:
            store.reload() if day % 2 else store.restart()
    store.read(24 + swing_k * math.sin(days / 5))
    return [store.forecast(name) for name in (LIFE, "ffa", "insects")]


@settings(max_examples=5)
@given(st.sampled_from([2, 3, 8, 12, 24]), st.floats(0, 4))
def test_results_do_not_depend_on_the_sweep_rate(step_h, swing_k):
    with new_store(step_s=4 * HOUR_S) as one, new_store(step_s=step_h * HOUR_S) as other:
        (life, ffa, insects), theirs = season(one, 16, swing_k), season(other, 16, swing_k)
    assert theirs[0]["used_pct"] == pytest.approx(life["used_pct"], rel=0.02)
    assert theirs[0]["value"] == pytest.approx(life["value"], rel=0.02)
    assert theirs[1]["value"] == pytest.approx(ffa["value"], abs=0.02)
    assert theirs[2]["value"] == pytest.approx(insects["value"], rel=0.03)


@settings(max_examples=6)
@given(st.sets(st.integers(0, 11), min_size=1, max_size=4), st.floats(0, 4))
def test_results_do_not_depend_on_restarts_or_power_cuts(restart_days, swing_k):
    with new_store(step_s=8 * HOUR_S) as one, new_store(step_s=8 * HOUR_S) as other:
        assert season(one, 12, swing_k) == season(other, 12, swing_k, restart_days)


@settings(max_examples=6)
@given(st.integers(8, 30), st.sampled_from(["switched off", "bus down"]))
def test_a_gap_widens_the_bounds_and_never_stops_the_clock(gap_days, cause):
    def forecasts(pass_time):
        with new_store() as store:
            store.load("paddy", 14.5, ffa_mg_koh_per_100g=18)
            store.hold(3, 22)
            pass_time(store)
            store.hold(3, 22)
            return [store.forecast(name) for name in (LIFE, "ffa", "insects")]

    def go_unread(store):
        if cause == "bus down":
            store.hold(gap_days, Fault.BUS_DOWN)
        else:
            store.wait(gap_days)
            store.restart()

    whole, gappy = forecasts(lambda store: store.hold(gap_days, 22)), forecasts(go_unread)
    assert gappy[0]["used_pct"] == whole[0]["used_pct"]
    for seen, unseen in zip(whole, gappy, strict=True):
        assert unseen["value"] == pytest.approx(seen["value"], rel=0.001)
        assert unseen["high"] - unseen["low"] > seen["high"] - seen["low"]


def test_a_gap_is_bridged_and_the_same_after_a_restart(store):
    store.load("wheat", 14)
    store.hold(2, 10)
    store.hold(40, Fault.BUS_DOWN)
    during = store.forecast(LIFE)
    assert "Nothing has been read for 41 days" in during["why"]
    store.hold(2, 25)
    bridged = store.forecast(LIFE)
    assert bridged["used_pct"] > 2.5 * during["used_pct"]
    store.restart()
    assert store.forecast(LIFE) == bridged


def test_the_worst_place_is_a_sensor_and_its_death_does_not_cure_it(store):
    store.load("wheat", 14)
    assert "storage_life raised" in store.hold(24, 15, B1=30.0)
    life = store.forecast(LIFE)
    assert life["place"] == {"sensor": "B1", "x_m": 5, "y_m": 0, "depth_m": 2}
    assert life["value"] < life["layers"][1]["value"] < life["layers"][0]["value"]
    assert "storage_life cleared" not in store.hold(12, 15, B1=Fault.NO_SENSOR)
    assert store.forecast(LIFE)["used_pct"] == pytest.approx(1.5 * life["used_pct"], rel=0.01)


def test_a_near_limit_is_told_a_few_times_and_cooling_clears_it(store):
    store.load("wheat", 15)
    told = store.hold(52, 25)
    assert [each for each in told if LIFE in each] == [f"{LIFE} raised", f"{LIFE} escalated"]
    assert f"{LIFE} cleared" in store.hold(3, -10)


def test_each_variety_has_its_own_limits(replay):
    japonica, kinds = steady(replay, "ffa", 1, 20, "paddy", 13, "--ffa", 24.9)
    assert ([each["value"] for each in japonica["limits"]], kinds) == ([25, 35], {"ffa"})
    indica, kinds = steady(replay, "ffa", 1, 20, "paddy", 13, "--ffa", 24.9, "--variety", "indica")
    assert ([each["value"] for each in indica["limits"]], kinds) == ([30, 37], set())
    limit = indica["limits"][0]
    assert limit["earliest"] < limit["date"] == indica["limit_date"] < limit["latest"]


def test_a_late_result_counts_as_if_it_had_come_on_time(paper_site):
    def forecast(store, is_late):
        store.load("paddy", 13, ffa_mg_koh_per_100g=18)
        store.hold(30, 20)
        result = Result(lot="one", at_s=store.now_s, ffa_mg_koh_per_100g=20, moisture_pct=15)
        store.enter(*[result] * (not is_late))
        store.hold(20, 25)
        store.enter(*[result] * is_late)
        return store.forecast("ffa"), store.forecast(LIFE)

    with new_store() as other:
        assert forecast(Storage(paper_site), True) == forecast(other, False)


def test_a_shocking_result_is_believed_until_it_is_corrected(store):
    store.load("paddy", 13, ffa_mg_koh_per_100g=18)
    store.hold(20, 5)
    before = store.forecast("ffa")
    assert store.enter(Result(lot="one", ffa_mg_koh_per_100g=38)) == ["ffa raised"]
    assert store.forecast("ffa")["value"] == pytest.approx(38, abs=1)
    assert store.enter(Correct(number=2, changes={"ffa_mg_koh_per_100g": 18.3})) == ["ffa cleared"]
    store.enter(Withdraw(number=2))
    assert store.forecast("ffa") == before


def test_one_bad_layer_is_not_averaged_away(store):
    store.load("paddy", 13, ffa_mg_koh_per_100g=18)
    store.hold(30, 10)
    found = {0.4: 33, 3.6: 18.2}
    store.enter(*(Result(lot="one", depth_m=k, ffa_mg_koh_per_100g=v) for k, v in found.items()))
    ffa = store.forecast("ffa")
    top, _, bottom = (each["value"] for each in ffa["layers"])
    assert (ffa["value"], top, bottom) == pytest.approx((33, 33, 18.2), abs=1)


def test_insects_grow_from_the_last_count_and_only_in_warmth(store):
    store.load("cocoa", 7.5)
    assert store.hold(20, 10) == []
    assert store.forecast("insects")["value"] == 1
    assert store.hold(45, 29) == ["insects raised"]
    assert (store.alerts[-1]["severity"], store.latest(f"prediction/{LIFE}")) == ("info", None)
    assert store.enter(Result(lot="one", insects_per_kg=0)) == ["insects cleared"]
    assert store.enter(Result(lot="one", insects_per_kg=2, depth_m=1)) == ["insects raised"]
    assert store.enter(Result(lot="one", insects_per_kg=0, depth_m=3)) == []
    store.hold(1, 29)
    assert store.enter(Result(lot="one", insects_per_kg=0, depth_m=3)) == []
    store.hold(9, 29)
    found = store.forecast("insects")
    assert (found["since"], found["counted_per_kg"]) == ("count", 2)
    assert found["expected_per_kg"] == pytest.approx(2 * found["value"], abs=0.1)
    assert [each["value"] for each in found["limits"]] == [2.5, 15]


def test_probes_give_the_moisture_and_a_result_offsets_it(paper_site):
    store, probes = Storage(paper_site, probed=("A0", "B0")), {"A0:rh_pct": 70.0, "B0:rh_pct": 85.0}
    store.load("wheat", 12)
    store.hold(2, 25, **probes)
    life = store.forecast(LIFE)
    assert [each["moisture_pct"] for each in life["layers"]] == pytest.approx(
        [15.84, 12, 12], abs=0.01
    )
    assert life["place"]["sensor"] == "B0"
    store.enter(Result(lot="one", moisture_pct=15.34, depth_m=0.5))
    store.read(25, **probes)
    *_, (_, _, sweep) = (each for each in store.store.outbox(0, 99) if each[1] == "north/sweep")
    assert b'"moisture_pct":{"A0":14.02,"B0":16.66}' in sweep
    store.hold(3, 25, **probes | {"B0:rh_pct": Fault.NO_REPLY})
    assert store.latest("state")["wettest_pct"] == pytest.approx(16.66, abs=0.01)


def test_a_bin_with_a_default_crop_is_forecast_from_its_first_sweep(paper_site):
    store = Storage(paper_site, default_crop="wheat")
    store.hold(10, 20)
    store.restart()
    life = store.forecast(LIFE)
    assert life["lot"] is None
    assert life["used_pct"] == pytest.approx(100 * 10 / 267, abs=0.1)


def test_a_clock_that_is_put_back_overwrites_no_day(store):
    store.load("wheat", 15)
    store.hold(40, 25)
    before = store.forecast(LIFE)
    store.wall_offset_s -= 35 * DAY_S
    store.restart()
    store.hold(3, 5)
    store.wall_offset_s += 32 * DAY_S
    store.read(25)
    assert store.forecast(LIFE)["used_pct"] == before["used_pct"]


def test_replay_and_the_daemon_agree(replay, store):
    temps_c = [18 + day / 4 for day in range(20)]
    store.wait(157)  # to the day on which the replayed logs start
    store.load("paddy", 14.5, ffa_mg_koh_per_100g=18)
    store.hold(20, lambda day: temps_c[int(day)])
    replay.layout = store.site.folder / "north.csv"
    text = log_text(DAY_S, **dict.fromkeys(SENSORS, temps_c))
    for name in (LIFE, "ffa", "insects"):
        theirs = replay.payloads(f"prediction/{name}", text, "--moisture", 14.5, "--ffa", 18)[-1]
        assert theirs | {"bin": "north", "lot": "one"} == store.latest(f"prediction/{name}")


@pytest.mark.trial
def test_the_depots_published_outlook_beats_both_baselines(recordings):
    errors_k = depot_errors_k(recordings("depot"))
    for days, target_k in {30: 3.7, 90: 3.2}.items():
        ours_k, *baselines_k = errors_k[days]
        assert ours_k < min(*baselines_k, target_k)


def test_probes_do_not_call_a_loading_drier_than_the_laboratory_did(paper_site):
    store = Storage(paper_site, probed=("A0",))
    store.load("wheat", 16.5)
    store.hold(2, 20, **{"A0:rh_pct": 60.0})
    assert store.latest("state")["moisture_pct"] == 16.5
    store.hold(2, 20, **{"A0:rh_pct": 50.0})
    assert store.forecast(LIFE)["layers"][0]["moisture_pct"] < 15.5


def test_heat_beyond_the_range_raises_no_fewer_alerts(replay):
    options = "paddy", 13, "--ffa", 24, "--limit-c", 50
    kinds = [steady(replay, "ffa", 20, temp_c, *options)[1] for temp_c in (39, 41)]
    assert {"ffa"} <= kinds[0] <= kinds[1]


def test_a_default_crop_is_not_aged_by_the_clocks_being_set(paper_site):
    store = Storage(paper_site, default_crop="wheat")
    store.clock_trusted, store.wall_offset_s = False, store.wall_offset_s - 600 * DAY_S
    store.hold(1, 20)
    store.clock_trusted, store.wall_offset_s = True, store.wall_offset_s + 600 * DAY_S
    store.hold(1, 20)
    assert store.forecast(LIFE)["used_pct"] < 1


def test_a_bug_in_a_forecast_is_told_and_stops_no_other_watch(store, monkeypatch):
    store.load("wheat", 17)
    assert store.hold(1, 25) == [f"{LIFE} raised"]
    with monkeypatch.context() as patch:
        patch.setattr("granaryd.daemon.forecast.watch.predict_all", None)
        assert store.hold(2, 42) == ["forecast_fault raised", "over_temperature raised"]
        assert store.latest(f"prediction/{LIFE}")["value"] is None
    assert "forecast_fault cleared" in store.hold(1, 42)
