"""Our method: a shrinkage LDA, and PNNs in the directions that it finds."""

import numpy as np

from granaryd.daemon.grain.arrays import Floats
from granaryd.training.mould.curves import with_random_gains
from granaryd.training.mould.discriminant import Discriminant
from granaryd.training.mould.pnn import Pnn
from granaryd.training.mould.tuning import InnerFolds, Tuned, as_a_rival, first_best
from granaryd.training.samples import Samples

# In standard deviations within a label. Of spreads that do equally well, the widest claims least.
SPREADS = np.geomspace(8, 1 / 8, 13)
GAIN_SD = 0.2  # that of curves.GAINS
# The wary PNN takes over at 1.5 times the imbalance that 95 % of held-out sniffs stay under.
IMBALANCE_PERCENTILE = 95
IMBALANCE_FACTOR = 1.5
HANDOVER_POWER = 8


def lda_pnn(folds: InnerFolds, seed: int) -> Tuned:
    usual, local = (_two_pnns(folds, seed, is_local) for is_local in (False, True))
    usual_loss, local_loss = folds.loss(np.array([usual.held_out, local.held_out]))
    return local if as_a_rival(local_loss) < usual_loss else usual


def _two_pnns(folds: InnerFolds, seed: int, is_local: bool) -> Tuned:
    """A keen PNN for sensors that are as they were, and a wary one for when they are not.

    To be wary of gains, a PNN must ignore how strong one channel is beside another, which is
    often the best clue. So it answers only where those strengths fit no label.
    """
    recorded = folds.samples.inputs
    with_gains = with_random_gains(recorded, np.random.default_rng(seed))

    def fit(samples: Samples) -> tuple[Discriminant, Pnn, Pnn]:
        lda = Discriminant(samples, is_local)
        return lda, Pnn(lda.projection(0), samples), Pnn(lda.projection(GAIN_SD), samples)

    answers, imbalances = [], []
    for train, test in folds.splits:
        lda, keen, wary = fit(train)
        trials = (keen, recorded), (wary, with_gains), (wary, recorded)
        answers.append([pnn.shares_by_spread(rows[test], SPREADS) for pnn, rows in trials])
        imbalances.append(lda.imbalance(recorded[test]))
    keen_held_out, wary_with_gains, wary_held_out = np.concatenate(answers, axis=-2)
    keen_best = first_best(losses := folds.loss(keen_held_out))
    wary_best = first_best(folds.loss(wary_with_gains))
    usual_imbalance = np.percentile(np.concatenate(imbalances), IMBALANCE_PERCENTILE)
    limit = IMBALANCE_FACTOR * max(usual_imbalance, 1)
    lda, keen, wary = fit(folds.samples)

    def blend(keen_shares: Floats, wary_shares: Floats, imbalance: Floats) -> Floats:
        trust = 1 / (1 + (imbalance[:, None] / limit) ** HANDOVER_POWER)
        blended: Floats = trust * keen_shares + (1 - trust) * wary_shares
        return blended

    def shares(rows: Floats) -> Floats:
        both = keen.shares(rows, SPREADS[keen_best]), wary.shares(rows, SPREADS[wary_best])
        return blend(*both, lda.imbalance(rows))

    return Tuned(
        shares,
        blend(keen_held_out[keen_best], wary_held_out[wary_best], np.concatenate(imbalances)),
        {"lda": "local" if is_local else "usual", "spread": float(SPREADS[keen_best])},
        {"spreads": SPREADS, "losses": losses},
    )
