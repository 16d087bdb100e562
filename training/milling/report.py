"""A plan's report, with its pictures."""

import numpy as np
from matplotlib.ticker import MaxNLocator
from scipy.cluster.hierarchy import dendrogram

from granaryd.daemon.grain.arrays import Floats, Indices
from granaryd.training.milling import summary
from granaryd.training.milling.components import LEAST_EIGENVALUE
from granaryd.training.milling.grnn import SPREADS
from granaryd.training.milling.grouping import ward
from granaryd.training.milling.plan import Plan
from granaryd.training.report import Report

ROW_HEIGHT_IN = 0.3


def plan_report(plan: Plan) -> bytes:
    simulated = " (simulated)" * (plan.card.basis == "simulated")
    report = Report(f"Milling plan from {plan.trial.path.name}{simulated}")
    for note in plan.notes:
        report.text(note)
    _section(report, summary.breaks_section(plan))
    _dendrogram(report, plan, plan.grouping.tree, plan.grouping.labels, "every property used")
    _section(report, summary.properties_section(plan))
    _section(report, summary.means_section(plan))
    _section(report, summary.components_section(plan))
    _scree(report, plan)
    _loadings(report, plan)
    reduced = ward(plan.trial.means(plan.names)[:, plan.reduction.columns])
    _dendrogram(report, plan, reduced, plan.reduction.labels, "the reduced set")
    _section(report, summary.graders_section(plan))
    _spreads(report, plan)
    _confusion(report, plan)
    report.table(["The model", ""], plan.card.facts().items())
    return report.content()


def _section(report: Report, section: summary.Section) -> None:
    report.heading(section.title)
    report.table(section.headings, section.rows)
    for words in section.words:
        report.text(words)


def _dendrogram(report: Report, plan: Plan, tree: Floats, labels: Indices, basis: str) -> None:
    # Draw each join with its less milled side on the left, in its group's colour.
    tree, members = tree.copy(), [[level] for level in range(len(labels))]
    for join in tree:
        first, second = join[:2] = sorted(map(int, join[:2]), key=lambda each: min(members[each]))
        members.append(members[first] + members[second])
    colours = [f"C{labels[each[0]]}" if np.ptp(labels[each]) == 0 else "grey" for each in members]
    with report.picture(f"Ward's dendrogram on {basis}. Each group has its own colour.") as axes:
        names = [f"{each:g}" for each in plan.trial.dom_pct]
        dendrogram(tree, ax=axes, labels=names, link_color_func=colours.__getitem__)
        axes.set(xlabel="Degree of milling, %", ylabel="Ward distance")


def _scree(report: Report, plan: Plan) -> None:
    eigenvalues, kept = plan.components.eigenvalues, plan.components.vectors.shape[1]
    with report.picture(f"Scree plot. Components kept for grnn-a: {kept}.", (6.4, 3)) as axes:
        axes.plot(range(1, len(eigenvalues) + 1), eigenvalues, "o-")
        axes.axhline(LEAST_EIGENVALUE, color="grey", linestyle=":")
        axes.xaxis.set_major_locator(MaxNLocator(integer=True))
        axes.set(xlabel="Component", ylabel="Eigenvalue")


def _loadings(report: Report, plan: Plan) -> None:
    # Bars, since on the usual scatter plot the names of kindred properties cover each other.
    rotated, places = plan.components.rotated, np.arange(len(plan.names))
    names = [name + " *" * (k in plan.reduction.columns) for k, name in enumerate(plan.names)]
    size_in, height = (6.4, 1.2 + ROW_HEIGHT_IN * len(names)), 0.8 / rotated.shape[1]
    with report.picture("Rotated loadings (varimax). * marks the reduced set.", size_in) as axes:
        for number, loadings in enumerate(rotated.T):
            axes.barh(places + height * (number + 0.5) - 0.4, loadings, height, label=number + 1)
        axes.set_yticks(places, names)
        axes.invert_yaxis()
        axes.set(xlim=(-1, 1), xlabel="Loading")
        axes.legend(title="PC", loc="upper left", bbox_to_anchor=(1, 1))


def _spreads(report: Report, plan: Plan) -> None:
    with report.picture("Cross-validated error by spread. The dot is the choice.") as axes:
        for name, grader in plan.graders.items():
            errors = grader.grnn.rmse_by_spread
            axes.plot(SPREADS, errors, "o-", markevery=[int(errors.argmin())], label=name)
        axes.set(xlabel="Spread", ylabel="RMSE, % DOM")
        axes.legend()


def _confusion(report: Report, plan: Plan) -> None:
    names, counts = [stage.name for stage in plan.card.stages], plan.confusion
    with report.picture(f"Confusion on held-out {plan.card.score.held_out}.") as axes:
        axes.imshow(counts, cmap="Blues", vmin=0, vmax=1.6 * counts.max(), aspect="auto")
        for row, column in np.argwhere(counts).tolist():
            axes.text(column, row, str(counts[row, column]), ha="center", va="center")
        axes.set_xticks(range(len(names) + 1), [*names, "refused"])
        axes.set_yticks(range(len(names)), names)
        axes.set(xlabel="Graded as", ylabel="Belongs to")
