"""Input past the limits is refused under a cap, and input as large as real needs is taken."""

import argparse
import contextlib
import itertools
import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np
from usage import usage_of

from granaryd.daemon import limits
from granaryd.daemon.files.table_writer import NewTable, write_table
from rig.excess import cases, inputs, trial
from rig.foreign_models import plain
from rig.programs import GRANARYD
from rig.workbooks import write_workbook

LAYERS, CABLES_A_ROW, CABLES_APART_M = 4, 26, 4
DISTINCT_SWEEPS = 500


def refusals():
    print(f"Under a cap of {trial.MOST_MEMORY_BYTES:,} bytes and {trial.MOST_CPU_S} s:")
    passed = True
    for each in trial.attempts(cases.CASES):
        verdict = "refused" if each["is_refused"] else f"NOT REFUSED: {each['said']}"
        print("{name}: {cpu_s:.2f} s, {peak_mb:.0f} MB,".format(**each), verdict)
        passed &= each["is_refused"]
    return passed


def write_layout(path, names, first_chip=0):
    rows = []
    for number, name in enumerate(names):
        cable, layer = divmod(number, LAYERS)
        x_m, y_m = (CABLES_APART_M * each for each in divmod(cable, CABLES_A_ROW))
        rows.append(f"{name},{x_m},{y_m},{1 + layer},w:28-{first_chip + number:012x}\n")
    return inputs.file(path, inputs.HEADER, *rows)


def site(bins, sensors):
    for number in range(bins):
        write_layout(f"{number}.csv", range(sensors), number * sensors)
    sections = inputs.numbered('[bin.b#]\nlayout = "#.csv"\n', bins)
    return inputs.config(sections=inputs.ONE_WIRE + sections)


def log(sensors, years, every_s, form="csv"):
    """Of noise about 12 °C."""
    names = [f"s{number}" for number in range(sensors)]
    temps_c = np.random.default_rng(1).normal(12, 0.05, (DISTINCT_SWEEPS, sensors)).round(2)
    times_s = range(1_500_000_000, 1_500_000_000 + years * 365 * 86400, every_s)
    rows = zip(map(float, times_s), itertools.cycle(temps_c))
    with Path(name := f"log.{form}").open("wb") as file:
        write_table(NewTable("log", ["time", *names], rows, len(times_s)), form, file)
    return "replay", name, "--layout", write_layout("l.csv", names), "--crop", "paddy"


def lab_table(name, count):
    Path("m.onnx").write_bytes(plain().SerializeToString())
    rows = [["lot", "days", *"abcdefghijklmnopqr"]]
    rows += [[f"lot {n % 500}", n % 90, *(n / 8 + k for k in range(18))] for n in range(count)]
    if name.endswith(".xlsx"):
        write_workbook(name, results=rows)
    else:
        inputs.file(name, *(",".join(map(str, row)) + "\n" for row in rows))
    return "predict", "m.onnx", name


def centuries():
    dates = (f"{year}-0{month}-01,20\n" for year in range(1970, 2200) for month in (1, 7))
    return inputs.replay(inputs.file("log.csv", cases.LOG, *dates))


NEEDS = {
    "a config of 20,000 sensors in 100 bins": lambda: site(100, 200),
    "a table of 50,000 rows and 20 columns": lambda: lab_table("t.csv", 50_000),
    "the same as xlsx": lambda: lab_table("t.xlsx", 50_000),
    "a log from 1970 to 2199, twice a year": centuries,
    "a year of 4,160 sensors, hourly": lambda: log(4160, 1, 3600),
    "a year of 416 sensors, every 10 minutes, as xlsx": lambda: log(416, 1, 600, "xlsx"),
    "ten years of 416 sensors, every 10 minutes": lambda: log(416, 10, 600),
}


def sweep_bytes(letter):
    """Of a full bin with the longest names, a humidity beside each, and every reading missing."""
    count, length = limits.BIN_SENSORS.most, limits.NAME_LENGTH.most
    names = [f"{number}".rjust(length, letter) for number in range(count)]
    headings = ",".join(["time", *names, *(f"{each}:rh_pct" for each in names)])
    inputs.file("log.csv", f"{headings}\n2026-01-01{',ERR' * 2 * count}\n")
    files = "log.csv", "--layout", write_layout("l.csv", names)
    command = [GRANARYD, "replay", *files, "--crop", "paddy", "--json"]
    lines = subprocess.run(command, capture_output=True, check=True).stdout.splitlines()
    return max(len(each) for each in lines if b'/sweep"' in each[:50])


def needs():
    with tempfile.TemporaryDirectory() as folder, contextlib.chdir(folder):
        for letter in "x", "\N{EAR OF RICE}":
            size = len(letter.encode())
            print(f"the largest sweep, in letters of {size} bytes: {sweep_bytes(letter):,} bytes")
        for name, make in NEEDS.items():
            _, cpu_s, peak_mb = usage_of(*make())
            print(f"{name}: taken, {cpu_s:.1f} s of CPU, {peak_mb:.0f} MB")
    return True


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("part", choices=["refusals", "needs"])
    sys.stdout.reconfigure(line_buffering=True)
    sys.exit(not (refusals if parser.parse_args().part == "refusals" else needs)())
