"""An export as one file, for the web page. It touches nothing of the daemon's but the store."""

import math
from typing import BinaryIO, Literal

from granaryd.daemon.config.schema import Config
from granaryd.daemon.export.alerts import alert_table
from granaryd.daemon.export.readings import Readings
from granaryd.daemon.export.results import result_table
from granaryd.daemon.export.scope import Scope
from granaryd.daemon.export.sniffs import Sniffs
from granaryd.daemon.files.table_writer import write_table
from granaryd.daemon.history.stored import StoredHistory

TABLES = {
    "readings": lambda scope: Readings(scope).log(),
    "layout": lambda scope: Readings(scope).layout(),
    "alerts": alert_table,
    "lab": result_table,
}


def download(
    config: Config,
    history: StoredHistory,
    what: Literal["readings", "layout", "sniffs", "alerts", "lab"],
    bin_name: str | None,
    from_s: float,
    before_s: float,
    form: Literal["csv", "xlsx"],
    file: BinaryIO,
) -> str:
    """Gives a name for the file, in ASCII. Sniffs are a zip, whose index is in `form`."""
    scope = Scope(config, history, bin_name, None, from_s, before_s)
    if what == "sniffs":
        Sniffs(scope).write_zip(form, file)
    else:
        write_table(TABLES[what](scope), form, file)
    ends_s = {"from": from_s, "to": before_s - 1}
    days = [f"{k}-{scope.local(each):%F}" for k, each in ends_s.items() if math.isfinite(each)]
    stem = "-".join(filter(None, [config.top.id, bin_name, what, *days]))
    return f"{stem}.{'zip' if what == 'sniffs' else form}"
