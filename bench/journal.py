"""What the daemon writes to its journal in health, and while a bus and the broker flap."""

import argparse
import contextlib
import re
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from rig.programs import Mosquitto, eventually
from rig.site import Site, smell

FLAP_S = 4


def measure(duration_s, flaps):
    with contextlib.ExitStack() as stack:
        folder = Path(stack.enter_context(tempfile.TemporaryDirectory()))
        broker = stack.enter_context(contextlib.closing(Mosquitto(folder).start()))
        site = stack.enter_context(contextlib.closing(Site(folder, broker.url)))
        (collector,) = site.bin("north", "cables", {"A": 20.0})
        site.nose("main", "abc", {"north": smell((0.3, 0.1, 0.2))}, purge_s=20)
        daemon = site.run()
        eventually(lambda: "Connected" in daemon.log_path.read_text())
        at_start, end_s = daemon.log_path.read_text().splitlines(), time.monotonic() + duration_s
        while time.monotonic() < end_s:
            if flaps:
                broker.stop() if collector.powered else broker.start()
                collector.powered = not collector.powered
            time.sleep(FLAP_S)
        lines = daemon.log_path.read_text().splitlines()[len(at_start) :]
        daemon.stop()
        held = sum(map(int, re.findall(r"Held back (\d+)", daemon.log_path.read_text())))
    alerts = sum(bool(re.match(r"\w+: \w+ [0-9a-f]{12} ", each)) for each in lines)
    return (
        f"{'Flapping' if flaps else 'In health'}: {len(at_start)} lines at the start, then "
        f"{len(lines)} in {duration_s / 60:g} minutes, {alerts} of them alerts; {held} held back"
    )


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--minutes", type=float, default=15)
    durations_s = [60 * parser.parse_args().minutes] * 2
    with ThreadPoolExecutor() as pool:
        print(*pool.map(measure, durations_s, [False, True]), sep="\n")
