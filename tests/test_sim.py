import json
import subprocess
import time

import numpy as np
import pytest

from granaryd.sim.gas import Air, SensorArray
from granaryd.sim.grain import Bulk, Pocket
from granaryd.sim.granary import Granary
from granaryd.sim.weather import DAY_S, Weather
from granaryd.training.mould.sniff_set import read_sniff_set
from rig.programs import GRANARYD, Daemon, granaryd


def test_a_pocket_smells_before_it_heats_stays_local_and_burns_out():
    bulk = Bulk((9, 9, 6), Weather(np.random.default_rng(1), 100), Pocket((3, 3, 3)))
    bulk.advance(5 * DAY_S)
    assert bulk.mould_odour > 0.5
    assert bulk.temp_c((3, 3, 3)) < 30
    bulk.advance(15 * DAY_S)
    assert 45 < bulk.temp_c((3, 3, 3)) < 65
    assert bulk.temp_c((7, 7, 3)) == pytest.approx(22, abs=0.5)
    bulk.advance(200 * DAY_S)
    assert bulk.temp_c((3, 3, 3)) < 35


def test_the_seasons_reach_the_skin_more_than_the_core():
    bulk = Bulk((9, 9, 6), Weather(np.random.default_rng(1), 0))
    temps_c = []
    for day in range(365, 730, 10):
        bulk.advance(day * DAY_S)
        temps_c.append([bulk.temp_c((4.5, 4.5, depth_m)) for depth_m in (0.5, 3)])
    skin_k, core_k = np.ptp(temps_c, axis=0)
    assert skin_k > 3 * core_k > 0


def test_gas_sensors_lag_feel_damp_and_drift():
    clean = Air(25, 55)
    nose = SensorArray(np.random.default_rng(1), clean)
    before = np.array(nose.volts())
    nose.breathe(Air(25, 90), 1)
    soon = np.array(nose.volts())
    nose.breathe(Air(25, 90), 60)
    assert (before < soon).all()
    assert (soon < nose.volts()).all()
    nose.breathe(clean, 365 * DAY_S)
    assert np.abs(nose.volts() - before).max() > 0.05


def test_mbpoll_agrees_with_every_simulated_device(tmp_path, need_program):
    need_program("mbpoll", "mbpoll")

    def mbpoll(port, options, *values):
        command = [
            "mbpoll",
            *f"-m rtu -P none -0 -1 -q {options}".split(),
            tmp_path / port,
            *values,
        ]
        lines = subprocess.check_output(command, text=True).splitlines()
        return [int(line.split()[1]) for line in lines if line.startswith("[")]

    with Granary(time.monotonic, 200, 1).serve(tmp_path):
        assert mbpoll("cables.tty", "-a 1 -t 4 -r 0 -c 8") == pytest.approx([220] * 8, abs=6)
        assert mbpoll("cables.tty", "-a 5 -t 3 -r 1 -c 2") == pytest.approx([230, 680], abs=90)
        assert mbpoll("gas.tty", "-a 1 -t 3 -r 0 -c 8") == pytest.approx([1200] * 8, abs=700)
        mbpoll("cables.tty", "-a 9 -t 0 -r 2", "1")
        assert mbpoll("cables.tty", "-a 9 -t 0 -r 0 -c 4") == [0, 0, 1, 0]


def test_sim_writes_a_config_that_runs(tmp_path, broker):
    heard = broker.subscribe()
    command = [GRANARYD, "sim", "--dir", tmp_path / "site", "--broker", broker.url]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as sim:
        assert "simulated" in sim.stdout.readline()
        assert "another simulator" in granaryd(*command[1:]).stderr
        daemon = Daemon(tmp_path / "site" / "granaryd.toml")
        try:
            verdict = heard.wait("north/prediction/mould")
            assert (verdict["value"], verdict["basis"]) == ("sound", "simulated")
            assert heard.wait("south/sweep")["faults"] == {}
        finally:
            daemon.kill()
            sim.kill()
    assert (tmp_path / "site" / "gas.tty").readlink().parts[2] == str(sim.pid)  # so it is dead too


def test_sim_never_overwrites_a_real_config(cli, tmp_path):
    (tmp_path / "granaryd.toml").write_text('id = "real"')
    assert cli("sim", "--dir", tmp_path).status == 2
    assert (tmp_path / "granaryd.toml").read_text() == 'id = "real"'


def test_the_example_sniffs_are_sound_recordings_and_marked_simulated(cli, tmp_path):
    cli("example", "mould", tmp_path)
    sniffs = read_sniff_set(tmp_path / "index.csv", None, lambda steps, _: steps)
    assert (sniffs.simulated, len(sniffs.labels)) == (True, 96)
    header, *rows = (tmp_path / "index.csv").read_text().splitlines()
    (few := tmp_path / "few.csv").write_text("\n".join([header, *rows[::8]]))
    _, out, _ = cli("train", "mould", few, "--out", tmp_path / "m.onnx", "--json")
    assert json.loads(out)["basis"] == "simulated"
