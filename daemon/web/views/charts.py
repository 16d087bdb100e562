"""Curves over a span of time, with what happened meanwhile."""

import numpy as np

from granaryd.daemon.alerts.words import alert_title
from granaryd.daemon.config.schema import AIR_UNITS, HUMIDITY_SUFFIX
from granaryd.daemon.grain.arrays import Floats
from granaryd.daemon.history.cover import Cover
from granaryd.daemon.history.curves import curves, fan_runs, gaps
from granaryd.daemon.history.series import Series
from granaryd.daemon.lots.deeds import Result, kind_of
from granaryd.daemon.lots.words import deed_words
from granaryd.daemon.records import Payload
from granaryd.daemon.web.scene import OfBin, PageError, Scene, Time

POINTS = 600


class Span(OfBin):
    from_s: Time
    before_s: Time


class OfSensor(Span):
    sensor: str


def bin_curves(scene: Scene, asked: Span) -> Payload:
    bulk = scene.bulk(asked.bin)
    series = _series(scene, asked, [*bulk.names, *AIR_UNITS])
    found = curves(series, bulk, Cover(scene.ledger, asked.bin))
    lines = {"coldest_c": found.coldest_c, "mean_c": found.mean_c, "hottest_c": found.hottest_c}
    lines |= found.air | {f"layer_{n}": each for n, each in enumerate(found.layers_c.T)}
    periods_s = scene.history.settings(scene.config, asked.bin).periods_s(series.last_s)
    fumigations = scene.ledger.fumigations.get(asked.bin, ())
    return _chart(scene, asked, series, lines) | {
        "fan_runs": fan_runs(series, periods_s),
        "fumigations": [(each.started_s, each.ended_s or scene.now_s) for each in fumigations],
        "marks": sorted(_marks(scene, asked), key=lambda each: each["at_s"]),
    }


def sensor_curve(scene: Scene, asked: OfSensor) -> Payload:
    """Beside the mean of its layer."""
    bulk = scene.bulk(asked.bin)
    if asked.sensor not in bulk.names:
        raise PageError(f"There is no sensor {asked.sensor!r} in {asked.bin}.", 404)
    own = bulk.names.index(asked.sensor)
    layer = np.flatnonzero(bulk.layer_of == bulk.layer_of[own])
    pair = [asked.sensor, asked.sensor + HUMIDITY_SUFFIX]
    series = _series(scene, asked, [*(bulk.names[each] for each in layer), pair[1]])
    layers_c = curves(series, bulk, Cover(scene.ledger, asked.bin)).layers_c
    sensor = series.select(pair)
    lines = {
        "low_c": sensor.low[:, 0],
        "mean_c": sensor.mean[:, 0],
        "high_c": sensor.high[:, 0],
        "rh_pct": sensor.mean[:, 1],
    }
    floats = {key: each.astype(float) for key, each in lines.items()}
    return _chart(scene, asked, series, floats | {"layer_c": layers_c[:, bulk.layer_of[own]]})


def _series(scene: Scene, asked: Span, columns: list[str]) -> Series:
    if asked.before_s - asked.from_s < 1:
        raise PageError("That span of time is empty.")
    return scene.history.series(asked.bin, columns, asked.from_s, asked.before_s, POINTS)


def _chart(scene: Scene, asked: Span, series: Series, lines: dict[str, Floats]) -> Payload:
    """Each gap gets a point with no value, so that no line crosses it."""
    span_s = asked.from_s, min(asked.before_s, scene.now_s)
    silences = gaps(series, span_s, scene.history.settings(scene.config, asked.bin))
    times_s = np.r_[series.times_s, [sum(each) / 2 for each in silences]]
    order, blanks = times_s.argsort(), np.full(len(silences), np.nan)
    return {
        "times_s": times_s[order].round(1).tolist(),
        "lines": {
            key: np.r_[values, blanks][order].round(2).tolist()
            for key, values in lines.items()
            if np.isfinite(values).any()
        },
        "gaps": silences,
    }


def _marks(scene: Scene, asked: Span) -> list[Payload]:
    marks = [
        {
            "at_s": each.raised_s,
            "kind": each.alert["severity"],
            "title": alert_title(each.alert["kind"]),
            "words": each.first_message,
        }
        for each in scene.history.episodes(asked.bin)
        if asked.from_s <= each.raised_s < asked.before_s
    ]
    for lot in scene.ledger.lots.values():
        for _, deed in lot.steps:
            # A lot that leaves was there a moment before.
            bins = (lot.bin_at(deed.at_s - before_s) for before_s in (0, 1))
            if asked.from_s <= deed.at_s < asked.before_s and asked.bin in bins:
                is_lab = isinstance(deed, Result)
                title = "Laboratory result" if is_lab else kind_of(deed).capitalize()
                mark = {"at_s": deed.at_s, "kind": "lab" if is_lab else "entry"}
                words = deed_words(deed, scene.config.zone)
                marks.append(mark | {"title": f"{title}, lot {lot.name}", "words": words})
    return marks
