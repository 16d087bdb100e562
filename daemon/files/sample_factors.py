"""Storage factors for a table of dated samples, from the temperature logs that it names."""

from collections import defaultdict
from datetime import UTC, date, datetime, timedelta
from functools import cache
from pathlib import Path
from typing import NamedTuple

import numpy as np

from granaryd.daemon.errors import InputError
from granaryd.daemon.files.hints import NO_HINTS, Hints
from granaryd.daemon.files.lab_table import date_columns, is_simulated, lab_key, quantity_column
from granaryd.daemon.files.layout import read_log_layout
from granaryd.daemon.files.log import open_log
from granaryd.daemon.files.log_times import DateOrder
from granaryd.daemon.files.table import Table, named_path, read_table
from granaryd.daemon.files.table_writer import Cell, NewTable, rounded
from granaryd.daemon.grain.arrays import Floats
from granaryd.daemon.grain.storage_factors import Intake, StorageFactors, storage_factors
from granaryd.daemon.quantities import TASKS
from granaryd.daemon.screening.codes import Codes

HEADSPACE = "headspace_c"
NUMBERS = (
    *("depth_m", "longitude_deg", "latitude_deg"),
    *("initial_moisture_pct", "moisture_pct", "initial_ffa_mg_koh_per_100g"),
)
COLUMNS = ("lot", "log", "layout", "loaded", "sampled", *NUMBERS)
LAYER_THICKNESS_M = 0.5
FARTHEST_LAYER_M = 1.5
LONGEST_GAP_DAYS = 31
LONGEST_GAP_AT_SAMPLING_DAYS = 10


class FactorTable(NamedTuple):
    table: NewTable  # what `train ffa` and `predict` read
    results: int
    unused_columns: list[str]


class DailyLog:
    """Each sensor's readings by day, without fault codes. Times with a zone count in UTC."""

    def __init__(
        self, path: Path, layout_path: Path, order: DateOrder | None, hints: Hints
    ) -> None:
        layout, foreign = read_log_layout(layout_path, hints)
        self.depths_m = np.array([sensor.depth_m for sensor in layout.values()])
        names = [*layout, HEADSPACE]
        codes = Codes(len(names))
        self._sums: dict[date, Floats] = defaultdict(lambda: np.zeros((2, len(names))))
        with open_log(path, layout, UTC, order, hints, foreign) as log:
            if HEADSPACE not in log.air:
                cure = "Add the temperature of the air above the grain."
                raise InputError(path, "header", f"no column {HEADSPACE}", cure)
            for utc_s, readings in log.sweeps():
                cells = (readings[name] for name in names)
                temps_c = np.array([each if isinstance(each, float) else np.nan for each in cells])
                codes.screen(temps_c)
                day = datetime.fromtimestamp(utc_s, UTC).date()
                self._sums[day] += np.nan_to_num(temps_c), np.isfinite(temps_c)

    def series_c(self, days: list[date], depth_m: float) -> tuple[Floats, Floats]:
        """The mean of the layer nearest to that depth, and the headspace."""
        nearest_m = self.depths_m[abs(self.depths_m - depth_m).argmin()]
        layer = np.flatnonzero(abs(self.depths_m - nearest_m) <= LAYER_THICKNESS_M / 2)
        sums_c, counts = np.stack([self._sums[day] for day in days], axis=1)
        with np.errstate(invalid="ignore"):
            layer_c = sums_c[:, layer].sum(axis=1) / counts[:, layer].sum(axis=1)
            return layer_c, sums_c[:, -1] / counts[:, -1]


def factor_table(path: Path, order: DateOrder | None, hints: Hints = NO_HINTS) -> FactorTable:
    table, task = read_table(path, COLUMNS, key_of=lab_key, hints=hints), TASKS["ffa"]
    numbers = np.column_stack([quantity_column(table, key) for key in NUMBERS]).tolist()
    times = date_columns(table, ["loaded", "sampled"], order)
    loaded, sampled = ([time.date() for time in each] for each in times)
    results = np.full(len(numbers), np.nan)
    if task.target in table.columns:
        results = quantity_column(table, task.target, required=False)
    basis = "simulated" if is_simulated(table) else "site"
    lots, logs, layouts = table.texts("lot"), table.file_names("log"), table.file_names("layout")

    @cache
    def read_log(*names: str) -> DailyLog:
        log, layout = (named_path(path.parent, name) for name in names)
        return DailyLog(log, layout, order, hints.for_other_files())

    header = ["lot", "sampled", "depth_m", *StorageFactors._fields, task.target, "basis"]
    rows: list[list[Cell]] = []
    for row, (depth_m, *place, first_pct, moisture_pct, first_ffa) in enumerate(numbers):
        log = read_log(logs[row], layouts[row])
        series_c = _series_c(table, row, log, loaded[row], sampled[row], depth_m)
        intake = Intake(place[0], place[1], loaded[row], first_pct, first_ffa)
        factors = storage_factors(intake, sampled[row], moisture_pct, *series_c)
        rows.append([lots[row], sampled[row], depth_m, *rounded([*factors, results[row]]), basis])
    unused = [key for key in table.columns if key not in (*COLUMNS, task.target, "basis")]
    made = NewTable("factors", header, rows, len(rows))
    return FactorTable(made, int(np.isfinite(results).sum()), unused)


def _series_c(
    table: Table, row: int, log: DailyLog, loaded: date, sampled: date, depth_m: float
) -> tuple[Floats, Floats]:
    if sampled < loaded:
        raise table.error(row, "sampled", f"{sampled} is before the loading", "Check both dates.")
    if abs(log.depths_m - depth_m).min() > FARTHEST_LAYER_M:
        cure = "Give the sample's depth in metres, from the same line as the layout's."
        raise table.error(row, "depth_m", f"no sensor lies near {depth_m:g} m", cure)
    days = [loaded + timedelta(each) for each in range((sampled - loaded).days + 1)]
    series_c = log.series_c(days, depth_m)
    for what, temps_c in zip((f"at {depth_m:g} m", f"of {HEADSPACE}"), series_c, strict=True):
        read = np.concatenate([[-1], np.flatnonzero(np.isfinite(temps_c)), [len(days)]])
        most = np.full(len(read) - 1, LONGEST_GAP_DAYS)
        most[-1] = min(LONGEST_GAP_AT_SAMPLING_DAYS, len(days) - 1)
        if (is_long := np.diff(read) - 1 > most).any():
            gap = int(is_long.argmax())
            span = f"from {days[read[gap] + 1]} to {days[read[gap + 1] - 1]}"
            cure = "Add those days to the log, or leave the sample out."
            raise table.error(row, "log", f"it has no reading {what} {span}", cure)
    return series_c
