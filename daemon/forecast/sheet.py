"""A prediction's message: the worst place, each layer, the outlook, and when a limit is crossed."""

import math
from datetime import tzinfo
from typing import NamedTuple

import numpy as np

from granaryd.daemon.durations import DAY_S
from granaryd.daemon.forecast.curves import Curves, Limit
from granaryd.daemon.forecast.prospect import AHEAD_DAYS, Prospect
from granaryd.daemon.grain.arrays import Floats
from granaryd.daemon.lots.times import local_date
from granaryd.daemon.records import Payload

LIFE = "storage_life"
UNITS = {
    LIFE: "days_left",
    "ffa": "mg_koh_per_100g",
    "phytosterol": "pct_lost",
    "insects": "growth_factor",
}
OUTLOOK_DAYS = (30, 90, 180)
OUTLOOK_STEPS = np.searchsorted(AHEAD_DAYS, OUTLOOK_DAYS)
SHOWN_STEPS = np.array([0, *OUTLOOK_STEPS])


class Crossing(NamedTuple):
    """Days until the worst place passes a limit: inf for never, and NaN for unknown."""

    limit: Limit
    days: float
    earliest_days: float
    latest_days: float
    alarm_days: float  # by the usual value wherever the grain is at least that bad, else the latest


class Source(NamedTuple):
    basis: str | None
    model: str | None


class Sheet:
    """`bounded` is by usual, low, high and alarming value; by step; by worst place and layer."""

    def __init__(self, name: str, prospect: Prospect, curves: Curves, zone: tzinfo | None) -> None:
        self._name, self._prospect, self._zone = name, prospect, zone
        self._count = count = len(prospect.layers)
        alarming = np.where(curves.is_known | curves.is_floor, curves.usual, curves.low)
        tracks = np.array([*curves[:3], alarming])
        # A place that is beyond the range on the mild side does not hide a worse one within it.
        rank = np.nan_to_num(curves.usual, nan=-np.inf) + 1e-9 * curves.is_known
        steps, worst = np.arange(len(rank)), rank.argmax(axis=1)
        self.bounded = np.concatenate([tracks.max(axis=2)[..., None], tracks[..., :count]], axis=2)
        is_known = curves.is_known[steps, worst] & ~np.isnan(self.bounded[2, :, 0])
        self._is_known = np.column_stack([is_known, curves.is_known[:, :count]])
        self._days = [self._days_to(each.value) for each in curves.limits]
        self.crossings = [
            Crossing(limit, *days[[0, 2, 1, 3], 0].tolist())
            for limit, days in zip(curves.limits, self._days, strict=True)
        ]
        # Life runs out first where it runs out first, whatever is most worn today.
        step = int(np.argmax(self.bounded[0, :, 0] >= 1)) if name == LIFE else 0
        self._worst_track = count + int(rank[step, count:].argmax())

    def payload(self, sources: list[Source]) -> Payload:
        prospect, bulk = self._prospect, self._prospect.course.wear.bed.bulk
        shown = self._shown()
        depths_m = bulk.layer_depths_m[prospect.layers].round(2).tolist()
        dates = [self._date(each) for each in self._days[0][0].tolist()] if self._days else []
        dates = dates or [None] * (1 + self._count)
        now_c, moisture_pct = (each[: self._count].round(2).tolist() for each in prospect.now[:2])
        if math.isnan(prospect.course.wear.bed.read_day):
            now_c = [None] * self._count
        layers = [
            {"depth_m": depth_m, "temp_c": now_c[n], "moisture_pct": moisture_pct[n]}
            | shown[0][1 + n]
            | {"limit_date": dates[1 + n]}
            for n, depth_m in enumerate(depths_m)
        ]
        outlook = []
        for number, step in enumerate(OUTLOOK_STEPS, 1):
            temps_c = prospect.layers_c[step].round(2).tolist()
            spreads_k = prospect.spread_k[step].round(2).tolist()
            coming = [
                {"depth_m": depth_m, "temp_c": temps_c[n], "temp_spread_k": spreads_k[n]}
                | shown[number][1 + n]
                for n, depth_m in enumerate(depths_m)
            ]
            days = OUTLOOK_DAYS[number - 1]
            heading = {"days": days, "date": self._date(days)} | shown[number][0]
            outlook.append(heading | {"basis": sources[number].basis, "layers": coming})
        place = int(prospect.places[self._worst_track - self._count])
        return shown[0][0] | {
            **sources[0]._asdict(),
            "place": {"sensor": bulk.names[place]}
            | dict(zip(("x_m", "y_m", "depth_m"), bulk.places_m[place].tolist(), strict=True)),
            "limit_date": dates[0],
            "limits": list(map(self._limit, self.crossings)),
            "layers": layers,
            "outlook": outlook,
        }

    def extras(self, unit: str) -> Payload:
        course, is_known = self._prospect.course, self._is_known[0, 0]
        usual = float(self.bounded[0, 0, 0])
        if self._name == LIFE and (life := course.crop.storage_life):
            used_pct = round(100 * usual, 1) if is_known else None
            return {"end_point": life.end_point, "used_pct": used_pct}
        if unit != UNITS["insects"]:
            return {}
        census = course.wear.census
        return {
            "since": census.since,
            "since_date": self._date(census.day - course.day),
            "counted_per_kg": census.per_kg and round(census.per_kg, 1),
            "expected_per_kg": round(census.per_kg * usual, 1)
            if census.per_kg and is_known
            else None,
        }

    def _days_to(self, limit: float) -> Floats:
        """For each curve, and by the worst place and each layer."""
        curves = self.bounded
        is_over = curves > limit
        after = is_over.argmax(axis=1)
        before = np.maximum(after - 1, 0)
        first, last = (np.take_along_axis(curves, n[:, None], 1)[:, 0] for n in (before, after))
        share = np.divide(limit - first, last - first, np.zeros_like(last), where=after > 0)
        days = AHEAD_DAYS[before] + share * (AHEAD_DAYS[after] - AHEAD_DAYS[before])
        days = np.where(is_over.any(axis=1), days, np.where(np.isnan(curves[:, 0]), np.nan, np.inf))
        # A later season's short step beyond the range is part of the sum, and voids no date.
        days[0, ~self._is_known[0]] = np.nan
        if self._name != LIFE:
            days[0, ~self._is_known[before[0], np.arange(len(before[0]))]] = np.nan
        return np.asarray(days)

    def _shown(self) -> list[list[Payload]]:
        """By today and each time of the outlook, then by the worst place and each layer."""
        if self._name == LIFE:
            left = np.minimum(self._days[0][[0, 2, 1]], AHEAD_DAYS[-1])
            left[2, np.isnan(left[0]) & (left[2] == AHEAD_DAYS[-1])] = np.nan
            values = np.maximum(left[:, None] - AHEAD_DAYS[SHOWN_STEPS, None], 0).round(1)
        else:
            values = self.bounded[:3, SHOWN_STEPS].round(2)
            values[0, ~self._is_known[SHOWN_STEPS]] = np.nan
        cells = np.where(np.isnan(values), np.array(None), values).transpose(1, 2, 0).tolist()
        return [[{"value": v, "low": lo, "high": hi} for v, lo, hi in row] for row in cells]

    def _limit(self, crossing: Crossing) -> Payload:
        limit, days, earliest_days, latest_days, _ = crossing
        return {
            "name": limit.name,
            "value": 0 if self._name == LIFE else round(limit.value, 2),
            "crossed": days == 0 or latest_days == 0,
            "date": self._date(days),
            "earliest": None if math.isnan(days) else self._date(earliest_days),
            "latest": self._date(latest_days),
        }

    def _date(self, ahead_days: float) -> str | None:
        if not math.isfinite(ahead_days):
            return None
        utc_s = (self._prospect.course.day + ahead_days) * DAY_S
        return local_date(round(utc_s), self._zone)
