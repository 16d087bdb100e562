"""`train mould`."""

import json

import numpy as np
import onnx
import pytest

from granaryd.daemon.mould import Classifier
from granaryd.models_onnx.model import Model
from granaryd.training.pnn import Pnn, export
from rig.site import smell, write_sniff


def index_with(toy, folder, change):
    header, *rows = toy.index.read_text().splitlines()
    text = "\n".join([header, *(f"{toy.index.parent}/{row}" for row in rows)])
    (folder / "index.csv").write_text(change(text))
    return folder / "index.csv"


@pytest.mark.parametrize("spread", [1.0, 0.005])
def test_the_graph_is_the_papers_pnn_even_where_every_kernel_underflows(toy, spread):
    random = np.random.default_rng(3)
    known, rows = random.normal(size=(9, 24)), random.normal(size=(20, 24))
    classes = np.array([0, 0, 0, 1, 1, 1, 1, 1, 1])
    card = Classifier.load(toy.model).card
    content = export(Pnn(known, classes, 2, np.eye(24), spread, 5.0), card)
    onnx.checker.check_model(content, full_check=True)
    probabilities, strangeness = Model(content).run(rows)
    distances = np.linalg.norm(rows[:, None] - known, axis=2)
    logs = -(distances**2) / (2 * spread**2)
    kernels = np.exp(logs - logs.max(axis=1, keepdims=True))
    means = np.column_stack([kernels[:, classes == each].mean(axis=1) for each in (0, 1)])
    np.testing.assert_allclose(probabilities, means / means.sum(axis=1, keepdims=True), atol=1e-4)
    np.testing.assert_allclose(strangeness, distances.min(axis=1) / 5, rtol=1e-4)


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


def test_a_bad_sniff_is_left_out_aloud(cli, toy, tmp_path):
    write_sniff(tmp_path / "flat.csv", toy.channels, lambda _: (30, 30, 30))
    index = index_with(toy, tmp_path, lambda text: text + "\nflat.csv,sound,x")
    _, out, error = cli("train", "mould", index, "--out", tmp_path / "m.onnx", "--json")
    assert json.loads(out)["score"]["sniffs"] == 16
    assert "flat.csv: Bad sniff" in error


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
