"""Real sniffs and temperatures."""

import json
import subprocess

import pytest

from rig.programs import granaryd
from rig.recordings import playback, read_rows

PLAYED = {"sound": "HQ_Wine05-B01", "spoiled": "LQ_Wine02-B01"}  # each label's first bottle


@pytest.mark.long
@pytest.mark.trial
def test_wine_over_the_wire_gets_predicts_verdicts(recordings, site, broker):
    wine = recordings("enose-wine")
    rows = [row for row in read_rows(wine / "index.csv") if row["group"] not in PLAYED.values()]
    rows = rows[::3]  # enough for these two, and quick
    lines = [f"{wine / row['file']},{row['label']},{row['group']}\n" for row in rows]
    (index := site.folder / "index.csv").write_text("file,label,group\n" + "".join(lines))
    granaryd("train", "mould", index, "--out", model := site.folder / "wine.onnx", check=True)
    files = {name: wine / f"{bottle}_R01.csv.gz" for name, bottle in PLAYED.items()}
    for name, file in files.items():  # a nose each, so that both play at once
        channels, smell = playback(file)
        site.nose(name, channels, {name: smell}, name, name, baseline_s=9, sample_s=80, purge_s=600)
    for name in files:
        granaryd("model", "install", model, "--config", site.write(), "--nose", name, check=True)
    heard = broker.subscribe()
    site.run()
    for name, file in files.items():
        live = heard.wait(f"{name}/prediction/mould", timeout_s=120)
        offline = json.loads(granaryd("predict", model, file, "--json").stdout)
        assert live["value"] == offline["value"] == name
        assert live["probabilities"] == pytest.approx(offline["probabilities"], abs=0.05)
    heard.wait_more("sound/state", 2)
    told = [(each["bin"], each["kind"], each["state"]) for each in heard.events("alert")]
    assert told == [("spoiled", "mould", "raised")]


@pytest.mark.trial
def test_wine_scores_99_pct_leaving_out_one_bottle_at_a_time(recordings, cli, tmp_path):
    index = recordings("enose-wine") / "index.csv"
    _, out, _ = cli("train", "mould", index, "--out", tmp_path / "wine.onnx", "--json")
    score = json.loads(out)["score"]
    assert (score["sniffs"], score["groups"], score["folds"]) == (235, 22, 22)
    assert score["accuracy"] >= 0.99
    errors = {each["method"]: 1 - each["accuracy"] for each in json.loads(out)["methods"]}
    assert 2 * errors["lda-pnn"] <= errors["paper-pnn"] <= 0.07  # a fair baseline, too


def test_depot_readings_arrive_unchanged_and_mbpoll_agrees(recordings, site, broker, need_program):
    need_program("mbpoll", "mbpoll")
    depot = recordings("depot")
    sensors = [row["sensor"] for row in read_rows(depot / "layout.csv")]
    days = [{name: float(row[name]) for name in sensors} for row in read_rows(depot / "log.csv.gz")]
    coldest = min(days, key=lambda day: min(day.values()))
    warmest = max(days, key=lambda day: max(day.values()))
    assert min(coldest.values()) < 0
    served = dict(coldest)
    site.bin("depot", "cables", served)

    command = "mbpoll -m rtu -b 115200 -P none -a 1:25 -t 4:hex -0 -r 0 -c 8 -1 -q"
    polled = subprocess.check_output([*command.split(), site.lines["cables"].link], text=True)
    words = [line.split()[-1][2:] for line in polled.splitlines() if line.startswith("[")]
    tenths = [int.from_bytes(bytes.fromhex(word), signed=True) for word in words]
    assert tenths == [round(10 * temp_c) for temp_c in coldest.values()]

    heard = broker.subscribe()
    site.run()
    for day in (coldest, warmest, *days[::250]):
        served |= day
        sweep = heard.wait_more("depot/sweep", 2)
        assert sweep["temps_c"] == pytest.approx(day, abs=0.0501)
        assert sweep["faults"] == {}
