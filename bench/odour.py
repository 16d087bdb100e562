"""odour_change and co2 through the real monitor, on simulated years of sound grain.

Each year is also forked at a random day, from what the monitor has saved, and a pocket between the
cables starts to mould. Seeds under 100 were used for tuning.
"""

import argparse
import contextlib
import itertools
import math
import statistics
import tempfile
from pathlib import Path

import numpy as np

from granaryd.daemon.config.load import load_config
from granaryd.daemon.monitor import Monitor
from granaryd.daemon.records import Moment
from granaryd.sim.gas import SENSORS
from granaryd.sim.gas_year import HOURS, GasYear
from granaryd.sim.hidden_pocket import course
from rig.gas_year import PROBES, describe_bin, recorded, swept
from rig.site import Site

KINDS = ("odour_change", "co2")
GROWTHS_A_DAY = {"fast": 0.7, "slow": 0.1, "very slow": 0.04}
POCKET_DAYS = 120
EARLIEST_ONSET_DAY = 14


class Run:
    def __init__(self, config, year, options, memory):
        self.memory = dict(memory)
        self._year, self._options = year, options
        self._air_keys = config.bins["north"].air
        ids = (f"{len(memory)}-{number}" for number in itertools.count())
        self._monitor = Monitor(config, {"main": "No model."}, self.memory, ids.__next__)

    def play(self, hours, start, stop):
        """Yields each hour of a sniff, with the kinds of alert that are then open."""
        for hour in range(start, stop, self._options.sniff_every_h):
            now = Moment(hour * 3600.0, 1.8e9 + hour * 3600, True)
            self._keep(self._monitor.sweep(swept(hours, hour, self._air_keys), now))
            sniff = recorded(self._year, hours, hour, slice(self._options.channels))
            self._keep(self._monitor.sniff(sniff, now))
            yield hour, {alert["kind"] for alert in self._monitor.open_alerts()}
        self._keep(self._monitor.save())

    def _keep(self, update):
        self.memory = {key: each for key, each in (self.memory | update.memory).items() if each}


def one_year(config, seed, pockets, options):
    """False days by kind, and days from each pocket's onset to each kind of alert."""
    year = GasYear(seed)
    onset = 24 * int(np.random.default_rng(seed).integers(EARLIEST_ONSET_DAY, 365 - POCKET_DAYS))
    sound, run = year.hours(), Run(config, year, options, {})
    told, delays_days = list(run.play(sound, 0, onset)), {}
    for name, pocket in pockets.items():
        odour = np.zeros(HOURS)
        odour[onset : onset + len(pocket.odour)] = options.strength * pocket.odour
        fork, found = Run(config, year, options, run.memory), {}
        for hour, kinds in fork.play(year.hours(odour), onset, onset + len(pocket.odour)):
            found = dict.fromkeys(kinds, (hour - onset) / 24) | found
            if found.keys() >= set(KINDS):
                break
        delays_days |= {(kind, name): found.get(kind, math.inf) for kind in KINDS}
    told += run.play(sound, onset, HOURS)
    return {k: len({hour // 24 for hour, kinds in told if k in kinds}) for k in KINDS}, delays_days


def report(years, pockets):
    for kind in KINDS:
        false = [false_days[kind] for false_days, _ in years]
        print(
            f"  {kind}: false days a year: mean {statistics.fmean(false):.2f}, worst {max(false)};"
            f" {sum(map(bool, false))} of {len(years)} years have any"
        )
        for name, pocket in pockets.items():
            days = [delays_days[kind, name] for _, delays_days in years]
            print(
                f"    {name} pocket: median {statistics.median(days):.1f} days, worst "
                f"{max(days):.1f}; before the cables ({pocket.cable_day:.1f} days) in "
                f"{sum(each < pocket.cable_day for each in days)} of {len(days)}",
                flush=True,
            )


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--years", type=int, default=20)
    parser.add_argument("--first-seed", type=int, default=1000)
    parser.add_argument("--sniff-every-h", type=int, default=6, choices=(1, 2, 3, 6, 12, 24))
    parser.add_argument("--channels", type=int, default=len(SENSORS), choices=range(1, 9))
    parser.add_argument("--strength", type=float, default=1.0, help="of the pocket's gases")
    options = parser.parse_args()
    pockets = {name: course(growth, POCKET_DAYS) for name, growth in GROWTHS_A_DAY.items()}
    seeds = range(options.first_seed, options.first_seed + options.years)
    for title, probes in {"With air probes and a fan input": PROBES, "With neither": ()}.items():
        with (
            tempfile.TemporaryDirectory() as folder,
            contextlib.closing(Site(Path(folder))) as site,
        ):
            describe_bin(site, [*probes, "co2_ppm"], list(SENSORS)[: options.channels])
            config = load_config(site.write())
        print(f"{title} (simulated)")
        report([one_year(config, seed, pockets, options) for seed in seeds], pockets)


if __name__ == "__main__":
    main()
