"""Looking after the store, its backups, the disk and the clock, in the main loop's own time."""

import contextlib
import logging
import math
import threading
from collections.abc import Callable, Iterator
from functools import partial
from typing import NamedTuple

from granaryd.daemon.alerts import system_rules
from granaryd.daemon.alerts.book import Finding
from granaryd.daemon.alerts.system_rules import (
    BACKUP_FAILED,
    CLOCK_FAULT,
    DATA_DROPPED,
    DISK_LOW,
    STORE_FAULT,
)
from granaryd.daemon.backup.outcome import last_failure
from granaryd.daemon.clock import Action
from granaryd.daemon.config.schema import Config
from granaryd.daemon.durations import DAY_S, HOUR_S
from granaryd.daemon.limits import MB
from granaryd.daemon.records import Through
from granaryd.daemon.store import retention
from granaryd.daemon.store.connections import STORE_ERRORS
from granaryd.daemon.store.scrub import start_scrub
from granaryd.daemon.store.writer import Store
from granaryd.daemon.timekeeper import LEAST_DISPUTE_S, Dispute

FIRST_SCRUB_S, SCRUB_EVERY_S = 600.0, 7 * DAY_S
SALVAGE_AGAIN_S = HOUR_S  # it doubles, so that a dying card is not filled with copies
CALM_ROUNDS = 5  # before a trouble of the disk is called over
BETWEEN_DELETES_S = 0.05
DISPUTE_TOLD_AFTER_S = 6 * HOUR_S

Verdict = tuple[str, Finding | str]

log = logging.getLogger(__name__)


class Round(NamedTuple):
    verdicts: list[Verdict]  # for each kind of alert that could be judged
    dropped: dict[str, Through]


class Upkeep:
    def __init__(self, store: Store, post: Callable[[Action], None], now_s: float) -> None:
        self._store, self._post = store, post
        self.due_s = now_s
        self.store_mb: int | None = None
        self._scrub_due_s = now_s + FIRST_SCRUB_S
        self._scrub: threading.Thread | None = None
        self._salvage_due_s, self._salvage_again_s = now_s, SALVAGE_AGAIN_S
        self._calm_rounds = dict.fromkeys((STORE_FAULT, DISK_LOW), 0)
        self._failure: str | None = None  # since the last round
        self._is_failing, self._told_lost = False, 0

    def note_write(self) -> None:
        """After each. The first failure is looked into at once."""
        self._failure = self._store.failure or self._failure
        if self._failure and not self._is_failing:
            self._is_failing, self.due_s = True, -math.inf

    def take_turn_to_salvage(self, now_s: float) -> bool:
        with contextlib.suppress(OSError):
            self._store.file.look_for_itself()
        if not self._store.file.damage or now_s < self._salvage_due_s:
            return False
        self._salvage_due_s, self._failure = now_s + SALVAGE_AGAIN_S, None
        return True

    def salvage(self, now_s: float) -> None:
        if self._store.mend():
            self._salvage_due_s = now_s + self._salvage_again_s
            self._salvage_again_s *= 2

    def go_round(self, config: Config, now_s: float, dispute: Dispute | None) -> Round:
        file, found = self._store.file, Round([], {})
        periods_s = (each.sweep_every_s for each in config.bins.values())
        self.due_s = now_s + min([config.top.health_every_s, *periods_s])
        if not (file.is_writable or file.damage):
            self._store.mend()
        with contextlib.suppress(*STORE_ERRORS, OSError):  # the file has noted it
            found = self._keep_room(config, now_s)
        found.verdicts.extend(self._judge_writes(config))
        found.verdicts.extend(_judge_backup(config))
        if not dispute or abs(dispute.ahead_s) < LEAST_DISPUTE_S:
            found.verdicts.append((CLOCK_FAULT, system_rules.CLOCKS_AGREE))
        elif dispute.lasted_s >= DISPUTE_TOLD_AFTER_S:
            found.verdicts.append((CLOCK_FAULT, system_rules.clock_fault(dispute, config)))
        is_scrubbing = self._scrub and self._scrub.is_alive()
        if now_s >= self._scrub_due_s and file.is_writable and not is_scrubbing:
            self._scrub_due_s = now_s + SCRUB_EVERY_S
            tell = partial(self._note_damage, self._store.stream)
            self._scrub = start_scrub(file.path, lambda words: self._post(partial(tell, words)))
        return found

    def _judge_writes(self, config: Config) -> Iterator[Verdict]:
        store = self._store
        failure, self._failure = store.failure or self._failure, None
        if failure:
            self._is_failing = True
            yield STORE_FAULT, system_rules.store_fault(failure, config)
        if self._is_over(STORE_FAULT, bool(failure)):
            lost, self._told_lost = store.lost_events - self._told_lost, store.lost_events
            self._is_failing = False
            yield STORE_FAULT, system_rules.store_works(lost)

    def _keep_room(self, config: Config, now_s: float) -> Round:
        file, verdicts = self._store.file, list[Verdict]()
        room = retention.measure(file, config.top.store_limit_mb)
        self.store_mb, may_write = round(room.used / MB), file.is_writable and not file.damage
        try:
            is_deleting = may_write and retention.delete_some(file)
        except OSError as error:  # so the store fills, which is told
            log.error("Nothing is dropped, since the labelled sniffs cannot be read (%s).", error)
            is_deleting = may_write = False
        if is_deleting:
            self.due_s = self.due_s if file.failure else now_s + BETWEEN_DELETES_S
            return Round([], {})
        if dropped := retention.choose(file, room) if may_write and not file.failure else {}:
            self.due_s, unsent = now_s + BETWEEN_DELETES_S, retention.count_unsent(file, dropped)
            verdicts.append((DATA_DROPPED, system_rules.data_dropped(dropped, unsent, config)))
        is_stuck = not dropped and room.used > config.top.store_limit_mb * MB
        if room.is_disk_low:
            verdicts.append((DISK_LOW, system_rules.disk_low(_rounded_mb(room.free), config)))
        elif is_stuck:
            verdicts.append((DISK_LOW, system_rules.over_limit(self.store_mb, config)))
        if self._is_over(DISK_LOW, room.is_disk_low or is_stuck):
            verdicts.append((DISK_LOW, system_rules.HAS_ROOM))
        return Round(verdicts, dropped)

    def _is_over(self, kind: str, is_troubled: bool) -> bool:
        self._calm_rounds[kind] = 0 if is_troubled else self._calm_rounds[kind] + 1
        return self._calm_rounds[kind] >= CALM_ROUNDS

    def _note_damage(self, stream: str, words: str) -> None:
        if stream == self._store.stream:  # or it has been salvaged since
            self._store.file.damage = words


def _judge_backup(config: Config) -> Iterator[Verdict]:
    try:
        cause = last_failure(config.state_dir)
    except OSError:  # a note that cannot be read neither raises nor clears
        return
    yield (
        BACKUP_FAILED,
        system_rules.IS_BACKED_UP if cause is None else system_rules.backup_failed(cause, config),
    )


def _rounded_mb(size_bytes: int) -> int:
    """To tens, since each new figure is one more write."""
    return size_bytes // (10 * MB) * 10
