"""Reads the files, runs the replay and shows what comes of it."""

import contextlib
import os
import sys
import time
from collections.abc import Iterable

import click
import msgspec

from granaryd.cli.progress import progress, working
from granaryd.cli.replay.coverage import Coverage
from granaryd.cli.replay.history import History
from granaryd.cli.replay.report import report, what_was_read
from granaryd.cli.replay.request import Request
from granaryd.cli.report import check_replaceable, save_report
from granaryd.daemon.errors import InputError
from granaryd.daemon.files.layout import read_log_layout
from granaryd.daemon.files.log import open_log
from granaryd.daemon.records import Update
from granaryd.daemon.replay import messages, replay_log


def play(request: Request, as_json: bool) -> None:
    try:
        _play(request, as_json)
    except BrokenPipeError:  # as after `| head`; Python would fail again on its last flush
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())


def _play(request: Request, as_json: bool) -> None:
    if request.report_path:
        check_replaceable(request.report_path, request.force)
    layout, foreign = read_log_layout(request.layout_path, request.hints.for_other_files())
    if request.level_m > (deepest_m := max(each.depth_m for each in layout.values())):
        cure = f"It is in metres, and the deepest sensor is at {deepest_m:g}."
        raise InputError("--level", "", "no sensor would lie in grain", cure)
    opened = open_log(
        request.log_path, layout, request.zone, request.date_order, request.hints, foreign
    )
    with contextlib.ExitStack() as stack:
        with working("Reading"):
            log = stack.enter_context(opened)
        coverage, history = Coverage(request, layout, log), History()
        updates: Iterable[Update] = map(coverage.take, replay_log(log, layout, request.setting))
        if request.report_path:
            from granaryd.cli.replay.printable import Printable

            printable = Printable(request, layout, coverage)
            updates = printable.follow(updates)
        is_printing = as_json and sys.stdout.isatty()
        tracked = progress(updates, "Replaying", coverage.sweeps, hidden=is_printing)
        if as_json:
            _print_messages(tracked)
            lines = [*what_was_read(request, len(layout), coverage), *coverage.blind_spots()]
        else:
            history.follow(tracked)
            lines = list(report(request, len(layout), coverage, history))
    click.echo("\n".join(lines), err=as_json)
    if request.report_path:
        with working("Drawing the report"):
            html = printable.html(time.time())
        save_report(html, request.report_path, request.force)


def _print_messages(updates: Iterable[Update]) -> None:
    """With the daemon's own encoder, which is also many times faster than the json module."""
    for topic, payload in messages(updates):
        line = msgspec.json.encode({"topic": topic, "payload": payload})
        sys.stdout.buffer.write(msgspec.json.format(line, indent=0) + b"\n")
    sys.stdout.buffer.flush()
