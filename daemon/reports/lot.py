"""A lot's record for an audit, over every bin that it lay in."""

from markupsafe import escape

from granaryd.daemon.config.schema import Config
from granaryd.daemon.history.stored import StoredHistory


def lot_report(config: Config, history: StoredHistory, lot_name: str, now_s: float) -> str:
    return f"<!doctype html><h1>Lot {escape(history.ledger().lot(lot_name).name)}</h1>"
