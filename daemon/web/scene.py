"""What a view works with: the config, the store, and the daemon's own commands."""

from collections.abc import Callable
from functools import cached_property
from typing import Annotated, Any, Self

import msgspec
from msgspec import Meta, Struct

from granaryd.daemon import control
from granaryd.daemon.config.schema import Config
from granaryd.daemon.grain.bulk import Bulk
from granaryd.daemon.history.stored import StoredHistory
from granaryd.daemon.lots.ledger import Ledger
from granaryd.daemon.records import Payload, lifetime_s, time_of

Ask = Callable[[control.Command], Any]
Time = Annotated[float, Meta(ge=0, le=2**33)]


class PageError(Exception):
    def __init__(self, words: str, status: int = 400) -> None:
        super().__init__(words)
        self.status = status

    @classmethod
    def of(cls, problem: str, cure: str) -> Self:
        return cls(f"{problem[:1].upper()}{problem[1:]}. {cure}")


class Nothing(Struct):
    pass


class OfBin(Struct):
    bin: str


class Scene:
    """For one request."""

    def __init__(self, config: Config, ask: Ask) -> None:
        self.config, self.ask = config, ask

    @cached_property
    def status(self) -> Payload:
        status: Payload = self.ask(control.Status())
        return status

    @cached_property
    def now_s(self) -> float:
        """By the daemon's clock, since a phone's may differ."""
        return time_of(self.status["health"]["time"])

    @cached_property
    def history(self) -> StoredHistory:
        return StoredHistory(self.config.state_dir)

    @cached_property
    def ledger(self) -> Ledger:
        """With the entries that the disk has refused."""
        return Ledger(self.ask(control.Entries()))

    @cached_property
    def _retained(self) -> dict[str, bytes]:
        """Not the store's, which a failing disk would leave behind."""
        return dict(self.ask(control.Retained()))

    def message(self, bin_name: str, topic: str) -> Payload | None:
        """The latest of a retained topic, which also says whether it `is_stale`."""
        if not (stored := self._retained.get(f"{bin_name}/{topic}")):
            return None
        payload: Payload = msgspec.json.decode(stored)
        return payload | {"is_stale": self.is_stale(payload)}

    def is_stale(self, payload: Payload) -> bool:
        """Either way, since a clock that is set back makes nothing fresh."""
        return abs(self.now_s - time_of(payload["time"])) > lifetime_s(payload)

    def known(self, bin_name: str) -> str:
        if bin_name not in self.config.bins:
            raise PageError(f"There is no bin {bin_name!r}.", 404)
        return bin_name

    def bulk(self, bin_name: str) -> Bulk:
        return Bulk(self.config.places_m(self.known(bin_name)))
