"""A day's writes, with 416 sensors every 10 minutes, a sniff an hour and a year learnt.

The daemon lives a whole day, but skips its waits. As root, its state and log lie on an ext4 of
their own, whose device counts each sector, the journal's too. Otherwise the count is of the pages
that the daemon dirties, which leaves the file system's own writes out. A shortened run is scaled up
to a day.
"""

import os
import subprocess
from pathlib import Path

from rows.footprint import processes_of
from rows.shifted_clock import run_shifted
from rows.stage import PATIENCE_S, at_most
from rows.warehouse import build_warehouse

TARGET_MB = 50
DISK_BYTES, SECTOR_BYTES, SECTORS_WRITTEN = 4 * 2**30, 512, 6


def mount_card(stage):
    """Gives its folder, and its device's counters."""
    (folder := stage.folder / "card").mkdir()
    with (image := stage.folder / "card.img").open("wb") as file:
        file.truncate(DISK_BYTES)
    # Or the kernel would finish the formatting while we count.
    eager = "lazy_itable_init=0,lazy_journal_init=0"
    subprocess.run(["mkfs.ext4", "-q", "-b", "4096", "-E", eager, image], check=True)
    subprocess.run(["mount", "-o", "loop,noatime", image, folder], check=True)
    stage.stack.callback(subprocess.run, ["umount", "--lazy", folder], check=True)
    device = folder.stat().st_dev
    return folder, Path(f"/sys/dev/block/{os.major(device)}:{os.minor(device)}/stat")


def measure(stage, length):
    hours = length.minutes(24)  # an hour takes a minute, nearly all of it the sniff
    folder, counters = mount_card(stage) if os.geteuid() == 0 else (stage.folder, None)
    build_warehouse(site := stage.site(folder), length.days(365))
    site.sections["nose.main"]["purge_s"] = 600
    site.sections["bin.north"]["sniff_every_s"] = 3600
    heard = stage.broker.subscribe()
    daemon = run_shifted(site, skips_waits=True)

    def written_mb(sniffs):
        heard.wait("north/sniff", sniffs, PATIENCE_S)
        if counters:
            subprocess.run(["sync", "--file-system", folder], check=True)
            return int(counters.read_text().split()[SECTORS_WRITTEN]) * SECTOR_BYTES / 1e6
        return sum(each.io_counters().write_bytes for each in processes_of(daemon)) / 1e6

    totals_mb = [written_mb(1)]
    sweeps_before = len(heard.payloads("north/sweep"))
    totals_mb += [written_mb(sniffs) for sniffs in range(2, hours + 2)]
    sweeps = len(heard.payloads("north/sweep")) - sweeps_before
    assert abs(sweeps - 6 * hours) <= 1, f"{sweeps} sweeps came in {hours} hours"
    by_hour = (f"{totals_mb[n + 1] - totals_mb[n]:.2f}" for n in range(hours))
    print(f"{sweeps} sweeps and {hours} sniffs. MB by hour:", *by_hour)
    what = "written to the device a day" if counters else "pages dirtied a day (not root)"
    yield at_most(what, (totals_mb[-1] - totals_mb[0]) * 24 / hours, TARGET_MB, "MB")
