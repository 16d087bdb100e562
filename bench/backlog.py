"""Drains a month's backlog into Mosquitto, and ten months': the time, the order and the memory.

The simulated bin has 416 sensors, swept every 10 minutes, and a sniff an hour. Its events are made
once by the monitor and stored over and over. The installed daemon sends them to mosquitto_sub.
"""

import argparse
import contextlib
import re
import subprocess
import tempfile
import threading
import time
from pathlib import Path

import numpy as np
import psutil
from big_store import AIR, PLACES_M, SNIFF_EVERY, SWEEPS_A_DAY, readings

from granaryd.daemon.records import Update
from granaryd.sim.gas import GRAIN_RESPONSE, SENSORS
from rig.past import Past, hang
from rig.programs import Mosquitto, cpu_s
from rig.site import Site, smell

HOT_C = 55.0


def fill(site, days):
    """Gives the count of events that wait. An alert is left open."""
    latest = readings(0, np.random.default_rng(0))
    hang(site, "north", PLACES_M, latest, AIR, sweep_every_s=600)
    site.nose("main", SENSORS, {"north": smell(GRAIN_RESPONSE)}, warm_up_s=3600)
    past, seen = Past(site, days), []
    commit, past.store.commit = past.store.commit, lambda each: seen.append(each) or commit(each)
    past.sniff(GRAIN_RESPONSE)
    past.read(0, "north", latest)
    by_kind = {event.kind: event for update in seen for event in update.events}
    day = ([by_kind["sweep"]] * SNIFF_EVERY + [by_kind["sniff"]]) * (SWEEPS_A_DAY // SNIFF_EVERY)
    for _ in range(days):
        commit(Update(day))
    latest[next(iter(PLACES_M))] = HOT_C
    for number in range(3):
        past.read(days + number / SWEEPS_A_DAY, "north", latest)
    count = past.store.outbox_depth()
    commit(past.monitor.save())
    past.store.close()
    return count


def drain(days, version):
    with contextlib.ExitStack() as stack:
        folder = Path(stack.enter_context(tempfile.TemporaryDirectory()))
        broker = Mosquitto(folder)
        broker.settings += "persistence false\n"
        stack.callback(broker.start().close)
        site = stack.enter_context(contextlib.closing(Site(folder, broker.url)))
        site.sections["mqtt"]["version"] = version
        count = fill(site, days)
        command = ["mosquitto_sub", "-h", "127.0.0.1", "-p", str(broker.port), "-q", "1", "-v"]
        command += ["-t", "granaryd/#"]
        subscriber = stack.enter_context(subprocess.Popen(command, stdout=subprocess.PIPE))
        stack.callback(subscriber.kill)
        stack.callback((limit := threading.Timer(600, subscriber.kill)).cancel)
        limit.start()
        daemon = psutil.Process(site.run().process.pid)
        start_s, open_s, seq, size, rss_mb = None, None, 0, 0, []
        for line in subscriber.stdout:
            if start_s is None:
                start_s, start_cpu_s = time.monotonic(), cpu_s([daemon])
            if open_s is None and b"/active/" in line[:60]:
                open_s, seq_at_open = time.monotonic() - start_s, seq
            if found := re.match(rb'\S+ \{"seq":(\d+)', line):
                seq, size = seq + 1, size + len(line)
                assert int(found[1]) == seq, f"event {seq} is out of order"
                if seq % (count // 10) == 0:
                    rss_mb.append(daemon.memory_info().rss / 1e6)
                if seq == count:
                    break
        assert seq == count, f"only {seq} of {count} came"
        took_s, took_cpu_s = time.monotonic() - start_s, cpu_s([daemon]) - start_cpu_s
    print(
        f"{days} days, MQTT {version}: {count} events ({size / 1e6:.0f} MB) in order in "
        f"{took_s:.1f} s, {count / took_s:.0f} a second, {count / took_cpu_s:.0f} a CPU-second.\n"
        f"  The open alert came {1000 * open_s:.0f} ms after the first message, behind "
        f"{seq_at_open} events. RSS by tenths: {' '.join(f'{each:.1f}' for each in rss_mb)} MB",
        flush=True,
    )
    return count / took_s


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--days", type=int, nargs="+", default=[31, 310])
    parser.add_argument("--version", choices=["5", "3.1.1"], nargs="+", default=["5", "3.1.1"])
    options = parser.parse_args()
    for version in options.version:
        for days in options.days:
            drain(days, version)
