"""What to export: a bin, a lot or the whole site, over some time."""

import math
from datetime import UTC, datetime
from functools import cache
from typing import NamedTuple

from granaryd.daemon.config.schema import Config
from granaryd.daemon.errors import InputError, suggest
from granaryd.daemon.history.cover import Cover
from granaryd.daemon.history.stored import StoredHistory
from granaryd.daemon.lots.checks import LedgerError
from granaryd.daemon.lots.deeds import Close, Load, Move
from granaryd.daemon.lots.lot import Lot


class Stay(NamedTuple):
    bin: str
    from_s: float
    before_s: float


class Scope:
    def __init__(
        self,
        config: Config,
        history: StoredHistory,
        bin_name: str | None = None,
        lot_name: str | None = None,
        from_s: float = -math.inf,
        before_s: float = math.inf,
    ) -> None:
        self.config, self.history, self.ledger = config, history, history.ledger()
        self.bin, self.from_s, self.before_s = bin_name, from_s, before_s
        self.cover = cache(lambda name: Cover(self.ledger, name))
        bins = list(dict.fromkeys([*config.bins, *history.bins()]))
        if bin_name is not None and bin_name not in bins:
            raise InputError("--bin", "", f"there is no bin {bin_name!r}", suggest(bin_name, bins))
        try:
            self.lot = None if lot_name is None else self.ledger.lot(lot_name)
        except LedgerError as error:
            raise InputError("--lot", "", error.problem, error.cure) from None
        whole = stays_of(self.lot) if self.lot else [Stay(k, -math.inf, math.inf) for k in bins]
        cut = (Stay(k.bin, max(k.from_s, from_s), min(k.before_s, before_s)) for k in whole)
        self.stays = [k for k in cut if k.from_s < k.before_s and bin_name in (None, k.bin)]

    def local(self, utc_s: float) -> datetime:
        return datetime.fromtimestamp(utc_s, UTC).astimezone(self.config.zone)

    def lot_in(self, bin_name: str, utc_s: float) -> str | None:
        return self.cover(bin_name).at(utc_s).lot

    def nothing(self, noun: str, cure: str) -> InputError:
        of = f" of lot {self.lot.name!r}" if self.lot else ""
        of += f" {'in' if of else 'of'} {self.bin}" if self.bin else ""
        when = " in that time" if math.isfinite(self.from_s) or math.isfinite(self.before_s) else ""
        return InputError(self.history.path, "", f"holds no {noun}{of}{when}", cure)


def stays_of(lot: Lot) -> list[Stay]:
    moves = [deed for _, deed in lot.steps if isinstance(deed, Load | Move | Close)]
    ends_s = [deed.at_s for deed in moves[1:]] + [math.inf]
    return [
        Stay(deed.bin, deed.at_s, end_s)
        for deed, end_s in zip(moves, ends_s, strict=True)
        if not isinstance(deed, Close)
    ]
