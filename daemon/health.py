"""The `health` message: how the daemon itself is doing."""

import logging
import shutil
from importlib.metadata import version

from granaryd.daemon.config.schema import Config
from granaryd.daemon.records import Moment, Payload
from granaryd.daemon.store import Store
from granaryd.daemon.wire.protocol import Phase

STALE_AFTER_PERIODS = 3

log = logging.getLogger(__name__)


class Health:
    def __init__(self, config: Config, store: Store, started_s: float) -> None:
        self._config = config
        self._store = store
        self._started_s = started_s
        self._version = version("granaryd")
        self._buses: dict[str, Payload] = {name: {"ok": None, "why": None} for name in config.buses}
        self._ticks = 0
        self._missed_ticks = 0
        self._most_late_s = 0.0

    def note_buses(self, why_down: dict[str, str | None]) -> bool:
        """Whether anything changed."""
        before = self._buses
        for name, why in why_down.items():
            if why and before[name]["ok"] is not False:
                log.warning("Bus %s is down (%s). Check its port, wiring and baud rate.", name, why)
        self._buses = before | {name: {"ok": not why, "why": why} for name, why in why_down.items()}
        return self._buses != before

    def note_ticks(self, phase: Phase) -> None:
        self._ticks += phase.ticks
        self._missed_ticks += phase.missed_ticks
        self._most_late_s = max(self._most_late_s, phase.most_late_s)

    def payload(self, now: Moment) -> Payload:
        return now.stamp_fresh_for(STALE_AFTER_PERIODS * self._config.top.health_every_s) | {
            "label": self._config.top.label or self._config.top.id,
            "version": self._version,
            "stream": self._store.stream,
            "uptime_s": round(now.monotonic_s - self._started_s),
            "buses": self._buses,
            "ticks": self._ticks,
            "missed_ticks": self._missed_ticks,
            "most_late_ms": round(1000 * self._most_late_s, 2),
            "outbox_depth": self._store.outbox_depth(),
            "disk_free_mb": shutil.disk_usage(self._config.state_dir).free // 10**6,
            "store_error": self._store.failure,
        }
