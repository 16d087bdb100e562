"""`granaryd predict`"""

import math
import sys
from pathlib import Path
from typing import TYPE_CHECKING

import click

from granaryd.cli.common import (
    PATH,
    circuit_of,
    json_option,
    load_option,
    print_json,
    supply_option,
    warn_if_guessing,
)
from granaryd.cli.progress import progress
from granaryd.cli.table_options import table_options
from granaryd.daemon.files.hints import Hints

if TYPE_CHECKING:
    from granaryd.daemon.files.sniff_file import Circuit
    from granaryd.daemon.mould import Classifier
    from granaryd.models_onnx.model import Model
    from granaryd.models_onnx.regression_card import RegressionCard

SIMULATED = "; the model knows only simulated samples"
FROM_FIGURES = "; from published figures, not validated on grain"


@click.command()
@click.argument("model_path", metavar="MODEL.onnx", type=PATH)
@click.argument("paths", metavar="FILE...", type=PATH, nargs=-1, required=True)
@supply_option
@load_option
@table_options
@json_option
def predict(
    model_path: Path,
    paths: tuple[Path, ...],
    supply_v: float | None,
    load_kohm: float | None,
    hints: Hints,
    as_json: bool,
) -> None:
    """Give a model's answer for each sniff file, or for each row of a table.

    Example: granaryd predict ffa.onnx ffa/new.csv
    """
    from granaryd.cli.mill import grade_files
    from granaryd.daemon.files.model_file import read_model
    from granaryd.daemon.mould import Classifier
    from granaryd.models_onnx.mould_card import MouldCard
    from granaryd.models_onnx.regression_card import RegressionCard

    model, circuit = read_model(model_path), circuit_of(supply_v, load_kohm)
    warn_if_guessing(model.card)
    tracked = progress(paths, "Predicting", hidden=sys.stdout.isatty())
    if isinstance(model.card, MouldCard):
        for path in tracked:
            _judge_sniff(Classifier(model, model.card), path, circuit, hints, as_json)
    elif isinstance(model.card, RegressionCard):
        for path in tracked:
            _estimate_rows(model, model.card, path, hints, as_json)
    else:
        grade_files(model, paths, hints, as_json)


def _judge_sniff(
    classifier: Classifier, path: Path, circuit: Circuit | None, hints: Hints, as_json: bool
) -> None:
    from granaryd.daemon.errors import InputError
    from granaryd.daemon.files.sniff_file import read_sniff
    from granaryd.daemon.mould import Verdict
    from granaryd.daemon.nose.features import sniff_features
    from granaryd.daemon.nose.quality import find_problems

    sniff = read_sniff(path, circuit, hints)
    if misfit := classifier.misfit(sniff.channels, sniff.sample.duration_s):
        if classifier.missing_channels(sniff.channels):
            raise InputError(path, "header", *misfit)
        verdict = Verdict(why=f"{misfit[0].capitalize()}. {misfit[1]}")
    else:
        sniff = sniff.select(classifier.card.channels)
        features = sniff_features(sniff)
        verdict = classifier.judge(sniff.channels, features, find_problems(sniff, features))
    if as_json:
        print_json({"file": str(path)} | verdict.payload())
    elif verdict.value and verdict.probabilities:
        share = verdict.probabilities[verdict.value]
        caveat = SIMULATED * (verdict.basis == "simulated")
        click.echo(f"{path}: {verdict.value} ({share:.1%}{caveat})")
    else:
        click.echo(f"{path}: {verdict.value or 'no verdict'}. {verdict.why}")


def _estimate_rows(
    model: Model, card: RegressionCard, path: Path, hints: Hints, as_json: bool
) -> None:
    import numpy as np

    from granaryd.daemon.estimates import estimate
    from granaryd.daemon.files.lab_table import lab_key
    from granaryd.daemon.files.table import read_table

    names = [each.name for each in card.inputs]
    cure = "Add it, or rename the heading that holds it."
    cure += " `granaryd factors` works out storage factors from logs." * (card.task == "ffa")
    table = read_table(path, names, cure, lab_key, hints=hints)
    rows = np.column_stack([table.numbers(name, required=False) for name in names])
    caveat = SIMULATED * (card.basis == "simulated") + FROM_FIGURES * bool(card.sources)
    for line, each in zip(table.lines, estimate(model, rows), strict=True):
        if as_json:
            print_json({"file": str(path), "line": line} | vars(each))
        elif each.low is None or each.high is None or each.why:
            click.echo(f"{path}, line {line}: no value. {each.why}")
        else:
            # The error of a fit to published figures is no guide to the error on grain.
            decimals = _decimals(each.high - each.low if card.sources else card.score.rmse)
            value, low, high = (f"{n:.{decimals}f}" for n in (each.value, each.low, each.high))
            click.echo(f"{path}, line {line}: {value} {each.unit} (90 %: {low} to {high}{caveat})")


def _decimals(error: float) -> int:
    """Two figures of the error: more would claim what the model does not know."""
    return min(max(0, 1 - math.floor(math.log10(error or 1))), 6)
