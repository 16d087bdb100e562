"""From a nose's recording to its features, quality and verdict."""

from dataclasses import dataclass, field

import numpy as np

from granaryd.daemon.config.schema import NoseSection
from granaryd.daemon.mould import Classifier, Verdict, explain
from granaryd.daemon.nose.cycle import SAMPLE
from granaryd.daemon.nose.features import FEATURE_NAMES, sniff_features
from granaryd.daemon.nose.quality import Precedent, Problem, find_problems
from granaryd.daemon.nose.sniff import Curve, Sniff, resistance_kohm
from granaryd.daemon.records import Moment, Payload
from granaryd.daemon.wire.protocol import Phase, Recorded

# After this long, a changed baseline is the weather's doing and not the last sniff's.
PRECEDENT_HOLDS_S = 6 * 3600


@dataclass(frozen=True)
class Assessment:
    sniff: Sniff | None
    problems: list[Problem]
    verdict: Verdict
    features: dict[str, dict[str, float | None]] = field(default_factory=dict)
    samples: int = 0
    missed_samples: int = 0

    def payload(self) -> Payload:
        return {
            "samples": self.samples,
            "missed_samples": self.missed_samples,
            "quality": self.problems[0].kind if self.problems else "ok",
            "problems": [problem._asdict() for problem in self.problems],
            "features": self.features,
        }


class Assessor:
    def __init__(self, nose: NoseSection, model: Classifier | str) -> None:
        self._nose = nose
        self.model = model  # or why there is none
        self._precedent: Precedent | None = None
        self._precedent_at_s = 0.0
        self._follows_sample = False

    def inherit(self, earlier: Assessor) -> None:
        """A reload cleans no sensor."""
        if earlier._nose == self._nose:
            self._precedent, self._precedent_at_s = earlier._precedent, earlier._precedent_at_s
            self._follows_sample = earlier._follows_sample

    def assess(self, recorded: Recorded, now: Moment) -> Assessment:
        problems = []
        if recorded.failure:
            problems.append(Problem("device_fault", f"A device failed ({recorded.failure})."))
        if not recorded.phases:
            return Assessment(None, problems, Verdict(why=explain(problems)))
        sniff, sample = sniff_of(self._nose, recorded.phases), recorded.phases[1]
        features = sniff_features(sniff)
        if now.monotonic_s - self._precedent_at_s > PRECEDENT_HOLDS_S:
            self._precedent, self._follows_sample = None, False
        problems += find_problems(sniff, features, self._precedent)
        # Even a bad sniff becomes the precedent, or a real shift would reject every later one.
        # But a sample may be far stronger than any bin, so it stands until it is seen to be gone.
        is_sample = recorded.bin == SAMPLE
        if not (self._follows_sample and problems):
            self._precedent, self._precedent_at_s = Precedent.of(sniff, features), now.monotonic_s
            self._follows_sample = is_sample
        if isinstance(self.model, Classifier):
            verdict = self.model.judge(sniff.channels, features, problems)
        else:
            verdict = Verdict(why=f"{explain(problems)} {self.model}" if problems else self.model)
        rows = np.where(np.isnan(features), np.array(None), features.round(4)).tolist()
        return Assessment(
            sniff,
            problems,
            verdict,
            {
                channel: dict(zip(FEATURE_NAMES, row, strict=True))
                for channel, row in zip(sniff.channels, rows, strict=True)
            },
            samples=sample.ticks - sample.missed_ticks,
            missed_samples=sample.missed_ticks,
        )


def sniff_of(nose: NoseSection, phases: tuple[Phase, Phase]) -> Sniff:
    return Sniff(tuple(nose.channels), *(_curve(nose, phase) for phase in phases))


def _curve(nose: NoseSection, phase: Phase) -> Curve:
    volts = np.frombuffer(phase.volts).reshape(phase.ticks, -1)
    loads_kohm, gains = np.array([nose.circuit(each) for each in nose.channels]).T
    kohm = resistance_kohm(volts * gains, nose.supply_v, loads_kohm)
    return Curve(np.frombuffer(phase.times_s), kohm)
