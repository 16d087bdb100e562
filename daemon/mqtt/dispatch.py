"""All but stored events, over one connection. However slow the broker is, little piles up."""

from collections.abc import Sequence
from functools import partial

from granaryd.daemon.mqtt.post import Mailer, Message, Settled
from granaryd.daemon.mqtt.refusals import Refusals

MOST_UNSETTLED = 2000


class Dispatch:
    """A mailer for messages of which only a topic's latest counts.

    While too many are unsettled, a topic's next takes the place of one that is still waiting.
    A retained one that is refused is tried again.
    """

    def __init__(self, mailer: Mailer, refusals: Refusals) -> None:
        self._mailer, self._refusals = mailer, refusals
        self._waiting: dict[str, tuple[Message, Settled | None]] = {}
        self._latest: dict[str, Message] = {}  # of those that are unsettled or refused
        self.unsettled = 0

    def publish(self, message: Message, settled: Settled | None = None) -> None:
        self._latest[message.topic] = message
        if self.unsettled >= MOST_UNSETTLED:
            self._waiting[message.topic] = message, settled
        else:
            self.unsettled += 1
            self._mailer.publish(message, partial(self._settled, message, settled))

    def subscribe(
        self, filters: Sequence[str], settled: Settled | None = None, keep_retain: bool = False
    ) -> None:
        self._mailer.subscribe(filters, settled, keep_retain)

    def unsubscribe(self, filters: Sequence[str]) -> None:
        self._mailer.unsubscribe(filters)

    def _settled(self, message: Message, settled: Settled | None, refusal: str | None) -> None:
        self.unsettled -= 1
        if self._waiting:
            self.publish(*self._waiting.pop(next(iter(self._waiting))))
        if self._latest.get(message.topic) is not message:
            return
        if message.retain:
            self._refusals.note(message.topic, refusal, partial(self._retry, message, settled))
        if not (refusal and message.retain):
            del self._latest[message.topic]
        if settled:
            settled(refusal)

    def _retry(self, message: Message, settled: Settled | None) -> None:
        if self._latest.get(message.topic) is message:
            self.publish(message, settled)
