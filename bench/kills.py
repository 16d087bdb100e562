"""SIGKILLs and simulated power cuts at seeded moments, mixed with restarts of a real Mosquitto.

tests/rig/kills holds the trial, and its card.py lists the faults of a cut.
"""

import argparse
import contextlib
import math
import os
import shutil
import sys
import tempfile
import time
from collections import Counter
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

from rig.kills.planted import PLANTED
from rig.kills.promises import BrokenPromiseError
from rig.kills.trial import Life

BLOWS_A_LIFE = 24
MOST_LIVES_A_BUG = 5


def live(seed, kills, cuts, planted_bug=""):
    """The tally, and the promise that was broken, if any."""
    folder = Path(tempfile.mkdtemp(prefix="kills-")).resolve()
    with contextlib.closing(Life(folder, seed, planted_bug)) as life:
        broken = None
        try:
            life.live(kills, cuts)
        except BrokenPromiseError as error:
            broken, evidence = error.args
    if broken and not planted_bug:
        again = f"--seed {seed} --kills {kills} --cuts {cuts}"
        print(f"BROKEN: {broken}: {evidence}\nSee {folder}, or run again with {again}", flush=True)
    else:
        shutil.rmtree(folder)
    return life.tally, broken


def blows(tally):
    return sum(count for name, count in tally.items() if name.startswith("blows during"))


def run_trial(pool, seed, kills, cuts):
    lives, start_s = math.ceil((kills + cuts) / BLOWS_A_LIFE), time.monotonic()
    kills_a_life = [(kills + number) // lives for number in range(lives)]
    cuts_a_life = [(cuts + number) // lives for number in reversed(range(lives))]
    outcomes = list(pool.map(live, range(seed, seed + lives), kills_a_life, cuts_a_life))
    pool.shutdown()
    tally = sum((each for each, _ in outcomes), Counter())
    for name, count in sorted(tally.items()):
        print(f"{count:7} {name}")
    failures = sum(bool(broken) for _, broken in outcomes)
    print(f"{failures} of {lives} stores broke a promise.")
    cpu_s = sum(os.times()[:4]) / max(1, blows(tally))
    print(f"It took {time.monotonic() - start_s:.0f} s, and {cpu_s:.2f} CPU-seconds a blow.")
    return not failures


def catch(seed, bug):
    survived = 0
    for number in range(MOST_LIVES_A_BUG):
        tally, broken = live(seed + number, BLOWS_A_LIFE * 2 // 3, BLOWS_A_LIFE // 3, bug)
        survived += blows(tally)
        if broken:
            break
    is_caught = broken in PLANTED[bug][1]
    verdict = "caught" if is_caught else "MISSED"
    print(f"{bug}: {verdict} after {survived} blows (broken: {broken})", flush=True)
    return is_caught


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--kills", type=int, default=1000)
    parser.add_argument("--cuts", type=int, default=200)
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--jobs", type=int, default=4, help="stores at a time; they mostly wait")
    parser.add_argument("--planted", nargs="*", choices=PLANTED, help="these bugs, or all")
    options = parser.parse_args()
    with ProcessPoolExecutor(options.jobs) as pool:
        if options.planted is None:
            return run_trial(pool, options.seed, options.kills, options.cuts)
        bugs = options.planted or list(PLANTED)
        return all(list(pool.map(catch, [options.seed] * len(bugs), bugs)))


if __name__ == "__main__":
    sys.exit(not main())
