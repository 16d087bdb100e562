"""`lot` and `lab` with no daemon, their tables, and site models that are trained on those."""

import csv
import json
import os
import tempfile
from datetime import UTC, datetime
from pathlib import Path

import numpy as np
import pytest

from granaryd.daemon.grain.moisture import equilibrium_pct
from granaryd.daemon.grain.phytosterol import published_sterols_mg_per_g
from granaryd.daemon.lots.deeds import Close, Result, TopUp
from granaryd.daemon.model_shelf import Shelf
from granaryd.sim.lab_tables import phytosterol_table
from rig.old_formats import downgrade
from rig.programs import granaryd
from rig.storage import CROPS, DAY_S, Storage, hang_cables

LOAD = ("--bin", "north", "--crop", "Rice", "--harvested", "2025-09-20", "--moisture", 14)
TABLE = (
    "lot,sampled,depth_m,moisture_pct,ffa_mg_koh_per_100g,insects_per_kg\n"
    "稻谷-1,2025-11-13,0.5,13.9,18.4,\n稻谷-1,2026-04-02,,13.5,19.75,2\n"
)


@pytest.fixture
def run(paper_site, cli):
    """With a lot loaded. Gives the output of a command that must succeed."""
    paper_site.top["timezone"] = "Asia/Shanghai"
    for name in ("north", "south"):
        hang_cables(paper_site, name)

    def run(*arguments, status=0):
        outcome = cli(*arguments, "--config", paper_site.write())
        assert outcome.status == status, outcome.err
        return outcome.err if status else outcome.out

    run("lot", "load", "稻谷-1", *LOAD, "--mass", 500, "--at", "2025-10-01 08:30", "--by", "Li")
    return run


def objects(text):
    return [json.loads(line) for line in text.splitlines()]


def test_the_record_keeps_each_change_with_its_author(run):
    run("lab", "add", "稻谷-1", "--sampled", "13 Nov 2025", "--ffa", 81.4, "--depth", 1)
    run("lab", "correct", 2, "--ffa", 18.4, "--remove", "depth", "--note", "swapped digits")
    run("lot", "top-up", "稻谷-1", *LOAD[4:], "--mass", 40, "--level", 0, "--at", "2025-10-09")
    run("lot", "move", "稻谷-1", "--to", "south", "--at", "2026-01-05")
    run("lot", "note", "稻谷-1", "--note", "=1+1 <b>")
    run("lot", "withdraw", 6)
    (result,) = objects(run("lab", "list", "--json"))
    assert (result["ffa_mg_koh_per_100g"], result["at"]) == (18.4, "2025-11-13T04:00:00.000Z")
    assert "depth_m" not in result
    record = objects(run("lot", "show", "稻谷-1", "--json"))
    kinds = ["load", "result", "correct", "top-up", "move", "note", "withdraw"]
    assert [each["deed"] for each in record] == kinds
    assert (record[0]["by"], record[0]["crop"], record[1]["ffa_mg_koh_per_100g"]) == (
        "Li",
        "paddy",
        81.4,
    )
    shown = run("lot", "show", "稻谷-1")
    assert all(each in shown for each in ("result (corrected)", "note (withdrawn)", "=1+1 <b>"))
    (lot,) = objects(run("lot", "list", "--json"))
    assert (lot["bin"], lot["mass_t"], lot["loaded"]) == ("south", 540, "2025-10-01")
    run("lot", "close", "稻谷-1")
    assert "No lot is in store" in run("lot", "list")
    assert "稻谷-1" in run("lot", "list", "--all")


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        (("lot", "load", "two", *LOAD), "north holds lot '稻谷-1'"),
        (("lab", "add", "稻谷-1", "--ffa", "nan"), "not a valid number"),
        (("lab", "add", "稻谷-1", "--ffa", 20, "--sampled", "01/02/2026"), "day or the month"),
        (("lab", "add", "稻谷-1", "--ffa", 20, "--sampled", "soon"), "not a date"),
        (("lab", "correct", 1), "Give the right value"),
        (("lot", "correct", 1, "--remove", "moisture"), "age and moisture"),
        (("lot", "show", "two"), "no lot 'two'"),
        (("fumigation", "start", "nort"), "Did you mean 'north'"),
        (("fumigation", "end", "north"), "not under fumigation"),
        (("forecast",), "no daemon is running"),
    ],
)
def test_bad_input_is_named(run, arguments, words):
    assert words in run(*arguments, status=2)


@pytest.mark.parametrize(
    "text",
    [
        TABLE,
        "\ufeffResults 2026\r\n\r\n"
        "Lot;Date;Depth (m);Moisture %;FFA (mg KOH/100 g);Insects per kg;Who\r\n"
        "稻谷-1;02.04.2026;;13,5;19,75;2;Li\r\n稻谷-1;13.11.2025;0,5;13,9;18,4;n/a;Li\r\n稻谷-1;;;;;;\r\n",
    ],
)
def test_a_table_is_imported_once_however_it_was_saved(run, tmp_path, text):
    (table := tmp_path / "results.csv").write_text(text, "utf-8")
    assert "Entered 2 results" in run("lab", "import", table)
    first, second = objects(run("lab", "list", "--json"))
    assert (first["depth_m"], first["ffa_mg_koh_per_100g"], second["insects_per_kg"]) == (
        0.5,
        18.4,
        2,
    )
    assert second["at"] == "2026-04-02T04:00:00.000Z"
    run("lab", "correct", first["number"], "--ffa", 18)
    assert "Entered 0 results" in run("lab", "import", table)
    table.write_text(TABLE.replace("19.75", "19.5"), "utf-8")
    assert f"withdraw {second['number']}" in run("lab", "import", table)


def test_a_column_in_another_unit_is_not_dropped(run, tmp_path):
    (table := tmp_path / "results.csv").write_text(TABLE.replace("depth_m", "Depth (cm)"), "utf-8")
    assert "depth_cm would be lost" in run("lab", "import", table, status=2)


def test_likely_slips_are_pointed_out(run):
    assert "NO GRAIN IS WATCHED" in run("lot", "level", "稻谷-1", "--level", 30)
    assert "3 of the 9 sensors" in run("lot", "correct", 2, "--level", 3)
    said = run("lot", "correct", 1, "--variety", "Indika", "--moisture", 15, "--ffa", 18)
    assert ("limits are 25 and 35" in said, "safe moisture" in said) == (True, True)
    said = run("lab", "add", "稻谷-1", "--ffa", 189, "--depth", 50)
    assert ("before it was 18" in said, "Check the depth" in said) == (True, True)
    assert "planned to end on" in run("fumigation", "start", "north")
    assert "under fumigation" in run("lot", "move", "稻谷-1", "--to", "south", status=2)


def test_a_bad_row_is_named_and_nothing_is_entered(run, tmp_path):
    (table := tmp_path / "results.csv").write_text(TABLE + "two,2026-04-02,,13,,\n", "utf-8")
    assert "line 4: there is no lot 'two'" in run("lab", "import", table, status=2)
    assert "No result" in run("lab", "list")


@pytest.mark.skipif(os.geteuid(), reason="only root can act for another user")
def test_what_root_enters_leaves_the_store_to_the_service(paper_site):
    hang_cables(paper_site, "north")
    with tempfile.TemporaryDirectory() as state_dir:  # tmp_path is closed to other users
        os.chown(state_dir, 54321, 54321)
        paper_site.top["state_dir"] = state_dir
        outcome = granaryd("fumigation", "start", "north", "--config", paper_site.write())
        assert outcome.returncode == 0, outcome.stderr
        assert {each.stat().st_uid for each in Path(state_dir).glob("store.sqlite*")} == {54321}


def test_a_store_of_format_2_opens_whole(paper_site):
    store = Storage(paper_site)
    store.hold(3, 42)
    before = store.store.stream, store.store.outbox(0, 99), store.monitor.open_alerts()
    downgrade(store.config.state_dir, 2)
    assert store.restart() == []
    assert (store.store.stream, store.store.outbox(0, 99), store.monitor.open_alerts()) == before


def true_ffa(first_mg, temp_c, days):
    return first_mg + days * temp_c / 400


@pytest.mark.trial
def test_an_export_trains_a_model_that_takes_over_within_its_range(paper_site, cli, tmp_path):
    paper_site.top |= {"latitude_deg": 1.0, "longitude_deg": 104.0}
    store = Storage(paper_site, step_s=10 * DAY_S, air=("headspace_c",))
    store.wall_offset_s -= 1000 * DAY_S

    def keep(name, temp_c, first_mg, months):
        store.load("paddy", lot=name, ffa_mg_koh_per_100g=first_mg)
        for month in range(1, months + 1):
            store.hold(30, temp_c, headspace_c=temp_c)
            store.read(temp_c, headspace_c=temp_c)
            store.enter(
                Result(lot=name, ffa_mg_koh_per_100g=true_ffa(first_mg, temp_c, 30 * month))
            )

    for number, temp_c in enumerate((18.0, 26.0, 20.0, 24.0, 22.0, 19.0)):
        keep(f"={number}", temp_c, 15 + number % 3, 4)
        store.enter(Close(lot=f"={number}"))
    config, table, model = ("--config", paper_site.write()), tmp_path / "t.csv", tmp_path / "m.onnx"
    assert "30 rows of 6 lots" in cli("lab", "export", "ffa", "--out", table, *config).out
    rows = list(csv.DictReader(table.read_text("utf-8-sig").splitlines()))
    assert (rows[1]["lot"], rows[1]["days"], rows[1]["grain_degree_days"]) == ("'=0", "30", "806")
    assert rows[0]["sampled"] == f"{datetime.fromtimestamp(store.wall_offset_s, UTC):%F}"
    inputs = "--inputs", "days,grain_degree_days,initial_ffa_mg_koh_per_100g,headspace_10d_c"
    assert cli("train", "ffa", table, "--method", "mlr", *inputs, "--out", model).status == 0
    assert cli("model", "install", model, *config).status == 0
    store.reload()
    keep("new", 21.0, 16, 0)
    store.hold(50, 21.0, headspace_c=21.0)
    store.read(21.0, headspace_c=21.0)
    found = store.forecast("ffa")
    assert (found["basis"], found["why"]) == ("site", None)
    assert found["value"] == pytest.approx(true_ffa(16, 21, 50), abs=0.1)
    assert [each["basis"] for each in found["outlook"]] == ["site", "literature", "literature"]
    assert sorted(values := [each["value"] for each in [found, *found["outlook"]]]) == values
    store.enter(Result(lot="new", ffa_mg_koh_per_100g=24))
    assert store.forecast("ffa")["value"] == pytest.approx(24, abs=0.3)
    store.hold(100, 21.0, headspace_c=21.0)
    later = store.forecast("ffa")
    assert later["basis"] == "literature"
    assert "shipped one stands in: days is 150" in later["why"]


def test_a_site_model_of_insects_counts_in_its_own_unit(paper_site, insect_model):
    store = Storage(paper_site)
    Shelf(store.config.state_dir).install("insects-cocoa", insect_model.read_bytes())
    store.reload()
    store.load("cocoa", 7.5)
    store.hold(20, 28)
    assert "sugar_pct is missing" in store.forecast("insects")["why"]
    store.enter(Result(lot="one", sugar_pct=2))
    found = store.forecast("insects")
    assert (found["basis"], found["unit"]) == ("site", "insects_per_kg")
    assert found["value"] == pytest.approx(5 * np.exp(20 * 28 / 1000), rel=0.15)
    store.enter(Result(lot="one", insects_per_kg=1))
    assert store.forecast("insects")["value"] == pytest.approx(1, abs=0.05)
    store.enter(TopUp(lot="one", harvested_s=store.now_s, moisture_pct=7, insects_per_kg=80))
    assert store.forecast("insects")["value"] == pytest.approx(80, rel=0.02)


@pytest.mark.trial
def test_a_site_model_of_phytosterols_gives_the_share_that_is_lost(paper_site, cli, tmp_path):
    text = phytosterol_table(0, published_sterols_mg_per_g, 1).replace("simulated", "site")
    (table := tmp_path / "sterols.csv").write_text(text)
    store, model = Storage(paper_site), tmp_path / "sterols.onnx"
    assert cli("train", "phytosterol", table, "--method", "surface", "--out", model).status == 0
    store.load("rapeseed", float(equilibrium_pct(CROPS["rapeseed"].isotherm, 24, 0.8)))
    store.hold(30, 24)
    shipped = store.forecast("phytosterol")
    assert cli("model", "install", model, "--config", paper_site.write()).status == 0
    store.reload()
    found = store.forecast("phytosterol")
    assert (found["basis"], found["unit"]) == ("site", "pct_lost")
    assert found["low"] < found["value"] == pytest.approx(shipped["value"], abs=2)
