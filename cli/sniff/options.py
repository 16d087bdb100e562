"""What a user types to `granaryd sniff`: labels, groups and times."""

from functools import partial

import click

from granaryd.cli.common import PATH


def _name(_context: click.Context, option: click.Parameter, typed: str) -> str:
    from granaryd.daemon.samples.naming import checked_name

    try:
        return checked_name(typed, str(option.name))
    except ValueError as error:
        raise click.BadParameter(str(error)) from None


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
