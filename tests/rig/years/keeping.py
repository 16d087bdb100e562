"""The promises about the store: what it keeps, and what it says when it does not."""

import contextlib
import sqlite3

from msgspec.json import decode

from granaryd.daemon.lots.deeds import Release, Seal
from granaryd.daemon.samples.site_folder import site_folder
from rig.years.disk import READ_ONLY
from rig.years.subscriber import require
from rig.years.world import HOUR_S

ALERTS = "SELECT json FROM alerts"
LABEL_EVERY_VISITS = 8
OVER_LIMIT_SHARE = 1.02  # it is measured once a round


class Keeping:
    def __init__(self, trial):
        self._trial, self._subscriber = trial, trial.subscriber
        self.is_harmed = False  # by a garbled page, or a lost file
        self._has_lost_memory = False  # it halted while the disk refused
        self._entries, self._unsaved, self._labelled_seqs = [], [], []
        self._visits = 0
        self.lacks_entry_until_s = 0.0

    def note_entry(self, deed, receipt):
        if receipt.store_error:
            self._unsaved += [(k, self._trial.disk.state == READ_ONLY) for k in receipt.entries]
        else:
            self._entries += receipt.entries

    def note_halt(self, lost):
        trial = self._trial
        self.is_harmed |= bool(lost)
        self._has_lost_memory |= bool(trial.store.failure)
        if trial.store.failure or self.is_harmed:
            trial.promises.forget_heat()
            self._subscriber.forgiven_ids.update(trial.raised_ids)
        if lost == "store":
            gassed = trial.keeper.gassed_until_s
            trial.promises.in_doubt.update(gassed)

    def restart(self):
        """The keeper was warned of entries that the disk refused, and makes them again."""
        trial, kept = self._trial, self._trial.store.entries()
        for entry, left_no_trace in self._unsaved:
            if entry not in kept:
                if left_no_trace and isinstance(entry.deed, Seal | Release):
                    trial.promises.untold.add(entry.deed.bin)
                self.lacks_entry_until_s = trial.granary.world.now_s + HOUR_S
                trial.granary.world.after(HOUR_S, trial.keeper.enter_again, entry.deed)
        self._unsaved = []

    def label_a_sniff(self):
        """The page copies it to a file of such a name."""
        self._visits += 1
        trial, seq = self._trial, self._subscriber.last_sniff_seq
        is_recent = seq and trial.broker.is_connected and self._subscriber.last_seq - seq < 5
        if self._visits % LABEL_EVERY_VISITS == 0 and is_recent and not trial.disk.state:
            (folder := site_folder(trial.config.state_dir, "main")).mkdir(
                parents=True, exist_ok=True
            )
            (folder / f"north-Z-{seq}.csv").touch()
            self._labelled_seqs.append(seq)

    def audit(self):
        """At the year's end, when every fault has been over for days."""
        trial, heard = self._trial, self._subscriber
        kept = trial.store.entries()
        lost = [each for each in self._entries if each not in kept]
        require(not lost, "entries are kept", lost)
        losses, drops = heard.told("store_damaged"), heard.told("data_dropped")
        require(self.is_harmed or self._has_lost_memory or not losses, "no loss is made up", losses)
        if self.is_harmed and losses:
            return
        unsent = sum(
            {k["id"]: k["evidence"]["unsent_events"] for k in drops if k["evidence"]}.values()
        )
        require(len(heard.gaps) <= unsent, "a gap is announced", heard.gaps[:9], unsent)
        with contextlib.closing(sqlite3.connect(trial.disk.path)) as db:
            self._audit_store(lambda query: [row[0] for row in db.execute(query)], drops)

    def _audit_store(self, column, drops):
        trial, heard = self._trial, self._subscriber
        seqs = set(column("SELECT seq FROM events"))
        require(max(seqs) == heard.last_seq, "all is delivered", max(seqs), heard.last_seq)
        stored = {(k["id"], k["state"], k["time"]) for k in map(decode, column(ALERTS))}
        told = {
            (each["id"], each["state"], each["time"])
            for each in heard.alerts
            if each["seq"] or not self._has_lost_memory
        }
        require(told <= stored, "alerts are kept", told - stored)
        require(stored <= told or self._has_lost_memory, "alerts are delivered", stored - told)
        curves = column("SELECT seq FROM sniffs WHERE baseline IS NOT NULL")
        require(set(self._labelled_seqs) <= set(curves), "labelled sniffs are kept")
        is_whole = len(seqs) == heard.last_seq and not column("SELECT what FROM dropped")
        require(is_whole or drops, "a drop is announced")
        trial.tally["years with drops"] += bool(drops)
        pages = column("PRAGMA page_count")[0] - column("PRAGMA freelist_count")[0]
        used_mb = pages * column("PRAGMA page_size")[0] / 1e6
        is_within = used_mb <= OVER_LIMIT_SHARE * trial.config.top.store_limit_mb
        is_told = any("store_mb" in each["evidence"] for each in heard.told("disk_low"))
        require(is_within or is_told, "the store is within its bound", used_mb)
