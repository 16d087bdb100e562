"""Alerts that have cleared, and acknowledging those that are open."""

from msgspec import Struct

from granaryd.daemon.alerts.words import alert_title
from granaryd.daemon.control import Acknowledge
from granaryd.daemon.records import Payload
from granaryd.daemon.web.scene import PageError, Scene

PAGE_ALERTS = 30


class Past(Struct):
    skip: int = 0


class OfAlert(Struct):
    id: str


def past(scene: Scene, asked: Past) -> Payload:
    """The latest to clear come first."""
    cleared = [each for each in scene.history.episodes() if each.cleared_s is not None]
    cleared.sort(key=lambda each: -(each.cleared_s or 0))
    shown = cleared[asked.skip :][:PAGE_ALERTS]
    for each in shown:
        each.alert["title"] = alert_title(each.alert["kind"])
    return {"episodes": shown, "count": len(cleared)}


def acknowledge(scene: Scene, asked: OfAlert) -> Payload:
    if not (alert := scene.ask(Acknowledge(asked.id))):
        raise PageError("That alert is no longer open.", 404)
    return dict(alert)
