"""How fast each kind of harm proceeds, by temperature and dampness.

A model is run once, on a grid. Looking rates up is far quicker than running it for each sensor and
day, and lets us make sure that warmer or wetter grain is never slower to spoil.
"""

from functools import cache
from pathlib import Path
from typing import NamedTuple

import numpy as np

from granaryd import models_onnx
from granaryd.daemon.grain import phytosterol
from granaryd.daemon.grain.arrays import Floats
from granaryd.daemon.grain.crop import Crop, Isotherm, Life
from granaryd.daemon.grain.moisture import water_activity
from granaryd.daemon.grain.storage_life import ANSWERS_C, life_days, life_spread
from granaryd.models_onnx.model import Model
from granaryd.models_onnx.regression_card import RegressionCard

# What is added up for each place. COOL and WARM are the usual rate in the mildest and the harshest
# conditions that the readings allow; LOW and HIGH are the model's bounds there. ABOVE and BELOW
# are the part of HIGH that came from beyond the model's range, where its edge stands in.
USUAL, LOW, HIGH, COOL, WARM, ABOVE, BELOW = range(7)
# Phytosterols only: the share that is used of the days that the paper followed, and how far the
# loss runs ahead of a straight line at half of them.
SPAN, BULGE = 7, 8

HIGH_ABOVE_FACTOR = 3
STEP_K, STEP_PCT, STEP_ACTIVITY = 1.0, 0.25, 0.01
ROUNDING = 1e-6


class Conditions(NamedTuple):
    """Arrays of one shape. A doubt is half the width of a 90 % interval."""

    temp_c: Floats
    moisture_pct: Floats
    doubt_k: Floats
    doubt_pct: Floats


class Grid(NamedTuple):
    temps_c: Floats
    dampness: Floats  # moisture, or water activity
    rates: Floats  # by temperature and dampness: usual, low and high, and perhaps more
    basis: str
    model: str


class Pace(NamedTuple):
    grid: Grid
    isotherm: Isotherm | None = None  # if the grid is by water activity

    @property
    def channels(self) -> int:
        return BELOW + len(self.grid.rates[0, 0]) - HIGH

    @property
    def range_words(self) -> str:
        temps_c, dampness = self.grid.temps_c, self.grid.dampness
        damp = "a water activity of {:g} to {:g}" if self.isotherm else "{:g} to {:g} % moisture"
        return f"{temps_c[0]:g} to {temps_c[-1]:g} °C and {damp.format(dampness[0], dampness[-1])}"

    def outside(self, temp_c: Floats, moisture_pct: Floats) -> tuple[Floats, Floats]:
        """Whether it is above the range in some way, and whether below, as 1 or 0."""
        return self._outside(temp_c, self._dampness(temp_c, moisture_pct))

    def rates(self, conditions: Conditions) -> Floats:
        """For each day. The channels are one more axis."""
        temp_c, moisture_pct, doubt_k, doubt_pct = conditions
        dampness = self._dampness(temp_c, moisture_pct)
        usual = least = most = self._look_up(temp_c, dampness)
        for sign in (-1, 1) if doubt_k.any() or doubt_pct.any() else ():
            other_c = temp_c + sign * doubt_k
            other = self._look_up(other_c, self._dampness(other_c, moisture_pct + sign * doubt_pct))
            least, most = np.minimum(least, other), np.maximum(most, other)
        above, below = self._outside(temp_c, dampness)
        rates = np.empty((*usual.shape[:-1], self.channels))
        rates[..., USUAL] = usual[..., USUAL]
        rates[..., LOW] = least[..., LOW] * (1 - below)
        rates[..., HIGH] = most[..., HIGH] * (1 + (HIGH_ABOVE_FACTOR - 1) * above)
        rates[..., COOL], rates[..., WARM] = least[..., USUAL], most[..., USUAL]
        rates[..., ABOVE], rates[..., BELOW] = most[..., HIGH] * above, most[..., HIGH] * below
        rates[..., SPAN:] = usual[..., HIGH + 1 :] * (1 - below)[..., None]
        return rates

    def _dampness(self, temp_c: Floats, moisture_pct: Floats) -> Floats:
        if self.isotherm:
            return water_activity(self.isotherm, temp_c, moisture_pct)
        return moisture_pct

    def _outside(self, temp_c: Floats, dampness: Floats) -> tuple[Floats, Floats]:
        temps_c, damps = self.grid.temps_c, self.grid.dampness
        above = (temp_c > temps_c[-1] + ROUNDING) | (dampness > damps[-1] + ROUNDING)
        below = (temp_c < temps_c[0] - ROUNDING) | (dampness < damps[0] - ROUNDING)
        return above.astype(float), below.astype(float)

    def _look_up(self, temp_c: Floats, dampness: Floats) -> Floats:
        row, up = _cell(self.grid.temps_c, temp_c)
        column, along = _cell(self.grid.dampness, dampness)
        _, width, channels = self.grid.rates.shape
        rates, first = self.grid.rates.reshape(-1, channels), row * width + column
        a, b, c, d = (rates.take(first + each, axis=0) for each in (0, 1, width, width + 1))
        cooler, warmer = a + along * (b - a), c + along * (d - c)
        return np.asarray(cooler + up * (warmer - cooler))


def paces_of(name: str, crop: Crop) -> dict[str, Pace]:
    """By the name of each prediction that the crop has."""
    paces = {}
    if crop.storage_life:
        paces["storage_life"] = Pace(_life_grid(name, crop.storage_life))
    if crop.ffa:
        paces["ffa"] = Pace(_ffa_grid(crop.ffa))
    if crop.phytosterol:
        paces["phytosterol"] = Pace(_phytosterol_grid(crop.phytosterol), crop.isotherm)
    if crop.insects:
        paces["insects"] = Pace(_insect_grid(crop.insects), crop.isotherm)
    return paces


def _cell(knots: Floats, values: Floats) -> tuple[np.typing.NDArray[np.intp], Floats]:
    last = len(knots) - 1
    places = (values - knots[0]) * (last / (knots[-1] - knots[0]))
    places = np.minimum(np.maximum(places, 0), last - 1e-9)
    cells = places.astype(np.intp)
    return cells, (places - cells)[..., None]


def _knots(low: float, high: float, step: float) -> Floats:
    return np.linspace(low, high, round((high - low) / step) + 1)


def _rising(rates: Floats) -> Floats:
    return np.maximum.accumulate(np.maximum.accumulate(rates, axis=0), axis=1)


@cache
def _life_grid(crop: str, life: Life) -> Grid:
    temps_c, moistures_pct = _knots(*ANSWERS_C, STEP_K), _knots(*life.answers_pct, STEP_PCT)
    usual = 1 / life_days(life, temps_c[:, None], moistures_pct)
    spread = life_spread(life, temps_c[:, None], moistures_pct)
    rates = _rising(np.stack([usual, usual / spread, usual * spread], axis=-1))
    return Grid(temps_c, moistures_pct, rates, "literature", f"storage_life-{crop}")


@cache
def _ffa_grid(file: str) -> Grid:
    grid = _run(_Shipped(file), "moisture_pct", STEP_PCT)
    return grid._replace(rates=_rising(grid.rates))


@cache
def _insect_grid(file: str) -> Grid:
    """Insects alone slow down in great heat, so only dampness must make them faster."""
    grid = _run(_Shipped(file), "water_activity", STEP_ACTIVITY * 2.5)
    return grid._replace(rates=np.maximum.accumulate(grid.rates, axis=1))


@cache
def _phytosterol_grid(file: str) -> Grid:
    shipped = _Shipped(file)
    activities = _knots(*phytosterol.WATER_ACTIVITIES, STEP_ACTIVITY)
    days = phytosterol.days_followed(activities - ROUNDING)
    whole = _run(shipped, "water_activity", STEP_ACTIVITY, days=days)
    half = _run(shipped, "water_activity", STEP_ACTIVITY, days=days / 2)
    bulge = half.rates[..., USUAL] - whole.rates[..., USUAL] / 2
    extras = np.stack([np.ones_like(bulge), bulge], axis=-1) / days[:, None]
    return whole._replace(rates=np.concatenate([_rising(whole.rates / days[:, None]), extras], -1))


class _Shipped(Model):
    card: RegressionCard

    def __init__(self, file: str) -> None:
        super().__init__(Path(models_onnx.__file__).with_name(f"{file}.onnx").read_bytes())


def _run(model: _Shipped, damp_input: str, damp_step: float, **others: Floats) -> Grid:
    spans = {each.name: (each.low, each.high) for each in model.card.inputs}
    temps_c, dampness = _knots(*spans["temp_c"], STEP_K), _knots(*spans[damp_input], damp_step)
    inputs = {"temp_c": temps_c[:, None], damp_input: dampness} | others
    rows = np.stack(np.broadcast_arrays(*(inputs[name] for name in spans)), axis=-1)
    rates = np.stack(model.run(rows.reshape(-1, len(spans)))[: HIGH + 1], axis=-1)
    return Grid(temps_c, dampness, rates.reshape(*rows.shape[:2], -1), model.card.basis, model.name)
