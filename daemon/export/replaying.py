"""What `replay` must be told of exported readings, and what it cannot be."""

from collections.abc import Iterator

from granaryd.daemon.export.readings import Readings
from granaryd.daemon.export.scope import Scope

MOST_TIMES_NAMED = 5


def replay_options(scope: Scope, readings: Readings) -> dict[str, str | None]:
    """As things stood at the first sweep. None needs no option."""
    config, fill = scope.config, scope.cover(readings.bin).at(readings.first_s)
    section = config.bins.get(readings.bin)
    limit_c = scope.history.settings(config, readings.bin).at(readings.first_s).limit_c
    load = scope.ledger.lot(fill.lot).load if fill.lot else None
    values = {
        "--crop": (load.crop if load else section and section.default_crop) or "other",
        "--variety": load and load.variety,
        "--moisture": load and load.moisture_pct,
        "--ffa": load and load.ffa_mg_koh_per_100g,
        "--level": fill.surface and fill.surface.level_m,
        "--limit-c": f"{limit_c:g}",
        "--timezone": config.top.timezone,
        "--latitude": config.top.latitude_deg,
    }
    return {option: str(value) if value else None for option, value in values.items()}


def replay_doubts(scope: Scope, readings: Readings) -> Iterator[str]:
    """It knows one layout, one limit, and one lot at one level."""
    fills_s = (each.since_s for each in scope.cover(readings.bin).fills)
    settings = scope.history.settings(scope.config, readings.bin)
    for what, times_s in {
        "layout": readings.layout_changes_s,
        "lot or its level": list(fills_s),
        "limit": [
            k.since_s for k in settings.changes if k.limit_c != settings.at(k.since_s - 1).limit_c
        ],
    }.items():
        within_s = sorted({each for each in times_s if readings.first_s < each <= readings.last_s})
        if within_s:
            named = ", ".join(f"{scope.local(k):%F %R}" for k in within_s[:MOST_TIMES_NAMED])
            more = " and later" * (len(within_s) > MOST_TIMES_NAMED)
            yield (
                f"The {what} changed at {named}{more}, which replay cannot follow. "
                "For the daemon's own alerts, export each part with --from and --to."
            )
