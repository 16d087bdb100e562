import codecs
import contextlib
import csv
import io
import json
import signal
import sqlite3
import subprocess
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import openpyxl
import pytest
from hypothesis import given
from hypothesis import strategies as st

from granaryd.daemon import control
from granaryd.daemon.files.sniff_file import read_sniff
from granaryd.daemon.files.table import read_table
from granaryd.daemon.nose.cycle import SAMPLE, SniffCycle, State
from granaryd.daemon.nose.features import FEATURE_NAMES, sniff_features
from granaryd.daemon.records import Moment
from granaryd.daemon.samples.folder import Entry, Folder, Method
from granaryd.daemon.wire.protocol import Phase, Recorded
from rig.programs import GRANARYD, eventually
from rig.site import smell, write_sniff, write_training_set
from rig.timeline import Timeline

CHANNELS = ("a", "b", "c")
SOUND, SPOILED = (0.3, 0.1, 0.2), (0.6, 0.7, 0.3)
NAMES = ("--label", "sound", "--group", "lot")
JAR_RELAY = 2
RECORD_S, PURGE_S = 50, 600


def nose_with_jar(site, **keys):
    """Relay 1 draws north's air, and relay 2 the jar's, which is `nose.smells[1]`."""
    site.bin("north", "cables", {"A": 20.0})
    keys = {"jar": [f"main-relays:{JAR_RELAY}"], "sample_s": 1} | keys
    nose = site.nose("main", CHANNELS, {"north": smell(SOUND, 0.2)}, **keys)
    nose.smells.append(smell(SPOILED, 0.2))
    site.sections["bin.north"]["sniff_every_s"] = 3600
    return nose


def rows_of(folder, name="index.csv"):
    table = read_table(folder / name, ("file",))
    rows = zip(*table.columns.values(), strict=True)
    return [dict(zip(table.columns, row, strict=True)) for row in rows]


def doing(site):
    return control.ask_daemon(site.folder / "state", control.Status())["noses"]["main"]


@contextlib.contextmanager
def recording(site, *options):
    command = [GRANARYD, "sniff", "record", site.folder / "set", *NAMES, *options]
    pipes = dict.fromkeys(("stdin", "stdout"), subprocess.PIPE) | {"stderr": subprocess.STDOUT}
    with subprocess.Popen([*command, "--config", site.write()], text=True, **pipes) as process:
        try:
            yield process
        finally:
            process.kill()


def read_until(process, words):
    said = ""
    while not said.endswith(words):
        letter = process.stdout.read(1)
        assert letter, said
        said += letter
    return said


def test_jars_are_recorded_trained_on_and_installed_and_the_bin_never_hears_of_it(
    site, broker, cli
):
    nose, heard = nose_with_jar(site), broker.subscribe()
    site.run()
    heard.wait("north/sniff")
    folder, model, config = site.folder / "set", site.folder / "m.onnx", ("--config", site.write())
    folder.mkdir()  # with a few files from elsewhere, since each recorded sniff takes 3 s
    write_training_set(folder, CHANNELS, {"sound": SOUND, "spoiled": SPOILED}, 3, sample_s=1)
    jars = [(label, each) for label in ("sound", "spoiled") for each in (0.95, 1.05)]
    for number, (label, strength) in enumerate(jars):
        responses = strength * np.array(SOUND if label == "sound" else SPOILED)
        nose.smells[1] = smell(responses, seed=number)
        done = cli("sniff", "record", folder, "--label", label, "--group", number, *config)
        assert (done.status, "Sniff 1 of 1 starts" in done.out) == (0, True), done
    assert "granaryd train mould" in done.out
    kinds = {(row["basis"], row["nose"], row["source"]) for row in rows_of(folder)[6:]}
    assert kinds == {("site", "test/main", "jar")}
    trained = cli("train", "mould", folder / "index.csv", "--out", model)
    assert trained.status == 0, trained
    installed = cli("model", "install", model, *config)
    assert installed.status == 0, installed
    assert (len(heard.events("sniff")), heard.told()) == (1, [])
    assert len(heard.payloads("north/prediction/mould")) == 1
    assert len(cli("sniff", "list", "--json", *config).out.splitlines()) == 1
    eventually(lambda: not nose.pumps_on())


def test_a_kill_a_reload_and_a_stop_each_end_a_sample_at_once(site, cli):
    nose = nose_with_jar(site, sample_s=600)
    del site.sections["bin.north"]["nose"], site.sections["bin.north"]["sample"]
    daemon, config = site.run(), ("--config", site.write())
    eventually(lambda: control.is_running(site.folder / "state"))
    with recording(site, "--count", "3") as process:
        eventually(lambda: nose.pumps_on() == [JAR_RELAY])
        assert "another `sniff record`" in cli("sniff", "record", site.folder, *NAMES, *config).err
        process.kill()
    eventually(lambda: nose.pumps_on() == [0], 5)  # the purge
    eventually(lambda: doing(site) == "serves no bin", 5)
    assert not nose.pumps_on()
    for interrupt in (lambda: cli("reload", *config), daemon.stop):
        with recording(site, "--count", "3") as process:
            eventually(lambda: nose.pumps_on() == [JAR_RELAY])
            interrupt()
            assert JAR_RELAY not in nose.pumps_on()
            assert (process.wait(5), "stopped" in process.stdout.read()) == (2, True)
    assert not nose.pumps_on()
    assert [each.name for each in (site.folder / "set").iterdir()] == ["index.csv"]


def test_a_bin_is_not_sniffed_while_a_jar_is_on_its_line(site, broker, cli):
    nose, heard = nose_with_jar(site), broker.subscribe()
    del site.sections["nose.main"]["jar"]
    site.sections["bin.north"]["sniff_every_s"] = 1
    site.top["allow_simulated_models"] = True
    site.run()
    heard.wait("north/sweep")
    options = "--bin", "north", "--jar"
    record = "sniff", "record", site.folder / "set", *NAMES, *options, "--config"
    assert "Use --count 1" in cli(*record, site.write(), "--count", 5).err
    site.top["allow_simulated_models"] = False
    assert "granaryd reload" in cli(*record, site.write()).err
    site.top["allow_simulated_models"] = True
    with recording(site, *options) as process:
        read_until(process, "put the jar on its line")
        nose.smells[0] = smell(SPOILED, 0.2)
        print(file=process.stdin, flush=True)
        read_until(process, "Take the jar off")
        eventually(lambda: doing(site).endswith("north waits while a jar is on its line"))
        eventually(lambda: not nose.pumps_on())
        nose.smells[0] = smell(SOUND, 0.2)
        print(file=process.stdin, flush=True)
        assert process.wait(5) == 0
    heard.wait_more("north/sniff", 1)
    assert all(each["features"]["b"]["stable"] < 0.2 for each in heard.events("sniff"))
    (row,) = rows_of(site.folder / "set")
    assert (row["basis"], row["source"]) == ("simulated", "jar")
    assert sniff_features(read_sniff(site.folder / "set" / row["file"]))[1].max() > 0.6


def test_with_no_daemon_it_purges_sniffs_and_leaves_out_a_bad_sniff(paper_site):
    nose = nose_with_jar(paper_site)
    with recording(paper_site, "--bin", "north", "--count", "3") as process:
        assert "No daemon is running" in read_until(process, "Sniff 2 of 3")
        nose.smells[0] = smell((0, 0, 0))
        assert "Bad sniff, not added. No sensor responded" in read_until(process, "Sniff 3 of 3")
        assert nose.pumps_on() == [0]
        process.send_signal(signal.SIGINT)
        assert (process.wait(5), nose.pumps_on()) == (1, [])
    assert [row["source"] for row in rows_of(paper_site.folder / "set")] == ["north"]


@pytest.mark.parametrize(
    ("options", "words"),
    [
        (["--label", "Unfamiliar"], "reserved"),
        (["--label", "=1+1"], "formula"),
        (["--group", "007"], "such as group-007"),
        (["--group", "a\nb"], "one line"),
        (["--bin", "nrth"], "Did you mean 'north'"),
        (["--bin", "gassed"], "is on no nose"),
        (["--nose", "other"], "no nose 'other'"),
        ([], "--bin NAME"),
    ],
)
def test_bad_input_draws_no_air(paper_site, cli, options, words):
    nose = nose_with_jar(paper_site)
    paper_site.bin("gassed", "cables", {"A": 20.0})
    del paper_site.sections["nose.main"]["jar"]
    folder, config = paper_site.folder / "set", paper_site.write()
    status, _, error = cli("sniff", "record", folder, *NAMES, *options, "--config", config)
    assert (status, words in error, nose.reads_s, folder.exists()) == (2, True, [], False), error


@pytest.mark.parametrize(
    ("channels", "sample_s", "other", "words"),
    [
        ("abd", 1, "", "channels c, d"),
        ("abc", 2, "", "2 s, not 1 s"),
        ("abc", 1, "x/y", "nose x/y"),
    ],
)
def test_another_noses_folder_is_refused_first(paper_site, cli, channels, sample_s, other, words):
    nose, folder = nose_with_jar(paper_site), paper_site.folder
    write_sniff(folder / "old.csv", channels, smell(SOUND), sample_s=sample_s)
    (folder / "index.csv").write_text(f"file,label,group,nose\nold.csv,sound,1,{other}\n")
    status, _, error = cli("sniff", "record", folder, *NAMES, "--config", paper_site.write())
    assert (status, words in error, nose.reads_s) == (2, True, []), error


def test_a_jar_port_may_not_open_a_bins_line(paper_site, cli):
    nose_with_jar(paper_site, jar=["main-relays:1", "main-relays:2"])
    assert "draw that bin's air" in cli("sniff", "list", "--config", paper_site.write()).err


@given(st.lists(st.integers(1, 4000), min_size=1, max_size=4), st.integers(0, 9000))
def test_samples_start_as_foretold_and_no_bin_goes_stale(periods_s, asked_s):
    periods_s = {f"bin{number}": each for number, each in enumerate(periods_s)}
    cycle = SniffCycle(periods_s, warm_up_s=1800, purge_s=PURGE_S, now_s=0)
    now_s, foretold_s, starts_s = 0, None, {name: [] for name in [*periods_s, SAMPLE]}
    while len(starts_s[SAMPLE]) < 6:
        if foretold_s is None and cycle.due_s >= asked_s:
            now_s = max(now_s, asked_s)
            foretold_s = cycle.forecast_s(6, RECORD_S, now_s)
        if foretold_s and not cycle.has_sample_waiting:
            cycle.queue_sample()
        now_s = max(now_s, cycle.due_s)
        if (order := cycle.advance(now_s)).state is State.RECORDING:
            starts_s[order.bin].append(now_s)
            now_s += RECORD_S
            cycle.recorded()
        cycle.switched(True, now_s)
    assert starts_s[SAMPLE] == foretold_s
    assert foretold_s[0] >= 1800
    assert np.diff(sorted(each for own in starts_s.values() for each in own)).min() >= 650
    for name, period_s in periods_s.items():
        stale_s = 2 * max(period_s, len(periods_s) * (RECORD_S + PURGE_S))
        assert np.diff([*starts_s[name], now_s - RECORD_S]).max() <= stale_s


def recorded(bin_name, responses, residue=0.0):
    phases, kohm = [], smell(responses)
    for times_s in (np.arange(20) / 20, np.arange(20, 60) / 20):
        volts = 50 / (10 + np.exp(-residue) * np.array([kohm(each - 1) for each in times_s]))
        volts[3], volts[5, 0] = np.nan, np.nan
        phases.append(Phase(times_s.tobytes(), volts.tobytes(), len(times_s), 1, 0.0))
    return Recorded("main", bin_name, tuple(phases))


@pytest.fixture
def line(paper_site):
    """Its sniffs are an hour apart, from 2027-01-15 17:00 in Shanghai."""
    paper_site.top["timezone"] = "Asia/Shanghai"
    paper_site.nose("main", CHANNELS, {"north": smell(SOUND), "south": smell(SOUND)})
    line = Timeline(paper_site, step_s=3600)
    line.time_s = 0
    yield line
    line.store.close()


def test_a_samples_residue_spoils_sniffs_until_it_is_gone_even_across_a_reload(line):
    assert not line.monitor.sample(recorded(SAMPLE, (2, 2, 2)), Moment(0, 0, True)).problems
    earlier = line.monitor
    line.reload()
    line.monitor.inherit_sniffs(earlier)
    for name, residue in [("north", 1), ("south", 1), ("north", 0)]:
        line.record(recorded(name, SOUND, residue))
    qualities = [json.loads(each)["quality"] for *_, each in line.store.outbox(0, 9)]
    assert qualities == ["residue", "residue", "ok"]


@pytest.fixture
def stored(line, cli):
    """Runs a command on five stored sniffs, of which seq 3 is bad."""
    names = ["north", "south", "north", "north", "south"]
    for name, responses in zip(names, [SOUND, SOUND, (0, 0, 0), SPOILED, SOUND], strict=True):
        line.record(recorded(name, responses))
    return lambda *arguments: cli("sniff", *arguments, "--config", line.site.write())


def test_list_tells_the_time_as_the_site_does(stored):
    assert "3  2027-01-15 19:00:00 CST     north  no_response" in stored("list").out

    def seqs(*options):
        return [
            json.loads(row)["seq"] for row in stored("list", "--json", *options).out.splitlines()
        ]

    assert seqs("--bin", "south") == [2, 5]
    assert seqs("--from", "2027-01-15 18:00", "--to", "2027-01-15 20:00") == [2, 3, 4]
    assert seqs("--from", "2027-01-15T12:00Z", "--to", "2027-01-15") == [4, 5]
    assert "not a time" in stored("list", "--to", "15/01/27").err


def test_exported_sniffs_give_the_daemons_features(stored, line, tmp_path):
    status, out, error = stored("label", tmp_path / "set", *NAMES, "--bin", "north")
    assert (status, "Added 2 sniffs" in out, "Skipped bad sniff 3. No" in error) == (0, True, True)
    payloads = {seq: json.loads(each) for seq, _, each in line.store.outbox(0, 9)}
    for seq, row in zip([1, 4], rows_of(tmp_path / "set"), strict=True):
        sniff = read_sniff(tmp_path / "set" / row["file"])
        told = [[payloads[seq]["features"][c][f] for f in FEATURE_NAMES] for c in sniff.channels]
        assert sniff_features(sniff) == pytest.approx(np.array(told), abs=6e-5)  # told to 4 places
        assert (row["time"], row["basis"]) == (payloads[seq]["time"], "site")


def test_labelling_again_relabels_and_overwrites_no_file(stored, tmp_path):
    folder = tmp_path / "set"
    stored("label", folder, *NAMES, 1, 4)
    first = folder / rows_of(folder)[0]["file"]
    first.write_text(edited := first.read_text() + "\n")
    out = stored("label", folder, "--label", "../霉变", "--group", 'a;"b", c', 2, 4).out
    assert "Added 1 sniff" in out
    assert "Relabelled 1 sniff from sound, group lot" in out
    assert "had this label and group already" in stored("label", folder, *NAMES, 1).out
    content = (folder / "index.csv").read_bytes()
    assert content.startswith(codecs.BOM_UTF8)
    rows = list(csv.reader(io.StringIO(content.decode())))
    assert [row[1:3] for row in rows[1:]] == [["sound", "lot"], *[["../霉变", 'a;"b", c']] * 2]
    (folder / "index.csv").write_text("file,label,group")
    assert stored("label", folder, *NAMES, 1, 2).status == 0
    assert (first.read_text(), len(list(folder.iterdir()))) == (edited, 5)


@pytest.mark.parametrize("choice", [["--bin", "east"], ["--from", "2030-01-01"], [1, 99]])
def test_an_empty_choice_says_what_there_is(stored, tmp_path, choice):
    status, _, error = stored("label", tmp_path / "set", *NAMES, *choice)
    assert (status, (tmp_path / "set").exists()) == (2, False)
    assert "3 sniffs of north, from 2027-01-15 17:00:00 to 2027-01-15 20:00:00 CST" in error


def test_simulated_sniffs_stay_so_when_the_config_changes(stored, line, tmp_path):
    line.site.top["allow_simulated_models"] = True
    line.restart()
    line.record(recorded("north", SOUND))
    del line.site.top["allow_simulated_models"]
    stored("label", tmp_path / "set", *NAMES, 5, 6)
    assert [row["basis"] for row in rows_of(tmp_path / "set")] == ["site", "simulated"]


def test_a_spreadsheets_index_keeps_all_that_it_holds(stored, tmp_path):
    before = '\ufeffMy set\r\nNote;Group;File;Label\r\n"wet; 1,5 kg";g1;gone.csv;Müll'
    (index := tmp_path / "index.csv").write_bytes(before.encode())
    assert stored("label", tmp_path, *NAMES, 1).status == 0
    kept, added, end = index.read_bytes().decode().rsplit("\r\n", 2)
    assert (kept, end) == (before.replace("Label", "Label;basis;nose;source;time"), "")
    assert added.startswith(";lot;north-20270115T090000Z-1.csv;sound;site;test/main;north;")
    index.unlink()
    (book := openpyxl.Workbook()).active.append(["note", "file", "label", "group"])
    book.active.append(["wet", "gone.csv", "sound", 1])
    book.save(tmp_path / "index.xlsx")
    assert stored("label", tmp_path, *NAMES, 1).status == 0
    rows = rows_of(tmp_path, "index.xlsx")
    assert [(row["note"], row["group"]) for row in rows] == [("wet", "1"), ("", "lot")]


def test_writers_at_once_lose_no_row(tmp_path):
    sniff = read_sniff(write_sniff(tmp_path / "one.csv", CHANNELS, smell(SOUND)))

    def add(number):
        folder = Folder(tmp_path / "set", Method("test/main", CHANNELS, 2))
        folder.add([Entry("jar", 0, str(number), False, lambda: sniff)], "sound", "lot")

    with ThreadPoolExecutor(8) as pool:
        list(pool.map(add, range(16)))
    assert len({row["file"] for row in rows_of(tmp_path / "set")}) == 16


def test_reading_a_stopped_daemons_store_leaves_no_trace(stored, line, tmp_path):
    line.store.close()
    before = {each: each.read_bytes() for each in (tmp_path / "state").iterdir()}
    assert stored("list").status == stored("label", tmp_path / "set", *NAMES, 1).status == 0
    assert {each: each.read_bytes() for each in (tmp_path / "state").iterdir()} == before
    with contextlib.closing(sqlite3.connect(line.store.file.path)) as db:
        db.execute("PRAGMA user_version = 99")
    assert "Upgrade granaryd" in stored("list").err
