"""What the demo's subscriber has seen, kept by bin and told in plain lines."""

from collections import deque
from collections.abc import Callable
from datetime import datetime, timedelta
from typing import Any, NamedTuple

from granaryd.daemon.config.schema import Config
from granaryd.daemon.records import Payload

NOTICE = "All is simulated: the grain, the sensors, the mould model and the clock."
LINES_KEPT = 5
SWEEPS_KEPT = 28


class Line(NamedTuple):
    text: str
    tone: str  # a severity, "ok" or ""


class BinStory:
    def __init__(self) -> None:
        self.latest: dict[str, Payload] = {}  # by the topic's end
        self.hottest_c: deque[float] = deque(maxlen=SWEEPS_KEPT)


class Story:
    def __init__(self, config: Config) -> None:
        self.config = config
        self.bins = {name: BinStory() for name in config.bins}
        self.news: deque[Line] = deque(maxlen=LINES_KEPT)  # verdicts and alerts
        self.page = ""
        self.messages = 0
        self.day = 0.0
        self.tell: Callable[[Line], None] = lambda _: None
        self._start: datetime | None = None

    def take(self, topic: str, payload: Any) -> None:
        self.messages += 1
        name, _, kind = topic.split("/", 2)[2].partition("/")
        if not isinstance(payload, dict) or not kind or kind.startswith("active/"):
            return
        moment = datetime.fromisoformat(payload["time"])
        self._start = self._start or moment
        self.day = max(self.day, (moment - self._start) / timedelta(days=1))
        if story := self.bins.get(name):
            story.latest[kind] = payload
            if kind == "sweep" and (temps_c := _live(payload)):
                story.hottest_c.append(max(temps_c))
        if said := _describe(kind, payload):
            line = Line(f"day {self.day:4.1f}  {name:<6} {said.text}", said.tone)
            self.tell(line)
            if kind not in ("sweep", "sniff"):
                self.news.append(line)


def _live(sweep: Payload) -> list[float]:
    return [temp_c for temp_c in sweep["temps_c"].values() if temp_c is not None]


def _describe(kind: str, payload: Payload) -> Line | None:
    match kind:
        case "sweep" if temps_c := _live(payload):
            span = f"{min(temps_c):.1f} to {max(temps_c):.1f} °C"
            return Line(f"sweep: {len(temps_c)} sensors, {span}", "")
        case "sniff":
            return Line(f"sniff: {payload['samples']} samples, quality {payload['quality']}", "")
        case "prediction/mould":
            tone = {True: "warning", False: "ok", None: ""}[payload["spoiled"]]
            return Line(f"mould verdict: {verdict_words(payload)}", tone)
        case "alert":
            tone = "ok" if payload["state"] == "cleared" else payload["severity"]
            return Line(
                f"ALERT {payload['kind']} {payload['state']} ({tone}): {payload['message']}", tone
            )
    return None


def verdict_words(prediction: Payload) -> str:
    value, probabilities = prediction["value"], prediction["probabilities"]
    return f"{value} ({probabilities[value]:.0%})" if probabilities else value or "none"
