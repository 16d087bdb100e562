"""How long anything may stand still, and the end of a main loop that does.

Every bound is a multiple of systemd's watchdog period. Waits are made in several looks, so that a
process that was itself paused does not blame another.
"""

import contextlib
import logging
import os
import sys
import threading
import time
import traceback
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import NoReturn

from granaryd.daemon.notify import notify, watchdog_s

LOOKS = 12
# In watchdog periods. The main loop's is the longer, since a silent wire process can hold it up.
WIRE_PERIODS, MAIN_LOOP_PERIODS = 2, 3
FRAMES_NAMED = 6
MORE_TIME_US = 90 * 10**6

log = logging.getLogger(__name__)


class Progress:
    """Long work on the store calls it, so that neither systemd nor we take that for a hang."""

    def __init__(self) -> None:
        self.told_s = time.monotonic()

    def __call__(self) -> None:
        if time.monotonic() - self.told_s >= watchdog_s() / LOOKS:
            self.told_s = time.monotonic()
            notify(f"EXTEND_TIMEOUT_USEC={MORE_TIME_US}\nWATCHDOG=1")


def wire_patience_s() -> float:
    return WIRE_PERIODS * watchdog_s()


def where_is(thread: threading.Thread) -> str:
    """Its innermost calls, on one line."""
    frame = sys._current_frames().get(thread.ident or 0)
    calls = reversed(traceback.extract_stack(frame, FRAMES_NAMED) if frame else [])
    return " < ".join(f"{each.name} ({Path(each.filename).name}:{each.lineno})" for each in calls)


def exit_at_once(status: int) -> NoReturn:
    """Whatever other threads are doing."""
    logging.shutdown()
    os._exit(status)


@contextlib.contextmanager
def end_if_stuck(post: Callable[[Callable[[], None]], None], progress: Progress) -> Iterator[None]:
    """Ends the process if this thread leaves a posted action undone. systemd would act sooner."""
    main, is_over = threading.current_thread(), threading.Event()
    patience_s = MAIN_LOOP_PERIODS * watchdog_s()

    def watch() -> None:
        missed_looks, answered = 0, threading.Event()
        answered.set()
        while not is_over.wait(patience_s / LOOKS):
            if answered.is_set():
                missed_looks = 0
                answered.clear()
                post(answered.set)
            elif time.monotonic() - progress.told_s < watchdog_s():
                missed_looks = 0
            elif (missed_looks := missed_looks + 1) == LOOKS:
                words = "The daemon ends, since its main loop has hung for %.0f s in %s."
                log.critical(words, patience_s, where_is(main))
                exit_at_once(1)

    threading.Thread(target=watch, daemon=True).start()
    try:
        yield
    finally:
        is_over.set()
