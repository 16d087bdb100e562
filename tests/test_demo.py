import json
import os
import signal
import subprocess

from rig.programs import GRANARYD, granaryd


def test_the_demo_tells_its_story_in_a_terminal_and_stops_at_ctrl_c(tmp_path):
    screen, terminal = os.openpty()
    env = os.environ | {"TERM": "xterm-256color", "COLUMNS": "80", "LINES": "24"}
    command = [GRANARYD, "demo", "--for", "60"]
    with subprocess.Popen(command, stdout=terminal, stderr=terminal, env=env, cwd=tmp_path) as demo:
        os.close(terminal)
        shown = b""
        while b"ALERT mould raised" not in shown:
            shown += os.read(screen, 65536)
        demo.send_signal(signal.SIGINT)
        try:
            while chunk := os.read(screen, 65536):
                shown += chunk
        except OSError:  # how a terminal ends
            os.close(screen)
    assert demo.returncode == 0
    for words in ("All is simulated", "north bin", "hottest", "verdict: sound", "verdict: spoiled"):
        assert words.encode() in shown
    assert b"web page is at http://127.0.0.1:" in shown
    assert b"Traceback" not in shown
    assert list(tmp_path.iterdir()) == []


def test_json_is_what_a_subscriber_of_the_users_broker_hears(broker):
    heard = broker.subscribe()
    demo = granaryd("demo", "--for", "6", "--json", "--broker", broker.url)
    assert demo.returncode == 0
    assert "simulated" in demo.stderr and "http://127.0.0.1:" in demo.stderr
    printed = [json.loads(line) for line in demo.stdout.splitlines()]
    assert heard.wait("status", 2) == "offline"
    assert heard.payloads("north/sniff")
    assert printed == [
        {"topic": f"granaryd/demo/{each.topic}", "payload": each.payload} for each in heard.messages
    ]


def test_a_broker_that_is_not_there_is_a_clear_error(broker):
    broker.stop()
    demo = granaryd("demo", "--broker", broker.url)
    assert demo.returncode == 2
    assert "Connection refused" in demo.stderr
