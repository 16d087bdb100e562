"""Bugs that the trial must catch. Python loads a copy of this file as sitecustomize."""

import os
import re

PLANTED = {}  # by name: the function that plants it, and the promises of which it must break one


def breaks(*promises):
    return lambda plant: PLANTED.setdefault(plant.__name__, (plant, promises))


def _connect_as(**methods):
    import functools
    import sqlite3

    factory = type("Planted", (sqlite3.Connection,), methods)
    sqlite3.connect = functools.partial(sqlite3.connect, factory=factory)


@breaks("no event lost", "no entry lost", "store sound")
def no_sync():
    import sqlite3

    def execute(db, query, *values):
        query = re.sub(r"synchronous *= *\w+", "synchronous = OFF", query)
        return sqlite3.Connection.execute(db, query, *values)

    _connect_as(execute=execute)


@breaks("no event lost", "one payload a seq")
def publishing_before_the_commit():
    """A transaction that adds to the outbox stays open until the next begins."""
    import sqlite3

    def execute(db, query, *values):
        db.is_late = db.is_late or "INTO outbox" in query
        return sqlite3.Connection.execute(db, query, *values)

    def begin(db):
        db.commit()
        db.is_late = False
        return db

    def end(db, *error):
        return not db.is_late and sqlite3.Connection.__exit__(db, *error)

    _connect_as(is_late=False, execute=execute, __enter__=begin, __exit__=end)


@breaks("in order", "all delivered")
def outbox_dropped_before_the_acknowledgement():
    from granaryd.daemon.store.writer import Store

    def outbox(store, *arguments, usual=Store.outbox):
        if rows := usual(store, *arguments):
            store.confirm(rows[-1][0], [])
        return rows

    Store.outbox = outbox


@breaks("raised once", "active is open")
def alert_memory_in_a_second_transaction():
    from granaryd.daemon.records import Update
    from granaryd.daemon.store.writer import Store

    def commit(store, update, *rest, usual=Store.commit, **keys):
        memory, update.memory = update.memory, {}
        return usual(store, update, *rest, **keys) and usual(store, Update(memory=memory))

    Store.commit = commit


@breaks("pumps leased")
def relay_with_no_lease():
    from granaryd.drivers.modbus.device import ModbusDevice
    from granaryd.drivers.modbus.frames import WRITE_COIL

    ModbusDevice.switch_on = lambda board, coil, _: board._write(WRITE_COIL, int(coil), 0xFF00)


@breaks("pins off")
def pins_left_as_they_are():
    from granaryd.daemon import pin_guard

    pin_guard.switch_pins_off = lambda *_: {}


if __name__ == "sitecustomize":
    from granaryd.sim import ioctl_shim

    ioctl_shim.install()
    if name := os.environ["PLANTED_BUG"]:
        PLANTED[name][0]()
