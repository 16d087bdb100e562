"""Tables as people save them give the clean file's result."""

import gzip

import numpy as np
import openpyxl
import pytest
from msgspec.structs import replace

from granaryd.daemon.errors import InputError
from granaryd.daemon.files.layout import read_layout
from granaryd.daemon.files.sniff_file import Circuit, read_sniff

LAYOUT = "sensor,x_m,y_m,depth_m,source\n东1,1.5,-2,0.25,c:0\n12,3,4,5.125,c:1\n"
SNIFF = (
    "t_s,phase,a_kohm,b_kohm\n0,baseline,40,10\n1,baseline,40.5,10\n2,sample,30,9\n"
    "3,sample,20,8\n4,sample,15,7\n5,sample,10,6\n6,purge,12,7\n"
)
FORMS = {
    "bom and crlf": lambda text: "\ufeff" + text.replace("\n", "\r\n"),
    "semicolons": lambda text: text.replace(",", ";").replace(".", ","),
    "tabs": lambda text: text.replace(",", "\t"),
    "spaces": lambda text: text.replace(",", " , "),
    "title": lambda text: "North bin, 2026\n\n" + text,
    "empty rows": lambda text: text.replace("\n", "\n,,,\n\n"),
    "trailing commas": lambda text: text.replace("\n", ",,\n"),
    "headings": lambda text: text.replace("depth_m", "Depth (m)").replace("a_kohm", "A kOhm"),
}


def layout_of(path):
    return {name: replace(sensor, line=0) for name, sensor in read_layout(path).items()}


def sniff_of(path):
    sniff = read_sniff(path)
    curves = [
        (each.times_s.tolist(), each.kohm.tolist()) for each in (sniff.baseline, sniff.sample)
    ]
    return sniff.channels, curves


def saved(folder, text, name="table.csv"):
    (folder / name).write_bytes(text.encode())
    return folder / name


@pytest.fixture(params=[(LAYOUT, layout_of), (SNIFF, sniff_of)], ids=["layout", "sniff"])
def reader(request, tmp_path):
    text, read = request.param
    return text, read, read(saved(tmp_path, text))


def test_the_clean_files(tmp_path):
    layout = read_layout(saved(tmp_path, LAYOUT))
    assert [(name, each.y_m, each.depth_m, each.source) for name, each in layout.items()] == [
        ("东1", -2, 0.25, "c:0"),
        ("12", 4, 5.125, "c:1"),
    ]
    channels, (baseline, sample) = sniff_of(saved(tmp_path, SNIFF))
    assert (channels, baseline) == (("a", "b"), ([0, 1], [[40, 10], [40.5, 10]]))
    assert sample[0] == [2, 3, 4, 5]


@pytest.mark.parametrize("form", FORMS)
def test_text_forms(tmp_path, reader, form):
    text, read, clean = reader
    assert read(saved(tmp_path, FORMS[form](text))) == clean


def test_rows_in_any_order(tmp_path, reader):
    text, read, clean = reader
    header, *rows = text.splitlines()
    assert read(saved(tmp_path, "\n".join([header, *reversed(rows)]))) == clean


def test_gzip(tmp_path, reader):
    text, read, clean = reader
    (path := tmp_path / "table.csv.gz").write_bytes(gzip.compress(text.encode()))
    assert read(path) == clean


def test_a_workbook_with_a_cover_sheet(tmp_path, reader):
    text, read, clean = reader
    book = openpyxl.Workbook()
    book.active.append(["Notes"])
    sheet = book.create_sheet()
    for row in text.splitlines():
        sheet.append([float(c) if c[0] in "-0123456789" else c for c in row.split(",")])
    book.save(tmp_path / "table.xlsx")
    assert read(tmp_path / "table.xlsx") == clean


@pytest.mark.parametrize(
    ("name", "words"), [("a.csv", "as UTF-8"), ("a.csv.gz", "Copy it"), ("a.xlsx", "as xlsx")]
)
def test_unreadable_bytes(tmp_path, name, words):
    (tmp_path / name).write_bytes(LAYOUT.encode("gbk"))
    with pytest.raises(InputError, match=words):
        read_layout(tmp_path / name)


def test_a_comma_that_may_mean_thousands_is_not_guessed(tmp_path):
    with pytest.raises(InputError, match="line 2, a_kohm: '1,234' is ambiguous"):
        read_sniff(saved(tmp_path, SNIFF.replace("40,", '"1,234",')))


def test_a_point_among_decimal_commas_is_not_guessed(tmp_path):
    with pytest.raises(InputError, match=r"line 2, a_kohm: '1\.234' is ambiguous"):
        read_sniff(saved(tmp_path, FORMS["semicolons"](SNIFF).replace("40;", "1.234;")))


def test_volts_need_the_circuit(tmp_path):
    rows = "".join(f"{n},{'sample' if n else 'baseline'},{1 + 1.5 * bool(n)}\n" for n in range(5))
    path = saved(tmp_path, "t_s,phase,a_v\n" + rows)
    with pytest.raises(InputError, match="--supply-v"):
        read_sniff(path)
    sniff = read_sniff(path, Circuit(5, 10))
    np.testing.assert_allclose([sniff.baseline.kohm[0], sniff.sample.kohm[0]], [[40], [10]])


@pytest.mark.parametrize(
    ("right", "wrong", "words"),
    [
        ("3,sample", "3,smaple", "line 5, phase: unknown phase 'smaple'. Did you mean 'sample'"),
        ("4,sample", "4,baseline", "line 6, phase: baseline follows a later phase"),
        ("20,8", "20,x", "line 5, b_kohm: 'x' is not a number"),
        ("20,8", "20,-8", "line 5, b_kohm: a negative resistance"),
        ("baseline", "sample", "column phase: 0 baseline rows"),
        ("t_s", "time", "line 1: no column t_s"),
        ("_kohm", "", "header: no sensor columns"),
        ("a_kohm", "b_kohm", "line 1: two columns b_kohm"),
        ("a_kohm", "z_kohm", "header: the model needs the channels a, c"),
    ],
)
def test_a_mistake_in_a_sniff_exits_2(cli, toy, tmp_path, right, wrong, words):
    path = saved(tmp_path, SNIFF.replace(right, wrong))
    status, _, error = cli("predict", toy.model, path)
    assert status == 2
    assert f"{path}: {words}" in error
