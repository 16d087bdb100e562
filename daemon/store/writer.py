"""The store's one writer. An update, its outbox rows included, is one transaction."""

import contextlib
import itertools
import sqlite3
from collections.abc import Callable, Iterable, Sequence
from typing import Any

from msgspec.json import encode

from granaryd.daemon.clock import Clock
from granaryd.daemon.config.schema import Config
from granaryd.daemon.lots.deeds import Entry
from granaryd.daemon.lots.ledger import Ledger
from granaryd.daemon.lots.site_rules import doubts
from granaryd.daemon.paths import exists
from granaryd.daemon.records import Event, Payload, Update
from granaryd.daemon.store import loss, rows
from granaryd.daemon.store.archive import StoredLayout
from granaryd.daemon.store.connections import STORE_ERRORS
from granaryd.daemon.store.file import StoreFile
from granaryd.daemon.store.formats import new_stream
from granaryd.daemon.store.loss import Loss
from granaryd.daemon.store.past import write_entry, write_memory
from granaryd.daemon.store.rows import BinForm
from granaryd.daemon.store.soundness import is_message
from granaryd.daemon.store.waiting import Waiter, Waiting
from granaryd.daemon.store.witness import Spare, read_mark, write_mark, write_spare
from granaryd.daemon.timekeeper import is_rebooted, not_before

MOST_COMMANDS = 100_000
# Retention leaves only alerts among the oldest rows. Counting all would read the whole backlog.
OUTBOX_DEPTH = """
    WITH gone (seq) AS (SELECT coalesce(max(deleted_seq), 0) FROM dropped WHERE what = 'readings')
    SELECT (SELECT count(*) FROM outbox WHERE seq <= gone.seq) + coalesce(
        (SELECT max(seq) FROM outbox) - (SELECT min(seq) FROM outbox WHERE seq > gone.seq) + 1, 0
    ) FROM gone
"""


class Store:
    """It opens on any disk that can be read. `progress` is called all through long work."""

    def __init__(
        self,
        config: Config,
        clock: Clock | None = None,
        progress: Callable[[], None] = lambda: None,
    ) -> None:
        self._clock = clock or Clock()
        self.file = StoreFile(config.state_dir, progress)
        self.archive, self._past = self.file.archive, self.file.past
        self._unsaved, self._waiting = Update(), Waiting()
        self._saved_entries, self._saved_layouts = len(self._past.entries), len(self._past.layouts)
        self._forms: dict[str, BinForm] = {}
        self._is_renewed = self._has_spare = False  # in memory, and not yet on disk
        mark = read_mark(config.state_dir)
        self._stored_stream = mark.stream if mark else self._past.stream
        self.use_layouts(config)
        if self._past.loss:
            self._renew(self._past.loss)
        if not self.mend() and self.file.damage and not self._is_renewed:  # found by opening
            self.mend()
        if not self.file.is_writable and is_rebooted(self._past.memory, self._clock.boot_id):
            self._doubt_if_unmarked()

    @property
    def stream(self) -> str:
        return self._past.stream

    @property
    def failure(self) -> str | None:
        return self.file.failure

    @property
    def lost_events(self) -> int:
        """That the disk refused, since the start."""
        return self._waiting.lost

    def use_layouts(self, config: Config) -> None:
        self._config, layouts = config, self._past.layouts
        for name, section in config.bins.items():
            columns = tuple(config.columns(name))
            json = encode(StoredLayout(columns, config.places_m(name))).decode()
            version = next((row[0] for row in layouts if row[1:] == (name, json)), None)
            if version is None:
                layouts.append((version := layouts[-1][0] + 1 if layouts else 1, name, json))
            self._forms[name] = BinForm(version, columns, section)

    def mend(self) -> bool:
        """Opens it to write. Damage changes the stream, the ledger and the memory."""
        file, past = self.file, self._past
        if file.damage and not self._is_renewed:
            self._renew(Loss("store_damaged", f"The store was damaged ({file.damage})"))
        is_rewritten = self._is_renewed or not exists(file.path)
        if not file.open_to_write(is_rewritten):
            return False
        self._stored_stream = past.stream
        self._write_mark(must_last=is_rewritten)
        if is_rewritten:
            self._saved_entries, self._saved_layouts = len(past.entries), len(past.layouts)
            self._unsaved.memory = {}
        self._is_renewed, self._has_spare, file.failure = False, False, None
        if self.commit(Update()):
            self._keep_spare()
        return True

    def commit(self, update: Update) -> bool:
        """False if the disk refuses. It is then tried again, but for what `take_refused` gives."""
        self._stage(update)
        file, past, waiting = self.file, self._past, self._waiting
        if not (waiting.waiters or self._count_unsaved() or self._unsaved != Update()):
            return True
        if file.is_writable and not file.damage:
            file.failure = None
            with file.writing() as db:
                last_seq = self._write(db)
        elif file.is_writable:
            file.failure = file.damage
        if file.failure:
            waiting.trim()
        else:
            self._has_spare &= not self._count_unsaved()
            self._saved_entries, self._saved_layouts = len(past.entries), len(past.layouts)
            past.last_seq, self._unsaved, waiting.waiters = last_seq, Update(), []
            self._keep_spare()
        if update.events or update.entries:
            self._write_mark(must_last=bool(update.entries and file.failure))
        return not file.failure

    def take_back(self, entries: int) -> None:
        """The latest so many, which the disk has refused."""
        del self._past.entries[len(self._past.entries) - entries :]
        self._write_mark(must_last=True)

    def take_refused(self) -> list[tuple[str, bytes]]:
        """Topic and payload of the events that the disk has not taken, to be sent live."""
        return [(each.topic, self._encode(each, None)) for each in self._waiting.take_unsent()]

    def stage_command(self, command_id: str, json: str) -> None:
        """It is written with the next commit, and so together with the command's effect."""
        self._unsaved.commands[command_id] = json

    def command(self, command_id: str) -> str | None:
        found = self._read("SELECT json FROM commands WHERE id = ?", [command_id])
        return self._unsaved.commands.get(command_id, found[0][0] if found else None)

    def memory(self) -> dict[str, bytes]:
        return dict(self._past.memory)

    def entries(self) -> list[Entry]:
        return list(self._past.entries)

    def retained(self) -> dict[str, bytes]:
        return dict(self._past.retained)

    def outbox(self, after_seq: int, most: int) -> list[tuple[int, str, bytes]]:
        query = "SELECT seq, topic, payload FROM outbox WHERE seq > ? ORDER BY seq LIMIT ?"
        found = self._read(query, [after_seq, most])
        sound = list(itertools.takewhile(lambda row: is_message(*row[1:]), found))
        if len(sound) < len(found):
            self.file.damage = self.file.damage or "a row of its table outbox is garbled"
        return sound

    def outbox_depth(self) -> int:
        return next((depth for (depth,) in self._read(OUTBOX_DEPTH)), 0)

    def confirm(self, through_seq: int, emptied_topics: Iterable[str]) -> None:
        """Drops what the broker has taken."""
        retained = self._past.retained
        emptied = [[each] for each in set(emptied_topics) if retained.get(each) == b""]
        for (topic,) in emptied:
            del retained[topic]
        if self.file.is_writable:
            with self.file.writing() as db:
                db.execute("DELETE FROM outbox WHERE seq <= ?", [through_seq])
                db.executemany("DELETE FROM retained WHERE topic = ?", emptied)

    def close(self) -> None:
        self.file.db.close()

    def _encode(self, event: Event, seq: int | None) -> bytes:
        return encode({"seq": seq, "stream": self.stream} | event.payload)

    def _read(self, query: str, values: Sequence[Any] = ()) -> list[Any]:
        with contextlib.suppress(*STORE_ERRORS):  # the file has noted it
            return self.file.query(query, values)
        return []

    def _count_unsaved(self) -> int:
        past = self._past
        return len(past.entries) - self._saved_entries + len(past.layouts) - self._saved_layouts

    def _keep_spare(self) -> None:
        spare = Spare(self._past.entries, self._past.layouts)
        self._has_spare = self._has_spare or write_spare(self._config.state_dir, spare)

    def _renew(self, why: Loss) -> None:
        """What is missing may have been a fumigation, and events that were published."""
        past, clock = self._past, self._clock
        if past.entries:
            last_s = past.entries[-1].recorded_s
            past.memory = not_before(last_s, clock.now(), clock.boot_id) | past.memory
        self._doubt(why.cause)
        past.stream, past.memory[loss.KEY], self._is_renewed = new_stream(), encode(why), True
        self._write_mark(must_last=True)

    def _doubt_if_unmarked(self) -> None:
        if not self._write_mark(must_last=False):
            self._doubt("The Pi has started on a disk that cannot be written")

    def _doubt(self, cause: str) -> None:
        past, now = self._past, self._clock.kept_now(self._past.memory)
        past.entries += doubts(Ledger(past.entries), self._config, self._config.bins, now, cause)

    def _write_mark(self, must_last: bool) -> bool:
        """Under the old stream until the new one is stored, so that a restart finds the loss."""
        mark = self._past.mark._replace(stream=self._stored_stream)
        return write_mark(self._config.state_dir, mark, must_last)

    def _stage(self, update: Update) -> None:
        past, unsaved = self._past, self._unsaved
        self._waiting.waiters += [Waiter(each, self._forms.get(each.bin)) for each in update.events]
        past.entries += update.entries
        past.retained |= {topic: encode_retained(each) for topic, each in update.retained.items()}
        for key, saved in update.memory.items():
            if saved is None:
                past.memory.pop(key, None)
            else:
                past.memory[key] = saved
        unsaved.retained |= dict.fromkeys(update.retained)
        unsaved.memory |= update.memory
        unsaved.days += update.days
        unsaved.dropped |= update.dropped

    def _write(self, db: sqlite3.Connection) -> int:
        """Gives the last seq."""
        past, unsaved, last_seq = self._past, self._unsaved, self._past.last_seq
        db.executemany("INSERT INTO layouts VALUES (?, ?, ?)", past.layouts[self._saved_layouts :])
        for waiter in self._waiting.waiters:
            last_seq = self._insert(db, *waiter) or last_seq
        for entry in past.entries[self._saved_entries :]:
            write_entry(db, entry)
        for day in unsaved.days:
            rows.insert_day(db, day, self._forms[day.bin])
        for topic in unsaved.retained:
            if (payload := past.retained.get(topic)) is None:  # it went out live, emptied
                db.execute("DELETE FROM retained WHERE topic = ?", [topic])
            else:
                db.execute("REPLACE INTO retained VALUES (?, ?)", [topic, payload])
        for key, saved in unsaved.memory.items():
            write_memory(db, key, saved)
        for command in unsaved.commands.items():
            number = db.execute("REPLACE INTO commands VALUES (NULL, ?, ?)", command).lastrowid
            db.execute("DELETE FROM commands WHERE number <= ? - ?", [number, MOST_COMMANDS])
        for what, through in unsaved.dropped.items():
            db.execute(rows.DROP, [what, *through])
        return last_seq

    def _insert(
        self, db: sqlite3.Connection, event: Event, form: BinForm | None, needs_seq: bool
    ) -> int | None:
        seq = rows.number_event(db, event, self._clock.boot_id) if needs_seq else None
        payload = self._encode(event, seq)
        if seq:
            db.execute("INSERT INTO outbox VALUES (?, ?, ?)", [seq, event.topic, payload])
        if event.kind == "alert":
            db.execute("INSERT INTO alerts VALUES (NULL, ?)", [payload.decode()])
        elif seq and event.kind == "sniff":
            rows.insert_sniff(db, seq, event, payload)
        elif seq and form:
            rows.insert_sweep(db, seq, event, form, self.file)
        return seq


def encode_retained(payload: Payload | None) -> bytes:
    return b"" if payload is None else encode(payload)
