"""The terms on which the main thread uses a broker. Nothing here knows paho, threads or time."""

from collections.abc import Callable, Sequence
from typing import NamedTuple, Protocol

from granaryd.daemon.clock import Action

Settled = Callable[[str | None], None]  # gets None if the broker took it, or else why not
After = Callable[[float, Action], Action]  # starts a timer in seconds, and gives its canceller


class Message(NamedTuple):
    topic: str
    payload: bytes
    retain: bool = False
    qos: int = 1
    needs_proof: bool = False  # an acknowledgement that may hide a refusal is not enough


class Mailer(Protocol):
    """One connection. All goes out in order; what is unsettled at its loss is never settled."""

    def publish(self, message: Message, settled: Settled | None = None) -> None: ...

    def subscribe(
        self, filters: Sequence[str], settled: Settled | None = None, keep_retain: bool = False
    ) -> None:
        """With `keep_retain`, MQTT 5 marks a live message too if it was sent to be retained."""

    def unsubscribe(self, filters: Sequence[str]) -> None: ...


class Listener(Protocol):
    def connection_changed(self, mailer: Mailer | None) -> None: ...

    def trouble_changed(self, trouble: str | None) -> None:
        """It is told again at each failed attempt."""

    def hear(self, message: Message) -> None: ...


class BrokerError(Exception):
    """Its words never hold a secret."""

    def __init__(self, problem: str, cure: str) -> None:
        super().__init__(f"{problem}. {cure}")
        self.problem, self.cure = problem, cure
