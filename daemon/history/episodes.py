"""Each alert's life as one record."""

from collections.abc import Iterable

from msgspec import Struct

from granaryd.daemon.records import Payload, time_of


class Episode(Struct):
    """`alert` is the last message that raised or escalated it, with its evidence."""

    alert: Payload
    raised_s: float
    first_message: str
    acknowledged_s: float | None = None  # since it last got worse
    first_acknowledged_s: float | None = None
    cleared_s: float | None = None
    ending: str | None = None  # the words with which it cleared

    def overlaps(self, from_s: float, before_s: float) -> bool:
        return self.raised_s < before_s and (self.cleared_s is None or self.cleared_s >= from_s)


def episodes(alerts: Iterable[Payload]) -> list[Episode]:
    """From alert events in their order. The earliest comes first."""
    found: dict[str, Episode] = {}
    for alert in alerts:
        time_s, raised_s = time_of(alert["time"]), time_of(alert["raised_time"])
        episode = found.setdefault(alert["id"], Episode(alert, raised_s, alert["message"]))
        match alert["state"]:
            case "escalated":
                episode.alert, episode.acknowledged_s = alert, None
            case "acknowledged":
                episode.acknowledged_s = time_s
                episode.first_acknowledged_s = episode.first_acknowledged_s or time_s
            case "cleared":
                episode.cleared_s, episode.ending = time_s, alert["message"]
    return list(found.values())
