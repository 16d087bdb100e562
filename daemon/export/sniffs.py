"""Stored sniffs as files, and their index with the labels given so far: what `train` reads."""

import shutil
import tempfile
import time
import zipfile
from collections import Counter
from collections.abc import Callable, Iterator
from typing import BinaryIO, cast

from granaryd.daemon.export.scope import Scope
from granaryd.daemon.files.sniff_file import format_sniff
from granaryd.daemon.files.table_writer import Cell, NewTable, TableForm, write_table
from granaryd.daemon.samples.folder import Entry, Method
from granaryd.daemon.samples.index import COLUMNS
from granaryd.daemon.samples.site_folder import given_labels
from granaryd.daemon.samples.stored import Selection, StoredSniff, StoredSniffs

HEADINGS = (*COLUMNS, "clock_trusted", "lot")
ZIP_LEVEL = 1  # digits pack hardly better for more effort

Keep = Callable[[str, bytes], object]  # takes a sniff file's path within the export


class Sniffs:
    """The good ones that were stored when it was made."""

    def __init__(self, scope: Scope, only_labelled: bool = False) -> None:
        self._scope, self._store = scope, StoredSniffs(scope.config.state_dir)
        self._given, self._only_labelled = given_labels(scope.config.state_dir), only_labelled
        self.labels = Counter[str]()
        self.methods: list[Method] = []  # those that differ
        self.count = self.bad = self._last_seq = 0
        for sniff in self._chosen(only_labelled):
            if sniff.problems:
                self.bad += 1
            else:
                self._tally(sniff)
        self.labelled = self.labels.total()
        if only_labelled and not self.count:
            cure = "Label some on the web page, or leave out --labelled and fill in the index."
            raise scope.nothing("labelled sniff", cure)
        if not self.count:
            raise scope.nothing("good sniff", "`granaryd sniff list` shows what it holds.")

    def index(self, folder: str, keep: Keep) -> NewTable:
        """Each file is handed to `keep` as its row is taken."""
        return NewTable("sniffs", HEADINGS, self._rows(folder, keep, False), self.count)

    def write_zip(
        self,
        form: TableForm,
        file: BinaryIO,
        shown: Callable[[NewTable], NewTable] = lambda table: table,
    ) -> None:
        """If only some have a label, a second index lists those, ready for training."""
        with zipfile.ZipFile(file, "w", zipfile.ZIP_DEFLATED, compresslevel=ZIP_LEVEL) as archive:
            indexes = {"index": shown(self.index("sniffs", archive.writestr))}
            if 0 < self.labelled < self.count:
                rows = self._rows("sniffs", None, True)
                indexes["labelled"] = NewTable("sniffs", HEADINGS, rows, self.labelled)
            for name, table in indexes.items():
                with tempfile.TemporaryFile() as draft:  # a zip takes one member at a time
                    write_table(table, form, cast(BinaryIO, draft))
                    draft.seek(0)
                    member = zipfile.ZipInfo(f"{name}.{form}", time.localtime()[:6])
                    member.compress_type = zipfile.ZIP_DEFLATED
                    with archive.open(member, "w") as packed:
                        shutil.copyfileobj(draft, packed)

    def _chosen(self, only_labelled: bool) -> Iterator[StoredSniff]:
        scope = self._scope
        stays = scope.stays if scope.lot else [(scope.bin, scope.from_s, scope.before_s)]
        for stay in stays:
            for sniff in self._store.select(Selection(*stay)):
                if not only_labelled or self._entry(sniff).stem in self._given:
                    yield sniff

    def _tally(self, sniff: StoredSniff) -> None:
        self.count, self._last_seq = self.count + 1, max(self._last_seq, sniff.seq)
        if given := self._given.get(self._entry(sniff).stem):
            self.labels[given[0].casefold()] += 1
        method = sniff.method(self._scope.config.top.id)
        if method not in self.methods and all(map(method.difference, self.methods)):
            self.methods.append(method)

    def _entry(self, sniff: StoredSniff) -> Entry:
        return self._store.entry(sniff, self._scope.config)

    def _rows(self, folder: str, keep: Keep | None, only_labelled: bool) -> Iterator[list[Cell]]:
        scope = self._scope
        for sniff in self._chosen(only_labelled or self._only_labelled):
            if sniff.problems or sniff.seq > self._last_seq:
                continue
            entry, lot = self._entry(sniff), scope.lot_in(sniff.bin, sniff.utc_s)
            name = f"{folder}/{entry.stem}.csv"
            if keep:
                keep(name, format_sniff(entry.load()))
            yield [
                name,
                *self._given.get(entry.stem, (None, lot)),
                "simulated" if entry.is_simulated else "site",
                sniff.method(scope.config.top.id).nose,
                sniff.bin,
                scope.local(sniff.utc_s),
                sniff.clock_trusted,
                lot,
            ]
