"""Laboratory results as solid dots, and forecasts as dashed lines within their bounds."""

from collections.abc import Mapping, Sequence
from datetime import tzinfo

import numpy as np
from markupsafe import Markup

from granaryd.daemon.forecast.sheet import LIFE
from granaryd.daemon.history.curves import Span
from granaryd.daemon.records import Payload
from granaryd.daemon.reports.pictures import svg
from granaryd.daemon.reports.pictures.chart import Chart
from granaryd.daemon.reports.words import MEASURE_TITLES
from granaryd.daemon.stopwatch import DAY_S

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
        y = chart.panel(values, 60, least_range=1)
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
    value, low, high = (
        np.array([k[key] for k in steps], float) for key in ("value", "low", "high")
    )
    known = [each for each in np.r_[value, low, high].tolist() if not np.isnan(each)]
    if len(steps) == 1 or not any(known):
        return Markup()
    sampled_s, results = [at for at, _ in samples], [each for _, each in samples]
    limits = [each for each in prediction.get("limits", ()) if each["value"] <= 2 * max(known)]
    chart = Chart(_around([*times_s, *sampled_s]), zone)
    key = [("sample", "measured")] * bool(samples) + [("predicted", "predicted"), BOUNDS]
    chart.heading("", key)
    floor = [0] if np.isnan(low).any() else []
    y = chart.panel([*known, *results, *floor, *(each["value"] for each in limits)], 88)
    # A bound that does not hold leaves that side open.
    lowest, highest = np.nan_to_num(low, nan=y.values[0]), np.nan_to_num(high, nan=y.values[1])
    chart.band(y, [(times_s, lowest, highest)], "bounds")
    for limit in limits:
        chart.limit(y, limit["value"], f"{limit['name']}, {limit['value']:g}")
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
    margin_s = max(MARGIN_SHARE * (max(times_s) - min(times_s)), 3600)
    return min(times_s) - margin_s, max(times_s) + margin_s
