"""Faults that other projects met with MQTT in the field."""

import json

from granaryd.daemon.mqtt import link
from granaryd.daemon.records import time_of
from granaryd.daemon.store.reader import StoreReader
from rig.network import Relay
from rig.outpost import Outpost, closing_all, hasten
from rig.programs import eventually

BAD_UTF_8_TOPIC = b"\x30\x05\x00\x02\xff\xfe\x00"
NO_SUCH_PACKET = b"\xf0\x01\xff"


def test_an_exception_in_a_callback_does_not_silence_mqtt(site, broker, monkeypatch):
    hasten(monkeypatch)
    usual = link.Link._heard
    monkeypatch.setattr(
        link.Link, "_heard", lambda k, m: 1 / 0 if m.payload == b"!" else usual(k, m)
    )
    site.bin("north", "cables", {"A": 20.0})
    heard = broker.subscribe()
    with closing_all() as keep:
        site.sections["mqtt"]["url"] = (relay := keep(Relay(broker.port))).url
        outpost = keep(Outpost(site.write())).start()
        outpost.raise_alerts()
        outpost.await_drained()
        broker.publish("homeassistant/status", "!")
        outpost.await_trouble("ZeroDivisionError")
        for seq, packet in enumerate([BAD_UTF_8_TOPIC, NO_SUCH_PACKET], 2):
            outpost.await_drained()
            relay.inject(packet)
            outpost.raise_alerts()
            outpost.await_drained()
            heard.wait("north/alert", seq=seq)


def test_twelve_values_outlast_an_outage_and_a_restart_and_home_assistant_is_told_again(
    site, broker
):
    values_c = iter(range(1, 1000))

    class Rising(dict):
        def __getitem__(self, _sensor):
            return next(values_c)

    for name in ("a", "b", "c", "d"):
        site.bin(name, "cables", Rising(A=None))
    keeper = "-c", "-i", "keeper", "-t", "homeassistant/device/#"
    broker.subscribe(*keeper).stop()
    broker.stop()

    def stored_times_s():
        query = "SELECT utc_s FROM events WHERE kind = 'sweep' ORDER BY seq"
        return [each for (each,) in StoreReader(site.folder / "state").query(query)]

    daemon = site.run()
    eventually(lambda: "cannot be reached" in daemon.log_path.read_text())
    eventually(lambda: len(stored_times_s()) >= 12)
    assert daemon.stop() == 0
    times_s = stored_times_s()[:12]
    site.run()
    eventually(lambda: daemon.log_path.read_text().count("cannot be reached") == 2)
    heard = broker.start().subscribe(*keeper)
    eventually(lambda: len(heard.events("sweep")) >= 12)
    sweeps = heard.events("sweep")[:12]
    assert sorted(each["temps_c"]["A"] for each in sweeps) == list(range(1, 13))
    assert all(
        abs(time_of(k["time"]) - at_s) < 0.002 for k, at_s in zip(sweeps, times_s, strict=True)
    )

    device = "granaryd_test_BIN_system"
    heard.wait(f"{device}/config")
    broker.publish("homeassistant/status", "online")
    heard.wait(f"{device}/config", 2)
    heard.wait_more(f"{device}/state", 1)
    assert broker.retained()["status"] == "online"


def test_a_retained_command_is_ignored_and_logged(site, broker):
    site.bin("north", "cables", {"A": 20.0})
    site.sections["mqtt"] |= {"commands": True}

    def send(command_id, *options):
        command = json.dumps({"id": command_id, "do": "test-alert"})
        broker.publish("granaryd/test/command", command, *options)

    def await_ignored(count):
        eventually(lambda: log_path.read_text().count("retained command is ignored") == count)

    send("before", "-r")
    log_path = site.run().log_path
    await_ignored(1)
    send("meanwhile", "-r")
    await_ignored(2)
    heard = broker.restart().subscribe()
    await_ignored(3)
    assert "test" not in log_path.read_text()
    send("plain")
    assert heard.wait("command/answer")["id"] == "plain"
    heard.wait("system/alert", kind="test")
