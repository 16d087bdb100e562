"""A model file can neither read other files nor stop the daemon. test_limits.py has its costs."""

import ctypes
import os
import select

import numpy as np
import pytest
from msgspec.structs import replace

from granaryd.daemon.config.load import load_config
from granaryd.daemon.estimates import estimate
from granaryd.daemon.site_models import load_forecasters
from granaryd.models_onnx import cost
from granaryd.models_onnx.model import Model, onnxruntime
from granaryd.models_onnx.parts import ModelError
from granaryd.training import graph
from granaryd.training.formulas import softmax
from rig.foreign_models import CANARY, COSTLY, READING, constant, model, node, plain
from rig.fuzz.models import INSECTS, MOULD
from rig.site import smell

IN_OPEN = 0x20
SECRET = 1234.5
ROW = np.ones((1, 1))


@pytest.fixture
def was_opened(tmp_path, monkeypatch):
    """The kernel tells, whatever code opens the canary."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("ORT_LOAD_CONFIG_FROM_MODEL", "1")
    (tmp_path / CANARY).write_bytes(np.float64(SECRET).tobytes())
    libc = ctypes.CDLL(None)
    opens = libc.inotify_init()
    assert libc.inotify_add_watch(opens, CANARY.encode(), IN_OPEN) > 0
    yield lambda: bool(select.select([opens], [], [], 0)[0])
    os.close(opens)


def test_unguarded_onnxruntime_gives_the_canary_away(was_opened, tmp_path):
    (path := tmp_path / "m.onnx").write_bytes(READING["initializer"][1]().SerializeToString())
    (value,) = onnxruntime.InferenceSession(path).run(["value"], {"features": ROW})
    assert (value, was_opened()) == (1 + SECRET, True)


@pytest.mark.parametrize("name", READING)
def test_a_model_that_names_a_file_is_refused_before_it_is_opened(
    name, cli, paper_site, was_opened
):
    words, make = READING[name]
    paper_site.bin("north", "cables", {"a": 20}, default_crop="wheat")
    config, path = paper_site.write(), paper_site.folder / "state/models/insects-wheat.onnx"
    path.parent.mkdir(parents=True)
    path.write_bytes(make().SerializeToString())
    for command in ("predict", path, "t.csv"), ("model", "install", path, "--config", config):
        status, _, error = cli(*command)
        assert (status, words in error) == (2, True), error
    assert words in load_forecasters(load_config(config))["insects-wheat"]
    assert not was_opened()


def test_a_second_graph_is_not_merged_in_behind_the_checks(was_opened):
    hidden = READING["initializer"][1]()
    hidden.ClearField("metadata_props")
    for parts in (plain(), hidden), (hidden, plain()):
        with pytest.raises(ModelError, match="damaged"):
            Model(b"".join(each.SerializeToString() for each in parts))
    assert not was_opened()


def test_onnxruntimes_own_format_is_never_read(tmp_path):
    options = onnxruntime.SessionOptions()
    options.optimized_model_filepath = str(path := tmp_path / "m.ort")
    onnxruntime.InferenceSession(plain().SerializeToString(), options)
    with pytest.raises(ModelError):
        Model(path.read_bytes())
    disguised = plain(producer_name="ORTM").SerializeToString()
    assert disguised[4:8] == path.read_bytes()[4:8]
    assert Model(disguised).run(ROW)[0] == 1.5


@pytest.mark.parametrize(
    "made",
    [
        plain(rows=1),
        model(constants=[constant("x", [[1], [2]])]),
        model(
            [node("ReduceMax", ["features", "first"], ["x"])], [constant("first", [0], np.int64)]
        ),
    ],
)
def test_a_model_must_take_any_count_of_rows_and_keep_them_apart(made):
    with pytest.raises(ModelError):
        Model(made.SerializeToString())


def test_an_answer_that_is_no_number_is_no_answer():
    def answer(rows):
        return *[np.log(rows[:, 0] - 5)] * 3, rows[:, 0] * 0

    below, above = estimate(Model(graph.export(answer, INSECTS)), np.array([[1.0], [6.0]]))
    assert (below.value, bool(below.why), above.value) == (None, True, 0)


@pytest.mark.parametrize(
    ("changes", "words"),
    [({"features": ("peak",)}, "another version"), ({"spoiled": ("mouldy",)}, "never gives")],
)
def test_a_card_that_would_fail_at_a_sniff_is_refused(changes, words, cli, tmp_path):
    card = replace(MOULD, **changes)
    weights = np.ones((card.input_count, 2))
    content = graph.export(lambda rows: (softmax(rows @ weights), rows[:, 0]), card)
    (path := tmp_path / "m.onnx").write_bytes(content)
    assert words in cli("model", "show", path).err


def test_the_first_versions_operators_and_all_that_training_writes_are_allowed():
    assert set(graph.OPERATORS.values()) <= cost.OPERATORS
    old = model(
        [
            node("Softmax", ["c"], ["shares"], axis=0),
            node("ReduceL2", ["shares"], ["length"], axes=[0], keepdims=1),
            node("ReduceSumSquare", ["length"], ["x"], axes=[0], keepdims=0),
        ],
        [constant("c", [3, 3])],
    )
    old.opset_import[0].version = 17
    assert Model(old.SerializeToString()).run(ROW)[0] == pytest.approx(1.5)


def test_bad_installed_models_and_a_pipe_for_a_layout_leave_the_daemon_watching(site, broker, cli):
    site.bin("north", "cables", temps_c := {"a": 20}, default_crop="wheat")
    site.nose("main", "a", {"north": smell([0.3])})
    (shelf := site.folder / "state/models").mkdir(parents=True)
    (shelf / "insects-wheat.onnx").write_bytes(COSTLY["Loop"][1]().SerializeToString())
    (shelf / "mould-main.onnx").symlink_to("/dev/zero")
    heard = broker.subscribe()
    site.run()
    assert "is a device" in heard.wait("north/prediction/mould")["why"]
    (site.folder / "north.csv").unlink()
    os.mkfifo(site.folder / "north.csv")
    status, _, error = cli("reload", "--config", site.folder / "granaryd.toml")
    assert (status != 0, "3 s to wait for a pipe" in error) == (True, True)
    temps_c["a"] = 45
    assert heard.wait("north/alert", kind="over_temperature")
