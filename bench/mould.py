"""The mould trainer: on real wine, on simulated noses, on random labels, and against the clock.

Simulated noses with seeds under 100 were used to choose the defaults.
"""

import argparse
import tempfile
import timeit
from collections import defaultdict
from dataclasses import replace
from functools import partial
from pathlib import Path

import numpy as np
from mould_noses import KINDS, Nose, random_nose
from usage import usage_of

from granaryd.cli.common import print_table
from granaryd.daemon.files.sniff_file import read_sniff
from granaryd.daemon.mould import Classifier
from granaryd.daemon.nose.features import sniff_features
from granaryd.daemon.nose.sniff import Curve, Sniff
from granaryd.training.mould.curves import GAINS, with_random_gains
from granaryd.training.mould.methods import METHODS
from granaryd.training.mould.scores import Answers
from granaryd.training.mould.sniff_set import SniffSet, read_sniff_set
from granaryd.training.mould.trainer import MOST_FOLDS, train_mould
from granaryd.training.samples import Samples
from rig.recordings import DATA, read_rows

FIRST_SEED = 100
NOSES = 64
GAIN_DRAWS = 5
RANDOM_SETS = 50
# Channels, labels, groups a label and sniffs a group. The first is the paper's size.
SIZES = ((8, 2, 14, 4), (8, 2, 28, 20), (16, 10, 25, 20))


def quietly(steps, _label):
    return steps


def figures(recorded, uncalibrated, disturbed):
    """`disturbed` holds lists of answers, by heading."""
    return {
        "right %": 100 * recorded.accuracy,
        "unfamiliar %": 100 * recorded.said[:, -1].mean(),
        **{key: 100 * np.mean([a.accuracy for a in each]) for key, each in disturbed.items()},
        "Brier before": uncalibrated.brier,
        "Brier after": recorded.brier,
        "calibration error before": uncalibrated.calibration_error,
        "calibration error after": recorded.calibration_error,
    }


def uncalibrated(fit, rows):
    return np.column_stack([fit.details["uncalibrated"](rows), np.zeros(len(rows))])


def show(columns):
    """Each column is a list of figures, of which the mean is shown."""
    rows = (
        [key, *(f"{np.mean([run[key] for run in runs]):.3g}" for runs in columns.values())]
        for key in next(iter(columns.values()))[0]
    )
    print_table(["", *columns], rows)


def with_other_resistances(sniff, random):
    gains = random.uniform(*GAINS, len(sniff.channels))
    curves = (Curve(each.times_s, each.kohm * gains) for each in (sniff.baseline, sniff.sample))
    return sniff_features(Sniff(sniff.channels, *curves)).ravel()


def wine():
    """Leaving out one bottle at a time. Gains are drawn for each test sniff and sensor."""
    if not (index := DATA / "enose-wine" / "index.csv").exists():
        return print("The wine recordings are absent; see docs/testing.md.")
    trained = train_mould(read_sniff_set(index, None, quietly), ["spoiled"], quietly)
    print(f"Stored score: {trained.card.score_words}")
    samples, random = trained.samples, np.random.default_rng(0)
    sniffs = [read_sniff(index.parent / row["file"]) for row in read_rows(index)]
    draws = {
        "with gains on R": [
            np.array([with_other_resistances(each, random) for each in sniffs])
            for _ in range(GAIN_DRAWS)
        ],
        "with gains on ln(R0/R)": [
            with_random_gains(samples.inputs, random) for _ in range(GAIN_DRAWS)
        ],
    }
    folds, columns = list(samples.folds(MOST_FOLDS, 0)), {}
    for name, method in METHODS.items():
        fits = [method(samples[train], 0) for train, _ in folds]

        def held_out(rows, predict=lambda fit, rows: fit.predict(rows), fits=fits):
            parts = [predict(fit, rows[test]) for fit, (_, test) in zip(fits, folds, strict=True)]
            return Answers(np.vstack(parts), samples[np.concatenate([test for _, test in folds])])

        disturbed = {key: list(map(held_out, each)) for key, each in draws.items()}
        before = held_out(samples.inputs, uncalibrated)
        columns[name] = [figures(held_out(samples.inputs), before, disturbed)]
    return show(columns)


def noses():
    """Simulated noses of 2 to 16 channels and 2 to 12 labels, each tested on new groups."""
    columns = defaultdict(list)
    for seed in range(FIRST_SEED, FIRST_SEED + NOSES):
        nose = random_nose(seed)
        train = nose.samples(seed)
        singles = replace(nose, groups_a_label=3 * (50 // nose.labels), sniffs_a_group=1)
        test, novel = singles.samples(seed, 1), singles.samples(seed, 2, novel=True)
        with_gains = with_random_gains(test.inputs, np.random.default_rng(seed))
        for name, method in METHODS.items():
            fit = method(train, 0)
            disturbed = {"with gains on ln(R0/R)": [Answers(fit.predict(with_gains), test)]}
            before = Answers(uncalibrated(fit, test.inputs), test)
            said = 100 * Answers(fit.predict(novel.inputs), novel).said.mean(axis=0)
            run = figures(Answers(fit.predict(test.inputs), test), before, disturbed)
            run |= {"new mixtures: unfamiliar %": said[-1], "new mixtures: sound %": said[0]}
            columns[name].append(run)
            if name == "lda-pnn":
                columns[f"{name}, {nose.kind}"].append(run)
    show({key: columns[key] for key in (*METHODS, *(f"lda-pnn, {kind}" for kind in KINDS))})


def guessing():
    """How often a model may be installed, of simulated sets with two labels."""
    counts = defaultdict(lambda: np.zeros(2, int))
    for seed in range(FIRST_SEED, FIRST_SEED + RANDOM_SETS):
        random = np.random.default_rng(seed)
        nose = Nose("mixed", 4, 2, int(random.choice([3, 4, 6])), 4)
        samples = nose.samples(seed)
        classes, groups = samples.targets.argmax(axis=1), samples.groups
        labellings = {
            "true labels": classes,
            "labels shuffled by sniff": random.permutation(classes),
            "labels shuffled by group": random.permutation(classes[::4])[groups],
        }
        for name, labels in labellings.items():
            card = _train(Samples(samples.inputs, np.eye(2)[labels], groups)).card
            counts[name] += card.beats_guessing, card.score.accuracy > card.score.guessing_accuracy
    print_table(
        [f"of {RANDOM_SETS} sets", "accepted", "above the commonest label's share"],
        ([name, *map(str, each)] for name, each in counts.items()),
    )


def _train(samples):
    labels = [("sound", "spoiled")[each] for each in samples.targets.argmax(axis=1)]
    channels, groups = tuple("abcd"), list(map(str, samples.groups))
    sniffs = SniffSet(Path(), channels, 40, samples.inputs, labels, groups, True, {}, (), ())
    return train_mould(sniffs, ["spoiled"], quietly)


def speed():
    """The whole command, on files of simulated sniffs at 20 Hz."""
    rows = []
    for size in SIZES:
        with tempfile.TemporaryDirectory() as folder:
            sniff, count = _write_sniffs(Path(folder), Nose("mixed", *size, rate_hz=20))
            out = Path(folder, "m.onnx")
            usage = usage_of(
                "train", "mould", Path(folder, "index.csv"), "--out", out, "--spoiled=1"
            )
            classifier = Classifier.load(out)
        judge = partial(classifier.judge, sniff.channels, sniff_features(sniff), [])
        cells = (
            *usage,
            len(classifier.model.content) / 1e6,
            np.median(timeit.repeat(judge, number=1, repeat=500)) * 1000,
            100 * classifier.card.score.accuracy,
        )
        rows.append([str(count), *map(str, size[:2]), *(f"{cell:.3g}" for cell in cells)])
    headings = "sniffs,channels,labels,train s,CPU s,peak MiB,model MB,answer ms,right %"
    print_table(headings.split(","), rows)


def _write_sniffs(folder, nose):
    index = ["file,label,group,basis"]
    for number, (sniff, label, group) in enumerate(nose.sniffs(FIRST_SEED)):
        with (folder / f"{number}.csv").open("w") as file:
            print("t_s,phase", *(f"{name}_kohm" for name in sniff.channels), sep=",", file=file)
            for phase, curve in (("baseline", sniff.baseline), ("sample", sniff.sample)):
                row_format = f"%.2f,{phase}" + ",%.5g" * nose.channels
                np.savetxt(file, np.column_stack([curve.times_s, curve.kohm]), row_format)
        index.append(f"{number}.csv,{label},{group},simulated")
    (folder / "index.csv").write_text("\n".join(index))
    return sniff, len(index) - 1


if __name__ == "__main__":
    parts = {part.__name__: part for part in (wine, noses, guessing, speed)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("part", nargs="?", choices=list(parts), help="all of them by default")
    for name in [named] if (named := parser.parse_args().part) else parts:
        print(f"\n{parts[name].__doc__}", flush=True)
        parts[name]()
