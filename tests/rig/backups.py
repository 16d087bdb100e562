"""Looking into sites and backups with nothing of granaryd's."""

import contextlib
import hashlib
import json
import os
import signal
import sqlite3
import sys
import zipfile

from granaryd.cli.main import main

DISK_CHANGES = ("os.rename", "os.link")


def rows(store, query):
    with contextlib.closing(sqlite3.connect(store)) as db, db:
        return db.execute(query).fetchall()


def tree(folder):
    """Each file's content, and None for a folder."""
    paths = (each for each in folder.rglob("*") if each.suffix not in (".lock", ".tty"))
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
        if event in DISK_CHANGES and next(renames) == number:
            os.kill(os.getpid(), signal.SIGKILL)

    sys.addaudithook(on_event)
    sys.argv = ["granaryd", *map(str, arguments)]
    try:
        main()
    except SystemExit as stop:
        os._exit(stop.code)
    finally:
        os._exit(1)
