"""MKSVR beside scikit-learn's grid-searched SVR, on four public sets with fixed folds.

`--swarm` races it against the fatty-acid paper's particle swarm instead. Times are CPU time.
"""

import argparse
import time

import numpy as np
from sklearn.compose import TransformedTargetRegressor
from sklearn.model_selection import GridSearchCV, KFold
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler, minmax_scale
from sklearn.svm import SVR

from granaryd.daemon.estimates import estimate
from granaryd.models_onnx.model import Model
from granaryd.training.regression.svr import mksvr
from rig.lab import lab_set, train
from rig.recordings import DATA

SETS = ("machine", "yacht", "autompg", "concrete")
GRID = {
    "regressor__svr__C": [0.1, 1, 10, 100, 1000],
    "regressor__svr__gamma": [0.001, 0.01, 0.03, 0.1, 0.3, 1],
    "regressor__svr__epsilon": [0.03, 0.1],
}
PARTICLES, ITERATIONS, SWARM_FOLDS = 30, 100, 10
SWARM_LIMITS = np.array([[1, 0.01], [1000, 100]])  # C and the width
TIMES_FASTER = 20


def read(name):
    table = np.loadtxt(DATA / "regression" / f"{name}.csv", delimiter=",", skiprows=1)
    return table[:, :-2], table[:, -2], table[:, -1]


def accuracy(name):
    inputs, targets, folds = read(name)
    ours, low, high, theirs, answered = np.zeros((5, len(targets)))
    for fold in np.unique(folds):
        test = folds == fold
        model = Model(train(lab_set(inputs[~test], targets[~test]), "ffa", "mksvr").content())
        ours[test], low[test], high[test], _ = model.run(inputs[test])
        answered[test] = [each.value is not None for each in estimate(model, inputs[test])]
        svr = TransformedTargetRegressor(
            make_pipeline(StandardScaler(), SVR()), transformer=StandardScaler()
        )
        search = GridSearchCV(
            svr, GRID, scoring="neg_mean_squared_error", cv=KFold(5, shuffle=True, random_state=0)
        )
        theirs[test] = search.fit(inputs[~test], targets[~test]).predict(inputs[test])
    covered = (low <= targets) & (targets <= high)
    mae = [abs(each - targets).mean() for each in (ours, theirs)]
    rmse = [np.sqrt(np.mean((each - targets) ** 2)) for each in (ours, theirs)]
    print(
        f"{name}, {len(targets)} rows: MAE {mae[0]:.4g} against {mae[1]:.4g}, RMSE {rmse[0]:.4g} "
        f"against {rmse[1]:.4g}; intervals cover {covered.mean():.1%}; "
        f"{answered.mean():.1%} of the rows lie in the model's range",
        flush=True,
    )


def swarm_fits(inputs, targets):
    """Yields after each SVR that the paper's search fits."""
    inputs, targets, random = minmax_scale(inputs), minmax_scale(targets), np.random.default_rng(0)
    folds = list(KFold(SWARM_FOLDS, shuffle=True, random_state=0).split(inputs))
    places = random.uniform(*SWARM_LIMITS, (PARTICLES, 2))
    speeds, own_bests, own_errors = np.zeros_like(places), places.copy(), np.full(PARTICLES, np.inf)
    for _ in range(ITERATIONS):
        for particle, (cost, width) in enumerate(places):
            error = 0
            for fit, test in folds:
                svr = SVR(C=cost, gamma=width**-2, epsilon=0.001).fit(inputs[fit], targets[fit])
                error += np.sum((svr.predict(inputs[test]) - targets[test]) ** 2)
                yield
            if error < own_errors[particle]:
                own_errors[particle], own_bests[particle] = error, (cost, width)
        own, shared = 2 * random.random((2, *places.shape))
        best = own_bests[own_errors.argmin()]
        speeds = 0.9 * speeds + own * (own_bests - places) + shared * (best - places)
        places = np.clip(places + speeds, *SWARM_LIMITS)


def race(name):
    """The swarm is stopped once it has lost even to MKSVR with all of its scoring."""
    inputs, targets, folds = read(name)
    lab = lab_set(inputs[folds != 0], targets[folds != 0])
    marks_s = [time.process_time()]
    mksvr(lab.samples, 0)
    marks_s.append(time.process_time())
    train(lab, "ffa", "mksvr")
    marks_s.append(time.process_time())
    fit_s, scored_s = np.diff(marks_s)
    fits = 0
    for _ in swarm_fits(lab.samples.inputs, lab.samples.targets):
        fits += 1
        if (swarm_s := time.process_time() - marks_s[-1]) > TIMES_FASTER * scored_s:
            break
    share = fits / (PARTICLES * ITERATIONS * SWARM_FOLDS)
    print(
        f"{name}: MKSVR searches and fits in {fit_s:.1f} s, or {scored_s:.1f} s with its scoring. "
        f"After {swarm_s:.0f} s, {swarm_s / fit_s:.0f} times the first, the swarm had done "
        f"{share:.0%} of its fits",
        flush=True,
    )


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("sets", nargs="*", default=SETS)
    parser.add_argument("--swarm", action="store_true")
    options = parser.parse_args()
    for each in options.sets:
        (race if options.swarm else accuracy)(each)
