"""Ten simulated years in one process: memory, threads and descriptors must stay flat.

The service runs with its real threads, web page and Mosquitto. tests/rig/years/decade.py holds it.
"""

import argparse
import sys
import tempfile
import time
from pathlib import Path

from rig.years.decade import Decade, Reading, growths


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--years", type=int, default=10)
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--limit-mb", type=float, default=3, help="store_limit_mb")
    options, years = parser.parse_args(), iter(range(1, 1000))

    def report(reading):
        print(f"{next(years):4}", *(f"{round(each, 2):>12}" for each in reading), flush=True)

    print("year", *(f"{name:>12}" for name in Reading._fields))
    with tempfile.TemporaryDirectory(prefix="decade-", dir="/dev/shm") as folder:
        decade = Decade(Path(folder), options.limit_mb, options.seed)
        readings = decade.run(options.years, report=report)
    print(", ".join(f"{name} {count}" for name, count in sorted(decade.tally.items())))
    grown = growths(readings, options.limit_mb)
    verdict = f"GROWN: {', '.join(grown)}" if grown else "Flat, and within the bound."
    print(f"{verdict} It took {time.process_time():.0f} CPU-s.")
    return not grown


if __name__ == "__main__":
    sys.exit(not main())
