"""Other programs that read 8 registers every 50 ms, each from a simulated ADC of its own."""

import contextlib
import sqlite3
import subprocess
import sys
from pathlib import Path

import numpy as np
import psutil

from granaryd.sim.devices import AnalogInput8
from granaryd.sim.gas import GRAIN_RESPONSE
from granaryd.sim.modbus import Line
from rig.programs import eventually, find_program
from rig.site import smell
from rows.warehouse import TICK_S

NO_COLLECTD = "collectd is not installed: it needs collectd-core, libmodbus5 and libmosquitto1"


def plug_adc(stage, name):
    """Gives its port, and a list that grows with each request."""
    requests, kohm = [], smell(GRAIN_RESPONSE)
    adc = AnalogInput8(lambda: requests.append(None) or [50 / (10 + each) for each in kohm(0)])
    (line := Line(stage.folder / f"{name}.tty", {1: adc})).plug()
    stage.stack.callback(line.unplug)
    return line.link, requests


def start_collectd(stage):
    """Gives it and its requests, of one register each, or None if it or a plugin is missing."""
    if not (program := find_program("collectd")):
        return None
    folder, (port, requests) = stage.folder, plug_adc(stage, "collectd")
    registers = "".join(
        f'<Data "r{n}">\nRegisterBase {n}\nRegisterType Uint16\nRegisterCmd ReadInput\n'
        f'Type gauge\nInstance "r{n}"\n</Data>\n'
        for n in range(8)
    )
    collect = "".join(f'Collect "r{n}"\n' for n in range(8))
    (config := folder / "collectd.conf").write_text(
        f'Hostname "bench"\nFQDNLookup false\nBaseDir "{folder}"\nPIDFile "{folder}/pid"\n'
        f"Interval {TICK_S}\nLoadPlugin modbus\nLoadPlugin mqtt\n"
        f'<Plugin modbus>\n{registers}<Host "adc">\nDevice "{port}"\nBaudrate 115200\n'
        f"Interval {TICK_S}\n<Slave 1>\n{collect}</Slave>\n</Host>\n</Plugin>\n"
        f'<Plugin mqtt>\n<Publish "out">\nHost "127.0.0.1"\nPort "{stage.broker.port}"\n'
        f"</Publish>\n</Plugin>\n"
    )
    process = stage.start([program, "-f", "-C", config], stderr=subprocess.DEVNULL)
    eventually(lambda: requests or process.poll() is not None)
    return (psutil.Process(process.pid), requests) if requests else None


def start_bare_loop(stage):
    port, requests = plug_adc(stage, "bare")
    script, store = Path(__file__).with_name("bare_loop.py"), stage.folder / "bare.sqlite"
    process = stage.start([sys.executable, script, port, str(stage.broker.port), store])
    eventually(lambda: requests)
    return psutil.Process(process.pid)


def bare_lateness_s(stage):
    """Of each tick so far, with NaN for one that was missed."""
    with contextlib.closing(sqlite3.connect(stage.folder / "bare.sqlite")) as db:
        return np.frombuffer(b"".join(row for (row,) in db.execute("SELECT late_s FROM seconds")))
