"""A layout: where each of a bin's sensors hangs, and what reads it."""

from collections.abc import Mapping
from pathlib import Path

from granaryd.daemon.config.schema import AIR_UNITS, HUMIDITY_SUFFIX, Layout, Sensor
from granaryd.daemon.errors import InputError
from granaryd.daemon.files.table import read_table
from granaryd.daemon.files.table_edit import check_editable, edit_table
from granaryd.drivers.onewire.chips import CHIP_ID

PLACE_COLUMNS = ("x_m", "y_m", "depth_m")
COLUMNS = ("sensor", *PLACE_COLUMNS, "source")


def read_layout(path: Path, *, needs_source: bool = True) -> Layout:
    table = read_table(path, COLUMNS if needs_source else ("sensor", *PLACE_COLUMNS))
    x_m, y_m, depth_m = (table.numbers(key).tolist() for key in PLACE_COLUMNS)
    sources = [_source(cell) for cell in table.texts("source", required=False)]
    rh_sources = [_source(cell) for cell in table.texts("rh_source", required=False)]
    layout: Layout = {}
    for row, name in enumerate(table.texts("sensor")):
        if name in layout:
            problem = f"{name!r} is also on line {layout[name].line}"
            raise table.error(row, "sensor", problem, "Give each sensor its own name.")
        if name == "time" or name in AIR_UNITS or name.endswith(HUMIDITY_SUFFIX):
            raise table.error(row, "sensor", f"{name!r} is a column of a log", "Rename it.")
        if depth_m[row] < 0:
            cure = "Depth counts downwards from the bin's full line, from 0."
            raise table.error(row, "depth_m", "negative", cure)
        layout[name] = Sensor(
            x_m[row],
            y_m[row],
            depth_m[row],
            sources[row],
            rh_sources[row],
            table.lines[row],
        )
    return layout


def check_layout_editable(path: Path) -> None:
    check_editable(read_table(path, COLUMNS))


def edit_layout(path: Path, changes: Mapping[str, Mapping[str, str]]) -> None:
    """`changes` are by sensor, then by column."""
    table = read_table(path, COLUMNS)
    lines = dict(zip(table.texts("sensor"), table.lines, strict=True))
    if gone := changes.keys() - lines:
        raise InputError(path, "", f"{min(gone)} has gone from it meanwhile", "Map again.")
    edit_table(table, {lines[sensor]: cells for sensor, cells in changes.items()})


def _source(cell: str) -> str:
    """A device's name and a chip's id have no capitals, but people and spreadsheets add them."""
    device, colon, channel = (part.strip() for part in cell.partition(":"))
    is_chip = CHIP_ID.fullmatch(channel.lower())
    return device.lower() + colon + (channel.lower() if is_chip else channel)
