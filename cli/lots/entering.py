"""From what was typed to entries in the ledger, and the words that confirm them."""

import getpass
import os
from collections.abc import Sequence
from datetime import datetime, tzinfo
from pathlib import Path
from typing import Any
from zoneinfo import ZoneInfo

import click
import msgspec

from granaryd.cli.common import print_json
from granaryd.daemon.clerk import enter
from granaryd.daemon.config.load import load_config
from granaryd.daemon.config.state_dir import find_state_dir
from granaryd.daemon.control import NotRunningError, Status, ask_daemon
from granaryd.daemon.errors import InputError
from granaryd.daemon.files.log_times import date_orders, parse_time
from granaryd.daemon.lots.deeds import AnyDeed, Deed, Entry
from granaryd.daemon.lots.receipt import Receipt
from granaryd.daemon.lots.times import deed_time_s, noon_s
from granaryd.daemon.lots.words import entry_words
from granaryd.daemon.records import iso_time


def site_zone(config_path: Path) -> tzinfo | None:
    """A running daemon is asked, so that a broken config stops no entry."""
    try:
        name = ask_daemon(find_state_dir(config_path), Status())["timezone"]
    except NotRunningError:
        return load_config(config_path, allow_unmapped=True).zone
    return ZoneInfo(name) if name else None


def fields(typed: dict[str, Any], zone: tzinfo | None) -> dict[str, Any]:
    """Those that were given, with their times in UTC."""
    given = {k: v.strip() if isinstance(v, str) else v for k, v in typed.items() if v is not None}
    if "at_s" in given:
        given["at_s"] = deed_time_s(_time(given["at_s"]), zone)
    if "harvested_s" in given:
        given["harvested_s"] = noon_s(_time(given["harvested_s"]).date(), zone)
    return given


def enter_typed(
    kind: type[Deed], config_path: Path, by: str | None, as_json: bool, **typed: Any
) -> None:
    zone = site_zone(config_path)
    receipt = hand_in(config_path, [kind(**fields(typed, zone))], by)
    confirm(receipt, zone, as_json)


def hand_in(
    config_path: Path,
    deeds: Sequence[Deed],
    by: str | None,
    table: tuple[Path, list[int]] | None = None,
) -> Receipt:
    """`table` is the file that they came from, and the line of each."""
    who = by or os.environ.get("SUDO_USER") or getpass.getuser()
    receipt = enter(config_path, deeds, who)
    if refusal := receipt.refusal:
        file, place = table[0] if table else "Nothing was entered", ""
        if table and refusal.index is not None:
            place = f"line {table[1][refusal.index]}"
        cure = f"{refusal.cure} Nothing was entered." if table else refusal.cure
        raise InputError(file, place, refusal.problem, cure)
    if receipt.loss:
        raise click.ClickException(receipt.loss)
    return receipt


def confirm(receipt: Receipt, zone: tzinfo | None, as_json: bool) -> None:
    for entry in receipt.entries:
        if as_json:
            print_entry(entry)
        else:
            click.echo(entry_words(entry, zone))
    for remark in receipt.remarks:
        click.echo(remark, err=as_json)
    for alert in receipt.alerts:
        click.echo(
            f"{alert['bin']}: {alert['kind']} {alert['state']}. {alert['message']}", err=as_json
        )


def print_entry(entry: Entry, deed: AnyDeed | None = None) -> None:
    """`deed` is the entry's as corrected."""
    facts = {"number": entry.number, "recorded_s": entry.recorded_s, "by": entry.by}
    facts |= msgspec.to_builtins(deed or entry.deed)

    def readable(facts: dict[str, Any]) -> dict[str, Any]:
        times = {k[:-2]: v and iso_time(v) for k, v in facts.items() if k.endswith("_s")}
        others = {
            k: readable(v) if k == "changes" else v for k, v in facts.items() if k[-2:] != "_s"
        }
        return others | times

    print_json(readable(facts))


def _time(typed: str) -> datetime:
    orders, doubtful = date_orders([typed])
    try:
        if doubtful is None:
            return parse_time(typed, orders[0])
        problem = "could be read with the day or the month first"
    except ValueError, OverflowError:
        problem = "is not a date"
    cure = 'Write it as 2026-09-30, or as "2026-09-30 14:00".'
    raise click.BadParameter(f"{typed!r} {problem}. {cure}")
