"""A day of 200 daemons with 416 sensors and a nose each, sent to one Mosquitto in ten minutes.

Each has the daemon's own store, publisher and connection, and is fed what one monitor put out. All
sweep at the same instant. Mosquitto queues its default of 1000 messages for the one subscriber.
"""

import collections
import multiprocessing
import re
import subprocess
import threading
import time
from concurrent.futures import ProcessPoolExecutor
from functools import partial

import numpy as np
from big_store import AIR, PLACES_M, SNIFF_EVERY, SWEEPS_A_DAY, readings
from msgspec.structs import replace

from granaryd.daemon.clock import Clock, Inbox
from granaryd.daemon.config.load import load_config
from granaryd.daemon.recorder import Recorder
from granaryd.daemon.records import Update
from granaryd.daemon.store.writer import Store
from granaryd.sim.gas import GRAIN_RESPONSE, SENSORS
from rig.past import Past, hang
from rig.site import smell
from rows.stage import PATIENCE_S, Figure

DAEMONS, PROCESSES = 200, 4  # paho's select() takes only 1024 descriptors
DAY_MINUTES, TURNS_A_DAY = 10, 1440  # each turn has a health message
TURN_S, SWEEP_EVERY = 60 * DAY_MINUTES / TURNS_A_DAY, TURNS_A_DAY // SWEEPS_A_DAY
CONNECTING_S, LAST_ARRIVALS_S = 10, 12
DROPPED = "$SYS/broker/publish/messages/dropped"  # told every 10 s
EVENT = re.compile(rb'granaryd/(\w+)/\S+ \{"seq":(\d+)')


def record_turns(site, count):
    """What the monitor puts out in each minute."""
    random, turns = np.random.default_rng(0), [[]]
    hang(site, "north", PLACES_M, {}, AIR)
    site.nose("main", SENSORS, {"north": smell(GRAIN_RESPONSE)})
    past = Past(site, days=1)
    commit = past.store.commit
    past.store.commit = lambda update: turns[-1].append(update) or commit(update)
    past.load("A", "north", "paddy", 13.0, ffa_mg_koh_per_100g=15, mass_t=4000)
    for number in range(count):
        if number % SWEEP_EVERY == 0:
            past.read(day := number / TURNS_A_DAY, "north", readings(day, random))
        if number % (SWEEP_EVERY * SNIFF_EVERY) == 1:
            past.sniff(GRAIN_RESPONSE)
        turns.append([])
    past.store.close()
    return [[Update(each.events, each.retained) for each in turn] for turn in turns[:-1]]


def send(config_path, turns, start_s, names):
    config, clock, inbox, recorders = load_config(config_path), Clock(), Inbox(), []

    def serve(wait_s):
        if action := clock.wait(inbox, wait_s, wire_is_idle=False):
            action()

    for name in names:
        own = replace(config, top=replace(config.top, id=name), state_dir=config.state_dir / name)
        own.state_dir.mkdir()
        recorders.append(Recorder(own, clock, Store(own), inbox, print))
        recorders[-1].publisher.use(own)
        recorders[-1].publisher.start()
    for number, updates in enumerate(turns):
        while (left_s := start_s + number * TURN_S - time.monotonic()) > 0 or not inbox.empty():
            serve(left_s)
        for recorder in recorders:
            for update in updates:
                recorder.record(update)
            recorder.publish_health()
    give_up_s = time.monotonic() + PATIENCE_S
    while time.monotonic() < give_up_s and any(each.publisher.is_sending for each in recorders):
        serve(1)


def note_arrivals(lines, seqs):
    for line in lines:
        if found := EVENT.match(line):
            seqs[found[1].decode()].append(int(found[2]))


def measure(stage, length):
    site, broker = stage.site(), stage.broker
    turns = record_turns(site, TURNS_A_DAY * length.minutes(DAY_MINUTES) // DAY_MINUTES)
    due = range(1, 1 + sum(len(update.events) for turn in turns for update in turn))
    broker.settings = broker.settings.replace("max_queued_messages 0\n", "")
    broker.restart()
    subscriber, seqs = (
        stage.listen("granaryd/#", "-v", stdout=subprocess.PIPE),
        collections.defaultdict(list),
    )
    (reader := threading.Thread(target=note_arrivals, args=(subscriber.stdout, seqs))).start()
    names = [f"site{n}" for n in range(DAEMONS)]
    with ProcessPoolExecutor(PROCESSES, multiprocessing.get_context("spawn")) as pool:
        job = partial(send, site.write(), turns, time.monotonic() + CONNECTING_S)
        list(pool.map(job, [names[n::PROCESSES] for n in range(PROCESSES)]))
    time.sleep(LAST_ARRIVALS_S)
    subscriber.kill()
    reader.join()
    lost_by_seq = collections.Counter(seq for name in names for seq in set(due) - set(seqs[name]))
    if lost := lost_by_seq.total():
        print(f"Lost most, by seq: {dict(lost_by_seq.most_common(10))}")
        counter = stage.listen(DROPPED, "-C", "1", "-W", "15", stdout=subprocess.PIPE, text=True)
        print("Messages that Mosquitto dropped for a full queue:", *counter.stdout.read().split())
    repeats = sum(len(each) - len(set(each)) for each in seqs.values())
    found = f"{DAEMONS} daemons: {lost} of {DAEMONS * len(due)} events lost, {repeats} repeated"
    yield Figure(found, "none lost", lost == 0)
