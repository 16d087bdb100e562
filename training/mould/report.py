"""The mould training's report."""

import numpy as np
from matplotlib.axes import Axes
from sklearn.decomposition import PCA

from granaryd.daemon.grain.arrays import Floats
from granaryd.daemon.mould import UNFAMILIAR
from granaryd.training.mould.curves import Curves
from granaryd.training.mould.scores import Answers
from granaryd.training.mould.sniff_set import SniffSet
from granaryd.training.mould.trainer import Trained
from granaryd.training.report import Report

MOST_DOTS = 1000
MARKERS = "os^Dv"


def mould_report(trained: Trained, sniffs: SniffSet) -> bytes:
    card = trained.card
    report = Report(f"Mould model from {sniffs.index.name}")
    report.introduce(trained.card, trained.method_figures())
    report.text(
        "Each sniff was judged by a model that never saw its group, and unfamiliar counts as "
        "wrong. Balanced accuracy, Brier score and calibration error weigh every label alike. "
        "A rival is exported only if its Brier score is clearly lower than that of lda-pnn."
    )
    for remark in sniffs.remarks:
        report.text(remark)

    report.heading("Held-out verdicts")
    side_in = 3 + 0.4 * len(card.labels)
    with report.picture("Sniffs by label and verdict.", (side_in + 1.5, side_in)) as axes:
        _confusion(axes, trained.scored, card.labels)
    caption = "Honest probabilities lie on the line. A larger dot stands for more sniffs."
    with report.picture(caption) as axes:
        _reliability(axes, trained.scored)

    report.heading("The smells")
    samples = trained.samples.at_most(MOST_DOTS, 0)
    views = {
        "The first two principal components of the features.": samples.inputs,
        "The paper's picture: the same with each curve scaled to 0-1, which hides its strength.": (
            Curves.of(samples.inputs).scaled_0_to_1(samples.inputs)
        ),
    }
    for caption, rows in views.items():
        with report.picture(caption) as axes:
            _components(axes, rows, samples.targets, card.labels)
    if "spreads" in trained.fit.details:
        with report.picture("How the PNN's spread was chosen, on inner folds.") as axes:
            _spreads(axes, trained)

    report.heading("Sniffs left out")
    if sniffs.left_out:
        report.table(["File", "Why"], ((path.name, why) for path, why in sniffs.left_out.items()))
    else:
        report.text("None.")
    return report.content()


def _confusion(axes: Axes, answers: Answers, labels: tuple[str, ...]) -> None:
    counts = answers.confusion
    shares = counts / counts.sum(axis=1, keepdims=True)
    axes.imshow(shares, cmap="Blues", vmin=0, vmax=1)
    for (row, column), count in np.ndenumerate(counts):
        colour = "white" if shares[row, column] > 0.5 else "black"
        axes.text(column, row, str(count), ha="center", va="center", color=colour)
    axes.set_xticks(range(len(labels) + 1), [*labels, UNFAMILIAR], rotation=30, ha="right")
    axes.set_yticks(range(len(labels)), labels)
    axes.set(xlabel="Verdict", ylabel="Label")


def _reliability(axes: Axes, answers: Answers) -> None:
    claimed, right, weights = answers.reliability()
    axes.axline((0, 0), (1, 1), color="grey", linewidth=1)
    axes.scatter(claimed, right, 20 + 300 * weights)
    axes.set(xlabel="Probability of the likeliest label", ylabel="Share right")
    axes.set(xlim=(0, 1.05), ylim=(-0.05, 1.05))


def _components(axes: Axes, rows: Floats, targets: Floats, labels: tuple[str, ...]) -> None:
    pca = PCA(2, svd_solver="full")
    with np.errstate(invalid="ignore"):  # identical sniffs have no variance to share out
        points = pca.fit_transform(rows)
    dots = [
        axes.plot(*points[is_own].T, MARKERS[number // 10 % len(MARKERS)], ms=4, alpha=0.7)[0]
        for number, is_own in enumerate(targets.T.astype(bool))
    ]
    axes.legend(dots, labels, loc="center left", bbox_to_anchor=(1, 0.5))
    first, second = pca.explained_variance_ratio_
    axes.set(xlabel=f"PC1 ({first:.1%})", ylabel=f"PC2 ({second:.1%})")


def _spreads(axes: Axes, trained: Trained) -> None:
    details = trained.fit.details
    axes.semilogx(details["spreads"], details["losses"], base=2, marker=".")
    axes.axvline(float(trained.fit.settings["spread"]), color="grey", linestyle="--")
    axes.xaxis.set_major_formatter("{x:.2g}")
    axes.set(xlabel="Spread", ylabel="Brier score")
