"""Simulated laboratory tables, to try the regressions on. The rates are invented."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from datetime import date, timedelta

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float64]
Row = Sequence[object]

DEPOTS = ((123.4, 41.8), (125.3, 43.9), (126.6, 45.8))  # longitude and latitude
DEPTHS_M = (0.3, 1.9, 3.8, 5.7)
SAMPLED_AFTER_DAYS = range(90, 541, 90)
SAMPLE_HEADER = (
    "lot,log,layout,depth_m,longitude_deg,latitude_deg,loaded,sampled,initial_moisture_pct,"
    "moisture_pct,initial_ffa_mg_koh_per_100g,ffa_mg_koh_per_100g,basis"
)


def ffa_records(seed: int, lots: int = 11) -> dict[str, str]:
    """By file name: samples of paddy with their dates, and the logs and layout that they name."""
    random = np.random.default_rng(seed)
    sensors = [f"t{number}" for number in range(len(DEPTHS_M))]
    places = ((sensor, 0, 0, depth_m) for sensor, depth_m in zip(sensors, DEPTHS_M, strict=True))
    files = {"logs/layout.csv": _csv("sensor,x_m,y_m,depth_m", places)}
    samples: list[Row] = []
    for number in range(lots):
        lot, depot = f"lot-{number + 1}", DEPOTS[number % len(DEPOTS)]
        loaded = date(2021, 10, 1) + timedelta(int(random.integers(90)))
        days = [loaded + timedelta(each) for each in range(max(SAMPLED_AFTER_DAYS) + 1)]
        temps_c = _temperatures_c(days, depot[1], random)
        log = ((day, *row) for day, row in zip(days, temps_c.round(1), strict=True))
        files[f"logs/{lot}.csv"] = _csv(",".join(["time,headspace_c", *sensors]), log)
        first_pct, first_ffa = round(random.uniform(13.2, 15), 1), round(random.uniform(12, 19), 1)
        vigour = random.lognormal(0, 0.06)
        for depth_m, grain_c in zip(DEPTHS_M, temps_c.T[1:], strict=True):
            moisture_pct = first_pct - np.cumsum(np.maximum(grain_c + 10, 0)) / 9000
            rates = 4e-4 * vigour * 2 ** (grain_c / 10) * 1.5 ** (moisture_pct - 14)
            ffa = first_ffa * np.exp(np.cumsum(rates)) + random.normal(0, 0.25, len(days))
            where = (lot, f"logs/{lot}.csv", "logs/layout.csv", depth_m, *depot, loaded)
            for day in SAMPLED_AFTER_DAYS:
                found = first_pct, round(moisture_pct[day], 1), first_ffa, round(ffa[day], 1)
                samples.append((*where, days[day], *found, "simulated"))
    return files | {"samples.csv": _csv(SAMPLE_HEADER, samples)}


def phytosterol_table(
    seed: int, surface: Callable[[Floats, Floats, Floats], Floats], replicates: int = 3
) -> str:
    """16 experiments on a surface that gives NaN outside its range, with noise."""
    random = np.random.default_rng(seed)
    rows: list[Row] = []
    for temp_c in (12, 18, 24, 30):
        for activity in (0.75, 0.8, 0.85, 0.9):
            days = np.arange(0.0, 73, 6).repeat(replicates)
            sterols = surface(np.array(activity), np.array(temp_c, float), days)
            sterols = (sterols + random.normal(0, 0.15, len(days))).round(2)
            rows += [
                (f"{temp_c}c-{activity}", activity, temp_c, int(day), value, "simulated")
                for day, value in zip(days, sterols, strict=True)
                if np.isfinite(value)
            ]
    return _csv("experiment,water_activity,temp_c,days,sterols_mg_per_g,basis", rows)


def insect_table(seed: int, lots: int = 19) -> str:
    header = "lot,days,sugar_pct,moisture_pct,temp_c,insects_per_kg,basis"
    return _csv(header, _insect_rows(np.random.default_rng(seed), lots))


def _insect_rows(random: np.random.Generator, lots: int) -> Iterator[Row]:
    """Logistic growth, which is fastest in warm, damp and sweet beans."""
    for lot in range(lots):
        sugar_pct, moisture_pct, temp_c = random.uniform((1, 6, 22), (3, 9, 34))
        rate_per_day = 0.03 * np.exp(-(((temp_c - 31) / 9) ** 2)) * moisture_pct / 7.5
        rate_per_day *= (sugar_pct / 2) ** 0.3
        for days in range(0, 183, 14):
            density = 300 / (1 + 59 * np.exp(-rate_per_day * days)) * random.lognormal(0, 0.08)
            read = np.round(random.normal((sugar_pct, moisture_pct, temp_c), (0.03, 0.05, 0.2)), 2)
            yield f"lot-{lot + 1}", days, *read, round(density, 1), "simulated"


def _temperatures_c(days: list[date], latitude_deg: float, random: np.random.Generator) -> Floats:
    """The headspace, then each depth, which the seasons reach later and fainter."""
    years = np.array([day.timetuple().tm_yday - 205 for day in days])[:, None] / 365
    depths_m = np.array([0, *DEPTHS_M])
    mean_c = 10 - (latitude_deg - 42) - 1.5 * depths_m + random.normal(0, 1.5)
    swing_k = 17 * np.exp(-depths_m / 4) * np.cos(2 * np.pi * years - depths_m / 6)
    return np.asarray(mean_c + swing_k + random.normal(0, np.exp(-depths_m), swing_k.shape))


def _csv(header: str, rows: Iterable[Row]) -> str:
    return "\n".join([header, *(",".join(map(str, row)) for row in rows), ""])
