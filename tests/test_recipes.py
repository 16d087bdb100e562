"""The programs in docs/recipes, run as a user runs them. The phone is a server on loopback."""

import contextlib
import json
import subprocess
import sys
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer
from pathlib import Path

import pytest

from granaryd.daemon.records import Moment
from rig.programs import eventually

RECIPES = Path(__file__).parents[1] / "docs" / "recipes"


@pytest.fixture
def recipe(tmp_path):
    """Starts one, and gives a function that reads what it has printed."""
    with contextlib.ExitStack() as stack:

        def start(name, *arguments):
            command = [sys.executable, RECIPES / name, *map(str, arguments)]
            with (printed := tmp_path / f"{name}.out").open("w") as out:
                stack.callback(stack.enter_context(subprocess.Popen(command, stdout=out)).kill)
            return lambda: printed.read_text("utf-8")

        yield start


@pytest.fixture
def phone():
    class Handler(BaseHTTPRequestHandler):
        def do_POST(self):
            words = self.rfile.read(int(self.headers["Content-Length"])).decode()
            if not server.is_down:
                server.told.append((self.headers["Priority"], words))
            self.send_response(503 if server.is_down else 200)
            self.end_headers()

    with HTTPServer(("127.0.0.1", 0), Handler) as server:
        server.told, server.is_down = [], False
        server.url = f"http://127.0.0.1:{server.server_port}/secret"
        threading.Thread(target=server.serve_forever, args=[0.05], daemon=True).start()
        yield server
        server.shutdown()


def test_both_follow_the_real_daemon(site, broker, recipe, phone):
    site.bin("north", "cables", temps_c := {"东 <b>": 20.0})
    printed = recipe("subscriber.py", "127.0.0.1", broker.port)
    daemon = site.run()
    eventually(lambda: "test/north hottest 20.0 °C" in printed())
    recipe("ntfy.py", "test", phone.url, "--port", broker.port, "--grace", 1.5)
    temps_c["东 <b>"] = 46.0
    eventually(lambda: phone.told and "over_temperature raised 东 <b> reads 46.0" in printed())
    daemon.kill()
    eventually(lambda: len(phone.told) > 1)
    (priority, alert), (_, offline) = phone.told
    assert priority == "max"
    assert alert.startswith("test: north, critical: 东 <b> reads 46.0 °C")
    assert "offline" in offline
    assert "missed" not in printed()


def test_the_subscriber_drops_repeats_spots_losses_and_takes_new_keys(broker, recipe):
    printed = recipe("subscriber.py", "127.0.0.1", broker.port)

    def send(stream, seq, temp_c):
        event = {"stream": stream, "seq": seq, "time": "T", "temps_c": {"A": temp_c}, "new": {}}
        broker.publish("granaryd/a/b/sweep", json.dumps(event))

    eventually(lambda: send("one", 1, None) or printed())
    for each in [("one", 2, 2), ("one", 1, 0), ("one", 2, 0), ("two", 1, 3), ("one", None, 4)]:
        send(*each)
    send("restored", 900, 4.5)  # a new stream goes on from the last that was stored
    send("restored", 900, 0)
    send("one", 5, 5)
    eventually(lambda: " 5 °C" in printed())
    assert printed().replace("T a/b ", "").splitlines() == [
        "no reading",
        *(f"hottest {each} °C" for each in (2, 3, 4, 4.5)),
        "2 events were missed",
        "hottest 5 °C",
    ]


def test_ntfy_tells_of_a_silent_bin_by_its_own_clock_and_tries_again(broker, recipe, phone):
    for name, fresh_s in {"north": 0.5, "south": 600}.items():
        state = Moment(0, 0, False).stamp_fresh_for(fresh_s) | {"label": f"{name} 仓"}
        broker.publish(f"granaryd/test/{name}/state", json.dumps(state), "-r")
    broker.publish("granaryd/test/status", "online", "-r")
    phone.is_down = True
    printed = recipe("ntfy.py", "test", phone.url, "--port", broker.port, "--grace", 2)
    eventually(lambda: "Not sent yet" in printed())
    phone.is_down = False
    assert eventually(lambda: phone.told) == [("high", "test: north 仓 has gone silent.")]
