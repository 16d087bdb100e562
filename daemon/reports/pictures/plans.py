"""A value at each sensor, as a plan of each layer."""

import math

import numpy as np
from markupsafe import Markup

from granaryd.daemon.grain.bulk import Bulk, Floats
from granaryd.daemon.reports.pictures import svg
from granaryd.daemon.reports.pictures.scales import Shading
from granaryd.daemon.reports.survey import Strayed, Survey

STRAYED_EDGES_K = (0, 0.5, 1, 2, 4, 8)
MOST_ACROSS, LEAST_ACROSS, MOST_HEIGHT = 7, 4, 110
TOP, LABEL, SPACE, MOST_RADIUS = 28, 14, 10, 7


def highest_picture(survey: Survey) -> Markup:
    shading = Shading.of_temperatures([np.nanmin(survey.highest_c), np.nanmax(survey.highest_c)])
    return _plans(survey.bulk, survey.highest_c, shading, "Each sensor's highest reading")


def strayed_picture(bulk: Bulk, strayed: Strayed) -> Markup:
    title = "How much more each sensor warmed than its like"
    return _plans(bulk, strayed.by_sensor_k, Shading(STRAYED_EDGES_K, "K"), title)


def _plans(bulk: Bulk, values: Floats, shading: Shading, title: str) -> Markup:
    layers = len(bulk.layer_depths_m)
    rows = math.ceil(layers / MOST_ACROSS)
    across = max(math.ceil(layers / rows), LEAST_ACROSS)
    width = (svg.WIDTH - 2 + SPACE) / across - SPACE
    plan_m = bulk.places_m[:, :2] - bulk.places_m[:, :2].min(axis=0)
    spacing_m = _spacing_m(plan_m)
    size_m = plan_m.max(axis=0) + spacing_m
    per_m = min((width - 6) / size_m[0], MOST_HEIGHT / size_m[1], 4 * MOST_RADIUS / spacing_m)
    height, radius = size_m[1] * per_m + 6, np.clip(0.42 * spacing_m * per_m, 1.5, MOST_RADIUS)
    offsets = (plan_m - plan_m.max(axis=0) / 2) * (per_m, -per_m) + (width / 2, height / 2)
    row, column = np.divmod(np.arange(layers), across)
    corners = np.c_[1 + column * (width + SPACE), TOP + LABEL + row * (height + LABEL + 6)]
    parts = [svg.text(1, 19, title, "title"), *shading.key(svg.WIDTH - 1, 14)]
    for (left, top), depth_m in zip(corners, bulk.layer_depths_m, strict=True):
        parts.append(svg.text(left, top - 4, f"{depth_m:.3g} m deep"))
        parts.append(svg.path([svg.box(left, top, width, height)], "grid"))
    centres, worst = corners[bulk.layer_of] + offsets, int(np.nanargmax(values))
    shades = shading.classes(values)
    for place in np.argsort(shades, kind="stable"):  # where dots overlap, the worst lies on top
        (x, y), shade = centres[place], shades[place]
        name = svg.tag("title", bulk.names[place])
        if shade < 0:
            parts.append(svg.tag("circle", name, cx=x, cy=y, r=1.2, css="unknown"))
        else:
            colour = shading.colours[shade]
            parts.append(svg.tag("circle", name, cx=x, cy=y, r=radius, fill=colour, css="sensor"))
    parts.append(
        svg.tag("circle", cx=centres[worst, 0], cy=centres[worst, 1], r=radius + 2.5, css="ring")
    )
    return svg.picture(parts, corners[-1, 1] + height + 2, title)


def _spacing_m(plan_m: Floats) -> float:
    """The usual distance from a cable to the nearest other."""
    cables_m = np.unique(plan_m.round(1), axis=0)
    if len(cables_m) < 2:
        return 1.0
    nearest_m = [np.partition(np.hypot(*(cables_m - each).T), 1)[1] for each in cables_m]
    return float(np.median(nearest_m))
