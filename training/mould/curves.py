"""Ways of looking at a row of features, which holds each channel's in turn. All can be traced."""

from dataclasses import dataclass

import numpy as np

from granaryd.daemon.grain.arrays import Floats, Indices
from granaryd.daemon.nose.features import FEATURE_NAMES
from granaryd.daemon.nose.quality import LEAST_RESPONSE

# A response under this share of its channel's usual one has no shape worth reading.
FAINT_SHARE = 0.1
# What ageing, or a replacement, may do to a sensor's sensitivity.
GAINS = (0.7, 1.4)


def channel_columns(feature_count: int) -> Indices:
    """A row for each channel, of the columns that hold its features."""
    return np.arange(feature_count).reshape(-1, len(FEATURE_NAMES))


def with_random_gains(rows: Floats, random: np.random.Generator) -> Floats:
    """As if each sniff had been taken by sensors of other sensitivities."""
    gains = random.uniform(*GAINS, (len(rows), len(channel_columns(rows.shape[1]))))
    return rows * gains.repeat(len(FEATURE_NAMES), axis=1)


@dataclass(frozen=True)
class Curves:
    columns: Indices
    faint: Floats  # by channel

    @classmethod
    def of(cls, rows: Floats) -> Curves:
        columns = channel_columns(rows.shape[1])
        usual = np.median(np.sqrt(_mean_squares(rows, columns)), axis=0)
        return cls(columns, np.maximum(FAINT_SHARE * usual, LEAST_RESPONSE))

    @property
    def owners(self) -> Indices:
        """Each column's channel."""
        return np.arange(self.columns.size) // len(FEATURE_NAMES)

    def scaled_0_to_1(self, rows: Floats) -> Floats:
        """The paper's equation 1. A curve's extremes are its baseline, its peak and its start."""
        by_channel = rows[:, self.columns]
        low = np.minimum(by_channel.min(axis=2), 0)
        span = np.maximum(np.maximum(by_channel.max(axis=2), 0) - low, LEAST_RESPONSE)
        scaled: Floats = (rows - low[:, self.owners]) / span[:, self.owners]
        return scaled

    def shapes_and_strengths(self, rows: Floats) -> Floats:
        """Each channel's features over its strength, and then the logarithm of that strength.

        A change of a sensor's sensitivity moves only the last.
        """
        strengths = np.sqrt(_mean_squares(rows, self.columns) + self.faint**2)
        # A graph cannot join arrays, so a spare column of each channel is overwritten.
        columns = np.column_stack([self.columns, self.columns[:, 0]]).ravel()
        is_strength = np.arange(1, len(columns) + 1) % (len(FEATURE_NAMES) + 1) == 0
        strengths = strengths[:, self.owners[columns]]
        both: Floats = rows[:, columns] / strengths * ~is_strength + np.log(strengths) * is_strength
        return both

    def compressed(self, rows: Floats) -> Floats:
        """Like a logarithm above the faint, so that a difference is a ratio on any channel."""
        ratios = rows / (2 * self.faint[self.owners])
        arcsinh: Floats = np.log(ratios + np.sqrt(ratios * ratios + 1))
        return arcsinh


def _mean_squares(rows: Floats, columns: Indices) -> Floats:
    means: Floats = (rows * rows)[:, columns].sum(axis=2) / len(FEATURE_NAMES)
    return means
