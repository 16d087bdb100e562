"""What a user types to `granaryd sniff`: labels, groups and times."""

import math
import re
import unicodedata
from datetime import datetime, timedelta, tzinfo
from functools import partial

import click

from granaryd.cli.common import PATH

# A spreadsheet saves 007, 1e3, 3/4 and 2025-06 as something else. It leaves 12 alone.
NUMBER_OR_DATE = re.compile(
    r"(?![1-9]\d{0,10}$|0$)[\d.,:/ %-]+(e[-+]?\d+)?", re.IGNORECASE | re.ASCII
)
TIME = re.compile(r"\d{4}-\d\d-\d\d([T ]\d\d:\d\d(:\d\d(\.\d+)?)? ?(Z|[-+]\d\d(:?\d\d)?)?)?")


def _name(_context: click.Context, option: click.Parameter, typed: str) -> str:
    from granaryd.daemon.files.table import FORMULA_STARTS
    from granaryd.daemon.mould import UNFAMILIAR

    text = unicodedata.normalize("NFC", typed).strip()
    if not text or any(unicodedata.category(each) in ("Cc", "Cs", "Zl", "Zp") for each in text):
        raise click.BadParameter("It takes one line of text, in any script.")
    if unicodedata.normalize("NFKC", text).startswith(FORMULA_STARTS):
        raise click.BadParameter("A spreadsheet would run it as a formula. Start with a letter.")
    if option.name == "label" and text.casefold() == UNFAMILIAR:
        raise click.BadParameter(f"{UNFAMILIAR!r} is reserved for unknown smells. Use another.")
    if NUMBER_OR_DATE.fullmatch(text):
        cure = f"Put a word in front, such as {option.name}-{text}."
        raise click.BadParameter(f"A spreadsheet would turn it into a number or a date. {cure}")
    return text


folder_argument = click.argument("folder", type=PATH)
_name_option = partial(click.option, required=True, callback=_name)
label_option = _name_option(
    "--label", metavar="LABEL", help="What the grain is, such as sound or spoiled."
)
group_option = _name_option(
    "--group",
    metavar="GROUP",
    help="What these sniffs share, such as a jar or a lot. Scoring never splits a group.",
)
bin_option = click.option("--bin", "bin_name", metavar="NAME", help="Only this bin's.")
from_option = click.option(
    "--from",
    "first",
    metavar="TIME",
    help='Such as 2025-06-01 or "2025-06-01 14:30", in the config\'s timezone.',
)
to_option = click.option(
    "--to", "last", metavar="TIME", help="Up to the end of this day, minute or second."
)


def span_s(first: str | None, last: str | None, zone: tzinfo | None) -> tuple[float, float]:
    """From the start of the first to the end of the last, in UTC."""
    from_s = -math.inf if first is None else _period_s(first, zone, "--from")[0]
    before_s = math.inf if last is None else _period_s(last, zone, "--to")[1]
    if from_s >= before_s:
        raise click.UsageError("--from is later than --to. Swap them.")
    return from_s, before_s


def _period_s(typed: str, zone: tzinfo | None, option: str) -> tuple[float, float]:
    try:
        if not (match := TIME.fullmatch(text := typed.strip().upper())):
            raise ValueError(typed)
        start = datetime.fromisoformat(re.sub(r" (?=[-+Z])", "", text))
        start = start.replace(tzinfo=start.tzinfo or zone)
        end = start + timedelta(seconds=1 if match[2] else 60 if match[1] else 86400)
        # Where the clocks go back, an hour comes twice. Both count.
        last = (end - timedelta(seconds=1)).replace(fold=1)
        return start.timestamp(), last.timestamp() + 1
    except (ValueError, OverflowError):
        cure = 'Write it as 2025-06-01, or as "2025-06-01 14:30".'
        raise click.BadParameter(f"{typed!r} is not a time. {cure}", param_hint=option) from None
