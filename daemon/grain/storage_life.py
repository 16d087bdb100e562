"""How many days grain keeps in constant conditions, by the published formulas."""

import numpy as np

from granaryd.daemon.grain.arrays import Floats
from granaryd.daemon.grain.crop import CerealTable, Life, LogLinear, Seib, Steele
from granaryd.daemon.grain.moisture import dry_basis_pct

ANSWERS_C = (-25.0, 40.0)
DRY_MATTER_LOSS = 0.005
# Beyond a source's conditions, the logarithm of the bounds' factor grows by these.
DOUBT_PER_K, DOUBT_PER_PCT = 0.02, 0.1
# The extension table: days at 21.1 °C by moisture, and at 16 % by temperature.
TABLE_PCT = {14: 200, 15: 125, 16: 70, 17: 45, 18: 30, 20: 14, 22: 8, 24: 6}
TABLE_C = {10: 230, 15.6: 120, 21.1: 70, 26.7: 40}


def life_days(life: Life, temp_c: Floats, moisture_pct: Floats) -> Floats:
    temp_f = temp_c * 1.8 + 32
    match life:
        case LogLinear():
            return _log_linear_days(life, temp_c, moisture_pct)
        case Steele():
            return _steele_hours(temp_f, moisture_pct, life.damaged_pct) / 24
        case Seib():
            pace = life.a * np.exp(life.d * (temp_f - 60) + life.e * (moisture_pct / 100 - 0.14))
            return np.asarray(1000 / 24 * (-np.log(1 - DRY_MATTER_LOSS) / pace) ** (1 / life.c))
    assert isinstance(life, CerealTable)
    by_moisture = _extended(TABLE_PCT, moisture_pct + life.wetter_by_pct)
    return np.asarray(by_moisture * _extended(TABLE_C, temp_c) / TABLE_PCT[16])


def life_spread(life: Life, temp_c: Floats, moisture_pct: Floats) -> Floats:
    """The factor between the days and each of their 90 % bounds."""
    beyond_k = abs(temp_c - np.clip(temp_c, *life.source_c))
    beyond_pct = abs(moisture_pct - np.clip(moisture_pct, *life.source_pct))
    return np.asarray(life.spread * np.exp(DOUBT_PER_K * beyond_k + DOUBT_PER_PCT * beyond_pct))


def _log_linear_days(life: LogLinear, temp_c: Floats, moisture_pct: Floats) -> Floats:
    """No branch may start above where the one before ends, or wetter seed would look safer."""
    logs = np.full(np.broadcast(temp_c, moisture_pct).shape, np.inf)
    ends_pct = [*(each.above_pct for each in life.branches[1:]), np.inf]
    for branch, end_pct in zip(life.branches, ends_pct, strict=True):
        own = branch.constant - branch.per_pct * np.minimum(moisture_pct, end_pct)
        own = np.minimum(logs, own - branch.per_k * temp_c)
        logs = np.where(moisture_pct > branch.above_pct, own, logs)
    return np.asarray(10**logs)


def _steele_hours(temp_f: Floats, moisture_pct: Floats, damaged_pct: float) -> Floats:
    dry_pct = dry_basis_pct(moisture_pct)
    by_moisture = 0.103 * (np.exp(455 / dry_pct**1.53) - 0.00845 * dry_pct + 1.558)
    wetness = (np.clip(moisture_pct, 19, 28) - 19) / 100
    when_warm = 32.3 * np.exp(-3.48 * temp_f / 60) + wetness * np.exp(0.61 * (temp_f - 60) / 60)
    by_temp = np.where(temp_f <= 60, 128.76 * np.exp(-4.86 * temp_f / 60), when_warm)
    return np.asarray(230 * by_moisture * by_temp * 2.08 * np.exp(-0.0239 * damaged_pct))


def _extended(table: dict[float, int] | dict[int, int], at: Floats) -> Floats:
    """Straight lines in the logarithm, of which the outer ones run on."""
    knots, logs = np.array(list(table), float), np.log(list(table.values()))
    piece = np.clip(np.searchsorted(knots, at) - 1, 0, len(knots) - 2)
    slopes = np.diff(logs) / np.diff(knots)
    return np.asarray(np.exp(logs[piece] + slopes[piece] * (at - knots[piece])))
