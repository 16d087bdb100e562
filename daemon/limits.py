"""How much a file may hold. docs/limits.md gives each limit in the words of its refusal."""

from typing import NamedTuple

MB = 10**6


class Limit(NamedTuple):
    most: int
    what: str
    cure: str

    def __str__(self) -> str:
        is_size = self.what.startswith("MB ")  # which is counted in bytes
        return f"{self.most // MB if is_size else self.most:,} {self.what}"


class Room(NamedTuple):
    """What one kind of table may take."""

    size: Limit
    lines: Limit
    workbook_memory: Limit
    workbook_cpu_s: Limit


def _room(kind: str, size_mb: int, lines: int, memory_mb: int, cpu_s: int) -> Room:
    cure = "Delete any stray cells far from the table, or save it as CSV."
    return Room(
        Limit(size_mb * MB, f"MB in {kind}, unpacked", RIGHT_FILE),
        Limit(lines, f"lines in {kind}", RIGHT_FILE),
        Limit(memory_mb * MB, f"MB of memory for {kind}'s workbook", cure),
        Limit(cpu_s, f"s of processor time for {kind}'s workbook", cure),
    )


RIGHT_FILE = "Check that it is the right file."
SHORTEN = "Shorten it."
SPLIT_SITE = "Share the site out between several daemons."
SHEET_LINES = 2**20  # a spreadsheet may save all its empty rows

# The daemon reads a layout between two pings of its watchdog.
LAYOUT = _room("a layout", 20, SHEET_LINES, 400, 10)
TABLE = _room("a table", 200, SHEET_LINES, 800, 120)
LOG = _room("a log", 20_000, 6_000_000, 6000, 3600)

SETTINGS_FILE = Limit(2 * MB, "MB in a file of settings", RIGHT_FILE)
MODEL_FILE = Limit(
    32 * MB, "MB in a model", "If it is installed, delete it. Train on fewer samples."
)
WORKBOOK_FILE = Limit(400 * MB, "MB in a workbook", "Save it as CSV.")
PIPE_WAIT_S = Limit(3, "s to wait for a pipe", "Name a plain file.")
PACKING = Limit(300, "times its packed size", f"{RIGHT_FILE} If so, unpack it first.")
PACKING_COUNTS_FROM_BYTES = 10 * MB

ROW_LENGTH = Limit(2_000_000, "characters in a row", f"{RIGHT_FILE} If so, check its quotes.")
COLUMNS = Limit(16_384, "columns", RIGHT_FILE)
CELL_LENGTH = Limit(32_767, "characters in a cell", "Shorten it, or check its quotes.")
TABLE_ROWS = Limit(250_000, "rows in a table", "Split it.")
TABLE_CELLS = Limit(5_000_000, "cells in a table", "Split it, or delete unused columns.")
INDEX_SNIFFS = Limit(20_000, "sniffs in an index", "Train on fewer.")
SNIFF_TIME_S = Limit(10**10, "s from time 0", "Give t_s in seconds.")
SNIFF_RATE_HZ = Limit(10**6, "rows a second", "Give t_s in seconds.")
BOOKED_SNIFFS = Limit(1000, "sniffs in one `sniff record`", "Record them in parts.")

NESTING = Limit(32, "levels of nesting", RIGHT_FILE)
INTEGER_BITS = Limit(63, "bits in a whole number", "Correct it.")
TEXT_LENGTH = Limit(1000, "characters in a key or value", SHORTEN)
NAME_LENGTH = Limit(64, "characters in a name", SHORTEN)
LABEL_LENGTH = Limit(200, "characters in a label", SHORTEN)
DEPTH_M = Limit(1000, "m of depth", "Give it in metres.")
PLACE_M = Limit(100_000_000, "m from the origin", "Check it and its unit.")

SECTIONS = {
    "bin": Limit(500, "bins", SPLIT_SITE),
    "bus": Limit(500, "buses", SPLIT_SITE),
    "device": Limit(10_000, "devices", SPLIT_SITE),
    "nose": Limit(100, "noses", SPLIT_SITE),
}
BIN_SENSORS = Limit(5000, "sensors in a bin", "Divide it into several bins.")
CABLE_SENSORS = Limit(1000, "sensors on one cable", "Give each cable its own x_m and y_m.")
SITE_SENSORS = Limit(50_000, "sensors in all bins", SPLIT_SITE)
NOSE_CHANNELS = Limit(256, "channels in a nose", "Leave some out.")
PROFILE_CHANNELS = Limit(10_000, "channels in a profile", "Describe only those in use.")
SITE_CHANNELS = Limit(200_000, "channels in all devices", "Describe only those in use.")
