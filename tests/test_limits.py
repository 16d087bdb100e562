"""Input past a limit gets a quick refusal that names it. bench/limits.py has slower cases."""

import gzip
import json
import os
import subprocess
import sys
import threading
from pathlib import Path

import pytest

from granaryd.daemon import limits
from granaryd.daemon.config.state_dir import find_state_dir
from granaryd.daemon.errors import InputError
from granaryd.daemon.files import workbook_jobs
from granaryd.daemon.files.layout import read_layout
from granaryd.daemon.files.table import read_table
from granaryd.daemon.files.workbook import WorkbookFile
from rig.excess import cases, inputs
from rig.replaying import Replayer, log_text

TESTS = Path(__file__).parent


def test_excess_is_refused_under_a_cap_on_memory_and_time():
    command = [sys.executable, "-m", "rig.excess.trial", *cases.QUICK]
    outcomes = list(map(json.loads, subprocess.check_output(command, cwd=TESTS).splitlines()))
    assert len(outcomes) == len(cases.QUICK)
    assert {each["name"]: each["said"] for each in outcomes if not each["is_refused"]} == {}


def test_the_page_states_each_limit_of_a_file():
    page = " ".join((TESTS.parent / "docs/limits.md").read_text("utf-8").split())
    stated = [each for each in vars(limits).values() if isinstance(each, limits.Limit)]
    assert [str(k) for k in (*stated, *limits.SECTIONS.values()) if str(k) not in page] == []
    for room in limits.LAYOUT, limits.TABLE, limits.LOG:
        size, lines, memory, cpu_s = (str(each).split()[0] for each in room)
        assert f"| {size} MB | {lines} | {memory} MB | {cpu_s} s |" in page


def test_a_workbook_that_takes_too_long_is_given_up(tmp_path, monkeypatch):
    """openpyxl makes an object for each cell of a merged range."""
    monkeypatch.chdir(tmp_path)
    merged = '</sheetData><mergeCells><mergeCell ref="A3:XFD1048576"/></mergeCells><sheetData>'
    room = limits.TABLE._replace(workbook_cpu_s=limits.TABLE.workbook_cpu_s._replace(most=1))
    with pytest.raises(InputError, match="limit of 1 s of processor time"):
        WorkbookFile(Path(inputs.xlsx(merged)), room).run(workbook_jobs.edited, "north", {}, [])


def test_a_bin_at_the_limit_is_read(tmp_path):
    path = inputs.sensors(limits.BIN_SENSORS.most, str(tmp_path / "north.csv"))
    assert len(read_layout(Path(path))) == limits.BIN_SENSORS.most


def test_text_that_once_kept_the_patterns_busy_is_read_at_once(tmp_path):
    """Each took minutes, and would now run into the test's timeout."""
    (config := tmp_path / "c.toml").write_text("\n" * 10**6)
    assert find_state_dir(config) == Path("/var/lib/granaryd")
    (path := tmp_path / "t.csv").write_text("lot,depth_m\na,1\n" + "\nTotal,\n" * 30_000)
    assert read_table(path, ["lot"]).texts("lot") == ["a"]
    path.write_text("a" + "\u0301" * 400_000 + "\u0316" * 400_000 + "\nlot\na", "utf-8")
    assert read_table(path, ["lot"]).texts("lot") == ["a"]
    path.write_text("lot,depth_m\n" + f'a,"{"1" * 30_000}\nm\nm"\n' * 50)
    with pytest.raises(InputError, match="is not a number"):
        read_table(path, ["lot"]).numbers("depth_m")


@pytest.mark.parametrize(("name", "pack"), [("log.csv", bytes), ("log.csv.gz", gzip.compress)])
def test_a_piped_log_reads_as_a_file_does(name, pack, cli, tmp_path):
    """It is longer than a pipe holds, and is read twice."""
    replay, note = Replayer(cli, tmp_path), os.urandom(20_000).hex()
    text = log_text(A=[20, 21, 22, 23], B=[19] * 4, remark=[note] * 4)
    from_file = replay.messages(text)
    os.mkfifo(pipe := tmp_path / f"piped-{name}")
    replay.log = pipe
    threading.Timer(0.1, pipe.write_bytes, [pack(text.encode())]).start()
    assert replay.messages(None) == from_file
