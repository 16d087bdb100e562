"""`granaryd example`"""

import shlex
from pathlib import Path

import click

from granaryd.cli.common import PATH, make_empty_folder, seed_option

NEW_ROWS_EVERY = 50
TO_TRAIN = "granaryd train {task} {folder}/simulated.csv --out {task}.onnx"
TO_PREDICT = "granaryd predict {task}.onnx {folder}/new.csv"
NEXT_STEPS = {
    "mould": (
        "granaryd train mould {folder}/index.csv --out mould.onnx",
        "granaryd predict mould.onnx {folder}/spoiled-0-0.csv",
    ),
    "ffa": (TO_TRAIN, TO_PREDICT),
    "phytosterol": (TO_TRAIN, TO_PREDICT),
    "insects": (TO_TRAIN, TO_PREDICT),
    "milling": (
        "granaryd mill plan {folder}/simulated.csv --out mill.onnx",
        "granaryd mill grade mill.onnx {folder}/new.csv",
    ),
}


@click.command()
@click.argument("task", type=click.Choice(list(NEXT_STEPS)))
@click.argument("folder", type=PATH)
@seed_option(help="The same seed gives the same data.")
def example(task: str, folder: Path, seed: int) -> None:
    """Write a model's template table, and simulated data to try it on.

    Example: granaryd example ffa ffa
    """
    make_empty_folder(folder)
    if task == "mould":
        from granaryd.sim.labelled_sniffs import write_labelled_sniffs

        write_labelled_sniffs(folder, seed)
        _write(folder, {"template.csv": "file,label,group\n"})
    elif task == "milling":
        from granaryd.sim.milling_example import milling_example

        _write(folder, milling_example(seed))
    else:
        _write_regression(task, folder, seed)
    click.echo(f"Wrote template.csv, for your own data, and simulated data in {folder}. Try:")
    for step in NEXT_STEPS[task]:
        click.echo("  " + step.format(task=task, folder=shlex.quote(str(folder))))


def _write_regression(name: str, folder: Path, seed: int) -> None:
    from granaryd.daemon.files.sample_factors import factor_table
    from granaryd.daemon.files.table_writer import csv_text
    from granaryd.daemon.grain.phytosterol import published_sterols_mg_per_g
    from granaryd.daemon.quantities import TASKS
    from granaryd.sim import lab_tables

    if name == "ffa":
        _write(folder, lab_tables.ffa_records(seed))
        text = csv_text(factor_table(folder / "samples.csv", None).table)
    elif name == "phytosterol":
        text = lab_tables.phytosterol_table(seed, published_sterols_mg_per_g)
    else:
        text = lab_tables.insect_table(seed)
    # A few rows are kept out of training, and show the form that `predict` reads.
    header, *rows = text.splitlines(keepends=True)
    kept_back = slice(NEW_ROWS_EVERY // 2, None, NEW_ROWS_EVERY)
    new = rows[kept_back]
    del rows[kept_back]
    task = TASKS[name]
    files = {
        "template.csv": ",".join([task.group, *task.inputs, task.target]) + "\n",
        "simulated.csv": "".join([header, *rows]),
        "new.csv": "".join([header, *new]),
    }
    _write(folder, files)


def _write(folder: Path, files: dict[str, str]) -> None:
    for name, text in files.items():
        (folder / name).parent.mkdir(exist_ok=True)
        (folder / name).write_text(text, "utf-8")
