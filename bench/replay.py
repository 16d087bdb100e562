"""CPU time and peak memory of `granaryd replay` on hourly sweeps of a simulated flat store.

The larger cases repeat its cables side by side and its year end to end, each with its own noise.
"""

import argparse
import gzip
import tempfile
from pathlib import Path

import numpy as np
from usage import usage_of

from granaryd.sim.years.year import DAY_S, Plan, simulate

SENSORS = 416
CASES = {"base": (SENSORS, 1), "wide": (10 * SENSORS, 1), "long": (SENSORS, 10)}
SEED = 1
NOISE_K = 0.03
STEPS_A_K = 16  # a DS18B20's


def write_files(folder, sensors, years):
    year = simulate(SEED, Plan("flat", ("sudden", "slow"), "temperate", sweep_every_s=3600))
    copy, original = np.divmod(np.arange(sensors), len(year.names))
    names = [f"{each}/{year.names[n]}" for each, n in zip(copy, original, strict=True)]
    places_m = year.sensors_m[original]
    places_m[:, 0] += copy * (year.sensors_m[:, 0].max() + 4)
    with (folder / "layout.csv").open("w") as layout:
        print("sensor,x_m,y_m,depth_m", file=layout)
        for name, place_m in zip(names, places_m.round(2), strict=True):
            print(name, *place_m, sep=",", file=layout)

    random = np.random.default_rng(SEED)
    air = np.column_stack(list(year.air.values()))
    with gzip.open(folder / "log.csv.gz", "wt", compresslevel=1) as log:
        print("time", *year.air, *names, sep=",", file=log)
        for first_day in year.start_epoch_day + 365 * np.arange(years):
            for day, air_row, exact_c in zip(year.day, air, year.temps_c, strict=True):
                exact_c = exact_c[original]
                noisy_c = (random.normal(exact_c, NOISE_K) * STEPS_A_K).round() / STEPS_A_K
                temps_c = np.where(np.isin(exact_c, (85, -127)), exact_c, noisy_c)
                cells = ",".join(map(str, [*air_row.tolist(), *temps_c.tolist()]))
                time = np.datetime64(round((first_day + day) * DAY_S), "s")
                print(f"{time}Z", cells.replace("nan", ""), sep=",", file=log)


def run(case):
    sensors, years = CASES[case]
    with tempfile.TemporaryDirectory() as name:
        write_files(folder := Path(name), sensors, years)
        files = folder / "log.csv.gz", "--layout", folder / "layout.csv"
        for output, options in (("report", ()), ("--json", ("--json",))):
            _, cpu_s, peak_mb = usage_of("replay", *files, "--crop", "paddy", *options)
            size = f"{sensors} sensors, {years * 365} days"
            print(f"{case}, {size}, {output}: {cpu_s:.1f} s of CPU, {peak_mb:.0f} MB", flush=True)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--case", choices=CASES, action="append", help="by default, all")
    for each in parser.parse_args().case or CASES:
        run(each)
