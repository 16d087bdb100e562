"""`granaryd train`"""

import click

from granaryd.cli.train.mould import mould


@click.group(commands=[mould])
def train() -> None:
    """Train a model on your own labelled data.

    `granaryd example` writes a template and simulated data to try it on.
    """
