"""Events that the disk refused. They are kept in memory until the broker has them."""

import logging
from collections import deque
from functools import partial

from granaryd.daemon.mqtt.post import Mailer, Message
from granaryd.daemon.mqtt.refusals import Refusals

MOST_KEPT = 500
LIVE = "live events"

log = logging.getLogger(__name__)


class LiveEvents:
    """One at a time, which keeps them in order."""

    def __init__(self, refusals: Refusals) -> None:
        self._refusals = refusals
        self._mailer: Mailer | None = None
        self._waiting: deque[Message] = deque()
        self._has_dropped = False
        self.is_sending = False

    def use(self, mailer: Mailer | None) -> None:
        self._mailer, self.is_sending = mailer, False
        self._send()

    def add(self, topic: str, payload: bytes) -> None:
        self._waiting.append(Message(topic, payload))
        if len(self._waiting) > MOST_KEPT:
            readings = (each for each in self._waiting if not each.topic.endswith("/alert"))
            self._waiting.remove(next(readings, self._waiting[0]))
            if not self._has_dropped:
                log.error("Neither disk nor broker takes events. The oldest readings are dropped.")
            self._has_dropped = True
        self._send()

    def _send(self) -> None:
        if self._mailer and self._waiting and not self.is_sending:
            self.is_sending = True
            self._mailer.publish(self._waiting[0], partial(self._settled, self._waiting[0]))

    def _settled(self, message: Message, refusal: str | None) -> None:
        self._refusals.note(LIVE, refusal, partial(self.use, self._mailer))
        self.is_sending = False
        if refusal:
            self._mailer = None
        elif self._waiting and self._waiting[0] is message:
            self._waiting.popleft()
        self._has_dropped &= bool(self._waiting)
        self._send()
