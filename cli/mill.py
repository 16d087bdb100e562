"""`granaryd mill`"""

from collections import Counter
from collections.abc import Iterable
from pathlib import Path
from typing import TYPE_CHECKING

import click

from granaryd.cli.common import PATH, json_option, print_json, print_table
from granaryd.daemon.errors import InputError

if TYPE_CHECKING:
    from granaryd.daemon.milling.grading import Grade
    from granaryd.models_onnx.model import Model


@click.group()
def mill() -> None:
    """Plan a rice mill's breaks, and grade what comes out of them."""


@mill.command()
@click.argument("model_path", metavar="MODEL.onnx", type=PATH)
@click.argument("paths", metavar="FILE...", type=PATH, nargs=-1, required=True)
@click.option(
    "--target",
    type=int,
    metavar="BREAK",
    help="Rice is finished once it belongs to this break.  [default: the last]",
)
@json_option
def grade(model_path: Path, paths: tuple[Path, ...], target: int | None, as_json: bool) -> None:
    """Say which break each sample belongs to, and where it goes next.

    Example: granaryd mill grade mill.onnx new.csv
    """
    from granaryd.daemon.files.model_file import read_model
    from granaryd.models_onnx.mill_card import MillCard

    model = read_model(model_path)
    if not isinstance(model.card, MillCard):
        cure = "Use `granaryd predict`, or make a grader with `granaryd mill plan --out`."
        raise InputError(model_path, "", f"a model for {model.card.task}, not for milling", cure)
    grade_files(model, paths, as_json, target)


def grade_files(
    model: "Model", paths: Iterable[Path], as_json: bool, target: int | None = None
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
    if not card.beats_guessing:
        click.echo(f"This model is no better than guessing: {card.score_words}.", err=True)
    for path in paths:
        grades = list(grade_file(model, card, path, last))
        if as_json:
            origin = {"basis": card.basis, "model": model.name}
            for each in grades:
                print_json({"file": str(path)} | msgspec.to_builtins(each) | origin)
        else:
            headings = ["Line", "Sample", "Belongs to", "DOM %", "Goes to", "Note"]
            print_table(headings, map(_grade_cells, grades))
            counts = sorted(Counter(each.next or "not graded" for each in grades).items())
            click.echo(f"{path}: {', '.join(f'{where}: {count}' for where, count in counts)}.")


def _grade_cells(grade: "Grade") -> list[str]:
    from granaryd.models_onnx.mill_card import stage_name

    verdict = ["-"] * 3
    if grade.value is not None:
        where = f"{grade.next}, overmilled" if grade.overmilled else str(grade.next)
        verdict = [stage_name(grade.value), f"{grade.dom_pct:.1f}", where]
    return [str(grade.line), grade.sample or "", *verdict, grade.why or ""]
