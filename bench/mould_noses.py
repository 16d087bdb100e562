"""Simulated noses of many kinds, on which the mould trainer's defaults were chosen.

A smell is a mixture of gases. Each sensor follows each gas with its own sensitivity and lag, and
its resistance falls by a power law. All figures are inventions.
"""

from dataclasses import dataclass

import numpy as np

from granaryd.daemon.nose.features import sniff_features
from granaryd.daemon.nose.sniff import Curve, Sniff
from granaryd.training.samples import Samples

GASES = 6
BASELINE_S = 10
SAMPLE_S = 40
# What tells the labels apart: which gases, how much of them, or both. With "grains", each label
# is met on three grains that differ more than the labels do, and spoil in their own ways.
KINDS = ("pattern", "strength", "mixed", "grains")


@dataclass(frozen=True)
class Nose:
    kind: str
    channels: int = 8
    labels: int = 2
    groups_a_label: int = 7
    sniffs_a_group: int = 8
    rate_hz: float = 1
    drift: float = 0.05  # of each sensor's sensitivity between groups, as a standard deviation
    noise: float = 0.004  # of ln(R)

    def sniffs(self, seed, batch=0, novel=False):
        """Each sniff, its label's number and its group's.

        The seed fixes the sensors and what each label smells of, and the batch the groups.
        Novel smells are other mixtures altogether.
        """
        random = np.random.default_rng(seed)
        shape = (self.channels, GASES)
        sensitivities = random.lognormal(random.uniform(-2, 1.5), 1.2, shape)
        lags_s = random.lognormal(1.8, 0.4, (self.channels, 1)) * random.lognormal(0, 0.3, shape)
        lags_s *= random.lognormal(0, 0.3, GASES)
        powers = random.uniform(0.4, 0.8, self.channels)
        recipes = self._recipes(random)
        random = np.random.default_rng([seed, 2, batch])
        times_s = np.arange(-BASELINE_S, SAMPLE_S, 1 / self.rate_hz)
        names = tuple(f"s{channel}" for channel in range(self.channels))
        for group in range(self.labels * self.groups_a_label):
            turn, label = divmod(group, self.labels)
            recipe = recipes[label, turn % recipes.shape[1]] * random.lognormal(0, 0.12, GASES)
            if novel:
                recipe = recipe.sum() * random.lognormal(0, 1) * random.dirichlet([0.2] * GASES)
            recipe *= random.lognormal(0, 0.4 if self.kind == "pattern" else 0.1)
            gains = random.lognormal(0, self.drift, self.channels)
            slowing = random.lognormal(0, self.drift, (self.channels, 1))
            clean_kohm = random.lognormal(3.5, 0.3, self.channels)
            for _ in range(self.sniffs_a_group):
                gases = recipe * random.lognormal(random.normal(0, 0.08), 0.05, GASES)
                since_s = np.maximum(times_s - random.uniform(0, 1.5), 0)[:, None, None]
                flow = random.lognormal(0, 0.08)
                felt = (sensitivities * -np.expm1(-flow * since_s / lags_s / slowing)) @ gases
                logs = random.normal(-gains * powers * np.log1p(felt), self.noise)
                kohm = clean_kohm * np.exp(logs)
                phases = (Curve(times_s[rows], kohm[rows]) for rows in (times_s < 0, times_s >= 0))
                yield Sniff(names, *phases), label, group

    def samples(self, seed, batch=0, novel=False):
        sniffs, labels, groups = zip(*self.sniffs(seed, batch, novel), strict=True)
        features = np.array([sniff_features(sniff).ravel() for sniff in sniffs])
        return Samples(features, np.eye(self.labels)[list(labels)], np.array(groups))

    def _recipes(self, random):
        """Each gas's amount, by label and grain."""
        base = random.lognormal(-1.5, 0.5, GASES)
        steps = np.arange(self.labels)[:, None, None]
        if self.kind == "strength":
            return base * 1.6**steps
        if self.kind == "grains":
            grains = random.lognormal(0, 1, (3, GASES))
            return base * grains * random.lognormal(0, 0.6, (self.labels, 3, GASES))
        patterns = base * random.lognormal(0, 0.7, (self.labels, 1, GASES))
        if self.kind == "mixed":
            return patterns * 1.2**steps
        return patterns * base.sum() / patterns.sum(axis=2, keepdims=True)


def random_nose(seed):
    random = np.random.default_rng([seed, 1])
    kind, labels = KINDS[seed % len(KINDS)], int(random.choice([2, 2, 3, 3, 4, 6, 12]))
    groups_a_label = int(random.choice([9, 12] if kind == "grains" else [3, 5, 8, 18]))
    sniffs = random.choice([50, 50, 110, 250])
    return Nose(
        kind,
        channels=int(random.choice([2, 4, 6, 8, 8, 16])),
        labels=labels,
        groups_a_label=groups_a_label,
        sniffs_a_group=max(1, round(sniffs / labels / groups_a_label)),
        rate_hz=float(random.choice([1, 1, 5])),
        drift=float(random.choice([0.01, 0.04, 0.12])),
        noise=float(random.choice([0.001, 0.004, 0.012])),
    )
