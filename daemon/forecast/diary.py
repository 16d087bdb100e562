"""Each bin's readings as daily means, from which any forecast can be worked out anew."""

from collections.abc import Mapping, Sequence
from functools import lru_cache
from typing import Protocol

import numpy as np
from msgspec import Struct

from granaryd.daemon.grain.arrays import Floats, Indices
from granaryd.daemon.grain.bulk import PlacesM
from granaryd.daemon.records import Day

RECENT_DAYS = 3  # kept at hand, since the store may not have them yet


class Archive(Protocol):
    def places(self, bin_name: str) -> PlacesM: ...

    def days(self, bin_name: str, first_day: int, last_day: int, places_m: PlacesM) -> list[Day]:
        """Under the names that the sensors have in `places_m`."""


class Sums(Struct):
    """Of a day that is not over."""

    day: int
    columns: tuple[str, ...]
    packed: bytes


class Today:
    def __init__(self, day: int, columns: tuple[str, ...], earlier: Sums | None = None) -> None:
        self.day, self.columns = day, columns
        self._sums = np.zeros((2, len(columns)))  # and counts
        if earlier:
            sums = np.frombuffer(earlier.packed).reshape(2, -1)
            self._sums = np.nan_to_num(pick(sums, earlier.columns, columns))

    def add(self, values: Floats) -> None:
        is_read = ~np.isnan(values)
        np.add(self._sums[0], values, out=self._sums[0], where=is_read)
        self._sums[1] += is_read

    def forget(self, columns: Sequence[str]) -> None:
        self._sums[:, np.isin(self.columns, columns)] = 0

    def means(self, bin_name: str) -> Day:
        """In the store's precision, so that a restart changes nothing."""
        with np.errstate(invalid="ignore"):
            means = (self._sums[0] / self._sums[1]).astype(np.float32)
        return Day(bin_name, self.day, self.columns, means)

    def saved(self) -> Sums:
        return Sums(self.day, self.columns, self._sums.tobytes())


class Diaries:
    def __init__(self, places: Mapping[str, PlacesM], archive: Archive | None) -> None:
        """With no archive, every day is kept at hand."""
        self._places, self._archive = places, archive
        self.todays: dict[str, Today] = {}  # by bin
        self._recent: dict[str, dict[int, Day]] = {}

    def places(self, bin_name: str) -> PlacesM:
        """Of a bin that has left the config too."""
        if bin_name in self._places or not self._archive:
            return self._places.get(bin_name, {})
        return self._archive.places(bin_name)

    def note(self, means: Day) -> None:
        recent = self._recent.setdefault(means.bin, {})
        recent[means.day] = means
        if self._archive and len(recent) > RECENT_DAYS:
            del recent[next(iter(recent))]

    def read(self, bin_name: str, columns: tuple[str, ...], first: int, last: int) -> Floats:
        """A row for each day, with NaN for what was not read."""
        table = np.full((max(last - first + 1, 0), len(columns)), np.nan)
        recent = self._recent.get(bin_name, {})
        at_hand = [recent[day] for day in range(first, last + 1) if day in recent]
        if (today := self.todays.get(bin_name)) and first <= today.day <= last:
            at_hand.append(today.means(bin_name))
        places = self.places(bin_name)
        stored = self._archive.days(bin_name, first, last, places) if self._archive else []
        for each in (*at_hand, *stored):
            table[each.day - first] = pick(each.means.astype(float), each.columns, columns)
        return table


def pick(values: Floats, columns: tuple[str, ...], wanted: tuple[str, ...]) -> Floats:
    """History belongs to a column's name. One that is absent gives NaN."""
    padded = np.concatenate([values, np.full((*values.shape[:-1], 1), np.nan)], axis=-1)
    return padded[..., _indices(columns, wanted)]


@lru_cache(512)
def _indices(columns: tuple[str, ...], wanted: tuple[str, ...]) -> Indices:
    index = {name: number for number, name in enumerate(columns)}
    return np.array([index.get(name, -1) for name in wanted], np.intp)
