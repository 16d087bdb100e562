"""The alerts under `system` that come from the daemon itself, and not from the wire."""

import msgspec
from msgspec.structs import replace

from granaryd.daemon.alerts import system_rules
from granaryd.daemon.alerts.book import AlertBook, Finding, Subject
from granaryd.daemon.config.schema import SYSTEM, Config
from granaryd.daemon.durations import DAY_S
from granaryd.daemon.learnt import Learnt
from granaryd.daemon.records import Event, Moment, Payload, Update, iso_time, time_of
from granaryd.daemon.store import loss

DROP_IS_NEWS_S, DROP_TOLD_EVERY_S = 7 * DAY_S, DAY_S
DROPS = Subject(SYSTEM, system_rules.DATA_DROPPED)
SUBJECTS = [Subject(SYSTEM, kind) for kind in system_rules.KINDS]


class SystemWatch:
    def __init__(self, config: Config, book: AlertBook, learnt: Learnt) -> None:
        self._config, self._book, self._learnt = config, book, learnt

    def tell(self, kind: str, outcome: Finding | str, now: Moment, update: Update) -> None:
        """Each notice is news, even while the last is open."""
        alert = self._book.alert(subject := Subject(SYSTEM, kind))
        if alert and isinstance(outcome, Finding) and kind in system_rules.NOTICES:
            outcome = replace(outcome, level=alert.finding.level + 1)
        elif isinstance(outcome, Finding) and subject == DROPS:
            outcome = self._with_earlier_drops(outcome.evidence, now)
        self._book.tell(subject, outcome, now, update)

    def tell_loss(self, now: Moment, update: Update) -> None:
        if not (saved := self._learnt.recall(SYSTEM, loss.NAME)):
            return
        lost = msgspec.json.decode(saved, type=loss.Loss)
        self._learnt.save(SYSTEM, loss.NAME, None, update)
        self.tell(lost.kind, system_rules.loss(lost, self._config), now, update)
        known = {alert.id for _, alert in self._book.open_alerts()}
        known.update(event.payload.get("id", "") for event in update.events)
        ending = {"state": "cleared", "message": system_rules.IS_FORGOTTEN, "action": "None."}
        for last in (each for each in lost.unclosed if each["id"] not in known):
            payload = {key: each for key, each in last.items() if key not in ("seq", "stream")}
            update.events.append(Event(last["bin"], "alert", now, payload | ending | now.stamp()))

    def end_notices(self, now: Moment, update: Update) -> None:
        for kind in system_rules.NOTICES:
            if (alert := self._book.alert(Subject(SYSTEM, kind))) and alert.acknowledged:
                self.tell(kind, system_rules.IS_NOTED, now, update)
        self._follow_drops(now, update)

    def _with_earlier_drops(self, step: Payload, now: Moment) -> Finding:
        """A further step only freshens the open alert, which holds the sum of them all."""
        alert = self._book.alert(DROPS)
        before = alert.finding.evidence if alert else {}
        unsent = before.get("unsent_events", 0) + step["unsent_events"]
        evidence = before | step | {"unsent_events": unsent, "last_drop": iso_time(now.utc_s)}
        finding = system_rules.all_dropped(evidence, self._config)
        return finding if alert else replace(finding, level=_drop_level(evidence))

    def _follow_drops(self, now: Moment, update: Update) -> None:
        if not (alert := self._book.alert(DROPS)):
            return
        finding, told = alert.finding, alert.changed
        last_s = time_of(finding.evidence.get("last_drop", iso_time(told.utc_s)))
        if (level := _drop_level(finding.evidence)) > finding.level:
            if abs(now.utc_s - told.utc_s) >= DROP_TOLD_EVERY_S:
                self._book.tell(DROPS, replace(finding, level=level), now, update)
        elif now.utc_s - last_s > DROP_IS_NEWS_S:
            self._book.tell(DROPS, system_rules.IS_OLD_NEWS, now, update)


def _drop_level(evidence: Payload) -> int:
    """It rises with each kind of data that goes, and each event that the broker will miss."""
    return sum(key.endswith("_through") for key in evidence) + int(evidence["unsent_events"])
