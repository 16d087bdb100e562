"""The answer to deeds that were handed in."""

from typing import Self

from msgspec import Struct

from granaryd.daemon.lots.checks import LedgerError
from granaryd.daemon.lots.deeds import Entry, Seal
from granaryd.daemon.lots.ledger import Ledger
from granaryd.daemon.records import Payload


class Refusal(Struct):
    problem: str
    cure: str
    index: int | None  # of the deed that is at fault


class Receipt(Struct):
    entries: list[Entry]
    remarks: list[str] = []
    alerts: list[Payload] = []  # that changed because of them
    store_error: str | None = None
    refusal: Refusal | None = None

    @property
    def loss(self) -> str | None:
        """What a failing disk means for the entries."""
        fate = "It is in force, but is lost if the daemon stops first" * bool(self.entries)
        if any(isinstance(each.deed, Seal) for each in self.entries):
            fate += ". So CUT THE POWER OF THE PUMP, and shut the bin's valve"
        problem = f"The store cannot be written ({self.store_error}). Mend the disk."
        return f"{problem} {fate or 'Nothing was entered'}." if self.store_error else None

    @classmethod
    def of_refusal(cls, error: LedgerError, ledger: Ledger) -> Self:
        index, problem, cure = error.number - len(ledger.entries) - 1, error.problem, error.cure
        if error.number and index < 0:
            problem = f"it clashes with entry {error.number}, by whose time {problem}"
            cure = (
                f"Check the times. If entry {error.number} is wrong, correct or withdraw it first."
            )
        return cls([], refusal=Refusal(problem, cure, index if index >= 0 else None))
