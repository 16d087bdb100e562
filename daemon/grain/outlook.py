"""The temperatures that a bin's layers can expect in the next two years. See docs/outlook.md.

Each layer drifts towards the air's season, with a lag that its depth suggests and its past
corrects. That path is drawn towards the layer's earlier years, which hold the keeper's habits.
The weights rest on changes of temperature, never on levels, so warmer grain never looks cooler.
"""

import numpy as np

from granaryd.daemon.grain.arrays import Flags, Floats
from granaryd.daemon.grain.climate import ROOF_GAIN_K, YEAR_DAYS, despiked, site_season

LAGS_DAYS = np.geomspace(3, 768, 9)[:, None]  # the time constants that a layer may have
USUAL_LAGS = ((0.0, 5.0), (5.0, 250.0))  # two depths in m, then the lags in days expected there
WEEK_DAYS = 7
LEAST_MISS_K = 0.2  # a week predicted better than this is luck
OFFSET_LAGS = 15  # after this many lags, a layer's own excess over the air is half believed
HABIT_SHARE = 0.7
HABIT_ONSET_DAYS = 120
HABIT_WINDOW_DAYS = 15  # either side of the same day in an earlier year
SETTLING_DAYS = 300  # a lot's first months show how it was loaded, more than how it is kept
STILL_DAYS = (30, 60)  # how long a store must hold still to count as air-conditioned
STILL_K = (0.2, 0.5)  # standard deviations: wholly still, and not at all
STILL_WINDOW_DAYS = 90
STILL_CLIMATE_SHARE = 0.1  # of the doubt about the weather, which such a store barely feels
BOUNDS_C = (-40.0, 40.0)  # no weather takes a layer beyond these
SPREAD_ONSET_DAYS = 45
WIDEST_SPREAD_K = 20.0


def layer_outlook(
    today: int,
    layers_c: Floats,
    air_c: Floats,
    depths_m: Floats,
    latitude_deg: float,
    ahead_days: Floats,
) -> tuple[Floats, Floats]:
    """The expected temperature and half the width of its 90 % interval, by day ahead and layer.

    `layers_c`, by day and layer, and `air_c` are daily means up to `today`, which counts from 1970.
    NaN is a day not read, or an unknown latitude. Each layer's outlook starts from its latest
    reading, on the day of that reading, so each needs one.
    """
    is_read = np.isfinite(layers_c)
    stale_days = is_read[::-1].argmax(axis=0)
    latest_c = layers_c[-1 - stale_days, np.arange(len(depths_m))]
    lead_days = ahead_days[:, None] + stale_days
    past_c = np.column_stack([_bridged(layer_c) for layer_c in layers_c.T])
    season = site_season(today, air_c, layers_c[:, depths_m.argmin()], latitude_deg)
    year_air_c = season.filled_c(today, air_c[-365:])
    odds, offsets_k, weekly_miss_k = _weigh_lags(past_c, is_read, year_air_c, depths_m)
    lag_days = np.exp((odds * np.log(LAGS_DAYS)).sum(axis=0))

    start_k = latest_c - offsets_k - season.lagged_c(today - 1.0 * stale_days, LAGS_DAYS)
    paths_c = offsets_k + season.lagged_c(today + ahead_days[:, None, None], LAGS_DAYS)
    paths_c += start_k * np.exp(-lead_days[:, None] / LAGS_DAYS)
    drift_c = (odds * paths_c).sum(axis=1)
    lag_doubt_k2 = (odds * (paths_c - drift_c[:, None]) ** 2).sum(axis=1)
    drift_c = latest_c + season.sureness * (drift_c - latest_c)

    habit_c, trust = _earlier_years(past_c, is_read, ahead_days)
    habit_k = trust * (habit_c - drift_c)
    share = HABIT_SHARE * -np.expm1(-lead_days / np.minimum(lag_days, HABIT_ONSET_DAYS))
    moving = 1 - _stillness(past_c, is_read)
    mean_c = latest_c + moving * (drift_c + share * habit_k - latest_c)
    mean_c = mean_c.clip(np.minimum(latest_c, BOUNDS_C[0]), np.maximum(latest_c, BOUNDS_C[1]))

    # The factors below are fitted, so that 90 % of the tuning records' errors fall in the spread.
    # Until a year has shown whether fans are run, they may take the grain down to the coldest air.
    coolable_k = np.maximum(mean_c, latest_c) - season.coldest_c(today, ahead_days)[:, None]
    handling_k2 = (0.7 * habit_k) ** 2 + (1 - 0.95 * trust) * (0.75 * coolable_k.clip(0)) ** 2
    climate_k2 = (1.4 * season.doubt_k) ** 2 + (6 * (1 - season.sureness)) ** 2
    climate_k2 = climate_k2 * max(moving, STILL_CLIMATE_SHARE)
    variance_k2 = (
        -np.expm1(-lead_days / SPREAD_ONSET_DAYS) * (climate_k2 + moving * handling_k2)
        - np.expm1(-lead_days / lag_days) * (2.1 * weekly_miss_k) ** 2
        + moving * 2.5**2 * lag_doubt_k2
    )
    return mean_c, np.minimum(np.sqrt(variance_k2), WIDEST_SPREAD_K)


def _bridged(daily_c: Floats) -> Floats:
    read = np.flatnonzero(np.isfinite(daily_c))
    return np.interp(np.arange(len(daily_c)), read, despiked(daily_c[read]))


def _weigh_lags(
    past_c: Floats, is_read: Flags, air_c: Floats, depths_m: Floats
) -> tuple[Floats, Floats, Floats]:
    """Each lag's odds and its excess over the air, by lag and layer, and each layer's weekly miss.

    A lag is judged by how well it predicts each of the past year's weeks from the week before.
    Medians and logarithms keep the few weeks with a fan from passing for a short lag.
    """
    weeks = min(len(past_c) - 1, len(air_c)) // WEEK_DAYS
    days = weeks * WEEK_DAYS
    ends_c = past_c[-1 - days :: WEEK_DAYS, None]
    counts = is_read[len(is_read) - days :].reshape(weeks, WEEK_DAYS, 1, len(depths_m)).any(axis=1)
    count = counts.sum(axis=0)
    kept = np.exp(-1 / LAGS_DAYS)
    pulls = (1 - kept) * kept ** np.arange(WEEK_DAYS)[::-1]
    closed = 1 - kept**WEEK_DAYS
    pulled_c = air_c[len(air_c) - days :].reshape(weeks, WEEK_DAYS) @ pulls.T
    misses_k = ends_c[1:] - (1 - closed) * ends_c[:-1] - pulled_c[..., None]
    middle_k = np.zeros(misses_k.shape[1:])
    if weeks:
        ranked_k = np.sort(np.where(counts, misses_k, np.inf), axis=0)
        middle_k = np.where(count, np.take_along_axis(ranked_k, count[None] // 2, axis=0)[0], 0)
    misses_k = abs(misses_k - middle_k) * counts

    # The prior has heavy tails, since a layer at any stated depth may be uncovered.
    score = -2 * np.log1p(np.log(LAGS_DAYS / np.interp(depths_m, *USUAL_LAGS)) ** 2 / 3)
    score -= np.log(misses_k + LEAST_MISS_K).sum(axis=0)
    odds = np.exp(score - score.max(axis=0))
    odds /= odds.sum(axis=0)
    believed = count / (count + OFFSET_LAGS * LAGS_DAYS / WEEK_DAYS)
    offsets_k = ROOF_GAIN_K + believed * (middle_k / closed - ROOF_GAIN_K)
    # Two imagined weeks, each missed by 1.4 K, stand in until there are real ones.
    miss_k = np.sqrt(((odds * misses_k**2).sum(axis=(0, 1)) + 4) / (count[0] + 2))
    return odds, offsets_k, miss_k


def _earlier_years(past_c: Floats, is_read: Flags, ahead_days: Floats) -> tuple[Floats, Floats]:
    """The mean at that time of year in the latest three years, and its trust from 0 to 1."""
    years_back = ahead_days // YEAR_DAYS + np.arange(1, 4)[:, None]
    rows = np.rint(len(past_c) - 1 + ahead_days - years_back * YEAR_DAYS).astype(int)
    first, last = np.clip([rows - HABIT_WINDOW_DAYS, rows + HABIT_WINDOW_DAYS + 1], 0, len(past_c))
    sums = np.zeros((2, len(past_c) + 1, past_c.shape[1]))
    np.cumsum([past_c * is_read, is_read], axis=1, out=sums[:, 1:])
    totals_c, reads = sums[:, last] - sums[:, first]
    settled = ((rows[..., None] - is_read.argmax(axis=0)) / SETTLING_DAYS).clip(0, 1)
    weights = settled * np.minimum(reads / 3, 1)
    weight = weights.sum(axis=0)
    habit_c = (weights * totals_c / np.maximum(reads, 1)).sum(axis=0) / np.maximum(weight, 1e-9)
    return habit_c, np.minimum(weight, 1)


def _stillness(past_c: Floats, is_read: Flags) -> float:
    """From 0 to 1. Every layer must be still, since a deep one alone often is, for months."""
    read = np.flatnonzero(is_read.any(axis=1))
    read = read[read >= read[-1] - STILL_WINDOW_DAYS]
    watched_days = np.minimum(np.diff(read), 2 * WEEK_DAYS).sum()
    varied_k = past_c[read].std(axis=0).max()
    return float(np.interp(watched_days, STILL_DAYS, (0, 1)) * np.interp(varied_k, STILL_K, (1, 0)))
