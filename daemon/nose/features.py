"""Baseline removal, smoothing and eight features a sensor, for training and the daemon alike.

The response is ln(baseline resistance / resistance). Unlike volts or a curve scaled to 0-1, it
keeps how strong the smell is and does not depend on a sensor's own resistance, which drifts.
"""

import numpy as np

from granaryd.daemon.nose.sniff import Floats, Sniff

# Models name the version that they were trained on: change it with any formula behind a feature.
FEATURES_VERSION = 1
# The last four are 10, 30, 35 and 40 s into a sample of 40 s, and scale with its length.
FEATURE_NAMES = ("initial", "peak", "mean", "stable", "at_10s", "at_30s", "at_35s", "at_40s")
PEAK = FEATURE_NAMES.index("peak")
STABLE = FEATURE_NAMES.index("stable")
TIMED_SHARES = (10 / 40, 30 / 40, 35 / 40, 1.0)
STABLE_FROM_SHARE = 30 / 40
SMOOTHING_SHARE = 1 / 40


def sniff_features(sniff: Sniff) -> Floats:
    """A row of FEATURE_NAMES for each channel; NaN for a channel with nothing usable."""
    times_s = sniff.sample.times_s
    shares = np.linspace(0, 1, len(times_s))
    grid_s = times_s[0] + shares * (times_s[-1] - times_s[0])
    features = np.full((len(sniff.channels), len(FEATURE_NAMES)), np.nan)
    for channel, baseline in enumerate(sniff.baselines_log_kohm):
        read_at_s, logs = sniff.sample.log_kohm(channel)
        if len(logs):
            response = _smooth(baseline - np.interp(grid_s, read_at_s, logs))
            features[channel] = (
                response[0],
                response[np.abs(response).argmax()],  # some sensors respond downwards
                response.mean(),
                response[shares >= STABLE_FROM_SHARE].mean(),
                *np.interp(TIMED_SHARES, shares, response),
            )
    return features


def _smooth(response: Floats) -> Floats:
    """A centred moving average that shortens at the ends."""
    window = np.ones(2 * round(len(response) * SMOOTHING_SHARE / 2) + 1)
    counts = np.convolve(np.ones(len(response)), window, "same")
    return np.convolve(response, window, "same") / counts
