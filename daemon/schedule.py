"""Which job the wire process gets next. No I/O; its times are monotonic seconds."""

import itertools
import math
from collections.abc import Iterator, Set

from granaryd.daemon.config.schema import SIREN_LEASE_S, Config
from granaryd.daemon.nose.cycle import SAMPLE, Order, SniffCycle, State, next_turn_s
from granaryd.daemon.wire.protocol import (
    Abort,
    Job,
    Record,
    Recorded,
    Scheduled,
    Sense,
    Sensed,
    Siren,
    Sweep,
    Swept,
    Switch,
    Switched,
)

RENEW_SIREN_S = SIREN_LEASE_S / 3
# A silent siren is switched off again now and then, to learn that it still obeys.
CHECK_SIREN_S = 600.0
SENSE_EVERY_S = 1.0
SENSE_AGAIN_S = 5.0  # a dead device holds its bus for a whole timeout


class Schedule:
    def __init__(self, config: Config, now_s: float, earlier: Schedule | None = None) -> None:
        earlier_cycles = earlier.cycles if earlier else {}
        self._periods_s = {name: section.sweep_every_s for name, section in config.bins.items()}
        self._turns_s = dict.fromkeys(config.bins, now_s)
        self._sweeping: set[str] = set()
        self.cycles: dict[str, SniffCycle] = {
            name: SniffCycle(
                {each: config.bins[each].sniff_every_s for each in config.bins_of(name)},
                nose.warm_up_s,
                nose.purge_s,
                now_s,
                earlier_cycles.get(name),
            )
            for name, nose in config.noses.items()
        }
        self._samples: dict[str, tuple[str, ...]] = {}  # the outputs of the latest, by nose
        self._record_numbers = itertools.count(1)
        self._recordings: dict[str, int] = {}  # the number of the latest that began, by nose
        self._switched_bins = config.switched_bins()
        self._sense_due_s = now_s if self._switched_bins else math.inf  # and while a job is out
        self.unsure_bins = set(self._switched_bins)  # their switches have not been seen off
        self._jobs_out = 0
        self.wants_siren = False
        self.siren: Siren | None = None  # as last switched
        self._siren_due_s = now_s if config.top.siren else math.inf  # and while a job is out

    @property
    def wire_is_idle(self) -> bool:
        return self._jobs_out == 0

    @property
    def due_s(self) -> float:
        sweeps_s = [due_s for name, due_s in self._turns_s.items() if name not in self._sweeping]
        cycles_s = (cycle.due_s for cycle in self.cycles.values())
        return min([self._next_siren_s(), self._sense_due_s, *sweeps_s, *cycles_s])

    def describe_noses(self, now_s: float) -> dict[str, str]:
        return {name: cycle.describe(now_s) for name, cycle in self.cycles.items()}

    def sweep_soon(self, bin_name: str, now_s: float) -> None:
        self._turns_s[bin_name] = now_s

    def queue_sample(self, nose: str, outputs: tuple[str, ...]) -> None:
        self._samples[nose] = outputs
        self.cycles[nose].queue_sample()

    def drop_sample(self, nose: str) -> Abort | None:
        """Gives the job that stops it, if it has begun."""
        self.cycles[nose].drop_sample()
        return self._abort(nose, SAMPLE)

    def seal(self, bins: Set[str]) -> Iterator[Abort]:
        """No air is drawn from these from now on. Gives the jobs that stop what has begun."""
        for nose, cycle in self.cycles.items():
            fresh, cycle.sealed_bins = bins - cycle.sealed_bins, bins
            yield from filter(None, (self._abort(nose, name) for name in fresh))

    def drawn_bins(self) -> list[str]:
        """From which a pump may be drawing right now."""
        return [name for cycle in self.cycles.values() if (name := cycle.may_be_drawing)]

    def due_jobs(self, now_s: float) -> Iterator[Job]:
        if self._next_siren_s() <= now_s:
            self._siren_due_s = math.inf
            self._jobs_out += 1
            yield Siren(self.wants_siren)
        if self._sense_due_s <= now_s:
            self._sense_due_s = math.inf
            self._jobs_out += 1
            yield Sense(self._switched_bins)
        for nose, cycle in self.cycles.items():
            if order := cycle.advance(now_s):
                yield self._nose_job(nose, order)
        for name, due_s in self._turns_s.items():
            if due_s <= now_s and name not in self._sweeping:
                self._turns_s[name] = next_turn_s(due_s, self._periods_s[name], now_s)
                self._sweeping.add(name)
                self._jobs_out += 1
                yield Sweep(name)

    def finish(self, result: Scheduled, now_s: float) -> Job | None:
        """Gives the job that must follow at once, if any."""
        self._jobs_out -= 1
        match result:
            case Swept():
                self._sweeping.remove(result.bin)
            case Sensed():
                self.unsure_bins = result.unsure_bins
                is_mute = None in result.switches.values()
                self._sense_due_s = now_s + (SENSE_AGAIN_S if is_mute else SENSE_EVERY_S)
            case Recorded():
                return self._nose_job(result.nose, self.cycles[result.nose].recorded())
            case Switched():
                self.cycles[result.nose].switched(not result.failure, now_s)
            case Siren():
                self.siren = result
                is_settled = not (result.on or result.failure)
                self._siren_due_s = now_s + (CHECK_SIREN_S if is_settled else RENEW_SIREN_S)
        return None

    def _next_siren_s(self) -> float:
        has_news = self.siren and self.siren.on != self.wants_siren and self._siren_due_s < math.inf
        return 0.0 if has_news else self._siren_due_s

    def _abort(self, nose: str, bin_name: str) -> Abort | None:
        has_begun = self.cycles[nose].is_recording(bin_name)
        return Abort(nose, self._recordings[nose]) if has_begun else None

    def _nose_job(self, nose: str, order: Order) -> Job:
        self._jobs_out += 1
        if order.state is State.RECORDING:
            self._recordings[nose] = number = next(self._record_numbers)
            return Record(
                nose, order.bin, self._samples[nose] if order.bin == SAMPLE else (), number
            )
        return Switch(nose, purge=order.state is State.STARTING_PURGE)
