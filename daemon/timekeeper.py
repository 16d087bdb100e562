"""The daemon's own time of day. It follows the system's clock only as far as that is believable.

Both run off one crystal, so they part only when the system's is set, or at a boot. What the
system claims is therefore one number: the time of day at which the machine booted.
"""

import math
from collections.abc import Mapping
from typing import NamedTuple

import msgspec
from msgspec import Struct

from granaryd.daemon.durations import DAY_S, HOUR_S
from granaryd.daemon.records import Moment

KEY = ":system/clock"
SAME_S = 1.0
SMALL_STEP_S = HOUR_S
LONGEST_OUTAGE_S = 366 * DAY_S
NEVER_SET_BEFORE_S = 1577836800.0  # the year 2020
BY_HAND_WAITS_S = HOUR_S  # for a slip to be noticed
LEAST_DISPUTE_S = 300  # that is worth telling
NTP_WAITS_S = DAY_S  # when it contradicts itself


class Kept(Struct):
    boot_id: str
    booted_s: float  # by our own time
    claim_s: float  # by the system's
    claimed_s: float  # since when, on the monotonic clock
    monotonic_s: float
    is_stepped: bool = False  # the claim was made by setting the clock
    is_set: bool = False  # NTP has vouched for our time in this boot
    vouched_s: float = 0.0  # when it last did, in any boot


class Dispute(NamedTuple):
    ahead_s: float  # the system's clock, of ours
    lasted_s: float


class Timekeeper:
    """It does no I/O. `read` is always the system's clock."""

    def __init__(self, memory: Mapping[str, bytes], read: Moment, boot_id: str) -> None:
        claim_s = _claim_s(read)
        self._kept = kept = Kept(boot_id, claim_s, claim_s, read.monotonic_s, read.monotonic_s)
        self.boot_leap_s = 0.0
        if KEY in memory:
            last = msgspec.msgpack.decode(memory[KEY], type=Kept)
            if last.boot_id == boot_id and last.monotonic_s <= read.monotonic_s:
                self._kept = last
                return
            # This boot began after the last record, whatever the clock says.
            kept.booted_s, kept.vouched_s = last.booted_s + last.monotonic_s, last.vouched_s
            # The system saves a wrong time across a boot too.
            kept.is_stepped = last.claim_s > last.booted_s + SAME_S and claim_s > kept.booted_s
        leap_s = self.review(read)
        # Only NTP's word redates entries. It may have answered before we started.
        self.boot_leap_s = leap_s if self.now(read).clock_trusted else 0.0

    def now(self, read: Moment) -> Moment:
        if abs(_claim_s(read) - self._kept.booted_s) <= SAME_S:
            return read
        return Moment(read.monotonic_s, self._kept.booted_s + read.monotonic_s, False)

    def review(self, read: Moment) -> float:
        """Gives how far our time has leapt."""
        kept, claim_s = self._kept, _claim_s(read)
        if abs(claim_s - kept.claim_s) > SAME_S:
            kept.claim_s, kept.claimed_s, kept.is_stepped = claim_s, read.monotonic_s, True
        is_due = read.monotonic_s - kept.claimed_s >= self._wait_s(read)
        return self.accept(read) if is_due else 0.0

    def accept(self, read: Moment) -> float:
        """The system's clock is right. Gives how far our time has leapt."""
        kept, claim_s = self._kept, _claim_s(read)
        leap_s, kept.booted_s, kept.claim_s = claim_s - kept.booted_s, claim_s, claim_s
        kept.is_set = read.clock_trusted or (kept.is_set and abs(leap_s) <= SMALL_STEP_S)
        kept.vouched_s = read.utc_s if read.clock_trusted else min(kept.vouched_s, read.utc_s)
        return leap_s if abs(leap_s) > SAME_S else 0.0

    def accept_if_set_by_hand(self, read: Moment) -> float:
        """For an entry, whose typed times go by that clock."""
        return self.accept(read) if self._wait_s(read) == BY_HAND_WAITS_S else 0.0

    def dispute(self, read: Moment) -> Dispute | None:
        ahead_s = _claim_s(read) - self._kept.booted_s
        lasted_s = read.monotonic_s - self._kept.claimed_s
        return Dispute(ahead_s, lasted_s) if abs(ahead_s) > SAME_S else None

    def saved(self, monotonic_s: float) -> dict[str, bytes]:
        self._kept.monotonic_s = monotonic_s
        return {KEY: msgspec.msgpack.encode(self._kept)}

    def _wait_s(self, read: Moment) -> float:
        """How long a claim must stand before it is believed."""
        kept = self._kept
        ahead_s = _claim_s(read) - kept.booted_s
        if abs(ahead_s) <= SAME_S or (ahead_s > 0 and kept.booted_s < NEVER_SET_BEFORE_S):
            return 0.0
        if abs(ahead_s) <= SMALL_STEP_S and (read.clock_trusted or kept.is_stepped):
            return 0.0
        if read.clock_trusted:
            return self._ntp_wait_s(read.utc_s, ahead_s)
        if kept.is_set or ahead_s > LONGEST_OUTAGE_S:
            return math.inf
        if kept.is_stepped:
            return BY_HAND_WAITS_S if ahead_s > -DAY_S else math.inf
        return 0.0 if ahead_s > 0 else math.inf  # a battery's clock, or a Pi that woke in the past

    def _ntp_wait_s(self, utc_s: float, ahead_s: float) -> float:
        kept = self._kept
        if kept.is_set or utc_s < kept.vouched_s:
            return NTP_WAITS_S if abs(ahead_s) <= LONGEST_OUTAGE_S else math.inf
        return NTP_WAITS_S if kept.vouched_s and ahead_s > LONGEST_OUTAGE_S else 0.0


def not_before(utc_s: float, read: Moment, boot_id: str) -> dict[str, bytes]:
    """Memory in place of one that was lost, if the Pi has woken before a time known to be past."""
    if read.clock_trusted or read.utc_s >= utc_s:
        return {}
    # The boot lies after it, or NTP would redate an entry of that time as one of this boot.
    kept = Kept(boot_id, utc_s + SAME_S, _claim_s(read), read.monotonic_s, read.monotonic_s)
    return {KEY: msgspec.msgpack.encode(kept)}


def is_rebooted(memory: Mapping[str, bytes], boot_id: str) -> bool:
    """Since the last record."""
    return KEY in memory and msgspec.msgpack.decode(memory[KEY], type=Kept).boot_id != boot_id


def _claim_s(read: Moment) -> float:
    return read.utc_s - read.monotonic_s
