"""`granaryd train`"""

import sys
from collections.abc import Iterator
from importlib.util import find_spec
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
)

if TYPE_CHECKING:
    from granaryd.training.mould import Trained


@click.command()
@click.argument("index", metavar="INDEX.csv", type=PATH)
@click.option("--out", type=PATH, required=True, metavar="MODEL.onnx", help="Where to write it.")
@click.option(
    "--spoiled",
    default="spoiled",
    show_default=True,
    metavar="LABEL,...",
    help="The labels that raise an alert.",
)
@supply_option
@load_option
@json_option
def mould(
    index: Path,
    out: Path,
    spoiled: str,
    supply_v: float | None,
    load_kohm: float | None,
    as_json: bool,
) -> None:
    """Train the mould classifier on an index of sniffs: file,label,group.

    Example: granaryd train mould sniffs/index.csv --out mould.onnx
    """
    if not (find_spec("onnx") and find_spec("sklearn")):
        raise click.UsageError("Training needs the train extra. In a checkout: scripts/setup train")
    if out.suffix.lower() != ".onnx" or not out.absolute().parent.is_dir():
        problem = "name a .onnx file in a folder that exists."
        raise click.BadParameter(problem, param_hint="--out")

    import msgspec

    from granaryd.daemon.errors import InputError
    from granaryd.training.mould import train_mould
    from granaryd.training.sniff_set import read_sniff_set

    sniffs = read_sniff_set(index, circuit_of(supply_v, load_kohm), _progress)
    for path, why in sniffs.left_out.items():
        click.echo(f"Left out {path}: {why}", err=True)
    trained = train_mould(sniffs, [label.strip() for label in spoiled.split(",")], _progress)
    try:
        out.write_bytes(trained.content)
    except OSError as error:
        problem = f"cannot be written ({error.strerror})"
        raise InputError(out, "", problem, "Give another --out.") from error
    if as_json:
        print_json({"file": str(out)} | msgspec.to_builtins(trained.card))
    else:
        _report(trained, out)


def _progress(steps: range, label: str) -> Iterator[int]:
    with click.progressbar(steps, label=label, file=sys.stderr) as bar:
        yield from bar


def _report(trained: "Trained", out: Path) -> None:
    from rich.console import Console
    from rich.table import Table

    from granaryd.daemon.mould import UNFAMILIAR

    card, score = trained.card, trained.score
    verdicts = [*card.labels, UNFAMILIAR]
    table = Table("label \\ verdict", box=None)
    for verdict in verdicts:
        table.add_column(verdict, justify="right")
    for label in card.labels:
        table.add_row(label, *(str(trained.held_out[label, verdict]) for verdict in verdicts))
    click.echo(
        f"Held-out accuracy: {score.accuracy:.1%} of {score.sniffs} sniffs, from {score.groups} "
        f"groups in {score.folds} folds. Guessing gives {score.guessing_accuracy:.1%}."
    )
    Console(markup=False, emoji=False).print(table)
    click.echo(
        f"Wrote {out}: basis {card.basis}, {len(card.channels)} channels, samples of "
        f"{card.sample_s:.3g} s, alerts on {', '.join(card.spoiled)}."
    )
