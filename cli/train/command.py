"""`granaryd train`"""

import click

from granaryd.cli.train.mould import mould
from granaryd.cli.train.regression import WORDS, regression_command


@click.group(commands=[mould, *map(regression_command, WORDS)])
def train() -> None:
    """Train a model on your own labelled data.

    `granaryd example` writes a template and simulated data to try it on.

    Example: granaryd train mould sniffs/index.csv --out mould.onnx
    """
