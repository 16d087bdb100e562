"""This run's latest retained messages, aged on the monotonic clock.

Neither a Pi's wall clock nor Home Assistant's can say whether a reading is overdue.
"""

import math
from collections.abc import Mapping

from granaryd.daemon.alerts.book import SEVERITIES
from granaryd.daemon.config.schema import Config
from granaryd.daemon.records import Payload, lifetime_s, stale_after_s


class News:
    def __init__(self) -> None:
        self._payloads: dict[str, Payload] = {}
        self._lapses_s: dict[str, float] = {}
        self._alerts: dict[str, Payload] = {}

    def expect(self, config: Config, now_s: float) -> None:
        """A bin that is never swept becomes overdue too."""
        for name, section in config.bins.items():
            lapse_s = now_s + stale_after_s(section.sweep_every_s)
            self._lapses_s.setdefault(f"{name}/state", lapse_s)

    def take(self, retained: Mapping[str, Payload | None], now_s: float) -> None:
        for topic, payload in retained.items():
            if payload is None:
                for table in (self._payloads, self._lapses_s, self._alerts):
                    table.pop(topic, None)
            elif topic.split("/")[1:2] == ["active"]:
                self._alerts[topic] = payload
            elif "stale_after" in payload:
                # An alert sends a state again, which makes its reading no younger.
                if payload["time"] != self._payloads.get(topic, {}).get("time"):
                    self._lapses_s[topic] = now_s + lifetime_s(payload)
                self._payloads[topic] = payload

    def fresh(self, topic: str, now_s: float) -> Payload:
        """Empty if there is none, or it is overdue."""
        return {} if self.is_overdue(topic, now_s) else self._payloads.get(topic, {})

    def is_overdue(self, topic: str, now_s: float) -> bool:
        return now_s >= self._lapses_s.get(topic, math.inf)

    def next_lapse_s(self, now_s: float) -> float:
        """When the next bin's state will be overdue."""
        of_states = (each for topic, each in self._lapses_s.items() if topic.endswith("/state"))
        return min((each for each in of_states if each > now_s), default=math.inf)

    def alerts(self) -> list[Payload]:
        """Those that are open: the worst first, and of those the latest."""
        return sorted(
            self._alerts.values(),
            key=lambda alert: (SEVERITIES.index(alert["severity"]), alert["time"]),
            reverse=True,
        )
