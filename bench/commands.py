"""Wall time of each command and of the daemon's other jobs, on small and large simulated input."""

import contextlib
import statistics
import tempfile
import time
from pathlib import Path

import numpy as np
from cables import hang_cables

from granaryd.daemon.wire.protocol import Phase, Recorded
from granaryd.sim.gas import GRAIN_RESPONSE, MOULD_RESPONSE, SENSORS
from rig.programs import Mosquitto, granaryd
from rig.site import Site, smell, write_training_set
from rig.timeline import Timeline

SMELLS = {"sound": GRAIN_RESPONSE, "spoiled": GRAIN_RESPONSE + MOULD_RESPONSE}


def timed(name, *arguments, runs=3):
    times_s = []
    for _ in range(runs):
        start_s = time.monotonic()
        granaryd(*arguments, check=True)
        times_s.append(time.monotonic() - start_s)
    print(f"{name}: {statistics.median(times_s):.2f} s", flush=True)


def predict(folder):
    index = write_training_set(folder, SENSORS, SMELLS, 250, baseline_s=10, sample_s=40)
    granaryd("train", "mould", index, "--out", folder / "m.onnx", check=True)
    files = sorted(folder.glob("s*.csv"))
    for count in (1, 500):
        timed(f"predict, {count} sniffs", "predict", folder / "m.onnx", *files[:count])


def stored_sniffs(site, _broker, count):
    site.nose("main", SENSORS, {"north": None}, baseline_s=10, sample_s=40)
    line, kohm, phases = Timeline(site, step_s=3600), smell(GRAIN_RESPONSE), []
    for times_s in (np.arange(200) / 20, np.arange(200, 1000) / 20):
        volts = 50 / (10 + np.array([kohm(each - 10) for each in times_s]))
        phases.append(Phase(times_s.tobytes(), volts.tobytes(), len(times_s), 0, 0.0))
    for _ in range(count):
        line.record(Recorded("main", "north", tuple(phases)))
    line.store.close()
    options = "--bin", "north", "--config", site.write()
    timed(f"sniff list, {count} sniffs", "sniff", "list", *options)
    names = site.folder / "set", "--label", "sound", "--group", "lot"
    timed(f"sniff label, {count} sniffs", "sniff", "label", *names, *options, runs=1)


def first_sweep(site, broker, sensors):
    site.bin("north", "cables", {f"S{n}": 20.0 for n in range(sensors)}, sweep_every_s=600)
    heard, start_s = broker.subscribe(), time.monotonic()
    site.run()
    heard.wait("north/sweep")
    print(f"run, start to first sweep, {sensors} sensors: {time.monotonic() - start_s:.2f} s")
    for command in ("alert list", "reload", "check"):
        timed(f"{command}, {sensors} sensors", *command.split(), "--config", site.write())


def commissioning(site, _broker, buses, sensors_a_bus):
    hang_cables(site, buses, sensors_a_bus)
    size, config = f"{buses * sensors_a_bus} w1 sensors", site.write()
    timed(f"scan, {size}", "scan", site.folder / "w1")
    timed(f"check with no daemon, {size}", "check", "--config", config)
    timed(f"map --reverse, {size}", "map", "--reverse", "S0-0", "--config", config)


def with_site(job, *arguments):
    with (
        tempfile.TemporaryDirectory() as folder,
        contextlib.closing(Mosquitto(Path(folder)).start()) as broker,
        contextlib.closing(Site(Path(folder), broker.url)) as site,
    ):
        job(site, broker, *arguments)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        predict(Path(folder))
    with_site(stored_sniffs, 100)
    with_site(stored_sniffs, 5000)
    with_site(first_sweep, 8)
    with_site(first_sweep, 416)
    with_site(commissioning, 2, 4)
    with_site(commissioning, 8, 52)
