"""The real publisher and store against a Mosquitto that fails in each way, with shortened waits."""

import contextlib
import logging
import os
import signal
import sqlite3
import threading
import tracemalloc

import pytest

from granaryd.cli.demo.broker import embedded_broker
from granaryd.daemon.mqtt import dialling, dispatch, link, size_limit
from granaryd.daemon.records import Event, Update
from rig.network import Relay
from rig.outpost import Outpost, closing_all, hasten

VERSIONS = pytest.mark.parametrize("only_311", [False, True], ids=["5", "3.1.1"])


@pytest.fixture
def stage(monkeypatch):
    hasten(monkeypatch)
    with closing_all() as keep:
        yield keep


@pytest.fixture
def behind_relay(site, broker, stage):
    def build(only_311=False, **keys):
        relay = stage(Relay(broker.port, only_311))
        site.sections["mqtt"] |= {"url": relay.url, "home_assistant_prefix": ""} | keys
        site.bin("north", "cables", {"A": 20.0})
        return relay, stage(Outpost(site.write()))

    return build


def assert_all_arrive(outpost, heard, count):
    """Repeats are allowed, but none may overtake another."""
    outpost.await_drained()
    outpost.run_until(lambda: count in [each["seq"] for each in heard.events()])
    assert list(dict.fromkeys(each["seq"] for each in heard.events())) == [*range(1, count + 1)]


@VERSIONS
def test_a_backlog_with_gaps_follows_what_is_open_now(behind_relay, broker, only_311):
    _, outpost = behind_relay(only_311)
    outpost.raise_alerts(600)
    with contextlib.closing(sqlite3.connect(outpost.config.state_dir / "store.sqlite")) as db, db:
        db.execute("DELETE FROM outbox WHERE seq BETWEEN 100 AND 399")
    outpost.apply(Update(retained={"north/state": {}, "north/active/a": {}}))
    heard = broker.subscribe()
    outpost.start().await_drained()
    heard.wait("north/alert", seq=600)
    assert [each.topic for each in heard.messages[:3]] == [
        "north/active/a",
        "north/state",
        "status",
    ]
    assert [each["seq"] for each in heard.events()] == [*range(1, 100), *range(400, 601)]


@pytest.mark.parametrize(
    "fault, words",
    [
        ("black hole", "does not answer"),
        ("no acks", "acknowledged nothing"),
        ("stop", "does not answer"),
    ],
)
def test_a_hang_is_named_and_outlived(behind_relay, broker, fault, words):
    relay, outpost = behind_relay()
    heard = broker.subscribe()
    outpost.start().await_drained()
    relay.fault = fault
    os.kill(broker.pid, signal.SIGSTOP if fault == "stop" else signal.SIGCONT)
    try:
        outpost.raise_alerts(5)
        assert "restart it" in outpost.await_trouble("acknowledged nothing")
        outpost.await_trouble(words)
        assert outpost.store.outbox_depth() == 5
    finally:
        os.kill(broker.pid, signal.SIGCONT)
    relay.fault = None
    assert_all_arrive(outpost, heard, 5)
    assert relay.has_v5


def test_an_idle_connection_that_is_silently_dropped_is_noticed(behind_relay, monkeypatch):
    monkeypatch.setattr(dialling, "KEEPALIVE_S", 1)
    relay, outpost = behind_relay()
    outpost.start().await_drained()
    outpost.run_for(0.1)
    relay.fault = "black hole"
    outpost.await_trouble("stopped answering")


def test_nothing_piles_up_behind_a_hung_broker_and_live_alerts_survive(
    behind_relay, broker, monkeypatch
):
    monkeypatch.setattr(dispatch, "MOST_UNSETTLED", 50)
    monkeypatch.setattr(link, "ACKNOWLEDGE_S", 60)
    relay, outpost = behind_relay()
    heard = broker.subscribe()
    outpost.start().await_drained()
    relay.fault = "black hole"
    outpost.store.file.db.execute("PRAGMA query_only = ON")

    def produce(numbers, kind="sweep"):
        for number in numbers:
            payload = {"number": number, "filler": "x" * 500}
            update = Update([Event("north", kind, outpost.now(), payload)], {"health": payload})
            outpost.publisher.publish(update, outpost.store.commit(update))
        return tracemalloc.get_traced_memory()[0]

    produce([0], "alert")
    tracemalloc.start()
    try:
        early, late = produce(range(600)), produce(range(600, 2000))
    finally:
        tracemalloc.stop()
    assert late - early < 200_000  # of the 1,500,000 that were published
    relay.fault = None
    monkeypatch.setattr(link, "ACKNOWLEDGE_S", 1)
    outpost.await_drained()
    assert heard.wait("north/alert")["seq"] is None
    assert heard.wait("north/sweep", number=1999)
    assert broker.retained()["health"]["number"] == 1999


@VERSIONS
@pytest.mark.parametrize("denied", ["#", "south/alert"])
def test_what_an_acl_denies_stays_in_the_outbox(behind_relay, broker, site, only_311, denied):
    allow = "topic readwrite rig/#\ntopic readwrite granaryd/#\n"
    (acl := site.folder / "acl").write_text(f"{allow}topic deny granaryd/test/{denied}\n")
    heard = broker.restart(f"acl_file {acl}\n").subscribe()
    _, outpost = behind_relay(only_311)
    for name in ("north", "south", "north"):
        outpost.raise_alerts(2, name)
    is_heard_back = only_311 and denied != "#"
    outpost.start().await_trouble("does not pass it on" if is_heard_back else "access rules")
    outpost.run_for(0.2)
    assert outpost.store.outbox_depth() == (6 if denied == "#" else 4)
    acl.write_text(allow)
    os.kill(broker.pid, signal.SIGHUP)
    assert_all_arrive(outpost, heard, 6)


def test_a_broker_that_acknowledges_and_drops_is_found_out(behind_relay, broker):
    relay, outpost = behind_relay(only_311=True)
    heard = broker.subscribe()
    outpost.raise_alerts(2)
    outpost.start().await_drained()
    relay.fault, connections = "swallow", relay.connections
    outpost.raise_alerts(3)
    outpost.await_trouble("acknowledges granaryd/test/north/alert, but does not pass it on")
    assert outpost.store.outbox_depth() == 3
    relay.fault = None
    assert_all_arrive(outpost, heard, 5)
    assert relay.connections == connections


@VERSIONS
@pytest.mark.parametrize("setting", ["max_packet_size", "message_size_limit"])
def test_an_oversize_event_waits_while_open_alerts_get_through(
    behind_relay, broker, monkeypatch, only_311, setting
):
    monkeypatch.setattr(size_limit, "FIRST_HOLD_S", 1.0)
    usual = broker.settings
    heard = broker.restart(f"{setting} 2000\n").subscribe("-c", "-i", "keeper")
    _, outpost = behind_relay(only_311)
    for size in (1000, 3000, 10):
        outpost.raise_alerts(size=size)
    assert "granaryd/test/north/alert" in outpost.start().await_trouble(" bytes")
    outpost.apply(Update(retained={"north/active/b": {}}))
    outpost.run_until(lambda: heard.payloads("north/active/b"))
    assert [each[0] for each in outpost.store.outbox(0, 9)] == [2, 3]
    broker.settings = usual
    broker.restart()
    assert_all_arrive(outpost, heard, 3)


def test_a_second_daemon_with_the_same_id_is_named(behind_relay, site, stage):
    _, outpost = behind_relay()
    site.top["state_dir"] = "other"
    twin = stage(Outpost(site.write(), outpost.inbox)).start()
    publishers = outpost.start().publisher, twin.publisher
    outpost.run_until(lambda: all("own id" in str(each.trouble) for each in publishers))
    twin.publisher.close()
    outpost.await_drained()


def test_a_flapping_broker_floods_no_journal_and_leaks_nothing(behind_relay, caplog):
    caplog.set_level(logging.INFO)
    relay, outpost = behind_relay()
    outpost.start().await_drained()
    threads = threading.active_count()
    relay.fault = "hang up"
    outpost.raise_alerts()
    outpost.run_until(lambda: relay.connections > 25)
    assert "keeps hanging up" in outpost.publisher.trouble
    relay.fault = None
    outpost.await_drained()
    assert len(caplog.messages) <= 5
    assert caplog.messages[-1].startswith("Connected")
    assert threading.active_count() <= threads
    for number in range(200):  # nor does one that is well in between
        outpost.publisher.trouble_changed(f"trouble {number}" if number % 2 else None)
    assert len(caplog.messages) <= 14


def test_a_disk_that_cannot_confirm_causes_no_repeat(behind_relay, broker, monkeypatch):
    relay, outpost = behind_relay()
    confirms, heard = [], broker.subscribe()
    monkeypatch.setattr(outpost.store, "confirm", lambda *given: confirms.append(given[0]))
    outpost.raise_alerts(5)
    outpost.start().run_until(lambda: confirms)
    relay.inject(b"\x00\x00")
    outpost.run_until(lambda: len(heard.payloads("status")) == 3)
    outpost.run_for(0.3)
    assert ([each["seq"] for each in heard.events()], confirms) == ([1, 2, 3, 4, 5], [5])


def test_amqtt_which_leaves_mqtt_5_unanswered_gets_all(paper_site, stage):
    with embedded_broker() as url:
        paper_site.sections["mqtt"]["url"] = url
        paper_site.bin("north", "cables", {"A": 20.0})
        with contextlib.closing(Outpost(paper_site.write())) as outpost:
            outpost.raise_alerts(30)
            outpost.start().await_drained()
            assert outpost.store.outbox_depth() == 0
