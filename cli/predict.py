"""`granaryd predict`"""

from pathlib import Path

import click

from granaryd.cli.common import (
    PATH,
    circuit_of,
    json_option,
    load_option,
    print_json,
    supply_option,
)


@click.command()
@click.argument("model_path", metavar="MODEL.onnx", type=PATH)
@click.argument("paths", metavar="FILE...", type=PATH, nargs=-1, required=True)
@supply_option
@load_option
@json_option
def predict(
    model_path: Path,
    paths: tuple[Path, ...],
    supply_v: float | None,
    load_kohm: float | None,
    as_json: bool,
) -> None:
    """Give a model's verdict on sniff files.

    Example: granaryd predict mould.onnx sniffs/spoiled-0-0.csv
    """
    from granaryd.daemon.errors import InputError
    from granaryd.daemon.files.sniff_file import read_sniff
    from granaryd.daemon.mould import Classifier, Verdict
    from granaryd.daemon.nose.features import sniff_features
    from granaryd.daemon.nose.quality import find_problems

    classifier, circuit = Classifier.load(model_path), circuit_of(supply_v, load_kohm)
    for path in paths:
        sniff = read_sniff(path, circuit)
        if misfit := classifier.misfit(sniff.channels, sniff.sample.duration_s):
            if classifier.missing_channels(sniff.channels):
                raise InputError(path, "header", *misfit)
            verdict = Verdict(why=f"{misfit[0].capitalize()}. {misfit[1]}")
        else:
            features = sniff_features(sniff)
            verdict = classifier.judge(sniff.channels, features, find_problems(sniff, features))
        if as_json:
            print_json({"file": str(path)} | verdict.payload())
        elif verdict.value and verdict.probabilities:
            caveat = "; the model knows only simulated sniffs" * (verdict.basis == "simulated")
            share = verdict.probabilities[verdict.value]
            click.echo(f"{path}: {verdict.value} ({share:.0%}{caveat})")
        else:
            click.echo(f"{path}: {verdict.value or 'no verdict'}. {verdict.why}")
