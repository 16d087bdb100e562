"""Runs a log through the daemon's own monitor, with no wire, store or broker."""

import itertools
from collections.abc import Iterable, Iterator
from pathlib import Path

from msgspec.structs import replace

from granaryd.daemon.config.schema import (
    BinSection,
    Broker,
    Config,
    Layout,
    TopSection,
)
from granaryd.daemon.files.log import Log
from granaryd.daemon.monitor import Monitor
from granaryd.daemon.records import Moment, Payload, Update
from granaryd.daemon.wire.protocol import Swept

SITE_ID = STREAM = "replay"
BIN = "bin"


def replay_log(log: Log, layout: Layout, crop: str, limit_c: float) -> Iterator[Update]:
    """What follows from each sweep. Alerts are numbered, so that two runs can be compared."""
    section = BinSection(
        default_crop=crop,
        limit_c=limit_c,
        sweep_every_s=log.spool.median_step_s() or BinSection().sweep_every_s,
        air=dict.fromkeys(log.air, ""),
    )
    alert_ids = map("{:012x}".format, itertools.count(1))
    monitor = Monitor(_config(log.path, layout, section), {}, {}, alert_ids.__next__)
    first_utc_s, _ = log.spool.span_utc_s()
    for utc_s, readings in log.sweeps():
        now = Moment(utc_s - first_utc_s, utc_s, clock_trusted=True)
        yield monitor.sweep(Swept(BIN, readings, {}), now)


def messages(updates: Iterable[Update]) -> Iterator[tuple[str, Payload | None]]:
    """Each topic and payload, in the order in which the daemon publishes them."""
    prefix, seqs = f"granaryd/{SITE_ID}/", itertools.count(1)
    for update in updates:
        for topic, payload in update.retained.items():
            yield prefix + topic, payload
        for event in update.events:
            yield prefix + event.topic, {"seq": next(seqs), "stream": STREAM} | event.payload


def _config(path: Path, layout: Layout, section: BinSection) -> Config:
    """Of one bin that hangs on no bus, whatever sources its layout names."""
    unwired = {name: replace(each, source="", rh_source="") for name, each in layout.items()}
    return Config(
        path=path,
        top=TopSection(id=SITE_ID, mqtt={}, bin={}),
        state_dir=Path(),
        broker=Broker("", 0, tls=False, username=None, password=None),
        buses={},
        devices={},
        noses={},
        bins={BIN: section},
        layouts={BIN: unwired},
    )
