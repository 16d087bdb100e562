"""The wire process: does the daemon's jobs on the buses until the daemon hangs up or dies."""

import contextlib
import os
import signal
import sys
import threading
import traceback
from multiprocessing.connection import Connection

import msgspec

from granaryd.daemon.wire.protocol import Job, Setup
from granaryd.daemon.wire.worker import Worker

SHUT_DOWN_S = 8.0


class Server:
    def __init__(self, worker: Worker, daemon: Connection) -> None:
        self._worker = worker
        self._daemon = daemon
        self._sending = threading.Lock()

    def serve(self) -> None:
        decoder = msgspec.msgpack.Decoder(Job)
        with contextlib.suppress(EOFError, ConnectionError):
            while True:
                job = decoder.decode(self._daemon.recv_bytes())
                threading.Thread(target=self._answer, args=[job]).start()
        self._exit(0)

    def _answer(self, job: Job) -> None:
        try:
            result = self._worker.work(job)
        except Exception:  # noqa: BLE001 - a bug must stop the program, not pass for a dead device
            traceback.print_exc()
            self._exit(1)
        else:
            if result is not None:
                with self._sending, contextlib.suppress(ConnectionError):
                    self._daemon.send_bytes(msgspec.msgpack.encode(result))

    def _exit(self, status: int) -> None:
        signal.setitimer(signal.ITIMER_REAL, SHUT_DOWN_S)  # kills us if a port hangs
        for failure in self._worker.shut_down():
            print(failure, file=sys.stderr)
        os._exit(status)  # other threads may be in the middle of a sniff


def main() -> None:
    daemon = Connection(int(sys.argv[1]))
    with contextlib.suppress(EOFError):
        Server(Worker(msgspec.msgpack.decode(daemon.recv_bytes(), type=Setup)), daemon).serve()


if __name__ == "__main__":
    main()
