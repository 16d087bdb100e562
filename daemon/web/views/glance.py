"""The whole site at a glance, the worst bin first."""

from collections.abc import Iterator

from granaryd.daemon.alerts.agreement import FAMILIES
from granaryd.daemon.alerts.book import SEVERITIES
from granaryd.daemon.alerts.fumigation_rules import UNKNOWN
from granaryd.daemon.alerts.system_rules import CLOCK_FAULT, STORE_FAULT
from granaryd.daemon.alerts.words import alert_title
from granaryd.daemon.config.latitude import system_zone
from granaryd.daemon.config.schema import SWITCH
from granaryd.daemon.durations import DEFAULT_FUMIGATION_DAYS
from granaryd.daemon.forecast.sheet import LIFE
from granaryd.daemon.mould import UNFAMILIAR
from granaryd.daemon.records import Payload, time_of
from granaryd.daemon.system_parts import PARTS
from granaryd.daemon.timekeeper import LEAST_DISPUTE_S
from granaryd.daemon.web.scene import Nothing, Scene
from granaryd.daemon.words import clock_words

WORST_FIRST = ("critical", "stale", "warning", "unsure", "info", "ok", "empty")
AIR_NAMES = {
    "ambient_c": "the outdoor temperature",
    "ambient_rh_pct": "the outdoor humidity",
    "headspace_c": "the headspace temperature",
    "headspace_rh_pct": "the headspace humidity",
    "co2_ppm": "CO2",
    "fan": "the fan",
}


def site(scene: Scene, _: Nothing) -> Payload:
    config, status = scene.config, scene.status
    alerts = [
        each | {"title": alert_title(each["kind"]), "part": PARTS.get(each["kind"])}
        for each in status["alerts"]
    ]
    alerts.sort(key=_urgency)
    bins = [_bin(scene, name, alerts) for name in config.bins]
    order = {each["id"]: number for number, each in enumerate(alerts)}
    bins.sort(key=lambda each: min(map(order.__getitem__, each["alerts"]), default=len(order)))
    return {
        "label": status["health"]["label"],
        "is_simulated": config.top.allow_simulated_models,
        "has_password": bool(config.web and config.web.password_file),
        "timezone": config.top.timezone or system_zone() or None,
        "now_s": scene.now_s,
        "fumigation_days": DEFAULT_FUMIGATION_DAYS,
        "clock_dispute": _clock_dispute(status),
        "bins": sorted(bins, key=lambda each: WORST_FIRST.index(each["status"])),
        "alerts": alerts,
        "troubles": list(_troubles(status)),
        "system": {key: status[key] for key in ("health", "broker", "noses", "models", "siren")},
    }


def _urgency(alert: Payload) -> tuple[int | bool, ...]:
    """Within a severity, what was measured in the grain comes first, and the daemon's own last."""
    severity, kind = SEVERITIES.index(alert["severity"]), alert["kind"]
    first_kinds = kind in FAMILIES, kind == UNKNOWN, not alert["part"], kind == STORE_FAULT
    return -severity, *(not each for each in first_kinds), alert["acknowledged"]


def _bin(scene: Scene, name: str, alerts: list[Payload]) -> Payload:
    section, state = scene.config.bins[name], scene.status["bins"].get(name)
    own = [each for each in alerts if name in each["bins"]]
    is_unread = not state or bool(state["sensors"] and not state["live_sensors"])
    is_stale = is_unread or scene.is_stale(state)
    statuses = [each["severity"] for each in own] + ["stale"] * is_stale
    doubts = list(_doubts(scene, name, state, own)) if state else ["Its first sweep is under way."]
    if state and state["status"] == "unsure" and not doubts:
        doubts = [
            "The nose has no good sniff of it yet." if section.nose else "A reading is missing."
        ]
    if state:
        is_doubted = doubts and state["status"] in ("ok", "info")
        statuses.append("unsure" if is_doubted else state["status"])
    is_spoiling = any(each["kind"] in FAMILIES for each in own)
    life = scene.message(name, f"prediction/{LIFE}")
    fan = scene.message(name, "advice/aeration")
    return {
        "name": name,
        "label": scene.config.label_of(name),
        "status": min(statuses, key=WORST_FIRST.index),
        "is_stale": is_stale,
        "is_overdue": bool(state and scene.is_stale(state)),
        "read_s": state and time_of(state["time"]),
        "state": state,
        "alerts": [each["id"] for each in own],
        "doubts": doubts,
        "fumigation": next(
            (each["evidence"] for each in own if each["kind"] == "fumigation"), None
        ),
        "is_in_doubt": any(each["kind"] == UNKNOWN for each in own),
        "is_spoiling": is_spoiling,
        "life": _days_left(life, is_spoiling) if life and not life["is_stale"] else None,
        "fan": fan if fan and not fan["is_stale"] else None,
        "has_nose": bool(section.nose),
        "has_sensors": bool(scene.config.layouts[name]),
    }


def _days_left(life: Payload, is_spoiling: bool) -> list[str]:
    """The figure, and a remark. Beside bad news, a large number would read as comfort."""
    if life["value"] == 0 or life["high"] == 0:
        return ["0", "used up"]
    if is_spoiling:
        return ["Unknown", "it may be spoiling"]
    if None not in (life["value"], life["low"], life["high"]):
        return [f"{life['value']:,.0f}", f"({life['low']:,.0f} to {life['high']:,.0f})"]
    return [f"{life['low']:,.0f} or more"] if life["low"] else ["Unknown", "beyond its model"]


def _doubts(scene: Scene, name: str, state: Payload, alerts: list[Payload]) -> Iterator[str]:
    """Why its lack of alerts would prove nothing."""
    section = scene.config.bins[name]
    if scene.is_stale(state):
        yield "Its readings have stopped, so these are old."
    if state["sensors"] and not state["live_sensors"]:
        yield "None of its sensors gives a reading."
        return
    if silent := state["sensors"] - state["live_sensors"]:
        yield f"No reading from {silent} of its {state['sensors']} sensors in grain."
    if state["status"] == "empty":
        return
    is_over = state["max_c"] is not None and state["max_c"] > section.limit_c
    if is_over and not any(each["kind"] == "over_temperature" for each in alerts):
        yield f"{state['hottest']} reads above the limit of {section.limit_c:g} °C."
    silent_air = [AIR_NAMES[key] for key in section.air.keys() - {SWITCH} if state.get(key) is None]
    if silent_air and not state["fumigation"]:
        yield f"No reading of {', '.join(sorted(silent_air))}."
    if not (state["sensors"] or state["mould"]):
        yield "No sensor lies in its grain."
    mould = scene.message(name, "prediction/mould") if section.nose else None
    if state["mould"] == UNFAMILIAR:
        yield "Its smell is unfamiliar."
    elif mould and mould["is_stale"] and not state["fumigation"]:
        yield "Its latest sniff is old."


def _clock_dispute(status: Payload) -> str | None:
    ahead_s = status["health"]["clock"]["system_ahead_s"]
    return clock_words(ahead_s) if abs(ahead_s) >= LEAST_DISPUTE_S else None


def _troubles(status: Payload) -> Iterator[str]:
    """Of the daemon itself. No alert tells of these, or not yet."""
    health = status["health"]
    if health["broker_error"] or not status["broker"]["connected"]:
        yield f"No alert goes out to phones. {health['broker_error'] or 'No broker answers.'}"
    is_told = any(each["kind"] == CLOCK_FAULT for each in status["alerts"])
    if (dispute := _clock_dispute(status)) and not is_told:
        yield f"{dispute} Set it, or if it is right, run `granaryd clock accept`."
    if health["reload_error"]:
        yield f"The new config was refused, and the old one runs on. {health['reload_error']}"
