"""An installed site model takes over from the shipped one, for as long as it is in its range."""

from typing import NamedTuple

import numpy as np

from granaryd.daemon.durations import DAY_S
from granaryd.daemon.estimates import estimate
from granaryd.daemon.forecast.calibration import LAB_SD_MG, Z_90
from granaryd.daemon.forecast.course import Course
from granaryd.daemon.forecast.curves import Curves, limits_of
from granaryd.daemon.forecast.prospect import AHEAD_DAYS, FOLLOWED_DAYS, YEAR_DAYS, Prospect
from granaryd.daemon.forecast.site_inputs import Track, Whereabouts, past_track, site_inputs
from granaryd.daemon.forecast.wear import WORSE_WHEN
from granaryd.daemon.grain.arrays import Floats
from granaryd.daemon.lots.deeds import Measured, Result, TopUp
from granaryd.models_onnx.model import Model
from granaryd.models_onnx.regression_card import RegressionCard

ASKED_DAYS = range(0, 361, 30)
WIDENING_BY_GAPS = 2  # of the bounds, if nothing at all was read


class Takeover(NamedTuple):
    curves: Curves
    last_days: float  # up to which the site's model answers for every track
    card: RegressionCard
    model: str


class Asker:
    def __init__(self, model: Model, course: Course, where: Whereabouts) -> None:
        assert isinstance(model.card, RegressionCard)
        self.card, self._model, self._course, self._where = model.card, model, course, where

    def ask(self, tracks: list[Track]) -> tuple[Floats, str]:
        """The value, the low bound and the high one for each track's last day, or NaN and why."""
        inputs = (site_inputs(self.card.task, self._course, each, self._where) for each in tracks)
        rows = np.array([[row[each.name] for each in self.card.inputs] for row in inputs], float)
        found = list(estimate(self._model, rows))
        answers = np.array([(each.value, each.low, each.high) for each in found], float)
        return answers.T, next((each.why for each in found if each.why), "")


def site_curves(
    model: Model, prospect: Prospect, shipped: Curves | None, where: Whereabouts
) -> Takeover | str:
    """Or why it does not apply today."""
    course, tracks = prospect.course, _tracks(prospect)
    asker, today = Asker(model, course, where), len(course.series.temp_c)
    answers, why = asker.ask([each.first(today + days) for days in ASKED_DAYS for each in tracks])
    answers = answers.reshape(3, len(ASKED_DAYS), len(tracks))
    if not (steps := int(np.isfinite(answers[0]).all(axis=1).cumprod().sum())):
        return why
    first_miss, misses = _misses(answers[0, 0], asker, prospect)
    answers, days = answers[:, :steps], np.array(ASKED_DAYS[:steps])
    is_count = asker.card.task == "insects"
    answers = np.expm1(np.log1p(answers) + misses) if is_count else answers + misses
    if asker.card.task == "phytosterol":
        fresh_mg, why = asker.ask([each.first(1) for each in tracks])
        if why:
            return f"It has no answer for day 0. {why}"
        if (fresh_mg[0] + first_miss <= 0).any():
            return "The lot's first value of sterols is far below what it knows. Check that."
        answers = np.clip(100 * (1 - answers[[0, 2, 1]] / (fresh_mg[0] + first_miss)), 0, 100)
    widening = (1 + WIDENING_BY_GAPS * course.unread_share) * (1 + days[:, None] / YEAR_DAYS)
    answers = np.maximum(answers[0] + (answers - answers[0]) * widening, 0)
    curves = _joined(asker.card, prospect, days, answers, shipped)
    return Takeover(curves, float(days[-1]), asker.card, model.name)


def _tracks(prospect: Prospect) -> list[Track]:
    """With the coming year. A single place is taken to have always stood out as it does now."""
    course, future = prospect.course, np.arange(1, ASKED_DAYS[-1] + 1)
    headspace_c = course.series.air_c[:, 1:]
    coming_c = np.full(len(future), np.nan)
    if np.isfinite(headspace_c).any():
        outlook_c, _ = prospect.outlook(headspace_c, np.zeros(1), np.zeros(1))
        coming_c = np.interp(future, FOLLOWED_DAYS, outlook_c[:, 0])
    tracks, now = [], prospect.now
    for number, layer in enumerate(prospect.layer_of.tolist()):
        past, column = past_track(course, layer), prospect.columns[number]
        temp_c = past.temp_c + now.temp_c[number] - now.temp_c[column]
        moisture_pct = past.moisture_pct + now.moisture_pct[number] - now.moisture_pct[column]
        tracks.append(
            Track(
                np.append(temp_c, np.interp(future, FOLLOWED_DAYS, prospect.temp_c[:, number])),
                np.append(moisture_pct, np.full(len(future), now.moisture_pct[number])),
                np.append(past.headspace_c, coming_c),
            )
        )
    return tracks


def _misses(now: Floats, asker: Asker, prospect: Prospect) -> tuple[float, Floats]:
    """By how much it missed the lot's first value, and for each track the value that counts.

    That is the latest one that speaks for its layer, or a later top-up's if that is worse.
    """
    card, course, bed = asker.card, prospect.course, prospect.course.wear.bed
    first_day = course.wear.cleansed_day if card.task == "insects" else course.first_day
    deeds = [
        deed
        for _, deed in course.lot.steps
        if isinstance(deed, Measured)
        and getattr(deed, card.target, None) is not None
        and first_day <= deed.at_s / DAY_S <= course.day
    ]
    if not deeds:
        return 0.0, np.zeros(len(now))
    layers = [bed.layer_at(each.depth_m if isinstance(each, Result) else None) for each in deeds]
    days = [int(each.at_s / DAY_S) - course.first_day + 1 for each in deeds]
    then = [past_track(course, layer).first(n) for layer, n in zip(layers, days, strict=True)]
    (expected, _, _), _ = asker.ask(then)
    expected = np.where(np.isnan(expected), now.min(), expected)  # it had no answer then
    measured = np.array([getattr(each, card.target) for each in deeds])
    misses = (
        np.log1p(measured) - np.log1p(expected) if card.task == "insects" else measured - expected
    )
    if card.task == "ffa":  # some of a miss is the laboratory's
        misses *= 1 / (1 + (LAB_SD_MG / np.maximum(abs(misses) / Z_90, card.score.rmse)) ** 2)
    sign = WORSE_WHEN[card.target]
    own = [n for n, each in enumerate(deeds) if not isinstance(each, TopUp)]

    def miss_of(layer: int) -> float:
        latest = max(
            own, key=lambda n: (layers[n] in (None, layer), days[n], sign * misses[n]), default=-1
        )
        top_ups = [misses[n] for n in range(latest + 1, len(deeds)) if n not in own]
        return float(sign * max(sign * each for each in [misses[latest] if own else 0, *top_ups]))

    return float(misses[0]), np.array(list(map(miss_of, prospect.layer_of.tolist())))


def _joined(
    card: RegressionCard, prospect: Prospect, days: Floats, answers: Floats, shipped: Curves | None
) -> Curves:
    """Beyond the site model's last answer, the shipped one carries on from there."""
    curves = np.apply_along_axis(lambda each: np.interp(AHEAD_DAYS, days, each), 1, answers)
    is_later = (days[-1] < AHEAD_DAYS)[:, None] & np.ones(answers.shape[-1], np.bool_)
    is_known, sequel = ~is_later, np.full_like(curves, np.nan)
    if shipped:
        theirs = np.array(shipped[:3])
        last = theirs[:, [np.searchsorted(AHEAD_DAYS, days[-1])]]
        is_loss = card.task == "phytosterol"
        sequel = np.minimum(curves + theirs - last, 100) if is_loss else curves * theirs / last
        sequel[1], sequel[2] = np.minimum(sequel[1], sequel[0]), np.maximum(sequel[2], sequel[0])
        is_known = is_known | shipped.is_known
    usual, low, high = np.where(is_later, sequel, curves)
    return Curves(usual, low, high, is_known, limits_of(card.target, prospect.course.crop))
