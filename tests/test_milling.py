"""`mill plan` and `mill grade`. Every table is simulated, except the paper's."""

import itertools
import json
import subprocess
import sys

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays
from milling import CONDITIONS, PAPER_DROPS, plan_of, planted, write_trial
from msgspec.structs import replace
from scipy import optimize, stats
from scipy.spatial.transform import Rotation

from granaryd.daemon.milling.properties import with_derived
from granaryd.models_onnx.model import SIMULATED_MOULD_MODEL, Model
from granaryd.sim.milling_example import milling_example
from granaryd.training.graph import export
from granaryd.training.milling.anova import anova
from granaryd.training.milling.components import varimax
from granaryd.training.milling.grader import Grader
from granaryd.training.milling.grouping import group_levels
from granaryd.training.milling.pooling import pool
from granaryd.training.milling.summary import components_section
from granaryd.training.milling.trial import read_trial

SMALL = "dom_pct,whiteness,length_mm\n0,40,7.0\n2,45,6.9\n4,46,6.88\n6,52,6.7\n8,53,6.69\n"


def table(folder, text):
    (path := folder / "table.csv").write_text(text)
    return path


def objects(outcome):
    assert outcome.status == 0, outcome.err
    return [json.loads(line, parse_constant=pytest.fail) for line in outcome.out.splitlines()]


@pytest.fixture(scope="module")
def example(tmp_path_factory):
    folder = tmp_path_factory.mktemp("milling")
    for name, text in milling_example(0).items():
        (folder / name).write_text(text)
    plan = plan_of(folder / "simulated.csv", method="grnn-a")
    (folder / "mill.onnx").write_bytes(plan.model())
    return folder, plan


def test_the_papers_means_give_the_papers_breaks(cli, recordings, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    path = recordings("milling") / "dongnong-429.csv"
    outcome = cli("mill", "plan", path, "--ignore", ",".join(PAPER_DROPS), "--json")
    (plan,) = objects(outcome)
    assert plan["groups"] == [[0], [1, 2, 3], [4, 5], [6, 7, 8], [9, 10]]
    times_s = read_trial(path).time_s
    assert [each["time_s"] for each in plan["breaks"]] == [*times_s[[3, 5, 8, 10]]]
    assert len(plan["properties"]) == 12
    assert plan["beats_guessing"]
    # The equations bear out every printed value but one misprint.
    assert [note[:20] for note in read_trial(path).notes] == ["Line 5: porosity_pct"]
    assert "porosity_pct" in outcome.err
    assert not list(tmp_path.iterdir())


def test_planted_groups_are_found():
    tables = [planted(np.random.default_rng(seed), *CONDITIONS["clear"]) for seed in range(60)]
    assert sum((group_levels(means, True).labels == own).all() for means, own in tables) >= 58


def test_a_group_never_skips_a_degree():
    means = np.array([[0, 0.1, 5, 0.2, 5.1, 5.2, 10, 10.1]]).T
    grouping = group_levels(means, True, 3)
    assert list(grouping.scattered) == [0, 0, 1, 0, 1, 1, 2, 2]
    assert list(grouping.labels) == sorted(grouping.labels)
    assert len(set(grouping.labels)) == 3


def test_derived_properties_of_a_ball():
    measured = dict.fromkeys(("length_mm", "width_mm", "thickness_mm"), 2.0) | {
        "lab_a": -3,
        "lab_b": 4,
        "friction_angle_deg": 45,
        "bulk_density_kg_m3": 600,
        "true_density_kg_m3": 1000,
    }
    values = with_derived({name: np.array([value]) for name, value in measured.items()})
    assert {name: values[name][0] for name in values.keys() - measured.keys()} == pytest.approx(
        {"aspect_ratio": 1, "sphericity": 1, "diameter_mm": 2, "volume_mm3": 4 / 3 * np.pi}
        | {"surface_mm2": 4 * np.pi, "chromaticity": 5, "friction": 1, "porosity_pct": 40}
    )


def test_anova_and_tukeys_letters_agree_with_scipy():
    random = np.random.default_rng(1)
    groups = [random.normal(mean, 1, count) for mean, count in enumerate((12, 3, 20, 4, 9))]
    levels = np.repeat(range(5), list(map(len, groups)))
    result = anova(np.append(np.concatenate(groups), np.nan), np.append(levels, 0))
    assert result.p == pytest.approx(stats.f_oneway(*groups).pvalue)
    apart = [[not set(a) & set(b) for b in result.letters] for a in result.letters]
    assert (apart == (stats.tukey_hsd(*groups).pvalue < 0.05)).all()
    assert max(map(len, result.letters)) > 1


def test_varimax_reaches_the_optimum_of_a_general_search():
    loadings = np.random.default_rng(0).normal(size=(9, 3)) * (1, 0.3, 0.1)

    def criterion(each):
        return (each**2 / (each**2).sum(axis=1, keepdims=True)).var(axis=0).sum()

    best = optimize.minimize(
        lambda turn: -criterion(Rotation.from_rotvec(turn).apply(loadings)), (0.1, 0.2, 0.3)
    )
    rotated = varimax(loadings)
    assert criterion(rotated) == pytest.approx(-best.fun)
    assert rotated @ rotated.T == pytest.approx(loadings @ loadings.T)


def test_the_example_is_planned_graded_and_reported(cli, example, tmp_path):
    folder, plan = example
    out = tmp_path / "mill.onnx"
    outcome = cli("mill", "plan", folder / "simulated.csv", "--out", out, "--method", "grnn-a")
    assert "simulated rice" in outcome.out
    assert "dropped: changes no more than replicates do" in outcome.out
    assert out.read_bytes() == (folder / "mill.onnx").read_bytes()
    assert (tmp_path / "mill.report.html").read_text().count("<img") == 6
    assert [each.to_dom_pct for each in plan.card.stages] == [0, 3, 7, 10]
    assert (plan.card.basis, plan.card.score.held_out) == ("simulated", "runs")
    assert plan.card.score == plan.scores["grnn-a"]

    grades = objects(cli("mill", "grade", out, folder / "new.csv", "--json", "--target", 2))
    assert [each["value"] for each in grades] == [0, 1, 1, 2, 2, 3, None]
    assert [each["next"] for each in grades[::2]] == ["break 1", "break 2", "finished", None]
    assert [each["overmilled"] for each in grades[4:6]] == [False, True]
    assert grades[0]["time_left_s"] == plan.card.stages[2].time_s
    assert "outside the model's range" in grades[-1]["why"]
    assert "finished: 1, not graded: 1" in cli("mill", "grade", out, folder / "new.csv").out


def test_grading_refuses_what_it_cannot_judge(cli, example, tmp_path):
    folder, _ = example
    header, brown, *_, milled, _ = (folder / "new.csv").read_text().splitlines()
    mixed = brown.split(",")[:4] + milled.split(",")[4:]
    path = table(tmp_path, "\n".join([header, ",".join(mixed), brown.rsplit(",", 1)[0]]))
    strange, partial = objects(cli("mill", "grade", folder / "mill.onnx", path, "--json"))
    assert (strange["value"], partial["value"]) == (None, None)
    assert "unlike any" in strange["why"]
    assert "no friction" in partial["why"]
    for arguments, words in [
        ((folder / "mill.onnx", table(tmp_path, SMALL)), "chromaticity (or lab_a, lab_b)"),
        ((folder / "mill.onnx", folder / "new.csv", "--target", 9), "from 1 to 3"),
        ((SIMULATED_MOULD_MODEL, folder / "new.csv"), "not for milling"),
    ]:
        outcome = cli("mill", "grade", *arguments)
        assert outcome.status == 2
        assert words in outcome.err


def test_grading_needs_no_training_library(example):
    folder, _ = example
    code = (
        "import sys; sys.modules.update(dict.fromkeys(['scipy', 'sklearn', 'onnx', 'matplotlib']));"
        "from granaryd.cli.mill import mill; mill()"
    )
    arguments = ["grade", folder / "mill.onnx", folder / "new.csv"]
    subprocess.run([sys.executable, "-c", code, *arguments], check=True, capture_output=True)


@pytest.mark.parametrize("method", ["grnn-a", "grnn-b"])
def test_the_export_agrees_with_its_trainer(example, method):
    _, plan = example
    grader = plan.graders[method]
    model = Model(export(grader.answer, replace(plan.card, inputs=grader.inputs)))
    low, high = np.array([(each.low, each.high) for each in grader.inputs]).T

    @given(arrays(np.float64, (3, len(low)), elements=st.floats(-3, 4)))
    def check(shares):
        rows = low + shares * (high - low)
        np.testing.assert_allclose(model.run(rows), grader.answer(rows), 0, 1e-4, equal_nan=False)

    check()


def test_no_fit_sees_a_replicate_of_what_it_is_scored_on(tmp_path, monkeypatch):
    random, judge, scored = np.random.default_rng(0), Grader.judge, []
    means, _ = planted(random, 0, 0.1, levels=6, groups=3, properties=4)

    def spy(grader, rows):
        scored.append((len(set(grader.grnn.targets)), len(grader.known), len(rows)))
        return judge(grader, rows)

    monkeypatch.setattr(Grader, "judge", spy)
    plan_of(write_trial(tmp_path / "trial.csv", means, random, 0.05, runs=3))
    assert scored == [(5, 15, 3)] * 12


def test_unequal_counts_are_pooled_and_labels_are_no_properties(tmp_path):
    lines = ["row,DOM (pct),tray,notes,time_min,length_mm,whiteness,whiteness_sd"]
    for row, (level, kernel) in enumerate(itertools.product(range(4), range(6))):
        white = f"{40 + level + kernel / 10},0.{level}" if kernel < 2 else ","
        lines.append(f"{row},{level},{kernel + 1},dusty,{level**2},{7 - kernel / 10},{white}")
    trial = read_trial(table(tmp_path, "\n".join(lines)))
    assert list(trial.values) == ["length_mm", "whiteness"]
    pooled = pool(trial, list(trial.values))
    assert list(pooled.readings) == [3, 1]
    np.testing.assert_allclose(pooled.samples.inputs[:3], [[6.9, 40], [6.6, 40.1], [6.9, 41]])


def test_an_ignored_column_is_still_a_source(example):
    trial = read_trial(example[0] / "simulated.csv", ["True density (kg_m3)", "sphericity"])
    assert {"true_density_kg_m3", "sphericity"}.isdisjoint(trial.values)
    assert "porosity_pct" in trial.derived


def test_noise_does_not_beat_guessing(tmp_path):
    path = write_trial(tmp_path / "noise.csv", np.zeros((11, 3)), np.random.default_rng(0), 1)
    assert not plan_of(path, keep=["p0", "p1", "p2"]).card.beats_guessing


def test_a_reduced_set_that_groups_otherwise_is_said_to(tmp_path):
    path = table(tmp_path, "dom_pct,a,b,c\n1,2,2,2\n2,2,2,9\n3,9,9,9\n4,9,9,9\n")
    plan = plan_of(path, reduced=["c"], breaks=2)
    assert [each.number for each in plan.card.stages] == [1, 2]
    assert [each.name for each in plan.card.inputs] == ["c"]
    assert "other groups: 1 | 2 3 4" in components_section(plan).words[-1]


@pytest.mark.parametrize(
    ("text", "options", "words"),
    [
        (SMALL.replace("dom_pct", "dom"), (), "no column dom_pct"),
        (SMALL[:46], (), "Add rows for at least 4"),
        (SMALL.replace("45", "4S"), (), "line 3, whiteness: '4S' is not a number"),
        (SMALL.replace("6.9", "0"), (), "line 3, length_mm: not above 0"),
        (SMALL.replace("\n8,", "\n800,"), (), "line 6, dom_pct"),
        (
            SMALL.replace("whiteness,length_mm", "bulk_density_kg_m3,true_density_kg_m3"),
            (),
            "line 2, porosity_pct: comes out below 0",
        ),
        (SMALL, ("--ignore", "whitness"), "Did you mean 'whiteness'?"),
        (SMALL, ("--ignore", "whiteness,length_mm"), "no property to plan by"),
        (SMALL, ("--breaks", 5), "from 1 to 4"),
        ("dom_pct,a,b\n0,5,3\n1,5,9\n2,5,2\n3,5,4\n", (), "a does not change; b does not"),
    ],
)
def test_bad_input_is_told_its_cure(cli, tmp_path, text, options, words):
    outcome = cli("mill", "plan", table(tmp_path, text), *options)
    assert outcome.status == 2
    assert words in outcome.err
