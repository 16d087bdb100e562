"""A store's log as arrays, with what is known of its truth, and the ways of making it poorer."""

import csv
import gzip
import json
from dataclasses import dataclass, replace
from datetime import UTC, datetime
from pathlib import Path

import numpy as np

DAY_S = 86400
FAULT_CODES_C = (85.0, -127.0, 99.0, -2036.5)


@dataclass(frozen=True)
class Spot:
    centre_m: np.ndarray
    onset_s: float
    is_scored: bool = True  # if not, finding it earns nothing, but is no false alarm either


@dataclass(frozen=True)
class Record:
    names: list[str]
    sensors_m: np.ndarray  # x, y and depth
    time_s: np.ndarray
    temps_c: np.ndarray  # by sweep and sensor, with NaN for no reading and fault codes left in
    air: dict[str, np.ndarray]
    spots: list[Spot]
    faults: dict[str, tuple[str, float]] | None  # each one's kind and onset, if the truth has them

    def distances_m(self, point_m):
        return np.linalg.norm(self.sensors_m - point_m, axis=1)


def seconds(stamp):
    return datetime.fromisoformat(stamp).timestamp()


def stamp(time_s):
    return f"{datetime.fromtimestamp(time_s, UTC):%Y-%m-%dT%H:%M:%SZ}"


def read_record(folder: Path):
    """From layout.csv, log.csv.gz and, if there is one, truth.json."""
    _, *places = csv.reader((folder / "layout.csv").read_text().splitlines())
    names = [place[0] for place in places]
    with gzip.open(folder / "log.csv.gz", "rt") as log:
        header, *rows = csv.reader(log)
    values = np.array([[float(cell or "nan") for cell in row[1:]] for row in rows])
    columns = dict(zip(header[1:], values.T, strict=True))
    temps_c = np.column_stack([columns.pop(name) for name in names])
    truth_file = folder / "truth.json"
    truth = json.loads(truth_file.read_text()) if truth_file.exists() else {"hot_spots": []}
    faults = truth.get("faults")
    return Record(
        names,
        np.array([place[1:4] for place in places], float),
        np.array([seconds(row[0]) for row in rows]),
        temps_c,
        columns,
        [Spot(np.array(spot["centre_m"]), seconds(spot["onset"])) for spot in truth["hot_spots"]],
        None
        if faults is None
        else {at["sensor"]: (at["kind"], seconds(at["onset"])) for at in faults},
    )


def write_record(record, folder: Path):
    """The layout and the log, without the truth."""
    with (folder / "layout.csv").open("w") as layout:
        print("sensor,x_m,y_m,depth_m", file=layout)
        for name, place_m in zip(record.names, record.sensors_m, strict=True):
            print(name, *place_m, sep=",", file=layout)
    rows = np.column_stack([*record.air.values(), record.temps_c])
    with gzip.open(folder / "log.csv.gz", "wt", compresslevel=1) as log:
        print("time", *record.air, *record.names, sep=",", file=log)
        for time_s, row in zip(record.time_s, rows, strict=True):
            cells = ",".join(f"{value:.7g}" for value in row.tolist()).replace("nan", "")
            print(stamp(time_s), cells, sep=",", file=log)


def with_added(record, added_k, step_k):
    """Adds to the readings and rounds them. Fault codes stay as they are."""
    temps_c = np.round((record.temps_c + added_k) / step_k) * step_k
    is_code = np.isin(record.temps_c, FAULT_CODES_C)
    return replace(record, temps_c=np.where(is_code, record.temps_c, temps_c))


def thinned(record, every_days):
    """The first sweep of each period."""
    _, kept = np.unique(record.time_s // (every_days * DAY_S), return_index=True)
    air = {column: values[kept] for column, values in record.air.items()}
    return replace(record, time_s=record.time_s[kept], temps_c=record.temps_c[kept], air=air)


def ordinary_logger(record, seed):
    """One sweep a day, with 0.1 K more noise, drift of 0.01 K per √day, in steps of 0.1 K."""
    daily, random = thinned(record, 1), np.random.default_rng(seed)
    passed_days = np.diff(daily.time_s, prepend=daily.time_s[0])[:, None] / DAY_S
    drift_k = random.normal(0, 0.01 * np.sqrt(passed_days), daily.temps_c.shape).cumsum(axis=0)
    return with_added(daily, random.normal(drift_k, 0.1), 0.1)


def nearest_cable(record, spot):
    """The air, and only the cable with the sensor nearest this spot, which alone is scored."""
    cable_m = record.sensors_m[record.distances_m(spot.centre_m).argmin(), :2]
    kept = np.flatnonzero((record.sensors_m[:, :2] == cable_m).all(axis=1))
    return replace(
        record,
        names=[record.names[sensor] for sensor in kept],
        sensors_m=record.sensors_m[kept],
        temps_c=record.temps_c[:, kept],
        spots=[replace(each, is_scored=each is spot) for each in record.spots],
    )
