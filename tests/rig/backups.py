"""Looking into sites and backups with nothing of granaryd's."""

import contextlib
import hashlib
import json
import os
import shutil
import signal
import sqlite3
import subprocess
import sys
import zipfile

from granaryd.cli.main import main
from rig.programs import GRANARYD, granaryd


def rows(store, query):
    with contextlib.closing(sqlite3.connect(store)) as db, db:
        return db.execute(query).fetchall()


def tree(folder):
    """Each file's content, and None for a folder."""
    paths = (each for each in folder.rglob("*") if each.suffix != ".tty")
    return {str(k.relative_to(folder)): k.read_bytes() if k.is_file() else None for k in paths}


def members(archive):
    with zipfile.ZipFile(archive) as zipped:
        return {name: zipped.read(name) for name in zipped.namelist()}


def rewrite(archive, changes, **stated):
    """Changes members, None removing one, and makes the manifest agree."""
    files = {k: v for k, v in (members(archive) | changes).items() if v is not None}
    manifest = json.loads(files.pop("manifest.json"))
    manifest["files"] = {
        getattr(name, "filename", name): {
            "size_bytes": len(content),
            "sha256": hashlib.sha256(content).hexdigest(),
        }
        for name, content in files.items()
    }
    with zipfile.ZipFile(archive, "w") as zipped:
        for name, content in (files | {"manifest.json": json.dumps(manifest | stated)}).items():
            zipped.writestr(name, content)


def is_killed_before_rename(number, *arguments):
    """Runs a command, which gets SIGKILL as it comes to that rename. False if it has fewer."""
    if pid := os.fork():
        status = os.waitstatus_to_exitcode(os.waitpid(pid, 0)[1])
        assert status in (0, -signal.SIGKILL)
        return bool(status)
    renames = iter(range(number + 1))

    def on_event(event, _):
        if event == "os.rename" and next(renames) == number:
            os.kill(os.getpid(), signal.SIGKILL)

    sys.addaudithook(on_event)
    sys.argv = ["granaryd", *map(str, arguments)]
    try:
        main()
    except SystemExit as stop:
        os._exit(stop.code)
    finally:
        os._exit(1)


def is_cut_short(card, chance, sync, *arguments):
    """Cuts the power before a command's nth sync, or as it ends if it has fewer. 0 is the end."""
    card.freeze_before(sync=sync)
    quiet = {"stdout": subprocess.DEVNULL, "env": os.environ | card.env}
    with subprocess.Popen([GRANARYD, *map(str, arguments)], **quiet) as process:
        os.waitid(os.P_PID, process.pid, os.WEXITED | os.WSTOPPED | os.WNOWAIT)
        process.kill()
    assert process.returncode in (0, -signal.SIGKILL)
    card.cut_power(chance)
    return bool(process.returncode)


def cut_a_restore(card, chance, sync, site, file):
    """Over a copy of `site`. Gives what is left: old, refusing or new, or done if it had ended."""
    shutil.rmtree(card.folder)
    config = shutil.copytree(site, card.folder) / "granaryd.toml"
    config.write_text(f"# the old config\n{config.read_text()}")
    card.trust_all()
    old, store = tree(card.folder), card.folder / "state/store.sqlite"
    restore = "restore", file, "--force", "--config", config
    was_cut = is_cut_short(card, chance, sync, *restore)
    if was_cut and old.items() <= tree(card.folder).items():
        return "old"
    if is_refusing := config.read_bytes() != members(file)["config/granaryd.toml"]:
        assert was_cut and "A restore is unfinished" in granaryd("run", "--config", config).stderr
        granaryd(*restore, check=True)
    now, wanted = tree(card.folder), members(file)
    assert set(old.values()) <= set(now.values()), "something was deleted"
    assert rows(store, "PRAGMA integrity_check") == [("ok",)] and rows(
        store, "SELECT * FROM sweeps"
    )
    for name in wanted.keys() - {"manifest.json", "state/store.sqlite"}:
        assert now[name.removeprefix("config/")] == wanted[name]
    return "refusing" if is_refusing else "new" if was_cut else "done"
