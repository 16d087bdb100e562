"""`mill plan`: its rule for the number of breaks, its graders, and what it costs.

Every table is simulated, except the paper's means. Seeds under 1000 were used for tuning.
"""

import argparse
import statistics
import tempfile
import time
import timeit
from functools import partial
from pathlib import Path

import numpy as np
from sklearn.metrics import calinski_harabasz_score, silhouette_score

from granaryd.daemon.errors import InputError
from granaryd.daemon.milling.grading import stage_places
from granaryd.models_onnx.model import Model
from granaryd.training.formulas import Scale
from granaryd.training.milling.grouping import SHARE_TO_EXPLAIN, cut, group_levels, ward
from granaryd.training.milling.plan import Choices, make_plan
from granaryd.training.milling.report import plan_report
from granaryd.training.milling.summary import groups_of
from granaryd.training.milling.trial import read_trial
from rig.recordings import DATA

PAPER_TABLE = DATA / "milling" / "dongnong-429.csv"
PAPER_DROPS = ("true_density_kg_m3", "aspect_ratio", "sphericity")
PAPER_REDUCED = ("volume_mm3", "surface_mm2", "diameter_mm", "chromaticity", "whiteness")
# The SD of a level's mean, and the drift from level to level, as shares of a usual jump.
CONDITIONS = {
    "clear": (0.05, 0.0),
    "drifting": (0.05, 0.1),
    "noisy": (0.15, 0.0),
    "both": (0.15, 0.1),
}


def planted(random, noise, drift, levels=None, groups=None, properties=None):
    """Means that jump between stages, by amounts that differ by stage and property; and stages."""
    levels = levels or random.integers(8, 17)
    groups = groups or random.integers(2, min(7, levels // 2 + 1) + 1)
    properties = properties or random.integers(3, 16)
    is_jump = np.isin(range(levels), random.choice(range(1, levels), groups - 1, replace=False))
    jumps = random.uniform(0.6, 1.4, (levels, 1)) * random.uniform(0.5, 1.5, (levels, properties))
    course = np.where(is_jump[:, None], jumps, drift).cumsum(axis=0)
    course += random.normal(0, noise, course.shape)
    return 100 + course * random.choice([-1, 1], properties), is_jump.cumsum()


def write_trial(path, means, random, noise=0.0, runs=1, has_run_column=False):
    names = ["dom_pct", *(f"p{each}" for each in range(means.shape[1])), "basis"]
    lines = [",".join([*names, "run" if has_run_column else "replicate"])]
    for run in range(runs):
        for level, row in enumerate(random.normal(means, noise)):
            lines.append(",".join(map(str, [level / 2, *row, "simulated", run])))
    path.write_text("\n".join(lines) + "\n")
    return path


def plan_of(path, ignore=(), **choices):
    return make_plan(read_trial(path, ignore), Choices(**choices), lambda steps, _: steps)


def cuts_by_rule(means):
    tree, points, ours = ward(means), Scale.standard(means).apply(means), group_levels(means, True)
    cuts = [cut(tree, count) for count in range(2, len(means) - 1)]
    heights = tree[::-1, 2]
    return {
        "ours": ours.labels,
        "share alone": cut(tree, max(2, 1 + np.argmax(ours.explained >= SHARE_TO_EXPLAIN))),
        "widest gap": cuts[np.argmax((heights[:-1] / heights[1:])[: len(cuts)])],
        "silhouette": max(cuts, key=lambda labels: silhouette_score(points, labels)),
        "Calinski-Harabasz": max(cuts, key=lambda labels: calinski_harabasz_score(points, labels)),
    }


def rules(seeds):
    print(f"Planted groups recovered exactly, of {len(seeds)} simulated tables each")
    for name, (noise, drift) in CONDITIONS.items():
        hits = {}
        for seed in seeds:
            means, truth = planted(np.random.default_rng(seed), noise, drift)
            found = cuts_by_rule(means) | {"count given": cut(ward(means), truth.max() + 1)}
            for rule, labels in found.items():
                hits.setdefault(rule, []).append((labels == truth).all())
        print(f"  {name}:", ", ".join(f"{rule} {np.mean(each):.0%}" for rule, each in hits.items()))


def paper():
    plan = plan_of(PAPER_TABLE, PAPER_DROPS)
    means = plan.trial.means(plan.names)
    print("The paper's means, without the three properties that it drops")
    print("  groups:", groups_of(plan, plan.grouping.labels), "by", plan.grouping.rule)
    print("  counts:", {rule: int(each.max()) + 1 for rule, each in cuts_by_rule(means).items()})
    print("  explained by 4, 5 and 6 groups:", plan.grouping.explained[3:6].round(3))
    print("  components:", plan.components.shares[:2].round(3))
    print("  reduced:", [plan.names[each] for each in plan.reduction.columns])
    for name, score in (plan.scores | {"stored": plan.card.score}).items():
        print(f"  {name}: {score.accuracy:.1%} right, RMSE {score.dom_rmse_pct:.2f} % DOM")
    own = plan_of(PAPER_TABLE, PAPER_DROPS, reduced=PAPER_REDUCED)
    print("  on its five:", groups_of(own, own.reduction.labels), own.card.score_words)
    default = plan_of(PAPER_TABLE)
    print("  ignoring nothing:", groups_of(default, default.grouping.labels))


def graders(seeds, path):
    print(f"Stored score beside accuracy on fresh samples, mean of {len(seeds)} simulated tables")
    designs = {"means": (1, False), "3 replicates": (3, False), "3 runs": (3, True)}
    for name, design in designs.items():
        figures = []
        for seed in seeds:
            random, noise = np.random.default_rng(seed), 0.4
            means, _ = planted(random, 0, 0.1, levels=11, groups=5, properties=12)
            plan = plan_of(write_trial(path, means, random, noise, *design))
            columns = [int(each[1:]) for each in plan.names]
            fresh = random.normal(np.tile(means[:, columns], (20, 1)), noise)
            right = {}
            for method, grader in plan.graders.items():
                dom_pct, refused = grader.judge(fresh).T
                same = stage_places(plan.card.stages, dom_pct) == np.tile(plan.grouping.labels, 20)
                right[method] = np.mean(same & (refused == 0))
            figures.append([plan.card.score.accuracy, right[plan.card.method], *right.values()])
        words = "  {}: stored {:.0%}, fresh {:.0%} (grnn-a {:.0%}, grnn-b {:.0%})"
        print(words.format(name, *np.mean(figures, axis=0)))


def pure_noise(seeds, path):
    planned = fooled = 0
    for seed in seeds:
        random = np.random.default_rng(seed)
        try:
            card = plan_of(write_trial(path, np.full((11, 12), 100), random, 1)).card
        except InputError:
            continue
        planned, fooled = planned + 1, fooled + card.beats_guessing
    print(f"Of {len(seeds)} tables of pure noise, {planned} get a plan and {fooled} beat guessing")


def costs(path):
    print("Cost on simulated tables of 11 levels and 12 properties")
    for replicates in (3, 30):
        random = np.random.default_rng(1000)
        means, _ = planted(random, 0, 0.1, levels=11, groups=5, properties=12)
        write_trial(path, means, random, 0.2, replicates)
        for method in ("grnn-a", "grnn-b"):
            start_s = time.perf_counter()
            plan = plan_of(path, method=method)
            model, _ = Model(plan.model()), plan_report(plan)
            train_s, grader = time.perf_counter() - start_s, plan.graders[method]
            rows = random.normal(np.tile(means[:, grader.columns], (50, 1)), 1)
            apart = np.abs(np.array(model.run(rows)) - grader.answer(rows)).max()
            times_s = timeit.repeat(partial(model.run, rows[:1]), number=1, repeat=1000)
            print(
                f"  {11 * replicates} rows, {method}: {len(model.content) / 1000:.1f} kB, "
                f"{1000 * statistics.median(times_s):.3f} ms an answer, {train_s:.1f} s to plan "
                f"and report, export within {apart:.0e}"
            )


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", choices=("paper", "rules", "graders", "noise", "costs"))
    parser.add_argument("--tables", type=int, default=300)
    parser.add_argument("--first-seed", type=int, default=1000)
    options = parser.parse_args()
    seeds = range(options.first_seed, options.first_seed + options.tables)
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder) / "trial.csv"
        parts = {
            "costs": lambda: costs(path),
            "paper": paper if PAPER_TABLE.exists() else lambda: print(f"No {PAPER_TABLE}"),
            "rules": lambda: rules(seeds),
            "graders": lambda: graders(seeds[::10], path),
            "noise": lambda: pure_noise(seeds, path),
        }
        for name, part in parts.items():
            if options.only in (None, name):
                part()


if __name__ == "__main__":
    main()
