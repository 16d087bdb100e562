"""What a start, damage and retention cost the real daemon, on five simulated years."""

import contextlib
import itertools
import random
import tempfile
import time
from pathlib import Path

import psutil
from big_store import build

from granaryd.daemon.history.stored import StoredHistory
from granaryd.daemon.store.scrub import start_scrub
from rig.disks import PAGE_BYTES, pages_of, zero_pages
from rig.programs import Mosquitto, eventually
from rig.site import Site

DAMAGED_PAGES = 100
PATIENCE_S = 900


def count_sweeps(state_dir, before_s):
    return StoredHistory(state_dir).count("north", "sweep", 0, before_s)


@contextlib.contextmanager
def started(site, broker, what):
    heard, start_s = broker.subscribe(), time.monotonic()
    daemon = site.run()
    heard.wait("north/sweep", timeout_s=PATIENCE_S)
    peak_mb = psutil.Process(daemon.process.pid).memory_info().rss / 1e6
    print(f"{what}: first sweep after {time.monotonic() - start_s:.1f} s, {peak_mb:.0f} MB RSS")
    yield heard
    daemon.stop()
    heard.stop()


def main():
    with tempfile.TemporaryDirectory() as name, contextlib.ExitStack() as stack:
        broker = stack.enter_context(contextlib.closing(Mosquitto(Path(name)).start()))
        site = stack.enter_context(contextlib.closing(Site(Path(name), broker.url)))
        build(site)
        site.sections["bin.north"]["sweep_every_s"] = 1
        path, built_s = site.folder / "state" / "store.sqlite", time.time()
        size_mb, sweeps = path.stat().st_size / 1e6, count_sweeps(path.parent, built_s)
        print(f"The store has {size_mb:.0f} MB and {sweeps:,} sweeps.")
        with started(site, broker, "Sound"):
            start_s = time.monotonic()
            start_scrub(path, print).join()
            print(f"The weekly check takes {time.monotonic() - start_s:.1f} s.")

        pages = random.Random(1).sample(range(2, int(size_mb * 1e6) // PAGE_BYTES), DAMAGED_PAGES)
        zero_pages(path, *pages, *pages_of(path, "ledger"))
        with started(site, broker, f"With the ledger and {DAMAGED_PAGES} random pages zeroed"):
            print(f"  {sweeps - count_sweeps(path.parent, built_s):,} sweeps are lost.")

        site.top["store_limit_mb"] = size_mb / 2
        with started(site, broker, "With the limit halved") as heard:
            start_s, history = time.monotonic(), StoredHistory(path.parent)
            eventually(lambda: heard.payloads("health")[-1]["store_mb"] < size_mb / 2, PATIENCE_S)
            arrivals_s = [k.arrived_utc_s for k in heard.messages if k.topic == "north/sweep"]
            gap_s = max(later - each for each, later in itertools.pairwise(arrivals_s))
            left = history.count("north", "sweep", 0, built_s)
            print(
                f"  Within it after {time.monotonic() - start_s:.0f} s, with {left:,} sweeps left."
            )
            print(f"  Sweeps that were due each second came at most {gap_s:.2f} s apart.")


if __name__ == "__main__":
    main()
