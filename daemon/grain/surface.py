"""The top of the grain. Apart from the bulk, so that a command can name it without numpy."""

from typing import NamedTuple


class Surface(NamedTuple):
    """Depths below the full line: at the outermost cables, and in the middle."""

    level_m: float = 0.0
    centre_level_m: float = 0.0
