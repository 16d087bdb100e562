"""Getting deeds into the ledger: through the daemon, or straight into the store if none runs."""

import contextlib
import time
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

import msgspec

from granaryd.daemon.clock import Clock
from granaryd.daemon.config.load import load_config
from granaryd.daemon.config.state_dir import find_state_dir
from granaryd.daemon.control import Command, Enter, Entries, NotRunningError, Status, ask_daemon
from granaryd.daemon.errors import InputError
from granaryd.daemon.lots.checks import LedgerError
from granaryd.daemon.lots.deeds import Deed, Entry, Seal
from granaryd.daemon.lots.ledger import Ledger
from granaryd.daemon.lots.receipt import Receipt
from granaryd.daemon.lots.redating import redate
from granaryd.daemon.lots.remarks import remarks
from granaryd.daemon.lots.site_rules import fit_to_site
from granaryd.daemon.records import Update
from granaryd.daemon.state_lock import lock_store
from granaryd.daemon.store.owner import as_owner_of, make_state_dir
from granaryd.daemon.store.reader import read_ledger
from granaryd.daemon.store.writer import Store
from granaryd.daemon.timekeeper import Timekeeper

PATIENCE_S, RETRY_S = 20.0, 0.1
PUMP_STOPS_WITHIN_S = 15.0


def enter(config_path: Path, deeds: Sequence[Deed], by: str) -> Receipt:
    state_dir, give_up_s = find_state_dir(config_path), time.monotonic() + PATIENCE_S
    while time.monotonic() < give_up_s:
        with contextlib.suppress(NotRunningError):
            return msgspec.convert(ask_daemon(state_dir, Enter(list(deeds), by), None), Receipt)
        with contextlib.suppress(BlockingIOError):  # a daemon is starting or stopping
            return _enter_alone(config_path, deeds, by)
        time.sleep(RETRY_S)
    raise InputError(state_dir, "", "another program holds the store", "Restart the service.")


def current_ledger(state_dir: Path) -> Ledger:
    """A running daemon may know more than its disk."""
    with contextlib.suppress(InputError):  # none runs, or we may read its store and not ask it
        return Ledger(msgspec.convert(ask_daemon(state_dir, Entries()), list[Entry]))
    return read_ledger(state_dir)


def check_pump_stops(ask: Callable[[Command], Any], bin_name: str) -> str | None:
    """After a fumigation's start. Gives what to do if it does not."""
    give_up_s = time.monotonic() + PUMP_STOPS_WITHIN_S
    while bin_name in ask(Status())["drawn_bins"]:
        if time.monotonic() > give_up_s:
            return f"The pump of {bin_name} is not seen to stop. Cut its power and shut its valve."
        time.sleep(RETRY_S)
    return None


def _enter_alone(config_path: Path, deeds: Sequence[Deed], by: str) -> Receipt:
    config = load_config(config_path, allow_unmapped=True)
    make_state_dir(config.state_dir, config.path)
    with (
        as_owner_of(config.state_dir),
        lock_store(config.state_dir, may_wait=False),
        contextlib.closing(Store(config, clock := Clock())) as store,
    ):
        stored = Ledger(store.entries())
        keeper = Timekeeper(store.memory(), read := clock.now(), clock.boot_id)
        leap_s = keeper.boot_leap_s + keeper.review(read) + keeper.accept_if_set_by_hand(read)
        before = redate(stored, now := keeper.now(read), leap_s)
        try:
            after = before.plus(fit_to_site(deeds, before, config), now, by)
        except LedgerError as error:
            return Receipt.of_refusal(error, before)
        update = Update(entries=list(after.entries[len(stored.entries) :]))
        update.memory |= keeper.saved(read.monotonic_s)
        is_stored = store.commit(update)
        if not is_stored and not any(isinstance(each, Seal) for each in deeds):
            store.take_back(len(update.entries))  # a refused fumigation holds the pumps at a start
        entries = list(after.entries[len(before.entries) :]) if is_stored else []
        return Receipt(entries, remarks(entries, after, config), store_error=store.failure)
