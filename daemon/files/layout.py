"""A layout: where each of a bin's sensors hangs, and what reads it."""

from collections import Counter
from collections.abc import Mapping
from pathlib import Path

from granaryd.daemon import limits
from granaryd.daemon.config.schema import AIR_UNITS, HUMIDITY_SUFFIX, Layout, Sensor
from granaryd.daemon.errors import InputError, check_limit
from granaryd.daemon.files.hints import NO_HINTS, Hints
from granaryd.daemon.files.log_headings import ForeignHeadings
from granaryd.daemon.files.table import Table, column_key, read_table
from granaryd.daemon.files.table_edit import check_editable, edit_table
from granaryd.daemon.files.text import EXTREME_WORDS, SUMMARY_WORDS, word_key
from granaryd.drivers.onewire.chips import CHIP_ID

PLACE_COLUMNS = ("x_m", "y_m", "depth_m")
LOG_LAYOUT_COLUMNS = ("sensor", *PLACE_COLUMNS)
COLUMNS = (*LOG_LAYOUT_COLUMNS, "source")


def read_layout(path: Path, *, needs_source: bool = True) -> Layout:
    return _sensors(_read(path, COLUMNS if needs_source else LOG_LAYOUT_COLUMNS))


def read_log_layout(path: Path, hints: Hints = NO_HINTS) -> tuple[Layout, ForeignHeadings]:
    """With the headings that it gives for the log of another program."""
    table = _read(path, LOG_LAYOUT_COLUMNS, hints)
    layout, foreign = _sensors(table), {}
    headings = table.texts("column", required=False)
    for row, name in enumerate(table.texts("sensor")):
        name = name if name in layout else _log_column(name)
        if name.endswith(HUMIDITY_SUFFIX) and name.removesuffix(HUMIDITY_SUFFIX) not in layout:
            raise table.error(row, "sensor", f"{name!r} is of no sensor here", "Check its name.")
        if name in foreign:
            raise table.error(row, "sensor", f"{name!r} has two columns", "Delete one row.")
        if headings[row]:
            foreign[name] = headings[row]
    return layout, foreign


def check_layout_editable(path: Path) -> None:
    check_editable(_read(path, COLUMNS))


def edit_layout(path: Path, changes: Mapping[str, Mapping[str, str]]) -> None:
    """`changes` are by sensor, then by column."""
    table = _read(path, COLUMNS)
    lines = dict(zip(table.texts("sensor"), table.lines, strict=True))
    if gone := changes.keys() - lines:
        raise InputError(path, "", f"{min(gone)} has gone from it meanwhile", "Map again.")
    edit_table(table, {lines[sensor]: cells for sensor, cells in changes.items()})


def _read(path: Path, columns: tuple[str, ...], hints: Hints = NO_HINTS) -> Table:
    """A row with a source is a sensor whatever its name, and so is a Max or Min with a place."""
    table = read_table(path, columns, hints=hints, drops_summaries=False, room=limits.LAYOUT)
    cells = (table.texts(key, required=False) for key in ("sensor", "source", *PLACE_COLUMNS))
    return table.only(
        [
            (word := word_key(name)) not in SUMMARY_WORDS
            or bool(source)
            or (word in EXTREME_WORDS and all(place))
            for name, source, *place in zip(*cells, strict=True)
        ]
    )


def _log_column(name: str) -> str:
    """Our name for what a log holds beside temperatures, or empty."""
    if name.endswith(HUMIDITY_SUFFIX):
        return name
    return key if (key := column_key(name)) in ("time", "date", *AIR_UNITS) else ""


def _sensors(table: Table) -> Layout:
    """A row that only gives a heading, as for time, has no place."""
    cells = (table.texts(key, required=False) for key in ("sensor", "column", *PLACE_COLUMNS))
    table = table.only(
        [
            any(place) or not (heading and _log_column(name))
            for name, heading, *place in zip(*cells, strict=True)
        ]
    )
    if not table.lines:
        raise InputError(table.path, "", "no sensors", "Add a row for each, with its place.")
    check_limit(limits.BIN_SENSORS, len(table.lines), table.path)
    table.check_lengths("sensor", limits.NAME_LENGTH)
    x_m, y_m, depth_m = (table.numbers(key).tolist() for key in PLACE_COLUMNS)
    sources = [_source(cell) for cell in table.texts("source", required=False)]
    rh_sources = [_source(cell) for cell in table.texts("rh_source", required=False)]
    layout: Layout = {}
    cables: Counter[tuple[int, int]] = Counter()
    for row, name in enumerate(table.texts("sensor")):
        if name in layout:
            problem = f"{name!r} is also on line {layout[name].line}"
            raise table.error(row, "sensor", problem, "Give each sensor its own name.")
        if name == "time" or name in AIR_UNITS or name.endswith(HUMIDITY_SUFFIX):
            cure = "Rename it. If the row only gives a log's heading, leave its place empty."
            raise table.error(row, "sensor", f"{name!r} is a column of a log", cure)
        if depth_m[row] < 0:
            cure = "Depth counts downwards from the bin's full line, from 0."
            raise table.error(row, "depth_m", "negative", cure)
        where, cable = (table.path, f"line {table.lines[row]}"), (round(x_m[row]), round(y_m[row]))
        cables[cable] += 1
        check_limit(limits.DEPTH_M, depth_m[row], *where)
        check_limit(limits.PLACE_M, max(map(abs, cable)), *where)
        check_limit(limits.CABLE_SENSORS, cables[cable], *where)
        layout[name] = Sensor(
            x_m[row],
            y_m[row],
            depth_m[row],
            sources[row],
            rh_sources[row],
            table.lines[row],
        )
    return layout


def _source(cell: str) -> str:
    """A device's name and a chip's id have no capitals, but people and spreadsheets add them."""
    device, colon, channel = (part.strip() for part in cell.partition(":"))
    is_chip = CHIP_ID.fullmatch(channel.lower())
    return device.lower() + colon + (channel.lower() if is_chip else channel)
