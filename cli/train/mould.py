"""`granaryd train mould`"""

from pathlib import Path

import click

from granaryd.cli.common import (
    PATH,
    circuit_of,
    crop_name,
    json_option,
    load_option,
    print_table,
    supply_option,
)
from granaryd.cli.progress import progress, working
from granaryd.cli.table_options import table_options
from granaryd.cli.train.common import (
    announce,
    method_option,
    need_train_extra,
    out_option,
    report_option,
    report_path_for,
    seed_option,
    write_output,
)
from granaryd.daemon.files.hints import Hints

METHOD_NAMES = ("lda-pnn", "paper-pnn", "paper-bp")


@click.command()
@click.argument("index", metavar="INDEX.csv", type=PATH)
@out_option
@click.option(
    "--spoiled",
    default="spoiled",
    show_default=True,
    metavar="LABEL,...",
    help="The labels that raise an alert.",
)
@click.option("--crop", callback=crop_name, help="The crop that it is for.  [default: any]")
@method_option(METHOD_NAMES)
@seed_option
@report_option
@supply_option
@load_option
@table_options
@json_option
def mould(
    index: Path,
    out: Path,
    spoiled: str,
    crop: str | None,
    method: str | None,
    seed: int,
    report_path: Path | None,
    supply_v: float | None,
    load_kohm: float | None,
    hints: Hints,
    as_json: bool,
) -> None:
    """Train the mould classifier on an index of sniffs: file,label,group.

    Example: granaryd train mould sniffs/index.csv --out mould.onnx
    """
    need_train_extra()

    with working("Starting"):  # the libraries take seconds to load
        from granaryd.daemon.mould import UNFAMILIAR
        from granaryd.training.mould.report import mould_report
        from granaryd.training.mould.sniff_set import read_sniff_set
        from granaryd.training.mould.trainer import train_mould

    sniffs = read_sniff_set(index, circuit_of(supply_v, load_kohm), progress, hints)
    for remark in sniffs.remarks:
        click.echo(remark, err=True)
    for path, why in sniffs.left_out.items():
        click.echo(f"Left out {path}: {why}", err=True)
    alarming = [label.strip() for label in spoiled.split(",")]
    trained = train_mould(sniffs, alarming, progress, method, seed, crop)
    report_path = report_path_for(out, report_path)
    with working("Writing the model and its report"):
        write_output(out, trained.content())
        write_output(report_path, mould_report(trained, sniffs))
    if not as_json:
        labels = trained.card.labels
        rows = zip(labels, trained.scored.confusion, strict=True)
        print_table(
            ["label \\ verdict", *labels, UNFAMILIAR],
            ([label, *map(str, counts)] for label, counts in rows),
        )
        click.echo()
    announce(trained.card, out, report_path, trained.method_figures(), as_json)
