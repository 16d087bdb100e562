"""Bugs that are planted from outside, to show that the trial can fail."""

from dataclasses import replace
from functools import partial
from unittest import mock

import numpy as np

from granaryd.daemon.alerts import grain_rules
from granaryd.daemon.alerts.book import AlertBook
from granaryd.daemon.bin_watch import BinWatch
from granaryd.daemon.forecast.course import Course
from granaryd.daemon.mqtt.outbox import Outbox
from granaryd.daemon.mqtt.publisher import Publisher
from granaryd.daemon.nose import cycle
from granaryd.daemon.store import retention, writer
from granaryd.daemon.timekeeper import Timekeeper
from granaryd.drivers.readings import Fault


def _around(owner, name, wrapper):
    """The wrapper gets the real function first."""
    real = getattr(owner, name)
    return partial(mock.patch.object, owner, name, lambda *a, **k: wrapper(real, *a, **k))


def _dead_is_cool(real, name, layout, limit_c, temps_c, *rest):
    return real(name, layout, limit_c, {k: v or 0.0 for k, v in temps_c.items()}, *rest)


def _skip_dead_sweep(real, watch, readings, *rest):
    if Fault.BUS_DOWN not in readings.values():
        real(watch, readings, *rest)


def _sent_is_taken(real, outbox, mailer):
    outbox._confirmed_seq = outbox._read_seq
    real(outbox, mailer)


def _publish_only_stored(real, publisher, update, was_stored):
    if was_stored:
        real(publisher, update, was_stored)


def _age_only_when_read(real, course, until_day, last_day, *rest, **options):
    before = course.wear.totals
    table = course._diaries.read(course.bin, course._columns, int(course.day), last_day)
    real(course, until_day, last_day, *rest, **options)
    share = np.isfinite(table).any(axis=1).sum() / max(len(table), 1)
    totals = {k: before[k] + share * (each - before[k]) for k, each in course.wear.totals.items()}
    course.wear = replace(course.wear, totals=totals)


def _forget_alerts(real, book, memory, *rest):
    real(book, {}, *rest)


PLANTED = {
    "sensor: a dead one counts as cool": _around(grain_rules, "over_temperature", _dead_is_cool),
    "bus: the last good sweep stands": _around(BinWatch, "sweep", _skip_dead_sweep),
    "broker: what was sent counts as taken": _around(Outbox, "use", _sent_is_taken),
    "disk: only what is stored goes out": _around(Publisher, "publish", _publish_only_stored),
    "disk: a loss holds no pump": _around(writer, "doubts", lambda *_: []),
    "disk: retention ignores labels": _around(retention, "labelled_seqs", lambda *_: []),
    "clock: every step is believed": _around(Timekeeper, "_wait_s", lambda *_: 0.0),
    "power: open alerts are forgotten": _around(AlertBook, "__init__", _forget_alerts),
    "power: time off does not age the grain": _around(Course, "_pass", _age_only_when_read),
    "schedule: lost sniffs are made up": _around(
        cycle, "next_turn_s", lambda _, due_s, period_s, now_s: due_s + period_s
    ),
}
