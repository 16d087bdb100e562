"""A sample's physical properties: those measured, and those that follow from them."""

from collections.abc import Callable, Iterable, Mapping
from typing import NamedTuple

import numpy as np

from granaryd.daemon.files.table import Table
from granaryd.daemon.grain.arrays import Floats

KERNEL = ("length_mm", "width_mm", "thickness_mm")
DENSITIES = ("bulk_density_kg_m3", "true_density_kg_m3")
COLOUR = ("lab_a", "lab_b")
ANGLE = "friction_angle_deg"
ONLY_SOURCES = (*COLOUR, ANGLE)  # each says the same as the property derived from it
# A mean of kernels' ratios is not quite the ratio of their means, and tables are rounded.
AGREEMENT_SHARE = 0.02
AGREEMENT_MARGIN = 0.005


class Formula(NamedTuple):
    sources: tuple[str, ...]
    compute: Callable[..., Floats]


def _diameter_mm(length: Floats, width: Floats, thickness: Floats) -> Floats:
    return np.cbrt(length * (width + thickness) ** 2 / 4)


def _surface_mm2(length: Floats, width: Floats, thickness: Floats) -> Floats:
    across = np.sqrt(width * thickness)
    return np.pi * across * length**2 / (2 * length - across)


# Equations 2 to 6 and 9 to 11 of "Breakpoint Planning Method for Rice Multibreak Milling".
DERIVED = {
    "aspect_ratio": Formula(KERNEL[:2], lambda length, width: length / width),
    "volume_mm3": Formula(KERNEL, lambda *sizes: np.pi / 6 * _diameter_mm(*sizes) ** 3),
    "surface_mm2": Formula(KERNEL, _surface_mm2),
    "diameter_mm": Formula(KERNEL, _diameter_mm),
    "sphericity": Formula(KERNEL, lambda *sizes: np.cbrt(np.prod(sizes, axis=0)) / sizes[0]),
    "porosity_pct": Formula(DENSITIES, lambda bulk, true: 100 * (true - bulk) / true),
    "chromaticity": Formula(COLOUR, np.hypot),
    "friction": Formula((ANGLE,), lambda angle_deg: np.tan(np.radians(angle_deg))),
}
POSITIVE = (*KERNEL, *DENSITIES, ANGLE, "thousand_kernel_g", "whiteness", *DERIVED)
KNOWN = (*POSITIVE, *COLOUR)


def sources_of(name: str) -> tuple[str, ...]:
    return DERIVED[name].sources if name in DERIVED else ()


def read_columns(table: Table, names: Iterable[str]) -> dict[str, Floats]:
    """Those of the names that the table has. An empty cell is NaN."""
    columns = {key: table.numbers(key, required=False) for key in names if key in table.columns}
    for key, values in columns.items():
        if (absurd := np.abs(values) > np.finfo(np.float32).max).any():
            raise table.error(int(absurd.argmax()), key, "not a measurement", "Correct it.")
    return columns


def with_derived(measured: Mapping[str, Floats]) -> dict[str, Floats]:
    """Adds what is absent, cell by cell. A given value is never replaced."""
    values = dict(measured)
    for name, derived in _derive(measured).items():
        given = measured.get(name, derived)
        values[name] = np.where(np.isnan(given), derived, given)
    return values


def contradictions(measured: Mapping[str, Floats]) -> dict[str, dict[int, str]]:
    """By property and row, the given values that their own sources do not bear out."""
    found: dict[str, dict[int, str]] = {}
    for name, derived in _derive(measured).items():
        given = measured.get(name, derived)
        allowed = np.maximum(AGREEMENT_SHARE * np.abs(derived), AGREEMENT_MARGIN)
        for row in np.flatnonzero(np.abs(given - derived) > allowed):
            found.setdefault(name, {})[int(row)] = (
                f"{name} is {given[row]:g}, but {derived[row]:.4g} follows from "
                f"{', '.join(sources_of(name))}"
            )
    return found


def _derive(measured: Mapping[str, Floats]) -> dict[str, Floats]:
    with np.errstate(all="ignore"):
        results = {
            name: compute(*(measured[key] for key in sources))
            for name, (sources, compute) in DERIVED.items()
            if set(sources) <= measured.keys()
        }
    return {name: np.where(np.isfinite(each), each, np.nan) for name, each in results.items()}
