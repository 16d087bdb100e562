"""Questions that are asked again until the answer will do."""

import re
from collections.abc import Callable, Collection, Sequence

import click

from granaryd.drivers.keys import NAME_PATTERN, NAME_RULE


def heading(text: str) -> None:
    click.secho(f"\n{text}", bold=True)


def ask[Answer](question: str, default: object, parse: Callable[[str], Answer]) -> Answer:
    """`parse` raises click.UsageError to have it asked again."""
    answer: Answer = click.prompt(
        question,
        default=None if default is None else str(default),
        value_proc=lambda text: parse(text.strip()),
    )
    return answer


def name(question: str, default: str | None) -> str:
    return ask(question, default, parse_name)


def parse_name(text: str, taken: Collection[str] = ()) -> str:
    if not re.match(NAME_PATTERN, text := text.lower()):
        raise click.UsageError(f"Use {NAME_RULE}.")
    if text in taken:
        raise click.UsageError(f"{text} is taken. Choose another name.")
    return text


def number(question: str, default: float | None, lowest: float, highest: float) -> float:
    shown = None if default is None else f"{default:g}"
    return ask(question, shown, lambda text: parse_number(text, lowest, highest))


def parse_number(text: str, lowest: float, highest: float) -> float:
    if re.fullmatch(r"[0-9]*[.,]?[0-9]+", text) and not re.search(r",[0-9]{3}$", text):
        value = float(text.replace(",", "."))
        if lowest <= value <= highest:
            return value
    raise click.UsageError(f"Write a number from {lowest:g} to {highest:g}, with no unit.")


def count(question: str, default: int, lowest: int, highest: int) -> int:
    return ask(question, default, lambda text: parse_count(text, lowest, highest))


def parse_count(text: str, lowest: int, highest: int) -> int:
    if not (re.fullmatch(r"[0-9]{1,6}", text) and lowest <= int(text) <= highest):
        raise click.UsageError(f"Write a whole number from {lowest} to {highest}.")
    return int(text)


def choice(question: str, choices: Sequence[str], default: str | None) -> str:
    kind = click.Choice(choices, case_sensitive=False)
    return str(click.prompt(question, type=kind, default=default))


def words_of(text: str) -> list[str]:
    return text.replace(",", " ").split()
