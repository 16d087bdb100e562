"""The options of every command that reads a table."""

import io
from collections.abc import Callable
from pathlib import Path
from typing import Any, cast

import click

from granaryd.daemon.files.hints import DECIMAL_MARKS, Hint, Hints, Option

OPTIONS = {
    "encoding": (
        "NAME",
        "Of a table that is not UTF-8, such as gbk, cp1252 or utf-16. For a layout or a file that "
        "a table names, write FILE=NAME; so too for the next two.",
    ),
    "sheet": ("NAME", "Of a workbook in which several hold such a table."),
    "decimal": ("|".join(DECIMAL_MARKS), "The decimal mark, for numbers such as 1,234 and 1.234."),
}


def table_options[Command: Callable[..., Any]](command: Command) -> Command:
    """The command gets them as one argument, `hints`."""
    for name, (metavar, words) in reversed(OPTIONS.items()):
        command = click.option(
            f"--{name}",
            multiple=True,
            expose_value=False,
            callback=_add_hints,
            metavar=metavar,
            help=words,
        )(command)
    return command


def _add_hints(context: click.Context, parameter: click.Parameter, texts: tuple[str, ...]) -> None:
    option = cast(Option, parameter.name)
    given = context.params.get("hints", Hints()).given
    for text in texts:
        file, value = text.split("=", 1) if "=" in text else ("", text)
        given += (Hint(option, Path(file).name, _checked(option, value)),)
    context.params["hints"] = Hints(given, has_options=True)


def _checked(option: Option, value: str) -> str:
    if option == "decimal":
        for word, mark in DECIMAL_MARKS.items():
            if value.lower() in (word, mark):
                return word
        raise click.BadParameter(f"Give {' or '.join(DECIMAL_MARKS)}.")
    if option == "encoding":
        try:
            io.TextIOWrapper(io.BytesIO(), value)
        except LookupError, ValueError:
            cure = "Chinese Windows writes gbk, Western Windows cp1252, and 'Unicode' is utf-16."
            raise click.BadParameter(f"{value!r} is no encoding. {cure}") from None
    return value
