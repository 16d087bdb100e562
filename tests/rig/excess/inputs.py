"""Each writes files in the working folder, and gives a name or a command's arguments."""

import gzip
import os
import struct
import zipfile
from pathlib import Path

from granaryd.daemon import limits
from rig.workbooks import write_workbook

CONFIG = 'id = "a"\nstate_dir = "state"\n{top}\n[mqtt]\nurl = "mqtt://127.0.0.1"\n{sections}\n'
ONE_WIRE = '[bus.w]\nkind = "w1"\npath = "w1"\n'
MODBUS = '[bus.m]\nkind = "modbus"\nport = "tty"\n'
HEADER = "sensor,x_m,y_m,depth_m,source\n"
ROWS = HEADER.strip().split(","), ["A", 0, 0, 1, "w:28-000000000001"]
RUN = '[[registers]]\nfunction = 3\nstart = 0\ncount = 2000\nunit = "c"\nvalid = [0, 1]\n'


def file(name, *pieces):
    """A piece is text, or text and how often it is repeated."""
    with (gzip.open if name.endswith(".gz") else open)(name, "wt") as out:
        for text, count in ((each, 1) if isinstance(each, str) else each for each in pieces):
            for first in range(0, count, 1000):
                out.write(text * min(1000, count - first))
    return name


def hollow(name, size):
    os.truncate(file(name), size)
    return name


def pipe(name, endless=None):
    """With nobody at its other end, or with a program that writes for ever."""
    os.mkfifo(name)
    if endless and not os.fork():
        try:
            with Path(name).open("wb") as out:
                while True:
                    out.write(endless * 1000)
        finally:
            os._exit(0)
    return name


def config(top="", sections="[bin.b]", layout=None):
    sections = f'{ONE_WIRE}[bin.b]\nlayout = "{layout}"' if layout else sections
    return "model", "list", "--config", file("c.toml", CONFIG.format(top=top, sections=sections))


def numbered(text, count):
    return "".join(text.replace("#", str(number)) for number in range(count))


def sensors(count, name="l.csv"):
    return file(name, HEADER, numbered("s#,#,0,1,w:1\n", count))


def replay(log):
    return "replay", log, "--layout", sensors(1), "--crop", "wheat"


def table(name):
    return "predict", Path(limits.__file__).parent.parent / "models_onnx/mould_simulated.onnx", name


def index(name):
    return "train", "mould", name, "--out", "m.onnx"


def xlsx(more, rows=ROWS):
    """With XML after its rows."""
    with zipfile.ZipFile(write_workbook("plain.xlsx", north=rows)) as plain:
        parts = {name: plain.read(name) for name in plain.namelist()}
    with zipfile.ZipFile("l.xlsx", "w", zipfile.ZIP_DEFLATED) as book:
        for name, part in parts.items():
            book.writestr(name, part.replace(b"</sheetData>", more.encode() + b"</sheetData>"))
    return "l.xlsx"


def ods(rows, columns):
    """One cell, which the format says to repeat."""
    with zipfile.ZipFile("l.ods", "w") as book:
        book.writestr("mimetype", "application/vnd.oasis.opendocument.spreadsheet")
        book.writestr("META-INF/manifest.xml", "<manifest/>")
        book.writestr(
            "content.xml",
            f'<table:table table:name="a"><table:table-row table:number-rows-repeated="{rows}">'
            f'<table:table-cell table:number-columns-repeated="{columns}" office:value-type='
            '"float" office:value="1"/></table:table-row></table:table>',
        )
    return "l.ods"


def xls(last_row, last_column):
    """Two numbers at opposite corners, in the smallest compound file that holds them."""

    def record(kind, form="", *values):
        return struct.pack(f"<HH{form}", kind, struct.calcsize(f"<{form}"), *values)

    def entry(name, kind, child, start, size):
        text = f"{name}\0".encode("utf-16-le")
        return struct.pack("<64sHBBiii36xiQ", text, len(text), kind, 1, -1, -1, child, start, size)

    stream = record(0x809, "HH12x", 0x600, 5) + record(0x85, "IHBB1s", 37, 0, 1, 0, b"a")
    stream += record(10) + record(0x809, "HH12x", 0x600, 16)
    for place in (0, 0), (last_row, last_column):
        stream += record(0x203, "HHHd", *place, 0, 1)
    head = bytes.fromhex("d0cf11e0a1b11ae1") + struct.pack(
        "<16x5H6x9i109i", 62, 3, 0xFFFE, 9, 6, 0, 1, 1, 0, 4096, -2, 0, -2, 0, 0, *[-1] * 108
    )
    chains = struct.pack("<128i", -3, -2, *range(3, 10), -2, *[-1] * 118)
    folder = entry("Root Entry", 5, 1, -2, 0) + entry("Workbook", 2, -1, 2, 4096)
    content = head + chains + folder.ljust(512, b"\0") + (stream + record(10)).ljust(4096, b"\0")
    Path("l.xls").write_bytes(content)
    return "l.xls"


def devices(count, runs):
    file("p.toml", (RUN, runs))
    tables = (f'[device.d{n}]\nbus = "m"\naddress = 1\nprofile = "p.toml"\n' for n in range(count))
    return config(sections=MODBUS + "".join(tables) + "[bin.b]")


def nose(channels):
    keys = f'supply_v = 5\nload_kohm = 1\npurge = ["r:0"]\n[nose.n.channels]\n{channels}[bin.b]'
    return config(sections=f"[nose.n]\n{keys}")


def shown(make):
    Path("m.onnx").write_bytes(make().SerializeToString())
    return "model", "show", "m.onnx"


def crop(*pieces):
    Path("crops").mkdir()
    file("crops/own.toml", *pieces)
    return config()
