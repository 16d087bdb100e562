"""`predict` and `model install`."""

import json
import os
import subprocess
import sys
from unittest.mock import ANY

import onnx
import pytest

from granaryd.daemon.config.load import load_config
from granaryd.daemon.site_models import load_models
from granaryd.models_onnx.model import SIMULATED_MOULD_MODEL
from granaryd.sim.gas import SENSORS
from rig.lab import insect_text
from rig.site import smell, write_sniff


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


def listed(cli, config):
    entries = map(json.loads, cli("model", "list", "--config", config, "--json").out.splitlines())
    return {each["name"]: (each["model"], each["state"]) for each in entries}


def altered(source, target, **changes):
    """The same graph under other metadata."""
    model = onnx.load(source)
    (metadata,) = model.metadata_props
    metadata.value = json.dumps(json.loads(metadata.value) | changes)
    onnx.save(model, target)
    return target


def test_a_running_daemon_takes_an_install_and_its_undoing(cli, toy, site, broker):
    site.nose("main", toy.channels, {"north": smell(toy.sound)})
    config, heard = site.write(), broker.subscribe()
    paths = toy.model, altered(toy.model, site.folder / "second.onnx", crop="paddy")
    first, second = (
        json.loads(cli("model", "show", each, "--json").out)["model"] for each in paths
    )
    site.run()
    heard.wait("north/state")
    assert listed(cli, config) == {"mould-main": (None, "missing")}
    for path in (*paths, paths[1]):
        assert cli("model", "install", path, "--config", config).status == 0
    assert listed(cli, config) == {"mould-main": (second, "in use")}
    assert "paddy" in cli("model", "show", "mould-main", "--config", config).out
    assert cli("model", "undo", "--config", config).status == 0
    assert heard.wait_more("north/prediction/mould", 2)["model"] == first
    (site.folder / "state/models/mould-main.onnx").write_bytes(paths[1].read_bytes())
    assert listed(cli, config) == {"mould-main": (second, "not loaded")}
    assert cli("model", "undo", "mould-main", "--config", config).status == 0
    assert heard.wait_more("north/prediction/mould", 2)["value"] is None
    assert cli("model", "undo", "--config", config).status == 2
    assert len(list(site.folder.glob("state/models/undone/mould-main/*.onnx"))) == 2


def test_lots_that_differ_only_by_chance_give_no_model_to_install(cli, paper_site):
    """Here the warmer lots happen to have more insects, which a plane would take for a law."""
    counts = (29, 50, 42, 38, 33, 36)
    (table := paper_site.folder / "t.csv").write_text(insect_text(lambda lot, *_: counts[lot]))
    out = paper_site.folder / "m.onnx"
    _, text, error = cli("train", "insects", table, "--out", out, "--method", "mlr", "--json")
    score = json.loads(text)["score"]
    assert (score["rmse"] < 0.9 * score["guessing_rmse"], "no better" in error) == (True, True)
    paper_site.bin("north", "cables", {"a": 20}, default_crop="cocoa")
    status, _, error = cli("model", "install", out, "--config", paper_site.write())
    assert (status, "no better than guessing" in error) == (2, True)


@pytest.mark.parametrize(
    ("changes", "words"),
    [
        ({"crop": "maize"}, "knows maize, and the bins hold cocoa"),
        ({"basis": "simulated"}, "only simulated"),
        ({"task": "phytosterol"}, "the daemon knows no sugar_pct, moisture_pct, insects_per_kg"),
    ],
)
def test_a_regression_that_does_not_fit_is_refused_and_the_last_one_stays(
    cli, insect_model, paper_site, changes, words
):
    paper_site.bin("north", "cables", {"a": 20}, default_crop="cocoa")
    config = paper_site.write()
    assert cli("model", "install", insect_model, "--config", config).status == 0
    before = listed(cli, config)
    wrong = altered(insect_model, paper_site.folder / "wrong.onnx", **changes)
    status, _, error = cli("model", "install", wrong, "--config", config)
    assert (status, words in error) == (2, True), error
    assert listed(cli, config) == before == {"insects-cocoa": (ANY, "ready")}


def test_a_mould_model_of_another_crop_is_refused(cli, toy, paper_site):
    paper_site.nose("main", toy.channels, {"north": None})
    paper_site.sections["bin.north"]["default_crop"] = "wheat"
    oats = altered(toy.model, paper_site.folder / "oats.onnx", crop="oats")
    status, _, error = cli("model", "install", oats, "--config", paper_site.write())
    assert (status, "knows oats, and bin north holds wheat" in error) == (2, True)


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
