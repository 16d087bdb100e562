"""A bin's sensors in their places, at any moment."""

import msgspec
import numpy as np

from granaryd.daemon.durations import DAY_S
from granaryd.daemon.grain.arrays import Floats
from granaryd.daemon.grain.bulk import Bulk
from granaryd.daemon.grain.expectation import MATCHED_DAYS, STRAYED_DAYS, strayed_k
from granaryd.daemon.history.cover import Cover
from granaryd.daemon.records import Payload, stale_after_s
from granaryd.daemon.tenancy import SETTLING_S
from granaryd.daemon.web.scene import OfBin, Scene, Time


class At(OfBin):
    at_s: Time | None = None  # the present


def geometry(scene: Scene, asked: OfBin) -> Payload:
    bulk, span_s = scene.bulk(asked.bin), scene.history.span_s(asked.bin)
    places = zip(bulk.names, bulk.places_m.tolist(), bulk.layer_of.tolist(), strict=True)
    return {
        "sensors": [
            {"name": name, "x_m": x_m, "y_m": y_m, "depth_m": depth_m, "layer": layer}
            for name, (x_m, y_m, depth_m), layer in places
        ],
        "layer_depths_m": bulk.layer_depths_m.round(1).tolist(),
        "limit_c": scene.config.bins[asked.bin].limit_c,
        "first_s": span_s and span_s[0],
    }


def frame(scene: Scene, asked: At) -> Payload | None:
    """The last sweep up to then, in the order of the geometry's sensors."""
    bulk, at_s = scene.bulk(asked.bin), scene.now_s if asked.at_s is None else asked.at_s
    history, is_now = scene.history, asked.at_s is None
    sweep = history.latest_sweep(asked.bin) if is_now else history.sweep_at(asked.bin, at_s)
    if not sweep:
        return None
    read_s, cover = float(sweep.times_s[0]), Cover(scene.ledger, asked.bin)
    temps_c = sweep.series.select(bulk.names).mean[0].astype(float)
    covered = cover.covered(bulk, np.array([at_s]))[0]
    period_s = history.settings(scene.config, asked.bin).at(read_s).sweep_every_s
    grain_c = np.where(covered, temps_c, np.nan)
    since_s, strayed = _strayed(scene, asked.bin, bulk, cover, read_s, grain_c)
    return {
        "read_s": read_s,
        "is_stale": abs(at_s - read_s) > stale_after_s(period_s),
        "temps_c": temps_c.round(2).tolist(),
        "covered": covered.tolist(),
        "faults": msgspec.Raw(sweep.faults_json[0]),
        "strayed_k": strayed.round(2).tolist(),
        "strayed_since_s": since_s,
    }


def _strayed(
    scene: Scene, bin_name: str, bulk: Bulk, cover: Cover, read_s: float, grain_c: Floats
) -> tuple[float | None, Floats]:
    """Since a month before, or since this grain had settled. Other grain's days do not count."""
    settled_s = cover.at(read_s).arrived_s + SETTLING_S
    from_s = max(settled_s, read_s - (STRAYED_DAYS + MATCHED_DAYS) * DAY_S)
    days = scene.history.days(bin_name, bulk.names, from_s, read_s // DAY_S * DAY_S)
    has_readings = days.counts.any(axis=1)
    if not has_readings.any():
        return None, np.full(len(bulk), np.nan)
    is_covered = cover.covered(bulk, days.first_s)
    means_c = np.where(is_covered, days.mean, np.nan)[has_readings].astype(float)
    times_s = days.times_s[has_readings]
    start = max(int(np.searchsorted(times_s, read_s - STRAYED_DAYS * DAY_S)) - 1, 0)
    return float(times_s[start]), strayed_k(means_c[:start], means_c[start], grain_c, bulk.layer_of)
