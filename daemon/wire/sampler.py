"""The 20 Hz loop: a sniff's baseline and sample, on absolute monotonic deadlines."""

import contextlib
import math
import time
from array import array
from operator import methodcaller
from typing import NamedTuple

from granaryd.daemon.config.schema import channels_by_device, split_source
from granaryd.daemon.wire.activity import Activity
from granaryd.daemon.wire.bus import Answers, Bus, is_any_down
from granaryd.daemon.wire.outputs import Outputs
from granaryd.daemon.wire.protocol import CUT_SHORT, TICK_S, Nose, Phase, Record, Recorded
from granaryd.drivers.readings import DeviceError, Fault

LEAST_TICKS = 4


class Tick(NamedTuple):
    late_s: float
    replies: Answers | None


class Sampler:
    def __init__(
        self, nose: Nose, outputs: Outputs, bus_of: dict[str, Bus], activity: Activity
    ) -> None:
        self._activity = activity
        self._nose = nose
        self._outputs = outputs
        self._channels = [split_source(source) for source in nose.channels]
        self._wanted = channels_by_device(nose.channels)
        self._adcs = {name: bus_of[name] for name in self._wanted}
        # By number, since each job has its own thread and an abort may overtake its recording.
        self._aborted_number = 0

    def abort(self, number: int) -> None:
        self._aborted_number = max(number, self._aborted_number)

    def record(self, job: Record, sample_outputs: tuple[str, ...]) -> Recorded:
        adc_buses, phases = set(self._adcs.values()), None
        try:
            with contextlib.ExitStack() as turns:
                for bus in sorted(adc_buses, key=id):  # one order: no deadlock
                    turns.enter_context(bus.turn)
                phases = self._sniff(job, sample_outputs)
                if self._is_aborted(job):
                    return Recorded(job.nose, job.bin, phases, CUT_SHORT)
                # A pump that stopped early gives a weak smell, which would pass for sound.
                self._outputs.confirm_on(sample_outputs)
        except DeviceError as error:
            bus_down = is_any_down(adc_buses | self._outputs.buses)
            return Recorded(job.nose, job.bin, phases, str(error), bus_down)
        return Recorded(job.nose, job.bin, phases)

    def _is_aborted(self, job: Record) -> bool:
        return 0 < job.number <= self._aborted_number

    def _sniff(self, job: Record, sample_outputs: tuple[str, ...]) -> tuple[Phase, Phase] | None:
        """An aborted sample is given as far as it got: it shows what the purge must remove."""
        nose = self._nose
        for name, bus in self._adcs.items():  # draw no air that nothing can measure
            with bus.wire:
                bus.ask(name, methodcaller("read", self._wanted[name]))
        self._outputs.switch(nose.purge, nose.baseline_s)
        start_s = time.monotonic()
        baseline = self._tick(job, start_s, nose.baseline_s)
        if self._is_aborted(job):
            return None
        self._outputs.switch(sample_outputs, nose.sample_s, off=nose.purge)
        # The sample starts on the first beat at which its air flows.
        first = max(len(baseline), math.ceil((time.monotonic() - start_s) / TICK_S))
        sample = self._tick(job, start_s + first * TICK_S, nose.sample_s)
        if len(sample) < LEAST_TICKS:
            return None
        return self._phase(baseline, 0), self._phase(sample, first)

    def _tick(self, job: Record, start_s: float, duration_s: float) -> list[Tick]:
        ticks = []
        for number in range(round(duration_s / TICK_S)):
            if self._is_aborted(job):
                break
            due_s = start_s + number * TICK_S
            if (wait_s := due_s - time.monotonic()) > 0:
                with self._activity:
                    time.sleep(wait_s)
            late_s = time.monotonic() - due_s
            ticks.append(Tick(late_s, self._fetch()) if late_s < TICK_S else Tick(0.0, None))
        return ticks

    def _fetch(self) -> Answers | None:
        replies = {}
        try:
            for name, bus in self._adcs.items():
                with bus.wire:
                    replies[name] = bus.call(name, methodcaller("tick", self._wanted[name]))
        except DeviceError:
            return None
        return replies

    def _phase(self, ticks: list[Tick], first: int) -> Phase:
        volts = array("d")
        for _, replies in ticks:
            volts.extend(self._volts(replies) if replies else [math.nan] * len(self._channels))
        times_s = array("d", [(first + n) * TICK_S + tick.late_s for n, tick in enumerate(ticks)])
        return Phase(
            times_s.tobytes(),
            volts.tobytes(),
            ticks=len(ticks),
            missed_ticks=sum(tick.replies is None for tick in ticks),
            most_late_s=max(tick.late_s for tick in ticks),
        )

    def _volts(self, replies: Answers) -> list[float]:
        """Infinity for a reading off the ADC's scale, and 0 for one with no sensor."""
        readings = [replies[name][channel] for name, channel in self._channels]
        return [
            math.inf if each is Fault.OUT_OF_RANGE else 0.0 if isinstance(each, Fault) else each
            for each in readings
        ]
