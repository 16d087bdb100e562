"""A month's summary of a site, worst bin first."""

from collections.abc import Sequence

from granaryd.daemon.config.schema import Config
from granaryd.daemon.history.stored import StoredHistory


def month_report(
    config: Config,
    history: StoredHistory,
    year: int,
    month: int,
    now_s: float,
    bins: Sequence[str] = (),
) -> str:
    return f"<!doctype html><h1>{year}-{month:02}</h1>"
