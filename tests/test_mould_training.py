"""`train mould`. Every nose here is simulated."""

import json

import numpy as np
import onnx
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays
from mould_noses import Nose
from msgspec.structs import replace

from granaryd.cli.train.mould import METHOD_NAMES
from granaryd.daemon.mould import Classifier
from granaryd.daemon.nose.quality import Problem
from granaryd.models_onnx.model import Model
from granaryd.models_onnx.mould_card import MouldScore
from granaryd.training.mould import methods
from granaryd.training.mould.curves import with_random_gains
from granaryd.training.mould.familiarity import Familiarity
from granaryd.training.mould.methods import METHODS
from granaryd.training.mould.pnn import Pnn
from granaryd.training.mould.scores import Answers
from granaryd.training.mould.trainer import Trained
from granaryd.training.samples import Samples
from rig.site import smell, write_sniff


def index_with(toy, folder, change):
    header, *rows = toy.index.read_text().splitlines()
    text = "\n".join([header, *(f"{toy.index.parent}/{row}" for row in rows)])
    (folder / "index.csv").write_text(change(text))
    return folder / "index.csv"


def fit_and_rest(nose, seed=0, method="lda-pnn"):
    """A fit to the first half of the groups, and the other half."""
    samples = nose.samples(seed)
    first, rest = (samples[rows] for rows in np.array_split(np.arange(len(samples)), 2))
    return METHODS[method](first, 0), rest


@pytest.fixture(scope="module", params=METHOD_NAMES)
def exported(request, toy):
    fit, rest = fit_and_rest(Nose("mixed", 3, 3, 6, 3), method=request.param)
    card = replace(Classifier.load(toy.model).card, labels=("sound", "turning", "spoiled"))
    trained = Trained(card, rest, fit, {}, None)
    onnx.checker.check_model(content := trained.content(), full_check=True)
    return trained, Model(content)


@given(offsets=arrays(float, 24, elements=st.floats(-9, 9)), size=st.sampled_from([1e-3, 0.03, 1]))
def test_the_export_agrees_with_the_trainer(exported, offsets, size):
    trained, model = exported
    rows = np.vstack([trained.samples.inputs + size * offsets, size * offsets])
    for by_onnx, by_trainer in zip(model.run(rows), trained.answer(rows), strict=True):
        np.testing.assert_allclose(by_onnx, by_trainer, rtol=0, atol=1e-4, equal_nan=False)


def test_every_method_finds_a_new_smell_unfamiliar_and_is_never_certain(exported):
    trained, model = exported
    classifier, known = Classifier(model, trained.card), trained.samples.inputs.reshape(-1, 3, 8)
    assert classifier.judge("abc", known[0] * [[6], [0.1], [1]], []).value == "unfamiliar"
    verdicts = [classifier.judge("abc", features, []) for features in known]
    assert sum(each.value == "unfamiliar" for each in verdicts) <= 1
    assert max(max(each.probabilities.values()) for each in verdicts if each.probabilities) < 0.97


@pytest.mark.parametrize("spread", [1.0, 0.005])
def test_the_pnn_is_the_papers_even_where_every_kernel_underflows(spread):
    random = np.random.default_rng(3)
    known, rows = random.normal(size=(9, 24)), random.normal(size=(20, 24))
    classes = np.array([0, 0, 0, 1, 1, 1, 1, 1, 1])
    pnn = Pnn(lambda rows: rows, Samples(known, np.eye(2)[classes], classes))
    logs = -((rows[:, None] - known) ** 2).sum(axis=2) / (2 * spread**2)
    kernels = np.exp(logs - logs.max(axis=1, keepdims=True))
    means = np.column_stack([kernels[:, classes == each].mean(axis=1) for each in (0, 1)])
    expected = means / means.sum(axis=1, keepdims=True)
    np.testing.assert_allclose(pnn.shares(rows, spread), expected, atol=1e-4)


@pytest.mark.parametrize(
    "nose",
    [
        Nose("strength", 2, 2, 30, 1, drift=0.02),
        Nose("pattern", 8, 4, 10, 2),
        Nose("grains", 6, 2, 48, 1, drift=0.02),
    ],
    ids=lambda nose: nose.kind,
)
def test_one_set_of_defaults_serves_many_noses(nose):
    fit, rest = fit_and_rest(nose)
    assert Answers(fit.predict(rest.inputs), rest).accuracy >= 0.8


def test_sensors_of_other_sensitivities_go_to_the_wary_pnn():
    fit, rest = fit_and_rest(Nose("mixed", 8, 3, 12, 3, drift=0.01))
    rows = with_random_gains(rest.inputs, np.random.default_rng(0))
    assert Answers(fit.predict(rows), rest).accuracy >= 0.9


def test_a_large_set_is_thinned_but_keeps_its_rare_label(monkeypatch):
    monkeypatch.setattr(methods, "MOST_SNIFFS", 12)
    samples = Nose("strength", 2, 2, 20, 2).samples(0)
    samples = samples[np.flatnonzero((samples.targets[:, 0] == 1) | (samples.groups < 6))]
    fit = METHODS["lda-pnn"](samples, 0)
    assert Answers(fit.predict(samples.inputs), samples).balanced_accuracy >= 0.8


@pytest.mark.parametrize(
    ("labels", "verdicts", "sniffs_a_group", "accepted"),
    [
        ("0011", "0011", 3, True),
        ("0" * 27 + "1" * 3, "0" * 24 + "1" * 6, 4, True),  # no more right than always saying 0
        ("0" * 27 + "1" * 3, "0" * 30, 4, False),
        ("00001111", "00011110", 30, False),  # 180 of 240, but only 6 of 8 groups
        ("01" * 10, "01" * 6 + "10" * 4, 1, False),
    ],
)
def test_luck_does_not_beat_guessing(toy, labels, verdicts, sniffs_a_group, accepted):
    groups = np.arange(len(labels)).repeat(sniffs_a_group)
    targets, said = (np.eye(2)[list(map(int, each))][groups] for each in (labels, verdicts))
    answers = Answers(np.column_stack([said, 0 * groups]), Samples(targets, targets, groups))
    score = MouldScore(answers.accuracy, 0.5, 0, 0, 0, answers.balanced_accuracy, answers.luck(0))
    assert replace(Classifier.load(toy.model).card, score=score).beats_guessing == accepted


def test_one_contaminated_sniff_does_not_make_new_smells_familiar():
    random = np.random.default_rng(0)
    rows = random.lognormal(0, 0.05, (40, 4)).repeat(8, axis=1)
    rows[0] *= np.repeat([5, 0.2, 5, 0.2], 8)
    familiarity = Familiarity(Samples(rows, np.ones((40, 1)), np.arange(40) // 4))
    smells = np.repeat([[1, 1.05, 1, 1], [0.4, 2, 1, 2]], 8, axis=1)
    assert list(familiarity.strangeness(smells, np.ones((2, 1))) > 1) == [False, True]


def test_the_report_has_its_pictures_and_every_method(toy):
    report = toy.model.with_suffix(".report.html").read_text()
    assert report.count("<img") == 5
    assert tuple(METHODS) == METHOD_NAMES
    assert all(f"<td>{name}</td>" in report for name in METHODS)


def test_labels_that_only_name_the_group_score_badly_and_are_not_installed(
    cli, toy, paper_site, tmp_path
):
    """Scoring that split a group would give these 100 %."""
    rows = ["file,label,group"]
    for group in range(8):
        for repeat in range(3):
            name, responses = f"{group}-{repeat}.csv", [0.2 + 0.1 * group] * 3
            write_sniff(tmp_path / name, toy.channels, smell(responses, seed=repeat))
            rows.append(f"{name},{('sound', 'spoiled')[group % 2]},{group}")
    (tmp_path / "index.csv").write_text("\n".join(rows))
    model = tmp_path / "m.onnx"
    _, out, _ = cli("train", "mould", tmp_path / "index.csv", "--out", model, "--json")
    assert json.loads(out)["score"]["accuracy"] <= 0.5
    paper_site.nose("main", toy.channels, {"north": None})
    status, _, error = cli("model", "install", model, "--config", paper_site.write())
    assert status == 2
    assert "no better than guessing" in error


def test_training_repeats_exactly_whatever_the_labels_case(cli, toy, tmp_path):
    index = index_with(toy, tmp_path, lambda text: text.replace("7.csv,spoiled", "7.csv,Spoiled "))
    assert cli("train", "mould", index, "--out", tmp_path / "m.onnx").status == 0
    assert (tmp_path / "m.onnx").read_bytes() == toy.model.read_bytes()


def test_a_bad_sniff_is_left_out_aloud_but_a_trait_of_the_nose_is_not(cli, toy, tmp_path):
    """Channel d is dead throughout, and every baseline slopes."""
    rows = ["file,label,group", "flat.csv,sound,0"]
    write_sniff(tmp_path / "flat.csv", "abcd", lambda _: (30, 30, 30, 30))
    for number in range(12):
        label = ("sound", "spoiled")[number % 2]
        kohm = smell(getattr(toy, label), seed=number)

        def sloping(time_s, kohm=kohm):
            return [*(np.exp(0.08 * time_s) * np.array(kohm(time_s))), 30]

        write_sniff(tmp_path / f"{number}.csv", "abcd", sloping)
        rows.append(f"{number}.csv,{label},{number % 4}")
    (index := tmp_path / "index.csv").write_text("\n".join(rows))
    model, report = tmp_path / "m.onnx", tmp_path / "r.html"
    options = "--method", "paper-bp", "--crop", "Paddy", "--report", report, "--json"
    _, out, error = cli("train", "mould", index, "--out", model, *options)
    card = json.loads(out)
    assert (card["method"], card["crop"], card["channels"]) == ("paper-bp", "paddy", list("abc"))
    assert card["score"]["sniffs"] == 12
    assert card["score"]["accuracy"] == card["methods"][2]["accuracy"]
    assert "flat.csv: Bad sniff" in error
    assert all(words in report.read_text() for words in ("flat.csv", "Channel d is faulty"))
    classifier, features = Classifier.load(model), np.ones((3, 8))
    assert classifier.judge("abc", features, [Problem("spoilt_baseline", "")]).value
    assert not classifier.judge("abc", features, [Problem("no_response", "")]).value


def test_too_few_sniffs_exit_2(cli, toy, tmp_path):
    index = index_with(toy, tmp_path, lambda text: "\n".join(text.splitlines()[::2]))
    status, _, error = cli("train", "mould", index, "--out", tmp_path / "m.onnx")
    assert status == 2
    assert "only 8 sniffs" in error
    assert "Add 2 or more" in error


@pytest.mark.parametrize(
    ("right", "wrong", "words"),
    [
        (",spoiled,", ",sound,", "only one label"),
        (",spoiled,", ",mouldy,", "--spoiled"),
        ("sound0.csv,sound", "sound0.csv,soudn", "'soudn' comes from only one group"),
        ("sound1.csv", "sound0.csv", "line 3, file: sound0.csv is also on line 2"),
        ("sound1.csv", "nothing.csv", "line 3, file"),
        (",group", ",bottle", "no column group"),
    ],
)
def test_a_mistake_in_the_index_exits_2(cli, toy, tmp_path, right, wrong, words):
    index = index_with(toy, tmp_path, lambda text: text.replace(right, wrong))
    status, _, error = cli("train", "mould", index, "--out", tmp_path / "m.onnx")
    assert status == 2
    assert words in error
    assert not (tmp_path / "m.onnx").exists()
