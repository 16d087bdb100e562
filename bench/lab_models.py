"""The regressions on simulated tables: their cost, and their errors where the truth is known.

`cost` times the commands at the papers' sizes and at ten times those. `surface` has the networks
recover the published phytosterol surface. `lots` tries the intervals on new lots, and `noise`
the test against guessing. `optimum` compares our kernel solver with SimpleMKL.
"""

import argparse
import tempfile
import time
import timeit
from pathlib import Path

import numpy as np
from usage import usage_of

from granaryd.daemon.estimates import estimate
from granaryd.daemon.files.model_file import read_model
from granaryd.daemon.files.sample_factors import factor_table
from granaryd.daemon.files.table_writer import csv_text
from granaryd.daemon.grain.phytosterol import published_sterols_mg_per_g
from granaryd.daemon.quantities import TASKS
from granaryd.models_onnx.model import Model
from granaryd.sim import lab_tables
from granaryd.training.regression import kernels, networks
from granaryd.training.regression.indices import rmse
from granaryd.training.regression.lab_set import Columns, read_lab_set
from granaryd.training.regression.svr import EPSILON
from granaryd.training.regression.svr_solver import solve_svr
from rig.lab import lab_set, sterol_samples, train
from rig.simple_mkl import simple_mkl

SEEDS = range(200, 240)  # lower ones were used for tuning


def simulated(task, folder, seed, times=1):
    if task == "ffa":
        (folder / "logs").mkdir(exist_ok=True)
        for name, text in lab_tables.ffa_records(seed, 11 * times).items():
            (folder / name).write_text(text)
        text = csv_text(factor_table(folder / "samples.csv", None).table)
    elif task == "phytosterol":
        text = lab_tables.phytosterol_table(seed, published_sterols_mg_per_g, 3 * times)
    else:
        text = lab_tables.insect_table(seed, 19 * times)
    (path := folder / f"{task}.csv").write_text(text)
    return read_lab_set(path, Columns(TASKS[task].inputs, TASKS[task].target, [TASKS[task].group]))


def cost(folder):
    for task in TASKS:
        for times in (1, 10):
            lab, out = simulated(task, folder, SEEDS[0], times), folder / "m.onnx"
            training = usage_of("train", task, lab.path, "--out", out)
            model, row = read_model(out), lab.samples.inputs[:1]
            answer_ms = timeit.timeit(lambda m=model, r=row: list(estimate(m, r)), number=1000)
            print(
                f"{task}, {len(lab.samples)} rows: trains in {training}; {model.card.method}, "
                f"{len(model.content) / 1000:.0f} kB, {answer_ms:.2f} ms an answer; predict on "
                f"all rows {usage_of('predict', out, lab.path, '--json')}",
                flush=True,
            )
            if task == "ffa":
                factors = folder / f"factors-{times}.csv"
                print(f"  factors: {usage_of('factors', folder / 'samples.csv', '--out', factors)}")


def surface(_folder):
    for network in (networks.mlp, networks.rbf):
        errors = []
        for random in map(np.random.default_rng, SEEDS):
            (inputs, sterols), (new_inputs, truth) = (
                sterol_samples(random, n) for n in (300, 5000)
            )
            fit = network(lab_set(inputs, sterols + random.normal(0, 0.2, 300)).samples, 0)
            errors.append(rmse(fit.predict(new_inputs), truth))
        print(f"{network.__name__}: RMSE median {np.median(errors):.3f}, worst {max(errors):.3f}")


def lots(folder):
    for task in ("ffa", "insects"):
        covered, answered = [], []
        for seed in SEEDS[:10]:
            lab = simulated(task, folder, seed)
            model = Model(train(lab, task).content())
            new = simulated(task, folder, seed + 1000, 4).samples
            for each, measured in zip(estimate(model, new.inputs), new.targets, strict=True):
                answered.append(each.value is not None)
                covered += [each.low <= measured <= each.high] if answered[-1] else []
        print(
            f"{task}: {np.mean(answered):.0%} of new lots' rows get a value, and "
            f"{np.mean(covered):.1%} of those lie in their interval",
            flush=True,
        )


def noise(_folder):
    """Insect tables whose counts have nothing to do with their inputs."""
    for lots, rows, lot_share in ((3, 8, 0.9), (5, 6, 0.9), (10, 4, 0.9), (24, 1, 0), (6, 5, 0)):
        passed, groups = 0, np.arange(lots * rows) // rows
        for random in map(np.random.default_rng, range(100, 140)):
            inputs = np.column_stack([random.random(len(groups)), random.random((lots, 3))[groups]])
            counts = random.normal(10, lot_share**0.5, lots)[groups]
            counts += random.normal(0, (1 - lot_share) ** 0.5, len(groups))
            passed += train(lab_set(inputs, counts, groups), "insects").card.beats_guessing
        print(f"{lots} lots of {rows}, {lot_share:.0%} shared: {passed} of 40 beat guessing")


def optimum(folder):
    samples = simulated("ffa", folder, SEEDS[0]).samples
    points, targets = (
        (a - a.min(0)) / np.ptp(a, axis=0) for a in (samples.inputs, samples.targets)
    )
    stack = kernels.kernel_stack(points)
    stack /= np.einsum("mii->m", stack)[:, None, None] / len(points)
    for price in (0.1, 3):
        marks_s = [time.process_time()]
        ours = solve_svr(stack, targets, price, EPSILON)
        marks_s.append(time.process_time())
        weights, objective, _ = simple_mkl(stack, targets, price, EPSILON)
        ours_s, theirs_s = np.diff([*marks_s, time.process_time()])
        print(
            f"C {price}: objective {ours.objective:.6f} in {ours_s:.3f} s; SimpleMKL's "
            f"{objective:.6f} in {theirs_s:.1f} s; the weights differ by at most "
            f"{abs(weights - ours.weights).max():.4f}"
        )


if __name__ == "__main__":
    parts = {each.__name__: each for each in (cost, surface, lots, noise, optimum)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", default=list(parts))
    for name in parser.parse_args().parts:
        with tempfile.TemporaryDirectory() as temporary:
            parts[name](Path(temporary))
