"""An hour of sampling under load, beside a bare Python loop.

416 sensors are swept every 10 s. A visitor asks for two views a second, and for one export of 90
days after another. The broker is away for a part of each ten minutes, and first gets a month's
backlog. Both programs time their own waking, and the daemon's times are read from its sniffs.
"""

import json
import subprocess
import sys
import time

import numpy as np

from granaryd.daemon.samples.stored import Selection, StoredSniffs
from rig.programs import eventually, granaryd
from rows import visitor
from rows.peers import bare_lateness_s, start_bare_loop
from rows.stage import PATIENCE_S, Figure, at_most
from rows.warehouse import SNIFF_S, TICK_S, build_warehouse

TARGET_EXCESS_MS = 1
BACKLOG_DAYS, OUTAGE_EVERY_SNIFFS, OUTAGE_SNIFFS = 31, 12, 4
ROUNDING_S = 1e-5  # times are stored in single precision


def measure(stage, length):
    sniffs, site, broker = 60 * length.minutes(60) // SNIFF_S, stage.site(), stage.broker
    nose = build_warehouse(site, length.days(365), unsent_days=BACKLOG_DAYS)
    site.sections["bin.north"]["sweep_every_s"] = 10
    stage.listen("granaryd/#", stdout=subprocess.DEVNULL)  # it reconnects by itself
    start_bare_loop(stage)
    broker.stop()
    start_s = time.time()
    site.run()
    eventually(lambda: nose.reads_s, PATIENCE_S)
    bare_before, backlog = len(bare_lateness_s(stage)), health_of(site)["outbox_depth"]
    command = [sys.executable, visitor.__file__, site.sections["web"]["listen"]]
    with (visits := stage.folder / "visits").open("w") as file:
        stage.start(command, stdout=file)
    store = StoredSniffs(site.folder / "state")

    def taken():
        return list(store.select(Selection(from_s=start_s)))

    for number in range(sniffs):
        if number % OUTAGE_EVERY_SNIFFS == 0:
            broker.start()
        elif (number + OUTAGE_SNIFFS) % OUTAGE_EVERY_SNIFFS == 0:
            assert health_of(site)["outbox_depth"] < 10, "the backlog has not drained"
            broker.stop()
        eventually(lambda number=number: time.sleep(1) or len(taken()) > number, PATIENCE_S)

    health, words = health_of(site), visits.read_text().splitlines()
    assert set(words) == {"view", "export"}, f"the visitor got only this: {set(words)}"
    print(
        f"{words.count('view')} views, {words.count('export')} exports, and a backlog of "
        f"{backlog} events, of which {health['outbox_depth']} wait at the end."
    )
    curves = [store.curves(each) for each in taken()]
    times_s = np.concatenate([[*each.baseline.times_s, *each.sample.times_s] for each in curves])
    ours_ms = describe("granaryd", (times_s + ROUNDING_S) % TICK_S - ROUNDING_S)
    bare_s = bare_lateness_s(stage)[bare_before:]
    bare_ms = describe("a bare loop", bare_s)
    print(f"The bare loop missed {np.isnan(bare_s).sum()} of {len(bare_s)} ticks.")
    missed = health["missed_ticks"]
    yield Figure(f"ticks missed: {missed} of {health['ticks']}", "0 of 72000", missed == 0)
    what = f"p99 lateness of {ours_ms:.2f} ms, less the bare loop's {bare_ms:.2f}"
    yield at_most(what, ours_ms - bare_ms, TARGET_EXCESS_MS, "ms")


def health_of(site):
    config = site.folder / "granaryd.toml"
    return json.loads(granaryd("status", "--json", "--config", config).stdout)["health"]


def describe(name, lates_s):
    """Gives the p99."""
    median_ms, p99_ms, most_ms = 1000 * np.nanpercentile(lates_s, [50, 99, 100])
    print(f"{name} is late by: median {median_ms:.2f}, p99 {p99_ms:.2f}, most {most_ms:.2f} ms")
    return p99_ms
