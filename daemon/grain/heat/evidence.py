"""How much better each sensor's past is explained with a new rise than without one."""

from typing import NamedTuple, Self

import numpy as np
from msgspec import Struct

from granaryd.daemon.grain.arrays import Flags, Floats, Indices
from granaryd.daemon.grain.heat.background import EXPOSURES_M, ROUGHNESSES, Blocks, covariances
from granaryd.daemon.grain.heat.history import History

# The rises that are tried: how many days ago each began, and the power of time that it follows.
AGES_DAYS = np.array([3, 6, 10, 16, 24, 36, 54, 80, 14, 28, 56])
POWERS = np.array([2, 2, 2, 2, 2, 2, 2, 2, 1, 1, 1])
STEP_BLOCKS = 8
MODELS = len(EXPOSURES_M) * len(ROUGHNESSES)
# With fewer peers than this, a neighbour's share of a hot spot would pass for normal.
FULL_VOICE_PEERS = 50
UNSEEN_MODEL_SENSORS = 0.1
NOTABLE_SCORE = 3.0
SENSORS_AT_ONCE = 64  # keeps the arrays in the processor's cache


class Evidence(NamedTuple):
    """By age and sensor. Scores are like standard deviations, and negative for a fall."""

    scores: Floats
    excess_k: Floats
    is_gradual: Flags  # it is notable, and no recent step explains it as well


class Likeness(Struct):
    """What yesterday showed of each sensor, which sorts them into today's groups of peers."""

    exposure_shares: Floats  # by exposure and sensor
    model_shares: list[float]

    @classmethod
    def start(cls, count: int) -> Self:
        return cls(np.ones((len(EXPOSURES_M), count)), [1 / MODELS] * MODELS)


def weigh(history: History, likeness: Likeness, is_peer: Flags) -> Evidence | None:
    """None until there are three days. It brings `likeness` up to date."""
    blocks, days = Blocks.of(history), history.days
    if (size := len(blocks.of_levels)) < 2:
        return None
    courses_k = blocks.of_changes @ history.cautious_changes_k()
    voices = likeness.exposure_shares * is_peer
    voices /= np.maximum(voices.sum(axis=1, keepdims=True), FULL_VOICE_PEERS)
    of_peers = (courses_k * voices[:, None]) @ courses_k.T
    models = (covariances(history, blocks) + of_peers[:, None]).reshape(MODELS, size, size)
    roots = np.linalg.cholesky(models)
    log_priors = np.log(likeness.model_shares) - np.log(roots.diagonal(0, 1, 2)).sum(axis=1)
    rises = blocks.of_levels @ np.maximum(1 - (days[-1] - days)[:, None] / AGES_DAYS, 0) ** POWERS
    whiteners, voices = np.linalg.inv(roots), voices.repeat(len(ROUGHNESSES), axis=0)
    white_courses = whiteners @ courses_k

    def compare(shapes: Floats, sensors: Indices) -> list[Floats]:
        white_shapes = (whiteners @ shapes).transpose(0, 2, 1)
        parts = [
            _compare(white_courses[..., part], white_shapes, voices[:, part], log_priors)
            for part in np.array_split(sensors, 1 + len(sensors) // SENSORS_AT_ONCE)
        ]
        return [np.hstack(each) for each in zip(*parts, strict=True)]

    gains, excess_k, shares = compare(rises, np.arange(len(is_peer)))
    likeness.exposure_shares = shares.reshape(len(EXPOSURES_M), len(ROUGHNESSES), -1).sum(axis=1)
    counts = shares[:, history.is_live].sum(axis=1) + UNSEEN_MODEL_SENSORS
    likeness.model_shares = (counts / counts.sum()).tolist()
    period_days = history.period_days
    is_seen_twice = 1.5 * period_days < AGES_DAYS
    scores = np.sign(excess_k) * np.sqrt(2 * gains) * is_seen_twice[:, None]

    is_gradual = np.zeros(scores.shape, dtype=np.bool_)
    if len(moved := np.flatnonzero(np.abs(scores).max(axis=0) > NOTABLE_SCORE)):
        steps = np.eye(size, min(size, STEP_BLOCKS))
        straddling = steps + np.eye(size, steps.shape[1], k=-1) * (period_days < 2)
        step_gains, steps_k, _ = compare(np.hstack([steps, straddling]), moved)
        up, down = ((step_gains * (way * steps_k > 0)).max(axis=0) for way in (1, -1))
        is_gradual[:, moved] = gains[:, moved] > np.where(excess_k[:, moved] > 0, up, down)
    return Evidence(scores, excess_k, is_gradual)


def _compare(
    courses: Floats, shapes: Floats, voices: Floats, log_priors: Floats
) -> tuple[Floats, Floats, Floats]:
    """Each shape's gain in log likelihood and its size, and each model's share, by sensor.

    Courses and shapes are whitened by each model. A sensor must not vouch for itself, so its
    own voice is taken out of each model again, by the Sherman-Morrison formula.
    """
    size, misfits = courses.shape[1], (courses * courses).sum(axis=1)
    kept = np.maximum(1 - voices * misfits, 1e-9)
    misfits, overlaps = misfits / kept, shapes @ courses
    norms = (shapes * shapes).sum(axis=2)[:, :, None] + (voices / kept)[:, None] * overlaps**2
    overlaps /= kept[:, None]
    sizes_k = overlaps / np.maximum(norms, 1e-12)
    log_priors = log_priors[:, None] - np.log(kept) / 2
    without, _ = _mixture(misfits, log_priors, size)
    with_shape, shares = _mixture(misfits[:, None] - sizes_k * overlaps, log_priors[:, None], size)
    gains = np.maximum(with_shape - without, 0)
    best = gains.argmax(axis=0)
    return gains, (shares * sizes_k).sum(axis=0), shares[:, best, np.arange(len(best))]


def _mixture(misfits: Floats, log_priors: Floats, size: int) -> tuple[Floats, Floats]:
    """The log likelihood over all models, and their shares. Each may widen to fit, never narrow."""
    widening = np.maximum(misfits / size, 1)
    logs = log_priors - (size * np.log(widening) + misfits / widening) / 2
    most = logs.max(axis=0)
    weights = np.exp(np.maximum(logs - most, -50))
    total = weights.sum(axis=0)
    return most + np.log(total), weights / total
