"""Simulated storage years: their physics against analytic figures, and their logs and truth."""

import csv
import gzip
import json
import math
from dataclasses import replace
from datetime import datetime

import numpy as np
import pytest

from granaryd.sim.years import STORE_KINDS, Plan, simulate, write_year
from granaryd.sim.years.bulk import STEP_DAYS, Bulk
from granaryd.sim.years.handling import Handling
from granaryd.sim.years.logger import FAULT_CODES_C
from granaryd.sim.years.spots import RADII_M, Spot, conduct_shells, sensed_k, shells_k
from granaryd.sim.years.stores import Store

DIFFUSIVITY_M2_DAY = 1.1e-7 * 86400
CUBE = Store((12, 12, 12), False, 0.4, np.array([[6.0, 6.0]]), 23)  # a sensor every 0.5 m
UNTOUCHED = Handling(15, [], (0, 0), 0, 0)


def without_codes(year):
    return np.where(np.isin(year.temps_c, FAULT_CODES_C), np.nan, year.temps_c)


def first_with(word, plan):
    """The first year in which this happens, and on which day."""
    for seed in range(40):
        year = simulate(seed, plan)
        for day, what in year.events:
            if word in what:
                return year, day
    raise AssertionError(f"no year has {word}")


@pytest.mark.parametrize(
    ("days", "expected_k"),
    [(14, [1.66, 0.18, 0.01, 0]), (30, [2.54, 0.62, 0.12, 0.02]), (60, [3.2, 1.16, 0.4, 0.12])],
)
def test_a_sphere_held_warm_reaches_as_far_as_theory_says(days, expected_k):
    excess_k = np.zeros(len(RADII_M))
    for _ in range(int(days / STEP_DAYS)):
        # The sphere's surface lies midway between two shells.
        excess_k[4] = (2 * 10 * 0.5 - excess_k[5] * RADII_M[5]) / RADII_M[4]
        conduct_shells(excess_k, DIFFUSIVITY_M2_DAY)
    reached_k = np.interp([1, 1.5, 2, 2.5], RADII_M, excess_k)
    assert reached_k == pytest.approx(expected_k, rel=0.02, abs=0.015)


def test_a_steady_pocket_warms_sensors_as_a_point_source_under_a_cool_surface():
    spot = Spot("sudden", np.array([7.5, 6, 1.5]), 0, 0.3, 5, 0, 1, 99)
    days = np.arange(0, 120.1, STEP_DAYS)
    history_k = shells_k(spot, np.full(len(days), 15.0), UNTOUCHED, DIFFUSIVITY_M2_DAY, days)

    def point_k(centre_m):
        distance_m = np.linalg.norm(CUBE.sensors_m - centre_m, axis=1)
        arrived = np.vectorize(math.erfc)(distance_m / math.sqrt(4 * DIFFUSIVITY_M2_DAY * 120))
        return 5 * 0.3**3 / (3 * DIFFUSIVITY_M2_DAY * distance_m) * arrived

    sensed = sensed_k(spot, history_k, CUBE, UNTOUCHED.level_m(days))[-1]
    assert sensed == pytest.approx(point_k([7.5, 6, 1.5]) - point_k([7.5, 6, -1.5]), abs=0.03)


def test_the_yearly_wave_dies_out_over_its_damping_depth():
    bulk = Bulk(replace(CUBE, cell_m=1.0), DIFFUSIVITY_M2_DAY)
    nodes, weights = bulk.corners(np.array([[6, 6, 1.05]]))
    seen_k = []
    for day in np.arange(0, 730, STEP_DAYS):
        bulk.temps_c[:, [0, -1]] = bulk.temps_c[:, :, [0, -1]] = 0
        bulk.temps_c[0] = 10 * math.cos(math.tau * day / 365)
        bulk.conduct()
        seen_k.append((bulk.temps_c.take(nodes) * weights).sum())
    second_year_k = seen_k[len(seen_k) // 2 :]
    assert np.ptp(second_year_k) / 2 == pytest.approx(10 / math.e, rel=0.03)
    assert np.argmax(second_year_k) * STEP_DAYS == pytest.approx(365 / math.tau, abs=2)


def test_a_cooling_front_climbs_from_the_floor():
    bulk = Bulk(CUBE, DIFFUSIVITY_M2_DAY)
    bulk.temps_c[:] = 20
    bulk.blow(np.full(bulk.temps_c.shape[1:], 4.0), 5, top=0, is_downwards=False)
    at_c = np.interp([4, 7.9, 11], bulk.depth_m.ravel(), bulk.temps_c[:, 15, 15])
    assert at_c == pytest.approx([20, 12.5, 5], abs=1)


@pytest.mark.parametrize("store", STORE_KINDS)
def test_spots_lie_within_reach_and_limit_themselves(store):
    year = simulate(3, Plan(store, ("sudden",), "tropical", onset_days=(10, 20), days=150))
    (spot,) = year.spots
    assert 0.5 <= np.linalg.norm(year.sensors_m - spot.centre_m, axis=1).min() <= 2.52
    assert not year.excess_k[year.day <= spot.onset_day].any()
    assert year.excess_k.max() > 0.1
    sound = np.delete(without_codes(year), [fault.sensor for fault in year.faults], axis=1)
    assert 10 < np.nanmin(sound) < np.nanmax(sound) < 62


@pytest.mark.parametrize("seed", range(8))
def test_a_fast_spot_warms_its_sensor_from_the_first_day(seed):
    year = simulate(seed, Plan("farm", ("fast",), "temperate", onset_days=(0, 0), days=2))
    assert 0.5 <= year.excess_k[-1].max() / year.day[-1] <= 5


def test_a_slow_spot_starts_more_gently_than_a_sudden_one():
    slow, sudden = (
        simulate(1, Plan("farm", (kind,), onset_days=(0, 0), days=25)).excess_k.max()
        for kind in ("slow", "sudden")
    )
    assert 0 < slow < sudden / 2


def test_uncovered_sensors_follow_the_headspace():
    year, day = first_with("drawn off", Plan("farm", days=60))
    above_air_k = without_codes(year)[:, 0] - year.air["headspace_c"]
    assert np.nanstd(above_air_k[year.day > day]) < 1 < np.nanstd(above_air_k[year.day < day])


def test_a_seed_repeats_and_its_grain_does_not_depend_on_the_period():
    plan = Plan("small-silo", ("fast",), days=15, onset_days=(0, 1))
    usual, often = simulate(5, plan), simulate(5, replace(plan, sweep_every_s=60))
    np.testing.assert_array_equal(usual.temps_c, simulate(5, plan).temps_c)
    np.testing.assert_allclose(often.excess_k[np.isin(often.day, usual.day)], usual.excess_k)


def test_too_many_spots_for_a_store_are_refused():
    with pytest.raises(ValueError, match="ask for fewer"):
        simulate(0, Plan("farm", ("sudden", "sudden"), days=10))


def test_the_files_hold_the_readings_and_the_truth(tmp_path):
    plan = Plan("large-silo", ("slow",), days=40, has_fan_column=False, has_drifting_sensor=True)
    year = simulate(2, plan)
    write_year(year, tmp_path)
    with gzip.open(tmp_path / "log.csv.gz", "rt") as log:
        header, *rows = csv.reader(log)
    assert header == ["time", "ambient_c", "headspace_c", *year.names]
    temps_c = np.array([[float(cell or "nan") for cell in row[3:]] for row in rows])
    np.testing.assert_array_equal(temps_c, year.temps_c)
    assert np.isin(temps_c, FAULT_CODES_C).any()

    truth = json.loads((tmp_path / "truth.json").read_text())
    onset = datetime.fromisoformat(truth["hot_spots"][0]["onset"])
    onset_s = (onset - datetime.fromisoformat(rows[0][0])).total_seconds()
    assert onset_s == year.spots[0].onset_day * 86400
    faulty = {fault["kind"]: year.names.index(fault["sensor"]) for fault in truth["faults"]}
    assert set(faulty) == {"stuck", "dead", "spiking", "drifting"}
    assert np.isnan(temps_c[-1, faulty["dead"]])
    assert np.nanstd(without_codes(year)[-10:, faulty["stuck"]]) == 0
