"""What the daemon writes to the journal. A thread of its own writes, so no caller ever waits."""

import contextlib
import logging
import os
import queue
import re
import sys
import threading
import time
import traceback
from collections.abc import Mapping

from granaryd.daemon.repeats import Line, Repeats

MOST_WAITING = 4096
LONGEST_LINE = 2000  # journald would split a very long one, and believe the start of each part
MOST_TRACEBACK_LINES = 60
FLUSH_S = 0.5
STDERR = 2
CHANGES = ("raised", "escalated", "acknowledged", "cleared")
PRIORITIES = {logging.CRITICAL: 2, logging.ERROR: 3, logging.WARNING: 4}
INFO_PRIORITY = 6
# Controls, line and paragraph separators, and what reorders the text around it.
UNPRINTABLE = re.compile("[\x00-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069]")

log = logging.getLogger(__name__)


def start_journal() -> None:
    """For every logger of this process, and for Python's warnings and uncaught errors."""
    logging.basicConfig(level=logging.INFO, handlers=[Journal(STDERR)])
    logging.captureWarnings(True)
    threading.excepthook = _log_failure
    sys.excepthook = lambda _, error, __: log.critical("A bug ends this process.", exc_info=error)


class Journal(logging.Handler):
    def __init__(self, descriptor: int) -> None:
        super().__init__()
        self._descriptor = descriptor
        self._has_priorities = _is_journald(descriptor)
        self._repeats = Repeats(time.monotonic())
        self._waiting = queue.SimpleQueue[Line | threading.Event]()
        self._lost = 0
        threading.Thread(target=self._write_all, daemon=True).start()

    def emit(self, record: logging.LogRecord) -> None:
        line = Line(record.levelno, _text_of(record))
        if _is_change_of_alert(record) or self._repeats.admits(line, _source_of(record)):
            self._queue(line)

    def flush(self) -> None:
        """logging calls it at the exit."""
        self._sum_up()
        self._waiting.put(written := threading.Event())
        written.wait(FLUSH_S)

    def _queue(self, line: Line) -> None:
        if self._waiting.qsize() < MOST_WAITING:
            self._waiting.put(line)
        else:
            self._lost += 1

    def _sum_up(self) -> None:
        for line in self._repeats.sum_up(time.monotonic()):
            self._queue(line)

    def _write_all(self) -> None:
        told_lost = 0
        while True:
            if (wait_s := self._repeats.due_s - time.monotonic()) <= 0:
                self._sum_up()
                continue
            with contextlib.suppress(queue.Empty):
                item = self._waiting.get(timeout=wait_s)
                if lost := self._lost - told_lost:
                    told_lost += lost
                    words = f"Lines lost while the journal took none: {lost}."
                    self._write(Line(logging.WARNING, words))
                if isinstance(item, Line):
                    self._write(item)
                else:
                    item.set()

    def _write(self, line: Line) -> None:
        prefix = f"<{PRIORITIES.get(line.level, INFO_PRIORITY)}>" if self._has_priorities else ""
        text = "".join(f"{prefix}{each}\n" for each in line.text.split("\n"))
        data = text.encode(errors="backslashreplace")
        with contextlib.suppress(OSError):
            while data:
                data = data[os.write(self._descriptor, data) :]


def _text_of(record: logging.LogRecord) -> str:
    """One line, whatever it quotes. Only a traceback adds more, which are indented."""
    try:
        lines = [record.getMessage()]
    except Exception:  # noqa: BLE001 - a wrong format must not stop the daemon
        lines = [str(record.msg)]
    if record.exc_info and (error := record.exc_info[1]):
        told = "".join(traceback.format_exception(error)).splitlines()
        lines += [f"  {each}" for each in told[-MOST_TRACEBACK_LINES:]]
    return "\n".join(map(_printable, lines))


def _printable(text: str) -> str:
    text = text if len(text) <= LONGEST_LINE else f"{text[:LONGEST_LINE]}..."
    return UNPRINTABLE.sub(lambda found: ascii(found[0])[1:-1], text)


def _source_of(record: logging.LogRecord) -> str:
    return f"{record.pathname}:{record.lineno}"


def _is_change_of_alert(record: logging.LogRecord) -> bool:
    """Such a line is formatted from the alert's payload. Its latch already bounds flapping."""
    values = record.args
    return isinstance(values, Mapping) and values.get("state") in CHANGES


def _is_journald(descriptor: int) -> bool:
    with contextlib.suppress(OSError):
        status = os.fstat(descriptor)
        return os.environ.get("JOURNAL_STREAM") == f"{status.st_dev}:{status.st_ino}"
    return False


def _log_failure(failure: threading.ExceptHookArgs) -> None:
    if failure.exc_type is not SystemExit:
        log.error("A thread has failed.", exc_info=failure.exc_value)
