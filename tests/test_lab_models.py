"""`example`, `factors`, `train` and `predict` on a laboratory's tables."""

import csv
import json
from datetime import date, timedelta

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from granaryd.cli.train.regression import WORDS
from granaryd.daemon.files.lab_table import lab_key
from granaryd.daemon.files.table import read_table
from granaryd.daemon.grain.storage_factors import Intake, storage_factors
from granaryd.daemon.quantities import TASKS
from granaryd.training.regression.lab_set import GROUP_KEYS, Columns, read_lab_set
from granaryd.training.regression.trainer import METHODS
from rig.lab import insect_text

INTAKE = Intake(123.4, 41.8, date(2025, 10, 20), 14.5, 16.0)
SAMPLES = (
    "lot,log,layout,depth_m,longitude_deg,latitude_deg,loaded,sampled,initial_moisture_pct,"
    "moisture_pct,initial_ffa_mg_koh_per_100g\n"
    "=north,log.csv,layout.csv,2.1,123.4,41.8,2025-10-20,2025-11-08,14.5,14,16\n"
)


def factors_of(grain_c):
    sampled = INTAKE.loaded + timedelta(len(grain_c) - 1)
    return storage_factors(INTAKE, sampled, 14, np.array(grain_c, float), np.zeros(len(grain_c)))


@pytest.fixture
def samples(tmp_path):
    """20 days in which the sample's layer has a mean of 12 °C, and one sensor gives a code."""
    (tmp_path / "layout.csv").write_text("sensor,x_m,y_m,depth_m\na,0,0,2\nb,5,0,2\nc,0,0,4\n")
    rows = [
        f"{INTAKE.loaded + timedelta(day)} {hour}:00,2,10,14,30"
        for day in range(20)
        for hour in (6, 18)
    ]
    rows[9] = rows[9].replace("10,14", "-127,85")
    (tmp_path / "log.csv").write_text("\n".join(["time,headspace_c,a,b,c", *rows, ""]))
    (tmp_path / "samples.csv").write_text(SAMPLES)
    return tmp_path / "samples.csv"


def test_degree_days_count_what_lies_above_minus_8():
    factors = factors_of([-20] * 15 + [2] * 15)
    assert (factors.grain_degree_days, factors.headspace_degree_days) == (150, 240)
    assert (factors.days, factors.loaded_month, factors.sampled_month) == (29, 10, 11)
    assert factors.grain_10d_c == 2


@given(st.integers(1, 38), st.floats(5, 60))
def test_a_lone_spike_or_a_gap_is_bridged_but_a_lasting_rise_counts(day, rise_k):
    calm = np.full(40, 12.0)
    spike = np.arange(40) == day
    assert factors_of(calm + rise_k * spike) == factors_of(calm)
    assert factors_of(np.where(spike, np.nan, calm)) == factors_of(calm)
    heated = factors_of(calm + rise_k * (spike | np.roll(spike, 1)))
    assert heated.grain_degree_days == pytest.approx(800 + 2 * rise_k)


def test_factors_come_from_the_samples_layer_without_fault_codes(cli, samples):
    out = samples.with_name("out.csv")
    assert cli("factors", samples, "--out", out).status == 0
    (row,) = csv.DictReader(out.read_text("utf-8-sig").splitlines())
    wanted = {"grain_10d_c": "12", "grain_degree_days": "400", "headspace_degree_days": "200"}
    assert row.items() >= (wanted | {"days": "19", "lot": "'=north", "basis": "site"}).items()
    assert cli("factors", samples, "--out", out).status == 2


@pytest.mark.parametrize(
    ("right", "wrong", "words"),
    [
        ("2025-11-08", "2025-12-08", "no reading at 2.1 m from 2025-11-09 to 2025-12-08"),
        ("2025-10-20", "2025-08-20", "no reading at 2.1 m from 2025-08-20 to 2025-10-19"),
        ("2025-11-08", "2025-10-08", "before the loading"),
        ("2025-11-08", "08/11/2025", "--date-order"),
        (",2.1,", ",210,", "no sensor lies near 210 m"),
        (",14,", ",0.14,", "line 2, moisture_pct: 0.14 is impossible"),
    ],
)
def test_a_sample_that_its_log_cannot_serve_is_refused(cli, samples, right, wrong, words):
    samples.write_text(SAMPLES.replace(right, wrong))
    status, _, error = cli("factors", samples, "--out", samples.with_name("out.csv"))
    assert (status, words in error) == (2, True), error


@pytest.mark.parametrize("task", TASKS)
def test_each_example_is_simulated_and_has_its_templates_columns(cli, tmp_path, task):
    assert cli("example", task, tmp_path).status == 0
    group, *inputs, target = (tmp_path / "template.csv").read_text().strip().split(",")
    lab = read_lab_set(tmp_path / "simulated.csv", Columns(inputs, target, [group]))
    assert lab.simulated
    assert (tuple(inputs), target, group in GROUP_KEYS) == (*TASKS[task][:2], True)
    assert set(WORDS[task][2].split()) == set(METHODS[task])


@pytest.mark.parametrize(
    ("task", "every", "words"), [("ffa", 3, "32 kernels"), ("phytosterol", 21, "intercept")]
)
def test_a_few_rows_of_an_example_train_and_report(cli, tmp_path, task, every, words):
    cli("example", task, tmp_path)
    header, *rows = (tmp_path / "simulated.csv").read_text().splitlines(keepends=True)
    few = rows[::every][:23]
    (table := tmp_path / "<b>.csv").write_text("".join([header, *few]))
    status, out, _ = cli("train", task, table, "--out", tmp_path / "m.onnx", "--json")
    card = json.loads(out)
    assert (status, card["basis"], card["score"]["rows"]) == (0, "simulated", len(few))
    assert card["method"] == min(card["methods"], key=lambda each: each["rmse"])["method"]
    report = (tmp_path / "m.report.html").read_text()
    assert (words in report, "<b>" in report, "http" in report) == (True, False, False)


@pytest.mark.parametrize("typed", ["3,861.5", "3.861,5", "3 861,5"])
def test_a_formatted_spreadsheet_gives_the_plain_numbers(tmp_path, typed):
    (path := tmp_path / "t.csv").write_text(f"Temp (°C);Moisture (%)\n{typed};14,5 %\n", "utf-8")
    table = read_table(path, keys := ["temp_c", "moisture_pct"])
    assert [table.numbers(key)[0] for key in keys] == [3861.5, 14.5]


def test_predict_answers_each_row_or_says_why_not(cli, insect_model, tmp_path):
    (table := tmp_path / "new.csv").write_text(
        "Temp (C);days;sugar_pct;moisture_pct\n28;45;2;7,5\n45;45;2;7,5\n28;;2;7,5\n"
    )
    status, out, _ = cli("predict", insect_model, table, "--json")
    good, hot, blank = map(json.loads, out.splitlines())
    assert (status, good["unit"], good["basis"], good["why"]) == (0, "insects_per_kg", "site", None)
    assert good["low"] < 5 * np.exp(45 * 28 / 1000) < good["high"] < 1.3 * good["value"]
    assert (hot["value"], hot["high"], blank["value"]) == (None, None, None)
    assert "temp_c is 45, outside the model's range" in hot["why"]
    assert "days is missing" in blank["why"]


def test_a_mix_of_inputs_that_was_never_met_gets_no_value(cli, tmp_path):
    """Warm lots were all damp, so a warm and dry one lies far from every row."""
    rows = [f"{n},{n % 5},{20 + n / 3},{6 + n / 10},{n + n % 5}" for n in range(30)]
    (table := tmp_path / "t.csv").write_text("\n".join(["sack,days,t,w,count", *rows]))
    columns = "--inputs", "T,w", "--target", "count", "--group", "sack"
    cli("train", "insects", table, "--out", out := tmp_path / "m.onnx", *columns)
    table.write_text("t,w\n29,8.7\n29,6\n")
    met, strange = cli("predict", out, table).out.splitlines()
    assert (" count (90 %: " in met, "no such mix" in strange) == (True, True)


def test_a_slip_in_an_input_is_left_out_and_one_in_a_result_is_named(cli, tmp_path):
    rows = insect_text().replace("insects_per_kg", "Insects/kg").splitlines()
    rows[3] = rows[3].replace("lot0,40,", "lot0,400,")
    rows[7] = rows[7].rpartition(",")[0] + ",95"
    (table := tmp_path / "t.csv").write_text("\n".join(rows))
    _, out, error = cli("train", "insects", table, "--out", tmp_path / "m.onnx", "--json")
    assert json.loads(out)["inputs"][0]["high"] == 84
    assert "Line 4 is left out: its days of 400" in error
    assert "Line 8 has 95 where about" in error


@pytest.mark.parametrize(
    ("heading", "key"),
    [
        ("Initial FFA (mg KOH/100 g)", "initial_ffa_mg_koh_per_100g"),
        ("Temperature (℃)", "temp_c"),
        ("Longitude (°)", "longitude_deg"),
        ("Temperature (°F)", "temperature_f"),
        ("Sterols (mg/kg)", "sterols_mg/kg"),
    ],
)
def test_a_heading_may_spell_its_unit_freely_but_not_change_it(heading, key):
    assert lab_key(heading) == key


def test_training_repeats_from_its_seed_and_exports_the_method_named(cli, insect_model, tmp_path):
    (table := tmp_path / "t.csv").write_text(insect_text() + "lot9,10,2,7,25,\n")
    _, _, error = cli("train", "insects", table, "--out", out := tmp_path / "m.onnx")
    assert "left out: 32" in error
    assert out.read_bytes() == insect_model.read_bytes()
    card = json.loads(cli("train", "insects", table, "--out", out, "--method", "mlr", "--json").out)
    assert (card["method"], card["score"]["rmse"]) == ("mlr", card["methods"][0]["rmse"])


@pytest.mark.parametrize(
    ("change", "words"),
    [
        (lambda text: "\n".join(text.splitlines()[:13]), "Add 8 or more"),
        (lambda text: text.replace("sugar_pct", "sugar"), "no column sugar_pct. Add it"),
        (lambda text: text.replace("lot,", "sack,"), "no column lot. Add one"),
        (lambda text: text.replace("\nlot", "\nA,").replace("lot,", "lot,x,"), "too few groups: 1"),
        (lambda text: text.replace("lot1,0,", "Mean,0,"), "line 7, lot: 'mean' is no sample"),
        (lambda text: text.replace("lot0,0,", "lot0,,"), "line 2, days: no number"),
        (lambda text: text.replace("lot0,0,", "lot0,-3,"), "line 2, days: -3 is impossible"),
    ],
)
def test_a_table_that_cannot_be_trained_on_is_told_what_to_add(cli, tmp_path, change, words):
    (table := tmp_path / "t.csv").write_text(change(insect_text()))
    status, _, error = cli("train", "insects", table, "--out", tmp_path / "m.onnx")
    assert (status, words in error) == (2, True), error
    assert not (tmp_path / "m.onnx").exists()
