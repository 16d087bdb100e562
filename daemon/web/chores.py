"""Reports and exports for the page.

Each is made by a process of its own at low priority, so the daemon keeps its pace and its size.
"""

import asyncio
import contextlib
import os
import re
import sys
import tempfile
from pathlib import Path
from typing import Annotated, BinaryIO, Literal

import msgspec
from msgspec import Meta, Struct

from granaryd.daemon.config.load import load_config
from granaryd.daemon.config.schema import Config
from granaryd.daemon.errors import InputError
from granaryd.daemon.history.stored import StoredHistory
from granaryd.daemon.lots.checks import LedgerError
from granaryd.daemon.lots.times import span_s
from granaryd.daemon.store.formats import FILE_NAME
from granaryd.daemon.web.scene import PageError

NICENESS = 15
REFUSED_STATUS = 2
# The file waits on the card until it is fetched.
MOST_READINGS, MOST_SNIFFS = 25_000_000, 2500


class LotReport(Struct, tag=True):
    lot: str


class MonthReport(Struct, tag=True):
    month: Annotated[str, Meta(pattern=r"^(19|20|21)\d\d-(0[1-9]|1[0-2])$")]


class Export(Struct, tag=True):
    what: Literal["readings", "layout", "sniffs", "alerts", "lab"]
    form: Literal["csv", "xlsx"]
    bin: str | None = None
    first: str | None = None
    last: str | None = None


Chore = LotReport | MonthReport | Export
KINDS: dict[str, type[Chore]] = {"lot": LotReport, "month": MonthReport, "export": Export}


async def run(config: Config, chore: Chore, now_s: float) -> tuple[str, BinaryIO]:
    """Gives the file's name, and the file, which goes when it is closed."""
    with contextlib.ExitStack() as undoing:
        try:
            file = undoing.enter_context(tempfile.TemporaryFile(dir=config.state_dir))
            child = await asyncio.create_subprocess_exec(
                *(
                    sys.executable,
                    "-P",
                    "-m",
                    __name__,
                    config.path,
                    str(file.fileno()),
                    str(now_s),
                ),
                stdin=asyncio.subprocess.PIPE,
                stdout=asyncio.subprocess.PIPE,
                pass_fds=[file.fileno()],
            )
        except OSError as error:
            raise PageError(f"The file cannot be made ({error.strerror}).", 507) from error
        try:
            said = (await child.communicate(msgspec.json.encode(chore)))[0].decode()
        finally:
            if child.returncode is None:
                child.kill()
                await child.wait()
        if child.returncode == REFUSED_STATUS:
            raise PageError(said)
        if child.returncode:
            raise PageError("The file could not be made. The daemon's log says why.", 500)
        undoing.pop_all()
        return said, file


def _make(config: Config, chore: Chore, now_s: float, file: BinaryIO) -> str:
    from granaryd.daemon.export.download import download
    from granaryd.daemon.reports.lot import lot_report
    from granaryd.daemon.reports.month import month_report

    history = StoredHistory(config.state_dir)
    match chore:
        case LotReport():
            file.write(lot_report(config, history, chore.lot, now_s).encode())
            return f"lot {chore.lot}.html"
        case MonthReport():
            year, month = map(int, chore.month.split("-"))
            file.write(month_report(config, history, year, month, now_s).encode())
            return f"{config.top.id} {chore.month}.html"
        case Export():
            times_s = span_s(chore.first, chore.last, config.zone)
            _check_size(history, chore, *times_s)
            return download(config, history, chore.what, chore.bin, *times_s, chore.form, file)


def _check_size(history: StoredHistory, export: Export, from_s: float, before_s: float) -> None:
    count, most = 0, MOST_SNIFFS if export.what == "sniffs" else MOST_READINGS
    for name in [export.bin] if export.bin else history.bins():
        if export.what == "sniffs":
            count += history.count(name, "sniff", from_s, before_s)
        elif export.what == "readings":
            sweeps = history.count(name, "sweep", from_s, before_s)
            count += sweeps * len(history.layout(name).columns)
    if count > most:
        raise PageError(
            f"That is {count:,} {export.what}, and the page gives up to {most:,} at once. "
            "Choose fewer days, or use `granaryd export`."
        )


def main(config_path: str, descriptor: str, now_s: str) -> int:
    os.nice(NICENESS)
    chore, status = msgspec.json.decode(sys.stdin.buffer.read(), type=Chore), REFUSED_STATUS
    try:
        with os.fdopen(int(descriptor), "r+b") as file:
            said = _make(load_config(Path(config_path)), chore, float(now_s), file)
        status = 0
    except LedgerError as error:
        said = str(PageError.of(error.problem, error.cure))
    except (InputError, PageError) as error:
        said = re.sub(rf"^.*{FILE_NAME}: ", "The store ", str(error))
    except OSError as error:
        said = f"The file cannot be made ({error.strerror})."
    sys.stdout.buffer.write(said.encode())
    return status


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))
