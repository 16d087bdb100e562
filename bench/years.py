"""Simulated storage years with random faults, each from its seed, held against the promises.

tests/rig/years holds the trial, and its faults.py lists the faults.
"""

import argparse
import os
import sys
import time
from collections import Counter
from concurrent.futures import ProcessPoolExecutor

from rig.years.granary import FREQUENT_SHARE, FREQUENT_SNIFFS_S, RARE_SNIFFS_S, SWEEP_EVERY_S
from rig.years.planted import PLANTED
from rig.years.trial import RAISES, live
from rig.years.world import DAY_S

MOST_YEARS_A_BUG = 60


def timed(seed):
    start_s = time.process_time()
    return live(seed), time.process_time() - start_s


def run_years(seeds, jobs):
    tally, broken, cpu_s = Counter(), 0, 0.0
    with ProcessPoolExecutor(jobs) as pool:
        for outcome, own_s in pool.map(timed, seeds):
            tally, cpu_s = tally + outcome.tally, cpu_s + own_s
            tally["years with a false alert that faults brought"] += bool(outcome.brought)
            for (_, kind), raised_s in outcome.brought:
                print(f"--seed {outcome.seed}: faults bring {kind} on day {raised_s / DAY_S:.1f}")
            if outcome.broken:
                broken += 1
                print(f"--seed {outcome.seed}: {outcome.broken}: {outcome.evidence}", flush=True)
    print(
        f"A sweep every {SWEEP_EVERY_S / 3600:g} h. A sniff every {RARE_SNIFFS_S / 3600:g} h, "
        f"or every {FREQUENT_SNIFFS_S / 3600:g} h in {FREQUENT_SHARE:.0%} of the years."
    )
    print(", ".join(f"{name} {count}" for name, count in sorted(tally.items())))
    print(
        f"{len(seeds)} years, {broken} with a broken promise, {cpu_s / len(seeds):.2f} CPU-s each"
    )
    return not broken


def replay(seed):
    outcome, again = live(seed, print), live(seed)
    print(f"BROKEN: {outcome.broken}: {outcome.evidence}" if outcome.broken else "All was kept.")
    print(f"Digest of every message: {outcome.digest}, and replayed: {again.digest}")
    return not outcome.broken and outcome.digest == again.digest


def catch(name):
    """Only a year that is sound without the bug counts, and an exception is no catch."""
    for seed in range(MOST_YEARS_A_BUG):
        broken = live(seed, planted=PLANTED[name]).broken
        if broken not in (None, RAISES) and not live(seed).broken:
            print(f"{name}: caught by seed {seed} ({broken})", flush=True)
            return True
    print(f"{name}: MISSED in {MOST_YEARS_A_BUG} years")
    return False


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--years", type=int, default=1000)
    parser.add_argument("--first", type=int, default=0, help="the first seed")
    parser.add_argument("--jobs", type=int, default=1)
    parser.add_argument("--seed", type=int, help="replay this year, and tell its story")
    parser.add_argument("--planted", action="store_true", help="each planted bug must be caught")
    options = parser.parse_args()
    if options.seed is not None:
        return replay(options.seed)
    if options.planted:
        return not [name for name in PLANTED if not catch(name)]
    return run_years(range(options.first, options.first + options.years), options.jobs)


if __name__ == "__main__":
    if os.environ.get("PYTHONHASHSEED") != "0":  # the order of sets shows in that of messages
        os.execve(sys.executable, sys.orig_argv, os.environ | {"PYTHONHASHSEED": "0"})
    sys.exit(not main())
