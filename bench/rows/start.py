"""From `granaryd run` to the first sweep at a subscriber, with five years of 416 sensors stored.

Each start forecasts the lot anew from its loading. The store is in the page cache, as after a
restart. The wire's own time is the simulated collectors' time to answer.
"""

import statistics
import time

from rows.stage import PATIENCE_S, at_most
from rows.warehouse import build_warehouse

TARGET_S, RUNS = 2, 5


def measure(stage, length):
    build_warehouse(site := stage.site(), length.days(5 * 365))
    wire_s = sum(each.turnaround_s for each in site.lines["cables"].devices.values())
    print(f"The store has {(site.folder / 'state/store.sqlite').stat().st_size / 1e6:.0f} MB.")
    heard, times_s = stage.broker.subscribe(), []
    for number in range(1, RUNS + 1):
        start_s, daemon = time.time(), site.run()
        heard.wait("north/sweep", number, PATIENCE_S)
        arrivals_s = [each.arrived_utc_s for each in heard.messages if each.topic == "north/sweep"]
        times_s.append(arrivals_s[number - 1] - start_s)
        daemon.stop()
    print("Seconds, by start:", *(f"{each:.2f}" for each in times_s))
    what = f"start to first sweep, less {wire_s:.3f} s on the wire, median"
    yield at_most(what, statistics.median(times_s) - wire_s, TARGET_S, "s")
