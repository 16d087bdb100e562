"""A regression's training report."""

from typing import Any

import numpy as np

from granaryd.daemon.grain.phytosterol import published_sterols_mg_per_g
from granaryd.daemon.quantities import TASKS
from granaryd.training.comparison import Fit
from granaryd.training.regression import kernels
from granaryd.training.regression.indices import JointRegion, indices, rmse
from granaryd.training.regression.lab_set import LabSet
from granaryd.training.regression.linear import surface_terms
from granaryd.training.regression.trainer import Trained
from granaryd.training.report import Report

WORST_ROWS = 5
DOTS: dict[str, Any] = {"s": 12, "alpha": 0.6, "linewidths": 0, "rasterized": True}
GUIDE: dict[str, Any] = {"color": "grey", "linewidth": 1}


def method_figures(lab: LabSet, trained: Trained) -> list[dict[str, Any]]:
    measured = lab.samples.targets
    return [
        {"method": name}
        | indices(predicted, measured)
        | {"ejcr": "passed" if JointRegion.of(predicted, measured).holds_ideal else "failed"}
        for name, predicted in trained.held_out.items()
    ]


def write_report(lab: LabSet, trained: Trained) -> bytes:
    card = trained.card
    report = Report(f"A model of {card.target}, from {lab.path.name}")
    report.introduce(card, method_figures(lab, trained))
    _errors(report, lab, trained)
    _joint_regions(report, lab, trained)
    for name, fit in trained.fits.items():
        if "kernel_weights" in fit.details:
            _kernel_weights(report, lab, fit)
        elif "sizes" in fit.details:
            _correlation_and_aic(report, name, fit)
        elif name in ("mlp", "rbf"):
            _size_search(report, name, fit)
        elif name == "surface":
            _surface(report, lab)
    return report.content()


def _errors(report: Report, lab: LabSet, trained: Trained) -> None:
    measured, predicted, target = lab.samples.targets, trained.scored, trained.card.target
    report.heading("Errors on held-out groups")
    with report.picture("Parity: a perfect model would lie on the line.", (5, 5)) as axes:
        axes.scatter(measured, predicted, **DOTS)
        axes.axline((measured.mean(), measured.mean()), slope=1, **GUIDE)
        axes.set(xlabel=f"measured {target}", ylabel="predicted")
    with report.picture(
        "Residuals, coloured by group. Colours that keep together err alike."
    ) as axes:
        axes.scatter(
            predicted, measured - predicted, c=lab.samples.groups % 20, cmap="tab20", **DOTS
        )
        axes.axhline(0, **GUIDE)
        axes.set(xlabel=f"predicted {target}", ylabel="measured less predicted")
    report.text("These rows were missed by most. Check them for slips.")
    worst = np.argsort(-abs(measured - predicted), kind="stable")[:WORST_ROWS]
    rows = [(lab.lines[row], measured[row], predicted[row]) for row in worst]
    report.table(["Line", "Measured", "Predicted"], rows)
    for words in lab.left_out:
        report.text(words)


def _joint_regions(report: Report, lab: LabSet, trained: Trained) -> None:
    report.heading("Bias: the EJCR test")
    caption = (
        "95 % regions for the line of predicted on measured values. One that holds the cross shows "
        "no bias. Noise in the measurements alone pulls the slope under 1, so with many noisy rows "
        "even a sound model fails."
    )
    with report.picture(caption) as axes:
        for name, predicted in trained.held_out.items():
            axes.plot(*JointRegion.of(predicted, lab.samples.targets).outline(), label=name)
        axes.plot(0, 1, "k+", markersize=12)
        axes.set(xlabel="intercept", ylabel="slope")
        axes.legend()


def _kernel_weights(report: Report, lab: LabSet, fit: Fit) -> None:
    report.heading("mksvr: its kernels and inputs")
    with report.picture("The weight of each of the 32 kernels.") as axes:
        axes.bar(kernels.NAMES, fit.details["kernel_weights"])
        axes.tick_params("x", labelrotation=90, labelsize=8)
    if fit.settings["inputs"] == "weighted":
        with report.picture("The weight of each input in the kernels' distances.") as axes:
            axes.barh(lab.columns.inputs, fit.details["input_weights"])
            axes.invert_yaxis()


def _correlation_and_aic(report: Report, name: str, fit: Fit) -> None:
    report.heading(f"{name}: its size")
    report.text(
        f"Of the sizes that fit about as well as any, {fit.settings['size']} has the least AIC."
    )
    report.table(["Hidden units", "Correlation in training", "AIC"], fit.details["sizes"])


def _size_search(report: Report, name: str, fit: Fit) -> None:
    report.heading(f"{name}: its size")
    kind = "activation" if name == "mlp" else "width"
    curves: dict[str, list[tuple[int, float]]] = {}
    for settings, error in fit.details["tried"]:
        curves.setdefault(f"{kind} {settings[kind]}", []).append((settings["size"], error))
    with report.picture(f"The search over sizes, which chose {fit.settings['size']}.") as axes:
        for label, points in curves.items():
            axes.plot(*zip(*points, strict=True), ".-", label=label)
        axes.set(xlabel="hidden units", ylabel="cross-validated RMSE")
        axes.set_ylim(0, 4 * fit.inner_loss or None)
        axes.legend()


def _surface(report: Report, lab: LabSet) -> None:
    report.heading("surface: its terms")
    if terms := surface_terms(lab.samples, lab.columns.inputs):
        # The terms nearly cancel, so whoever copies them needs more figures than usual.
        rows = [(name, f"{coefficient:.8g}", *rest) for name, coefficient, *rest in terms]
        report.table(["Term", "Coefficient", "Standard error", "p"], rows)
    else:
        report.text("The rows cannot tell the terms apart. Each input needs three levels or more.")
    task = TASKS["phytosterol"]
    if (tuple(lab.columns.inputs), lab.columns.target) == (task.inputs, task.target):
        published = published_sterols_mg_per_g(*lab.samples.inputs.T)
        if (inside := np.isfinite(published)).any():
            error = rmse(published[inside], lab.samples.targets[inside])
            report.text(
                f"The paper's own surface, which was fitted to seed inoculated with mould, has an "
                f"RMSE of {error:.3g} on the {inside.sum()} rows that lie in its range."
            )
