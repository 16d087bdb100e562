"""`train mould`, `predict` and `model install`."""

import json
import os
import subprocess
import sys

import numpy as np
import onnx
import pytest

from granaryd.daemon.config.load import load_config
from granaryd.daemon.mould import Classifier
from granaryd.daemon.site_models import load_models
from granaryd.models_onnx.model import SIMULATED_MOULD_MODEL, Model
from granaryd.sim.gas import SENSORS
from granaryd.training.pnn import Pnn, export
from rig.site import smell, write_sniff


def index_with(toy, folder, change):
    header, *rows = toy.index.read_text().splitlines()
    text = "\n".join([header, *(f"{toy.index.parent}/{row}" for row in rows)])
    (folder / "index.csv").write_text(change(text))
    return folder / "index.csv"


def test_predict_answers_each_file_or_says_why_not(cli, toy, tmp_path):
    paths = [
        write_sniff(tmp_path / "1.csv", toy.channels, smell(toy.sound)),
        write_sniff(tmp_path / "2.csv", toy.channels[::-1], smell(toy.spoiled[::-1]), rate_hz=10),
        write_sniff(tmp_path / "3.csv", toy.channels, smell((2, 0.1, 2))),
        write_sniff(tmp_path / "4.csv", toy.channels, lambda _: (30, 30, 30)),
        write_sniff(tmp_path / "5.csv", toy.channels, smell(toy.sound), sample_s=8),
    ]
    status, out, _ = cli("predict", toy.model, *paths, "--json")
    verdicts = [json.loads(line) for line in out.splitlines()]
    assert status == 0
    assert [each["value"] for each in verdicts] == ["sound", "spoiled", "unfamiliar", None, None]
    assert sum(verdicts[0]["probabilities"].values()) == pytest.approx(1, abs=1e-3)
    assert "Channel a never changed" in verdicts[3]["why"]
    assert "samples of 2 s, not 8 s" in verdicts[4]["why"]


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


@pytest.mark.parametrize(
    ("channels", "sample_s", "words"), [("abx", 2, "needs the channels c"), ("abc", 40, "not 40 s")]
)
def test_a_model_of_another_nose_is_refused(cli, toy, paper_site, channels, sample_s, words):
    paper_site.nose("main", channels, {"north": None}, sample_s=sample_s)
    status, _, error = cli("model", "install", toy.model, "--config", paper_site.write())
    assert status == 2
    assert words in error


def test_a_simulated_model_never_judges_real_grain(cli, paper_site):
    paper_site.nose("main", SENSORS, {"north": None})
    config = paper_site.write()
    assert "No site model" in load_models(load_config(config))["main"]
    status, _, error = cli("model", "install", SIMULATED_MOULD_MODEL, "--config", config)
    assert status == 2
    assert "only simulated" in error
    paper_site.top["allow_simulated_models"] = True
    assert load_models(load_config(paper_site.write()))["main"].model.card.basis == "simulated"


def test_a_damaged_model_gives_a_reason_not_a_crash(cli, toy, paper_site):
    paper_site.nose("main", toy.channels, {"north": None})
    assert cli("model", "install", toy.model, "--config", paper_site.write()).status == 0
    (installed,) = paper_site.folder.glob("state/models/*")
    installed.write_bytes(installed.read_bytes()[:500])
    assert "damaged" in load_models(load_config(paper_site.write()))["main"]
    assert cli("predict", installed, toy.index).status == 2


def test_telemetry_is_off_before_onnxruntime_loads():
    code = (
        "import os, sys\n"
        "def spy(event, arguments):\n"
        "    if event == 'import' and arguments[0] == 'onnxruntime':\n"
        "        print(os.environ.get('ORT_DISABLE_TELEMETRY'))\n"
        "sys.addaudithook(spy)\n"
        "import granaryd.models_onnx.model"
    )
    env = {key: value for key, value in os.environ.items() if key != "ORT_DISABLE_TELEMETRY"}
    assert subprocess.check_output([sys.executable, "-c", code], env=env).split()[0] == b"1"
