"""`backup` and `restore`, as a keeper uses them."""

import contextlib
import errno
import hashlib
import itertools
import json
import os
import random
import resource
import shutil
import signal
import sqlite3
import stat
import subprocess
import tempfile
import tomllib
import zipfile
from pathlib import Path
from types import SimpleNamespace

import pytest
from msgspec.structs import replace

from granaryd.daemon.backup import archive as archive_module
from granaryd.daemon.backup.named_files import named_files, with_paths
from granaryd.daemon.backup.running_service import service_stopped
from granaryd.daemon.backup.snapshot import LiveStore
from granaryd.daemon.config.crops import SHIPPED
from granaryd.daemon.config.load import load_config
from granaryd.daemon.errors import InputError
from granaryd.daemon.files.replace import replace_file
from granaryd.daemon.state_lock import lock_state_dir
from granaryd.daemon.store.formats import FORMAT_VERSION
from granaryd.drivers.assembly import shipped_profiles
from rig.backups import (
    cut_a_restore,
    is_cut_short,
    is_killed_before_rename,
    members,
    rewrite,
    rows,
    tree,
)
from rig.kills.card import Card
from rig.old_formats import downgrade
from rig.past import Past, hang
from rig.programs import eventually, granaryd
from rig.site import Site, smell

NOBODY = 65534
SWEEPS = "SELECT * FROM sweeps"
as_root = pytest.mark.skipif(os.geteuid() != 0, reason="only root can give files away")


@pytest.fixture(autouse=True)
def own_machine(monkeypatch, tmp_path):
    """The default config and state folder are the test's own."""
    monkeypatch.setenv("GRANARYD_ROOT", str(tmp_path / "card"))
    monkeypatch.delenv("SUDO_UID", raising=False)
    monkeypatch.setattr(signal, "signal", lambda *_: None)


@pytest.fixture(scope="module")
def furnished(tmp_path_factory):
    with contextlib.closing(Site(tmp_path_factory.mktemp("furnished"))) as site:
        hang(site, "north", {"a": (0, 0, 1), "b": (0, 0, 2)}, {})
        site.sections["web"]["password_file"] = "secrets/page"
        past = Past(site, days=3)
        past.load("A", "north", "paddy", 13.0)
        for hour in range(6):
            past.read(hour / 24, "north", {"a": 20.0 + hour / 10, "b": 21.0})
        past.finish()
    for name in "secrets/page", "state/models/earlier/x/0001.onnx", "state/sniffs/main/index.csv":
        put(site.folder / name, f"what {name} holds")
    for name in "pins.json", "damaged/1/store.sqlite", "downloads/a.csv":
        put(site.folder / "state" / name, "[]")
    put(site.folder / "notes.txt", "named by nothing")
    crop = SHIPPED / "wheat.toml"
    put(site.folder / "crops/spelt.toml", crop.read_text())
    return site.folder


@pytest.fixture
def depot(furnished, tmp_path, cli):
    folder = shutil.copytree(furnished, tmp_path / "depot")
    (tmp_path / "stick").mkdir()
    config, file = folder / "granaryd.toml", tmp_path / "stick/depot.zip"

    def run(command, *options, config=config, file=file, status=0):
        done = cli(command, file, *(["--config", config] if config else []), *options)
        assert done.status == status, done.err
        return done.err if status else done.out

    store, trial = folder / "state/store.sqlite", tmp_path / "laptop/trial/site.toml"
    return SimpleNamespace(
        folder=folder, config=config, file=file, store=store, trial=trial, run=run
    )


def put(path, text):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(text)
    return path


def edit(path, old, new):
    assert old in path.read_text()
    path.write_text(path.read_text().replace(old, new))


def install(root):
    """The folders that systemd/install makes."""
    for folder, mode in ("etc/granaryd", 0o2750), ("var/lib/granaryd", 0o750):
        (root / folder).mkdir(parents=True)
        (root / folder).chmod(mode)
    return root / "etc/granaryd/granaryd.toml", root / "var/lib/granaryd"


def test_a_backup_is_a_private_zip_of_the_config_its_files_and_the_state(depot):
    before = tree(depot.folder)
    told = depot.run("backup")
    assert "passwords" in told and "0600" in told and "same disk" in told
    assert stat.S_IMODE(depot.file.stat().st_mode) == 0o600
    assert list(depot.file.parent.iterdir()) == [depot.file] and tree(depot.folder) == before
    files = members(depot.file)
    manifest = json.loads(files.pop("manifest.json"))
    beside = "granaryd.toml", "north.csv", "north-0.toml", "secrets/page", "crops/spelt.toml"
    state = "store.sqlite", "models/earlier/x/0001.onnx", "sniffs/main/index.csv"
    assert set(files) == {*(f"config/{k}" for k in beside), *(f"state/{k}" for k in state)}
    sums = {name: hashlib.sha256(content).hexdigest() for name, content in files.items()}
    assert {name: each["sha256"] for name, each in manifest["files"].items()} == sums
    assert (manifest["id"], manifest["store_format"]) == ("test", FORMAT_VERSION)
    (copy := depot.folder / "copy.sqlite").write_bytes(files["state/store.sqlite"])
    assert rows(copy, "SELECT copied_s FROM stream")[0][0] > 1e9
    assert json.loads(depot.run("restore", "--check", "--json"))["time"] == manifest["time"]


def test_a_folder_gets_a_dated_name_and_no_file_is_replaced_unasked(depot):
    made = Path(json.loads(depot.run("backup", "--json", file=depot.file.parent))["file"])
    assert made.match("stick/granaryd-test-20*.zip")
    assert "--force" in depot.run("backup", file=made, status=2)
    depot.run("backup", "--force", file=made)
    for needed in depot.store, depot.config, depot.folder / "north.csv":
        assert "the daemon's" in depot.run("backup", "--force", file=needed, status=2)
    assert "mounted" in depot.run("backup", file=depot.folder / "absent/a.zip", status=2)


def test_the_copy_is_of_one_instant_and_holds_up_no_writer(depot, tmp_path):
    with contextlib.closing(sqlite3.connect(depot.store, timeout=0, isolation_level=None)) as db:
        db.execute("CREATE TABLE filler AS SELECT zeroblob(3000000) AS bulk")
        LiveStore(depot.store.parent).copy_to(
            copy := tmp_path / "copy", lambda: db.execute("INSERT INTO filler VALUES (1)")
        )
        assert db.execute("SELECT count(*) FROM filler").fetchone()[0] > 3
    assert rows(copy, "SELECT count(*) FROM filler") == [(1,)]


def scribble_on_sweeps(depot):
    ((page,),) = rows(depot.store, "SELECT rootpage FROM sqlite_schema WHERE name = 'sweeps'")
    with depot.store.open("r+b") as file:
        file.seek((page - 1) * 4096)
        file.write(b"\xff" * 64)


FAULTS = {
    "store.sqlite: is damaged": scribble_on_sweeps,
    "lacks its last 1 event": lambda depot: rows(
        depot.store, "UPDATE sqlite_sequence SET seq = seq - 1"
    ),
    "damaged": lambda depot: rows(
        depot.store, "UPDATE ledger SET json = replace(json, '13.0', '18.0')"
    ),
    "missing or empty": lambda depot: depot.store.write_bytes(b""),
    "not a database": lambda depot: depot.store.write_bytes(b"x" * 5000),
    "no store to back up": lambda depot: depot.store.unlink(),
    "newer format 99": lambda depot: rows(depot.store, "PRAGMA user_version = 99"),
    "granaryd.toml: idd": lambda depot: edit(depot.config, "id =", "idd ="),
    "web.password_file": lambda depot: (depot.folder / "secrets/page").unlink(),
    "follows no link": lambda depot: (depot.folder / "state/models/a").symlink_to(depot.config),
}


@pytest.mark.parametrize("words", FAULTS)
def test_a_fault_is_named_and_the_last_good_backup_stays(depot, words):
    depot.file.write_text("the last good one")
    FAULTS[words](depot)
    assert words in depot.run("backup", "--force", status=2)
    assert tree(depot.file.parent) == {"depot.zip": b"the last good one"}


@contextlib.contextmanager
def largest_file(size_bytes):
    earlier = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (size_bytes, earlier[1]))
    try:
        yield
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, earlier)


def test_a_disk_that_is_too_small_or_fills_meanwhile_is_named(depot, monkeypatch):
    depot.run("backup")
    good = tree(depot.file.parent)
    (depot.folder / "state/models/large.onnx").write_bytes(random.Random(0).randbytes(600_000))
    for size_bytes in 50_000, 500_000:  # within the store's copy, and within the archive
        with largest_file(size_bytes):
            assert "earlier ones are untouched" in depot.run("backup", "--force", status=2)
    monkeypatch.setattr(shutil, "disk_usage", lambda _: SimpleNamespace(free=10**6))
    assert "has 1.00 MB free" in depot.run("backup", "--force", status=2)
    assert "has 1.00 MB free" in depot.run("restore", config=depot.trial, status=2)
    assert tree(depot.file.parent) == good and not depot.trial.parent.parent.exists()


def test_a_store_past_the_disks_largest_file_is_refused_at_once(depot, monkeypatch):
    with contextlib.suppress(OSError), tempfile.TemporaryFile(dir=depot.folder) as probe:
        probe.seek(2**62)
        pytest.skip("this file system has no largest file")
    monkeypatch.setattr(LiveStore, "size_bytes", lambda _: 2**62)
    assert "exFAT" in depot.run("backup", status=2)


@pytest.mark.parametrize("name", ["crops", "state"])
def test_a_folder_that_cannot_be_listed_is_not_taken_for_empty(depot, monkeypatch, name):
    def iterdir(path, real=Path.iterdir):
        if path == depot.folder / name:
            raise OSError(errno.EIO, os.strerror(errno.EIO), str(path))
        return real(path)

    depot.run("backup")
    monkeypatch.setattr(Path, "iterdir", iterdir)
    for command in "backup", "restore":
        assert "Input/output error" in depot.run(command, "--force", status=2)


def test_a_killed_backup_spoils_nothing_and_the_next_clears_up(depot):
    depot.file.write_text("the last good one")
    assert is_killed_before_rename(0, "backup", depot.file, "--force", "--config", depot.config)
    assert depot.file.read_text() == "the last good one" and len(tree(depot.file.parent)) > 1
    depot.run("backup", "--force")
    assert list(tree(depot.file.parent)) == ["depot.zip"]


def test_a_trial_elsewhere_has_everything_and_names_nothing_of_the_original(depot, tmp_path):
    outside = Path(shutil.move(depot.folder / "north.csv", tmp_path))
    edit(depot.config, '"north.csv"', f"'{outside}'  # by the door")
    edit(depot.config, '"state"', f'"{depot.store.parent}"')
    edit(depot.config, '"secrets/', f'"{depot.folder}/secrets/')
    downgrade(depot.store.parent, 3)
    depot.run("backup")
    before = tree(depot.folder)
    told = depot.run("restore", config=depot.trial)
    assert "no other Pi runs as test" in told and f"bin.north.layout was {outside}" in told
    assert tree(depot.folder) == before and "# by the door" in depot.trial.read_text()
    config, folder = load_config(depot.trial), depot.trial.parent
    assert config.state_dir == folder / "state" and "spelt" in config.crops
    assert config.web.password_file.read_text() == "what secrets/page holds"
    assert config.web.password_file.stat().st_mode & 0o077 == 0
    assert config.web.password_file.parent.parent == folder
    assert config.bins["north"].layout == f"carried{outside}"
    assert rows(folder / "state/store.sqlite", SWEEPS) == rows(depot.store, SWEEPS) != []
    for name in "models", "sniffs":
        assert tree(folder / "state" / name) == tree(depot.folder / "state" / name)


def test_a_file_outside_the_folder_is_used_if_unchanged_and_never_written(depot, tmp_path):
    outside = Path(shutil.move(depot.folder / "north.csv", tmp_path))
    edit(depot.config, '"north.csv"', '"../north.csv"')
    text, layout = depot.config.read_text(), outside.read_text()
    depot.run("backup")
    depot.run("restore", "--force")
    assert depot.config.read_text() == text
    outside.write_text("changed since")
    moved = json.loads(depot.run("restore", "--force", "--json"))["moved"]
    assert outside.read_text() == "changed since"
    assert (depot.folder / moved["bin.north.layout"]).read_text() == layout


def test_the_brokers_files_are_carried_and_systemds_credentials_are_named(depot):
    keys = {key: put(depot.folder / key, key).name for key in ("ca_file", "certificate_file")}
    keys["key_file"] = "$CREDENTIALS_DIRECTORY/client.key"
    lines = "".join(f'{key} = "{path}"\n' for key, path in keys.items())
    edit(depot.config, 'url = "mqtt:', f'{lines}url = "mqtts:')
    assert "credentials: client.key" in depot.run("backup")
    assert "credentials: client.key" in depot.run("restore", config=depot.trial)
    broker = load_config(depot.trial).broker
    assert (broker.ca_file.read_text(), broker.certificate_file.read_text()) == tuple(keys)[:2]
    assert str(broker.key_file) == keys["key_file"]


def test_every_kind_of_named_file_is_found_and_can_be_renamed_in_any_spelling():
    text = """# layout = "a.csv"
        web = { key_file = '''/k''', certificate_file = "carried/k" }
        bus.b.port = "/dev/ttyUSB0"
        [bin.x]
        label = "a.csv"
        "layout"="a\\u002Ecsv"
        [device]
        shipped.profile = "r4dcb08"
        own.profile = 'own.py'
    """
    named = named_files(tomllib.loads(text), Path("/site"))
    places = {"carried/carried/k", "carried/k", "a.csv", "own.py"}
    assert {each.place for each in named} == places
    paths = {each.key: '仓"' for each in named} | {("state_dir",): "here"}
    changed = tomllib.loads(with_paths(text, paths, Path()))
    assert {each.written for each in named_files(changed, Path("/site"))} == {'仓"'}
    assert (changed["state_dir"], changed["bin"]["x"]["label"]) == ("here", "a.csv")


def test_what_a_restore_replaces_is_set_aside_whole_and_only_when_asked(depot):
    depot.run("backup")
    edit(depot.config, "[mqtt]", "[broken")
    for name in "crops/later.toml", "state/store.sqlite-wal", "state/store.ready-1":
        put(depot.folder / name, "later")
    before = tree(depot.folder)
    assert "--force" in depot.run("restore", status=2) and tree(depot.folder) == before
    beside, state = map(Path, json.loads(depot.run("restore", "--force", "--json"))["set_aside"])
    kept = tree(beside) | {f"state/{name}": content for name, content in tree(state).items()}
    now = tree(depot.folder)
    assert all(content in (kept.get(name), now.get(name)) for name, content in before.items())
    assert {"granaryd.toml", "state/store.sqlite-wal", "state/store.ready-1"} < set(kept)
    assert "later" not in load_config(depot.config).crops


def test_a_copy_of_the_services_config_does_not_lead_to_the_services_history(depot, tmp_path):
    depot.run("backup")
    config, state_dir = install(tmp_path / "card")
    depot.run("restore", config=None)
    put(depot.trial, config.read_text())
    assert "--state-dir" in depot.run("restore", "--force", config=depot.trial, status=2)
    depot.run("restore", "--force", "--state-dir", tmp_path / "own", config=depot.trial)
    assert load_config(depot.trial).state_dir == tmp_path / "own"
    assert not list(state_dir.glob("before-*"))


def link_member():
    (info := zipfile.ZipInfo("state/models/link")).external_attr = (stat.S_IFLNK | 0o777) << 16
    return {info: b"../.."}


def misstate(file, **facts):
    files = json.loads(members(file)["manifest.json"])["files"]
    files["state/sniffs/main/index.csv"] |= facts
    rewrite(file, {}, files=files)


def newer_store(file):
    store = bytearray(members(file)["state/store.sqlite"])
    store[63] = 99  # user_version
    rewrite(file, {"state/store.sqlite": bytes(store)})


BAD_ARCHIVES = [
    ("cut short", lambda file: file.write_bytes(file.read_bytes()[:-30])),
    ("checksum differs", lambda file: misstate(file, sha256="0" * 64)),
    ("not as the manifest lists", lambda file: misstate(file, size_bytes=1)),
    ("100 GB", lambda file: misstate(file, size_bytes=10**12)),
    ("newer archive format 2", lambda file: rewrite(file, {}, archive_format=2, id=None)),
    ("newer format 99", lambda file: rewrite(file, {}, store_format=99)),
    ("newer format 99", newer_store),
    ("store.sqlite: is cut", lambda file: rewrite(file, {"state/store.sqlite": b"x" * 5000})),
    ("it is missing", lambda file: rewrite(file, {"state/store.sqlite": None})),
    ("disagree", lambda file: rewrite(file, {"config/north.csv": None})),
    ("disagree", lambda file: rewrite(file, {"config/.profile": b""})),
    ("cannot be used here (north.csv", lambda file: rewrite(file, {"config/north.csv": b"?"})),
    ("not a plain file", lambda file: rewrite(file, link_member())),
    ("such a name", lambda file: rewrite(file, {"state/models/../../../out": b""})),
    ("such a name", lambda file: rewrite(file, {str(file.with_name("out")): b""})),
    ("such a name", lambda file: rewrite(file, {"state/pins.json": b""})),
    ("such a name", lambda file: rewrite(file, {"state/models/earlier": b""})),
]


def test_a_bad_archive_is_refused_with_nothing_changed(depot, monkeypatch):
    depot.run("backup")
    good, before = depot.file.read_bytes(), tree(depot.folder)
    for words, spoil in BAD_ARCHIVES:
        spoil(depot.file)
        assert words in depot.run("restore", "--force", status=2)
        assert tree(depot.folder) == before and len(tree(depot.file.parent)) == 1
        depot.file.write_bytes(good)
    monkeypatch.setattr(archive_module, "MOST_FILES", 5)
    assert "over 5 files" in depot.run("restore", "--force", status=2)
    monkeypatch.setattr(archive_module, "MOST_BYTES_IN_MEMORY", 300)
    assert "too long" in depot.run("restore", "--force", status=2)


def test_an_altered_byte_is_refused_or_changes_no_content(depot, cli):
    depot.run("backup")
    good, content, chance, refusals = (
        depot.file.read_bytes(),
        members(depot.file),
        random.Random(1),
        0,
    )
    for _ in range(200):
        altered = bytearray(good)
        altered[-chance.randint(1, chance.choice([700, len(good)]))] ^= 1 << chance.randrange(8)
        depot.file.write_bytes(altered)
        status = cli("restore", depot.file, "--check").status
        assert status == 2 or (status == 0 and members(depot.file) == content)
        refusals += status == 2
    assert refusals > 100


def test_a_link_in_the_configs_folder_is_not_written_through(depot, tmp_path):
    depot.run("backup")
    (depot.folder / "secrets").rename(outside := tmp_path / "outside")
    (depot.folder / "secrets").symlink_to(outside)
    assert "a link would take it out" in depot.run("restore", "--force", status=2)


def test_a_backups_python_runs_only_with_consent(depot, tmp_path):
    driver = shipped_profiles()["text-lines"]
    ran = tmp_path / "ran"
    put(depot.folder / "own.py", f"{driver.read_text()}\nopen({str(ran)!r}, 'w').close()\n")
    text = '[bus.uno]\nkind = "serial"\nport = "uno.tty"\n[device.own]\nbus = "uno"\n'
    edit(depot.config, "[mqtt]", f'{text}profile = "own.py"\nfields = 2\nreference_v = 5\n[mqtt]')
    depot.run("backup")
    ran.unlink()
    assert "--trust-drivers" in depot.run("restore", config=depot.trial, status=2)
    assert not ran.exists()
    depot.run("restore", "--trust-drivers", config=depot.trial)
    assert load_config(depot.trial).devices["own"].driver == str(depot.trial.with_name("own.py"))


def test_a_restore_killed_at_any_step_starts_no_mixture_and_can_be_run_again(depot, cli, tmp_path):
    depot.run("backup")
    sweeps = rows(depot.store, SWEEPS)
    put(depot.store.with_name("store.sqlite-wal"), "the old log")
    edit(depot.config, "[mqtt]", "# the old config\n[mqtt]")
    old, refusals = tree(depot.folder), 0
    for number in itertools.count():
        folder = shutil.copytree(depot.folder, tmp_path / f"killed-{number}")
        config = folder / "granaryd.toml"
        if not is_killed_before_rename(
            number, "restore", depot.file, "--force", "--config", config
        ):
            break
        if is_old := config.read_bytes() == old["granaryd.toml"]:
            assert old.items() <= tree(folder).items()
        else:
            done = cli("run", "--config", config)
            assert done.status == 2 and f"granaryd restore {depot.file} --config" in done.err
            refusals += 1
        depot.run("restore", *["--force"] * is_old, config=config)
        assert rows(folder / "state/store.sqlite", SWEEPS) == sweeps
        (log,) = (k for k in folder.glob("state/*/*-wal") if k.read_bytes() == b"the old log")
        assert log.with_name("store.sqlite").read_bytes() == old["state/store.sqlite"]
        assert old["granaryd.toml"] in tree(folder).values()
        assert not list(folder.rglob(".granaryd-*"))
    assert refusals > 10


def test_a_backup_and_a_restore_outlast_a_power_cut_as_they_end(depot, tmp_path, need_program):
    need_program("gcc", "gcc")
    card, chance = Card(tmp_path / "disk", tmp_path), random.Random(1)
    chance.choice = lambda shares: shares[0]  # nothing unsynced is kept
    is_cut_short(card, chance, 0, "backup", card.folder / "a.zip", "--config", depot.config)
    shutil.copy(card.folder / "a.zip", depot.file)
    assert cut_a_restore(card, chance, 0, depot.folder, depot.file) == "done"


@as_root
def test_a_new_card_gets_the_owners_and_modes_that_the_service_needs(depot, monkeypatch):
    depot.run("backup")
    assert "systemd/install" in depot.run("restore", config=None, status=2)
    with tempfile.TemporaryDirectory() as root:  # pytest's own folder is closed to other users
        Path(root).chmod(0o755)
        monkeypatch.setenv("GRANARYD_ROOT", root)
        config, state_dir = install(Path(root))
        os.chown(config.parent, 0, NOBODY)
        os.chown(state_dir, NOBODY, NOBODY)
        assert "sudo systemctl start granaryd" in granaryd("restore", depot.file, check=True).stdout
        assert load_config(config).state_dir == state_dir
        monkeypatch.setenv("SUDO_UID", "1234")
        os.chown(put(state_dir / "store.sqlite-wal", ""), NOBODY, NOBODY)  # as after a crash
        (state_dir / "store.sqlite-wal").chmod(0o640)
        depot.run("backup", "--force", config=None)
        assert depot.file.stat().st_uid == 1234 and (state_dir / "store.sqlite-shm").exists()
        for folder, owner in (config.parent, 0), (state_dir, NOBODY):
            for path in folder.rglob("*"):
                found, mode = path.stat(), 0o750 if path.is_dir() else 0o640
                assert (found.st_uid, found.st_gid, found.st_mode & 0o777) == (owner, NOBODY, mode)


def test_the_service_is_stopped_only_for_the_switch_and_started_again(depot, tmp_path, monkeypatch):
    """A process with the wire's lock plays the service, and a script plays systemctl."""
    depot.run("backup")
    _, state_dir = install(tmp_path / "card")
    calls = tmp_path / "calls"
    script = f"""#!/bin/sh
        case $* in show*) cat {tmp_path}/pid; exit;; esac
        echo $2 $(ls {state_dir} | grep -c sqlite) >> {calls}
        [ $2 = start ] || kill $(cat {tmp_path}/pid)
    """
    put(tmp_path / "bin/systemctl", script).chmod(0o755)
    monkeypatch.setenv("PATH", f"{tmp_path / 'bin'}:{os.environ['PATH']}")
    with lock_state_dir(replace(load_config(depot.config), state_dir=state_dir)) as lock:
        service = subprocess.Popen(["sleep", "60"], pass_fds=[lock])
    put(tmp_path / "pid", "0")
    assert "Ctrl-C" in depot.run("restore", config=None, status=2) and not calls.exists()
    put(tmp_path / "pid", str(service.pid))
    assert "runs again" in depot.run("restore", config=None)
    service.wait()
    assert calls.read_text().splitlines() == ["stop 0", "start 1"]


def test_a_live_site_moves_to_a_new_stream_and_pumps_only_once_confirmed(site, broker, cli):
    site.bin("north", "cables", {"a": 20.0})
    nose = site.nose("main", ["x"], {"north": smell([0.3])})
    heard, file = broker.subscribe(), site.folder / "live.zip"
    daemon, options = site.run(), ("--config", site.folder / "granaryd.toml")
    first = heard.wait("north/sweep")
    assert cli("backup", file, *options).status == 0
    refused = cli("restore", file, "--force", *options)
    assert refused.status == 2 and "systemctl stop granaryd" in refused.err
    assert heard.wait_more("north/sweep", 1)["stream"] == first["stream"] and daemon.stop() == 0
    done = cli("restore", file, "--force", "--json", *options)
    assert "granaryd fumigation none north" in done.err
    stream = json.loads(done.out)["stream"]
    assert stream != first["stream"]
    site.run()
    heard.wait("system/alert", kind="store_restored", stream=stream)
    sweeps = len(heard.payloads("north/sweep", stream=stream))

    def has_swept_unpumped():
        assert 1 not in nose.pumps_on()
        return len(heard.payloads("north/sweep", stream=stream)) > sweeps + 3

    eventually(has_swept_unpumped)
    assert cli("fumigation", "none", "north", *options).status == 0
    eventually(lambda: 1 in nose.pumps_on())


def test_a_replaced_file_is_synced_with_its_folder_and_leaves_no_draft(tmp_path, monkeypatch):
    path, synced = put(tmp_path / "pins.json", "old"), []
    with largest_file(10), pytest.raises(OSError) as refusal:
        replace_file(path, b"far too long to fit")
    assert (refusal.value.errno, refusal.value.filename) == (errno.EFBIG, str(path))
    assert tree(tmp_path) == {"pins.json": b"old"}

    def note(descriptor):
        synced.append((stat.S_ISDIR(os.fstat(descriptor).st_mode), path.read_text()))

    monkeypatch.setattr(os, "fsync", note)
    replace_file(path, b"new")
    assert synced == [(False, "old"), (True, "new")]


def test_a_failed_restore_says_so_if_the_service_stays_down(tmp_path, monkeypatch):
    (systemctl := tmp_path / "systemctl").write_text('#!/bin/sh\n[ "$2" = stop ]\n')
    systemctl.chmod(0o755)
    monkeypatch.setenv("PATH", str(tmp_path))
    with pytest.raises(InputError, match=r"disk is full.*NOTHING IS WATCHING"), service_stopped():
        raise OSError("the disk is full")
