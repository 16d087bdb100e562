"""Sends one granary's alerts, and its silences, to a phone by ntfy. Needs `pip install paho-mqtt`.

python ntfy.py SITE_ID https://NTFY_SERVER/SECRET_TOPIC --host BROKER_HOST

Run it on another machine than the Pi, or nothing is left to say that the Pi is dead.
"""

import argparse
import contextlib
import json
import queue
import time
from datetime import datetime
from http.client import HTTPException
from urllib.request import Request, urlopen

from paho.mqtt.client import CallbackAPIVersion, Client

RETRY_S = 3
LONGEST_MESSAGE = 1000  # characters; ntfy turns more than 4096 bytes into a file

parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
parser.add_argument("site")
parser.add_argument("url")
parser.add_argument("--host", default="127.0.0.1")
parser.add_argument("--port", type=int, default=1883)
parser.add_argument("--grace", type=float, default=300, help="seconds that it may be offline")
options = parser.parse_args()
prefix = f"granaryd/{options.site}/"

# By topic: when to speak, the words, and what tells this news from the last. A Pi's clock may
# be wrong, so deadlines are on our own.
pending, seen = {}, {}


def expect(topic, news, delay_s, words, priority="high"):
    if seen.get(topic) != news:
        seen[topic] = news
        pending[topic] = time.monotonic() + delay_s, f"{options.site}: {words}", priority


def take(topic, text):
    if topic == "status" and text == b"offline":
        expect(topic, text, options.grace, "The monitor is offline or out of reach.")
    elif topic == "status" or not text:  # it is online, an alert has cleared, or a bin is gone
        pending.pop(topic, None)
        seen.pop(topic, None)
    elif topic.count("/") == 1:
        state = json.loads(text)
        start, end = (datetime.fromisoformat(state[key]) for key in ("time", "stale_after"))
        expect(topic, start, (end - start).total_seconds(), f"{state['label']} has gone silent.")
    elif not (alert := json.loads(text))["acknowledged"]:
        words = f"{alert['bin']}, {alert['severity']}: {alert['message']} {alert['action']}"
        expect(topic, alert["time"], 0, words, "max" if alert["severity"] == "critical" else "high")


def send_what_is_due():
    for topic, (due_s, words, priority) in list(pending.items()):
        if due_s <= time.monotonic():
            request = Request(options.url, words[:LONGEST_MESSAGE].encode(), {"Priority": priority})
            try:
                urlopen(request, timeout=10).close()
                del pending[topic]
            except (OSError, HTTPException) as error:
                print(f"Not sent yet ({error}): {words}", flush=True)
                pending[topic] = time.monotonic() + RETRY_S, words, priority


inbox = queue.SimpleQueue()
filters = [(prefix + each, 1) for each in ("status", "+/state", "+/active/+")]
client = Client(CallbackAPIVersion.VERSION2)
client.on_connect = lambda *_: client.subscribe(filters)
client.on_disconnect = lambda *_: inbox.put(("status", b"offline"))
client.on_message = lambda _, __, each: inbox.put((each.topic.removeprefix(prefix), each.payload))
take("status", b"offline")  # until we hear otherwise
client.connect_async(options.host, options.port)
client.loop_start()
while True:
    with contextlib.suppress(queue.Empty):
        take(*inbox.get(timeout=0.2))
    send_what_is_due()
