"""20,000 sensors in 100 bins on 10 buses, swept each minute, with a lot in each and a year learnt.

One bin lives the year, and the others get copies of its daily means and of what it learnt. The
daemon runs in real time, across a midnight at which every bin closes its day and forecasts anew.
What that costs is charged once an hour, which more than covers the hourly saves too.
"""

import itertools
import statistics
import time

import numpy as np
from big_store import AIR, PLACES_M, Jittery, readings

from granaryd.daemon.bin_watch import TENANCY
from granaryd.daemon.heat_watch import DETECTOR
from granaryd.daemon.history.stored import StoredHistory
from granaryd.daemon.records import Update
from granaryd.daemon.store.writer import Store
from rig.past import Past, hang
from rig.programs import cpu_s, eventually
from rig.storage import DAY_S
from rows.footprint import lone_pss_mib, processes_of
from rows.shifted_clock import run_shifted
from rows.stage import PATIENCE_S, Figure, at_most

BINS, SENSORS_A_BIN, BUSES = [f"bin{n}" for n in range(100)], 200, 10
TARGET_PCT, TARGET_MIB = 25, 300
JUDGED_A_DAY = 4
START_BEFORE_MIDNIGHT_S = 150


def build_depot(site, days):
    """Gives the midnight at which its past ends."""
    random, latest = np.random.default_rng(0), Jittery()
    places_m = dict(itertools.islice(PLACES_M.items(), SENSORS_A_BIN))
    site.top["timezone"] = "Asia/Shanghai"
    for number, name in enumerate(BINS):
        hang(site, name, places_m, latest, AIR, f"cables{number % BUSES}", sweep_every_s=60)
    past, means = Past(site, days), []
    past.wall_offset_s -= past.wall_offset_s % DAY_S
    for name in BINS:
        past.load(f"lot-{name}", name, "paddy", 13.0, ffa_mg_koh_per_100g=15, mass_t=2000)
    commit = past.store.commit
    past.store.commit = lambda update: means.extend(update.days) or commit(update)
    # Ever closer together, since the detector ends its day at the sweep nearest to midnight.
    last_days = [days - 0.5**halvings / JUDGED_A_DAY for halvings in range(1, 7)]
    for day in [*np.arange(0, days, 1 / JUDGED_A_DAY).tolist(), *last_days]:
        made = readings(day, random)
        latest |= {column: made[column] for column in (*places_m, *AIR)}
        past.read(day, BINS[0], latest)
    past.finish()
    copy_first_bin(Store(past.config), means)
    return past.wall_offset_s + days * DAY_S


def copy_first_bin(store, means):
    learnt = {
        key: saved
        for key, saved in store.memory().items()
        if key.startswith(f":{BINS[0]}/") and not key.endswith(TENANCY)
    }
    for name in BINS[1:]:
        memory = {key.replace(BINS[0], name): saved for key, saved in learnt.items()}
        assert store.commit(Update(memory=memory, days=[k._replace(bin=name) for k in means]))
    store.close()


def measure(stage, length):
    minutes = length.minutes(10, least=4)
    midnight_s = build_depot(site := stage.site(), length.days(365))
    learnt_before = learnt_of_heat(site)
    heard, start_s = stage.broker.subscribe(), time.monotonic()
    daemon = run_shifted(site, midnight_s - START_BEFORE_MIDNIGHT_S - time.time())
    eventually(lambda: len(heard.events("sweep")) >= len(BINS), PATIENCE_S)
    ours = processes_of(daemon)
    print(
        f"Every bin was swept after {time.monotonic() - start_s:.0f} s, {cpu_s(ours):.0f} of CPU."
    )
    time.sleep(20)  # so that no round straddles two minutes
    totals_s, sizes_mib = [cpu_s(ours)], []
    for _ in range(minutes):
        time.sleep(60)
        totals_s.append(cpu_s(ours))
        sizes_mib.append(lone_pss_mib(ours))
    spent_s = np.diff(totals_s)
    print("CPU seconds by minute:", *spent_s.round(1))
    print("MiB by minute:", *map(round, sizes_mib))
    usual_s = statistics.median_low(spent_s)
    midnight_cost_s = (spent_s - usual_s).clip(0).sum()
    print(f"A usual minute takes {usual_s:.1f} s, and midnight {midnight_cost_s:.1f} s more.")
    share_pct = 100 * (usual_s / 60 + midnight_cost_s / 3600)
    yield at_most("CPU, of one core", share_pct, TARGET_PCT, "%")
    yield at_most("PSS, at its highest", max(sizes_mib), TARGET_MIB, "MiB")
    closed = len(learnt_of_heat(site) - learnt_before)
    yield work_done(heard, minutes, closed)


def learnt_of_heat(site):
    """A detector is saved when it ends a day."""
    query = f"SELECT * FROM memory WHERE key LIKE '%/{DETECTOR}'"
    return set(map(hash, StoredHistory(site.folder / "state").query(query)))


def work_done(heard, minutes, closed):
    whole = sum(not each["faults"] for each in heard.events("sweep"))
    renewed = 0
    for name in BINS:
        forecasts = heard.payloads(f"{name}/prediction/storage_life")
        renewed += len({each["time"][:10] for each in forecasts if each["basis"]}) > 1
    found = f"{whole} faultless sweeps; {closed} bins judged their day, and {renewed} forecast anew"
    is_met = whole >= len(BINS) * (minutes + 1) and closed == renewed == len(BINS)
    return Figure(found, "a sweep a minute, and all bins", is_met)
