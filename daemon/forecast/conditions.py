"""The temperature and moisture of every place on every day, whether it was read or not."""

import math
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np

from granaryd.daemon.forecast.paces import Conditions
from granaryd.daemon.grain.arrays import Flags, Floats
from granaryd.daemon.grain.bulk import Bulk
from granaryd.daemon.grain.crop import Isotherm
from granaryd.daemon.grain.moisture import equilibrium_pct

# For grain of which nothing is known.
ASSUMED_C, MOST_DOUBT_K, ASSUMED_DOUBT_PCT = 20.0, 10.0, 1.5
DOUBT_K_ROOT_DAY = 1.0
DEAD_SENSOR_DOUBT_K = 2.0
# A laboratory that finds it far drier than the probes has sampled elsewhere.
LEAST_OFFSET_PCT = -2.0


@dataclass(frozen=True)
class Bed:
    """The grain in one bin, as last known. Arrays are by place, unless they are by layer."""

    bulk: Bulk
    covered: Flags
    moisture_pct: Floats
    doubt_pct: Floats
    layer_c: Floats  # NaN until the layer is read
    layer_read_day: Floats
    temp_c: Floats  # NaN until the place is read
    read_c: Floats  # when its layer was last read; infinite if it was dead then
    probe_pct: Floats  # by the isotherm alone; NaN with no probe
    offset_pct: float = 0.0

    @classmethod
    def fill(cls, bulk: Bulk, covered: Flags, moisture_pct: float, doubt_pct: float) -> Self:
        ones, unread = np.ones(len(bulk)), np.full(len(bulk.layer_depths_m), np.nan)
        moisture = moisture_pct * ones, doubt_pct * ones
        unknown = np.nan * ones
        return cls(bulk, covered, *moisture, unread, unread, unknown, unknown, unknown)

    @property
    def holds(self) -> Flags:
        """The places that stand for the grain: the lowest, if it lies beneath them all."""
        layer_of = self.bulk.layer_of
        return self.covered if self.covered.any() else layer_of == layer_of.max()

    @property
    def read_day(self) -> float:
        """NaN if never."""
        return float(np.fmax.reduce(self.layer_read_day[self.bulk.layers(self.holds)]))

    def at(self, depth_m: float | None) -> Flags:
        """The places for which a sample stands."""
        return self.of_layer(self.layer_at(depth_m))

    def layer_at(self, depth_m: float | None) -> int | None:
        """None stands for the whole lot."""
        return None if depth_m is None else self.bulk.nearest_layer(depth_m, self.holds)

    def of_layer(self, layer: int | None) -> Flags:
        return self.holds if layer is None else self.holds & np.equal(self.bulk.layer_of, layer)

    def uncovered_to(self, covered: Flags) -> Self:
        """What a place knew is of other grain, or of the air, once its cover changes."""
        stays = self.covered & covered
        is_known = np.isin(np.arange(len(self.layer_c)), self.bulk.layer_of[stays])
        return replace(
            self,
            covered=covered,
            layer_c=np.where(is_known, self.layer_c, np.nan),
            layer_read_day=np.where(is_known, self.layer_read_day, np.nan),
            temp_c=np.where(stays, self.temp_c, np.nan),
            read_c=np.where(stays, self.read_c, np.nan),
            probe_pct=np.where(stays, self.probe_pct, np.nan),
        )

    def wetted(self, places: Flags, moisture_pct: Floats | float, doubt_pct: float) -> Self:
        return replace(
            self,
            moisture_pct=np.where(places, moisture_pct, self.moisture_pct),
            doubt_pct=np.where(places, doubt_pct, self.doubt_pct),
        )

    def tested(self, places: Flags, moisture_pct: float) -> Self:
        """Wetter places stay wetter by as much, so a wet pocket outlasts a mixed sample."""
        is_probed = ~np.isnan(self.probe_pct)
        if not places.any():
            return self
        if not (places & is_probed).any():
            excess_pct = np.maximum(self.moisture_pct - self.moisture_pct[places].mean(), 0)
            return self.wetted(places, moisture_pct + excess_pct, 0)
        offset_pct = max(moisture_pct - self.probe_pct[places & is_probed].mean(), LEAST_OFFSET_PCT)
        bed = replace(self, offset_pct=float(offset_pct)).wetted(places, moisture_pct, 0)
        return bed.wetted(is_probed, self.probe_pct + offset_pct, 0)

    def through(
        self, first_day: int, temps_c: Floats, rh_pct: Floats, isotherm: Isotherm | None
    ) -> tuple[Self, Conditions]:
        """The readings have a row for each day, and NaN for what was not read or not covered."""
        bed, temp_c, doubt_k = self._temperatures(first_day, temps_c)
        moisture_pct = np.broadcast_to(self.moisture_pct, temp_c.shape)
        doubt_pct = np.broadcast_to(self.doubt_pct, temp_c.shape)
        if isotherm and not np.isnan(rh_pct).all():
            probes_pct = equilibrium_pct(isotherm, temp_c, rh_pct / 100)
            if np.isnan(self.probe_pct).all():
                bed = replace(bed, offset_pct=self._first_offset_pct(probes_pct))
            held_pct = _held(self.probe_pct, probes_pct)
            # A layer's probes speak for its other places, but not for a probe that has died.
            shared_pct = self.bulk.layer_means(probes_pct)[:, self.bulk.layer_of]
            told_pct = np.where(np.isnan(held_pct), shared_pct, probes_pct) + bed.offset_pct
            moisture_pct = _held(self.moisture_pct, told_pct)
            doubt_pct = _held(self.doubt_pct, 0 * told_pct)
            bed = bed._after(moisture_pct=moisture_pct, doubt_pct=doubt_pct, probe_pct=held_pct)
        return bed, Conditions(temp_c, moisture_pct, doubt_k, doubt_pct)

    def _after(self, **by_day: Floats) -> Self:
        """Each last row is copied, or it would keep all the days in memory."""
        latest: dict[str, Any] = {name: rows[-1].copy() for name, rows in by_day.items()}
        return replace(self, **latest)

    def _first_offset_pct(self, probes_pct: Floats) -> float:
        """New probes may find the grain wetter than it was said to be, but not drier."""
        first_pct = probes_pct[np.isfinite(probes_pct).any(axis=1).argmax()]
        is_told = np.isfinite(first_pct) & (self.doubt_pct == 0)
        return (
            max(float((self.moisture_pct - first_pct)[is_told].mean()), 0) if is_told.any() else 0
        )

    def _temperatures(self, first_day: int, temps_c: Floats) -> tuple[Self, Floats, Floats]:
        """A dead sensor changes as its layer does, and a dead layer keeps its last reading.

        Days on which nothing was read are bridged by a straight line.
        """
        days, layer_of = first_day + np.arange(len(temps_c), dtype=float), self.bulk.layer_of
        means_c = self.bulk.layer_means(temps_c)
        layer_c = _held(self.layer_c, means_c)
        read_day = _held(self.layer_read_day, days[:, None] + 0 * means_c)
        is_dead = np.isnan(temps_c) & ~np.isnan(means_c)[:, layer_of]
        read_c = np.vstack([self.read_c, _held(self.read_c, np.where(is_dead, np.inf, temps_c))])
        # Of the sensors that were read both times, or a hot one's death would pass for cooling.
        steps_k = self.bulk.layer_means(temps_c - read_c[:-1])
        drift_k = np.where(np.isnan(steps_k), 0, steps_k).cumsum(axis=0)[:, layer_of]
        own_c = _held(self.temp_c, temps_c - drift_k) + drift_k
        bed = self._after(layer_c=layer_c, layer_read_day=read_day, temp_c=own_c, read_c=read_c)
        temp_c = np.where(np.isnan(own_c), _or_mean(layer_c)[:, layer_of], own_c)
        doubt_k = np.maximum(_doubt_k(days[:, None] - read_day)[:, layer_of], DEAD_SENSOR_DOUBT_K)
        doubt_k[~np.isnan(temps_c) | ~self.holds] = 0
        is_read = ~np.isnan(means_c).all(axis=1)
        if is_read.any() and not is_read.all():
            known_days, known_c = days[is_read], temp_c[is_read]
            if self.read_day < known_days[0]:
                last_c = _or_mean(self.layer_c[None])[:, layer_of]
                last_c = np.where(np.isnan(self.temp_c), last_c, self.temp_c)
                known_days = np.concatenate([[self.read_day], known_days])
                known_c = np.concatenate([last_c, known_c])
            gaps = np.flatnonzero(~is_read & (days < known_days[-1]))
            after = np.searchsorted(known_days, days[gaps])
            before = np.maximum(after - 1, 0)
            to_after, to_before = known_days[after] - days[gaps], days[gaps] - known_days[before]
            share = (to_after / np.maximum(to_after + to_before, 1))[:, None]
            temp_c[gaps] = known_c[after] + share * (known_c[before] - known_c[after])
            doubt_k[gaps] = _doubt_k(np.minimum(to_after, abs(to_before)))[:, None]
        return bed, temp_c, doubt_k


def _held(before: Floats, rows: Floats) -> Floats:
    """Each NaN gives way to the last number above it."""
    if len(rows) == 1:
        return np.where(np.isnan(rows), before, rows)
    rows = np.vstack([before, rows])
    latest = np.where(np.isnan(rows), 0, np.arange(len(rows))[:, None])
    return np.take_along_axis(rows, np.maximum.accumulate(latest), axis=0)[1:]


def _or_mean(layers_c: Floats) -> Floats:
    """A layer that was never read is taken to be like the others."""
    is_known = ~np.isnan(layers_c)
    if is_known.all():
        return layers_c
    counts = is_known.sum(axis=1, keepdims=True)
    means_c = np.nansum(layers_c, axis=1, keepdims=True) / np.maximum(counts, 1)
    return np.where(is_known, layers_c, np.where(counts, means_c, ASSUMED_C))


def _doubt_k(unread_days: Floats) -> Floats:
    unread_days = np.where(np.isnan(unread_days), math.inf, np.maximum(unread_days, 0))
    return np.asarray(np.minimum(DOUBT_K_ROOT_DAY * np.sqrt(unread_days), MOST_DOUBT_K))
