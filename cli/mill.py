"""`granaryd mill`"""

import sys
from collections import Counter
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from granaryd.cli.common import (
    PATH,
    crop_name,
    json_option,
    print_json,
    print_table,
    warn_if_guessing,
)
from granaryd.cli.progress import progress, working
from granaryd.cli.table_options import table_options
from granaryd.cli.train.common import (
    method_option,
    need_train_extra,
    output_option,
    report_option,
    report_path_for,
    seed_option,
    write_output,
)
from granaryd.daemon.errors import InputError
from granaryd.daemon.files.hints import Hints

if TYPE_CHECKING:
    from granaryd.daemon.milling.grading import Grade
    from granaryd.models_onnx.model import Model
    from granaryd.training.milling.plan import Plan


def _columns_option[Function: Callable[..., Any]](
    name: str, help_words: str
) -> Callable[[Function], Function]:
    return click.option(
        name,
        multiple=True,
        metavar="COLUMN,...",
        callback=lambda _context, _option, texts: ",".join(texts).split(","),
        help=help_words,
    )


@click.group()
def mill() -> None:
    """Plan a rice mill's breaks, and grade what comes out of them.

    Example: granaryd mill plan trial.csv --out mill.onnx
    """


@mill.command()
@click.argument("table", type=PATH)
@_columns_option("--ignore", "Leave these out, whether measured or derived.")
@_columns_option("--keep", "Use these even if they do not change steadily.")
@_columns_option("--reduced", "Grade by these alone.  [default: a small set that fits]")
@click.option("--breaks", type=int, metavar="N", help="Plan this many.  [default: by the data]")
@output_option(
    "--out",
    metavar="MODEL.onnx",
    help="Write the grader here, with its report.  [default: write nothing]",
)
@report_option
@method_option(["grnn-a", "grnn-b"])
@click.option("--crop", callback=crop_name, metavar="NAME", help="Note this in the model.")
@seed_option
@table_options
@json_option
def plan(
    table: Path,
    ignore: list[str],
    out: Path | None,
    report_path: Path | None,
    hints: Hints,
    as_json: bool,
    **choices: Any,
) -> None:
    """Find how many breaks a mill needs, and how far each should mill.

    TABLE has dom_pct (the degree of milling, 0 for brown rice), optionally time_s, and a column
    for each property, as means or as replicates.

    Example: granaryd mill plan trial.csv --out mill.onnx
    """
    need_train_extra()

    with working("Starting"):  # the libraries take seconds to load
        from granaryd.training.milling.plan import Choices, make_plan
        from granaryd.training.milling.summary import as_object
        from granaryd.training.milling.trial import read_trial

    result = make_plan(read_trial(table, ignore, hints), Choices(**choices), progress)
    if out:
        write_output(out, result.model())
        report_path = report_path_for(out, report_path)
    if report_path:
        with working("Drawing the report"):
            from granaryd.training.milling.report import plan_report

            write_output(report_path, plan_report(result))
    for note in result.notes:
        click.echo(note, err=True)
    if as_json:
        files = {"file": out and str(out), "report": report_path and str(report_path)}
        print_json(as_object(result) | files)
        return
    _print_plan(result)
    if written := " and ".join(str(path) for path in (out, report_path) if path):
        click.echo(f"Wrote {written}.")
    else:
        click.echo("Add --out MODEL.onnx to save the grader and a report with pictures.")


def _print_plan(result: Plan) -> None:
    from granaryd.training.milling import summary

    if result.card.basis == "simulated":
        click.echo("This plan is for simulated rice.\n")
    for section in (
        summary.breaks_section(result),
        summary.properties_section(result),
        summary.components_section(result),
        summary.graders_section(result),
    ):
        print_table(section.headings, section.rows)
        click.echo("".join(f"{click.wrap_text(words)}\n" for words in section.words))


@mill.command()
@click.argument("model_path", metavar="MODEL.onnx", type=PATH)
@click.argument("paths", metavar="FILE...", type=PATH, nargs=-1, required=True)
@click.option(
    "--target",
    type=int,
    metavar="BREAK",
    help="Rice is finished once it belongs to this break.  [default: the last]",
)
@table_options
@json_option
def grade(
    model_path: Path, paths: tuple[Path, ...], target: int | None, hints: Hints, as_json: bool
) -> None:
    """Say which break each sample belongs to, and where it goes next.

    Example: granaryd mill grade mill.onnx new.csv
    """
    from granaryd.daemon.files.model_file import read_model
    from granaryd.models_onnx.mill_card import MillCard

    model = read_model(model_path)
    if not isinstance(model.card, MillCard):
        cure = "Use `granaryd predict`, or make a grader with `granaryd mill plan --out`."
        raise InputError(model_path, "", f"a model for {model.card.task}, not for milling", cure)
    warn_if_guessing(model.card)
    grade_files(model, paths, hints, as_json, target)


def grade_files(
    model: Model, paths: Iterable[Path], hints: Hints, as_json: bool, target: int | None = None
) -> None:
    """The model must have a MillCard."""
    import msgspec

    from granaryd.daemon.milling.grading import grade_file, target_stage
    from granaryd.models_onnx.mill_card import MillCard

    card = model.card
    assert isinstance(card, MillCard)
    last = target_stage(card, target)
    if card.basis == "simulated":
        click.echo("This model knows only simulated rice.", err=True)
    for path in progress(paths, "Grading", hidden=sys.stdout.isatty()):
        grades = list(grade_file(model, card, path, last, hints))
        if as_json:
            origin = {"basis": card.basis, "model": model.name}
            for each in grades:
                print_json({"file": str(path)} | msgspec.to_builtins(each) | origin)
        else:
            headings = ["Line", "Sample", "Belongs to", "DOM %", "Goes to", "Note"]
            print_table(headings, map(_grade_cells, grades))
            counts = sorted(Counter(each.next or "not graded" for each in grades).items())
            click.echo(f"{path}, by where they go: {', '.join(f'{to}: {n}' for to, n in counts)}.")


def _grade_cells(grade: Grade) -> list[str]:
    from granaryd.models_onnx.mill_card import stage_name

    verdict = ["-"] * 3
    if grade.value is not None:
        where = f"{grade.next}, overmilled" if grade.overmilled else str(grade.next)
        verdict = [stage_name(grade.value), f"{grade.dom_pct:.1f}", where]
    return [str(grade.line), grade.sample or "", *verdict, grade.why or ""]
