import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from granaryd.daemon.nose.cycle import SniffCycle, State
from granaryd.daemon.nose.features import sniff_features
from granaryd.daemon.nose.quality import Precedent, find_problems
from granaryd.daemon.nose.sniff import Curve, Sniff, resistance_kohm


def make_sniff(responses=(1.0, 0.5, -0.4), rate_hz=20, sample_s=40, noise=0.002, ramp=False):
    random = np.random.default_rng(1)
    curves = []
    for start_s, end_s in ((-10, 0), (0, sample_s)):
        times_s = np.arange(start_s * rate_hz, end_s * rate_hz) / rate_hz
        shares = np.maximum(times_s, 0) / sample_s
        logs = -np.outer(shares if ramp else 1 - np.exp(-8 * shares), responses)
        curves.append(Curve(times_s, 30 * np.exp(logs + random.normal(0, noise, logs.shape))))
    return Sniff(("a", "b", "c"), *curves)


def problems_of(sniff, precedent=None):
    found = find_problems(sniff, sniff_features(sniff), precedent)
    return [(problem.kind, problem.channel) for problem in found]


def test_volts_become_resistance_and_the_rails_are_marked():
    volts = np.array([2.5, 1.0, 0.0, -0.001, 5.0, np.inf, np.nan])
    np.testing.assert_equal(resistance_kohm(volts, 5, 10), [10, 40, np.inf, np.inf, 0, 0, np.nan])


@pytest.mark.parametrize(("rate_hz", "sample_s"), [(20, 40), (1, 40), (18.5, 80), (20, 4)])
def test_the_eight_features_of_a_ramp(rate_hz, sample_s):
    features = sniff_features(make_sniff(rate_hz=rate_hz, sample_s=sample_s, noise=0, ramp=True))
    shape = [0, 1, 0.5, 0.875, 0.25, 0.75, 0.875, 1]
    np.testing.assert_allclose(features, np.outer([1.0, 0.5, -0.4], shape), atol=0.03)


@given(st.lists(st.floats(0.05, 20), min_size=3, max_size=3))
def test_features_do_not_depend_on_a_sensors_own_resistance(gains):
    sniff = make_sniff(rate_hz=2)
    scaled = [Curve(each.times_s, each.kohm * gains) for each in (sniff.baseline, sniff.sample)]
    features = sniff_features(Sniff(sniff.channels, *scaled))
    np.testing.assert_allclose(features, sniff_features(sniff), atol=1e-9)


def test_smoothing_keeps_a_spike_out_of_the_peak():
    sniff = make_sniff()
    sniff.sample.kohm[400, 0] /= 2
    assert sniff_features(sniff)[0, 1] == pytest.approx(1.0, abs=0.03)


@pytest.mark.parametrize(("kohm", "kind"), [(np.inf, "open"), (0, "saturated"), (21.4, "flat")])
def test_a_bad_channel_is_named(kohm, kind):
    sniff = make_sniff()
    sniff.baseline.kohm[:, 1] = sniff.sample.kohm[:, 1] = kohm
    assert problems_of(sniff) == [(kind, "b")]


def test_a_clipped_peak_is_saturation():
    sniff = make_sniff()
    sniff.sample.kohm[-50:, 0] = 0
    assert problems_of(sniff) == [("saturated", "a")]


@pytest.mark.parametrize(
    ("rows", "is_bad"),
    [(slice(5, None, 100), False), (slice(5, None, 10), True), (slice(100, 141), True)],
)
def test_missed_samples_count_whether_empty_or_absent(rows, is_bad):
    sniff = make_sniff()
    fewer = Curve(np.delete(sniff.sample.times_s, rows), np.delete(sniff.sample.kohm, rows, 0))
    sniff.sample.kohm[rows] = np.nan
    expected = [("missed_samples", None)] * is_bad
    assert problems_of(sniff) == expected
    assert problems_of(Sniff(sniff.channels, sniff.baseline, fewer)) == expected


def test_a_baseline_that_is_still_recovering_spoils_the_sniff():
    sniff = make_sniff()
    sniff.baseline.kohm[:] *= np.exp(0.01 * sniff.baseline.times_s)[:, None]
    assert problems_of(sniff) == [("spoilt_baseline", None)]


@pytest.mark.parametrize(("share_left", "is_bad"), [(0.1, False), (0.6, True), (-0.6, False)])
def test_a_steady_baseline_may_still_hold_the_last_smell(share_left, is_bad):
    first, second = make_sniff(), make_sniff()
    for curve in (second.baseline, second.sample):
        curve.kohm[:] *= np.exp(-share_left * np.array([1.0, 0.5, -0.4]))
    precedent = Precedent.of(first, sniff_features(first))
    assert problems_of(second, precedent) == [("residue", None)] * is_bad


def test_no_smell_at_all_means_a_dead_pump_not_sound_grain():
    assert problems_of(make_sniff(responses=(0, 0, 0))) == [("no_response", None)]


def run_cycle(cycle, until_s):
    now_s, orders = 0, []
    while (now_s := max(now_s, cycle.due_s)) < until_s:
        order = cycle.advance(now_s)
        orders.append((now_s, order.bin or "off"))
        if order.state is State.RECORDING:
            now_s += 50
            assert cycle.recorded().state is State.STARTING_PURGE
        cycle.switched(True, now_s)
    return orders


def test_outputs_stop_first_then_bins_take_turns_after_the_warm_up():
    cycle = SniffCycle({"north": 3600, "south": 3600}, warm_up_s=1800, purge_s=600, now_s=0)
    assert run_cycle(cycle, 6000) == [
        *[(0, "off"), (1800, "north"), (2450, "off"), (2450, "south"), (3100, "off")],
        (5400, "north"),
    ]


def test_an_eager_bin_cannot_starve_the_others():
    cycle = SniffCycle({"eager": 1, "calm": 3600}, warm_up_s=0, purge_s=600, now_s=0)
    assert [name for _, name in run_cycle(cycle, 36000)].count("calm") >= 8


def test_an_unconfirmed_stop_is_tried_again():
    cycle = SniffCycle({"north": 3600}, warm_up_s=1800, purge_s=600, now_s=0)
    cycle.advance(0)
    cycle.switched(False, 1)
    assert cycle.advance(5) is None
    assert cycle.advance(11).state is State.STOPPING
