"""Commands over MQTT: with the daemon and Mosquitto, and their bounds on a made-up clock."""

import contextlib
import json
import subprocess
import time
from types import SimpleNamespace

import pytest
from click.testing import CliRunner
from hypothesis import given
from hypothesis import strategies as st

from granaryd.cli.commands import commands
from granaryd.daemon import control
from granaryd.daemon.config.load import load_config
from granaryd.daemon.lots.receipt import Receipt
from granaryd.daemon.mqtt.commands import office
from granaryd.daemon.mqtt.commands.requests import RefusedError, identify, parse
from granaryd.daemon.mqtt.post import Message
from granaryd.daemon.records import Moment, Update
from granaryd.daemon.store.reader import read_ledger
from granaryd.daemon.store.writer import Store

TOPIC = "granaryd/test/command"
SEAL = {"deed": "fumigation-start", "bin": "north", "days": 10}
RELEASE = {"deed": "fumigation-end", "bin": "north"}


def test_commands_from_off_to_a_restart(site, broker):
    site.bin("north", "cables", {"A": 55.0})
    heard, state_dir = broker.subscribe(), site.folder / "state"
    daemon = site.run()
    alert_id = heard.wait("north/alert")["id"]

    def ask(command_id, do, **keys):
        count = len(heard.payloads("command/answer", id=command_id))
        broker.publish(TOPIC, json.dumps({"id": command_id, "do": do} | keys))
        return heard.wait("command/answer", count + 1, id=command_id)

    def switch(**keys):
        site.sections["mqtt"] |= keys
        site.write()
        assert control.ask_daemon(state_dir, control.Reload()) is None
        heard.wait_more("north/sweep", 1)

    broker.publish(TOPIC, json.dumps({"id": "off", "do": "test-alert"}))
    switch(commands=True)
    assert ask("1", "status")["result"]["alerts"][0]["id"] == alert_id
    assert ask("2", "acknowledge", alert_id="none")["state"] == "refused"
    assert ask("3", "acknowledge", alert_id=alert_id)["result"]["kind"] == "over_temperature"
    heard.wait("north/alert", state="acknowledged")
    assert ask("4", "test-alert")["state"] == "done"
    heard.wait("system/alert", kind="test")
    lot = {"deed": "load", "lot": "A", "bin": "north", "crop": "wheat", "moisture_pct": 13}
    deeds = [lot | {"harvested_s": time.time() - 86400}, SEAL]
    deeds += [{"deed": "result", "lot": "A", "moisture_pct": 13.5}]
    entered = ask("5", "enter", deeds=deeds, by="night shift")
    assert entered["result"]["entries"] == [1, 2, 3]
    assert "no bin 'south'" in ask("6", "enter", deeds=[SEAL | {"bin": "south"}])["why"]
    assert "commands_may_start_pumps" in ask("7", "enter", deeds=[RELEASE])["why"]

    daemon.kill()
    site.run()
    heard.wait("status", 3)
    heard.wait_more("north/sweep", 2)
    assert ask("5", "enter", by="night shift", deeds=deeds) == entered
    assert "another command" in ask("5", "enter", deeds=[SEAL])["why"]
    ledger = read_ledger(state_dir)
    assert (len(ledger.entries), ledger.sealed()["north"].by) == (3, "night shift over MQTT")
    switch(commands_may_start_pumps=True)
    assert ask("8", "enter", deeds=[RELEASE])["state"] == "done"
    assert not read_ledger(state_dir).sealed()

    listed = CliRunner().invoke(commands, ["--config", str(site.write()), "--json"]).stdout
    assert [json.loads(each)["answer"]["id"] for each in listed.splitlines()] == list("12345678")
    assert "No open alert" in CliRunner().invoke(commands, ["--config", str(site.write())]).stdout
    assert '"id":"8"} is done' in daemon.log_path.read_text()
    assert not any("command" in topic for topic in broker.retained())

    flood = "".join(f'{{"id":"f{number}","do":"status"}}\n' for number in range(3000))
    publish = ["mosquitto_pub", "-h", "127.0.0.1", "-p", str(broker.port), "-t", TOPIC, "-l"]
    subprocess.run(publish, input=flood.encode(), check=True)
    heard.wait("command/answer", state="busy")
    heard.wait_more("north/sweep", 1)
    assert len(heard.payloads("command/answer")) < 100


@pytest.fixture
def desk(paper_site):
    """The real store. Each command is taken as done, and an entry is one commit."""
    paper_site.bin("north", "cables", {"A": 20.0})
    paper_site.sections["mqtt"] |= {"commands": True}
    (config := load_config(paper_site.write())).state_dir.mkdir()
    desk = SimpleNamespace(time_s=0.0, obeyed=[], answers=[], after_effect=lambda: None)

    def obey(command):
        if isinstance(command, control.Enter):
            desk.obeyed.append(command)
            desk.store.commit(Update())
            desk.after_effect()
            return Receipt([])
        return desk.otherwise

    def send(payload):
        payload = payload if isinstance(payload, bytes) else json.dumps(payload).encode()
        desk.office.hear(Message(TOPIC, payload))
        return desk.answers[-1]

    def start():
        desk.store = stack.enter_context(contextlib.closing(Store(config)))
        desk.office = office.Office(
            config, desk.store, obey, lambda: Moment(desk.time_s, 0, True), None
        )
        desk.office.connection_changed(desk)

    desk.subscribe = lambda *_, **__: None
    desk.publish = lambda message, _: desk.answers.append(json.loads(message.payload))
    desk.send, desk.start, desk.otherwise = send, start, {}
    with contextlib.ExitStack() as stack:
        start()
        yield desk


def enter(command_id, *deeds):
    return {"id": command_id, "do": "enter", "deeds": deeds}


@pytest.mark.parametrize(
    "payload, words",
    [
        (b"start pump", "JSON object"),
        (b'{"id": "\xff"}', "JSON object"),
        (b"[" * 16000, "JSON object"),
        (b" " * 20000, "over 16384 bytes"),
        ({"id": "a\nb", "do": "status"}, "JSON object"),
        ({"id": "a", "do": "reload"}, "Invalid value 'reload'"),
        ({"id": "a", "do": "status", "output": "relays:0"}, "unknown field"),
        (enter("a"), "length >= 1"),
        (enter("a", *[SEAL] * 51), "length <= 50"),
        (enter("a", SEAL | {"dayz": 1}), "has no 'dayz'"),
        (enter("a", SEAL | {"days": "1"}), "Expected `float`"),
        (enter("a", SEAL, {"deed": "fumigation-none", "bin": "north"}), "may let a pump start"),
        (enter("a", {"deed": "withdraw", "number": 1}), "cannot come over MQTT"),
    ],
    ids=lambda each: each if isinstance(each, str) else "",
)
def test_what_is_not_a_sound_command_is_refused(desk, payload, words):
    answer = desk.send(payload)
    assert (answer["state"], words in answer["why"], desk.obeyed) == ("refused", True, []), answer


def test_a_crash_between_effect_and_answer_does_not_let_it_run_again(desk):
    desk.after_effect = lambda: 1 / 0
    with pytest.raises(ZeroDivisionError):
        desk.send(enter("a", SEAL))
    desk.start()
    assert (desk.send(enter("a", SEAL))["state"], len(desk.obeyed)) == ("done", 1)


def test_one_that_comes_while_the_daemon_stops_can_be_sent_again(desk):
    desk.otherwise = None
    assert desk.send(enter("a", SEAL))["state"] == "busy"
    desk.otherwise = {}
    assert (desk.send(enter("a", SEAL))["state"], len(desk.obeyed)) == ("done", 1)


def test_a_flood_is_bounded_in_the_ledger_the_record_and_the_journal(desk, caplog):
    note = {"deed": "note", "lot": "A", "note": "x" * 250}
    for number in range(1000):
        desk.time_s = number / 10
        desk.send(enter(str(number), *[note] * 50))
    assert sum(len(each.deeds) for each in desk.obeyed) == office.DEEDS_A_DAY
    assert len(desk.answers) <= 2 * (30 + 50)
    assert len(desk.store.command("0")) < 1000
    assert len(caplog.messages) < 10
    desk.time_s += 2
    assert desk.send(enter("gas", SEAL))["state"] == "done"


JSON = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats() | st.text(max_size=5),
    lambda each: (
        st.lists(each, max_size=3) | st.dictionaries(st.text(max_size=3), each, max_size=3)
    ),
    max_leaves=5,
)


@given(st.sampled_from(["id", "do", "by", "deeds", *SEAL, "at_s"]), JSON, st.integers(0, 400))
def test_no_value_or_cut_crashes_the_parser(key, value, length):
    command = (
        enter("a", SEAL | {key: value})
        if key in (*SEAL, "at_s")
        else enter("a", SEAL) | {key: value}
    )
    with contextlib.suppress(RefusedError):
        parsed = parse(identify(json.dumps(command).encode()[:length])[1], False)
        assert [each.bin for each in parsed.deeds] == [command["deeds"][0]["bin"]]
