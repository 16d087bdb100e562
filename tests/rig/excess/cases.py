"""What is too much. The tests try the quick cases, and bench/limits.py all."""

from functools import partial

from granaryd.daemon import limits
from rig.excess.inputs import (
    HEADER,
    config,
    crop,
    devices,
    file,
    hollow,
    index,
    nose,
    numbered,
    ods,
    pipe,
    replay,
    sensors,
    shown,
    table,
    xls,
    xlsx,
)
from rig.foreign_models import COSTLY

FAR_CELL = '<row r="1048576"><c r="XFD1048576"><v>1</v></c></row>'
SNIFF, LOG = "t_s,phase,a_kohm\n", "time,s0\n"
SWEEP = "2026-01-01,20\n"
BINS = '[bin.b#]\nlayout = "l.csv"\n'

# Each gives a command's arguments, and has the words that its refusal must hold.
QUICK = {
    "config is a device": ("is a device", lambda: ("model", "list", "--config", "/dev/zero")),
    "layout is a device": ("is a device", lambda: config(layout="/dev/zero")),
    "layout is a silent pipe": (limits.PIPE_WAIT_S, lambda: config(layout=pipe("l.csv"))),
    "log is an endless line": (limits.ROW_LENGTH, lambda: replay(pipe("log", b"x" * 99))),
    "huge config": (limits.SETTINGS_FILE, lambda: (*config()[:3], hollow("h.toml", 10**10))),
    "huge layout": (limits.LAYOUT.size, lambda: config(layout=hollow("l.csv", 10**10))),
    "huge table": (limits.TABLE.size, lambda: table(hollow("t.csv", 10**10))),
    "huge log": (limits.LOG.size, lambda: replay(hollow("log.csv", 10**11))),
    "huge workbook": (limits.WORKBOOK_FILE, lambda: replay(hollow("log.xlsx", 10**9))),
    "huge model": (limits.MODEL_FILE, lambda: ("model", "show", hollow("m.onnx", 10**10))),
    "nested lists": (limits.NESTING, lambda: config("label = " + "[" * 10**5)),
    "nested keys": (limits.NESTING, lambda: crop(("a.", 500_000), "a = 1")),
    "long decimal": (limits.INTEGER_BITS, lambda: config("label = " + "9" * 10**5)),
    "long hex": (limits.INTEGER_BITS, lambda: config("label = 0x" + "f" * 10**5)),
    "long label": (limits.LABEL_LENGTH, lambda: config(f'label = "{"x" * 201}"')),
    "long path": (limits.TEXT_LENGTH, lambda: config(layout="x" * 5000)),
    "long name": (limits.NAME_LENGTH, lambda: config(sections=f"[bin.{'x' * 65}]")),
    "many bins": (limits.SECTIONS["bin"], lambda: config(sections=numbered(BINS, 501))),
    "many sensors": (limits.BIN_SENSORS, lambda: config(layout=sensors(5001))),
    "far sensor": (limits.PLACE_M, lambda: config(layout=file("l.csv", HEADER, "A,1e300,0,1,"))),
    "deep sensor": (limits.DEPTH_M, lambda: config(layout=file("l.csv", HEADER, "A,0,0,1500,"))),
    "long cable": (
        limits.CABLE_SENSORS,
        lambda: config(layout=file("l.csv", HEADER, numbered("s#,0,0,1,\n", 1001))),
    ),
    "wide nose": (limits.NOSE_CHANNELS, lambda: nose(numbered('c# = "a:#"\n', 257))),
    "wide profile": (limits.PROFILE_CHANNELS, lambda: devices(1, 1000)),
    "many channels": (limits.SITE_CHANNELS, lambda: devices(101, 1)),
    "many columns": (limits.COLUMNS, lambda: table(file("t.csv", ("a,", 20_000)))),
    "long cell": (limits.CELL_LENGTH, lambda: table(file("t.csv", SNIFF, ("9", 40_000)))),
    "open quote": (
        limits.ROW_LENGTH,
        lambda: table(file("t.csv", SNIFF, '"', ("x" * 99 + "\n", 30_000))),
    ),
    "many cells": (
        limits.TABLE_CELLS,
        lambda: table(file("t.csv", "t_s,phase" + numbered(",a#", 9998), ("\n1", 600))),
    ),
    "gzip bomb": (
        limits.PACKING,
        lambda: replay(file("log.csv.gz", LOG, (" " * 9999 + "\n", 2000))),
    ),
    "xlsx bomb": (limits.LAYOUT.size, lambda: config(layout=xlsx(" " * 21 * limits.MB))),
    "xlsx with a far cell": (limits.LAYOUT.workbook_memory, lambda: config(layout=xlsx(FAR_CELL))),
    "xlsx of only that cell": ("no column", lambda: config(layout=xlsx(FAR_CELL, ()))),
    "xls with a far cell": (limits.LAYOUT.workbook_memory, lambda: config(layout=xls(65535, 255))),
    "ods of repeats": (limits.LAYOUT.workbook_memory, lambda: config(layout=ods(5000, 10_000))),
    "log of year 9999": (
        "is not a date",
        lambda: replay(file("log.csv", LOG, SWEEP, "9999-12-31,20\n")),
    ),
}
QUICK |= {f"model with {k}": (words, partial(shown, make)) for k, (words, make) in COSTLY.items()}
SLOW = {
    "index of a million rows": (
        limits.TABLE_ROWS,
        lambda: index(file("i.csv", "file,label,group\n", ("a.csv,a,a\n", 10**6))),
    ),
    "index of many sniffs": (
        limits.INDEX_SNIFFS,
        lambda: index(file("i.csv", "file,label,group\n", ("a.csv,a,a\n", 20_001))),
    ),
    "many sensors in all": (
        limits.SITE_SENSORS,
        lambda: sensors(5000) and config(sections=numbered(BINS, 11)),
    ),
    "table of empty lines": (
        limits.TABLE.lines,
        lambda: table(file("t.csv", SNIFF, ("\n", 10**7))),
    ),
    "log of empty lines": (limits.LOG.lines, lambda: replay(file("log.csv", LOG, ("\n", 10**7)))),
    "gzip of one row repeated": (
        limits.PACKING,
        lambda: replay(file("log.csv.gz", LOG, (SWEEP, 10**7))),
    ),
    "table is an endless pipe": (
        limits.TABLE_ROWS,
        lambda: table(pipe("t", SNIFF.encode() + b"1,2,3\n")),
    ),
}
CASES = QUICK | SLOW
