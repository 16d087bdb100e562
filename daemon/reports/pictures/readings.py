"""A bin over time: its grain, its layers, its air, and what happened meanwhile."""

import itertools
import math
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from datetime import tzinfo

import numpy as np
from markupsafe import Markup

from granaryd.daemon.alerts.book import SEVERITIES
from granaryd.daemon.grain.arrays import Floats
from granaryd.daemon.history.curves import Span
from granaryd.daemon.history.episodes import Episode
from granaryd.daemon.history.series import Series, Table
from granaryd.daemon.reports import spans
from granaryd.daemon.reports.alerts import on_grounds, open_span
from granaryd.daemon.reports.chapter import Chapter
from granaryd.daemon.reports.pictures import svg
from granaryd.daemon.reports.pictures.chart import LEFT, RIGHT, Chart, Scale
from granaryd.daemon.reports.pictures.scales import Shading, extremes
from granaryd.daemon.reports.survey import Survey

AIR_C = "Air, °C"
AIR_PANELS = {
    AIR_C: {"headspace_c": "headspace", "ambient_c": "outdoor"},
    "Humidity of the air, %": {"headspace_rh_pct": "headspace", "ambient_rh_pct": "outdoor"},
    "CO2, ppm": {"co2_ppm": "headspace"},
}
LIMIT_SHOWN_WITHIN_K = 15
SPARK_WIDTH, SPARK_HEIGHT = 110, 26
MOST_LAYERS_HEIGHT = 104


def grain_picture(chapter: Chapter, zone: tzinfo | None, is_brief: bool = False) -> Markup:
    """A brief one is lower, and has the air's temperature too."""
    survey, chart = chapter.survey, Chart(chapter.survey.span, zone)
    if survey.grain.runs:
        _grain(chart, survey, chapter.limit_c, 110 if is_brief else 160)
    chart.bottom += 6
    _lanes(chart, chapter)
    if is_brief:
        _air(chart, survey, AIR_C)
    chart.dates()
    return chart.drawn(f"The grain's temperature in {chapter.title}, and what happened meanwhile")


def air_picture(survey: Survey, zone: tzinfo | None) -> Markup:
    """With the layers, which follow the air."""
    chart = Chart(survey.span, zone)
    if survey.grain.runs:
        _layers(chart, survey)
    for title in AIR_PANELS:
        _air(chart, survey, title)
    if not chart.parts:
        return Markup()
    chart.dates()
    return chart.drawn("Each layer's temperature, and the air")


def spark_extremes_c(surveys: Iterable[Survey]) -> list[float]:
    return extremes([k for each in surveys for k in each.grain.joined().high[:, 0]])


def spark(survey: Survey, extremes_c: Sequence[float]) -> Markup:
    """Its hottest sensor, on a scale that other bins share."""
    x = Scale(survey.span, (1, SPARK_WIDTH - 1))
    y = Scale((min(extremes_c), max(extremes_c) + 0.1), (SPARK_HEIGHT - 2, 2))

    def boxes(times: Iterable[Span]) -> Iterator[str]:
        return (svg.box(k, 0, end - k, SPARK_HEIGHT) for k, end in (x(at) for at in times))

    runs = (_drawn(run, run.high) for run in survey.grain.runs)
    parts = [
        svg.path(boxes(survey.held), "held"),
        svg.path(boxes(survey.grain.gaps), "gap"),
        svg.path((svg.line(x(at), y(values)) for at, values in runs), "hottest"),
    ]
    return svg.picture(parts, SPARK_HEIGHT, "The hottest sensor over time", SPARK_WIDTH)


def _drawn(run: Series, table: Table) -> tuple[Floats, Floats]:
    """Times, and the table's first column. They reach to the run's ends, and no further."""
    times_s = np.r_[run.first_s[0], run.times_s, run.last_s[-1]]
    return times_s, np.pad(table[:, 0].astype(float), 1, mode="edge")


def _grain(chart: Chart, survey: Survey, limit_c: float, height: float) -> None:
    runs, whole = survey.grain.runs, survey.grain.joined()
    shown_c = extremes([whole.low[:, 0], whole.high[:, 0]])
    if abs(limit_c - shown_c[1]) < LIMIT_SHOWN_WITHIN_K:
        shown_c.append(limit_c)
    key = [("hottest", "hottest sensor"), ("mean", "mean"), ("range", "all sensors")]
    chart.heading("Grain, °C", [*key, ("gap", "not watched")])
    y = chart.panel(shown_c, height)
    chart.stripes(survey.grain.gaps, y.places, "gap")
    chart.band(y, ((*_drawn(k, k.low), _drawn(k, k.high)[1]) for k in runs), "range")
    chart.curve(y, (_drawn(run, run.high) for run in runs), "hottest")
    chart.curve(y, (_drawn(run, run.mean) for run in runs), "mean")
    chart.limit(y, limit_c, f"limit, {limit_c:g} °C")


def _lanes(chart: Chart, chapter: Chapter) -> None:
    survey = chapter.survey
    if survey.held != [survey.span]:
        pieces = spans.split(survey.span, itertools.chain(*survey.held))
        chart.lane("Bin empty", ("plain", (each for each in pieces if each not in survey.held)))
    chart.lane("Not watched", ("lost", survey.grain.gaps))
    chart.lane("Grain alerts", *_by_severity(on_grounds(chapter.episodes, "measured")))
    if predicted := on_grounds(chapter.episodes, "predicted"):
        chart.lane("Forecast alerts", ("bounds", map(open_span, predicted)))
    if faults := on_grounds(chapter.episodes, "equipment"):
        chart.lane("Faults", ("plain", map(open_span, faults)))
    if survey.has_fan_input:
        chart.lane("Fan", ("gap", survey.air["fan"].gaps), ("fan", survey.fan_runs))
    if sealed := [(each.started_s, each.ended_s or math.inf) for each in chapter.fumigations]:
        chart.lane("Fumigation", ("sealed", sealed))
    if chapter.sampled_s:
        middle = chart.lane("Samples")
        chart.dots(chart.x(chapter.sampled_s), [middle] * len(chapter.sampled_s), "sample")


def _by_severity(episodes: list[Episode]) -> Iterator[tuple[str, list[Span]]]:
    for severity in SEVERITIES:
        yield severity, [open_span(k) for k in episodes if k.alert["severity"] == severity]


def _layers(chart: Chart, survey: Survey) -> None:
    depths_m = survey.bulk.layer_depths_m
    shading = Shading.of_temperatures(survey.grain.joined().mean[:, 1:])
    chart.heading("Mean of each layer, by depth")
    chart.parts += shading.key(RIGHT, chart.bottom - 12)
    top, height = chart.bottom, min(14, MOST_LAYERS_HEIGHT / len(depths_m))
    chart.frame(height * len(depths_m))
    chart.stripes(survey.grain.gaps, (top, chart.bottom), "gap")
    cells: dict[int, list[str]] = defaultdict(list)
    for run in survey.grain.runs:
        # A row reaches halfway to the next one.
        edges = chart.x(
            np.r_[run.first_s[0], (run.last_s[:-1] + run.first_s[1:]) / 2, run.last_s[-1]]
        )
        for layer, means_c in enumerate(run.mean.T[1:]):
            first = 0
            for shade, alike in itertools.groupby(shading.classes(means_c)):
                end = first + len(list(alike))
                width = max(edges[end] - edges[first], 0.5)
                cells[shade].append(svg.box(edges[first], top + layer * height, width, height))
                first = end
    chart.parts += (svg.path(cells[n], "cell", fill=k) for n, k in enumerate(shading.colours))
    for layer in range(0, len(depths_m), math.ceil(11 / height)):
        baseline = top + (layer + 0.5) * height + 3.5
        chart.parts.append(svg.text(LEFT - 6, baseline, f"{depths_m[layer]:.3g} m", "end"))


def _air(chart: Chart, survey: Survey, title: str) -> None:
    styles = AIR_PANELS[title]
    tracks = {css: survey.air[key] for key, css in styles.items() if survey.air[key].runs}
    if not tracks:
        return
    curves = {css: [_drawn(k, k.mean) for k in track.runs] for css, track in tracks.items()}
    means = np.concatenate([values for runs in curves.values() for _, values in runs])
    chart.heading(title, [(css, css) for css in tracks] if len(styles) > 1 else ())
    y = chart.panel(extremes(means), 66)
    first, *others = tracks.values()
    unread = first.gaps
    for other in others:
        unread = [part for gap in other.gaps for part in spans.clipped(unread, gap)]
    chart.stripes(unread, y.places, "gap")
    for css, runs in curves.items():
        chart.curve(y, runs, css)
