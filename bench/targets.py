"""Measures the daemon against each of its targets, on simulated wires. A miss exits with 1.

It needs Debian's mosquitto and mosquitto-clients. collectd runs beside it if collectd-core,
libmodbus5 and libmosquitto1 are installed. Keep the machine otherwise idle. Stores are made under
TMPDIR, which should be on the disk in question and have 2 GB free.
"""

import argparse
import math
import platform
import sys
import time

from rows import card, cpu, depot, drain, fleet, memory, prompt, start, ticks
from rows.stage import Length, open_stage

from rig.programs import find_program

ROWS = {
    "cpu": cpu,
    "ticks": ticks,
    "memory": memory,
    "card": card,
    "depot": depot,
    "drain": drain,
    "start": start,
    "prompt": prompt,
    "fleet": fleet,
}
VERDICTS = {True: "met", False: "MISSED", None: "skipped"}


def run_row(name, length):
    """Gives its lines of the summary, each with whether the target is met."""
    print(f"\n{name}: {ROWS[name].__doc__}", flush=True)
    start_s = time.monotonic()
    with open_stage() as stage:
        figures = list(ROWS[name].measure(stage, length))
    cuts = f" (shortened to {' and '.join(length.cuts)})" if length.cuts else ""
    lines = {
        f"{VERDICTS[is_met]:7} {name:8} {found}; target: {target}{cuts}": is_met
        for found, target, is_met in figures
    }
    print(*lines, f"It took {time.monotonic() - start_s:.0f} s.", sep="\n", flush=True)
    return lines


def positive(text):
    if (number := int(text)) < 1:
        raise ValueError(text)
    return number


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", nargs="+", action="extend", choices=ROWS, help="these rows")
    cap = {"type": positive, "default": math.inf}
    parser.add_argument("--minutes", **cap, help="shorten each row's measuring to about this")
    parser.add_argument("--days", **cap, help="shorten each row's stored past to this")
    options = parser.parse_args()
    if not all(map(find_program, ("mosquitto", "mosquitto_sub"))):
        parser.error("install Debian's mosquitto and mosquitto-clients first")
    sys.stdout.reconfigure(line_buffering=True)
    sys.setswitchinterval(0.0005)  # threads of this process play the devices, and must answer soon
    print(f"{platform.machine()}, Python {platform.python_version()}. All devices are simulated.")
    lines = {}
    for name in options.only or ROWS:
        lines |= run_row(name, Length(options.minutes, options.days))
    print("\nSummary", *lines, sep="\n")
    sys.exit(False in lines.values())


if __name__ == "__main__":
    main()
