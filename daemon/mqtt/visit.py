"""A short stay at a broker, for commands other than the daemon."""

import contextlib
import queue
import threading
from collections.abc import Callable, Iterator

from granaryd.daemon.config.schema import Broker
from granaryd.daemon.mqtt import dialling
from granaryd.daemon.mqtt.link import Link
from granaryd.daemon.mqtt.post import BrokerError, Mailer, Message
from granaryd.daemon.mqtt.size_limit import SizeLimit

LEAVE_S = 2.0


@contextlib.contextmanager
def visit(
    broker: Broker, topics: str = "", hear: Callable[[str, bytes], None] = lambda *_: None
) -> Iterator[Mailer]:
    """`hear` gets the live messages on those topics, from another thread."""

    def hear_if_live(message: Message) -> None:
        if not message.retain:
            hear(message.topic, message.payload)

    link = Link(dialling.dial(broker), SizeLimit(), hear_if_live)
    (thread := threading.Thread(target=link.run, daemon=True)).start()
    try:
        if topics:
            _subscribe(link, topics)
        yield link
    finally:
        link.leave()
        thread.join(LEAVE_S)


def _subscribe(link: Link, topics: str) -> None:
    refusals: queue.SimpleQueue[str | None] = queue.SimpleQueue()
    link.subscribe([topics], refusals.put)
    with contextlib.suppress(queue.Empty):
        if not refusals.get(timeout=dialling.WELCOME_S):
            return
    raise BrokerError(f"it does not let us read {topics}", "Allow it in the broker's access rules.")
