"""Another program's log, untouched, with a layout that gives its headings."""

from datetime import datetime
from zoneinfo import ZoneInfo

import pytest

from granaryd.daemon.files.layout import read_layout, read_log_layout
from granaryd.daemon.files.log import open_log
from rig.replaying import Replayer
from rig.workbooks import write_workbook

TIDY = (
    "time,ambient_c,A,B,A:rh_pct\n"
    "2025-03-13T14:30:00+08:00,-3.5,12.5,20.25,61\n2025-03-14T08:05:00+08:00,1.5,12.75,20,62\n"
)
ROWS = "13.03.2025 14:30;-3,5;12,5;20,25;61\n14.03.2025 08:05;1,5;12,75;20;62\n"
ZONE = "--timezone=Asia/Shanghai"
REPEATED = "Zeit;Außen;T;T;Feuchte\n"
HEADINGS = {"time": "Zeit", "ambient_c": "Außen", "A": "T #1", "B": "T #2", "A:rh_pct": "Feuchte"}


class Foreign(Replayer):
    def name(self, headings):
        places = {"A": "0,0,1", "B": "0,0,2"}
        rows = (f"{name},{places.get(name, ',,')},{text}\n" for name, text in headings.items())
        self.layout.write_text("sensor,x_m,y_m,depth_m,column\n" + "".join(rows), "utf-8")


@pytest.fixture
def replay(cli, tmp_path):
    return Foreign(cli, tmp_path)


@pytest.mark.parametrize(
    ("header", "changes"),
    [
        (REPEATED, {}),
        ("Silo 3\n\nZEIT;außen;T (1);t_2;Feuchte\n", {"A": "T 1", "B": "T 2"}),
        (";Außen;T;T;Feuchte\n", {"time": "#1"}),
        ("Zeit;Außen;Seil 1;;Feuchte\n;;T1;T2;\n", {"A": "Seil 1 / T1", "B": "seil 1 t2"}),
        (";;Seil 1;Seil 2;\nZeit;Außen;T;T;Feuchte\n", {"A": "Seil 1 T", "B": "Seil 2"}),
        ("Time;Außen;B;A;Feuchte\n", {"time": "Time", "A": "B", "B": "A"}),
        ("Zeit;ambient_c;A;B;Feuchte\n", {"A": "", "B": ""}),
    ],
)
def test_forms_of_a_header(replay, header, changes):
    clean = replay.payloads("sweep", TIDY, ZONE)
    replay.name(HEADINGS | changes)
    assert replay.payloads("sweep", header + ROWS, ZONE) == clean


def test_the_layout_still_serves_our_own_log_and_a_config(replay):
    clean = replay.payloads("sweep", TIDY)
    replay.name(HEADINGS)
    assert replay.payloads("sweep", TIDY) == clean
    assert list(read_layout(replay.layout, needs_source=False)) == ["A", "B"]


def test_a_chinese_date_and_time_in_two_columns(replay):
    replay.name({"Date": "日期", "time": "时刻", "fan": "风机", "A": "粮温"})
    log = "日期,时刻,粮温,风机\n2025/3/13,下午 2:30:00,12.5℃,开\n2025年3月14日,8时5分,13,关\n"
    replay.log.write_text(log, "gbk")
    sweeps = replay.payloads("sweep", None, ZONE, "--encoding=gbk")
    assert [(each["time"][5:16], each["temps_c"]["A"], each["fan"]) for each in sweeps] == [
        *(("03-13T06:30", 12.5, 1), ("03-14T00:05", 13, 0))
    ]


@pytest.mark.parametrize(
    ("changes", "words"),
    [
        ({"B": "T #3"}, "log.csv: line 1: no column 'T #3' for B"),
        ({"A": "X", "B": "Y"}, "log.csv: line 1: no column 'X' for A, 'Y' for B"),
        ({"A": "T"}, "2 columns are headed 'T', which is to be A"),
        ({"B": "T #1"}, "the layout takes 'T #1' for both A and B"),
        ({"ambient_c": "Luft °F"}, "line 1, Luft °F: in Fahrenheit"),
        ({"C:rh_pct": "Außen"}, "layout.csv: line 7, sensor: 'C:rh_pct' is of no sensor"),
        ({"Time": "Außen"}, "layout.csv: line 7, sensor: 'time' has two columns"),
        ({"ambiant_c": "Außen"}, "layout.csv: line 7, x_m: no number"),
    ],
)
def test_a_mistake_exits_2(replay, changes, words):
    replay.name(HEADINGS | changes)
    status, _, error = replay.run(REPEATED.replace("\n", ";Luft °F\n") + ROWS)
    assert (status, words in error) == (2, True), error


@pytest.mark.parametrize("headings", [("点0", "点1"), ("一排上层", "一排下层")])
def test_a_depots_workbook_with_two_header_rows(replay, headings):
    clean = [(each["time"], each["temps_c"]) for each in replay.payloads("sweep", TIDY)]
    rows = [[None, "从东边数起", "一排上层", "一排下层"], ["仓", "检测时刻", "点0", "点1"]]
    for time, _, *temps_c, _ in (row.split(",") for row in TIDY.splitlines()[1:]):
        rows.append(["3号", datetime.fromisoformat(time[:19]), *map(float, temps_c)])
    replay.log = write_workbook(replay.log.with_suffix(".xlsx"), Sheet=rows)
    assert "give its headings in the layout, under `column`" in replay.run(None).err
    replay.name({"time": "检测时刻", "A": headings[0], "B": headings[1]})
    assert [(e["time"], e["temps_c"]) for e in replay.payloads("sweep", None, ZONE)] == clean


def test_the_real_depots_export_gives_the_tidy_logs_sweeps(recordings, tmp_path):
    """To the 0.01 °C of that log and of the messages. Two whole replays would take 20 s."""
    folder = recordings("depot")
    header, *rows = (folder / "layout.csv").read_text().splitlines()
    lines = [f"{header},column", "time,,,,测温时间"]
    lines += [f"{row},布点号{number}" for number, row in enumerate(rows)]
    (path := tmp_path / "layout.csv").write_text("\n".join(lines), "utf-8")
    layout, foreign = read_log_layout(path)

    def sweeps(name, **options):
        with open_log(folder / name, layout, ZoneInfo("Asia/Shanghai"), None, **options) as log:
            return [
                (utc_s, [round(row[name], 2) for name in layout]) for utc_s, row in log.sweeps()
            ]

    tidy = sweeps("log.csv.gz")
    assert (len(tidy), len(layout)) == (730, 200)
    assert sweeps("export.xlsx", foreign=foreign) == tidy
