"""Stands in for the wire process: it answers jobs from the simulated granary."""

from granaryd.daemon.wire import protocol
from rig.years.granary import CABLES, NOSE, PHASES_S

UNPLUGGED = "unplugged"


class Wire:
    """`witness` is told of each sweep, and of each draw of air."""

    def __init__(self, granary, witness, setup, lock_descriptor, deliver):
        self._granary, self._witness, self._deliver = granary, witness, deliver
        self._is_open, self._aborted_number = True, 0
        witness.expect_sweep()

    def send(self, job):
        after = self._granary.world.after
        match job:
            case protocol.Sweep():
                after(1, self._answer, self._sweep, job)
            case protocol.Record():
                self._witness.drawn(job.bin)
                after(sum(PHASES_S), self._answer, self._record, job)
            case protocol.Switch():
                after(0.1, self._answer, self._switch, job)
            case protocol.Abort():
                self._aborted_number = job.number

    def close(self):
        self._is_open = False

    def _answer(self, do, job):
        if self._is_open:
            self._deliver(do(job))

    def _sweep(self, job):
        readings = self._granary.read(job.bin)
        self._witness.swept(job.bin, readings)
        buses = [CABLES, NOSE][: 1 + self._granary.has_nose]
        return protocol.Swept(job.bin, readings, {each: self._why_down(each) for each in buses})

    def _record(self, job):
        if job.number <= self._aborted_number:
            return protocol.Recorded(job.nose, job.bin, failure=protocol.CUT_SHORT)
        if self._why_down(NOSE):
            return protocol.Recorded(job.nose, job.bin, failure=UNPLUGGED, bus_down=True)
        return protocol.Recorded(job.nose, job.bin, self._granary.smell(job.bin))

    def _switch(self, job):
        # The daemon tries a failed stop again every ten seconds, which no year could afford.
        failure = job.purge and self._why_down(NOSE)
        return protocol.Switched(job.nose, job.purge, failure or "", bool(failure))

    def _why_down(self, bus):
        return UNPLUGGED if bus in self._granary.down_buses else None
