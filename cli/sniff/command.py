"""`granaryd sniff`"""

from pathlib import Path

import click

from granaryd.cli.common import config_option, json_option
from granaryd.cli.sniff import options
from granaryd.daemon.limits import BOOKED_SNIFFS

SEQ = click.IntRange(1, 2**63 - 1)


@click.group()
def sniff() -> None:
    """Build a training set for the mould model.

    Example: sudo granaryd sniff record sniffs --label sound --group jar-1
    """


@sniff.command()
@options.folder_argument
@options.label_option
@options.group_option
@click.option(
    "--count",
    type=click.IntRange(1, BOOKED_SNIFFS.most),
    default=1,
    show_default=True,
    metavar="N",
    help="How many sniffs to take.",
)
@click.option("--nose", metavar="NAME", help="Needed only if several have a jar port.")
@click.option(
    "--bin",
    "bin_name",
    metavar="NAME",
    help="Draw this bin's air. Never name a bin that is under fumigation.",
)
@click.option(
    "--jar",
    is_flag=True,
    help="With --bin: sniff a jar that you put on that bin's line when asked.",
)
@config_option
def record(
    folder: Path,
    label: str,
    group: str,
    count: int,
    nose: str | None,
    bin_name: str | None,
    jar: bool,
    config_path: Path,
) -> None:
    """Sniff a sample, and add it to FOLDER under a label.

    The sample is on the nose's jar port, unless --bin names another source.

    Example: sudo granaryd sniff record sniffs --label spoiled --group jar-1 --count 3
    """
    from granaryd.cli.sniff.recording import Recording
    from granaryd.daemon.config.load import load_config
    from granaryd.daemon.samples.sampling import choose_source

    config = load_config(config_path, allow_unmapped=True)
    source = choose_source(config, nose, bin_name)
    Recording(config, source, jar, folder, label, group).run(count)


@sniff.command("list")
@options.bin_option
@options.from_option
@options.to_option
@config_option
@json_option
def list_sniffs(
    bin_name: str | None, first: str | None, last: str | None, config_path: Path, as_json: bool
) -> None:
    """List the sniffs of bins that the daemon has stored.

    Example: sudo granaryd sniff list --bin north --from 2025-06-01
    """
    from granaryd.cli.sniff.listing import Choice, print_sniffs

    print_sniffs(Choice(config_path, bin_name, first, last), as_json)


@sniff.command("label")
@options.folder_argument
@click.argument("seqs", nargs=-1, type=SEQ, metavar="[SEQ]...")
@options.label_option
@options.group_option
@options.bin_option
@options.from_option
@options.to_option
@config_option
def label_sniffs(
    folder: Path,
    seqs: tuple[int, ...],
    label: str,
    group: str,
    bin_name: str | None,
    first: str | None,
    last: str | None,
    config_path: Path,
) -> None:
    """Add stored sniffs to FOLDER under a label, or relabel them there.

    Choose them by bin and time, or by the seq numbers that `sniff list` shows.

    Example: sudo granaryd sniff label sniffs --label sound --group lot-7 --bin north
    """
    from granaryd.cli.sniff.labelling import label_stored
    from granaryd.cli.sniff.listing import Choice

    if not (seqs or bin_name or first or last):
        raise click.UsageError("Choose the sniffs with --bin, --from and --to, or by seq number.")
    label_stored(Choice(config_path, bin_name, first, last, seqs), folder, label, group)
