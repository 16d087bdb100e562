"""A value at each sensor, as a plan of each layer."""

import math
from collections.abc import Iterator
from functools import partial

import numpy as np
from markupsafe import Markup

from granaryd.daemon.grain.arrays import Floats
from granaryd.daemon.grain.bulk import Bulk
from granaryd.daemon.reports.pictures import svg
from granaryd.daemon.reports.pictures.scales import Shading
from granaryd.daemon.reports.survey import Strayed, Survey

STRAYED_EDGES_K = (0, 0.5, 1, 2, 4, 8)
TOP, LABEL, SPACE = 28, 14, 10
LEAST_WIDTH, MOST_HEIGHT = 62, 120
LEAST_PITCH, MOST_PITCH = 7, 16  # from one cable to the next


def highest_picture(survey: Survey) -> Markup:
    shading = Shading.of_temperatures(survey.highest_c)
    return _plans(survey.bulk, survey.highest_c, shading, "Each sensor's highest reading")


def strayed_picture(bulk: Bulk, strayed: Strayed) -> Markup:
    title = "How much more each sensor warmed than others like it"
    return _plans(bulk, strayed.by_sensor_k, Shading(STRAYED_EDGES_K, "K"), title)


def _plans(bulk: Bulk, values: Floats, shading: Shading, title: str) -> Markup:
    plan_m = bulk.places_m[:, :2] - bulk.places_m[:, :2].min(axis=0)
    plan = plan_m / _spacing_m(plan_m)  # in pitches
    size, layers = plan.max(axis=0) + 1.4, len(bulk.layer_depths_m)
    fitting = max(1, svg.WIDTH // (max(size[0] * LEAST_PITCH, LEAST_WIDTH) + SPACE))
    across = math.ceil(layers / math.ceil(layers / fitting))
    room = (svg.WIDTH - 2 + SPACE) / across - SPACE
    pitch = min(room / size[0], MOST_HEIGHT / size[1], MOST_PITCH)
    width, height = max(size[0] * pitch, min(LEAST_WIDTH, room)), size[1] * pitch
    row, column = np.divmod(np.arange(layers), across)
    corners = np.c_[1 + column * (width + SPACE), TOP + LABEL + row * (height + LABEL + 6)]
    offsets = (plan - plan.max(axis=0) / 2) * (pitch, -pitch) + (width / 2, height / 2)
    parts = [svg.text(1, 19, title, "title"), *shading.key(svg.WIDTH - 1, 14)]
    for (left, top), depth_m in zip(corners, bulk.layer_depths_m, strict=True):
        parts.append(svg.text(left, top - 4, f"{depth_m:.3g} m deep", "small"))
        parts.append(svg.path([svg.box(left, top, width, height)], "grid"))
    centres, radius = corners[bulk.layer_of] + offsets, max(0.42 * pitch, 1.5)
    parts += _dots(bulk, values, shading, centres, radius)
    return svg.picture(parts, corners[-1, 1] + height + 2, title)


def _dots(
    bulk: Bulk, values: Floats, shading: Shading, centres: Floats, radius: float
) -> Iterator[Markup]:
    """Where they overlap, the highest lies on top."""
    shades, highest = shading.classes(values), np.nanargmax(values)
    for place in np.argsort(shades, kind="stable").tolist():
        x, y = centres[place]
        dot = partial(svg.tag, "circle", svg.tag("title", bulk.names[place]), cx=x, cy=y)
        if shades[place] < 0:
            yield dot(r=1.2, css="unknown")
        else:
            yield dot(r=radius, fill=shading.colours[shades[place]], css="sensor")
        if place == highest and shades[place] > 0:
            yield dot(r=radius + 2.5, css="ring")


def _spacing_m(plan_m: Floats) -> float:
    """The usual distance from a cable to the nearest other."""
    cables_m = np.unique(plan_m.round(1), axis=0)
    if len(cables_m) < 2:
        return 1.0
    nearest_m = [np.partition(np.hypot(*(cables_m - each).T), 1)[1] for each in cables_m]
    return float(np.median(nearest_m))
