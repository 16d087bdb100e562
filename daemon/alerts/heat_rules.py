"""The words and severity of a hot spot's alert."""

from bisect import bisect_right
from collections.abc import Collection, Mapping

from granaryd.daemon.alerts.book import Finding
from granaryd.daemon.alerts.grain_rules import STAY_OUT
from granaryd.daemon.config.schema import Layout
from granaryd.daemon.grain.heat.departures import Departure
from granaryd.daemon.grain.heat.spots import FRINGE_SHARE

ESCALATES_AT_K = (1, 2.5, 5, 10, 20, 40)
CRITICAL_K, CRITICAL_K_DAY = 5.0, 1.0
FIRE_K_DAY = 5.0  # from here on, a week's rate would understate it
IS_OVER = (
    "This place no longer runs warmer than sound grain would. Grain that has heated may be "
    "damaged, and may heat again."
)
SAMPLE = (
    "Probe and sample around that place from outside the bin, for heat, damp, mould and insects. "
    "The heart of a spot can be a metre or two away, and far warmer than any sensor."
)
IF_SPOILING = "If it is spoiling, dry, turn or unload that grain."


def hot_spot(
    bin_name: str,
    layout: Layout,
    departures: Mapping[str, Departure],
    temps_c: Mapping[str, float | None],
    told: Collection[str],
) -> Finding:
    """`told` are the sensors that the alert already lists."""
    ranked = sorted(departures, key=lambda name: -departures[name].excess_k)
    # Every new sensor in the list escalates, so a spot's faint fringe is left out.
    least_k = FRINGE_SHARE * max(max(each.peak_k, each.excess_k) for each in departures.values())
    listed = [at for at in ranked if at in told or departures[at].excess_k >= least_k]
    sensors = listed or ranked[:1]
    name, worst, place = sensors[0], departures[sensors[0]], layout[sensors[0]]
    rate_k_day = worst.rate_k_day()
    if (latest_k_day := worst.rate_k_day(1)) > max(2 * rate_k_day, FIRE_K_DAY):
        rate_k_day = latest_k_day
    is_severe = worst.excess_k >= CRITICAL_K or rate_k_day >= CRITICAL_K_DAY
    sentences = [
        f"Heating near {name}, {place.depth_m:g} m deep at x {place.x_m:g} m, y {place.y_m:g} m.",
        _course(worst, rate_k_day, temps_c[name]),
    ]
    if len(sensors) > 1:
        sentences.append(f"{len(sensors)} sensors show it.")
    if worst.drift_k_day:
        sentences.append(
            "It rises steadily and no sensor near it does, so it may be drifting: probe it."
        )
    return Finding(
        severity="critical" if is_severe else "warning",
        level=bisect_right(ESCALATES_AT_K, worst.excess_k),
        sensors=sensors,
        message=" ".join(sentences),
        action=f"{SAMPLE} {IF_SPOILING} {STAY_OUT}",
        evidence={
            "place": {"x_m": place.x_m, "y_m": place.y_m, "depth_m": place.depth_m},
            "excess_k": round(worst.excess_k, 2),
            "rate_k_day": round(rate_k_day, 3),
            "age_days": round(worst.age_days),
            "excesses_k": {each: round(departures[each].excess_k, 2) for each in sensors},
            "temps_c": {each: temps_c[each] for each in sensors},
            "may_be_drift": bool(worst.drift_k_day),
        },
        bins=[bin_name],
    )


def _course(departure: Departure, rate_k_day: float, temp_c: float | None) -> str:
    days = max(round(departure.age_days), 1)
    excess_k = max(departure.excess_k, 0)
    course = (
        f"{excess_k:.{1 if excess_k >= 1 else 2}f} °C more than sound grain in about {days} "
        f"day{'s' * (days > 1)}"
    )
    trend = f"{'gaining' if rate_k_day >= 0 else 'losing'} {abs(rate_k_day):.2f} °C a day"
    if temp_c is None:
        return f"It gives no reliable reading now. It had warmed by {course}, and was {trend}."
    return f"It reads {temp_c:.1f} °C, has warmed by {course}, and is {trend}."
