"""`granaryd export`, and that `replay`, `train`, `predict` and `lab import` read what it writes."""

import csv
import io
import itertools
import json
import math
import shlex
import sqlite3
import zipfile
from datetime import datetime

import numpy as np
import openpyxl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from granaryd.daemon.errors import InputError
from granaryd.daemon.export.clock_runs import clock_runs
from granaryd.daemon.export.download import download
from granaryd.daemon.export.output import new_file
from granaryd.daemon.files.table import read_table
from granaryd.daemon.files.table_writer import NewTable, write_table
from granaryd.daemon.history.stored import StoredHistory
from granaryd.daemon.lots.deeds import Correct, Move, Release, Result, Seal, Withdraw
from granaryd.daemon.samples.folder import Folder
from granaryd.daemon.samples.site_folder import site_folder
from granaryd.daemon.samples.stored import Selection, StoredSniffs
from granaryd.drivers.readings import Fault
from rig.site import smell
from rig.storage import DAY_S, HOUR_S, MIDNIGHT_S, Storage
from rig.timeline import Timeline

FORMS = ("csv", "csv.gz", "xlsx")
TEXTS = [
    "=1+1",
    "+1",
    "-1",
    "@a",
    "'=1",
    "'a",
    "<b>",
    "<r>&</r>",
    "a/#",
    "007",
    "一号仓",
    'a,"b";=1',
]
FALL_BACK_S = datetime.fromisoformat("2024-10-27T01:00Z").timestamp()  # in Berlin


@pytest.fixture
def export(cli, paper_site, monkeypatch):
    """In the site's folder."""
    monkeypatch.chdir(paper_site.folder)

    def run(what, out, *options, status=0):
        done = cli("export", what, "--out", out, *options, "--config", "granaryd.toml")
        assert done.status == status, done.err
        return done.err if status else done.out

    return run


def rows_of(name):
    with open(name, encoding="utf-8-sig", newline="") as file:  # noqa: PTH123
        return list(csv.DictReader(file))


def replayed(cli, told):
    """Runs the commands that the export printed, and gives the sweeps and alerts."""
    layout, replay = (shlex.split(line)[1:] for line in told.splitlines() if line.startswith("  "))
    assert cli(*layout).status == 0
    done = cli(*replay, "--json")
    assert done.status == 0, done.err
    messages = [json.loads(line) for line in done.out.splitlines()]
    return (
        [each["payload"] for each in messages if each["topic"].endswith(f"/{kind}")]
        for kind in ("sweep", "alert")
    )


def stored_sweeps(timeline):
    sent = timeline.store.outbox(0, 10**6)
    return [json.loads(payload) for _, topic, payload in sent if topic.endswith("/sweep")]


def pick(payloads, *keys):
    return [[each[key] for key in keys] for each in payloads]


@pytest.mark.parametrize("form", FORMS)
def test_any_text_comes_back_as_it_was(tmp_path, form):
    table = NewTable("texts", ["n", "name"], enumerate(TEXTS), len(TEXTS))
    with (path := tmp_path / f"t.{form}").open("wb") as file:
        write_table(table, form, file)
    assert read_table(path, ["name"]).texts("name") == TEXTS
    if form == "xlsx":
        assert {row[1].data_type for row in openpyxl.load_workbook(path).active} == {"s"}
    elif form == "csv":
        assert path.read_bytes().startswith(b"\xef\xbb\xbfn,name\n0,'=1+1\n")
        assert not [row for row in rows_of(path) if row["name"][0] in "=+-@"]


@pytest.mark.parametrize(
    "headings, rows, count, words",
    [
        (1, [], 2**20, "1,048,576 rows"),
        (2**14 + 1, [], 1, "16,385 columns"),
        (420, [], 262_800, "110,376,000 cells"),
        (1, [["a" * 2**15]], 1, "32,767 characters"),
    ],
)
def test_a_workbook_past_its_limits_is_refused_and_leaves_nothing(
    tmp_path, headings, rows, count, words
):
    with pytest.raises(InputError, match=f"{words}.*CSV"), new_file(tmp_path / "t.xlsx") as file:
        write_table(NewTable("t", ["a"] * headings, rows, count), "xlsx", file)
    assert not list(tmp_path.iterdir())


def test_a_file_is_replaced_only_when_asked_and_only_by_a_whole_one(export, paper_site):
    Storage(paper_site).hold(2)
    (old := paper_site.folder / "old.csv").write_text("mine")
    assert "--force" in export("readings", old, status=2)
    with pytest.raises(KeyboardInterrupt), new_file(old, may_replace=True) as file:
        file.write(b"half")
        raise KeyboardInterrupt
    assert old.read_text() == "mine" and not list(paper_site.folder.glob(".*"))
    assert "the daemon needs" in export("layout", "north.csv", "--force", status=2)
    export("readings", old, "--force")
    assert len(rows_of(old)) == 2


@pytest.mark.parametrize("form", FORMS)
def test_replay_gives_the_daemons_temperatures_and_alerts(cli, export, paper_site, form):
    """With odd names, and through the night on which the clocks go back."""
    names = ["=1+1", "<b>", "a/#", "007", "一号", "lot"]
    paper_site.top["timezone"] = "Europe/Berlin"
    paper_site.bin("north", "cables", dict.fromkeys(names, 0), sweep_every_s=1800, limit_c=35)
    daemon = Timeline(paper_site, step_s=1800, start_s=FALL_BACK_S - 3 * HOUR_S + 0.123)
    for step in range(24):
        warm_c = 36.57 if 4 < step < 10 else 32.06
        fault = Fault.NO_REPLY if step < 14 else Fault.BUS_DOWN
        daemon.sweep(**{"=1+1": warm_c, "007": fault if step % 12 > 8 else -3.21})
    sweeps, alerts = replayed(cli, export("readings", f"log.{form}"))
    read = "time", "temps_c", "faults"
    assert pick(sweeps, *read) == pick(stored_sweeps(daemon), *read)
    gist = "time", "kind", "state", "severity", "sensors"
    assert pick(alerts, *gist) == pick(daemon.alerts, *gist)
    assert {each["kind"] for each in alerts} == {"over_temperature", "sensor_fault"}


def test_replay_knows_of_a_fumigation_that_was_only_entered(cli, export, paper_site):
    daemon = Storage(paper_site, 6 * HOUR_S, air=["co2_ppm"])
    daemon.hold(1, co2_ppm=500.0)
    daemon.enter(Seal(bin="north", days=3))
    daemon.hold(2, co2_ppm=500.0)
    daemon.enter(Release(bin="north"))
    daemon.hold(2, co2_ppm=500.0)
    _, alerts = replayed(cli, export("readings", "log.csv"))
    assert pick(alerts, "kind", "state") == pick(daemon.alerts, "kind", "state") != []
    row = rows_of("log.csv")[5]
    assert (row["co2_ppm"], json.loads(row["faults"])) == ("", {"co2_ppm": "fumigation"})


def test_a_changed_layout_is_told_and_each_part_has_its_own(export, paper_site):
    daemon = Storage(paper_site)
    daemon.hold(2)
    layout = paper_site.folder / "north.csv"
    layout.write_text(layout.read_text().replace("\nA0,", "\nZ,").replace("B0,5,", "B0,6,"))
    daemon.reload()
    for _ in range(2):
        daemon.sweep()
        daemon.wait(1)
    assert "layout changed at 2024-10-06 00:00" in export("readings", "log.csv")
    first, *_, last = rows_of("log.csv")
    assert (first["A0"], first["Z"], last["A0"], last["Z"]) == ("20.0", "", "", "20.0")
    assert json.loads(last["faults"]) == {"A0": "not_in_layout"}
    export("layout", "all.csv")
    export("layout", "old.csv", "--to", "2024-10-05")
    whole, old = ({k["sensor"]: k["x_m"] for k in rows_of(n)} for n in ("all.csv", "old.csv"))
    assert (whole["B0"], old["B0"], whole.keys() - old.keys()) == ("6", "5", {"Z"})


def test_an_unset_clock_is_mended_and_one_put_back_stays_in_order(cli, export, paper_site):
    daemon = Storage(paper_site, HOUR_S)
    daemon.wall_offset_s, daemon.clock_trusted = 0, False
    daemon.hold(0.25, lambda day: 10 + day)
    daemon.wall_offset_s, daemon.clock_trusted = MIDNIGHT_S, True
    daemon.hold(1, lambda day: 11 + day)
    daemon.wall_offset_s -= 2 * HOUR_S
    daemon.hold(0.25, lambda day: 12 + day)
    told = export("readings", "log.csv", "--from", "2024-10-04")
    sweeps, _ = replayed(cli, told)
    assert pick(sweeps, "temps_c") == pick(stored_sweeps(daemon), "temps_c")
    rows = rows_of("log.csv")
    assert rows[1]["time"] == "2024-10-04T01:00:00.000+00:00"
    assert rows[1]["clock_read"] == "1970-01-01 01:00:00+00:00"
    doubted = [n for n, sweep in enumerate(sweeps) if not sweep["clock_trusted"]]
    assert doubted == [*range(6), *range(27, 30)] and "9 sweeps is an estimate" in told


CLOCKS_S = st.sampled_from([0, 1.7e9, 1.7e9 - 600, 1.7e9 + 3600, 1.7e9 + 4e7])


@settings(max_examples=150)
@given(st.lists(st.tuples(st.booleans(), CLOCKS_S, st.booleans(), st.integers(1, 9)), min_size=1))
def test_times_only_go_forward_whatever_the_clock_does(spells):
    events, boot, monotonic_s = [], 0, 0
    for is_new_boot, offset_s, is_trusted, count in spells:
        boot, monotonic_s = boot + is_new_boot, 0 if is_new_boot else monotonic_s
        for _ in range(count):
            monotonic_s += 600
            events.append((offset_s + monotonic_s, monotonic_s, boot, is_trusted and offset_s > 0))
    db = sqlite3.connect(":memory:")
    columns = "seq INTEGER PRIMARY KEY, bin, kind, utc_s, monotonic_s, boot_id, clock_trusted"
    db.execute(f"CREATE TABLE events ({columns})")
    db.executemany("INSERT INTO events VALUES (NULL, 'a', 'sweep', ?, ?, ?, ?)", events)
    runs = clock_runs(lambda *query: db.execute(*query).fetchall(), "a")
    db.close()
    clock_s = np.array([each[0] for each in events], float)
    times_s = np.concatenate([k.times_s(clock_s[k.first_seq - 1 : k.last_seq]) for k in runs])
    assert len(times_s) == len(events) and times_s[0] >= 0 and (np.diff(times_s) > 0.002).all()
    if events[-1][3]:
        assert times_s[-1] == clock_s[-1]


def test_a_lots_readings_are_those_of_its_stay(export, paper_site):
    daemon = Storage(paper_site, bins=("north", "south"))
    daemon.hold(1)
    daemon.load(lot="=一")
    daemon.hold(2)
    daemon.enter(Move(lot="=一", bin="south"))
    daemon.hold(1)
    daemon.hold(3, bin_name="south")
    daemon.enter(Result(lot="=一", sugar_pct=1), Result(lot="=一", sugar_pct=2, at_s=MIDNIGHT_S))
    export("lab", "results.csv", "--bin", "north")
    assert pick(rows_of("results.csv"), "sampled", "sugar_pct") == [["2024-10-04", "2"]]
    assert "lay in north, south" in export("readings", "log.csv", "--lot", "=一", status=2)
    told = export("readings", "log.csv", "--lot", "=一", "--bin", "north")
    assert "--crop wheat --moisture 13.0" in told
    assert pick(rows_of("log.csv"), "local_time", "lot") == [
        ["2024-10-05 00:00:00", "'=一"],
        ["2024-10-06 00:00:00", "'=一"],
    ]


@pytest.mark.parametrize(
    "what, out, options, words",
    [
        ("readings", "a.txt", [], ".csv, .csv.gz or .xlsx"),
        ("readings", "nowhere/a.csv", [], "a folder that exists"),
        ("alerts", "a.csv", ["--bin", "nort"], "Did you mean 'north'?"),
        ("lab", "a.csv", ["--lot", "two"], "there is no lot 'two'"),
        ("readings", "a.csv", ["--from", "2030-01-01"], "are from 2024-10-04 00:00"),
        ("sniffs", "a.zip", [], "holds no good sniff"),
    ],
)
def test_bad_input_names_its_cure(export, paper_site, what, out, options, words):
    Storage(paper_site).hold(1)
    assert words in export(what, out, *options, status=2)
    assert not (paper_site.folder / out).exists()


def test_alerts_are_a_row_each_with_dates_that_can_be_filtered(export, paper_site):
    daemon = Storage(paper_site, HOUR_S)
    paper_site.top["timezone"] = "Asia/Shanghai"
    daemon.restart()
    daemon.load(lot="007")
    daemon.hold(0.25, A1=45.0)
    daemon.acknowledge()
    daemon.hold(0.75, A1=lambda day: max(20, 45 - 96 * day))
    daemon.hold(0.25, B1=Fault.NO_SENSOR)
    export("alerts", "all.xlsx", "--lot", "007")
    sheet = openpyxl.load_workbook("all.xlsx").active
    headings, *rows = sheet.values
    rows = [dict(zip(headings, row, strict=True)) for row in rows]
    hot = next(row for row in rows if row["kind"] == "over_temperature")
    assert pick([hot], "lot", "state", "sensors") == [["007", "cleared", "A1"]]
    assert hot["acknowledged"].isoformat() == "2024-10-04T14:00:00" and "45" in hot["message"]
    assert hot["open_hours"] == (hot["cleared"] - hot["raised"]).total_seconds() / HOUR_S
    assert "+08:00" in sheet["A2"].number_format and sheet.auto_filter.ref
    export("alerts", "late.csv", "--from", "2024-10-05 08:00")
    states = dict(pick(rows_of("late.csv"), "kind", "state"))
    assert states["sensor_fault"] == "open" and "over_temperature" not in states


@pytest.mark.parametrize("form", ["csv", "xlsx"])
def test_lab_import_knows_every_exported_result(cli, export, paper_site, form):
    daemon = Storage(paper_site)
    daemon.load(lot="007")
    daemon.wait(3)
    results = (Result(lot="007", moisture_pct=12.345 + n, note=k) for n, k in enumerate(TEXTS))
    daemon.enter(*results, Result(lot="007", depth_m=0.5, insects_per_kg=0))
    daemon.enter(Correct(number=2, changes={"moisture_pct": 9.0}), Withdraw(number=3))
    export("lab", out := f"results.{form}")
    table = read_table(paper_site.folder / out, ["lot"])
    assert table.texts("note", required=False) == [TEXTS[0], *TEXTS[2:], ""]
    assert table.numbers("moisture_pct", required=False)[0] == 9
    done = cli("lab", "import", out, "--config", "granaryd.toml")
    assert "Entered 0 results" in done.out and f"over {len(TEXTS)} rows entered" in done.out


@pytest.fixture
def sniffed(paper_site, toy):
    """Twelve sniffs with labels, as the page keeps them, one without, and a bad one."""
    paper_site.nose("main", toy.channels, {"north": smell(toy.sound)})
    daemon = Timeline(paper_site)
    for strength, responses in itertools.product(
        np.linspace(0.9, 1.1, 6), (toy.sound, toy.spoiled)
    ):
        daemon.sniff(strength * np.array(responses))
    daemon.sniff(toy.sound)
    daemon.sniff(toy.sound, gain=math.inf)
    store = StoredSniffs(daemon.config.state_dir)
    sniffs = list(store.select(Selection()))
    folder = Folder(site_folder(daemon.config.state_dir, "main"), sniffs[0].method("test"))
    for n in range(4):
        entries = (store.entry(each, daemon.config) for each in sniffs[n:12:4])
        folder.add(entries, ["好", "spoiled"][n % 2], f"<b>{n}")
    return daemon


def test_labelled_sniffs_train_and_are_judged(cli, export, sniffed, tmp_path):
    told = export("sniffs", "set.xlsx", "--labelled")
    assert cli(*shlex.split(told.splitlines()[-1])[1:]).status == 0
    done = cli("predict", "mould.onnx", *sorted(tmp_path.glob("set-files/*")), "--json")
    assert [json.loads(line)["value"] for line in done.out.splitlines()] == ["好", "spoiled"] * 6
    assert "set-files: exists" in export("sniffs", "set.csv", status=2)


def test_a_download_of_sniffs_has_an_index_of_all_and_one_of_the_labelled(sniffed):
    config, file = sniffed.config, io.BytesIO()
    when_s = 1.8e9, 1.8e9 + DAY_S / 2
    name = download(config, StoredHistory(config.state_dir), "sniffs", None, *when_s, "csv", file)
    assert name.startswith("test-sniffs-from-2027-01-1") and name.endswith(".zip")
    with zipfile.ZipFile(file) as archive:
        every, labelled = (
            list(csv.DictReader(archive.read(each).decode("utf-8-sig").splitlines()))
            for each in ("index.csv", "labelled.csv")
        )
        assert {row["file"] for row in every} == set(archive.namelist()[:-2])
    assert len(every) == 13 and every[:12] == labelled and every[12]["label"] == ""
