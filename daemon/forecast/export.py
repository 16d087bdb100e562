"""Lots' results beside the conditions that led to them: the table that `train` reads."""

import math
from collections.abc import Iterable
from datetime import datetime
from typing import NamedTuple

from granaryd.daemon.config.schema import Config
from granaryd.daemon.durations import DAY_S
from granaryd.daemon.files.sample_factors import LONGEST_GAP_DAYS
from granaryd.daemon.files.table_writer import Cell, NewTable, rounded
from granaryd.daemon.forecast.course import Course, course_of
from granaryd.daemon.forecast.diary import Diaries
from granaryd.daemon.forecast.site_inputs import Whereabouts, past_track, site_inputs
from granaryd.daemon.lots.deeds import Load, Result
from granaryd.daemon.lots.ledger import Ledger
from granaryd.daemon.lots.lot import Lot
from granaryd.daemon.quantities import TASKS


class Export(NamedTuple):
    table: NewTable
    unread: list[int]  # the entries that are left out, for want of readings
    incomplete_columns: list[str]


def training_table(
    task_name: str, lots: Iterable[Lot], ledger: Ledger, config: Config, diaries: Diaries
) -> Export:
    task, where = TASKS[task_name], Whereabouts.of(config)
    basis = "simulated" if config.top.allow_simulated_models else "site"
    rows: list[list[Cell]] = []
    unread, incomplete = [], set[str]()
    for lot in lots:
        course = course_of(lot, ledger, config.crops, diaries)
        for number, deed in lot.steps:
            if not isinstance(deed, Load | Result) or getattr(deed, task.target) is None:
                continue
            course.settle(int(deed.at_s // DAY_S))
            then = course.at(deed.at_s)
            if not _was_read(then):
                unread.append(number)
                continue
            depth_m = deed.depth_m if isinstance(deed, Result) else None
            layer = then.wear.bed.layer_at(depth_m)
            inputs = site_inputs(task_name, then, past_track(then, layer), where)
            incomplete |= {key for key, value in inputs.items() if math.isnan(value)}
            numbers = (*(inputs[key] for key in task.inputs), getattr(deed, task.target))
            sampled = datetime.fromtimestamp(deed.at_s, config.zone).date()
            rows.append([lot.name, sampled, depth_m, *rounded(numbers), basis])
    header = ["lot", "sampled", "depth_m", *task.inputs, task.target, "basis"]
    table = NewTable(task_name, header, rows, len(rows))
    return Export(table, unread, [k for k in task.inputs if k in incomplete])


def _was_read(course: Course) -> bool:
    """Guessed temperatures must not train a model."""
    has_reading = not math.isnan(course.wear.bed.read_day)
    return has_reading and bool(course.unread_gaps_days.max() <= LONGEST_GAP_DAYS)
