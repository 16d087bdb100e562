"""Laboratory results as solid dots, and forecasts as dashed lines within their bounds."""

import math
from collections.abc import Mapping, Sequence
from datetime import tzinfo

import numpy as np
from markupsafe import Markup

from granaryd.daemon.durations import DAY_S, HOUR_S
from granaryd.daemon.forecast.sheet import LIFE, UNITS
from granaryd.daemon.history.curves import Span
from granaryd.daemon.records import Payload
from granaryd.daemon.reports.pictures import svg
from granaryd.daemon.reports.pictures.chart import Chart
from granaryd.daemon.reports.pictures.scales import extremes
from granaryd.daemon.reports.words import MEASURE_TITLES

Sample = tuple[float, float]  # its time and value
BOUNDS = ("bounds", "90 % bounds")
MARGIN_SHARE = 0.02


def results_picture(
    samples: Mapping[str, Sequence[Sample]], span: Span, zone: tzinfo | None
) -> Markup:
    """Of each measure that has more than one. No line joins them: nothing is known between."""
    if not (shown := {key: each for key, each in samples.items() if len(each) > 1}):
        return Markup()
    times_s = [time_s for each in shown.values() for time_s, _ in each]
    chart = Chart(_around([*span, *times_s]), zone)
    for key, each in shown.items():
        times_s, values = map(list, zip(*each, strict=True))
        chart.heading(", ".join(MEASURE_TITLES[key]))
        y = chart.panel(values, 56, least_range=1)
        chart.dots(chart.x(times_s), y(values), "sample")
    chart.dates()
    return chart.drawn("Laboratory results over time")


def forecast_picture(
    name: str, prediction: Payload, made_s: float, samples: Sequence[Sample], zone: tzinfo | None
) -> Markup:
    """`samples` are the results of the same quantity."""
    if name == LIFE:
        return _life(prediction, made_s, zone)
    steps = [prediction | {"days": 0}, *(prediction["outlook"] or ())]
    times_s = made_s + DAY_S * np.array([each["days"] for each in steps], float)
    bounded = np.array([[each[key] for each in steps] for key in ("value", "low", "high")], float)
    if len(steps) == 1 or not any(known := extremes(bounded)):
        return Markup()
    limits = {k["name"]: k["value"] for k in prediction["limits"] if k["value"] <= 2 * known[1]}
    if is_log := prediction["unit"] == UNITS["insects"]:
        bounded = np.log10(np.maximum(bounded, 1))
        limits = {words: math.log10(max(each, 1)) for words, each in limits.items()}
    value, low, high = bounded
    sampled_s, results = [at for at, _ in samples], [each for _, each in samples]
    chart = Chart(_around([*times_s, *sampled_s]), zone)
    key = [("sample", "measured")] * bool(samples) + [("predicted", "predicted"), BOUNDS]
    chart.heading("", key)
    shown = [*extremes(np.nan_to_num(low)), *extremes(bounded), *results, *limits.values()]
    y = chart.panel(shown, 88, least_range=3 if is_log else 1, is_log=is_log)
    # A bound that does not hold leaves that side open.
    lowest, highest = np.nan_to_num(low, nan=y.values[0]), np.nan_to_num(high, nan=y.values[1])
    chart.band(y, [(times_s, lowest, highest)], "bounds")
    for words, limit in limits.items():
        chart.limit(y, limit, words)
    has_value = ~np.isnan(value)
    unbroken = np.cumprod(has_value).astype(bool)
    chart.curve(y, [(times_s[unbroken], value[unbroken])], "predicted")
    chart.dots(chart.x(times_s[has_value]), y(value[has_value]), "guess")
    chart.dots(chart.x(sampled_s), y(results), "sample")
    chart.dates()
    return chart.drawn("The forecast and its bounds over time")


def _life(prediction: Payload, made_s: float, zone: tzinfo | None) -> Markup:
    value, low, high = (prediction[key] for key in ("value", "low", "high"))
    if not (value and high) or low is None or low == high:
        return Markup()
    end_s, earliest_s, latest_s = (made_s + DAY_S * each for each in (value, low, high))
    chart = Chart(_around([made_s, latest_s]), zone)
    chart.heading("", [("predicted", "life left"), ("guess", "predicted end"), BOUNDS])
    middle = chart.lane("", ("bounds", [(earliest_s, latest_s)]))
    chart.parts.append(svg.path([svg.line(chart.x([made_s, end_s]), [middle] * 2)], "predicted"))
    chart.dots(chart.x(end_s), [middle], "guess")
    chart.dates()
    return chart.drawn("When the storage life is predicted to end")


def _around(times_s: Sequence[float]) -> Span:
    margin_s = max(MARGIN_SHARE * (max(times_s) - min(times_s)), HOUR_S)
    return min(times_s) - margin_s, max(times_s) + margin_s
