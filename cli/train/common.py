"""Options and habits of every command that trains."""

from collections.abc import Callable, Iterable
from importlib.util import find_spec
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from granaryd.cli.common import PATH, print_json, print_table, warn_if_guessing
from granaryd.daemon.errors import InputError

if TYPE_CHECKING:
    from granaryd.models_onnx.card import Card


def output_option[Function: Callable[..., Any]](
    *names: str, metavar: str, **options: Any
) -> Callable[[Function], Function]:
    """The file must end as `metavar` does. That fails before any work, and spares other files."""
    suffix = Path(metavar).suffix

    def check(_context: click.Context, _option: click.Parameter, path: Path | None) -> Path | None:
        if path and (
            path.suffix.lower() != suffix or path.is_dir() or not path.absolute().parent.is_dir()
        ):
            raise click.BadParameter(f"name a {suffix} file in a folder that exists.")
        return path

    return click.option(*names, type=PATH, metavar=metavar, callback=check, **options)


out_option = output_option(
    "--out", metavar="MODEL.onnx", required=True, help="Where to write the model."
)
report_option = output_option(
    "--report",
    "report_path",
    metavar="FILE.html",
    help="Where to write the report.  [default: MODEL.report.html]",
)
seed_option = click.option(
    "--seed",
    type=click.IntRange(0, 2**32 - 1),
    default=0,
    metavar="N",
    help="The same data and seed give the same model.  [default: 0]",
)


def method_option[Function: Callable[..., Any]](
    names: Iterable[str],
) -> Callable[[Function], Function]:
    return click.option(
        "--method",
        type=click.Choice(list(names), case_sensitive=False),
        help="Export this one.  [default: the best on held-out groups]",
    )


def need_train_extra() -> None:
    if not all(map(find_spec, ("matplotlib", "onnx", "scipy", "sklearn"))):
        raise click.UsageError(
            "Training needs the train extra. In a checkout: scripts/setup train. "
            "For the service: sudo systemd/install --train"
        )


def report_path_for(out: Path, named: Path | None) -> Path:
    return named or out.with_suffix(".report.html")


def write_output(path: Path, content: bytes) -> None:
    from granaryd.daemon.files.replace import replace_file

    try:
        replace_file(path.resolve(), content)
    except OSError as error:
        problem = f"cannot be written ({error.strerror})"
        raise InputError(path, "", problem, "Name another place for it.") from error


def announce(
    card: Card, out: Path, report_path: Path, methods: list[dict[str, Any]], as_json: bool
) -> None:
    """Ends a training. `methods` holds each one's name and held-out figures, all by heading."""
    import msgspec

    from granaryd.training.comparison import ABOUT_THE_SCORE
    from granaryd.training.report import cell_text

    if as_json:
        files = {"file": str(out), "report": str(report_path)}
        print_json(files | msgspec.to_builtins(card) | {"methods": methods})
    else:
        print_table(list(methods[0]), (map(cell_text, each.values()) for each in methods))
        click.echo(f"{click.wrap_text(ABOUT_THE_SCORE)}\n")
        print_table([], card.facts().items())
        click.echo(f"\nWrote {out} and {report_path}.")
    warn_if_guessing(card)
