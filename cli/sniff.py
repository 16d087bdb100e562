"""`granaryd sniff`"""

import click


@click.group()
def sniff() -> None:
    """Build a training set for the mould model."""
