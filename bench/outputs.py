"""What reports, exports and the conversion of the store cost on five years of 416 sensors."""

import contextlib
import datetime
import tempfile
import time
from pathlib import Path

from big_store import build
from usage import usage_of

from granaryd.daemon.config.load import load_config
from granaryd.daemon.store.writer import Store
from rig.old_formats import downgrade
from rig.site import Site


def days_ago(days):
    return datetime.datetime.now(datetime.UTC) - datetime.timedelta(days)


COMMANDS = (
    "report lot A --out lot.html",
    f"report month {days_ago(40):%Y-%m} --out month.html",
    "export readings --out all.csv",
    "export readings --out all.csv.gz",
    f"export readings --from {days_ago(365):%F} --out year.xlsx",
    f"export readings --from {days_ago(2):%F} --to {days_ago(2):%F} --out day.csv",
    "export sniffs --out sniffs.zip",
    "export alerts --out alerts.xlsx",
)


def conversion_s(config):
    downgrade(config.state_dir, 3)
    start_s = time.monotonic()
    Store(config).close()
    return time.monotonic() - start_s


if __name__ == "__main__":
    with (
        tempfile.TemporaryDirectory() as folder,
        contextlib.chdir(folder),
        contextlib.closing(Site(Path(folder))) as site,
    ):
        build(site)
        for command in COMMANDS:
            usage = usage_of(*command.split(), "--config", site.write())
            size_mb = (out := Path(command.split()[-1])).stat().st_size / 1e6
            print(f"{command}: {usage}; the file has {size_mb:.1f} MB", flush=True)
            out.unlink()
        print(f"From format 3: {conversion_s(load_config(site.write())):.1f} s")
