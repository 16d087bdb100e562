"""The least that Python can do: a blocking read each tick, and a commit and a message each second.

Usage: bare_loop.py PORT BROKER_PORT STORE. The store's rows hold each tick's lateness, as doubles.
"""

import itertools
import math
import sqlite3
import sys
import time
from array import array

import paho.mqtt.client as mqtt
import serial

TICK_S, TICKS_A_ROW = 0.05, 20
READ_8_INPUTS, REPLY_BYTES = bytes.fromhex("010400000008f1cc"), 21


def main(port_path, broker_port, store_path):
    port, db = serial.Serial(port_path, 115200, timeout=1), sqlite3.connect(store_path)
    db.executescript("PRAGMA journal_mode = WAL; CREATE TABLE seconds (late_s, replies)")
    client = mqtt.Client(mqtt.CallbackAPIVersion.VERSION2)
    client.connect("127.0.0.1", int(broker_port))
    client.loop_start()
    start_s, lates_s, replies = time.monotonic(), array("d"), b""
    for number in itertools.count(1):
        due_s = start_s + number * TICK_S
        time.sleep(max(0, due_s - time.monotonic()))
        if (late_s := time.monotonic() - due_s) < TICK_S:
            port.write(READ_8_INPUTS)
            replies += port.read(REPLY_BYTES)
        lates_s.append(late_s if late_s < TICK_S else math.nan)
        if number % TICKS_A_ROW == 0:  # just after a read, so that it delays none
            with db:
                db.execute("INSERT INTO seconds VALUES (?, ?)", [lates_s.tobytes(), replies])
            client.publish("bare", replies)
            lates_s, replies = array("d"), b""


if __name__ == "__main__":
    main(*sys.argv[1:])
