"""What a report knows of one bin over one span of time."""

import math
from dataclasses import dataclass, field

from granaryd.daemon.config.schema import Config
from granaryd.daemon.history.curves import Span
from granaryd.daemon.history.episodes import Episode
from granaryd.daemon.history.settings import Setting
from granaryd.daemon.history.stored import StoredHistory
from granaryd.daemon.lots.deeds import Result
from granaryd.daemon.lots.ledger import Ledger
from granaryd.daemon.lots.lot import Fumigation
from granaryd.daemon.reports.alerts import faults, of_grain
from granaryd.daemon.reports.survey import Survey

POOR_BELOW_SHARE = 0.98


@dataclass
class Chapter:
    name: str
    label: str
    limit_c: float  # at the end
    survey: Survey
    episodes: list[Episode]
    fumigations: list[Fumigation]
    sampled_s: list[float] = field(default_factory=list)  # the time of each laboratory result
    sniffs: int = 0
    has_cables: bool = True
    changes: list[Setting] = field(default_factory=list)
    was_over_limit: bool = False  # at its peak, by the limit of that time

    @classmethod
    def of_bin(
        cls,
        config: Config,
        history: StoredHistory,
        ledger: Ledger,
        name: str,
        survey: Survey,
        episodes: list[Episode],
    ) -> Chapter:
        section, (from_s, before_s) = config.bins.get(name), survey.span
        fumigations = [
            each
            for each in ledger.fumigations.get(name, ())
            if each.started_s < before_s and (each.ended_s or math.inf) > from_s
        ]
        sampled_s = [
            deed.at_s
            for lot in ledger.lots.values()
            for _, deed in lot.steps
            if isinstance(deed, Result) and from_s <= deed.at_s < before_s
            if lot.bin_at(deed.at_s) == name
        ]
        label, settings = section.label if section else "", history.settings(config, name)
        limit_c = settings.at(before_s).limit_c
        changes = [each for each in settings.changes if from_s <= each.since_s < before_s]
        peak = survey.total.peak
        was_over = bool(peak and peak.temp_c > settings.at(peak.time_s).limit_c)
        sniffs = history.count(name, "sniff", from_s, before_s)
        has_cables = bool(len(survey.bulk) or config.layouts.get(name))
        return cls(
            name,
            label,
            limit_c,
            survey,
            episodes,
            fumigations,
            sampled_s,
            sniffs,
            has_cables,
            changes,
            was_over,
        )

    @property
    def title(self) -> str:
        return f"{self.label} ({self.name})" if self.label not in ("", self.name) else self.name

    def raised_in(self, span: Span) -> int:
        """Alerts about the grain."""
        return sum(span[0] <= each.raised_s < span[1] for each in of_grain(self.episodes))

    def doubts(self) -> list[tuple[str, float | None, str]]:
        """Each poor or faulty sensor: its share of usable readings, and what alerts said of it."""
        told, shares = faults(self.episodes), self.survey.usable_shares()
        poor = [name for name, share in shares.items() if share < POOR_BELOW_SHARE]
        names = sorted(dict.fromkeys([*poor, *told]), key=lambda name: shares.get(name, 1))
        return [(name, shares.get(name), ", ".join(told.get(name, ()))) for name in names]
