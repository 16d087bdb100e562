"""A glance: the values of one device's entities now, with null for whatever is not known."""

from granaryd.daemon.config.schema import SYSTEM, Config
from granaryd.daemon.mqtt.home_assistant.entities import OF_AIR, SITE_STATUSES
from granaryd.daemon.mqtt.home_assistant.news import News
from granaryd.daemon.records import Payload

LONGEST_STATE = 255  # characters; Home Assistant refuses more
MOST_NOTICES = 20
NO_ALERT = "No open alert"
PROBLEM_BY_STATUS = {"ok": "OFF", "empty": "OFF", "unsure": None, None: None}


def glance(config: Config, name: str, news: News, now_s: float) -> Payload:
    values = _of_site(config, news, now_s) if name == SYSTEM else _of_bin(name, news, now_s)
    return values | {"problem": PROBLEM_BY_STATUS.get(values["status"], "ON")}


def _of_bin(name: str, news: News, now_s: float) -> Payload:
    state = news.fresh(f"{name}/state", now_s)
    life, mould, advice = (
        news.fresh(f"{name}/{topic}", now_s) if state else {}
        for topic in ("prediction/storage_life", "prediction/mould", "advice/aeration")
    )
    words, alert_details = _worst([each for each in news.alerts() if name in each["bins"]])
    return _pick(state, "status", "max_c", "mean_c", *(each.key for each in OF_AIR)) | {
        "is_fresh": bool(state),
        "alert": words,
        "storage_life_days": life.get("value"),
        # The state drops a verdict that a reload has voided, and the prediction knows its age.
        "mould": state["mould"] if mould else None,
        "fan_advice": advice.get("advice"),
        "details": {
            "status": _pick(state, "lot", "crop", "sensors", "live_sensors", "fumigation"),
            "alert": alert_details,
            "max_c": {"sensor": state.get("hottest")},
            "storage_life_days": _pick(life, "low", "high", "limit_date", "basis", "why"),
            "mould": _pick(mould, "spoiled", "basis", "why"),
            "fan_advice": _pick(advice, "reason", "why", "hours_needed"),
        },
    }


def _of_site(config: Config, news: News, now_s: float) -> Payload:
    alerts, troubles = news.alerts(), _troubles(config, news, now_s)
    of_bins = [news.fresh(f"{name}/state", now_s).get("status") for name in config.bins]
    statuses = {"ok" if each == "empty" else each or "unsure" for each in of_bins}
    statuses |= {each["severity"] for each in (*alerts, *troubles)}
    # A daemon that starts again and again, and never sweeps, must not count as back.
    has_begun = any(of_bins) or troubles
    untold = [_notice(config, each) for each in alerts if not each["acknowledged"]]
    words, alert_details = _worst([each for each in alerts if each["bin"] == SYSTEM])
    return {
        "is_fresh": True,
        "status": max(statuses, key=SITE_STATUSES.index) if has_begun else None,
        "alert": words,
        "details": {
            "status": {"notices": [*troubles, *untold][:MOST_NOTICES]},
            "alert": alert_details,
        },
    }


def _troubles(config: Config, news: News, now_s: float) -> list[Payload]:
    """Notices of what raises no alert."""
    site, troubles = config.label_of(SYSTEM), []
    if stale := [name for name in config.bins if news.is_overdue(f"{name}/state", now_s)]:
        labels = ", ".join(config.label_of(name) for name in stale)
        message = f"Readings are overdue, so nothing is known of: {labels}."
        troubles.append((" ".join(["stale", *stale]), "stale", message))
    if error := news.fresh("health", now_s).get("store_error"):
        troubles.append(("store", "warning", f"Nothing is being recorded ({error})."))
    return [
        {"key": key, "severity": severity, "title": f"{site}: {severity}", "message": message}
        for key, severity, message in troubles
    ]


def _notice(config: Config, alert: Payload) -> Payload:
    """Its key changes when it escalates or repeats, and not when only its figures do."""
    return {
        "key": f"{alert['id']} {alert['time']}",
        "severity": alert["severity"],
        "title": f"{config.label_of(alert['bin'])}: {alert['severity']}",
        "message": f"{alert['message']} What to do: {alert['action']}",
    }


def _worst(alerts: list[Payload]) -> tuple[str, Payload]:
    """Its words, and its details."""
    alert = alerts[0] if alerts else {}
    words = alert.get("message", NO_ALERT)
    if len(words) > LONGEST_STATE:
        words = words[: LONGEST_STATE - 1] + "…"
    details = _pick(alert, "id", "kind", "severity", "message", "action", "acknowledged")
    return words, details | {"open_alerts": len(alerts)}


def _pick(payload: Payload, *keys: str) -> Payload:
    return {key: payload.get(key) for key in keys}
