"""Predictions as a report shows them."""

from collections.abc import Iterator, Mapping, Sequence
from datetime import tzinfo
from typing import NamedTuple

from markupsafe import Markup

from granaryd.daemon.forecast.sheet import UNITS
from granaryd.daemon.forecast.words import details, headline
from granaryd.daemon.records import Payload, time_of
from granaryd.daemon.reports.pictures.quality import Sample, forecast_picture


class Forecast(NamedTuple):
    headline: str
    details: list[str]
    picture: Markup
    model: str | None
    made_s: float
    stale_after_s: float
    clock_trusted: bool


def forecasts(
    predictions: Mapping[str, Payload], samples: Mapping[str, Sequence[Sample]], zone: tzinfo | None
) -> Iterator[Forecast]:
    """`predictions` are by name, and `samples` by measure."""
    for name in filter(predictions.__contains__, UNITS):
        prediction, measure = predictions[name], f"{name}_{UNITS[name]}"
        made_s = time_of(prediction["time"])
        alike = samples.get(measure, ())
        yield Forecast(
            headline(name, prediction),
            list(details(name, prediction)),
            forecast_picture(name, prediction, made_s, alike, zone),
            prediction["model"],
            made_s,
            time_of(prediction["stale_after"]),
            prediction["clock_trusted"],
        )
