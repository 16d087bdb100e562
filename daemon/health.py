"""The `health` message: how the daemon itself is doing."""

import logging
import shutil
from importlib.metadata import version

from granaryd.daemon.config.schema import SYSTEM, Config
from granaryd.daemon.records import Moment, Payload
from granaryd.daemon.store.writer import Store
from granaryd.daemon.wire.protocol import Phase, Swept

STALE_AFTER_PERIODS = 3

log = logging.getLogger(__name__)


class Health:
    def __init__(self, config: Config, store: Store, started_s: float) -> None:
        self._store = store
        self._started_s = started_s
        self._version = version("granaryd")
        self._ticks = 0
        self._missed_ticks = 0
        self._most_late_s = 0.0
        self.use(config)

    def use(self, config: Config) -> None:
        self._config = config
        self._buses: dict[str, Payload] = {name: {"ok": None, "why": None} for name in config.buses}
        self._notes: dict[str, dict[str, str]] = {name: {} for name in config.buses}
        self._logged_notes: set[str] = set()
        self.reload_error: str | None = None

    def note_buses(self, swept: Swept) -> bool:
        """Whether there is news."""
        before = self._buses
        for name, why in swept.buses.items():
            if why and before[name]["ok"] is not False:
                log.warning("Bus %s is down (%s). Check its port, wiring and power.", name, why)
        states = {name: {"ok": not why, "why": why} for name, why in swept.buses.items()}
        self._buses = before | states
        self._notes |= swept.notes
        notes = {key: words for each in swept.notes.values() for key, words in each.items()}
        for key in (new := sorted(notes.keys() - self._logged_notes)):
            log.warning("%s", notes[key])
        self._logged_notes.update(new)
        return bool(new) or self._buses != before

    def note_ticks(self, phase: Phase) -> None:
        self._ticks += phase.ticks
        self._missed_ticks += phase.missed_ticks
        self._most_late_s = max(self._most_late_s, phase.most_late_s)

    def payload(self, now: Moment) -> Payload:
        return now.stamp_fresh_for(STALE_AFTER_PERIODS * self._config.top.health_every_s) | {
            "label": self._config.label_of(SYSTEM),
            "version": self._version,
            "stream": self._store.stream,
            "uptime_s": round(now.monotonic_s - self._started_s),
            "buses": {
                name: state | {"notes": list(self._notes[name].values())}
                for name, state in self._buses.items()
            },
            "ticks": self._ticks,
            "missed_ticks": self._missed_ticks,
            "most_late_ms": round(1000 * self._most_late_s, 2),
            "outbox_depth": self._store.outbox_depth(),
            "disk_free_mb": shutil.disk_usage(self._config.state_dir).free // 10**6,
            "store_error": self._store.failure,
            "reload_error": self.reload_error,
        }
