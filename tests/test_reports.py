import math
import re
from datetime import datetime
from html.parser import HTMLParser
from zoneinfo import ZoneInfo

import numpy as np
import pytest

from granaryd.daemon.history.stored import StoredHistory
from granaryd.daemon.lots.deeds import Close, Correct, Level, Move, Release, Result, Seal, Withdraw
from granaryd.daemon.reports.lot import lot_report
from granaryd.daemon.reports.month import month_report
from granaryd.daemon.reports.pictures.chart import LEFT, RIGHT
from granaryd.daemon.reports.pictures.scales import SHADES, time_ticks
from granaryd.daemon.reports.stored_survey import survey_bin
from granaryd.drivers.readings import Fault
from rig.replaying import Replayer, log_text
from rig.storage import DAY_S, HOUR_S, MIDNIGHT_S, SENSORS, Storage

BLIND = dict.fromkeys(SENSORS, Fault.NO_REPLY)


class Page(HTMLParser):
    """A report's words, the rows of its tables by class, and its elements."""

    def __init__(self, html):
        super().__init__()
        self.elements, self.tables, self._words, self._row = [], {}, [], None
        self.feed(html.partition("<body>")[2])
        self.text = " ".join("".join(self._words).split())

    def handle_starttag(self, tag, attrs):
        self.elements.append((tag, attrs := dict(attrs)))
        self._words.append(" " * (tag not in ("b", "a")))
        if tag == "table":
            self._rows = self.tables.setdefault(attrs["class"], [])
        elif tag == "tr":
            self._row = []
        elif tag == "td":
            self._row.append("")

    def handle_endtag(self, tag):
        if tag == "tr":
            self._rows.append([" ".join(each.split()) for each in self._row])
            self._row = None

    def handle_data(self, data):
        self._words.append(data)
        if self._row:
            self._row[-1] += f" {data}"

    def strokes(self, style):
        """The first and last x of each, in the longest path of that style."""
        outline = max((k["d"] for _, k in self.elements if k.get("class") == style), key=len)
        return [(float(k.split()[0]), float(k.split()[-2])) for k in outline.split("M")[1:]]


def lot_page(store, name="one"):
    return Page(lot_report(store.config, StoredHistory(store.config.state_dir), name, store.now_s))


def month_page(store, month, bins=()):
    history = StoredHistory(store.config.state_dir)
    return Page(month_report(store.config, history, 2024, month, store.now_s, bins))


def test_figures_from_digests_agree_with_sums_over_every_reading(paper_site):
    period_s, zone = 3 * HOUR_S, ZoneInfo("Asia/Shanghai")
    store, random = Storage(paper_site, period_s, air=["fan"]), np.random.default_rng(0)
    paper_site.top["timezone"] = str(zone)
    store.reload()
    store.wait(18)
    store.load()
    start_s, read, fan_sweeps = store.now_s, {10: [], 11: []}, {10: 0, 11: 0}
    for step in range(8 * 18):
        temps_c = dict(zip(SENSORS, random.normal(20, 0.3, 9).round(2).tolist(), strict=True))
        is_on, month = 26 <= step < 53, datetime.fromtimestamp(store.now_s, zone).month
        if step == 100:
            store.enter(Level(lot="one", level_m=1))
        lost = BLIND if 58 <= step < 61 else {"B1": Fault.NO_REPLY} if step % 5 == 0 else {}
        if not 121 <= step < 125:  # both this gap and the blind one lie within a day
            store.read(**temps_c | lost, fan=float(is_on))
            fan_sweeps[month] += is_on
            in_grain = [each for each in SENSORS if step < 100 or each[1] != "0"]
            read[month] += [(math.nan if k in lost else temps_c[k], k, step) for k in in_grain]
        store.time_s += period_s
    history, span = StoredHistory(store.config.state_dir), (start_s, store.now_s)
    survey = survey_bin(store.config, history, history.ledger(), "north", span)
    assert survey.is_by_day
    steps = (np.array([*survey.grain.gaps, *survey.fan_runs]) - start_s) / period_s
    assert steps.tolist() == [[57, 61], [120, 125], [26, 53]]
    for figures, month in zip(survey.months.values(), read, strict=True):
        usable = [each for each in read[month] if not math.isnan(each[0])]
        temps_c, peak = [each[0] for each in usable], max(usable, key=lambda each: each[0])
        assert (figures.due, figures.usable) == (len(read[month]), len(usable))
        assert (figures.lowest_c, figures.mean_c) == pytest.approx((min(temps_c), np.mean(temps_c)))
        assert figures.peak == (pytest.approx(peak[0]), peak[1], start_s + peak[2] * period_s)
        assert figures.fan_s == fan_sweeps[month] * period_s
    page = lot_page(store)
    assert page.tables["months"][-1][:2] == ["All", "93.7 %"]  # 135 of 144 periods
    ends = (np.array(page.strokes("mean")) - LEFT) / (RIGHT - LEFT) * 144
    np.testing.assert_allclose(ends, [(0, 57), (61, 120), (125, 143)], atol=0.05)


def test_a_lots_record_follows_it_from_bin_to_bin_and_leaves_out_other_lots(paper_site):
    store = Storage(paper_site, 12 * HOUR_S, bins=("north", "south"))
    store.load(lot="earlier", bin="south")
    store.hold(1.5, 44, "south")
    store.enter(Close(lot="earlier"))
    store.load("paddy", ffa_mg_koh_per_100g=17)
    for temp_c in (38, 42):
        store.hold(1, temp_c)
    store.acknowledge()
    store.hold(1, 46)
    store.enter(Result(lot="one", ffa_mg_koh_per_100g=81), Result(lot="one", moisture_pct=19))
    store.enter(Correct(number=4, changes={"ffa_mg_koh_per_100g": 18}), Withdraw(number=5))
    store.enter(Move(lot="one", bin="south"))
    store.clock_trusted = False
    store.enter(Seal(bin="south", days=5))
    store.hold(2, 36, "south")
    store.clock_trusted = True
    store.enter(Release(bin="south"))
    store.hold(1, 35, "south")
    page = lot_page(store, "ONE")
    assert [row[6] for row in page.tables["months"]] == ["46.0", "36.0"]
    assert "Too hot in north Critical" in page.text and "Too hot in south" not in page.text
    assert "Acknowledged 2024-10-07 12:00 Last got worse 2024-10-07 12:00" in page.text
    assert "Acknowledged not since Ended 2024-10-08 12:00" in page.text
    assert [row[3:] for row in page.tables["results"]] == [
        ["13", "17", ""],
        ["\N{EN DASH}", "18", "Corrected."],
    ]
    entries = page.tables["entries"]
    assert [row[0] for row in entries] == list(map(str, range(3, 11)))
    assert [row[2] for row in entries[1:3]] == ["result (corrected)", "result (withdrawn)"]
    assert entries[6][4] == "2024-10-08 12:00 by tester, by an unset clock"
    assert "show as a gap. 2024-10-08 12:00 to 2024-10-10 00:00" in page.text
    assert "entered by tester; ended 2024-10-10 12:00, after 2 d" in page.text
    assert "an estimate from published rates" in page.text and page.strokes("predicted")
    assert "Out of date" not in page.text and "Not watched now" not in page.text
    store.wait(9)
    text = lot_page(store).text
    assert "9 d 12 h before this report" in text and "Out of date" in text
    assert "has been read since 2024-10-11 00:00" in text and "Partly watched" in text
    store.enter(Close(lot="one"))
    assert "Forecasts" not in lot_page(store).text


def test_a_month_puts_the_worst_bin_first_and_never_calls_an_unwatched_one_quiet(paper_site):
    names = ("quiet", "empty", "patchy", "warm", "dead", "hot")
    store = Storage(paper_site, DAY_S, bins=names)
    store.load(bin="empty")
    store.wait(26)
    store.enter(Close(lot="one"))
    for day in range(6):  # from 30 October
        for name, temp_c in {"quiet": 20, "empty": 30, "warm": 41, "hot": 46}.items():
            store.read(temp_c, name)
        store.read(bin_name="dead", **BLIND)
        if day in (0, 1, 5):
            store.read(bin_name="patchy")
        store.wait(1)
    rows = month_page(store, 11).tables["bins"]
    assert [(row[0], row[2].split()[0], row[3], row[6]) for row in rows] == [
        ("hot", "Critical", "100 %", "46.0"),
        ("dead", "Not", "0 % 0 %", "\N{EN DASH}"),
        ("warm", "Warning", "100 %", "41.0"),
        ("patchy", "Partly", "25 %", "20.0"),
        ("quiet", "No", "100 %", "20.0"),
        ("empty", "Empty", "\N{EN DASH}", "\N{EN DASH}"),
    ]
    store.hold(3, 30, "warm")
    assert month_page(store, 11, ["quiet"]).tables["bins"][0][2] == "Silent at the end"
    assert "Ended still open" in month_page(store, 10, ["warm"]).text
    assert "Ended still open" not in month_page(store, 11, ["warm"]).text
    before = month_page(store, 9)
    assert {row[2] for row in before.tables["bins"]} == {"Not watched"}
    assert "None is on record, but the grain was not watched" in before.text


def test_among_many_bins_only_those_with_trouble_come_first_and_get_pictures(paper_site):
    names = [f"b{number}" for number in range(13)]
    store = Storage(paper_site, bins=names)
    store.wait(28)
    for _ in range(2):
        for number, name in enumerate(names):
            store.read(42 if name == "b3" else number, name)
        store.wait(1)
    page = month_page(store, 11)
    assert [row[0] for row in page.tables["bins"] if row] == ["b3", *names[:3:-1], *names[2::-1]]
    anchors = [attrs["id"] for tag, attrs in page.elements if tag == "h2" and attrs]
    assert anchors == ["alerts", "bin-b3", "calm"]


def test_a_renamed_sensor_and_a_new_sweep_period_are_no_faults(paper_site):
    store = Storage(paper_site, 12 * HOUR_S)
    store.wait(20)
    store.load()
    store.hold(8, lambda day: 20 + day / 10)
    layout = paper_site.folder / "north.csv"
    layout.write_text(layout.read_text().replace("\nB1,", "\nnew,"))
    paper_site.sections["bin.north"]["sweep_every_s"] = 4 * HOUR_S
    store.reload()
    for _ in range(6):
        store.sweep(new=21.0)
        store.wait(1 / 6)
    page = lot_page(store)
    assert {tuple(row[1:3]) for row in page.tables["months"]} == {("100 %", "100 %")}
    assert "the limit was 40 °C and a sweep was due every 4 h" in page.text


def test_later_changes_of_the_layout_and_the_limit_rewrite_no_record(paper_site):
    store = Storage(paper_site, 12 * HOUR_S)
    store.load(level_m=1)
    store.hold(3, [10, 33, 20])
    store.hold(1, [10, 20, 20])
    paper_site.sections["bin.north"]["limit_c"] = 30
    store.reload()
    store.hold(1, [10, 20, 20])
    store.enter(Close(lot="one"))
    store.wait(40)
    before = lot_page(store).tables["months"]
    layout = paper_site.folder / "north.csv"
    layout.write_text(layout.read_text().replace(",2.0,", ",0.8,"))
    store.reload()
    store.hold(2)
    assert lot_page(store).tables["months"] == before and "33.0" in before[0]
    assert "over its limit" not in month_page(store, 10).text


def test_the_commands_keep_labels_as_text_and_secrets_out(paper_site, cli, tmp_path):
    label, out = "北仓 </style><b>=1+1 a/#", tmp_path / "report.html"
    paper_site.top |= {"label": label, "allow_simulated_models": True}
    paper_site.sections["mqtt"]["url"] = "mqtt://keeper:hunter2@127.0.0.1:1"
    store = Storage(paper_site, label=label)
    store.load(lot=label, keeper=label, note=label)
    store.hold(2)
    for arguments in (("lot", label), ("month", "2024-10"), ("month", "--bin", "north")):
        out.unlink(missing_ok=True)
        assert cli("report", *arguments, "--out", out, "--config", store.config.path).status == 0
        html = out.read_text("utf-8")
        page = Page(html)
        assert f"{label} (north)" in page.text and "Simulated." in page.text
        assert html.count("</style>") == 1 and "<b>=" not in html
        assert not re.search("hunter2|<script|http|src=", html)


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        (("lot", "onne"), "Did you mean 'one'?"),
        (("month", "October"), "Write it as 2026-11"),
        (("month", "2024-13"), "Write it as 2026-11"),
        (("month", "9999-12"), "no record of such a month"),
        (("month", "0000-01"), "no record of such a month"),
        (("month", "--bin", "nort"), "Did you mean 'north'?"),
    ],
)
def test_bad_input_names_its_cure_and_writes_nothing(paper_site, cli, tmp_path, arguments, words):
    (store := Storage(paper_site)).load()
    out = tmp_path / "report.html"
    status, _, err = cli("report", *arguments, "--out", out, "--config", store.config.path)
    assert (status, words in err, out.exists()) == (2, True, False)


def test_a_file_is_replaced_only_when_asked(paper_site, cli, tmp_path):
    (store := Storage(paper_site)).load()
    (out := tmp_path / "report.html").write_text("mine")
    command = "report", "lot", "one", "--out", out, "--config", store.config.path
    assert (cli(*command).status, out.read_text()) == (2, "mine")
    assert cli(*command, "--force").status == 0
    assert "says nothing of its temperature" in out.read_text("utf-8")


@pytest.mark.parametrize("options", [(), ("--json",)])
def test_a_replays_report_has_the_logs_figures(cli, tmp_path, options):
    replayer, out = Replayer(cli, tmp_path), tmp_path / "replay.html"
    replayer.hang("<b>粮", "B")
    warming = [None if 30 <= n < 40 else 20 + n / 10 for n in range(230)]  # from 10 March
    columns = {"<b>粮": warming, "B": [each and each - 2 for each in warming]}
    text = log_text(3 * HOUR_S, **columns, fan=[int(n < 8) for n in range(230)])
    assert replayer.run(text, "--report", out, *options).status == 0
    page = Page(out.read_text("utf-8"))
    march = [each for each in warming[: 22 * 8] if each]
    figures = [f"{each:.1f}" for each in (18, np.mean(march) - 1, max(march))]
    assert page.tables["months"][0][3:10] == ["176", *figures, "<b>粮", "\N{EN DASH}", "24.0"]
    assert "2025-03-13 15:00 to 2025-03-15 00:00" in page.text and len(page.strokes("mean")) == 2
    assert "Too hot Warning" in page.text and "Storage life:" in page.text
    status, _, err = replayer.run(None, "--report", out)
    assert (status, "exists" in err) == (2, True)


@pytest.mark.parametrize("days", [0.01, 0.3, 2, 14, 31, 99, 400, 1825, 7000])
def test_an_axis_of_any_length_has_a_few_distinct_dates(days):
    span = MIDNIGHT_S + 77, MIDNIGHT_S + days * DAY_S
    words = [each for _, each in time_ticks(span, ZoneInfo("Europe/Berlin"))]
    assert 2 <= len(set(words)) == len(words) <= 9


def test_warmer_shades_are_darker_in_grey():
    colours = np.array([list(bytes.fromhex(each[1:])) for each in SHADES])
    assert (np.diff(colours @ [0.299, 0.587, 0.114]) < -15).all()
