"""What only the user can settle about a table, and the rows and signs round its numbers."""

import json
import math
from datetime import UTC

import openpyxl
import pytest

from granaryd.daemon.errors import InputError
from granaryd.daemon.files.hints import Hint, Hints
from granaryd.daemon.files.layout import read_layout
from granaryd.daemon.files.results_file import read_results
from granaryd.daemon.files.table import as_text, read_table
from rig.replaying import Replayer
from rig.storage import hang_cables
from rig.workbooks import write_workbook

NAMES = ["=1+1", "<b>", "a/#", "东1", "-2", "@home", "'=x", "'tis"]
SAMPLES = "lot,days,sugar_pct,moisture_pct,temp_c\n东仓,40,2,7.5,27.125\n"


@pytest.fixture
def table(tmp_path):
    def read(text, **options):
        (path := tmp_path / "t.csv").write_text(text, "utf-8")
        given = tuple(Hint(option, "", value) for option, value in options.items())
        return read_table(path, ["name", "depth_m"], hints=Hints(given, has_options=True))

    return read


@pytest.fixture
def predict(cli, insect_model):
    def run(path, *options):
        status, out, error = cli("predict", insect_model, path, "--json", *options)
        return [json.loads(line)["value"] for line in out.splitlines()] if status == 0 else error

    return run


@pytest.mark.parametrize(
    ("cell", "value"),
    [
        *(("1.5 m", 1.5), ("1,5 metres", 1.5), ("(2.25)", -2.25), ("2.25-", -2.25), ("'-3", -3)),
        *(("1,234.5", 1234.5), ("1.234,5", 1234.5), ("1 234", 1234), ("1'234.5", 1234.5)),
        *(("1,234,567", 1234567), ("0,125", 0.125), ("\uff11.\uff15", 1.5), ("\u22122", -2)),
    ],
)
def test_spellings_of_a_number(table, cell, value):
    assert table(f"name\tdepth_m\na\t{cell}\n").numbers("depth_m").tolist() == [value]


@pytest.mark.parametrize("cell", ["150 cm", "15 mm", "<0.5", "1-2", "1,2,3", "about 2", "2*"])
def test_what_is_no_number_in_this_unit(table, cell):
    with pytest.raises(InputError, match=r"line 2, depth_m: .* is not a number"):
        table(f"name\tdepth_m\na\t{cell}\n").numbers("depth_m")


@pytest.mark.parametrize(
    "rows", ["a;1.234\nb;7", "a;1.234\n0,5;7", "a;1,234\nb;0.5", "a\t1.234", 'a,"1,234"\nb,0.5']
)
def test_a_mark_that_may_be_for_thousands_is_settled_by_an_option(table, rows):
    text = f"name{rows[1]}depth_m\n{rows}\n"
    with pytest.raises(InputError, match=r"line 2, depth_m: .* Give --decimal point or comma"):
        table(text).numbers("depth_m")
    values = [table(text, decimal=mark).numbers("depth_m")[0] for mark in ("point", "comma")]
    assert values == ([1.234, 1234] if "1.234" in rows else [1234, 1.234])


@pytest.mark.parametrize("rows", ["a;1.234\nb;0.5", "a;1,234\nb;7", "a\t1,234\nb\t0,5"])
def test_other_numbers_show_the_decimal_mark(table, rows):
    assert table(f"name{rows[1]}depth_m\n{rows}\n").numbers("depth_m")[0] == 1.234


@pytest.mark.parametrize(
    "text",
    [
        "name,depth_m\n,m\na,1\nb,2\n",
        "Name,Depth\n,(m)\na,1\nb,2\n",
        "name,depth_m\na,1\nb,2\nTotal:,3\n平均,1.5\nMax,2.0\n",
        "name,depth_m\na,1\nb,2\n---,---\n\nChecked by Li\n",
        "\ufeffname,depth_m\na,1\n\ufeffname,depth_m\nb\xa0,2\n",
    ],
)
def test_units_totals_notes_and_repeated_headers_are_no_records(table, text):
    read = table(text)
    assert (read.texts("name"), read.numbers("depth_m").tolist()) == (["a", "b"], [1, 2])


def test_records_that_look_like_a_footer_are_kept(table):
    assert table("name,depth_m\nMax,1\nMax,2\n").texts("name") == ["Max", "Max"]
    assert table("name,depth_m,day\na,1,\nMax,2,2026-01-31\n").texts("name") == ["a", "Max"]
    assert table("name,depth_m\na,1\nb,2\nMax,3\n").texts("name") == ["a", "b", "Max"]
    assert table("name,depth_m\na,1\n\nA2,\n").texts("name") == ["a", "A2"]
    assert math.isnan(table("name,depth_m\na,1\nb\n").numbers("depth_m", required=False)[1])


def test_a_sensor_or_a_lot_called_max_is_never_dropped(tmp_path):
    (path := tmp_path / "t.csv").write_text(
        "sensor,x_m,y_m,depth_m\nA,0,0,1\nMax,0,0,1\nTotal,0,0,2"
    )
    assert list(read_layout(path, needs_source=False)) == ["A", "Max"]
    path.write_text("lot,sampled,insects_per_kg\nA,20260131,40\nMax,20260131,40\nTotal,,80")
    assert [each.lot for each in read_results(path, UTC, None).results] == ["A", "Max"]


def test_names_and_remarks_say_nothing_of_the_decimal_mark(table):
    assert table("name;depth_m\n2026.1;1,234\n").numbers("depth_m")[0] == 1.234
    with pytest.raises(InputError, match="--decimal"):
        table('name,depth_m,remark\na,"1,200","2,5 kg taken"\n').numbers("depth_m")


def test_titles_that_name_the_sensors_are_not_the_header(cli, tmp_path):
    text = "Date,2026-01-31\nSensors,A,B\ntime,B,A\n2026-01-31 10:00,20,30\n"
    assert Replayer(cli, tmp_path).payloads("sweep", text)[0]["temps_c"] == {"A": 30, "B": 20}


@pytest.mark.parametrize(
    ("header", "words"),
    [
        ("time,Grain (°F),\n,A,B", "in Fahrenheit"),
        (",A,B\ntime,F,F", "in Fahrenheit"),
        ("time,Humidity (%),Grain\n,A,B", "in %"),
        ("time,Cable,Ambient\n,A,(%RH)", "in %"),
        ("time,T1,T2\n2026-01-31 09:00,A,B", "no column"),
    ],
)
def test_two_rows_that_are_no_header_of_temperatures(cli, tmp_path, header, words):
    status, _, err = Replayer(cli, tmp_path).run(f"{header}\n2026-01-31 10:00,60,61\n")
    assert status == 2 and words in err


def test_a_mass_is_no_share_of_a_mass(table):
    assert table("name,depth_m,insects_per_kg\na,1,2 /kg\n").numbers("insects_per_kg")[0] == 2
    with pytest.raises(InputError, match="is not a number"):
        table("name,depth_m,sterols_mg_per_g\na,1,2 g\n").numbers("sterols_mg_per_g")


def test_a_row_of_units_is_checked(table):
    with pytest.raises(InputError, match="column depth_m: in another unit, 'cm'"):
        table("name,depth_m,x_m\n,cm,m\na,150,1\n").numbers("depth_m")


def test_guarded_names_come_back_as_they_were(cli, tmp_path):
    replay, guarded = Replayer(cli, tmp_path), list(map(as_text, NAMES))
    replay.hang(*guarded)
    log = f"\ufefftime,{','.join(guarded)}\n2025-06-01T06:00:00+08:00,1,2,3,4,5,6,7,8\n"
    (sweep,) = replay.payloads("sweep", log)
    assert sweep["temps_c"] == {name: number for number, name in enumerate(NAMES, 1)}
    rows = [["time", *NAMES[:6]], ["2025-06-01T06:00:00+08:00", 1, 2, 3, 4, 5, 6]]
    replay.log = write_workbook(tmp_path / "log.xlsx", log=rows)
    (other,) = replay.payloads("sweep", None)
    assert other["temps_c"] == sweep["temps_c"] | dict.fromkeys(NAMES[6:])
    assert other["time"] == sweep["time"] == "2025-05-31T22:00:00.000Z"
    replay.layout.write_text("lot,sampled,ffa,note\n'=1+1,2026-01-31,20,'-5 °C\n", "utf-8-sig")
    (result,) = read_results(replay.layout, UTC, None).results
    assert (result.lot, result.note) == ("=1+1", "-5 °C")


@pytest.mark.parametrize("encoding", ["gbk", "utf-16"])
def test_an_encoding_is_asked_for_and_never_guessed(predict, tmp_path, encoding):
    (clean := tmp_path / "clean.csv").write_text(SAMPLES, "utf-8")
    (path := tmp_path / "t.csv").write_text(SAMPLES, encoding)
    assert "not UTF-8 text. Give --encoding gbk or cp1252 or utf-16, or save" in predict(path)
    assert predict(path, "--encoding", encoding) == predict(clean) != [None]
    assert "not utf-32 text" in predict(path, "--encoding=utf-32")
    assert "'rot13' is no encoding" in predict(path, "--encoding=rot13")


def test_a_log_and_its_layout_each_have_their_own_encoding(cli, tmp_path):
    replay = Replayer(cli, tmp_path)
    replay.layout.write_text("sensor,x_m,y_m,depth_m\nSüd,0,0,1\n", "cp1252")
    replay.log.write_text("time\tSüd\n2025-01-01\t20,5\n", "utf-16")
    assert "Give --encoding layout.csv=gbk or" in replay.run(None, "--encoding=utf-16").err
    (sweep,) = replay.payloads("sweep", None, "--encoding=utf-16", "--encoding=lay*=cp1252")
    assert sweep["temps_c"] == {"Süd": 20.5}
    with pytest.raises(InputError, match=r"line 2: not UTF-8 text\. Save it as UTF-8"):
        read_layout(replay.layout)


def test_a_sheet_is_asked_for_if_several_fit(predict, tmp_path):
    header = SAMPLES.splitlines()[0].split(",")
    early, late = ([header, ["a", days, 2, 7.5, 27.125]] for days in (20, 40))
    path = write_workbook(tmp_path / "t.xlsx", Blank=[], Template=[header], May=early, June=late)
    (clean := tmp_path / "clean.csv").write_text(SAMPLES, "utf-8")
    assert "the sheets May, June each hold a table. Give --sheet May or June" in predict(path)
    assert predict(path, "--sheet=june", "--decimal=comma") == predict(clean)
    assert "no sheet 'July'. Use one of: Blank, Template" in predict(path, "--sheet=July")
    book = openpyxl.load_workbook(path)
    book["May"].sheet_state = "hidden"
    book.save(path)
    assert predict(path) == predict(clean)


def test_a_workbook_gives_the_percentages_that_it_shows(cli, tmp_path):
    rows = [[], [None, "time", "A", "ambient_rh_pct"]]
    rows += [[None, f"2025-01-0{day}", 20, share] for day, share in enumerate((0.555, 1, 0.5), 1)]
    book = openpyxl.load_workbook(path := write_workbook(tmp_path / "t.xlsx", log=rows))
    for place, number_format in {"D3": "0.0%", "D4": "0%", "D5": '0.0"%"'}.items():
        book["log"][place].number_format = number_format
    book.save(path)
    table = read_table(path, ["time"])
    assert (table.lines, table.numbers("ambient_rh_pct").tolist()) == ([3, 4, 5], [55.5, 100, 0.5])
    (replay := Replayer(cli, tmp_path)).log = path
    assert [each["ambient_rh_pct"] for each in replay.payloads("sweep", None)] == [55.5, 100, 0.5]


@pytest.mark.parametrize(
    "command",
    [
        *(f"train {task} T --out m.onnx" for task in ("mould", "ffa", "phytosterol", "insects")),
        *("factors T --out f.csv", "mill plan T", "predict MOULD T"),
    ],
)
def test_each_command_hands_its_options_to_the_reader(cli, toy, tmp_path, monkeypatch, command):
    monkeypatch.chdir(tmp_path)
    write_workbook(tmp_path / "t.xlsx", Only=[])
    arguments = [{"T": "t.xlsx", "MOULD": toy.model}.get(each, each) for each in command.split()]
    status, _, error = cli(*arguments, "--sheet=Other")
    assert (status, "t.xlsx: --sheet: no sheet 'Other'" in error) == (2, True)


def test_lab_import_takes_the_options(cli, paper_site, tmp_path):
    hang_cables(paper_site, "north")
    config = "--config", paper_site.write()
    load = "--bin=north", "--crop=paddy", "--moisture=14", "--at=2025-10-01"
    load += ("--harvested=2025-09-20",)
    assert cli("lot", "load", "稻谷", *load, *config).status == 0
    (path := tmp_path / "t.csv").write_text("lot;sampled;insects\n稻谷;2025-11-13;1.250\n", "gbk")
    assert cli("lab", "import", path, "--encoding=gbk", "--decimal=comma", *config).status == 0
    assert json.loads(cli("lab", "list", "--json", *config).out)["insects_per_kg"] == 1250
