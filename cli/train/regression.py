"""`granaryd train ffa`, `phytosterol` and `insects`"""

from pathlib import Path
from typing import TYPE_CHECKING

import click

from granaryd.cli.common import PATH, crop_name, json_option
from granaryd.cli.progress import progress, working
from granaryd.cli.table_options import table_options
from granaryd.cli.train import common
from granaryd.daemon.files.hints import Hints

if TYPE_CHECKING:
    from granaryd.training.regression.lab_set import Columns

MAIN_FIGURES = ("method", "rmse", "mae", "r2", "mape_pct")
WORDS = {
    "ffa": ("free fatty acids, from 12 storage factors", "paddy", "mksvr svr bpnn mlr"),
    "phytosterol": (
        "phytosterols, from water activity, temperature and days",
        "rapeseed",
        "mlp rbf surface",
    ),
    "insects": (
        "insect density, from days, sugar, moisture and temperature",
        "cocoa",
        "tanh tanh-log mlr",
    ),
}


def regression_command(task: str) -> click.Command:
    words, usual_crop, methods = WORDS[task]

    @click.command(
        task,
        help=f"Train a model of {words}.\n\n"
        f"`granaryd example {task} FOLDER` writes a template of TABLE, and a simulated one.\n\n"
        f"Example: granaryd train {task} {task}/simulated.csv --out {task}.onnx",
    )
    @click.argument("table", type=PATH)
    @common.out_option
    @common.method_option(methods.split())
    @click.option(
        "--crop",
        default=usual_crop,
        show_default=True,
        metavar="CROP",
        callback=crop_name,
        help="The crop that was sampled.",
    )
    @click.option("--inputs", metavar="COLUMN,...", help="Use these, not the template's inputs.")
    @click.option("--target", metavar="COLUMN", help="Predict this, not the template's result.")
    @click.option(
        "--group",
        metavar="COLUMN",
        help="What the score holds out whole.  [default: lot, experiment or group]",
    )
    @click.option("--ungrouped", is_flag=True, help="No two samples share a lot or an experiment.")
    @common.seed_option
    @common.report_option
    @table_options
    @json_option
    def command(
        table: Path,
        out: Path,
        method: str | None,
        crop: str,
        inputs: str | None,
        target: str | None,
        group: str | None,
        ungrouped: bool,
        seed: int,
        report_path: Path | None,
        hints: Hints,
        as_json: bool,
    ) -> None:
        common.need_train_extra()
        with working("Starting"):  # the libraries take seconds to load
            from granaryd.training.regression.lab_set import read_lab_set
            from granaryd.training.regression.report import method_figures, write_report
            from granaryd.training.regression.trainer import METHODS, Request, train_regression

        lab = read_lab_set(table, _columns(task, inputs, target, group, ungrouped), hints)
        request = Request(task, crop, method, seed)
        trained = train_regression(lab, request, METHODS[task], progress)
        report_path = common.report_path_for(out, report_path)
        with working("Writing the model and its report"):
            common.write_output(out, trained.content())
            common.write_output(report_path, write_report(lab, trained))
        figures = method_figures(lab, trained)
        if not as_json:  # the report has the rest, and explains them
            figures = [{key: each[key] for key in MAIN_FIGURES} for each in figures]
        common.announce(trained.card, out, report_path, figures, as_json)
        for words in (*lab.left_out, *trained.doubts):
            click.echo(words, err=True)

    return command


def _columns(
    task: str, inputs: str | None, target: str | None, group: str | None, ungrouped: bool
) -> Columns:
    from granaryd.daemon.files.lab_table import lab_key
    from granaryd.daemon.quantities import TASKS
    from granaryd.training.regression.lab_set import GROUP_KEYS, Columns

    usual = TASKS[task]
    keys = dict.fromkeys(filter(None, map(lab_key, (inputs or "").split(","))))
    groups = [lab_key(group)] if group else [usual.group, *GROUP_KEYS]
    columns = Columns(
        tuple(keys) or usual.inputs,
        lab_key(target or "") or usual.target,
        [] if ungrouped else groups,
    )
    if group and ungrouped:
        raise click.UsageError("Give --group or --ungrouped, not both.")
    if columns.target in columns.inputs:
        raise click.UsageError(f"{columns.target} is the target, so it cannot be an input too.")
    return columns
