"""A year of one bin's air and of the nose that smells it, hour by hour.

Everything that is not spoilage changes too: seasons, wind, fans, ageing grain, passing fumes, and
each sensor in its own way. Only the humidity effect's size comes from the literature (a factor of
two in resistance over the seasons). The other figures are plausible inventions.
"""

import math
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from granaryd.sim import gas, weather

Floats = NDArray[np.float64]

HOURS = 365 * 24
CHANNELS = len(gas.SENSORS)
OUTDOOR_CO2_PPM = 420.0
SOUND_CO2_PPM = 70.0  # above outdoors, from fresh grain at 20 °C in ordinary wind
MOULD_CO2_PPM = 5000.0  # for each unit of mould odour

ODOUR_DOUBLES_K = 12.0
FRESH_FADES_DAYS = 120.0
HEADSPACE_CHANGES_A_DAY = 2.0
PORE_CHANGES_A_DAY = 0.5
FAN_CHANGES_A_DAY = 24.0
FAN_RUNS, LONGEST_FAN_RUN_DAYS = 5, 8
WIND_SPREAD, WIND_LASTS_H = 0.6, 18.0
FUMES, LONGEST_FUMES_H = 20, 4  # such as a lorry's exhaust

POWER_LAW = 0.6  # resistance goes as concentration to minus this
PER_LOG_VAPOUR = 0.25
TUBE_KEEPS_SHARE = 0.2  # of the difference between headspace and outdoor temperature
GAIN_WALK_A_ROOT_DAY = 0.005
GAIN_TREND_A_YEAR = (-0.15, 0.1)  # its mean and its spread between sensors
GAIN_SETTLES, GAIN_SETTLES_DAYS = 0.08, 5.0
GAIN_PER_KELVIN = 0.004
FLOW_SCATTER, CHANNEL_SCATTER = 0.05, 0.02
BASELINE_TIMES_S = np.arange(-10.0, 0.0)
SAMPLE_TIMES_S = np.arange(0.0, 40.0, 2.0)


class Hours(NamedTuple):
    """What the bin's probes read, under their keys in a config, and the settled responses."""

    air: dict[str, Floats]
    responses: Floats


class GasYear:
    def __init__(self, seed: int) -> None:
        self._seed = seed
        random = np.random.default_rng(seed)
        days = np.arange(HOURS) / 24
        start_day = random.uniform(0, 365)
        outdoors = weather.Weather(random, start_day)
        self._outdoor_c, self._outdoor_rh_pct = np.array(
            [outdoors.air(day * weather.DAY_S) for day in days]
        ).T
        self._grain_c = _lagged(_lagged(self._outdoor_c + 4, 24), 45 * 24, random.uniform(15, 28))
        gusts = _lagged(random.normal(0, math.sqrt(2 * WIND_LASTS_H), HOURS), WIND_LASTS_H, 0.0)
        self._wind = np.exp(WIND_SPREAD * gusts)
        self._fan = _spells(random, FAN_RUNS, LONGEST_FAN_RUN_DAYS * 24) > 0

        # Fresh grain smells of other things than old grain does, and warm of other than cold.
        fresh = np.outer(np.exp(-days / FRESH_FADES_DAYS), _unlike(random, 0.3))
        warmth = 2 ** np.outer((self._grain_c - 20) / ODOUR_DOUBLES_K, _unlike(random, 0.15))
        self._sound = (1 + fresh) / 2 * warmth
        self._grain_smell = _concentration(gas.GRAIN_RESPONSE * _unlike(random, 0.2))
        self._mould_smell = _concentration(gas.MOULD_RESPONSE * _unlike(random, 0.3))
        fumes = random.uniform(0, 1, (FUMES + 1, CHANNELS)) * (np.arange(FUMES + 1) > 0)[:, None]
        self._fumes = fumes[_spells(random, FUMES, LONGEST_FUMES_H)]

        self._per_log_vapour = PER_LOG_VAPOUR * _unlike(random, 0.3)
        self._per_kelvin = -gas.PER_KELVIN * _unlike(random, 0.3)
        walk = random.normal(0, GAIN_WALK_A_ROOT_DAY / math.sqrt(24), (HOURS, CHANNELS))
        self._gain = np.exp(
            walk.cumsum(axis=0)
            + np.outer(days / 365, random.normal(*GAIN_TREND_A_YEAR, CHANNELS))
            + np.outer(np.exp(-days / GAIN_SETTLES_DAYS), random.normal(0, GAIN_SETTLES, CHANNELS))
            + np.outer(self._outdoor_c - 13, random.normal(0, GAIN_PER_KELVIN, CHANNELS))
        )
        self._clean_kohm = gas.CLEAN_KOHM * _unlike(random, 0.2)

    def hours(self, mould_odour: Floats | None = None) -> Hours:
        """The same year with and without mould differs by nothing else. Its unit is `gas.Air`'s."""
        random = np.random.default_rng([self._seed, 1])
        mould = np.zeros(HOURS) if mould_odour is None else mould_odour
        sources = np.column_stack([self._sound, mould])
        fan = FAN_CHANGES_A_DAY * self._fan
        pores = _vented(sources, PORE_CHANGES_A_DAY, PORE_CHANGES_A_DAY + fan / 4)
        changes = HEADSPACE_CHANGES_A_DAY * (1 + self._wind) / 2 + fan
        held = _vented(pores, HEADSPACE_CHANGES_A_DAY, changes)
        sound, mould = held[:, :-1], held[:, -1]

        sun_k = 6 * np.maximum(0, np.sin(math.tau * (np.arange(HOURS) - 7) / 24))
        headspace_c = 0.7 * (self._outdoor_c + sun_k / self._wind**0.3) + 0.3 * self._grain_c
        outdoor_hpa = _saturated_hpa(self._outdoor_c) * self._outdoor_rh_pct / 100
        grain_hpa = 0.65 * _saturated_hpa((headspace_c + self._grain_c) / 2)
        from_grain = np.where(self._fan, 0.9, 1 / (1 + self._wind / 2))
        headspace_hpa = np.minimum(
            from_grain * grain_hpa + (1 - from_grain) * outdoor_hpa, _saturated_hpa(headspace_c)
        )

        smell = sound * self._grain_smell + np.outer(mould, self._mould_smell) + self._fumes
        responses = (
            self._gain * POWER_LAW * np.log1p(smell)
            # The purge is outdoor air, through carbon that evens out its humidity.
            + np.outer(np.log(headspace_hpa / _lagged(outdoor_hpa, 6)), self._per_log_vapour)
            + np.outer(TUBE_KEEPS_SHARE * (headspace_c - self._outdoor_c), self._per_kelvin)
        )
        responses *= random.lognormal(0, FLOW_SCATTER, (HOURS, 1))
        responses *= random.lognormal(0, CHANNEL_SCATTER, responses.shape)
        co2_ppm = OUTDOOR_CO2_PPM + SOUND_CO2_PPM * sound.mean(axis=1) + MOULD_CO2_PPM * mould
        headspace_rh_pct = 100 * headspace_hpa / _saturated_hpa(headspace_c)
        air = {
            "ambient_c": random.normal(self._outdoor_c, 0.3),
            "ambient_rh_pct": np.clip(random.normal(self._outdoor_rh_pct, 2), 1, 100),
            "headspace_c": random.normal(headspace_c, 0.3),
            "headspace_rh_pct": np.clip(random.normal(headspace_rh_pct, 2), 1, 100),
            "co2_ppm": random.normal(co2_ppm, 20),
            "fan": self._fan.astype(float),
        }
        return Hours(air, responses)

    def volts(self, hour: int, responses: Floats) -> tuple[Floats, Floats]:
        """Across the loads, at BASELINE_TIMES_S and at SAMPLE_TIMES_S."""
        random = np.random.default_rng([self._seed, 2, hour])
        times_s = np.concatenate([BASELINE_TIMES_S, SAMPLE_TIMES_S])
        risen = 1 - np.exp(-np.maximum(times_s, 0)[:, None] / gas.LAG_S)
        shift = self._per_kelvin * (self._outdoor_c[hour] - 20) + risen * responses
        kohm = self._clean_kohm * np.exp(-shift)
        volts = random.normal(gas.SUPPLY_V * gas.LOAD_KOHM / (gas.LOAD_KOHM + kohm), gas.NOISE_V)
        return volts[times_s < 0], volts[times_s >= 0]


def _unlike(random: np.random.Generator, spread: float) -> Floats:
    """A factor for each sensor."""
    return random.lognormal(0, spread, CHANNELS)


def _concentration(response: Floats) -> Floats:
    return np.expm1(response / POWER_LAW)


def _saturated_hpa(temp_c: Floats) -> Floats:
    return 6.1094 * np.exp(17.625 * temp_c / (temp_c + 243.04))


def _spells(random: np.random.Generator, count: int, longest_h: int) -> NDArray[np.int64]:
    """For each hour the number of its spell, or 0."""
    numbers = np.zeros(HOURS, np.int64)
    for number, start in enumerate(random.integers(0, HOURS, count), 1):
        numbers[start : start + random.integers(1, longest_h + 1)] = number
    return numbers


def _lagged(values: Floats, lag_h: float, start: float | None = None) -> Floats:
    level, levels = float(values[0]) if start is None else start, []
    for value in values.tolist():
        level += (value - level) / lag_h
        levels.append(level)
    return np.array(levels)


def _vented(sources: Floats, still_changes_a_day: float, changes_a_day: Floats) -> Floats:
    """What a space holds. Under its still rate of air changes, that settles at `sources`."""
    held = sources * (still_changes_a_day / changes_a_day)[:, None]
    for hour, kept in enumerate(np.exp(-changes_a_day[1:] / 24).tolist(), 1):
        held[hour] += (held[hour - 1] - held[hour]) * kept
    return held
