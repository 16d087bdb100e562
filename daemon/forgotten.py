"""A fumigation that the broker remembers and the ledger lacks, as after a read-only disk."""

import contextlib
from datetime import datetime

import msgspec
from msgspec import Struct

from granaryd.daemon.alerts.fumigation_rules import NOTICE, UNKNOWN
from granaryd.daemon.lots.deeds import Confirm, Doubt, Release, Seal
from granaryd.daemon.lots.ledger import Ledger

CAUSE = "The broker holds an alert that the store lacks"
ROUNDING_S = 1.0


class _Evidence(Struct):
    started: datetime | None = None
    since: datetime | None = None


class _Alert(Struct):
    bin: str
    kind: str
    evidence: _Evidence


def forgotten_bin(retained: bytes, ledger: Ledger) -> str | None:
    """Of an open alert that we do not know. A broker may also bring back one that has cleared."""
    with contextlib.suppress(ValueError, RecursionError):
        alert = msgspec.json.decode(retained, type=_Alert)
        if alert.kind in (NOTICE, UNKNOWN) and (
            at := alert.evidence.started or alert.evidence.since
        ):
            is_known = any(
                each.deed.bin == alert.bin and each.recorded_s > at.timestamp() - ROUNDING_S
                for each in ledger.entries
                if isinstance(each.deed, Seal | Release | Confirm | Doubt)
            )
            return None if is_known else alert.bin
    return None
