"""Checking, obeying, recording and answering each command, once."""

import hashlib
import logging
from collections import Counter, defaultdict
from collections.abc import Callable
from functools import partial
from typing import Any

from msgspec.json import encode

from granaryd.daemon import control
from granaryd.daemon.config.schema import Config
from granaryd.daemon.durations import DAY_S
from granaryd.daemon.lots.deeds import kind_of
from granaryd.daemon.lots.receipt import Receipt
from granaryd.daemon.mqtt.allowance import Allowance
from granaryd.daemon.mqtt.commands.record import Answer, Record, decode_record, printable
from granaryd.daemon.mqtt.commands.requests import RefusedError, identify, parse
from granaryd.daemon.mqtt.post import Mailer, Message
from granaryd.daemon.mqtt.refusals import Refusals
from granaryd.daemon.records import Moment, Payload, Update
from granaryd.daemon.store.writer import Store

MOST_AT_ONCE, THEN_EVERY_S = 30, 2.0
DEEDS_A_DAY = 200  # of each kind, since the ledger is never pruned
LINES_AT_ONCE, THEN_A_LINE_EVERY_S = 30, 600.0
MOST_REMARKS = 3
CUT_SHORT = "The daemon stopped before it could record the details."

log = logging.getLogger(__name__)


class Office:
    def __init__(
        self,
        config: Config,
        store: Store,
        obey: Callable[[control.Command], Any],
        now: Callable[[], Moment],
        refusals: Refusals,
    ) -> None:
        self.topic = config.topic_prefix + "command"
        self._broker, self._store = config.broker, store
        self._obey, self._now, self._refusals = obey, now, refusals
        self._mailer: Mailer | None = None
        self._commands = Allowance(MOST_AT_ONCE, THEN_EVERY_S)
        self._rebuffs = Allowance(MOST_AT_ONCE, THEN_EVERY_S)
        self._deeds: dict[str, Allowance] = defaultdict(
            partial(Allowance, DEEDS_A_DAY, DAY_S / DEEDS_A_DAY)
        )
        self._lines: dict[str, Allowance] = defaultdict(
            partial(Allowance, LINES_AT_ONCE, THEN_A_LINE_EVERY_S)
        )
        self._flood_lines = Allowance(1, THEN_A_LINE_EVERY_S)

    def use(self, config: Config) -> None:
        earlier, self._broker = self._broker, config.broker
        if not earlier.commands:
            self._subscribe()
        elif self._mailer and not self._broker.commands:
            self._mailer.unsubscribe([self.topic])
            self._refusals.drop(self.topic)

    def connection_changed(self, mailer: Mailer | None) -> None:
        self._mailer = mailer
        self._subscribe()

    def hear(self, message: Message) -> None:
        if not (self._broker.commands and message.payload):  # an empty one clears a retained one
            return
        now = self._now()
        if message.retain:
            words = "A retained command is ignored. Empty that topic, and send without retain."
            self._log("retained", words)
        elif self._commands.spend(now.monotonic_s):
            self._send(self._answer(message.payload, now))
        elif self._rebuffs.spend(now.monotonic_s):
            if self._flood_lines.spend(now.monotonic_s):
                log.warning("Commands come too fast on %s, and some are dropped.", self.topic)
            self._send(Answer(_id_of(message.payload), "busy", "Too many. Send it again later."))

    def _subscribe(self) -> None:
        if self._mailer and self._broker.commands:
            self._mailer.subscribe([self.topic], self._subscribed, keep_retain=True)

    def _subscribed(self, refusal: str | None) -> None:
        words = refusal and f"it does not let us read {self.topic}. Allow that in its access rules."
        self._refusals.note(self.topic, words if self._broker.commands else None, self._subscribe)

    def _send(self, answer: Answer) -> None:
        if self._mailer:
            self._mailer.publish(Message(f"{self.topic}/answer", encode(answer)), self._sent)

    def _sent(self, refusal: str | None) -> None:
        if refusal:
            self._log("unanswered", f"The broker did not take a command's answer: {refusal}")

    def _answer(self, payload: bytes, now: Moment) -> Answer:
        try:
            command_id, content = identify(payload)
        except RefusedError as error:
            self._log("refused", f"A command is refused: {error}")
            return Answer(None, "refused", str(error))
        sha256 = hashlib.sha256(content).hexdigest()
        if (stored := self._store.command(command_id)) is not None:
            return self._answer_again(command_id, sha256, decode_record(stored), content)
        if self._obey(control.Retained()) is None:
            return Answer(command_id, "busy", "The daemon is stopping. Send it again later.")
        shown = printable(content.decode())

        def stage(answer: Answer) -> None:
            record = Record(**now.stamp(), sha256=sha256, command=shown, answer=answer)
            self._store.stage_command(command_id, encode(record).decode())

        try:
            command = parse(content, self._broker.commands_may_start_pumps)
            if kind := self._overdrawn_kind(command, now):
                why = f"Only {DEEDS_A_DAY} of {kind} a day may come over MQTT. Send it again later."
                return Answer(command_id, "busy", why)
            stage(Answer(command_id, "done", CUT_SHORT))  # it is written together with the effect
            answer = Answer(command_id, "done", result=self._carry_out(command, now))
        except RefusedError as error:
            answer = Answer(command_id, "refused", printable(str(error)))
        stage(answer)
        is_stored = self._store.commit(Update())
        self._log(answer.state, f"Command {shown} is {answer.state}. {answer.why or ''}".strip())
        if not is_stored and answer.state == "done":
            answer.why = "The store cannot be written, so this is lost if the daemon stops first."
        return self._with_status(answer, content)

    def _answer_again(
        self, command_id: str, sha256: str, record: Record | None, content: bytes
    ) -> Answer:
        if record and record.sha256 == sha256:
            return self._with_status(record.answer, content)
        why = "That id was used for another command. Give each its own."
        self._log("refused", f"Command {printable(content.decode())} is refused. {why}")
        return Answer(command_id, "refused", why)

    def _with_status(self, answer: Answer, content: bytes) -> Answer:
        """A status is large and soon out of date, so it is never recorded."""
        if answer.state == "done" and isinstance(parse(content, True), control.Status):
            answer.result = self._obey(control.Status())
        return answer

    def _overdrawn_kind(self, command: control.Command, now: Moment) -> str | None:
        deeds = command.deeds if isinstance(command, control.Enter) else []
        counts = Counter(map(kind_of, deeds)).items()
        return next((k for k, n in counts if not self._deeds[k].has(now.monotonic_s, n)), None)

    def _carry_out(self, command: control.Command, now: Moment) -> Payload | None:
        match command:
            case control.Enter():
                receipt: Receipt = self._obey(command)
                if refusal := receipt.refusal:
                    place = "" if refusal.index is None else f" (deeds[{refusal.index}])"
                    raise RefusedError(
                        f"Nothing is entered{place}: {refusal.problem}. {refusal.cure}"
                    )
                for deed in command.deeds:
                    self._deeds[kind_of(deed)].spend(now.monotonic_s)
                remarks = list(map(printable, receipt.remarks[:MOST_REMARKS]))
                return {"entries": [each.number for each in receipt.entries], "remarks": remarks}
            case control.Acknowledge():
                if not (alert := self._obey(command)):
                    raise RefusedError("No open alert has that id. `active/` lists the open ones.")
                return {key: alert[key] for key in ("id", "bin", "kind", "severity")}
            case control.RaiseTestAlert():
                self._obey(command)
        return None

    def _log(self, kind: str, words: str) -> None:
        """Each kind has its own bound, so that a flood of one hides no other."""
        if self._lines[kind].spend(self._now().monotonic_s):
            log.log(logging.INFO if kind == "done" else logging.WARNING, "%s", words)


def _id_of(payload: bytes) -> str | None:
    try:
        return identify(payload)[0]
    except RefusedError:
        return None
