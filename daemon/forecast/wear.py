"""What each place of a lot has been through, and what people's deeds and findings make of that."""

import math
from dataclasses import dataclass, field, replace
from typing import Literal, NamedTuple, Self

import msgspec
import numpy as np

from granaryd.daemon.forecast.calibration import Fit, Layer, Sample, fit
from granaryd.daemon.forecast.conditions import Bed
from granaryd.daemon.forecast.paces import ABOVE, COOL, HIGH, LOW, USUAL, WARM
from granaryd.daemon.grain.arrays import Flags, Floats
from granaryd.daemon.grain.bulk import Bulk
from granaryd.daemon.grain.insects import growth_factor
from granaryd.daemon.grain.surface import Surface
from granaryd.daemon.lots.deeds import Measured, Portion, Result

USUAL_FFA_FACTOR = 2.0
STEROLS_DOUBT_PCT = 4.0  # of a loss that two results give
SAME_DAY_DAYS = 0.5
WORSE_WHEN = {
    "moisture_pct": 1,
    "ffa_mg_koh_per_100g": 1,
    "sterols_mg_per_g": -1,
    "insects_per_kg": 1,
    "sugar_pct": 1,
}


class Stock(NamedTuple):
    """Grain on its way into a bin, counted as its worst part."""

    totals: dict[str, Floats]
    moisture_pct: float
    doubt_pct: float
    ffa_mg: float | None = None
    insects_per_kg: float | None = None


class Census(NamedTuple):
    """From when insects' growth is counted."""

    day: float
    since: Literal["loading", "count", "fumigation"]
    per_kg: float | None = None
    layer: Layer | None = None  # where they were found


@dataclass(frozen=True)
class Wear:
    arrival: int  # the entry that brought it to its bin
    bed: Bed
    totals: dict[str, Floats]  # by prediction, then by place and channel
    census: Census
    cleansed_day: float  # of the loading, or of the last fumigation
    samples: tuple[Sample, ...] = ()
    harvest_sterols_mg: float | None = None
    sugar_pct: float | None = None
    # The day and badness of the latest result, by quantity and layer.
    worst: dict[tuple[str, int | None], tuple[float, float]] = field(default_factory=dict)

    @classmethod
    def load(cls, arrival: int, bed: Bed, stock: Stock, portion: Portion, day: float) -> Self:
        census = Census(day, "loading", stock.insects_per_kg)
        wear = cls(arrival, bed, _spread(stock, bed), census, day, sugar_pct=portion.sugar_pct)
        if portion.sterols_mg_per_g:
            wear = wear._with_sterols(bed.holds, portion.sterols_mg_per_g)
        return wear._with_ffa(day, None, stock.ffa_mg, is_blend=bool(portion.source))

    def moved(self, arrival: int, bulk: Bulk, surface: Surface, day: float) -> Self:
        stock = self.as_stock(day)
        bed = Bed.fill(bulk, bulk.covered(surface), stock.moisture_pct, stock.doubt_pct)
        wear = replace(self, arrival=arrival, bed=bed, totals=_spread(stock, bed), worst={})
        return wear._with_ffa(day, None, stock.ffa_mg, is_blend=True)

    def levelled(self, surface: Surface, day: float) -> Self:
        """Grain is drawn from below, so what lay on top is taken to lie on top still."""
        held, bed = self.bed.holds, self.bed.uncovered_to(self.bed.bulk.covered(surface))
        is_new, is_gone = bed.holds & ~held, held & ~bed.holds
        old_top = is_gone if is_gone.any() else self.bed.at(0)
        new_top = is_new | (bed.at(0) & is_gone.any())

        def worse(values: Floats) -> Floats:
            values, worst = values.copy(), values[old_top].max(axis=0)
            values[is_new] = worst
            values[new_top] = np.maximum(values[new_top], worst)
            return values

        bed = replace(bed, moisture_pct=worse(bed.moisture_pct), doubt_pct=worse(bed.doubt_pct))
        wear = replace(self, bed=bed, totals={k: worse(each) for k, each in self.totals.items()})
        if is_gone.any() and any(each.layer for each in self.samples):
            wear = wear._with_ffa(day, None, self.as_stock(day).ffa_mg, is_blend=True)
        return wear

    def topped_up(self, surface: Surface, stock: Stock, day: float) -> Self:
        """Nobody knows where the two mix, so every place counts as the worse of them."""
        wear = self.levelled(surface, day)
        is_wetter = wear.bed.at(0) & (wear.bed.moisture_pct < stock.moisture_pct)
        is_new = wear.bed.holds & ~self.bed.holds
        wear = replace(
            wear,
            bed=wear.bed.wetted(is_new | is_wetter, stock.moisture_pct, stock.doubt_pct),
            totals={k: np.maximum(each, stock.totals[k]) for k, each in wear.totals.items()},
        )
        if (stock.insects_per_kg or 0) > (self._insects_per_kg() or 0):
            wear = wear._counted(Census(day, "count", stock.insects_per_kg))
        return wear._with_ffa(day, None, stock.ffa_mg, is_blend=True)

    def fumigated(self, day: float) -> Self:
        return replace(self._counted(Census(day, "fumigation")), cleansed_day=day)

    def tested(self, result: Result, day: float) -> Self:
        """Of one day's results for one layer, the worst counts."""
        layer = self.bed.layer_at(result.depth_m)
        places = self.bed.of_layer(layer)
        wear, told = self._worse_than_before(result, layer, day)
        if told.moisture_pct is not None:
            bed = wear.bed.tested(places, told.moisture_pct)
            for (key, own), (then, own_pct) in wear.worst.items() if layer is None else ():
                if key == "moisture_pct" and own is not None and day - then <= SAME_DAY_DAYS:
                    bed = bed.tested(bed.of_layer(own), own_pct)  # a layer's own sample stands
            wear = replace(wear, bed=bed)
        if told.ffa_mg_koh_per_100g is not None:
            wear = wear._with_ffa(day, layer, told.ffa_mg_koh_per_100g)
        if told.sterols_mg_per_g:
            wear = wear._with_sterols(places, told.sterols_mg_per_g)
        if told.insects_per_kg is not None:
            where = None if layer is None else (self.arrival, layer)
            # Few in one layer say nothing of the many that were found in another.
            is_elsewhere = where and self.census.layer not in (None, where)
            if not (is_elsewhere and told.insects_per_kg < (self._insects_per_kg() or 0)):
                wear = wear._counted(Census(day, "count", told.insects_per_kg, where))
        return wear if told.sugar_pct is None else replace(wear, sugar_pct=told.sugar_pct)

    def ffa_fit(self, layer: int, prior_factor: float = USUAL_FFA_FACTOR) -> Fit | None:
        return fit(self.samples, (self.arrival, layer), prior_factor)

    def as_stock(self, day: float) -> Stock:
        bed, holds = self.bed, self.bed.holds
        ffas_mg = []
        for layer in bed.bulk.layers(holds):
            if found := self.ffa_fit(layer):
                totals = self.totals["ffa"][None, bed.of_layer(layer)]
                ffas_mg.append(float(found.ffa_mg(day, totals)[0].max()))
        return Stock(
            {name: each[holds].max(axis=0) for name, each in self.totals.items()},
            float(bed.moisture_pct[holds].mean()),
            float(bed.doubt_pct[holds].max()),
            max(ffas_mg, default=None),
            self._insects_per_kg(),
        )

    def _worse_than_before(
        self, result: Result, layer: int | None, day: float
    ) -> tuple[Self, Measured]:
        worst, told = dict(self.worst), {}
        for key, sign in WORSE_WHEN.items():
            if (value := getattr(result, key)) is not None:
                slot = key, None if key == "insects_per_kg" else layer
                then, badness = worst.get(slot, (-math.inf, 0))
                if day - then > SAME_DAY_DAYS or sign * value > badness:
                    worst[slot], told[key] = (day, sign * value), value
        return replace(self, worst=worst), Measured(lot=result.lot, **told)

    def _with_ffa(
        self, day: float, layer: int | None, ffa_mg: float | None, is_blend: bool = False
    ) -> Self:
        """A result settles the doubts that gaps and days beyond the range had left."""
        if "ffa" not in self.totals:
            return self
        holds, totals = self.bed.holds, self.totals["ffa"].copy()
        places = self.bed.of_layer(layer)
        means = totals[places].mean(axis=0).tolist()
        sample = Sample(
            ffa_mg,
            day,
            means[USUAL],
            float(totals[holds, USUAL].mean()),
            means[WARM] - means[USUAL],
            None if layer is None else (self.arrival, layer),
            is_blend,
        )
        if not is_blend:
            totals[places, HIGH] *= means[USUAL] / (means[WARM] or 1)
            totals[places, COOL] = totals[places, WARM] = totals[places, USUAL]
            totals[places, ABOVE:] = 0
        return replace(self, totals=self.totals | {"ffa": totals}, samples=(*self.samples, sample))

    def _with_sterols(self, places: Flags, sterols_mg: float) -> Self:
        """The first value says what the seed had. The model starts anew from each later one."""
        if "phytosterol" not in self.totals:
            return self
        totals = self.totals["phytosterol"].copy()
        lost_pct = totals[places, USUAL]
        if self.harvest_sterols_mg is None:
            return replace(
                self, harvest_sterols_mg=sterols_mg / max(1 - lost_pct.mean() / 100, 0.3)
            )
        found_pct = 100 * (1 - sterols_mg / self.harvest_sterols_mg)
        lost_pct = np.maximum(lost_pct - lost_pct.mean() + found_pct, 0)
        totals[places] = 0
        totals[places, :ABOVE] = lost_pct[:, None]
        totals[places, LOW] = np.maximum(lost_pct - STEROLS_DOUBT_PCT, 0)
        totals[places, HIGH] += STEROLS_DOUBT_PCT
        return replace(self, totals=self.totals | {"phytosterol": totals})

    def _counted(self, census: Census) -> Self:
        totals = {k: 0 * each if k == "insects" else each for k, each in self.totals.items()}
        return replace(self, totals=totals, census=census)

    def _insects_per_kg(self) -> float | None:
        if not (self.census.per_kg and "insects" in self.totals):
            return self.census.per_kg
        growth = growth_factor(self.totals["insects"][self.bed.holds, USUAL])
        return self.census.per_kg * float(growth.max())


def news_beside(load: Measured, earlier: Result) -> Result:
    """Of a sample from before the loading, only what the loading lacks or what is worse."""
    outdated = {
        key: None
        for key, sign in WORSE_WHEN.items()
        if None not in (pair := (getattr(load, key), getattr(earlier, key)))
        and sign * pair[0] >= sign * pair[1]
    }
    return msgspec.structs.replace(earlier, **outdated)


def _spread(stock: Stock, bed: Bed) -> dict[str, Floats]:
    return {name: np.tile(each, (len(bed.bulk), 1)) for name, each in stock.totals.items()}
