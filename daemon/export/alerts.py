"""Alerts as a table for people: a row for each, from its raising to its end."""

import msgspec

from granaryd.daemon.durations import HOUR_S
from granaryd.daemon.export.scope import Scope
from granaryd.daemon.files.table_writer import Cell, NewTable
from granaryd.daemon.history.episodes import Episode
from granaryd.daemon.lots.lot import lot_key

HEADINGS = (
    *("raised", "bin", "lot", "kind", "severity", "state", "acknowledged", "cleared"),
    *("open_hours", "sensors", "message", "action", "ending", "clock_trusted", "id", "evidence"),
)


def alert_table(scope: Scope) -> NewTable:
    """Those that were open at any moment of the time. That there were none is worth a table too."""
    chosen = [each for each in scope.history.episodes(scope.bin) if _is_chosen(each, scope)]
    return NewTable("alerts", HEADINGS, (_row(each, scope) for each in chosen), len(chosen))


def _is_chosen(episode: Episode, scope: Scope) -> bool:
    alert = episode.alert
    if scope.lot and lot_key(alert.get("lot") or "") != lot_key(scope.lot.name):
        # An alert about equipment names no lot, and one from before a late entry may name another.
        return any(
            episode.overlaps(stay.from_s, stay.before_s)
            and (not alert.get("lot") or episode.raised_s >= stay.from_s)
            for stay in scope.stays
            if stay.bin in alert["bins"]
        )
    return episode.overlaps(scope.from_s, scope.before_s)


def _row(episode: Episode, scope: Scope) -> list[Cell]:
    alert, cleared_s, acknowledged_s = episode.alert, episode.cleared_s, episode.acknowledged_s
    has_length = cleared_s is not None and cleared_s >= episode.raised_s
    return [
        scope.local(episode.raised_s),
        ", ".join(alert["bins"]) or alert["bin"],
        alert.get("lot") or scope.lot_in(alert["bin"], episode.raised_s),
        alert["kind"],
        alert["severity"],
        "open" if cleared_s is None else "cleared",
        *(None if each is None else scope.local(each) for each in (acknowledged_s, cleared_s)),
        round((cleared_s - episode.raised_s) / HOUR_S, 2) if cleared_s and has_length else None,
        ", ".join(alert["sensors"]),
        alert["message"],
        alert["action"],
        episode.ending,
        alert["clock_trusted"],
        alert["id"],
        msgspec.json.encode(alert["evidence"]).decode() if alert["evidence"] else None,
    ]
