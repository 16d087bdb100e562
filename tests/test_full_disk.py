"""A disk that is full or read-only."""

import contextlib

import pytest

from granaryd.daemon.history.stored import StoredHistory
from granaryd.daemon.lots.deeds import Seal
from granaryd.daemon.store import waiting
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
def test_a_start_on_it_samples_alerts_and_obeys_and_stores_again_later(site, broker, disk, fault):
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
    disk.remount("rw") if fault == "read-only" else disk.free()
    assert heard.wait("system/alert", kind="store_fault", state="cleared")["seq"]
    numbered = list(dict.fromkeys(each["seq"] for each in heard.events() if each["seq"]))
    assert numbered == list(range(1, len(numbered) + 1))
    assert len({each["stream"] for each in heard.events()}) == 1
    stored = StoredHistory(disk.folder)
    eventually(lambda: list(stored.ledger().sealed()) == ["north"])
    assert [each.alert["severity"] for each in stored.episodes()].count("critical") == 1
