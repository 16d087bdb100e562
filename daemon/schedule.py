"""Which job the wire process gets next. No I/O; its times are monotonic seconds."""

import math
from collections.abc import Iterator

from granaryd.daemon.config.schema import Config
from granaryd.daemon.nose.cycle import Order, SniffCycle, State, next_turn_s
from granaryd.daemon.wire.protocol import Job, Record, Recorded, Sweep, Swept, Switch, Switched


class Schedule:
    def __init__(self, config: Config, now_s: float) -> None:
        self._periods_s = {name: section.sweep_every_s for name, section in config.bins.items()}
        self._turns_s = dict.fromkeys(config.bins, now_s)
        self._sweeping: set[str] = set()
        self._cycles = {
            name: SniffCycle(
                {each: config.bins[each].sniff_every_s for each in config.bins_of(name)},
                nose.warm_up_s,
                nose.purge_s,
                now_s,
            )
            for name, nose in config.noses.items()
        }
        self._jobs_out = 0

    @property
    def wire_is_idle(self) -> bool:
        return self._jobs_out == 0

    @property
    def due_s(self) -> float:
        sweeps_s = [due_s for name, due_s in self._turns_s.items() if name not in self._sweeping]
        return min([math.inf, *sweeps_s, *(cycle.due_s for cycle in self._cycles.values())])

    def due_jobs(self, now_s: float) -> Iterator[Job]:
        for nose, cycle in self._cycles.items():
            if order := cycle.advance(now_s):
                yield self._nose_job(nose, order)
        for name, due_s in self._turns_s.items():
            if due_s <= now_s and name not in self._sweeping:
                self._turns_s[name] = next_turn_s(due_s, self._periods_s[name], now_s)
                self._sweeping.add(name)
                self._jobs_out += 1
                yield Sweep(name)

    def finish(self, result: Swept | Recorded | Switched, now_s: float) -> Job | None:
        """Gives the job that must follow at once, if any."""
        self._jobs_out -= 1
        match result:
            case Swept():
                self._sweeping.remove(result.bin)
            case Recorded():
                return self._nose_job(result.nose, self._cycles[result.nose].recorded())
            case Switched():
                self._cycles[result.nose].switched(not result.failure, now_s)
        return None

    def _nose_job(self, nose: str, order: Order) -> Job:
        self._jobs_out += 1
        if order.state is State.RECORDING:
            return Record(nose, order.bin)
        return Switch(nose, purge=order.state is State.STARTING_PURGE)
