"""Tables of every kind, and the numbers and times in them."""

import gzip
import io
import zipfile
from datetime import UTC
from zoneinfo import ZoneInfo

from granaryd.daemon.errors import InputError
from granaryd.daemon.files.layout import edit_layout, read_log_layout
from granaryd.daemon.files.log import open_log
from granaryd.daemon.files.log_times import date_orders, parse_time
from granaryd.daemon.files.number_text import notation_of, parse_number
from granaryd.daemon.files.results_file import read_results
from granaryd.daemon.files.sample_factors import factor_table
from granaryd.daemon.files.sniff_file import Circuit, read_sniff
from granaryd.daemon.files.table import read_table
from granaryd.daemon.lots.times import span_s
from granaryd.daemon.nose.features import sniff_features
from granaryd.daemon.nose.quality import find_problems
from granaryd.daemon.replay import Setting, messages, replay_log
from granaryd.daemon.samples.index import Index
from granaryd.sim.milling_example import milling_example
from granaryd.training.milling.trial import read_trial
from granaryd.training.mould.sniff_set import read_sniff_set
from granaryd.training.regression.lab_set import Columns, read_lab_set
from rig.fuzz.target import Target, target, written
from rig.lab import insect_text
from rig.replaying import DAY_S, log_text
from rig.site import smell, write_sniff, write_training_set
from rig.workbooks import write_workbook

BERLIN = ZoneInfo("Europe/Berlin")
LAYOUT = b"sensor,x_m,y_m,depth_m,source\nA,0,0,0.5,c:0\nB,0,0,2,c:1\nC,4,0,2,c:2\n"
FOREIGN_LAYOUT = (
    b"sensor,x_m,y_m,depth_m,column,source\ntime,,,,Measured,\nA,2,2,0.5,Cable 1 Top,c:0\n"
    b"B,2,2,3,Bottom #1,c:1\nA:rh_pct,,,,RH,\nMax,6,2,3,,c:2\n"
)
LOG = log_text(DAY_S, A=[20, 21.5, 85], B=[19, None, 45], C=[18] * 3, headspace_c=[9] * 3).encode()
REFUSED = (InputError,)


def names_other_folders(data):
    """An input must reach only the files that its target made."""
    return any(each in data for each in (b"/", b"\\", b".."))


@target
def table(folder):
    def parse(data):
        path = folder / ("t.csv.gz" if data.startswith(b"\x1f") else "t.csv")
        found = read_table(written(path, data), ["lot", "depth_m"])
        return found.texts("lot"), found.numbers("depth_m")

    tidy = b"lot,depth_m,note\na,1.5,\nb,2,x\n"
    untidy = (
        '\ufeffTitle\r\n\r\nLot;Depth;Moisture\r\n;(m);%\r\n"\'=a";1.234,5;14 %\r\nb;(3,5);n/a\r\n'
        "Max;1.234,5;14\r\nTotal;3;\r\n\r\nSigned by the keeper\r\n"
    )
    yield Target([tidy, untidy.encode(), gzip.compress(tidy, mtime=0)], parse, REFUSED)


@target
def workbook(folder):
    """The input is a sheet's XML, since a change to the archive would only break its checksum."""
    rows = [["lot", "moisture_pct"], ["a", 14], [7, "13,5"]]
    with zipfile.ZipFile(write_workbook(folder / "t.xlsx", results=rows)) as book:
        parts = {name: book.read(name) for name in book.namelist()}

    def parse(data):
        with zipfile.ZipFile(packed := io.BytesIO(), "w") as book:
            for name, part in (parts | {"xl/worksheets/sheet1.xml": data}).items():
                book.writestr(name, part)
        path = written(folder / "t.xlsx", packed.getvalue())
        return read_table(path, ["lot", "moisture_pct"]).numbers("moisture_pct")

    yield Target([parts["xl/worksheets/sheet1.xml"]], parse, REFUSED)


@target
def number(_):
    def parse(data):
        text = data.decode(errors="replace")
        return parse_number(text, "depth_m", notation_of([text], ";", ""))

    seeds = ["12,5", "1.234,5 m", "1'234.5", "(3.5)", "3.5-", "1.25e1", "n/a", "\uff11\uff12"]
    yield Target([each.encode() for each in seeds], parse, (ValueError,))


@target
def log_time(_):
    def parse(data):
        text = data.decode(errors="replace")
        return parse_time(text, date_orders([text])[0][0]).replace(tzinfo=UTC).timestamp()

    seeds = ["2026-01-31T14:30:00+08:00", "Sat, 31.01.2026 14:30", "1/31/26 2:30 PM", "46053.6"]
    seeds += ["January 31st, 2026", "2026年1月31日 下午 2时30分", "1769869800", "20260131T1430Z"]
    yield Target([each.encode() for each in seeds], parse, (ValueError, OverflowError))


@target
def typed_time(_):
    def parse(data):
        first, _, last = data.decode(errors="replace").partition("\n")
        return span_s(first, last or None, BERLIN), span_s(first, None, None)

    seeds = [b"2025-06-01\n2025-10-26 02:30", b"2025-06-01T14:30:15.5 +08:00"]
    yield Target(seeds, parse, REFUSED)


@target
def layout(folder):
    def parse(data):
        sensors, foreign = read_log_layout(path := written(folder / "layout.csv", data))
        if not foreign:
            edit_layout(path, {next(iter(sensors)): {"source": "c:7"}})
        with open_log(log, sensors, UTC, None, foreign=foreign) as opened:
            return next(replay_log(opened, sensors, Setting("wheat")))

    log = written(folder / "log.csv", LOG)
    yield Target([LAYOUT, FOREIGN_LAYOUT], parse, REFUSED)


def _logs(folder, then):
    def parse(data):
        sensors, foreign = layouts[b"Measured" in data]
        path = written(folder / "log.csv", data)
        with open_log(path, sensors, BERLIN, None, foreign=foreign) as opened:
            return list(then(opened, sensors))

    layouts = [
        read_log_layout(written(folder / "l.csv", each)) for each in (LAYOUT, FOREIGN_LAYOUT)
    ]
    foreign = (
        "Store;Measured;Cable 1;;RH\n;;Top;Bottom;\n3;26.10.2025 02:30;12,5;14 °C;60\n"
        "3;26.10.2025 02:30;12,5;ERR;61\n;Mean;12,5;14;60\n"
    )
    exported = (
        b"date,time,A,B,co2_ppm,fan,fumigation,ambient_c,ambient_rh_pct,clock_trusted,faults\n"
        b'2025-03-10,10:00,20,,"1,200.5",on,0,5,70,true,"{""B"":""no_reply""}"\n'
        b"2025-03-12,11:00,20.5,-127,900,off,1,6,75,false,\n2025-03-13,12:00,2"
    )
    return Target([LOG, foreign.encode(), exported], parse, REFUSED)


@target
def log(folder):
    yield _logs(folder, lambda opened, _: opened.sweeps())


@target
def replay(folder):
    """The same logs, through the monitor and its forecasts."""
    setting = Setting("paddy", moisture_pct=14, zone=BERLIN, latitude_deg=50)
    yield _logs(folder, lambda opened, sensors: messages(replay_log(opened, sensors, setting)))


@target
def sniff(folder):
    def parse(data):
        found = read_sniff(written(folder / "sniff.csv", data), Circuit(5, 10))
        return find_problems(found, sniff_features(found))

    kohm = write_sniff(folder / "seed.csv", "ab", smell((0.3, 0.1)), rate_hz=3).read_bytes()
    yield Target([kohm, kohm.replace(b"b_kohm", b"b_v") + b"3,purge,30,1\n"], parse, REFUSED)


@target
def index(folder):
    def parse(data):
        if names_other_folders(data):
            return False
        read_sniff_set(written(path, data), None, lambda steps, _: steps)
        Index(path).save({}, [{"file": "new.csv", "label": "粮"}])
        return list(Index(path).rows())

    path = write_training_set(folder, "a", {"sound": [0.3], "spoiled": [0.6]}, 1)
    yield Target([path.read_bytes()], parse, REFUSED)


@target
def lab_table(folder):
    def parse(data):
        return read_lab_set(written(folder / "lab.csv", data), columns)

    columns = Columns(["days", "moisture_pct", "temp_c"], "insects_per_kg", ["lot"])
    yield Target([insect_text().encode()], parse, REFUSED)


@target
def results(folder):
    def parse(data):
        return read_results(written(folder / "results.csv", data), BERLIN, None)

    seed = b"Lot,Date,Depth,FFA (mg KOH/100 g),moisture,notes\na,31.01.2026,1.5,22,13 %,dry\n"
    yield Target([seed + b"b,2026-02-01 14:30,,,14,\nTotal,,,22,27,\n"], parse, REFUSED)


@target
def samples(folder):
    def parse(data):
        path = written(folder / "samples.csv", data)
        return not names_other_folders(data) and factor_table(path, None)

    written(folder / "log.csv", LOG)
    written(folder / "layout.csv", LAYOUT)
    seed = (
        b"lot,log,layout,loaded,sampled,depth_m,longitude_deg,latitude_deg,initial_moisture_pct,"
        b"moisture_pct,initial_ffa_mg_koh_per_100g,ffa_mg_koh_per_100g\n"
        b"a,log.csv,layout.csv,2025-03-10,2025-03-12,2,120,30,14,13.5,16,18\n"
    )
    yield Target([seed], parse, REFUSED)


@target
def milling_trial(folder):
    def parse(data):
        return read_trial(written(folder / "trial.csv", data))

    header, *rows = max(milling_example(1).values(), key=len).splitlines()
    yield Target(["\n".join([header, *rows[:: len(rows) // 12]]).encode()], parse, REFUSED)
