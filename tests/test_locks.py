"""One daemon to a store, and the record of pins, on sound disks and on failing ones."""

import contextlib
import os
import pwd
import tempfile
import threading
from pathlib import Path

import pytest

from granaryd.daemon.config.load import load_config
from granaryd.daemon.errors import InputError
from granaryd.daemon.pin_guard import guard_pins, switch_pins_off
from granaryd.daemon.state_lock import is_wire_held, lock_state_dir, lock_store
from rig.disks import Disk
from rig.header_nose import SAMPLE_PIN, HeaderNose
from rig.programs import granaryd
from rig.site import Site
from rig.storage import hang_cables


def config_with(site, state_dir):
    site.top["state_dir"] = state_dir
    return load_config(site.write())


@pytest.fixture(params=["ro", "size=4k,nr_inodes=1"])
def failing_disk(request, tmp_path):
    with contextlib.closing(Disk(tmp_path / "state", request.param)) as disk:
        yield disk.folder


@pytest.mark.parametrize("other", ["state", "link", "elsewhere"])
def test_a_second_daemon_is_refused_under_any_name(paper_site, other):
    paper_site.bin("north", "cables", {"A": 20.0})
    folder = paper_site.folder
    (folder / "link").symlink_to("state")
    (folder / "elsewhere").mkdir()
    (folder / "elsewhere/store.sqlite").symlink_to(folder / "state/store.sqlite")
    with lock_state_dir(config_with(paper_site, "state")), lock_store(folder / "state", False):
        assert not list((folder / "state").iterdir())  # so there is no lock to delete
        second = config_with(paper_site, other)
        with pytest.raises(InputError, match="another daemon"), lock_state_dir(second):
            pass
        with pytest.raises(BlockingIOError), lock_store(second.state_dir, may_wait=False):
            pass
    with lock_state_dir(second), lock_store(second.state_dir, may_wait=False):
        assert is_wire_held(second.state_dir)
    assert not is_wire_held(second.state_dir)


@pytest.mark.skipif(os.geteuid() != 0, reason="only root can give files away")
@pytest.mark.parametrize("is_services", [True, False])
def test_a_state_folder_that_root_makes_is_the_daemons(is_services):
    user = pwd.getpwnam("daemon")
    # pytest's own folder is closed to other users.
    with tempfile.TemporaryDirectory() as name, contextlib.closing(Site(Path(name))) as site:
        os.chown(name, 0 if is_services else user.pw_uid, user.pw_gid)
        site.folder.chmod(0o750)
        hang_cables(site, "north")
        lot = "--bin", "north", "--crop", "wheat", "--moisture", 13, "--harvested", "2020-10-01"
        done = granaryd("lot", "load", "A", *lot, "--config", site.write())
        assert done.returncode == 0, done.stderr
        made = [state := site.folder / "state", state / "store.sqlite", *state.iterdir()]
        assert {each.stat().st_uid for each in made} == {user.pw_uid}


def test_writers_take_turns(tmp_path):
    inside, most_inside = [], []

    def write():
        with lock_store(tmp_path, may_wait=True):
            inside.append(None)
            threading.Event().wait(0.01)
            most_inside.append(len(inside))
            inside.pop()

    writers = [threading.Thread(target=write) for _ in range(8)]
    for step in (threading.Thread.start, threading.Thread.join):
        for writer in writers:
            step(writer)
    assert most_inside == [1] * 8


def test_a_wire_process_that_never_ends_only_delays_a_start(paper_site, monkeypatch, caplog):
    paper_site.bin("north", "cables", {"A": 20.0})
    monkeypatch.setenv("WATCHDOG_USEC", "400000")
    config = config_with(paper_site, "state")
    with lock_state_dir(config) as lock:
        inherited = os.dup(lock)
    with lock_state_dir(config):
        os.close(inherited)
        assert is_wire_held(config.state_dir)
    assert caplog.text.count("An earlier wire process does not end") == 1


def test_locks_and_pins_work_on_a_disk_that_takes_nothing(paper_site, failing_disk):
    nose, config = HeaderNose(paper_site, "mcp3008"), config_with(paper_site, "state")
    with lock_state_dir(config), lock_store(failing_disk, may_wait=False):
        with pytest.raises(InputError, match="another daemon"), lock_state_dir(config):
            pass
        guard_pins(config)
        assert not list(failing_disk.iterdir())
        nose.header.levels[SAMPLE_PIN] = 0
        switch_pins_off(failing_disk)
        assert not nose.is_sampling()


@pytest.mark.parametrize(
    "damage", [b"", b'[{"kind":"gpio","path":"\xff"}]', b"\0" * 99, b"[7]", None]
)
def test_a_damaged_record_of_pins_stops_neither_a_start_nor_off(paper_site, damage, cli):
    nose, config = HeaderNose(paper_site, "mcp3008"), config_with(paper_site, "state")
    config.state_dir.mkdir()
    record = config.state_dir / "pins.json"
    record.write_bytes(damage) if damage is not None else record.mkdir()
    nose.header.levels[SAMPLE_PIN] = 0
    assert (cli("off", "--config", config.path).status, nose.is_sampling()) == (0, False)
    assert switch_pins_off(config.state_dir) == {}
    guard_pins(config)
    assert switch_pins_off(config.state_dir)[str(SAMPLE_PIN)] is None


def test_a_chip_that_hangs_does_not_hang_off(paper_site, cli):
    nose, release = HeaderNose(paper_site, "mcp3008"), threading.Event()
    nose.header._before_change = release.wait
    with contextlib.ExitStack() as ending:
        ending.callback(release.set)
        outcome = cli("off", "--config", paper_site.write())
    assert (outcome.status, f"GPIO {SAMPLE_PIN} hangs" in outcome.err) == (1, True)
