"""A lot's fatty acids, from the model's exposure and the laboratory's results.

ln FFA = start + speed * exposure. For each speed on a grid, a Kalman filter follows the start.
The model's bounds are the prior of the speed, and the results weigh it.
"""

from functools import lru_cache
from typing import NamedTuple

import numpy as np

from granaryd.daemon.forecast.paces import COOL, USUAL, WARM
from granaryd.daemon.grain.arrays import Floats

Z_90 = 1.645
QUANTILES = (0.05, 0.5, 0.95)
LOG_SPEEDS = np.linspace(-3.5, 3.5, 141)
SPEEDS = np.exp(LOG_SPEEDS)
USUAL_SPEED = len(SPEEDS) // 2
PRIOR_FLOOR = 3e-4  # so that results can prove any speed
# Of the mean of two titrations, which the standard lets differ by 2.
LAB_SD_MG = 0.5
INTAKE_SD_MG = 0.4  # a loading is taken to be sampled more thoroughly
MOST_MG = 2000.0
# A speed that was found in some conditions says less of others. Published Q10s of 1.5 to 2.3
# leave this share in doubt of what a change of conditions adds or saves.
CHANGE_SHARE = 0.3
# How far another layer may differ: at the start, and as a share of its rise.
LAYER_SD, LAYER_SHARE = 0.03, 0.25
BLEND_SD = 0.05
# A result that no speed explains is believed: the grain has changed in a way that nothing saw.
JUMP_CHANCE, JUMP_SD = 0.01, 0.3

Layer = tuple[int, int]  # the number of the lot's arrival in a bin, and the layer there


class Sample(NamedTuple):
    ffa_mg: float | None  # None for grain that came with no value
    day: float
    exposure: float  # of its layer
    bulk_exposure: float
    doubt: float  # of the exposure since the last sample, from gaps
    layer: Layer | None  # None for the whole lot
    is_blend: bool = False  # then it only ever raises the estimate


class Fit(NamedTuple):
    """For the slow bound, the median and the fast bound of the speed."""

    speeds: Floats
    starts: Floats
    variance: float
    samples: tuple[Sample, ...]

    def ffa_mg(self, day: Floats | float, totals: Floats) -> Floats:
        """The value, the low bound and the high one, along a new first axis.

        `totals` are by step from today, then by place and channel.
        """
        exposure, speeds = totals[..., USUAL], self.speeds
        slow, usual, fast = (a + k * exposure for a, k in zip(self.starts, speeds, strict=True))
        drift = speeds[1] * _drift(self.samples, day, exposure)
        noise_squared = Z_90**2 * (self.variance + drift**2)
        bounds = []
        for sign, channel, speed in ((-1, COOL, speeds[0]), (1, WARM, speeds[2])):
            by_speed = np.maximum(np.maximum(sign * (slow - usual), sign * (fast - usual)), 0)
            unread = abs(totals[..., channel] - exposure)
            by_season = speeds[1] * (unread - unread[0])
            width = np.sqrt(by_speed**2 + noise_squared + by_season**2) + speed * unread[0]
            bounds.append(usual + sign * width)
        return np.asarray(np.exp(np.minimum([usual, *bounds], np.log(MOST_MG))))


def fit(samples: tuple[Sample, ...], layer: Layer | None, prior_factor: float) -> Fit | None:
    """`prior_factor` lies between the usual speed and each of its bounds. None with no value."""
    if not any(each.layer for each in samples):
        layer = None
    if not (filtered := _filter(samples, layer)):
        return None
    log_likelihoods, starts, variances = filtered
    prior = np.exp(-0.5 * (LOG_SPEEDS * Z_90 / np.log(prior_factor)) ** 2) + PRIOR_FLOOR
    weights = prior * np.exp(log_likelihoods - log_likelihoods.max())
    logs = np.interp(QUANTILES, (np.cumsum(weights) - weights / 2) / weights.sum(), LOG_SPEEDS)
    variance = float(np.interp(logs[1], LOG_SPEEDS, variances))
    starts = np.interp(np.exp(logs), SPEEDS, starts)
    return Fit(np.exp(logs), starts, variance, samples)


@lru_cache(256)
def _filter(
    samples: tuple[Sample, ...], layer: Layer | None
) -> tuple[Floats, Floats, Floats] | None:
    log_likelihoods, starts, variances = 0 * SPEEDS, None, 0 * SPEEDS
    has_own = False
    for number, sample in enumerate(samples):
        ffa_mg, day, exposure, bulk_exposure, doubt, its_layer, is_blend = sample
        drift = np.hypot(_drift(samples[:number], day, np.array(bulk_exposure)), doubt / Z_90)
        variances = variances + (SPEEDS * drift) ** 2 + is_blend * BLEND_SD**2
        if ffa_mg is None:
            continue
        ffa_mg = max(ffa_mg, 1.0)
        told, is_foreign = np.log(ffa_mg) - SPEEDS * exposure, its_layer not in (None, layer)
        # Once a layer has been sampled alone, a milder sample of the whole lot says little of it.
        if starts is not None and has_own and not its_layer:
            is_foreign = bool(told[USUAL_SPEED] < starts[USUAL_SPEED])
        has_own |= bool(its_layer) and its_layer == layer
        apart = LAYER_SD**2 + (LAYER_SHARE * SPEEDS * exposure) ** 2
        noise = ((LAB_SD_MG if number else INTAKE_SD_MG) / ffa_mg) ** 2 + is_foreign * apart
        if starts is None:
            starts, variances = told, noise
        elif is_blend:
            starts = np.maximum(starts, told)
        else:
            surprise = told - starts
            calm = _log_density(surprise, variances + noise) + np.log(1 - JUMP_CHANCE)
            jump = _log_density(surprise, variances + noise + JUMP_SD**2) + np.log(JUMP_CHANCE)
            either = np.logaddexp(calm, jump)
            log_likelihoods, jumped = log_likelihoods + either, np.exp(jump - either)
            calm_gain = variances / (variances + noise)
            jump_gain = 1 - noise / (variances + noise + JUMP_SD**2)
            # Another layer's jump is its own.
            gain = (1 - jumped) * calm_gain + jumped * jump_gain * (not is_foreign)
            left = gain * noise + jumped * variances * is_foreign
            torn = (
                jumped * (1 - jumped) * (surprise * (jump_gain * (not is_foreign) - calm_gain)) ** 2
            )
            starts, variances = starts + gain * surprise, left + torn
    return None if starts is None else (log_likelihoods, starts, variances)


def _drift(samples: tuple[Sample, ...], day: Floats | float, exposure: Floats) -> Floats:
    """The doubt about the exposure since the last of them, as a standard deviation."""
    if not samples or samples[-1].day - samples[0].day < 1:
        return 0 * exposure  # no speed has been found yet, and the prior allows for any season
    first, last = samples[0], samples[-1]
    per_day = (last.bulk_exposure - first.bulk_exposure) / (last.day - first.day)
    return np.asarray(
        CHANGE_SHARE * abs(exposure - last.bulk_exposure - per_day * (day - last.day))
    )


def _log_density(surprise: Floats, variance: Floats) -> Floats:
    return np.asarray(-0.5 * (surprise**2 / variance + np.log(variance)))
