"""Whether a sniff deserves a verdict."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from granaryd.daemon.nose.features import PEAK, STABLE
from granaryd.daemon.nose.sniff import Curve, Floats, Sniff

MOST_RAILED_SHARE = 0.01
MOST_MISSED_SHARE = 0.05
MISSED_ALWAYS_ALLOWED = 3
LONGEST_GAP_SHARE = 0.05
LEAST_RESPONSE = 0.01
# A baseline's slope, carried on through the sample, may fake this share of the response.
MOST_DRIFT_SHARE = 0.15
# A baseline may keep this share of the last response.
MOST_RESIDUE_SHARE = 1 / 3
# Changes of ln(R) below these are the weather's ordinary work.
LEAST_DRIFT = 0.05
LEAST_RESIDUE = 0.15
DRIFT_STANDARD_ERRORS = 4

ADVICE = {
    "open": "reads no voltage. Check the sensor, its heater and its wiring",
    "saturated": "reads full scale. Look for a short, or fit a smaller load resistor",
    "flat": "never changed. Check the ADC and the wiring",
    "missed_samples": "Too many samples are missing. Check the ADC's bus and its baud rate",
    "spoilt_baseline": "The sensors had not recovered. Purge for longer, or check the purge pump",
    "residue": "The sensors still hold the last smell. Purge for longer, or check the purge pump",
    "no_response": "No sensor responded. Check the pumps, valves and tubes",
}


class Problem(NamedTuple):
    kind: str
    message: str
    channel: str | None = None


@dataclass(frozen=True)
class Precedent:
    """What an earlier sniff may have left on the sensors."""

    baselines_log_kohm: Floats
    peaks: Floats

    @classmethod
    def of(cls, sniff: Sniff, features: Floats) -> Precedent:
        return cls(sniff.baselines_log_kohm, features[:, PEAK])


def find_problems(
    sniff: Sniff, features: Floats, precedent: Precedent | None = None
) -> list[Problem]:
    problems = [
        Problem(kind, f"Channel {channel} {ADVICE[kind]}.", channel)
        for channel, kind in _channel_faults(sniff)
    ]
    kinds = []
    if _has_missed(sniff.baseline, sniff) or _has_missed(sniff.sample, sniff):
        kinds.append("missed_samples")
    elif not problems:
        if precedent and _has_residue(sniff, precedent):
            kinds.append("residue")
        elif _is_drifting(sniff, features):
            kinds.append("spoilt_baseline")
        # A dead pump draws no smell, which must not pass for sound grain.
        if np.abs(features[:, STABLE]).max() < LEAST_RESPONSE:
            kinds.append("no_response")
    return problems + [Problem(kind, f"{ADVICE[kind]}.") for kind in kinds]


def _channel_faults(sniff: Sniff) -> Iterator[tuple[str, str]]:
    kohm = np.vstack([sniff.baseline.kohm, sniff.sample.kohm])
    for column, channel in enumerate(sniff.channels):
        phases = sniff.baseline.kohm[:, column], sniff.sample.kohm[:, column]
        read = kohm[~np.isnan(kohm[:, column]), column]
        if max(np.isinf(phase).mean() for phase in phases) > MOST_RAILED_SHARE:
            yield channel, "open"
        elif max((phase == 0).mean() for phase in phases) > MOST_RAILED_SHARE:
            yield channel, "saturated"
        elif len(read) > 1 and read.min() == read.max():
            yield channel, "flat"


def _has_missed(curve: Curve, sniff: Sniff) -> bool:
    """A file shows a missed sample as an empty cell or as a jump in time."""
    period_s = curve.period_s or sniff.sample.period_s
    # A row that is merely late leaves the usual count of rows, so jitter is no loss.
    expected = round((curve.times_s[-1] - curve.times_s[0]) / period_s) + 1
    allowed = max(MISSED_ALWAYS_ALLOWED, MOST_MISSED_SHARE * expected)
    longest_s = max(
        LONGEST_GAP_SHARE * sniff.sample.duration_s, (MISSED_ALWAYS_ALLOWED + 1.5) * period_s
    )
    for is_read in (~np.isnan(curve.kohm)).T:
        gaps_s = np.diff(curve.times_s[is_read], prepend=curve.times_s[0], append=curve.times_s[-1])
        if not is_read.any() or expected - is_read.sum() > allowed or gaps_s.max() > longest_s:
            return True
    return False


def _is_drifting(sniff: Sniff, features: Floats) -> bool:
    drifting = 0
    for channel, peak in enumerate(features[:, PEAK]):
        times_s, logs = sniff.baseline.log_kohm(channel)
        if len(np.unique(times_s)) < 3:
            continue
        times_s, logs = times_s - times_s.mean(), logs - logs.mean()
        slope = times_s @ logs / (times_s @ times_s)
        standard_error = np.std(logs - slope * times_s, ddof=2) / np.linalg.norm(times_s)
        drifting += bool(
            abs(slope) > DRIFT_STANDARD_ERRORS * standard_error
            and abs(slope) * sniff.sample.duration_s
            > max(LEAST_DRIFT, MOST_DRIFT_SHARE * abs(peak))
        )
    return 2 * drifting >= len(sniff.channels)


def _has_residue(sniff: Sniff, precedent: Precedent) -> bool:
    peaks = precedent.peaks
    residues = np.sign(peaks) * (precedent.baselines_log_kohm - sniff.baselines_log_kohm)
    left = residues > np.maximum(LEAST_RESIDUE, MOST_RESIDUE_SHARE * np.abs(peaks))
    responded = np.abs(peaks) > LEAST_RESIDUE
    return bool(2 * left[responded].sum() > responded.sum())
