"""What one run of a command costs."""

import subprocess
import sys
from typing import NamedTuple

from rig.programs import GRANARYD

# A child's peak memory starts from its parent's, so a small process stands between.
GO_BETWEEN = """
import resource, subprocess, sys, time
start_s = time.monotonic()
subprocess.run(sys.argv[1:], stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL, check=True)
usage = resource.getrusage(resource.RUSAGE_CHILDREN)
print(time.monotonic() - start_s, usage.ru_utime + usage.ru_stime, usage.ru_maxrss / 1024)
"""


class Usage(NamedTuple):
    wall_s: float
    cpu_s: float
    peak_mb: float

    def __str__(self):
        return f"{self.wall_s:.1f} s and {self.peak_mb:.0f} MB"


def usage_of(*arguments):
    command = [sys.executable, "-c", GO_BETWEEN, GRANARYD, *map(str, arguments)]
    return Usage(*map(float, subprocess.check_output(command).split()))
