"""The store's layouts and daily means, as the forecasts read them."""

import math
from collections.abc import Callable, Sequence
from functools import cache
from typing import Any

import msgspec
import numpy as np

from granaryd.daemon.config.schema import HUMIDITY_SUFFIX
from granaryd.daemon.grain.bulk import PlacesM
from granaryd.daemon.records import Day

SAME_PLACE_M = 1.0

Query = Callable[[str, Sequence[Any]], list[Any]]


class StoredLayout(msgspec.Struct):
    columns: tuple[str, ...]
    places_m: dict[str, tuple[float, float, float]]

    def renamed(self, places_m: PlacesM) -> tuple[str, ...]:
        """A sensor that has gone hands its past to a new one in the same place."""
        heirs = {name: at for name, at in places_m.items() if name not in self.places_m}
        names: dict[str, str] = {}
        for name in [each for each in self.places_m if each not in places_m] if heirs else ():
            gaps_m = {heir: math.dist(at, self.places_m[name]) for heir, at in heirs.items()}
            if gaps_m[heir := min(gaps_m, key=gaps_m.__getitem__)] <= SAME_PLACE_M:
                names |= {name: heir, name + HUMIDITY_SUFFIX: heir + HUMIDITY_SUFFIX}
        return tuple(names.get(each, each) for each in self.columns)


class StoredArchive:
    def __init__(self, query: Query) -> None:
        self._query = query
        self.layout = cache(self._read_layout)

    def places(self, bin_name: str) -> PlacesM:
        ((version,),) = self._query("SELECT max(version) FROM layouts WHERE bin = ?", [bin_name])
        return self.layout(version).places_m if version else {}

    def days(self, bin_name: str, first_day: int, last_day: int, places_m: PlacesM) -> list[Day]:
        query = "SELECT day, layout_version, packed FROM days WHERE bin = ? AND day BETWEEN ? AND ?"
        columns = cache(lambda version: self.layout(version).renamed(places_m))
        return [
            Day(bin_name, day, columns(version), np.frombuffer(packed, "<f4"))
            for day, version, packed in self._query(query, [bin_name, first_day, last_day])
        ]

    def _read_layout(self, version: int) -> StoredLayout:
        ((text,),) = self._query("SELECT json FROM layouts WHERE version = ?", [version])
        return msgspec.json.decode(text, type=StoredLayout)
