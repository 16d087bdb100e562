"""The store's bound: what goes, in which order, and what is said."""

import shutil

import pytest

from granaryd.daemon.history.stored import StoredHistory
from granaryd.daemon.reports.lot import lot_report
from granaryd.daemon.samples.folder import Folder
from granaryd.daemon.samples.site_folder import site_folder
from granaryd.daemon.samples.stored import IS_DROPPED, Selection, StoredSniffs
from granaryd.daemon.upkeep import Upkeep
from rig.site import smell
from rig.storage import DAY_S, HOUR_S, MIDNIGHT_S, SENSORS, Storage

FILLER = "CREATE TABLE filler AS SELECT zeroblob(750000)"  # so that the least limit is soon met
SMELL = [0.3, 0.1, 0.2, 0.3, 0.1, 0.2, 0.3, 0.1]


class Kept(Storage):
    """With no broker, so that the outbox grows too."""

    def __init__(self, site, limit_mb):
        site.top["store_limit_mb"] = limit_mb
        site.nose("main", "abcdefgh", {"north": smell(SMELL)})
        super().__init__(site, 2 * HOUR_S, nose="main", sample=["main-relays:1"])
        self.upkeep = Upkeep(self.store, lambda action: action(), float("inf"))
        self.largest_bytes = 0

    def live(self, days, temp_c=20.0):
        for _ in range(days):
            self.hold(1, temp_c)
            self.keep_up()
            self.sniff(SMELL, samples=400)
            self.keep_up()
            (pages,) = self.store.file.query("PRAGMA page_count")[0]
            self.largest_bytes = max(self.largest_bytes, 4096 * pages)

    def keep_up(self):
        while True:
            verdicts, dropped = self.upkeep.go_round(self.config, self.time_s, None)
            update = self.monitor.keep_up(verdicts, self._now())
            update.dropped = dropped
            self._commit(update)
            if self.upkeep.due_s > self.time_s + 1:
                return

    def drops(self):
        told = (each for each in self.alerts if each["kind"] == "data_dropped")
        return [each["evidence"] for each in told if each["state"] != "cleared"]


@pytest.fixture
def kept(paper_site):
    return Kept(paper_site, limit_mb=2)


def test_curves_go_first_then_sweeps_and_the_record_stays(kept, cli):
    kept.load("other")
    kept.live(2, 42)
    sniffs = StoredSniffs(kept.config.state_dir)
    labelled, plain = sniffs.select(Selection())
    folder = Folder(site_folder(kept.config.state_dir, "main"), labelled.method("test"))
    folder.add([sniffs.entry(labelled, kept.config)], "sound", "one")
    while not kept.drops():
        kept.live(1)
    assert list(kept.drops()[0]) == ["curves_through", "unsent_events", "last_drop"]
    assert sniffs.one(plain.seq).problems == [IS_DROPPED]
    assert StoredHistory(kept.config.state_dir).count("north", "sweep", 0, MIDNIGHT_S + DAY_S) == 12
    while sum("readings_through" in each for each in kept.drops()) < 15:
        kept.live(1)

    history = StoredHistory(kept.config.state_dir)
    assert kept.largest_bytes <= 2 * 10**6
    assert history.swept_from_s > MIDNIGHT_S + 10 * DAY_S
    assert (sniffs.one(labelled.seq).problems, sniffs.one(plain.seq)) == ([], None)
    assert not sniffs.latest("north", kept.now_s + 1, 1)[0].problems
    assert len(list(history.alerts())) == sum(each["state"] != "repeated" for each in kept.alerts)
    outbox = kept.store.outbox(0, 10**6)
    assert sum(topic.endswith("alert") for _, topic, _ in outbox) == len(kept.alerts)
    assert kept.store.outbox_depth() == len(outbox)

    assert history.span_s("north")[0] == MIDNIGHT_S
    assert history.series("north", SENSORS, MIDNIGHT_S, MIDNIGHT_S + DAY_S, 100).high.max() == 42
    report = lot_report(kept.config, history, "one", kept.now_s)
    assert "only each day" in report
    assert "No sensor in the grain was read" not in report
    options = "--config", kept.config.path, "--out"
    assert (
        "has dropped sweeps" in cli("export", "readings", *options, kept.site.folder / "a.csv").out
    )
    assert cli("export", "sniffs", "--labelled", *options, kept.site.folder / "a.zip").status == 0
    kept.wait(1)
    kept.keep_up()
    assert kept.drops()[-1]["unsent_events"] == outbox[-1][0] - len(outbox)


def test_a_filling_disk_is_told_and_stops_the_store_from_growing(paper_site, monkeypatch):
    kept = Kept(paper_site, limit_mb=4000)
    kept.live(30)
    assert kept.alerts == []
    usage = shutil.disk_usage(paper_site.folder)._replace(free=10**6)
    monkeypatch.setattr("shutil.disk_usage", lambda _: usage)
    before_bytes = kept.largest_bytes
    kept.live(20)
    assert [each["kind"] for each in kept.alerts[:2]] == ["data_dropped", "disk_low"]
    assert kept.largest_bytes < 1.2 * before_bytes
    monkeypatch.undo()
    kept.live(9)
    assert kept.monitor.open_alerts() == []


def test_a_tiny_store_tells_of_each_kind_that_it_drops_once(paper_site):
    kept, reaches = Kept(paper_site, limit_mb=1), set()
    kept.store.file.db.execute(FILLER)
    for _ in range(30):
        kept.live(1)
        kept.store.confirm(10**9, ())
        for alert in kept.monitor.open_alerts():
            kept._commit(kept.monitor.acknowledge(alert["id"], kept._now())[1])
            reaches.add(alert["evidence"].get("readings_through"))
    told = [each["state"] for each in kept.alerts if each["state"] != "acknowledged"]
    assert len(reaches) > 5 and told == ["raised", "escalated"]


def test_nothing_is_deleted_while_the_labels_cannot_be_read(paper_site):
    kept = Kept(paper_site, limit_mb=1)
    kept.store.file.db.execute(FILLER)
    (folder := site_folder(kept.config.state_dir, "main")).parent.mkdir()
    folder.symlink_to(folder)  # even root cannot read a loop
    kept.live(12)
    sniffs = StoredSniffs(kept.config.state_dir).select(Selection())
    assert [each.problems for each in sniffs] == [[]] * 12
    assert [each["kind"] for each in kept.alerts] == ["data_dropped", "disk_low"]


def test_a_failed_backup_is_told_once_until_one_succeeds(kept, cli, tmp_path, monkeypatch):
    def back_up():
        status = cli("backup", tmp_path / "stick/a.zip", "--config", kept.config.path).status
        kept.live(1)
        return status, [f"{each['kind']} {each['state']}" for each in kept.alerts]

    monkeypatch.setattr("signal.signal", lambda *_: None)
    kept.live(1)
    assert kept.alerts == []
    assert back_up() == (2, ["backup_failed raised"])
    assert kept.alerts[0]["severity"] == "warning" and "is mounted" in kept.alerts[0]["message"]
    assert back_up() == (2, ["backup_failed raised"])
    (tmp_path / "stick").mkdir()
    assert back_up() == (0, ["backup_failed raised", "backup_failed cleared"])
