"""Sensors that give numbers, but not the grain's."""

from collections.abc import Mapping

import numpy as np

from granaryd.daemon.grain.arrays import Flags
from granaryd.daemon.grain.heat.days import ROUNDING_K
from granaryd.daemon.grain.heat.departures import LEAST_TWINS, TWINS, Departure
from granaryd.daemon.grain.heat.history import History
from granaryd.daemon.grain.heat.places import Places

LEAST_FLAT_ROWS = 5
MOVED_K, MOVED_IN_STEPS = 1.5, 6
# Where even the stillest sensors' means change on most days, a long flat run is no chance.
HABIT_ROWS, LEAST_HABIT_READINGS = 60, 30
STILL_SHARE, LIVELY_SHARE = 0.1, 0.25
# Sensors that stop on one day share a frozen collector.
FROZEN_TOGETHER, TOGETHER_ADDS_HABIT = 4, 0.15
HABITS, MISSED_CHANGES = (0.55, 0.75), (16, 10)

DRIFT_DAYS, DRIFT_K = 30, 1.0
FASTEST_WARM_DRIFT_K_DAY = 0.15
# How far the rate may have changed over those days, as a share of itself.
STRAIGHT_WITHIN = 0.3
APART_SHARE = 0.6
SPED_UP_FOLD = 2.0
WITNESS_WITHIN_M = 2.6


def find_stuck(history: History, places: Places) -> Flags:
    is_stuck = np.zeros(len(places), dtype=np.bool_)
    is_flat = history.flat_rows >= LEAST_FLAT_ROWS
    moved_k = max(MOVED_K, MOVED_IN_STEPS * history.step_k)
    has_changed = np.abs(history.changes_k[1:]) > ROUNDING_K
    for rows in np.unique(history.flat_rows[is_flat]).astype(int).tolist():
        sensors = np.flatnonzero(history.flat_rows == rows)
        is_lively = history.flat_rows < rows
        # The habit must hold both before the run and, if most of them move, among the others.
        samples = [has_changed[:-rows][-HABIT_ROWS:]]
        if is_lively.mean() > 0.5:
            samples.append(has_changed[-rows:, is_lively])
        habits = [
            np.quantile(each.mean(axis=0), STILL_SHARE)
            for each in samples
            if each.size >= LEAST_HABIT_READINGS
        ]
        for sensor in sensors.tolist():
            # A core can be far stiller than the rest, so those beside it must show the habit too.
            beside = [each for each in places.neighbours[sensor] if is_lively[each]]
            beside_habit = has_changed[-rows:, beside].mean(axis=0).max() if beside else 1
            habit = min(min(habits, default=0), beside_habit)
            habit += TOGETHER_ADDS_HABIT * (len(sensors) >= FROZEN_TOGETHER)
            has_missed = habit * rows >= np.interp(habit, HABITS, MISSED_CHANGES, left=np.inf)
            is_stuck[sensor] = (
                has_missed or _twins_moved_k(sensor, rows, history, places) >= moved_k
            )
    return is_stuck


def _twins_moved_k(sensor: int, rows: int, history: History, places: Places) -> float:
    """How far the few that were most like it have all moved in these rows, and stayed."""
    others = np.union1d(places.neighbours[sensor], places.layer_of(places.depths_m[sensor]))
    others = others[history.is_live[others] & (others != sensor)]
    if len(others) < 2:
        return 0.0
    unlikeness = history.unlikeness_k(sensor, others, max(len(history.rows) - rows, 1))
    twins = others[np.argsort(unlikeness)[:LEAST_TWINS]]
    moves_k = np.abs(history.changes_k[-rows:, twins].cumsum(axis=0))
    return float(moves_k[-LEAST_FLAT_ROWS:].min())


def may_be_frozen(sensor: int, excess_k: float, history: History) -> bool:
    """Too soon to call it stuck, but its silence or stillness shows no cooling."""
    if not (rows := int(history.flat_rows[sensor])):
        return not history.is_live[sensor]
    had_changed = np.abs(history.changes_k[: max(len(history.rows) - rows, 1)]) > ROUNDING_K
    return excess_k < -MOVED_K or bool(had_changed.mean() > LIVELY_SHARE)


def drift_k_day(
    name: str, departures: Mapping[str, Departure], history: History, places: Places
) -> float:
    """0 if it does not drift. Heat speeds up or slows down, and spreads. Drift does neither."""
    own, sensor = departures[name], places.index[name]
    is_young = own.trail[-1][0] - own.trail[1][0] < DRIFT_DAYS
    if not own.drift_k_day and (is_young or abs(own.excess_k) < DRIFT_K):
        return 0.0
    near = [each for each in places.within(sensor, WITNESS_WITHIN_M).tolist() if each != sensor]
    others = (departures.get(places.names[each]) for each in near)
    if any(other and (other.is_warm or not own.is_warm) for other in others):
        return 0.0
    if own.drift_k_day:
        has_sped_up = own.rate_k_day(DRIFT_DAYS / 2) > SPED_UP_FOLD * own.drift_k_day > 0
        return 0.0 if has_sped_up else own.drift_k_day
    days, excess_k = np.transpose(own.since(DRIFT_DAYS))
    if len(days) < 4 or not history.is_live[near].any():
        return 0.0
    bend, rate_k_day, _ = np.polyfit(days - days.mean(), excess_k, 2)
    is_bent = abs(2 * bend * np.ptp(days)) > STRAIGHT_WITHIN * abs(rate_k_day)
    if is_bent or rate_k_day > FASTEST_WARM_DRIFT_K_DAY:
        return 0.0
    if not 1 / SPED_UP_FOLD < rate_k_day * own.age_days / own.excess_k < SPED_UP_FOLD:
        return 0.0
    # It must also part from every sensor that is placed like it, or from both of those beside it.
    alike = [places.index[each] for each in own.twins[:TWINS] if each in places.index]
    witnesses = alike if len(alike) >= LEAST_TWINS else places.neighbours[sensor].tolist()
    moves_k = history.changes_k[history.days > days[0]].sum(axis=0)
    apart_shares = (moves_k[sensor] - moves_k[witnesses]) / (rate_k_day * np.ptp(days))
    return float(rate_k_day) if len(witnesses) > 1 and apart_shares.min() >= APART_SHARE else 0.0
