"""Sampling 8 channels at 20 Hz beside collectd and a bare Python loop, and each verdict's delay.

The store, MQTT and the page are on, with no visitor. All of the daemon's CPU time is charged to the
seconds of sampling, and none to the purges between them.
"""

import time

import numpy as np

from granaryd.sim.gas import SENSORS
from rig.programs import cpu_s, eventually
from rig.site import smell
from rows.footprint import lone_pss_mib, processes_of
from rows.peers import NO_COLLECTD, start_bare_loop, start_collectd
from rows.stage import PATIENCE_S, Figure, at_most
from rows.warehouse import SMELLS, SNIFF_S, TICK_S, TIMING, install_mould_model

TARGET_RATIO, TARGET_VERDICT_MS = 0.5, 50
VERDICT = "north/prediction/mould"


def measure(stage, length):
    sniffs, site = 60 * length.minutes(10) // SNIFF_S, stage.site()
    smells = {"north": smell(SMELLS["sound"])}
    nose = site.nose("main", SENSORS, smells, "gas", "cables", warm_up_s=5, **TIMING)
    site.sections["bin.north"]["sweep_every_s"] = 600
    install_mould_model(site)
    heard = stage.broker.subscribe()
    programs = {"a bare loop": [start_bare_loop(stage)]}
    collectd, requests = start_collectd(stage) or (None, [])
    if collectd:
        programs["collectd"] = [collectd]
    daemon = site.run()
    eventually(lambda: nose.reads_s, PATIENCE_S)
    programs["granaryd"] = processes_of(daemon)

    before_s = {name: cpu_s(each) for name, each in programs.items()}
    start_s, requests_before = time.monotonic(), len(requests)
    heard.wait(VERDICT, sniffs, PATIENCE_S + 2 * sniffs * SNIFF_S, basis="site")
    elapsed_s, share_pct = time.monotonic() - start_s, {}
    for name, processes in programs.items():
        sampling_s = sniffs * SNIFF_S if name == "granaryd" else elapsed_s
        share_pct[name] = 100 * (cpu_s(processes) - before_s[name]) / sampling_s
        print(f"{name}: {share_pct[name]:.2f} % CPU, {lone_pss_mib(processes):.0f} MiB")
    if collectd:
        ticks = (len(requests) - requests_before) / 8
        print(f"collectd read {ticks:.0f} of {elapsed_s / TICK_S:.0f} ticks.")
        ratio = share_pct["granaryd"] / share_pct["collectd"]
        yield at_most("CPU while sampling", ratio, TARGET_RATIO, "of collectd's")
    else:
        yield Figure(NO_COLLECTD, f"at most {TARGET_RATIO} of its CPU", None)
    delays_ms = verdict_delays_ms(np.array(nose.reads_s), heard)
    what = f"last sample to verdict at a subscriber, median {np.median(delays_ms):.0f} ms, worst"
    yield at_most(what, delays_ms.max(), TARGET_VERDICT_MS, "ms")


def verdict_delays_ms(reads_s, heard):
    """From the device's and the subscriber's clocks, whatever the daemon says of itself."""
    offset_s = time.time() - time.monotonic()
    verdicts = [each for each in heard.messages if each.topic == VERDICT]
    arrivals_s = np.array([each.arrived_utc_s - offset_s for each in verdicts])
    return 1000 * (arrivals_s - reads_s[np.searchsorted(reads_s, arrivals_s) - 1])
