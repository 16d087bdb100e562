"""Prints each sweep and alert of every granary, once. Needs `pip install paho-mqtt`.

python subscriber.py BROKER_HOST [PORT]
"""

import json
import sys

from paho.mqtt.client import CallbackAPIVersion, Client

last_seq = {}  # by stream; save it with your results, if they outlast this program


def is_new(event):
    stream, seq = event["stream"], event["seq"]
    if seq is None:  # it could not be stored
        return True
    last = last_seq.get(stream, seq - 1)  # a new stream need not start at 1
    if seq > last + 1:
        print(f"{seq - last - 1} events were missed", flush=True)
    last_seq[stream] = max(seq, last)
    return seq > last


def on_connect(client, _userdata, _flags, reason, _properties):
    if reason.is_failure:
        sys.exit(f"The broker refuses us: {reason}")
    # All three kinds share one count, so leaving one out would look like a loss.
    client.subscribe([(f"granaryd/+/+/{kind}", 1) for kind in ("sweep", "sniff", "alert")])


def on_message(_client, _userdata, message):
    _, site, bin_name, kind = message.topic.split("/")
    event = json.loads(message.payload)  # take the keys that you need: more will come
    if not is_new(event):
        return
    heading = f"{event['time']} {site}/{bin_name}"
    if kind == "sweep":
        temps_c = [each for each in event["temps_c"].values() if each is not None]
        print(heading, f"hottest {max(temps_c)} °C" if temps_c else "no reading", flush=True)
    elif kind == "alert":
        print(heading, event["kind"], event["state"], event["message"], flush=True)


# With a fixed id and no clean session, the broker keeps events while this program is away.
client = Client(CallbackAPIVersion.VERSION2, "my-subscriber", clean_session=False)
client.on_connect, client.on_message = on_connect, on_message
client.connect_async(sys.argv[1], int(sys.argv[2]) if sys.argv[2:] else 1883)
client.loop_forever(retry_first_connection=True)
