"""One bin's advice on its fan. The daemon switches none."""

import math

import msgspec
import numpy as np
from msgspec import Struct

from granaryd.daemon.alerts.book import AlertBook, Subject
from granaryd.daemon.config.schema import BinSection
from granaryd.daemon.durations import DAY_S, HOUR_S
from granaryd.daemon.grain.aeration import (
    Advice,
    Air,
    Grain,
    Rules,
    advise,
    air_equilibrium_pct,
    does_harm,
    front_hours,
)
from granaryd.daemon.learnt import Learnt
from granaryd.daemon.records import Moment, Payload, Update, fresh, iso_time

NAME = "aeration"
SMOOTHING_S = HOUR_S / 2
HOLDS_S = 2 * HOUR_S  # LS/T 1202 decides anew at least every 4 hours
READING_HOLDS_S = HOUR_S
FRONT_ABANDONED_S = 14 * DAY_S
LEAST_FRONT_SHARE = 0.05

SEALED = Advice(False, "fumigation", "The bin is under fumigation, or may be. There is no advice.")
EMPTY = Advice(False, "empty", "No sensor is in grain.")
MAY_BURN = Advice(
    False,
    "may_be_burning",
    "An alert tells of heating or much CO2, and air feeds a fire. Run no fan until you have "
    "probed the place and know that the grain is not burning.",
)
UNREAD = Advice(False, "no_reading", "The outdoor air, or half of the grain, gives no reading.")
RESTING = Advice(False, "resting", "The air would do, but after a stop the advice waits two hours.")
RUNS_ON = "The air does little good now, but no harm, and the advice was to run only just now."
UNJUDGED = {each.reason for each in (SEALED, EMPTY)}
VETOES = {each.reason for each in (SEALED, EMPTY, MAY_BURN, UNREAD)}


class Front(Struct):
    """The cooling that is under way, over however many nights it takes."""

    from_c: float
    air_c: float  # the mean, while the advice was to run
    advised_s: float
    advised_hours: float = 0.0
    fan_hours: float = 0.0


class Saved(Struct):
    advice: Advice = UNREAD
    since_s: float = 0.0
    front: Front | None = None


def may_be_burning(bin_name: str, book: AlertBook) -> bool:
    return book.is_suspect(Subject(bin_name, "over_temperature")) or any(
        subject.kind in ("over_temperature", "hot_spot")
        or (subject.kind == "co2" and alert.severity == "critical")
        for subject, alert in book.open_alerts()
        if subject.bin == bin_name
    )


class AerationWatch:
    def __init__(self, name: str, section: BinSection, learnt: Learnt) -> None:
        self._name, self._section, self._learnt = name, section, learnt
        self._rules = Rules(section.subtropical, section.cool_to_c, section.coldest_air_c)
        saved = learnt.recall(name, NAME)
        self._state = msgspec.msgpack.decode(saved, type=Saved) if saved else Saved()
        self._air, self._read_s, self._told_s = Air(math.nan, math.nan), -math.inf, -math.inf
        self._facts: Payload = dict.fromkeys(("grain_c", "ambient_c", "air_equilibrium_pct"))
        self._hours_needed: float | None = None
        self._has_fan_input = "fan" in section.air
        self.payload: Payload | None = None

    @property
    def topic(self) -> str:
        return f"{self._name}/advice/{NAME}"

    def forget(self) -> None:
        self._state.front = None

    def judge(
        self, grain: Grain | None, air: Air, is_fan_on: bool, mass_t: float | None, now: Moment
    ) -> Advice:
        """`grain` is None if too little of it was read."""
        state, step_s = self._state, now.monotonic_s - self._read_s
        if grain is None or math.isnan(air.temp_c):
            has_lapsed = step_s > max(READING_HOLDS_S, 1.5 * self._section.sweep_every_s)
            return UNREAD if has_lapsed or state.advice.reason in VETOES else state.advice
        weight = -math.expm1(-max(step_s, 0) / SMOOTHING_S)
        smooth = np.add(self._air, weight * np.subtract(air, self._air))
        self._air = air = Air(*np.where(np.isnan(smooth), air, smooth).tolist())
        self._read_s = now.monotonic_s
        advice = advise(grain, air, self._rules, state.advice.run, bool(state.front))
        is_held = 0 <= now.utc_s - state.since_s < HOLDS_S and advice.run != state.advice.run
        if is_held and advice.run:
            advice = RESTING
        elif is_held and not does_harm(grain, air):
            advice = state.advice._replace(why=RUNS_ON)
        hours = min(step_s, 2 * self._section.sweep_every_s) / HOUR_S
        self._follow_front(grain, advice, hours, is_fan_on, mass_t, now)
        equilibrium_pct = air_equilibrium_pct(grain, air) + 0 * air.rh_pct
        self._facts = {
            "grain_c": round(grain.mean_c, 2),
            "ambient_c": round(air.temp_c, 2),
            "air_equilibrium_pct": None
            if math.isnan(equilibrium_pct)
            else round(equilibrium_pct, 1),
        }
        return advice

    def tell(self, advice: Advice, heading: Payload, now: Moment, update: Update) -> None:
        """At once if there is news, and else each hour."""
        state, is_news = self._state, advice.reason != self._state.advice.reason
        if advice.run != state.advice.run:
            state.since_s = now.utc_s
        state.advice = advice
        is_same_lot = self.payload and heading.items() <= self.payload.items()
        if not is_news and is_same_lot and now.monotonic_s - self._told_s < HOUR_S:
            return
        self._told_s, is_vetoed = now.monotonic_s, advice.reason in VETOES
        fan_hours = round(state.front.fan_hours, 1) if state.front and self._has_fan_input else None
        update.retained[self.topic] = self.payload = (
            heading
            | fresh(now, max(HOUR_S, self._section.sweep_every_s))
            | {"advice": None if advice.reason in UNJUDGED else "run" if advice.run else "stop"}
            | advice._asdict()
            | {"since": iso_time(state.since_s) if state.since_s else None}
            | {"hours_needed": None if is_vetoed else self._hours_needed, "fan_hours": fan_hours}
            | (dict.fromkeys(self._facts) if is_vetoed else self._facts)
        )
        self._learnt.save(self._name, NAME, msgspec.msgpack.encode(state), update)

    def _follow_front(
        self,
        grain: Grain,
        advice: Advice,
        hours: float,
        is_fan_on: bool,
        mass_t: float | None,
        now: Moment,
    ) -> None:
        """The mean falls evenly as a front passes, so the cables show how far it has come."""
        front, is_cooling = self._state.front, advice.reason == "cooling"
        if front and now.utc_s - front.advised_s > FRONT_ABANDONED_S:
            front = None
        if is_cooling and not front:
            front = Front(grain.mean_c, self._air.temp_c, now.utc_s)
        elif front:
            front.fan_hours += hours * is_fan_on
            if is_cooling and hours > 0:
                front.advised_s, front.advised_hours = now.utc_s, front.advised_hours + hours
                front.air_c += (self._air.temp_c - front.air_c) * hours / front.advised_hours
        share = 0.0
        if front:
            front.from_c = max(front.from_c, grain.mean_c)
            goal_c = max(front.air_c + self._rules.stop_k, self._rules.cool_to_c)
            share = (grain.mean_c - goal_c) / max(front.from_c - front.air_c, self._rules.start_k)
            share = max(share, LEAST_FRONT_SHARE * (is_cooling or grain.behind_c > goal_c))
        self._state.front = front if share else None
        whole_hours = front_hours(self._section.fan_m3_per_h, mass_t)
        self._hours_needed = None if advice.reason == "drying" else round(whole_hours * share)
