"""Runs the installed `granaryd` once for each line of arguments, by forking.

Its modules are imported only once, since that is most of a start's cost and touches no state. It
prints the pid, and then the exit status once all that the command started has ended too.
"""

import contextlib
import ctypes
import gc
import json
import os
import sys

import granaryd.daemon.service  # noqa: F401
from granaryd.cli.main import main

PR_SET_CHILD_SUBREAPER = 36

ctypes.CDLL(None).prctl(PR_SET_CHILD_SUBREAPER, 1)
gc.freeze()
for line in sys.stdin:
    if not (pid := os.fork()):
        os.setsid()
        print(os.getpid(), flush=True)
        os.dup2(sys.stderr.fileno(), sys.stdout.fileno())
        sys.argv = ["granaryd", *json.loads(line)]
        main()
    status = os.waitstatus_to_exitcode(os.waitpid(pid, 0)[1])
    with contextlib.suppress(ChildProcessError):
        while True:
            os.wait()
    print(status, flush=True)
