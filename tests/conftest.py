import contextlib
import fcntl
import io
import os
import sys
from typing import NamedTuple

import pytest
from hypothesis import settings

from granaryd.cli.main import main
from granaryd.sim import ioctl_shim
from rig.lab import insect_text
from rig.programs import Mosquitto, find_program, granaryd
from rig.recordings import DATA
from rig.scripted_wire import Wire
from rig.site import Site, write_training_set

settings.register_profile("quick", derandomize=True, max_examples=50, deadline=None, database=None)
settings.load_profile("quick")
ioctl_shim.install()  # it leaves real devices alone


def pytest_addoption(parser):
    parser.addoption("--require-programs", action="store_true", help="fail if one is missing")


def pytest_collection_modifyitems(items):
    """Each worker starts on an equal share. A long test heads one, and so is not left for last."""
    workers = int(os.environ.get("PYTEST_XDIST_WORKER_COUNT", 1))
    long = [each for each in items if each.get_closest_marker("long")]
    items[:] = [each for each in items if each not in long]
    for number, each in enumerate(long):
        items.insert(number * (len(items) // workers + 2), each)


@pytest.fixture
def need_program(request):
    def need(name, package):
        if not find_program(name):
            give_up = pytest.fail if request.config.getoption("--require-programs") else pytest.skip
            give_up(f"{name} is not installed (Debian package {package})")

    return need


@pytest.fixture
def recordings():
    def folder(name):
        if not (DATA / name).is_dir():
            pytest.skip(f"the {name} recordings are absent; see docs/testing.md")
        return DATA / name

    return folder


@pytest.fixture
def broker(tmp_path, need_program):
    need_program("mosquitto", "mosquitto")
    need_program("mosquitto_sub", "mosquitto-clients")
    with contextlib.closing(Mosquitto(tmp_path).start()) as broker:
        yield broker


@pytest.fixture
def paper_site(tmp_path):
    """For tests that run no daemon."""
    with contextlib.closing(Site(tmp_path)) as site:
        yield site


@pytest.fixture
def site(broker, paper_site):
    paper_site.sections["mqtt"]["url"] = broker.url
    yield paper_site
    if (log := paper_site.folder / "daemon.log").exists():
        assert "Traceback" not in log.read_text(), log.read_text()


@pytest.fixture
def wire():
    return Wire()


class Outcome(NamedTuple):
    status: int
    out: str
    err: str


@pytest.fixture
def cli(monkeypatch, capsys):
    """Runs a command in this process, so that a traceback fails the test."""

    def run(*arguments, typed=()):
        monkeypatch.setattr(sys, "stdin", io.StringIO("".join(f"{each}\n" for each in typed)))
        monkeypatch.setattr(sys, "argv", ["granaryd", *map(str, arguments)])
        with pytest.raises(SystemExit) as stop:
            main()
        return Outcome(stop.value.code, *capsys.readouterr())

    return run


class Toy:
    """A nose of three channels with two plain smells, a training set and its model."""

    channels = ("a", "b", "c")
    sound = (0.3, 0.1, 0.2)
    spoiled = (0.6, 0.7, 0.3)

    def __init__(self, folder):
        self.index, self.model = folder / "index.csv", folder / "toy.onnx"

    def train(self):
        smells = {"sound": self.sound, "spoiled": self.spoiled}
        write_training_set(self.index.parent, self.channels, smells, 8)
        granaryd("train", "mould", self.index, "--out", self.model, check=True)


@contextlib.contextmanager
def shared_folder(tmp_path_factory, name):
    """One worker at a time has it, so that only the first need train a model there."""
    base = tmp_path_factory.getbasetemp()
    folder = (base.parent if "PYTEST_XDIST_WORKER" in os.environ else base) / name
    folder.mkdir(exist_ok=True)
    with folder.with_suffix(".lock").open("w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        yield folder


@pytest.fixture(scope="session")
def toy(tmp_path_factory):
    with shared_folder(tmp_path_factory, "toy") as folder:
        if not (toy := Toy(folder)).model.exists():
            toy.train()
    return toy


@pytest.fixture(scope="session")
def insect_model(tmp_path_factory):
    with shared_folder(tmp_path_factory, "insects") as folder:
        if not (model := folder / "insects.onnx").exists():
            (table := folder / "insects.csv").write_text(insect_text())
            granaryd("train", "insects", table, "--out", model, check=True)
    return model
