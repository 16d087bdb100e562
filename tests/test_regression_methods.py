"""The solvers, networks and statistics behind `train ffa`, `phytosterol` and `insects`."""

from functools import cache

import numpy as np
import onnx
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays
from scipy import stats

from granaryd.daemon.grain.phytosterol import published_sterols_mg_per_g
from granaryd.models_onnx.model import Model
from granaryd.training.comparison import Fit
from granaryd.training.regression import kernels, linear, networks
from granaryd.training.regression.indices import JointRegion, indices, rmse
from granaryd.training.regression.intervals import fit_margin
from granaryd.training.regression.perceptron import ACTIVATIONS, perceptrons
from granaryd.training.regression.search import search
from granaryd.training.regression.svr_solver import solve_svr
from granaryd.training.regression.trainer import METHODS, Request, train_regression
from granaryd.training.samples import Samples
from rig.lab import lab_set, sterol_samples
from rig.simple_mkl import simple_mkl

ALL_METHODS = {name: method for each in METHODS.values() for name, method in each.items()} | {
    activation: lambda samples, seed, each=activation: search(
        perceptrons, [{"activation": each, "size": 3}], samples, seed
    )
    for activation in ACTIVATIONS.keys() - {"tanh"}
}
# Far from 0 and of unlike sizes, as a longitude and a sum of degree-days are.
CORNERS = np.array([[123.4, 0, 0.75], [126.6, 9000, 0.9]])


def train(lab, methods):
    return train_regression(lab, Request("ffa", "paddy", None, 0), methods, lambda steps, _: steps)


def bumpy(random, count):
    points = random.random((count, 3))
    return points, np.sin(4 * points[:, 0]) / 3 + points[:, 1] ** 2 / 2 + random.normal(
        0, 0.03, count
    )


@pytest.mark.parametrize(("seed", "cost"), [(0, 0.1), (1, 10)])
def test_the_solver_reaches_simple_mkls_optimum(seed, cost):
    points, targets = bumpy(np.random.default_rng(seed), 30)
    stack = kernels.kernel_stack(points)
    stack /= np.einsum("mii->m", stack)[:, None, None] / len(points)
    _, objective, fitted = simple_mkl(stack, targets, cost, 0.01)
    ours = solve_svr(stack, targets, cost, 0.01)
    assert ours.objective == pytest.approx(objective, rel=1e-3)
    assert ours.weights.sum() == pytest.approx(1, abs=1e-4)
    mix = np.tensordot(ours.weights, stack, 1)
    np.testing.assert_allclose(mix @ ours.coefficients + ours.bias, fitted, atol=0.01)


@settings(max_examples=25)
@given(st.integers(0, 999), st.integers(2, 30), st.sampled_from([0.1, 30]), st.integers(1, 30))
def test_the_solver_closes_its_duality_gap_even_on_repeated_rows(seed, count, cost, places):
    points, targets = bumpy(random := np.random.default_rng(seed), count)
    stack = kernels.kernel_stack(points[random.integers(0, min(places, count), count)])
    beta, bias, weights, objective = solve_svr(stack, targets, cost, 0.01)
    fitted = weights @ (stack @ beta)
    primal = fitted @ beta / 2 + cost * np.maximum(abs(fitted + bias - targets) - 0.01, 0).sum()
    assert primal == pytest.approx(objective, rel=1e-3, abs=1e-6)


def test_the_kernels_are_the_papers():
    stack = kernels.kernel_stack(np.array([[0.0, 1.0], [0.3, 0.6]]))
    by_name = dict(zip(kernels.NAMES, stack[:, 0, 1], strict=True))
    assert len(by_name) == 32
    assert by_name["width 0.5"] == pytest.approx(np.exp(-1))
    assert by_name["degree 3"] == pytest.approx(1.6**3)


def test_equation_1_gives_its_check_value_and_nothing_outside_its_range():
    conditions = np.array([[0.8, 30, 72], [0.55, 10, 180], [0.86, 20, 60]])
    sterols = published_sterols_mg_per_g(*conditions.T)
    assert sterols[0] == pytest.approx(4.75, abs=0.005)
    assert np.isnan(sterols[1:]).all()


@pytest.mark.parametrize("network", [networks.mlp, networks.rbf])
def test_the_networks_recover_the_surface_from_300_noisy_samples(network):
    random = np.random.default_rng(11)
    (inputs, sterols), (new_inputs, truth) = (sterol_samples(random, n) for n in (300, 1000))
    fit = network(lab_set(inputs, sterols + random.normal(0, 0.2, 300)).samples, 0)
    assert rmse(fit.predict(new_inputs), truth) < 0.1


def test_the_surfaces_terms_are_in_the_tables_units():
    inputs, sterols = sterol_samples(np.random.default_rng(0), 40)
    terms = linear.surface_terms(lab_set(inputs, sterols).samples, ["aw", "t", "days"])
    found = {term.name: term.coefficient for term in terms}
    assert (found["intercept"], found["aw * days"]) == pytest.approx((-55.1677, -0.287))


def test_aic_finds_the_size_of_a_planted_network():
    random = np.random.default_rng(0)
    inputs = random.uniform(-1, 1, (150, 4))
    targets = np.tanh(inputs @ (2 * np.eye(4)[:, :3] + 0.3)) @ (1, -1, 1)
    fit = networks.tanh(lab_set(inputs, targets + random.normal(0, 0.05, 150)).samples, 0)
    assert fit.settings["size"] == 3


def test_the_indices_on_a_case_worked_by_hand():
    figures = indices(np.array([2.0, 2.0]), np.array([1.0, 4.0]))
    assert figures == pytest.approx(
        {"rmse": 2.5**0.5, "mae": 1.5, "r2": 1 - 2.5 / 2.25, "mape_pct": 75, "mrpe_pct": -25}
        | {"bias_factor": 1, "accuracy_factor": 2}
    )


def test_the_ejcr_test_passes_95_pct_of_unbiased_models_and_fails_a_biased_one():
    random, measured = np.random.default_rng(0), np.linspace(4, 7, 12)
    trials = [measured + random.normal(0, 0.1, 12) for _ in range(500)]
    assert 0.92 < np.mean([JointRegion.of(each, measured).holds_ideal for each in trials]) < 0.98
    region = JointRegion.of(biased := 1.05 * trials[0], measured)
    assert not region.holds_ideal
    line = stats.linregress(measured, biased)
    assert region.covariance[1, 1] ** 0.5 == pytest.approx(line.stderr)


@pytest.mark.parametrize("lot_share", [0, 0.9])
def test_intervals_cover_new_lots_even_when_a_lots_rows_err_alike(lot_share):
    random, groups, covered = np.random.default_rng(0), np.arange(120) // 20, []

    def errors(groups):
        own = random.normal(0, (1 - lot_share) ** 0.5, len(groups))
        return own + random.normal(0, lot_share**0.5, len(groups))[groups]

    for _ in range(150):
        values = random.uniform(1, 5, 120)
        margin = fit_margin(values, values + values * errors(groups), groups)
        covered.append(abs(values * errors(np.arange(120))) <= margin.at(values))
    assert 0.86 < np.mean(covered) < 0.94


def test_the_stored_score_has_the_method_chosen_inside_the_folds():
    """One method is right by luck, and nothing inside a fold could tell."""
    inputs, targets = bumpy(np.random.default_rng(0), 30)
    inputs[:, 2] = targets
    methods = {
        "lucky": lambda *_: Fit(lambda rows: rows[:, 2], inner_loss=2),
        "plain": lambda *_: Fit(lambda rows: 0 * rows[:, 2], inner_loss=1),
    }
    card = train(lab_set(inputs, targets), methods).card
    assert card.score.rmse == pytest.approx(np.sqrt(np.mean(targets**2)))


@cache
def exported(name):
    points, targets = bumpy(np.random.default_rng(2), 24)
    lab = lab_set(CORNERS[0] + points * np.ptp(CORNERS, axis=0), 20 + 30 * targets)
    fit = ALL_METHODS[name](Samples(lab.samples.inputs, lab.samples.targets, np.arange(24) % 2), 0)
    trained = train(lab, {name: lambda *_: fit})
    onnx.checker.check_model(trained.content(), full_check=True)
    return trained, Model(trained.content())


@pytest.mark.parametrize("name", sorted(ALL_METHODS))
@settings(max_examples=20)
@given(shares=arrays(float, (3, 3), elements=st.floats(-0.5, 1.5)))
def test_each_export_agrees_with_its_trainer(name, shares):
    trained, model = exported(name)
    rows = CORNERS[0] + shares * np.ptp(CORNERS, axis=0)
    np.testing.assert_allclose(model.run(rows), trained.answer(rows), rtol=0, atol=1e-4)
