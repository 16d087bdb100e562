"""The numbers in a laboratory's table."""

import numpy as np

from granaryd.daemon.errors import suggest
from granaryd.daemon.files.table import Table
from granaryd.daemon.nose.sniff import Floats
from granaryd.daemon.quantities import ANY_NUMBER, QUANTITIES

BASES = ("site", "simulated")


def quantity_column(table: Table, key: str, *, required: bool = True) -> Floats:
    """Where not required, an empty cell is NaN."""
    values = table.numbers(key, required=required)
    _, least, most = QUANTITIES.get(key, ANY_NUMBER)
    if (is_wrong := (values < least) | (values > most)).any():
        row = int(np.argmax(is_wrong))
        cure = f"Check it and its unit: it must lie from {least:g} to {most:g}."
        raise table.error(row, key, f"{values[row]:g} is impossible", cure)
    return values


def is_simulated(table: Table) -> bool:
    """One simulated row is enough to keep a model away from real grain."""
    bases = [basis.lower() or BASES[0] for basis in table.texts("basis", required=False)]
    for row, basis in enumerate(bases):
        if basis not in BASES:
            raise table.error(row, "basis", f"unknown {basis!r}", suggest(basis, BASES))
    return "simulated" in bases
