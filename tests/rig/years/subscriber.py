"""A subscriber that checks the order and the names of what it hears."""

import hashlib

from msgspec.json import decode

EVENTS = "/sweep", "/sniff", "/alert"
ONE_A_BIN = "over_temperature", "odour_change", "storage_life"


class BrokenPromiseError(BaseException):
    """Its arguments are the promise and the evidence. The daemon cannot catch it."""


def require(holds, promise, *evidence):
    if not holds:
        raise BrokenPromiseError(promise, evidence)


class Subscriber:
    def __init__(self, world, folder):
        self._world, self._folder = world, str(folder).encode()
        self.digest = hashlib.sha256()
        self.events, self.last_seq, self.gaps = {}, 0, []  # by stream and seq
        self.alerts, self.raised, self.open = [], {}, {}
        self.last_sniff_seq = None
        self.forgiven_ids = set()  # which the daemon cannot have recalled

    def hear(self, message):
        topic, payload = message[:2]
        self.digest.update(topic.encode() + payload.replace(self._folder, b""))
        if not topic.endswith(EVENTS):
            return
        event = decode(payload)
        if (seq := event["seq"]) is not None:
            if earlier := self.events.get(key := (event["stream"], seq)):
                require(earlier == payload, "a seq names one payload", earlier, payload)
                return
            require(seq > self.last_seq, "events arrive in order", self.last_seq, key)
            self.gaps += range(self.last_seq + 1, seq)
            self.events[key], self.last_seq = payload, seq
            if topic.endswith("/sniff") and event["samples"]:
                self.last_sniff_seq = seq
        if topic.endswith("/alert"):
            self._hear_alert(event)

    def told(self, kind):
        return [each for each in self.alerts if each["kind"] == kind]

    def _hear_alert(self, alert):
        self._world.tell("heard {bin} {kind} {id} {state}, seq {seq}: {message}".format(**alert))
        self.alerts.append(alert)
        told, subject = alert | {"seq": None, "stream": None}, (alert["bin"], alert["kind"])
        if alert["state"] == "raised" and self.raised.get(alert["id"]) != told:
            require(alert["id"] not in self.raised, "an id is raised once", alert)
            self.raised[alert["id"]] = told
            twins = {k for k, each in self.open.items() if each == subject} - self.forgiven_ids
            require(not twins or alert["kind"] not in ONE_A_BIN, "an alert is raised once", alert)
            self.open[alert["id"]] = subject
        elif alert["state"] == "cleared":
            self.open.pop(alert["id"], None)
