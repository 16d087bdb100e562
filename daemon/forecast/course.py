"""A lot's way through time: what each of its places has been through, and what people found.

It is worked out from the ledger and the diaries alone. So a late or corrected entry, or a restart,
only needs it to be followed again from the start.
"""

import copy
import math
from collections.abc import Mapping
from dataclasses import replace
from typing import NamedTuple, Self

import numpy as np

from granaryd.daemon.config.schema import HUMIDITY_SUFFIX
from granaryd.daemon.durations import DAY_S
from granaryd.daemon.forecast.conditions import ASSUMED_C, ASSUMED_DOUBT_PCT, MOST_DOUBT_K, Bed
from granaryd.daemon.forecast.diary import Diaries
from granaryd.daemon.forecast.paces import Conditions, Pace, paces_of
from granaryd.daemon.forecast.wear import Stock, Wear, news_beside
from granaryd.daemon.grain.arrays import Floats
from granaryd.daemon.grain.bulk import Bulk
from granaryd.daemon.grain.crop import Crop
from granaryd.daemon.lots.deeds import (
    Deed,
    Level,
    Move,
    Portion,
    Release,
    Result,
    TopUp,
    surface_of,
)
from granaryd.daemon.lots.ledger import Ledger
from granaryd.daemon.lots.lot import Lot, Step

AIR = ("ambient_c", "headspace_c")
SINCE_HARVEST = ("storage_life", "phytosterol")
SHORT_GAP_DAYS = 10
DAYS_AT_ONCE = 64  # bounds the memory
NO_SENSORS = {"": (0.0, 0.0, 0.0)}


class Series(NamedTuple):
    """A row for each day since the loading."""

    read_c: Floats  # by layer; NaN where it was not read
    temp_c: Floats  # by layer, with the gaps filled
    moisture_pct: Floats  # by layer
    air_c: Floats  # the columns of AIR


class Course:
    """Its parts are replaced and never changed, so a copy is cheap."""

    latest: Conditions  # of each place, on the last day that it has been followed to

    def __init__(
        self,
        lot: Lot,
        ledger: Ledger,
        crops: Mapping[str, Crop],
        diaries: Diaries,
        inherited: Mapping[int, tuple[Stock, float]],
    ) -> None:
        """`inherited` has, by entry, the grain that came from another lot and when it left that."""
        load, self.lot, self._diaries, self._inherited = lot.load, lot, diaries, inherited
        self.crop = lot.crop_in(crops)
        self.paces: dict[str, Pace] = paces_of(load.crop, self.crop)
        self._steps: list[tuple[int, Deed]] = list(lot.steps[1:])
        self._steps += [
            (0, Release(bin=name, at_s=each.ended_s))
            for name, fumigations in ledger.fumigations.items()
            for each in fumigations
            if each.ended_s and each.has_treated and each.ended_s > load.at_s
        ]
        self._steps.sort(key=lambda each: each[1].at_s)
        self.day = load.at_s / DAY_S
        self.first_day = math.floor(self.day)
        self.series = Series(*(np.zeros((0, width)) for width in (1, 1, 1, len(AIR))))
        self.surface, stock = surface_of(load), self._stock(lot.steps[0])
        bulk = self._enter(load.bin)
        bed = Bed.fill(bulk, bulk.covered(self.surface), stock.moisture_pct, stock.doubt_pct)
        self.wear = Wear.load(lot.steps[0].number, bed, stock, load, self.day)

    @property
    def unread_gaps_days(self) -> Floats:
        """The length of each run of days with no reading in the lot's present bin."""
        is_read = ~np.isnan(self.series.read_c[self._arrived_row :]).all(axis=1)
        return np.diff(np.concatenate([[-1.0], np.flatnonzero(is_read), [is_read.size]])) - 1

    @property
    def unread_share(self) -> float:
        """A log that is read each week has no gaps."""
        gaps_days = self.unread_gaps_days
        return float(gaps_days[gaps_days > SHORT_GAP_DAYS].sum() / len(self.series.read_c))

    def settle(self, today: int) -> None:
        """Takes in the days that are over, up to the last that was read: a gap needs both ends."""
        while self._steps and self._steps[0][1].at_s < today * DAY_S:
            self._take_step()
        self._pass(today, today - 1, only_if_read=True)

    def at(self, utc_s: float) -> Self:
        """A copy that is followed up to then."""
        course = copy.copy(self)
        while course._steps and course._steps[0][1].at_s <= utc_s:
            course._take_step()
        course._pass_to(utc_s)
        return course

    def give(self, step: Step) -> tuple[Stock, float]:
        """For a step of another lot. Steps must ask in the order in which they happened."""
        while self._steps and (self._steps[0][1].at_s, self._steps[0][0]) < step.order:
            self._take_step()
        self._pass_to(step.deed.at_s)
        return self.wear.as_stock(self.day), self.day * DAY_S

    def _take_step(self) -> None:
        (number, deed), *self._steps = self._steps
        if isinstance(deed, Release) and deed.bin != self.bin:
            return
        self._pass_to(deed.at_s)
        if isinstance(deed, Level | TopUp):
            self.surface = surface_of(deed)
        match deed:
            case Move():
                self.wear = self.wear.moved(number, self._enter(deed.bin), self.surface, self.day)
            case Level():
                self.wear = self.wear.levelled(self.surface, self.day)
            case TopUp():
                stock = self._stock(Step(number, deed))
                self.wear = self.wear.topped_up(self.surface, stock, self.day)
            case Result() if deed.at_s < self.lot.load.at_s:
                self.wear = self.wear.tested(news_beside(self.lot.load, deed), self.day)
            case Result():
                self.wear = self.wear.tested(deed, self.day)
            case Release():
                self.wear = self.wear.fumigated(self.day)

    def _pass_to(self, utc_s: float) -> None:
        day = max(min(utc_s, self.lot.closed_s or math.inf) / DAY_S, self.day)
        self._pass(day, math.floor(day))

    def _pass(self, until_day: float, last_day: int, only_if_read: bool = False) -> None:
        first_day, bed, totals = math.floor(self.day), self.wear.bed, self.wear.totals
        count = len(bed.bulk)
        table = self._diaries.read(self.bin, self._columns, first_day, last_day)
        table[:, : 2 * count][:, ~np.tile(bed.covered, 2)] = np.nan
        if only_if_read:
            read = np.flatnonzero(~np.isnan(table[:, :count]).all(axis=1))
            if not len(read):
                return
            table, until_day = table[: read[-1] + 1], first_day + int(read[-1]) + 1
        temps_c, rh_pct, air_c = (
            table[:, :count],
            table[:, count : 2 * count],
            table[:, 2 * count :],
        )
        bed, conditions = bed.through(first_day, temps_c, rh_pct, self.crop.isotherm)
        midnights = first_day + np.arange(len(table) + 1.0)
        days: Floats = np.diff(np.clip(midnights, self.day, until_day))
        for start in range(0, len(days) if days.any() else 0, DAYS_AT_ONCE):
            part = slice(start, start + DAYS_AT_ONCE)
            some = Conditions(*(each[part] for each in conditions))
            totals = {
                name: totals[name] + np.einsum("d,dpc->pc", days[part], pace.rates(some))
                for name, pace in self.paces.items()
            }
        self.wear, self.day = replace(self.wear, bed=bed, totals=totals), until_day
        self.latest = Conditions(*(each[-1].copy() for each in conditions))  # and no more days
        means = bed.bulk.layer_means
        new = means(temps_c), *(means(each, bed.holds) for each in conditions[:2]), air_c
        kept = (each[: first_day - self.first_day] for each in self.series)
        self.series = Series(*map(np.concatenate, zip(kept, new, strict=True)))

    def _enter(self, bin_name: str) -> Bulk:
        bulk = Bulk(self._diaries.places(bin_name) or NO_SENSORS)
        self.bin, self._arrived_row = bin_name, max(len(self.series.read_c) - 1, 0)
        self._columns = (*bulk.names, *(each + HUMIDITY_SUFFIX for each in bulk.names), *AIR)
        # The layers of the last bin are mixed now.
        layers, (read_c, *mixed, air_c) = len(bulk.layer_depths_m), self.series
        mixed = [np.tile(np.nanmean(each, axis=1, keepdims=True), layers) for each in mixed]
        self.series = Series(np.full((len(read_c), layers), np.nan), mixed[0], mixed[1], air_c)
        return bulk

    def _stock(self, step: Step) -> Stock:
        portion = step.deed
        assert isinstance(portion, Portion)
        nothing = {name: np.zeros(pace.channels) for name, pace in self.paces.items()}
        if portion.source:
            stock, since_s = self._inherited[step.number]
        else:
            stock = Stock(nothing, self.crop.safe_moisture_pct, ASSUMED_DOUBT_PCT)
            since_s = portion.harvested_s or portion.at_s
        if portion.moisture_pct is not None:
            stock = stock._replace(moisture_pct=portion.moisture_pct, doubt_pct=0.0)
        if portion.insects_per_kg is not None:
            stock = stock._replace(insects_per_kg=portion.insects_per_kg)
        is_told = portion.held_at_c is not None
        held_c, doubt_k = (portion.held_at_c, 0) if is_told else (ASSUMED_C, MOST_DOUBT_K)
        held = Conditions(*np.array([[held_c, stock.moisture_pct, doubt_k, stock.doubt_pct]]).T)
        days = max(portion.at_s - since_s, 0) / DAY_S
        totals = nothing | {
            name: stock.totals[name] + days * pace.rates(held)[0]
            for name, pace in self.paces.items()
            if name in SINCE_HARVEST
        }
        return stock._replace(totals=totals, ffa_mg=portion.ffa_mg_koh_per_100g or stock.ffa_mg)


def course_of(lot: Lot, ledger: Ledger, crops: Mapping[str, Crop], diaries: Diaries) -> Course:
    """Each lot that it came from is followed once, however often grain went to and fro."""
    inherited: dict[int, tuple[Stock, float]] = {}
    sources: dict[str, Course] = {}
    steps = (step for each in ledger.lineage(lot) for step in each.steps)
    for step in sorted(steps, key=lambda each: each.order):
        if isinstance(step.deed, Portion) and step.deed.source:
            source = ledger.lot(step.deed.source)
            if source.name not in sources:
                sources[source.name] = Course(source, ledger, crops, diaries, inherited)
            inherited[step.number] = sources[source.name].give(step)
    return Course(lot, ledger, crops, diaries, inherited)
