"""The alerts under `system` that come from the daemon itself, and not from the wire."""

import msgspec
from msgspec.structs import replace

from granaryd.daemon.alerts import system_rules
from granaryd.daemon.alerts.book import AlertBook, Finding, Subject
from granaryd.daemon.config.schema import SYSTEM, Config
from granaryd.daemon.learnt import Learnt
from granaryd.daemon.records import Event, Moment, Update
from granaryd.daemon.stopwatch import DAY_S
from granaryd.daemon.store import loss

DROP_IS_NEWS_S = 7 * DAY_S
SUBJECTS = [Subject(SYSTEM, kind) for kind in system_rules.KINDS]


class SystemWatch:
    def __init__(self, config: Config, book: AlertBook, learnt: Learnt) -> None:
        self._config, self._book, self._learnt = config, book, learnt

    def tell(self, kind: str, outcome: Finding | str, now: Moment, update: Update) -> None:
        """Each notice is news, even while the last is open."""
        alert = self._book.alert(subject := Subject(SYSTEM, kind))
        if alert and isinstance(outcome, Finding) and kind in system_rules.NOTICES:
            outcome = replace(outcome, level=alert.finding.level + 1)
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
            if not (alert := self._book.alert(Subject(SYSTEM, kind))):
                continue
            is_old = now.utc_s - alert.changed.utc_s > DROP_IS_NEWS_S
            if alert.acknowledged:
                self.tell(kind, system_rules.IS_NOTED, now, update)
            elif is_old and kind == system_rules.DATA_DROPPED:
                self.tell(kind, system_rules.IS_OLD_NEWS, now, update)
