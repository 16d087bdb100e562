"""Run as a module, it tries the cases named, each in a fork, and prints each outcome as JSON."""

import importlib
import json
import os
import resource
import sys
import tempfile
import time
from pathlib import Path

from granaryd.daemon import limits
from rig.excess.cases import CASES

MOST_MEMORY_BYTES, MOST_CPU_S = 1000 * limits.MB, 30
PRELOADED = ("cli.main", "cli.replay.play", "daemon.site_models", "training.mould.sniff_set")


def _in_fork(action):
    if not (pid := os.fork()):
        try:
            action()
        except SystemExit as stop:
            os._exit(stop.code or 0)
        except BaseException:  # noqa: BLE001 - a fork must never return
            sys.excepthook(*sys.exc_info())
        os._exit(1)
    _, status, usage = os.wait4(pid, 0)
    return os.waitstatus_to_exitcode(status), usage


def attempt(name):
    """The input is made in one fork and refused in another, whose cost alone counts."""

    def make():
        Path("arguments").write_text(json.dumps(list(map(str, CASES[name][1]()))))
        sys.exit()

    def run():
        resource.setrlimit(resource.RLIMIT_AS, (MOST_MEMORY_BYTES,) * 2)
        resource.setrlimit(resource.RLIMIT_CPU, (MOST_CPU_S,) * 2)
        for descriptor in 1, 2:
            os.dup2(os.open("said", os.O_WRONLY | os.O_CREAT | os.O_APPEND), descriptor)
        sys.argv = ["granaryd", *json.loads(Path("arguments").read_text())]
        sys.modules["granaryd.cli.main"].main()

    with tempfile.TemporaryDirectory() as folder:
        os.chdir(folder)
        _in_fork(make)
        started_s = time.monotonic()
        status, usage = _in_fork(run)
        said = Path("said").read_text()
    return {
        "name": name,
        "is_refused": status == 2 and str(CASES[name][0]) in said,
        "said": said[-500:],
        "wall_s": time.monotonic() - started_s,
        "cpu_s": usage.ru_utime + usage.ru_stime,
        "peak_mb": usage.ru_maxrss / 1024,
    }


def attempts(names):
    os.environ["OPENBLAS_NUM_THREADS"] = "1"  # each of its threads reserves memory
    for each in PRELOADED:
        importlib.import_module(f"granaryd.{each}")
    return map(attempt, names)


if __name__ == "__main__":
    for outcome in attempts(sys.argv[1:]):
        print(json.dumps(outcome), flush=True)
