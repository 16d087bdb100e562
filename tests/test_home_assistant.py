"""What Home Assistant is told. bench/home_assistant.py shows what a real one makes of it."""

import contextlib
import json
import queue
import re
import time

import pytest

from granaryd.daemon import records
from granaryd.daemon.config.load import load_config
from granaryd.daemon.errors import InputError
from granaryd.daemon.mqtt.connection import Connection
from granaryd.daemon.mqtt.home_assistant import announcer, discovery, glances
from granaryd.daemon.mqtt.home_assistant.discovery import discovery_messages
from granaryd.daemon.mqtt.home_assistant.glances import glance
from granaryd.daemon.mqtt.home_assistant.news import News
from granaryd.daemon.mqtt.visit import visit
from granaryd.sim.devices import SenseairS8
from granaryd.sim.site import Pace, write_site
from rig.programs import eventually, granaryd
from rig.site import smell
from rig.timeline import Timeline

ODD_LABEL = "北仓 <b> =1+1 a/# {{ 1 }}"
NORTH, SOUTH, SITE = (f"granaryd_test_BIN_{name}" for name in ("north", "south", "system"))
FRESH_S = 2 * 600 + 60


class Glances(Timeline):
    def __init__(self, site, **options):
        self.news = News()
        super().__init__(site, **options)
        self.news.expect(self.config, self.time_s)

    def of(self, name="north", later_s=0):
        return glance(self.config, name, self.news, self.time_s + later_s)

    def notices(self, later_s=0):
        return self.of("system", later_s)["details"]["status"]["notices"]

    def _commit(self, update):
        self.news.take(update.retained, self.time_s)
        return super()._commit(update)


@pytest.fixture
def north(paper_site):
    keys = {"sweep_every_s": 600, "label": ODD_LABEL, "default_crop": "wheat"}
    paper_site.bin("north", "cables", {"A": 0, "B": 0}, **keys)
    return paper_site


def test_a_bin_is_unknown_until_it_is_swept_and_stale_if_it_never_is(north):
    shown = Glances(north)
    assert (shown.of()["is_fresh"], shown.of("system")["status"]) == (False, None)
    assert shown.of("system", FRESH_S)["status"] == "stale"
    shown.sweep(A=24.0)
    wanted = {"is_fresh": True, "status": "ok", "problem": "OFF", "max_c": 24.0, "mean_c": 22.0}
    assert wanted.items() <= shown.of().items()
    (life,) = shown.retained("north/prediction/storage_life")
    assert shown.of()["storage_life_days"] == life["value"] > 0


@pytest.mark.parametrize("clock_error_s", [0, -3e8, 3e8])
def test_a_reading_lapses_in_its_time_whatever_the_clock_says(north, clock_error_s):
    shown = Glances(north, start_s=time.time() + clock_error_s)
    shown.sweep()
    assert shown.of(later_s=FRESH_S - 1)["status"] == "ok"
    late = shown.of(later_s=FRESH_S)
    assert not late["is_fresh"]
    assert {late[key] for key in ("status", "problem", "max_c", "storage_life_days")} == {None}
    assert shown.of("system", FRESH_S)["problem"] == "ON"
    (notice,) = shown.notices(FRESH_S)
    assert ODD_LABEL in notice["message"]


def test_an_alert_that_sends_a_state_again_makes_it_no_fresher(north):
    north.top["repeat_critical_every_s"] = 600
    shown = Glances(north)
    shown.series(20, 50, 50)
    (before,) = shown.notices()
    for _ in range(3):
        update = shown.monitor.repeat_alerts(shown._now())
        assert "north/state" in update.retained
        shown._commit(update)
    assert not shown.of()["is_fresh"]
    stale, repeated = shown.notices()
    assert (stale["severity"], repeated["severity"]) == ("stale", "critical")
    assert repeated["key"] != before["key"]


def test_an_alert_is_one_notice_until_it_is_acknowledged(paper_site, monkeypatch):
    monkeypatch.setattr(glances, "LONGEST_STATE", 50)
    paper_site.bin("north", "cables", {"粮" * 60: 0}, sweep_every_s=600)
    shown = Glances(paper_site)
    keys = set()
    for temp_c in (41.0, 41.5, 42.0):
        shown.sweep(**{"粮" * 60: temp_c})
        keys |= {each["key"] for each in shown.notices()}
    assert len(keys) == 1
    assert len(shown.of()["alert"]) == 50
    assert "42.0 °C" in shown.of()["details"]["alert"]["message"]
    shown.acknowledge()
    assert (shown.notices(), shown.of()["problem"]) == ([], "ON")


def test_a_dead_bus_is_never_ok_and_its_alert_reaches_the_bin_and_the_site(north):
    shown = Glances(north)
    shown.sweep()
    shown.sweep(why_down="no port")
    assert [shown.of()[key] for key in ("status", "problem", "max_c")] == ["unsure", None, None]
    assert shown.sweep(why_down="no port") == ["bus_fault raised"]
    assert shown.of()["alert"] == shown.of("system")["alert"] == shown.alerts[-1]["message"]
    assert [each["title"] for each in shown.notices()] == ["test: warning"]


def test_a_verdict_lapses_while_the_sweeps_go_on(north, toy):
    north.nose("main", toy.channels, {"north": smell(toy.sound)})
    north.sections["bin.north"]["sniff_every_s"] = 600
    shown = Glances(north, toy=toy)
    shown.sniff(toy.sound)
    shown.sweep()
    assert shown.of()["mould"] == "sound"
    shown.series(20, 20)
    assert (shown.of()["is_fresh"], shown.of()["mould"]) == (True, None)


def test_ids_differ_between_sites_and_bins_and_hold_no_label(paper_site):
    topics, ids = [], []
    for site_id, name in [("a-b", "c"), ("a", "b-c"), ("a_b", "c"), ("a_bin_b", "b_c")]:
        paper_site.top |= {"id": site_id, "label": ODD_LABEL}
        paper_site.bin(name, "cables", {"A": 0}, label=ODD_LABEL)
        for topic, message in discovery_messages(load_config(paper_site.write())).items():
            assert re.fullmatch(r"homeassistant/device/[A-Za-z0-9_-]+/config", topic)
            assert message["device"].pop("name") == ODD_LABEL
            assert not re.search(r"北|<b>|=1|a/#|\{\{ 1", json.dumps(message, ensure_ascii=False))
            topics.append(topic)
            ids += [each["unique_id"] for each in message["components"].values()]
        del paper_site.sections[f"bin.{name}"], paper_site.sections[f"device.{name}-0"]
    assert (len(set(topics)), len(set(ids))) == (8, len(ids))


@pytest.mark.parametrize("prefix", ["a/#", "+", "/a", "a/", "$SYS", "a b", False])
def test_a_prefix_that_is_no_topic_is_refused(north, prefix):
    north.sections["mqtt"]["home_assistant_prefix"] = prefix
    with pytest.raises(InputError, match=r'mqtt\.home_assistant_prefix.*"" for no discovery'):
        load_config(north.write())


def test_the_simulated_granary_announces_nothing(tmp_path):
    path = write_site(tmp_path, "demo", "mqtt://127.0.0.1:1883", Pace(5, 60, 20, 60, 60))
    assert discovery_messages(load_config(path)) == {}


def test_glances_go_on_with_no_news_and_say_when_it_is_overdue(site, broker, monkeypatch):
    monkeypatch.setattr(announcer, "SUBSCRIBING_S", 0.1)
    monkeypatch.setattr(discovery, "GLANCE_EVERY_S", 0.1)
    site.bin("north", "cables", {"A": 0})
    config, inbox = load_config(site.write()), queue.SimpleQueue()
    timers = Connection(config.broker, "", None, None, inbox.put)
    teller = announcer.Announcer(config, timers.after, time.monotonic)
    heard = broker.subscribe("-t", "+/device/#")
    with visit(config.broker) as client:
        teller.use(config)
        stamp = records.Moment(0, 0, False).stamp_fresh_for(0.7)
        teller.take({"north/state": stamp | {"status": "ok"}})
        teller.connection_changed(client)

        def hears_stale():
            with contextlib.suppress(queue.Empty):
                inbox.get_nowait()()
            return heard.payloads(f"{SITE}/state", status="stale")

        eventually(hears_stale, 5)
        teller.connection_changed(None)
    statuses = [each["status"] for each in heard.payloads(f"{NORTH}/state")]
    assert statuses.count("ok") >= 2
    assert statuses[-1] is None


def test_devices_follow_the_config_and_are_announced_again(site, broker):
    site.bin("north", "cables", {"A": 20.0}, label=ODD_LABEL)
    site.bin("south", "cables", {"A": 20.0})
    site.device("gas", "cables", "senseair-s8", SenseairS8(lambda: 450))
    site.sections["bin.north.air"] = {"co2_ppm": "gas:co2_ppm"}
    theirs = "granaryd_test_bin_x_BIN_north/config"
    broker.publish(f"homeassistant/device/{theirs}", "{}", "-r")
    heard = broker.subscribe("-t", "+/device/#")

    def retained():
        (late := broker.subscribe("-t", "+/device/#")).stop()
        return {each.topic for each in late.messages if each.retained and "_BIN_" in each.topic}

    daemon = site.run()
    values, device = heard.wait(f"{NORTH}/state", status="ok"), heard.wait(f"{NORTH}/config")
    assert (values["co2_ppm"], device["device"]["name"]) == (450, ODD_LABEL)
    assert device["components"]["co2_ppm"]["unit_of_measurement"] == "ppm"
    assert device["components"].keys() <= values.keys()
    topics = [each.topic for each in heard.messages]
    assert topics.index(f"{NORTH}/state") < topics.index("status")
    assert retained() == {theirs, *(f"{each}/config" for each in (NORTH, SOUTH, SITE))}

    daemon.stop()
    del site.sections["bin.south"], site.sections["bin.north.air"]
    site.run()
    removal, rest = heard.wait(f"{NORTH}/config", 3), heard.wait(f"{NORTH}/config", 4)
    assert removal["components"].pop("co2_ppm") == {"platform": "sensor"}
    assert removal == rest
    assert heard.wait(f"{SOUTH}/config", 2) is None

    announced = len(heard.payloads(f"{SITE}/config"))
    broker.publish("homeassistant/status", "online")
    heard.wait(f"{SITE}/config", announced + 1)
    assert [bool(each) for each in heard.payloads(f"{SOUTH}/config")] == [True, False] * 2
    assert retained() == {theirs, f"{NORTH}/config", f"{SITE}/config"}

    moved = broker.subscribe("-t", "home/ha/#")
    for prefix in ("home/ha", ""):
        site.sections["mqtt"]["home_assistant_prefix"] = prefix
        granaryd("reload", "--config", site.write(), check=True)
    assert moved.wait(f"device/{NORTH}/config")
    assert moved.wait(f"device/{NORTH}/config", 2) is None
    assert retained() == {theirs}
