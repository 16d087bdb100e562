"""The wire process: does the daemon's jobs on the buses until the daemon hangs up or dies."""

import contextlib
import logging
import os
import signal
import sys
import threading
import time
from multiprocessing.connection import Connection

import msgspec

from granaryd.daemon.hangs import LOOKS, exit_at_once, where_is, wire_patience_s
from granaryd.daemon.journal import start_journal
from granaryd.daemon.wire.protocol import HEARTBEAT, SHUT_DOWN_S, Job, Setup
from granaryd.daemon.wire.worker import Worker

LAST_WORDS_S = 1.0

log = logging.getLogger(__name__)


class Server:
    def __init__(self, worker: Worker, daemon: Connection) -> None:
        self._worker = worker
        self._daemon = daemon
        self._sending = threading.Lock()
        self._exiting = threading.Lock()
        self._jobs: dict[threading.Thread, tuple[Job, float]] = {}  # with the idle clock's time

    def serve(self) -> None:
        threading.Thread(target=self._oversee, daemon=True).start()
        decoder = msgspec.msgpack.Decoder(Job)
        with contextlib.suppress(EOFError, OSError):
            while True:
                job = decoder.decode(self._daemon.recv_bytes())
                threading.Thread(target=self._answer, args=[job], daemon=True).start()
        self._exit(0)

    def _answer(self, job: Job) -> None:
        self._jobs[threading.current_thread()] = job, self._worker.activity.idle_s()
        try:
            result = self._worker.work(job)
        except Exception:  # a bug must stop the program, not pass for a dead device
            log.exception("The wire process ends, since %s has failed.", job)
            self._exit(1)
        else:
            del self._jobs[threading.current_thread()]
            if result is not None:
                self._send(msgspec.msgpack.encode(result))

    def _oversee(self) -> None:
        while not (why := self._why_stuck()):
            self._send(HEARTBEAT)
            time.sleep(wire_patience_s() / LOOKS)
        log.critical("The wire process ends, since %s.", why)
        self._exit(1)

    def _why_stuck(self) -> str | None:
        if pins := self._worker.pins_out_of_reach():
            return f"GPIO hangs while {', '.join(pins)} is on"  # another process may reach it
        idle_s = self._worker.activity.idle_s()
        for thread, (job, began_s) in self._jobs.copy().items():
            if idle_s - began_s > wire_patience_s():
                return f"{job} has hung in {where_is(thread)}"
        return None

    def _send(self, message: bytes) -> None:
        with self._sending, contextlib.suppress(OSError):
            self._daemon.send_bytes(message)

    def _exit(self, status: int) -> None:
        with self._exiting:
            signal.setitimer(signal.ITIMER_REAL, SHUT_DOWN_S)  # kills us, whatever hangs
            if not self._worker.shut_down(SHUT_DOWN_S - LAST_WORDS_S):
                # A thread that the kernel never lets go would keep every port locked.
                os.closerange(sys.stderr.fileno() + 1, os.sysconf("SC_OPEN_MAX"))
            exit_at_once(status)  # other threads may be in the middle of a sniff


def main() -> None:
    start_journal()
    daemon = Connection(int(sys.argv[1]))
    with contextlib.suppress(EOFError, ConnectionError):
        Server(Worker(msgspec.msgpack.decode(daemon.recv_bytes(), type=Setup)), daemon).serve()


if __name__ == "__main__":
    main()
