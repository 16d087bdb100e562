"""A real disk that fills up or turns read-only, and damage to a store's file."""

import contextlib
import sqlite3
import subprocess

import pytest

PAGE_BYTES = 4096


class Disk:
    def __init__(self, folder, options):
        self.folder = folder
        folder.mkdir(exist_ok=True)
        command = ["mount", "-t", "tmpfs", "-o", options, "tmpfs", folder]
        if subprocess.run(command, capture_output=True).returncode:
            pytest.skip("mounting a tmpfs needs root")

    def remount(self, options):
        subprocess.run(["mount", "-o", f"remount,{options}", self.folder], check=True)

    def fill(self, but_bytes=0):
        with contextlib.suppress(OSError), (self.folder / "hog").open("ab", 0) as hog:
            while hog.write(bytes(16 * PAGE_BYTES)):
                pass
        with (self.folder / "hog").open("r+b") as hog:
            hog.truncate(max(hog.seek(0, 2) - but_bytes, 0))

    def free(self):
        (self.folder / "hog").unlink()

    def close(self):
        subprocess.run(["umount", "--lazy", self.folder], check=True)


def overwrite(path, at, content):
    with path.open("r+b") as file:
        file.seek(at)
        file.write(content)


def zero_pages(path, *numbers):
    for number in numbers:
        overwrite(path, (number - 1) * PAGE_BYTES, bytes(PAGE_BYTES))


def pages_of(path, table):
    """Its leaves."""
    query = "SELECT pageno FROM dbstat WHERE name = ? AND pagetype = 'leaf' ORDER BY path"
    with contextlib.closing(sqlite3.connect(f"file:{path}?immutable=1", uri=True)) as db:
        return [number for (number,) in db.execute(query, [table])]
