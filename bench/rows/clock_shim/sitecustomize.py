"""Gives `granaryd run` a clock that NTP vouches for, set by rows/shifted_clock.py."""

import os
import sys

BEAT_S = 0.03  # in which the broker answers
WRITEBACK_S = 30  # Linux writes a dirty page within about this


def shift_clock(ahead_s, skipping_on):
    from granaryd.daemon import clock

    class ShiftedClock(clock.Clock):
        skipped_s = 0.0

        def monotonic_s(self):
            return super().monotonic_s() + self.skipped_s

        def now(self):
            utc_s = super().now().utc_s + ahead_s + self.skipped_s
            return clock.Moment(self.monotonic_s(), utc_s, True)

        def wait(self, inbox, duration_s, wire_is_idle):
            if not (skipping_on and wire_is_idle and duration_s > BEAT_S):
                return super().wait(inbox, duration_s, wire_is_idle)
            if not (action := super().wait(inbox, BEAT_S, wire_is_idle)):
                self.skipped_s += duration_s - BEAT_S
                if duration_s >= WRITEBACK_S / 2:
                    self._libc.syncfs(disk)
            return action

    disk = skipping_on and os.open(skipping_on, os.O_RDONLY)
    clock.Clock = ShiftedClock


if "run" in sys.orig_argv:  # and not in the daemon's children
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")  # as the command does before numpy loads
    shift_clock(float(os.environ["CLOCK_AHEAD_S"]), os.environ["CLOCK_SKIPPING_ON"])
