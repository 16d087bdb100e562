"""Backs up five simulated years of 416 sensors under a running daemon, and restores them.

Gives time, size and peak memory, and the longest gap between sweeps that are due each second.
Then it kills backups and restores at random moments, and looks at what each leaves.
Last, it cuts a simulated card's power before each sync of a small restore.
"""

import argparse
import contextlib
import itertools
import os
import random
import subprocess
import tempfile
import time
from collections import Counter
from pathlib import Path

from big_store import build
from usage import usage_of

from rig.backups import cut_a_restore, rows
from rig.kills.card import Card
from rig.programs import GRANARYD, Mosquitto, granaryd
from rig.site import Site

QUIET_S = 20
SWEEPS = "SELECT count(*), max(seq) FROM sweeps"


def longest_gap_s(heard, since_s):
    times_s = [each.arrived_utc_s for each in list(heard.messages) if each.topic == "north/sweep"]
    pairs = itertools.pairwise([*times_s, time.time()])
    return max(later - earlier for earlier, later in pairs if later > since_s)


def kill_within(longest_s, chance, *arguments):
    command = [GRANARYD, *map(str, arguments)]
    with subprocess.Popen(command, stdout=subprocess.DEVNULL) as process:
        time.sleep(chance.uniform(0, longest_s))
        process.kill()


def cut_power(folder, chance):
    (small := folder / "small").mkdir()
    with contextlib.closing(Site(small)) as site:
        build(site, days=1)
    granaryd("backup", file := folder / "small.zip", "--config", site.write(), check=True)
    card, outcomes = Card(folder / "card", folder), Counter()
    while not outcomes["done"]:
        outcomes[cut_a_restore(card, chance, outcomes.total() + 1, small, file)] += 1
    print(f"{outcomes.total()} power cuts in a restore left: {dict(outcomes)}")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--days", type=int, default=5 * 365)
    parser.add_argument("--kills", type=int, default=3, help="of each command")
    options, chance = parser.parse_args(), random.Random(1)
    with tempfile.TemporaryDirectory() as name, contextlib.ExitStack() as stack:
        folder = Path(name)
        broker = stack.enter_context(contextlib.closing(Mosquitto(folder).start()))
        site = stack.enter_context(contextlib.closing(Site(folder, broker.url)))
        build(site, options.days)
        site.sections["bin.north"]["sweep_every_s"] = 1
        store, file = folder / "state/store.sqlite", folder / "depot.zip"
        print(f"The store has {store.stat().st_size / 1e6:.0f} MB.")
        os.sync()
        heard, daemon = broker.subscribe(), site.run()
        heard.wait("north/sweep", 3, timeout_s=120)
        since_s = time.time()
        time.sleep(QUIET_S)
        print(f"With no backup, sweeps came at most {longest_gap_s(heard, since_s):.2f} s apart.")
        backup = "backup", file, "--force", "--config", folder / "granaryd.toml"
        since_s, backed_up = time.time(), usage_of(*backup)
        print(f"backup: {backed_up}, for a file of {file.stat().st_size / 1e6:.0f} MB")
        print(f"Meanwhile, sweeps came at most {longest_gap_s(heard, since_s):.2f} s apart.")
        daemon.stop()
        print(f"restore --check: {usage_of('restore', file, '--check')}")
        restore = "restore", file, "--force", "--config", folder / "new/granaryd.toml"
        print(f"restore: {(restored := usage_of(*restore))}")
        count, last_seq = rows(copy := folder / "new/state/store.sqlite", SWEEPS)[0]
        assert rows(store, f"{SWEEPS} WHERE seq <= {last_seq}") == [(count, last_seq)]
        print(f"All {count:,} sweeps up to the backup's instant came back.")
        for _ in range(options.kills):
            kill_within(backed_up.wall_s, chance, *backup)
            granaryd("restore", file, "--check", check=True)
            kill_within(restored.wall_s, chance, *restore)
            usage_of(*restore)
            assert rows(copy, SWEEPS)[0][0] >= count
        print(f"After {options.kills} kills of each, the file was whole and a restore worked.")
        cut_power(folder, chance)


if __name__ == "__main__":
    main()
