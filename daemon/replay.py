"""Runs a log through the daemon's own monitor, with no wire, store or broker."""

import itertools
from collections.abc import Iterable, Iterator
from datetime import tzinfo
from typing import NamedTuple

from msgspec.structs import replace

from granaryd.daemon.config.crops import load_crops
from granaryd.daemon.config.schema import SWITCH, BinSection, Broker, Config, Layout, TopSection
from granaryd.daemon.files.log import Log
from granaryd.daemon.grain.crop import find_crop
from granaryd.daemon.lots.deeds import Entry, Load, Release, Seal
from granaryd.daemon.lots.ledger import Ledger
from granaryd.daemon.monitor import Monitor
from granaryd.daemon.records import Moment, Payload, Update
from granaryd.daemon.wire.protocol import Swept

SITE_ID = STREAM = "replay"
BIN = "bin"
UNPLANNED_DAYS = 365  # a log does not say how long a fumigation was meant to take


class Setting(NamedTuple):
    """What a log does not say about its lot and its site."""

    crop: str
    limit_c: float = BinSection().limit_c
    variety: str = ""
    moisture_pct: float | None = None
    ffa_mg_koh_per_100g: float | None = None
    level_m: float = 0.0
    zone: tzinfo | None = None
    latitude_deg: float | None = None


def replay_log(log: Log, layout: Layout, setting: Setting) -> Iterator[Update]:
    """What follows from each sweep. Alerts are numbered, so that two runs can be compared."""
    config, (first_utc_s, last_utc_s) = _config(log, layout, setting), log.spool.span_utc_s()
    load = Load(
        lot="",
        bin=BIN,
        crop=find_crop(config.crops, setting.crop) or setting.crop,
        variety=setting.variety,
        at_s=first_utc_s,
        moisture_pct=setting.moisture_pct,
        ffa_mg_koh_per_100g=setting.ffa_mg_koh_per_100g,
        level_m=setting.level_m,
    )
    alert_ids = map("{:012x}".format, itertools.count(1))
    ledger = Ledger([Entry(1, first_utc_s, True, SITE_ID, load)])
    monitor = Monitor(config, {}, {}, alert_ids.__next__, ledger)
    for utc_s, clock_trusted, readings in log.stamped_sweeps():
        now = Moment(utc_s - first_utc_s, utc_s, clock_trusted)
        switch = readings.get(SWITCH)
        if isinstance(switch, float) and bool(switch) != bool(monitor.ledger.sealed()):
            deed = Seal(bin=BIN, days=UNPLANNED_DAYS) if switch else Release(bin=BIN)
            yield monitor.record([deed], SITE_ID, now)
        if utc_s == last_utc_s:
            monitor.want_forecast(BIN)
        yield monitor.sweep(Swept(BIN, readings, {}), now)


def messages(updates: Iterable[Update]) -> Iterator[tuple[str, Payload | None]]:
    """Each topic and payload, in the order in which the daemon publishes them."""
    prefix, seqs = f"granaryd/{SITE_ID}/", itertools.count(1)
    for update in updates:
        for topic, payload in update.retained.items():
            yield prefix + topic, payload
        for event in update.events:
            yield prefix + event.topic, {"seq": next(seqs), "stream": STREAM} | event.payload


def _config(log: Log, layout: Layout, setting: Setting) -> Config:
    """Of one bin that hangs on no bus, whatever sources its layout names."""
    section = BinSection(
        limit_c=setting.limit_c,
        sweep_every_s=log.spool.median_step_s() or BinSection().sweep_every_s,
        air=dict.fromkeys(log.air, ""),
    )
    unwired = {name: replace(each, source="", rh_source="") for name, each in layout.items()}
    return Config(
        path=log.path,
        top=TopSection(id=SITE_ID, mqtt={}, bin={}),
        state_dir=log.path.parent,
        broker=Broker("", 0, tls=False, username=None, password=None),
        buses={},
        devices={},
        noses={},
        bins={BIN: section},
        layouts={BIN: unwired},
        crops=load_crops(log.path),
        zone=setting.zone,
        season_latitude_deg=setting.latitude_deg,
    )
