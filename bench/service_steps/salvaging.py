"""Salvages that outlast the unit's limits. Those are cut down, and the card is simulated."""

import contextlib
import shutil
import subprocess
import tempfile
import time
from pathlib import Path

from big_store import build

from granaryd.daemon.history.stored import StoredHistory
from rig.disks import zero_pages
from rig.site import Site
from service_steps.unit import STATE, drop_in, main_pid, next_sweep, status, unit, wait_for

STORE = f"{STATE}/store.sqlite"
STORED_DAYS, CARD_BYTES_A_SECOND = 60, 2_000_000
START_TIMEOUT_S, WATCHDOG_S = 10, 6
PATIENCE_S = 300


def count_sweeps(system, before_s):
    """On a copy, since SQLite resolves the link to the system's root."""
    with tempfile.TemporaryDirectory() as folder:
        shutil.copy(system.path(STORE), folder)
        return StoredHistory(Path(folder)).count("north", "sweep", 0, before_s)


@contextlib.contextmanager
def long_history_on_a_slow_card(system):
    """Asserts at its end that no sweep of that history is lost."""
    source, library = Path(__file__).with_name("slow_card.c"), "/srv/slow_card.so"
    options = ["-shared", "-fPIC", "-std=gnu17", f"-DBYTES_A_SECOND={CARD_BYTES_A_SECOND}"]
    subprocess.run(["gcc", *options, "-o", system.path(library), source], check=True)
    limits = f"TimeoutStartSec={START_TIMEOUT_S}", f"WatchdogSec={WATCHDOG_S}"
    with drop_in(system, *limits, f"Environment=LD_PRELOAD={library}"):
        system.run(f"mv {STATE} /srv/state")
        try:
            with tempfile.TemporaryDirectory() as name:
                with contextlib.closing(Site(Path(name))) as site:
                    build(site, STORED_DAYS)
                shutil.copytree(site.folder / "state", system.path(STATE))
            system.run(f"chown -R granaryd: {STATE}")
            sweeps = count_sweeps(system, built_s := time.time())
            yield
            system.run("systemctl stop granaryd")
            assert count_sweeps(system, built_s) == sweeps > 0
        finally:
            system.run(f"systemctl stop granaryd; rm -r {STATE}; mv /srv/state {STATE}")


def await_salvage(system, is_over):
    start_s = time.monotonic()
    wait_for(lambda: is_over() or unit(system, "SubState") == "auto-restart", PATIENCE_S)
    took_s, result = time.monotonic() - start_s, unit(system, "Result")
    assert (result, unit(system, "NRestarts")) == ("success", "0"), f"{result} after {took_s:.0f} s"
    next_sweep(system)
    assert "store_damaged" in {each["kind"] for each in status(system)["alerts"]}
    # The daemon's own bound on its main loop is three watchdog periods.
    assert took_s > max(START_TIMEOUT_S, 3 * WATCHDOG_S), took_s
    return f"{system.path(STORE).stat().st_size / 1e6:.0f} MB in {took_s:.0f} s"


def slow_salvage_at_the_start_is_not_killed(system):
    """Of a store without its first page, which takes longest."""
    with long_history_on_a_slow_card(system):
        zero_pages(system.path(STORE), 1)
        system.run("systemctl start --no-block granaryd")
        return await_salvage(system, lambda: unit(system, "SubState") == "running")


def slow_salvage_while_running_is_not_killed(system):
    """Of a store that is deleted, since damage deep in one is looked for only after 10 minutes."""
    with long_history_on_a_slow_card(system):
        system.run("systemctl start granaryd")
        next_sweep(system)
        pid = main_pid(system)
        system.run(f"rm {STORE}")
        measured = await_salvage(system, system.path(STORE).exists)
        assert main_pid(system) == pid
        return measured
