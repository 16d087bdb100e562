"""The installed daemon and a real Mosquitto."""

import json
import re
import resource
import sqlite3
import subprocess
from datetime import datetime

from granaryd.sim.devices import XyMd02
from rig.programs import eventually, granaryd


def stored(site, query):
    if not (path := site.folder / "state" / "store.sqlite-wal").exists():
        return []
    db = sqlite3.connect(f"file:{path.with_name('store.sqlite')}?mode=ro", uri=True)
    try:
        return [row[0] for row in db.execute(query)]
    except sqlite3.OperationalError:  # not made yet
        return []
    finally:
        db.close()


def backlog(site):
    return len(stored(site, "SELECT seq FROM outbox"))


def test_topics_and_payloads(site, broker):
    site.bin("north", "cables", {"东/#": -4.5, "B": None}, label="北仓 <b>")
    site.device("roof", "cables", "xy-md02", XyMd02(lambda: (-20.5, 54.6)))
    site.sections["bin.north.air"] = {"headspace_c": "roof:temp_c"}
    heard = broker.subscribe()
    daemon = site.run()
    sweep = heard.wait("north/sweep")
    assert re.fullmatch(r"\d{4}-\d\d-\d\dT\d\d:\d\d:\d\d\.\d{3}Z", sweep["time"])
    assert isinstance(sweep["clock_trusted"], bool)
    assert (sweep["seq"], sweep["lot"], sweep["headspace_c"]) == (1, None, -20.5)
    assert (sweep["temps_c"], sweep["faults"]) == ({"东/#": -4.5, "B": None}, {"B": "no_sensor"})
    alert = heard.wait("north/alert")
    assert (alert["kind"], alert["sensors"]) == ("sensor_fault", ["B"])
    retained = broker.retained()
    assert set(retained) == {"status", "health", "north/state", f"north/active/{alert['id']}"}
    assert retained["status"] == "online"
    assert retained["health"]["buses"] == {"cables": {"ok": True, "why": None, "notes": []}}
    state = retained["north/state"]
    assert (state["label"], state["status"], state["live_sensors"]) == ("北仓 <b>", "warning", 1)
    assert state["stale_after"] > state["time"]
    assert daemon.stop() == 0
    assert broker.retained()["status"] == "offline"


def test_every_stored_event_arrives_in_order_after_an_outage_and_a_kill(site, broker):
    temps_c = {"A": 20.0}
    site.bin("north", "cables", temps_c)
    for number in range(40):  # enough for a backlog longer than the window of messages in flight
        site.bin(f"bin{number}", "cables", {"A": 20.0})
    heard = broker.subscribe("-c", "-i", "keeper")
    daemon = site.run()
    heard.wait("north/sweep", 2)
    broker.stop()
    temps_c["A"] = 42.0
    eventually(lambda: backlog(site) > 250)
    daemon.kill()
    times_s = stored(site, "SELECT utc_s FROM events ORDER BY seq")
    broker.start()
    daemon = site.run()
    eventually(lambda: heard.events()[-1]["seq"] > len(times_s) + 130)
    events = list({each["seq"]: each for each in heard.events()}.values())  # at least once
    assert [each["seq"] for each in events] == list(range(1, len(events) + 1))
    assert len({each["stream"] for each in events}) == 1
    for event, time_s in zip(events, times_s, strict=False):
        assert abs(datetime.fromisoformat(event["time"]).timestamp() - time_s) < 0.002
    assert [each["state"] for each in events if "kind" in each] == ["raised"]


def test_it_starts_with_no_broker_and_says_what_is_open_before_the_backlog(site, broker):
    site.bin("north", "cables", {"A": 42.0})
    broker.subscribe("-c", "-i", "keeper").stop()
    broker.stop()
    site.run()
    eventually(lambda: backlog(site) >= 4)
    heard = broker.start().subscribe("-c", "-i", "keeper")
    alert = heard.wait("north/alert")
    topics = [each.topic for each in heard.messages]
    assert topics.index(f"north/active/{alert['id']}") < topics.index("north/sweep")
    assert heard.events()[0]["seq"] == 1
    eventually(lambda: backlog(site) == 0)


def test_the_will_and_the_emptying_of_obsolete_topics(site, broker):
    temps_c = {"A": 42.0}
    site.bin("north", "cables", temps_c)
    broker.publish("granaryd/test/north/active/of-a-lost-store", "{}", "-r")
    broker.publish("granaryd/neighbour/far/active/theirs", "{}", "-r")
    heard = broker.subscribe()
    daemon = site.run()
    heard.wait("north/alert")
    broker.stop()
    temps_c["A"] = 20.0
    eventually(lambda: len(stored(site, "SELECT json FROM alerts")) == 2)
    daemon.kill()
    heard = broker.start().subscribe()
    daemon = site.run()
    heard.wait("north/alert", state="cleared")
    daemon.kill()
    eventually(lambda: heard.payloads("status")[-1] == "offline")
    assert [topic for topic in broker.retained() if "/active/" in topic] == ["far/active/theirs"]


def test_a_critical_alert_repeats_until_acknowledged(site, broker):
    site.folder = site.folder / ("long" * 30)  # too long for a socket's address
    site.folder.mkdir()
    site.top |= {"repeat_critical_every_s": 1, "timezone": "UTC"}
    site.bin("north", "cables", {"A": 55.0})
    config = site.write()
    assert "no daemon is running" in granaryd("alert", "ack", "x", "--config", config).stderr
    heard = broker.subscribe()
    site.run()
    alert_id = heard.wait("north/alert", state="repeated")["id"]
    listed = granaryd("alert", "list", "--config", config).stdout
    assert f"{alert_id}  north: over_temperature, critical" in listed
    assert granaryd("alert", "ack", "nonsense", "--config", config).returncode == 2
    answer = granaryd("alert", "ack", alert_id, "--config", config, "--json")
    assert json.loads(answer.stdout)["acknowledged"]
    heard.wait_more("north/sweep", 4)
    assert heard.payloads("north/alert")[-1]["state"] == "acknowledged"


def test_what_cannot_be_stored_goes_out_live_and_seq_has_no_gap(site, broker):
    temps_c = {"A": 20.0}
    site.bin("north", "cables", temps_c)
    heard = broker.subscribe()
    pid = site.run().process.pid
    heard.wait("north/sweep")
    usual = resource.prlimit(pid, resource.RLIMIT_FSIZE)
    resource.prlimit(pid, resource.RLIMIT_FSIZE, (4096, usual[1]))
    temps_c["A"] = 42.0
    assert heard.wait("north/alert")["seq"] is None
    resource.prlimit(pid, resource.RLIMIT_FSIZE, usual)
    assert heard.wait_more("north/sweep", 3)["seq"]
    numbered = [each["seq"] for each in heard.events() if each["seq"]]
    assert numbered == list(range(1, len(numbered) + 1))
    told = [f"{each['kind']} {each['state']}" for each in heard.events("alert")]
    assert told[:2] == ["store_fault raised", "over_temperature raised"]
    assert "could not be kept" in heard.wait("system/alert", state="cleared")["message"]
    history = stored(site, "SELECT json ->> 'kind' FROM alerts")
    assert history == ["store_fault", "over_temperature", "store_fault"]


def test_a_refused_password_is_named_but_not_shown(site, broker):
    passwords = site.folder / "passwords"
    subprocess.run(["mosquitto_passwd", "-c", "-b", passwords, "me", "r@ght"], check=True)
    broker.stop()
    broker.settings += f"password_file {passwords}\n"
    heard = broker.start().subscribe()
    site.bin("north", "cables", {"A": 20.0})
    site.sections["mqtt"]["url"] = broker.url.replace("//", "//me:wr0ng@")
    daemon = site.run()
    eventually(lambda: "refused us" in daemon.log_path.read_text() and backlog(site))
    daemon.stop()
    site.sections["mqtt"]["url"] = broker.url.replace("//", "//me:r%40ght@")
    site.run()
    assert heard.wait("north/sweep")["seq"] == 1
    assert "wr0ng" not in daemon.log_path.read_text()
