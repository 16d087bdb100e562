"""A bin's sweep period and limit over time. They say what was a gap, and what was too hot."""

import math
from typing import NamedTuple

import numpy as np

from granaryd.daemon.config.schema import BinSection
from granaryd.daemon.grain.arrays import Floats
from granaryd.daemon.store.archive import Query

OF_BIN = "SELECT since_s, sweep_every_s, limit_c FROM settings WHERE bin = ? ORDER BY rowid"


class Setting(NamedTuple):
    since_s: float
    sweep_every_s: float
    limit_c: float


def note_setting(query: Query, bin_name: str, section: BinSection, utc_s: float) -> None:
    """With each sweep."""
    values = section.sweep_every_s, section.limit_c
    if [row[1:] for row in query(f"{OF_BIN} DESC LIMIT 1", [bin_name])] != [values]:
        query("INSERT INTO settings VALUES (?, ?, ?, ?)", [bin_name, utc_s, *values])


class Settings:
    """The first on record also stands for the time before it. With none, the config's does."""

    def __init__(self, recorded: list[Setting], section: BinSection) -> None:
        first, *self.changes = recorded or [Setting(0, section.sweep_every_s, section.limit_c)]
        self._all = [first._replace(since_s=-math.inf), *self.changes]

    def at(self, utc_s: float) -> Setting:
        return next(each for each in reversed(self._all) if each.since_s <= utc_s)

    def periods_s(self, times_s: Floats) -> Floats:
        return np.array([self.at(each).sweep_every_s for each in times_s.tolist()])
