"""What sets the Pi's clock: its boots, NTP, and people."""

import math

from rig.years.granary import SWEEP_EVERY_S
from rig.years.world import DAY_S, HOUR_S, between

# A wrong time that stands for this long is believed, and so is any step of up to an hour.
BY_HAND_BELIEVED_S, NTP_BELIEVED_S, SMALL_STEP_S = HOUR_S, DAY_S, HOUR_S
SURGE_LOOKS_BACK_S, NTP_AWAITED_S = 8 * DAY_S, 600


class Timing:
    """`is_misled` turns true once the daemon has had no means to know that a time was wrong."""

    def __init__(self, world, clock, random, changed):
        self._world, self._clock, self._random, self._changed = world, clock, random, changed
        self.wakes = random.choice(["where it stopped"] * 3 + ["in 1970", "by its battery"])
        self.ntp_outages, self.is_misled, self.changed_s = 0, False, 0.0
        self._has_synced = False  # in this boot
        self._wrong_step = None
        self._blind_boots_s, self._trusted_since_s, self._had_ntp = [], math.inf, False

    def note_cut(self):
        self._had_ntp = self._world.now_s - self._trusted_since_s > SWEEP_EVERY_S

    def boot(self, off_s):
        ahead_s = self._clock.ahead_s
        if self.wakes == "where it stopped":
            ahead_s -= off_s + self._random.uniform(0, HOUR_S)
        elif self.wakes == "in 1970":
            ahead_s = -self._world.utc_s
        self.is_misled |= bool(self._wrong_step)  # it looks like time spent switched off
        self._clock.boot(ahead_s)
        if off_s > DAY_S and self.wakes != "by its battery" and not self._had_ntp:
            self._blind_boots_s.append(self._world.now_s)
        self._trusted_since_s = math.inf
        self._has_synced, self._wrong_step, self.changed_s = False, None, self._world.now_s
        self._world.after(between(self._random, 5, 8 * HOUR_S), self.sync)

    def follows_blind_outage(self, when_s):
        """With no NTP before or after it, days of change cannot be told from a surge."""
        return any(0 <= when_s - each < SURGE_LOOKS_BACK_S for each in self._blind_boots_s)

    def sync(self):
        if not (self.ntp_outages or self._wrong_step or self._clock.is_trusted):
            if self._blind_boots_s and self._world.now_s - self._blind_boots_s[-1] < NTP_AWAITED_S:
                self._blind_boots_s.pop()
            self._has_synced = True
            self._set(0.0, True, "NTP sets the clock right")

    def lose_ntp(self):
        self.ntp_outages += 1
        self._clock.is_trusted, self._trusted_since_s = False, math.inf

    def regain_ntp(self):
        self.ntp_outages -= 1
        self.sync()

    def step(self, by_s, lasts_s, by_ntp):
        if self._wrong_step or (by_ntp and self.ntp_outages):
            return
        believed_s = NTP_BELIEVED_S if by_ntp else BY_HAND_BELIEVED_S
        if abs(by_s) > SMALL_STEP_S:
            self.is_misled |= (by_ntp and not self._has_synced) or (
                lasts_s >= believed_s and (by_ntp or not self._has_synced)
            )
        self._wrong_step = step = object()
        self._set(by_s, by_ntp, f"{'NTP' if by_ntp else 'a person'} sets the clock wrong")
        self._world.after(lasts_s, self._correct, step)

    def note_entry(self):
        """Whoever enters something vouches for a clock that was set by hand."""
        self.is_misled |= bool(self._wrong_step) and not self._has_synced

    def _correct(self, step):
        if step is self._wrong_step:
            self._wrong_step = None
            self._set(0.0, False, "the clock is put right")
            self.sync()

    def _set(self, ahead_s, is_trusted, words):
        if ahead_s != self._clock.ahead_s:
            self._world.tell(f"{words}: {(ahead_s - self._clock.ahead_s) / DAY_S:+.3f} days")
            self.changed_s = self._world.now_s
        self._clock.ahead_s, self._clock.is_trusted = ahead_s, is_trusted
        self._trusted_since_s = self._world.now_s if is_trusted and not ahead_s else math.inf
        self._changed()
