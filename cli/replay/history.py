"""The changes in alerts that are worth a reader's time."""

from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass, field
from datetime import datetime, timedelta

from granaryd.daemon.forecast.words import TITLES
from granaryd.daemon.records import Payload, Update
from granaryd.daemon.reports.alerts import is_fault

# An escalation within one severity is told after this long, and each next after twice as long.
FIRST_QUIET = timedelta(days=7)
# So many changes of the equipment's alerts are told. The rest are summed up.
MOST_FAULT_CHANGES = 10


@dataclass
class History:
    grain: list[Payload] = field(default_factory=list)
    faults: list[Payload] = field(default_factory=list)
    raised: Counter[str] = field(default_factory=Counter)  # by kind
    untold_escalations: int = 0
    untold_fault_changes: int = 0
    faulty: dict[str, str] = field(default_factory=dict)  # each sensor's latest fault
    open: dict[str, Payload] = field(default_factory=dict)  # by topic
    predictions: dict[str, Payload] = field(default_factory=dict)  # the latest, by name
    advice: Payload | None = None
    fan_days: set[str] = field(default_factory=set)  # on which the advice was ever to run
    _told: dict[str, tuple[Payload, timedelta]] = field(default_factory=dict)  # by id

    def follow(self, updates: Iterable[Update]) -> None:
        for update in updates:
            for event in update.events:
                if event.kind == "alert" and event.payload["state"] != "repeated":
                    self._note(event.payload)
            for topic, payload in update.retained.items():
                if payload is None:
                    self.open.pop(topic, None)
                elif "/active/" in topic:
                    self.open[topic] = payload
                elif "/prediction/" in topic:
                    self.predictions[topic.rpartition("/")[2]] = payload
                elif "/advice/" in topic:
                    self.fan_days |= {payload["time"][:10]} if payload["run"] else set()
                    self.advice = payload

    def _note(self, alert: Payload) -> None:
        if alert["state"] == "raised":
            self.raised[alert["kind"]] += 1
        if is_fault(alert["kind"]):
            self.faulty |= alert["evidence"].get("faults", {})
            if len(self.faults) < MOST_FAULT_CHANGES:
                self.faults.append(alert)
            else:
                self.untold_fault_changes += 1
            return
        quiet = FIRST_QUIET
        if alert["state"] == "escalated":
            told, quiet = self._told[alert["id"]]
            since = datetime.fromisoformat(alert["time"]) - datetime.fromisoformat(told["time"])
            if alert["severity"] == told["severity"] and alert["kind"] not in TITLES:
                if since < quiet:
                    self.untold_escalations += 1
                    return
                quiet *= 2
        self._told[alert["id"]] = alert, quiet
        self.grain.append(alert)
