"""A store that is damaged, lost or behind what was published."""

import contextlib
import random
import shutil
import sqlite3

import pytest

from granaryd.daemon.errors import InputError
from granaryd.daemon.history.stored import StoredHistory
from granaryd.daemon.lots.checks import LedgerError
from granaryd.daemon.lots.deeds import Confirm, Lost, Move, Note, Release, Result, Seal
from granaryd.daemon.lots.ledger import mend
from granaryd.daemon.lots.site_rules import unpumped_bins
from granaryd.daemon.store import salvage, scrub
from granaryd.daemon.store.reader import read_ledger, read_sure_ledger
from granaryd.daemon.store.writer import Store
from rig.disks import PAGE_BYTES, overwrite, pages_of, zero_pages
from rig.old_formats import downgrade
from rig.programs import eventually, granaryd
from rig.site import smell
from rig.storage import HOUR_S, MIDNIGHT_S, Storage

SWEEPS = 240
TOLD = ["store_damaged raised", "fumigation_unknown raised"]


class Stopped(Storage):
    """Ten days of a lot that is too hot, after a clean stop."""

    def __init__(self, site):
        super().__init__(site, HOUR_S, air=["ambient_c"])
        self.load("other")
        self.hold(10, 42, ambient_c=10.0)
        self.enter(Result(lot="one", moisture_pct=13.5))
        self.folder, self.path = self.config.state_dir, self.store.file.path
        self.stream, self.last_seq = self.store.stream, self.store.outbox(0, 999)[-1][0]
        self.entries = self.store.entries()
        self.store.close()

    def sweeps(self):
        return sum(len(each.times_s) for each in StoredHistory(self.folder).sweeps("north"))

    def unpumped(self):
        return unpumped_bins(self.monitor.ledger, self.config, self.now_s)

    def assert_resumes(self):
        """As each loss must leave it."""
        assert self.store.stream != self.stream
        assert self.store.entries()[: len(self.entries)] == self.entries
        assert self.unpumped() == {"north"}
        self.hold(2, 42, ambient_c=10.0)
        assert self.store.outbox(self.last_seq, 1)[0][2].count(self.store.stream.encode()) == 1
        assert self.store.file.query("PRAGMA integrity_check") == [("ok",)]
        is_open = {each["id"] for each in self.monitor.open_alerts()}
        episodes = StoredHistory(self.folder).episodes()
        assert {each.alert["id"] for each in episodes if not each.cleared_s} <= is_open
        assert "over_temperature" in [each["kind"] for each in self.monitor.open_alerts()]
        stream = self.store.stream
        assert (self.restart(), self.store.stream) == ([], stream)


@pytest.fixture
def stopped(paper_site):
    return Stopped(paper_site)


def scrubbed(path):
    found = []
    scrub.start_scrub(path, found.append).join()
    return found


def test_a_lost_header_is_set_aside_whole_and_all_else_is_saved(stopped):
    zero_pages(stopped.path, 1)
    damaged = stopped.path.read_bytes()
    with pytest.raises(InputError, match="may lack a fumigation"):
        read_sure_ledger(stopped.folder)
    assert stopped.restart() == TOLD
    assert (stopped.folder / "damaged/1/store.sqlite").read_bytes() == damaged
    assert stopped.sweeps() == SWEEPS
    stopped.assert_resumes()


@pytest.mark.parametrize("table", ["ledger", "memory", "layouts", "stream", "retained"])
def test_what_a_start_reads_is_checked_and_the_ledger_has_a_spare(stopped, table):
    zero_pages(stopped.path, *pages_of(stopped.path, table))
    assert set(TOLD) <= set(stopped.restart())
    assert stopped.sweeps() == SWEEPS
    stopped.assert_resumes()


def test_one_changed_digit_of_a_result_is_noticed(stopped):
    stopped.path.write_bytes(stopped.path.read_bytes().replace(b'pct":13.5', b'pct":18.5'))
    assert stopped.restart() == TOLD
    stopped.assert_resumes()


def test_damage_deep_in_the_past_is_found_by_the_scrub_and_costs_only_its_page(stopped):
    leaves = pages_of(stopped.path, "sweeps")
    zero_pages(stopped.path, leaves[1])
    assert stopped.restart() == []
    (stopped.store.file.damage,) = scrubbed(stopped.path)
    assert stopped.store.mend()
    assert stopped.restart() == TOLD
    assert stopped.alerts[-2]["evidence"]["incomplete"] == ["readings"]
    assert SWEEPS - PAGE_BYTES // 45 < stopped.sweeps() < SWEEPS
    stopped.assert_resumes()


@pytest.mark.parametrize("fate", ["deleted", "emptied", "cut short", "noise"])
def test_a_lost_file_is_no_new_store(stopped, fate):
    content = stopped.path.read_bytes()
    stopped.path.unlink()
    left = {"emptied": b"", "cut short": content[: len(content) * 9 // 10]}
    left["noise"] = random.Random(1).randbytes(len(content))
    if fate in left:
        stopped.path.write_bytes(left[fate])
    assert set(TOLD) <= set(stopped.restart())
    assert (stopped.sweeps() > 0) == (fate == "cut short")
    stopped.assert_resumes()


def test_a_store_that_has_slipped_back_reuses_no_seq(stopped):
    earlier = stopped.path.read_bytes()
    stopped.restart()
    stopped.hold(1, 42, ambient_c=10.0)
    stopped.enter(Note(lot="one", note="in the log that is lost"))
    stopped.entries, stopped.last_seq = stopped.store.entries(), stopped.last_seq + 24
    stopped.store.close()
    stopped.path.write_bytes(earlier)
    assert stopped.restart() == TOLD
    assert "lacks its last" in stopped.alerts[-2]["message"]
    stopped.assert_resumes()


def test_a_damaged_store_of_an_older_format_is_salvaged(stopped):
    downgrade(stopped.folder, 3)
    for name in ("store.mark", "spare.json"):
        (stopped.folder / name).unlink()
    zero_pages(stopped.path, *pages_of(stopped.path, "retained"))
    assert stopped.restart() == TOLD
    assert stopped.sweeps() == SWEEPS
    stopped.assert_resumes()


def test_random_damage_never_stops_the_monitor(stopped, tmp_path):
    sound, draw = shutil.copytree(stopped.folder, tmp_path / "sound"), random.Random(8)
    for _ in range(12):
        shutil.rmtree(stopped.folder)
        shutil.copytree(sound, stopped.folder)
        for _ in range(draw.choice([1, 3, 30])):
            at = draw.randrange(1, stopped.path.stat().st_size // 512) * 512
            overwrite(stopped.path, at, draw.choice([bytes(512), draw.randbytes(512)]))
        stopped.restart()
        stopped.store.file.damage = next(iter(scrubbed(stopped.path)), None)
        assert stopped.store.mend()
        stopped.restart()
        stopped.hold(1.1, 42, ambient_c=10.0)
        assert stopped.store.entries()[:2] == stopped.entries
        stopped.store.close()


def test_a_salvage_copies_and_syncs_in_strides_and_tells_of_each(stopped, monkeypatch):
    monkeypatch.setattr(salvage, "STRIDE_BYTES", PAGE_BYTES)
    monkeypatch.setattr(salvage, "_sync", (synced := []).append)
    zero_pages(stopped.path, 1)
    pages, told = stopped.path.stat().st_size // PAGE_BYTES, []
    Store(stopped.config, progress=lambda: told.append(None)).close()
    assert len(told) > pages and len(synced) > 1


def test_a_salvage_that_is_cut_short_is_ended_by_the_next_start(stopped, monkeypatch):
    zero_pages(stopped.path, 1)
    syncs = iter(range(2))
    with monkeypatch.context() as patch, contextlib.suppress(StopIteration):
        patch.setattr(salvage, "sync_folder", lambda _: next(syncs))
        stopped.restart()
    assert not stopped.path.exists()
    assert stopped.restart() == TOLD
    assert stopped.sweeps() == SWEEPS


@pytest.mark.parametrize(
    ("answer", "hours_held"),
    [(Confirm(bin="north"), 0), (Release(bin="north"), 24), (Seal(bin="north", days=1), None)],
)
def test_only_a_persons_answer_lifts_the_hold(stopped, answer, hours_held):
    stopped.path.unlink()
    stopped.restart()
    stopped.read(20, ambient_c=0.0, ambient_rh_pct=60.0)
    assert stopped.latest("advice/aeration")["run"] is False
    for alert in stopped.monitor.open_alerts():
        stopped._commit(stopped.monitor.acknowledge(alert["id"], stopped._now())[1])
    assert [each["kind"] for each in stopped.monitor.open_alerts()] == ["fumigation_unknown"]
    assert stopped.unpumped() == {"north"}
    assert "fumigation_unknown cleared" in stopped.enter(answer)
    assert bool(stopped.unpumped()) == (hours_held != 0)
    stopped.wait(1.01)
    assert bool(stopped.unpumped()) == (hours_held is None)
    with pytest.raises(LedgerError):
        stopped.enter(Confirm(bin="north"))


def test_an_entry_that_rests_on_a_lost_one_is_lost_too_and_numbers_stand(stopped):
    stopped.restart()
    stopped.enter(Seal(bin="north", days=3))
    _, result, seal = stopped.store.entries()
    assert [each.deed for each in mend([result, seal])] == [Lost(), Lost(), seal.deed]


def test_the_daemon_salvages_as_it_runs_and_pumps_only_once_it_is_told(site, broker):
    site.bin("north", "cables", {"A": 42.0})
    nose = site.nose("main", "abc", {"north": smell([0.3, 0.1, 0.2])})
    heard, path = broker.subscribe(), site.folder / "state" / "store.sqlite"
    daemon = site.run()
    before = heard.wait("north/alert")
    daemon.stop()
    zero_pages(path, *pages_of(path, "sweeps"))  # which no start reads
    site.run()
    assert "damaged/1" in heard.wait("system/alert", kind="store_damaged")["message"]
    heard.wait("north/alert", kind="fumigation_unknown")
    assert heard.wait_more("north/sweep", 4)["stream"] != before["stream"]
    assert not [each for each in heard.events("sniff") if each["stream"] != before["stream"]]
    assert 1 not in nose.pumps_on()
    assert heard.told().count("over_temperature raised") == 1
    assert "store_fault raised" not in heard.told()
    granaryd("fumigation", "none", "north", "--config", site.write(), check=True)
    eventually(lambda: 1 in nose.pumps_on())


def test_a_lost_log_shows_in_the_spare_when_the_mark_is_torn_too(stopped):
    earlier = stopped.path.read_bytes()
    stopped.restart()
    stopped.enter(Seal(bin="north", days=3))
    stopped.store.close()
    stopped.path.write_bytes(earlier)
    overwrite(stopped.folder / "store.mark", 40, b"9")
    assert stopped.restart() == ["store_damaged raised", "fumigation raised"]


@pytest.mark.parametrize(
    "garbling",
    [
        "UPDATE outbox SET topic = 'north+sweep' WHERE seq = 9",
        "UPDATE alerts SET json = replace(json, '\"id\"', '\"ie\"')",
        "UPDATE sweeps SET packed = 'text' WHERE seq = 9",
    ],
)
def test_a_row_that_sqlite_finds_sound_and_we_cannot_use_is_salvaged_away(stopped, garbling):
    with contextlib.closing(sqlite3.connect(stopped.path)) as db, db:
        db.execute(garbling)
    stopped.restart()
    assert all("+" not in topic for _, topic, _ in stopped.store.outbox(0, 999))
    (stopped.store.file.damage,) = scrubbed(stopped.path)
    assert stopped.store.mend()
    assert stopped.restart() == TOLD
    assert scrubbed(stopped.path) == []
    stopped.assert_resumes()


def test_a_salvage_without_room_keeps_the_alerts_and_the_latest_readings(stopped, monkeypatch):
    zero_pages(stopped.path, *pages_of(stopped.path, "retained"))
    with pytest.raises(InputError, match="is damaged"):
        read_ledger(stopped.folder)
    usage = shutil.disk_usage(stopped.folder)._replace(free=stopped.path.stat().st_size // 2)
    monkeypatch.setattr(shutil, "disk_usage", lambda _: usage)
    assert stopped.restart() == TOLD
    assert 0.3 * SWEEPS < stopped.sweeps() < 0.5 * SWEEPS
    assert stopped.store.outbox(0, 1)[0][1] == "north/alert"
    assert StoredHistory(stopped.folder).was_swept("north", MIDNIGHT_S, MIDNIGHT_S + HOUR_S)


def test_a_salvage_that_the_disk_refuses_still_holds_the_pumps_after_a_restart(stopped):
    stopped.restart()
    (stopped.folder / "store.draft").mkdir()
    stopped.store.file.damage = "as the scrub found"
    assert not stopped.store.mend()
    assert stopped.restart() == TOLD


@pytest.mark.parametrize("names", ["store.sqlite*", "*-wal"])
def test_a_file_that_is_deleted_under_the_daemon_is_saved_whole(stopped, names):
    stopped.restart()
    stopped.hold(1, 42, ambient_c=10.0)
    for path in stopped.folder.glob(names):
        path.unlink()
    stopped.store.file.look_for_itself()
    assert stopped.store.mend()
    assert stopped.restart() == TOLD
    assert stopped.sweeps() == SWEEPS + 24
    stopped.last_seq += 24
    stopped.assert_resumes()


def test_a_restore_forgets_no_fumigation_of_the_store_that_it_replaces(stopped, cli):
    options = stopped.site.folder / "copy.zip", "--config", stopped.config.path
    assert cli("backup", *options).status == 0
    assert cli("fumigation", "start", "north", *options[1:]).status == 0
    said = cli("restore", "--force", *options).out
    assert "UNDER FUMIGATION: north" in said and "fumigation none" not in said
    assert list(read_ledger(stopped.folder).sealed()) == ["north"]


def test_a_log_that_is_lost_just_after_a_salvage_frees_no_seq(stopped):
    zero_pages(stopped.path, 1)
    Store(stopped.config).close()  # its alert is still to be raised
    salvaged = stopped.path.read_bytes()
    stopped.restart()
    stopped.stream, stopped.last_seq = stopped.store.stream, stopped.last_seq + len(TOLD)
    stopped.store.close()
    stopped.path.write_bytes(salvaged)
    stopped.restart()
    stopped.assert_resumes()


def test_a_log_that_is_lost_with_a_new_stream_in_it_costs_no_entry(stopped):
    earlier = stopped.path.read_bytes()
    for _ in range(2):
        stopped.restart()
        stopped.enter(Note(lot="one", note="in the log that is lost"))
        stopped.read(42, ambient_c=10.0)
        stopped.entries, stopped.last_seq = (
            stopped.store.entries(),
            stopped.store.file.past.last_seq,
        )
        stopped.store.close()
        stopped.path.write_bytes(earlier)
    stopped.restart()
    stopped.assert_resumes()


def test_grain_that_may_be_under_gas_cannot_be_moved(stopped):
    stopped.path.unlink()
    stopped.restart()
    with pytest.raises(LedgerError, match="may be under fumigation"):
        stopped.enter(Move(lot="one", bin="north"))
