"""A training folder: sniff files of one nose, and their index. No sniff is ever overwritten."""

import contextlib
import fcntl
import itertools
import math
import os
import shlex
import time
from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple

from granaryd.daemon.errors import InputError, read_bytes
from granaryd.daemon.files.replace import replace_file
from granaryd.daemon.files.sniff_file import Circuit, format_sniff, read_sniff
from granaryd.daemon.files.table import column_key, named_path
from granaryd.daemon.limits import TABLE
from granaryd.daemon.nose.sniff import Sniff
from granaryd.daemon.paths import exists
from granaryd.daemon.records import iso_time
from granaryd.daemon.samples.index import (
    COLUMNS,
    LEAST_GROUPS,
    LEAST_LABELS,
    LEAST_SNIFFS,
    Index,
    Row,
)
from granaryd.daemon.words import counted

INDEX_NAMES = ("index.csv", "index.csv.gz", "index.xlsx")
# A file's sample time is measured from its rows, which are never quite on the beat.
SAME_TIME_SHARE, SAME_TIME_S = 0.05, 0.15
MOST_SYNCED_SINGLY = 50
ANY_CIRCUIT = Circuit(5.0, 10.0)  # a file's channels and times do not depend on it


class Method(NamedTuple):
    """Sniffs compare only if these are the same."""

    nose: str  # as <site's id>/<name>; empty if it is not known
    channels: tuple[str, ...]
    sample_s: float

    def difference(self, other: Method) -> str | None:
        if self.nose and other.nose and self.nose != other.nose:
            return f"nose {self.nose}, not {other.nose}"
        if odd := set(map(column_key, self.channels)) ^ set(map(column_key, other.channels)):
            return f"a nose that differs in the channels {', '.join(sorted(odd))}"
        if math.isclose(
            self.sample_s, other.sample_s, rel_tol=SAME_TIME_SHARE, abs_tol=SAME_TIME_S
        ):
            return None
        return f"{round(self.sample_s, 1):g} s, not {round(other.sample_s, 1):g} s"


class Entry(NamedTuple):
    """A sniff to add. Its file is named for these facts, and never for its label."""

    source: str  # a bin's name, or "jar"
    utc_s: float
    mark: str  # tells it from any other of that second
    is_simulated: bool
    load: Callable[[], Sniff]

    @property
    def stem(self) -> str:
        return (
            f"{self.source}-{time.strftime('%Y%m%dT%H%M%SZ', time.gmtime(self.utc_s))}-{self.mark}"
        )


@dataclass
class Tally:
    added: list[str] = field(default_factory=list)  # the files' names
    relabelled: Counter[tuple[str, str]] = field(default_factory=Counter)  # by old label and group
    unchanged: int = 0


class Folder:
    def __init__(self, path: Path, method: Method) -> None:
        """Makes it if need be, and refuses one that such sniffs could not be added to."""
        self._path, self._method = path, method
        if exists(path) and not path.is_dir():
            raise InputError(path, "", "is a file", "Name a folder; its index is index.csv.")
        for each in reversed([path, *path.parents]):
            with contextlib.suppress(FileExistsError):
                if not exists(each):
                    each.mkdir()
                    give_to_owner(each)
        with self._locked():
            self._open_index()

    @property
    def index_path(self) -> Path:
        paths = [self._path / name for name in INDEX_NAMES]
        return next(filter(exists, paths), paths[0])

    def write(self, entry: Entry) -> Path:
        """The same content, left by an interrupted command, is taken up."""
        content = format_sniff(entry.load())
        suffixes = itertools.chain([""], (f".{number}" for number in itertools.count(2)))
        for suffix in suffixes:
            path = self._path / f"{entry.stem}{suffix}.csv"
            if not os.path.lexists(path):
                _create(path, content)
                break
            if path.is_file() and path.read_bytes() == content:
                break
        return path

    def add(self, entries: Iterable[Entry], label: str, group: str) -> Tally:
        """Those that the index already lists get this label and group."""
        with self._locked():
            listed = {file_stem(row["file"]): row["file"] for _, row in self._open_index().rows()}
            rows: dict[str, Row] = {}
            written = []
            for entry in entries:
                name = listed.get(entry.stem)
                if not (name and self._file(name).is_file()):
                    written.append(name := self.write(entry).name)
                basis = "simulated" if entry.is_simulated else "site"
                cells = name, label, group, basis, self._method.nose, entry.source
                rows[entry.stem] = dict(zip(COLUMNS, (*cells, iso_time(entry.utc_s)), strict=True))
            self._sync(written)
            return self._enter(rows)

    def groups_by_label(self) -> dict[str, Counter[str]]:
        labels: dict[str, Counter[str]] = {}
        for _, row in Index(self.index_path).rows():
            labels.setdefault(row["label"].casefold(), Counter())[row["group"].casefold()] += 1
        return labels

    def next_step(self) -> str:
        """What it holds, and what it lacks for training."""
        labels = self.groups_by_label()
        held = "; ".join(
            f"{label}: {counted(groups.total(), 'sniff')} in {counted(len(groups), 'group')}"
            for label, groups in labels.items()
        )
        if (
            len(labels) < LEAST_LABELS
            or min(map(len, labels.values())) < LEAST_GROUPS
            or sum(groups.total() for groups in labels.values()) < LEAST_SNIFFS
        ):
            step = (
                f"Training needs at least {LEAST_SNIFFS} sniffs and {LEAST_LABELS} labels, "
                f"each in {LEAST_GROUPS} groups."
            )
        else:
            spoiled = "" if "spoiled" in labels else " --spoiled LABEL,..."
            index = shlex.quote(str(self.index_path))
            step = f"To train: granaryd train mould {index}{spoiled} --out mould.onnx"
        return f"{self.index_path} lists {held or 'nothing'}.\n{step}"

    def _sync(self, names: list[str]) -> None:
        """After a power cut, the index must list no file that is cut short."""
        if len(names) > MOST_SYNCED_SINGLY:
            os.sync()
            return
        for name in names:
            with self._file(name).open("rb") as file:
                os.fsync(file.fileno())

    def _enter(self, rows: dict[str, Row]) -> Tally:
        # Read anew, since an export is slow and an editor heeds no lock.
        index, tally, changes, known = Index(self.index_path), Tally(), {}, set()
        for line, old in index.rows():
            if not (new := rows.get(stem := file_stem(old["file"]))):
                continue
            known.add(stem)
            keys = ["file", "label", "group"] + (["basis"] if new["basis"] == "simulated" else [])
            if differing := {key: new[key] for key in keys if new[key] != old[key]}:
                changes[line] = differing
            if differing.keys() & {"label", "group"}:
                tally.relabelled[old["label"], old["group"]] += 1
            else:
                tally.unchanged += 1
        added = [row for stem, row in rows.items() if stem not in known]
        tally.added = [row["file"] for row in added]
        if changes or added:
            index.save(changes, added)
        return tally

    def _open_index(self) -> Index:
        path = self.index_path
        if not exists(path) or (path.suffix == ".csv" and not read_bytes(path, TABLE.size).strip()):
            replace_file(path, f"{','.join(COLUMNS)}\n".encode())
            give_to_owner(path)
        index = Index(path)
        for line, method in self._methods(index):
            if difference := method.difference(self._method):
                cure = "A model knows one nose and one sample time. Name another folder."
                raise InputError(path, f"line {line}", f"lists sniffs of {difference}", cure)
        return index

    def _methods(self, index: Index) -> Iterator[tuple[int, Method]]:
        """Every row gives its nose, and the first file that can be read gives the rest."""
        noses, has_read = {""}, False
        for line, row in index.rows():
            if row["nose"] not in noses:
                noses.add(row["nose"])
                yield line, self._method._replace(nose=row["nose"])
            if not has_read and (sniff := _read_if_sound(self._file(row["file"]))):
                has_read = True
                yield line, Method("", sniff.channels, sniff.sample.duration_s)

    def _file(self, name: str) -> Path:
        return named_path(self._path, name)

    @contextlib.contextmanager
    def _locked(self) -> Iterator[None]:
        descriptor = os.open(self._path, os.O_RDONLY)
        try:
            fcntl.flock(descriptor, fcntl.LOCK_EX)
            yield
        finally:
            os.close(descriptor)


def file_stem(name: str) -> str:
    """It still knows a sniff that the user has moved to a subfolder, or gzipped."""
    return name.replace("\\", "/").rpartition("/")[2].partition(".")[0]


def _read_if_sound(path: Path) -> Sniff | None:
    for circuit in (None, ANY_CIRCUIT):
        with contextlib.suppress(InputError):  # training will tell of it
            return read_sniff(path, circuit)
    return None


def _create(path: Path, content: bytes) -> None:
    file = path.open("xb")
    try:
        with file:
            file.write(content)
    except OSError as error:
        path.unlink(missing_ok=True)
        problem = f"cannot be written ({error.strerror})"
        raise InputError(path, "", problem, "Make room on the disk.") from error
    give_to_owner(path)


def give_to_owner(path: Path) -> None:
    """What `sudo` makes in a user's folder must stay theirs to edit."""
    if os.geteuid() == 0:
        with contextlib.suppress(OSError):  # a memory stick's files have no owners
            owner = path.absolute().parent.stat()
            os.chown(path, owner.st_uid, owner.st_gid, follow_symlinks=False)
