"""A disk that is full or read-only."""

import contextlib
import json
import shutil

import pytest

from granaryd.daemon.clock import Clock
from granaryd.daemon.config.load import load_config
from granaryd.daemon.history.stored import StoredHistory
from granaryd.daemon.lots.deeds import Entry, Seal
from granaryd.daemon.lots.ledger import Ledger
from granaryd.daemon.records import Update
from granaryd.daemon.store import waiting
from granaryd.daemon.store.reader import read_past
from granaryd.daemon.store.witness import Spare, read_spare, write_spare
from granaryd.daemon.store.writer import Store
from granaryd.daemon.timekeeper import Timekeeper
from granaryd.daemon.wire.protocol import Swept
from rig.disks import Disk
from rig.programs import eventually, granaryd
from rig.site import smell
from rig.storage import SENSORS, Storage


@pytest.fixture
def disk(tmp_path):
    with contextlib.closing(Disk(tmp_path / "state", "size=8m")) as disk:
        yield disk


def sweep_refused(store, temp_c, goes_live):
    store.store.file.db.execute("PRAGMA query_only = ON")
    swept = Swept("north", dict.fromkeys(SENSORS, temp_c), {})
    assert not store.store.commit(store.monitor.sweep(swept, store._now()))
    if goes_live:
        assert all(b'"seq":null' in payload for _, payload in store.store.take_refused())
    store.store.file.db.execute("PRAGMA query_only = OFF")
    store.time_s += 60


def sent(store):
    return [topic.partition("/")[2] for _, topic, _ in store.store.outbox(0, 999)]


def history(store):
    return [(each["state"], each["seq"]) for each in StoredHistory(store.config.state_dir).alerts()]


def test_an_alert_that_went_out_live_reaches_the_history_and_is_not_sent_again(paper_site):
    store = Storage(paper_site, 60)
    for _ in range(2):
        sweep_refused(store, 42.0, goes_live=True)
    store.read(42)
    assert (sent(store), history(store)) == (["sweep"], [("raised", None)])
    assert store.store.lost_events == 2


def test_what_neither_disk_nor_broker_took_is_numbered_later(paper_site, monkeypatch):
    monkeypatch.setattr(waiting, "MOST_READINGS", 3)
    store = Storage(paper_site, 60)
    for _ in range(10):
        sweep_refused(store, 42.0, goes_live=False)
    store.read(42)
    assert sent(store) == ["alert", "sweep", "sweep", "sweep", "sweep"]
    assert history(store) == [("raised", 1)]
    assert store.store.lost_events == 7


def test_a_fumigation_that_a_full_disk_refused_holds_the_pumps_after_a_restart(paper_site):
    store = Storage(paper_site, air=["ambient_c"])
    store.store.file.db.execute("PRAGMA query_only = ON")
    update = store.monitor.record([Seal(bin="north", days=5)], "tester", store._now())
    assert not store.store.commit(update)
    assert store.restart() == ["store_damaged raised", "fumigation_unknown raised"]


@pytest.mark.parametrize("fault", ["full", "full after a stop", "read-only", "full and new"])
def test_a_start_on_it_samples_alerts_and_obeys_and_stores_again_later(
    site, broker, disk, cli, fault
):
    temps_c = {"A": 42.0, "B": 20.0}
    site.bin("north", "cables", temps_c)
    site.nose("main", "abc", {"north": smell([0.3, 0.1, 0.2])})
    heard, before = broker.subscribe(), None
    if fault != "full and new":
        daemon = site.run()
        before = heard.wait("north/alert")
        daemon.stop() if fault == "full after a stop" else daemon.kill()
    disk.remount("ro") if fault == "read-only" else disk.fill()
    temps_c["B"] = 50.0
    site.run()
    heard.wait("system/alert", kind="store_fault", seq=None)
    alert = heard.wait("north/alert", severity="critical")
    assert alert["id"] == (before or alert)["id"]
    assert heard.wait("north/sniff", seq=None)["samples"]
    refusal = granaryd("fumigation", "start", "north", "--config", site.folder / "granaryd.toml")
    assert "CUT THE POWER" in refusal.stderr
    assert "GOES ON" in cli("fumigation", "list", "--config", site.folder / "granaryd.toml").out
    if before:
        assert cli("backup", site.folder / "copy.zip", "--config", site.write()).status == 0
    disk.remount("rw") if fault == "read-only" else disk.free()
    assert heard.wait("system/alert", kind="store_fault", state="cleared")["seq"]
    numbered = list(dict.fromkeys(each["seq"] for each in heard.events() if each["seq"]))
    assert numbered == list(range(1, len(numbered) + 1))
    assert len({each["stream"] for each in heard.events()}) == 1
    stored = StoredHistory(disk.folder)
    eventually(lambda: list(stored.ledger().sealed()) == ["north"])
    assert [each.alert["severity"] for each in stored.episodes()].count("critical") == 1


def test_the_spare_ledger_grows_on_a_full_disk(disk):
    entries = [Entry(n, 0, True, "tester", Seal(bin="north", days=n)) for n in (1, 2)]
    assert write_spare(disk.folder, Spare(entries[:1]))
    disk.fill()
    assert write_spare(disk.folder, Spare(entries))
    assert read_spare(disk.folder).entries == entries


def test_a_reboot_on_a_read_only_disk_holds_the_pumps(paper_site, disk):
    paper_site.bin("north", "cables", {"A": 20.0})
    paper_site.nose("main", "abc", {"north": smell([0.3, 0.1, 0.2])})
    config, clock = load_config(paper_site.write()), Clock()
    with contextlib.closing(Store(config)) as store:
        store.commit(Update(memory=Timekeeper({}, clock.now(), clock.boot_id).saved(0)))
    disk.remount("ro")
    for boot_id, held in ((clock.boot_id, []), ("a later boot", ["north"])):
        clock.boot_id = boot_id
        with contextlib.closing(Store(config, clock)) as store:
            assert list(Ledger(store.entries()).doubts) == held


def test_a_fumigation_that_only_the_broker_remembers_holds_the_pump(site, broker):
    site.bin("north", "cables", {"A": 20.0})
    site.nose("main", "abc", {"north": smell([0.3, 0.1, 0.2])}, warm_up_s=600)
    heard, config = broker.subscribe(), site.write()
    granaryd("fumigation", "start", "north", "--config", config, check=True)
    daemon = site.run()
    notice = heard.wait("north/alert", kind="fumigation")
    daemon.stop()
    shutil.rmtree(site.folder / "state")
    daemon = site.run()
    heard.wait("north/alert", kind="fumigation_unknown")
    granaryd("fumigation", "none", "north", "--config", config, check=True)
    daemon.stop()
    broker.publish(f"granaryd/test/north/active/{notice['id']}", json.dumps(notice), "-r")
    site.run()
    eventually(lambda: heard.payloads(f"north/active/{notice['id']}").count(None) == 2)
    heard.wait_more("north/sweep", 1)
    assert heard.told().count("fumigation_unknown raised") == 1


def test_commands_on_a_full_disk_read_the_store_and_leave_no_false_loss(paper_site, disk, cli):
    paper_site.bin("north", "cables", {"A": 20.0})
    config = "--config", paper_site.write()
    assert cli("fumigation", "start", "north", *config).status == 0
    disk.fill()
    assert "Nothing was entered" in cli("fumigation", "end", "north", *config).err
    assert "GOES ON" in cli("fumigation", "list", *config).out
    assert cli("backup", paper_site.folder / "copy.zip", *config).status == 0
    assert read_past(disk.folder).loss is None
