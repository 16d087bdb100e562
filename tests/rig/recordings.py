"""Other people's real recordings, which are not part of this project. See docs/testing.md."""

import csv
import gzip
import os
from pathlib import Path

import numpy as np

DATA = Path(os.environ.get("GRANARYD_DATA", Path(__file__).parents[3] / "shared" / "data"))


def read_rows(path):
    with (gzip.open if path.suffix == ".gz" else open)(path, "rt") as file:
        return list(csv.DictReader(file))


def playback(path):
    """The recording's channels, and a smell that plays it at its own pace."""
    rows = read_rows(path)
    columns = [key for key in rows[0] if key.endswith("_kohm")]
    times_s = np.array([float(row["t_s"]) for row in rows])
    kohm = np.array([[float(row[key]) for row in rows] for key in columns])
    sample_start_s = times_s[[row["phase"] for row in rows].index("sample")]

    def smell(time_s):
        at_s = sample_start_s + time_s if time_s >= 0 else min(-1 - time_s, sample_start_s)
        return [np.interp(at_s, times_s, channel) for channel in kohm]

    return [key.removesuffix("_kohm") for key in columns], smell
