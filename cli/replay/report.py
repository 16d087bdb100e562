"""The report for a depot's manager."""

import math
import shutil
import textwrap
from collections.abc import Iterator

import click

from granaryd.cli.replay.coverage import Coverage
from granaryd.cli.replay.history import History
from granaryd.cli.replay.request import Request
from granaryd.cli.replay.words import duration, named
from granaryd.daemon.forecast.words import details, headline
from granaryd.daemon.records import Payload
from granaryd.daemon.reports.alerts import is_fault
from granaryd.daemon.words import counted

WIDEST = 100
COLOURS = {"warning": "yellow", "critical": "red"}


def report(request: Request, sensors: int, coverage: Coverage, history: History) -> Iterator[str]:
    yield click.style(_printable(f"Replay of {request.log_path}"), bold=True)
    yield from map(_paragraph, what_was_read(request, sensors, coverage))
    if history.grain:
        yield _heading("Alerts about the grain")
        yield from _changes(request, history.grain)
        if untold := history.untold_escalations:
            yield _paragraph(f"Not shown: {counted(untold, 'lesser escalation')}.")
    if history.faults:
        yield _heading("Sensor faults")
        yield from _changes(request, history.faults)
        if untold := history.untold_fault_changes:
            yield _paragraph(f"Not shown: {counted(untold, 'later change')}.")
    yield _heading("Summary")
    yield from map(_paragraph, _summary(request, coverage, history))
    if history.predictions:
        yield _heading("Forecast at the end of the log, with 90 % bounds")
    for name, prediction in history.predictions.items():
        yield _paragraph(headline(name, prediction))
        yield from (_paragraph(line, indent=4) for line in details(name, prediction))
    if history.open:
        yield _heading("Still open at the end of the log")
        for alert in history.open.values():
            title = (
                f"{_kind(alert)}, {alert['severity']}, since {request.local(alert['raised_time'])}"
            )
            yield "  " + click.style(title, fg=COLOURS.get(alert["severity"]))
            yield _paragraph(alert["message"], indent=4)
    if blind_spots := list(coverage.blind_spots()):
        yield _heading("Not judged")
        yield from map(_paragraph, blind_spots)


def what_was_read(request: Request, sensors: int, coverage: Coverage) -> Iterator[str]:
    first_s, last_s = coverage.first_utc_s, coverage.last_utc_s
    zone = request.timezone or "this computer's zone"
    yield (
        f"From {request.local(first_s)} to {request.local(last_s)} ({zone}): "
        f"{duration(last_s - first_s)}."
    )
    pace = f", typically {duration(coverage.period_s)} apart" if coverage.period_s else ""
    usable_pct = math.floor(1000 * coverage.usable_share) / 10  # so that 100 means all
    yield (
        f"{counted(coverage.sweeps, 'sweep')}{pace}. Read {coverage.sensors_read} of "
        f"{counted(sensors, 'sensor')}; {usable_pct:g} % of readings were usable."
    )
    yield f"Air and fan columns: {', '.join(coverage.air) or 'none'}."
    yield f"Crop: {request.crop}. Limit: {request.limit_c:g} °C."
    if request.moisture_pct is not None:
        yield f"Moisture: {request.moisture_pct:g} %."
    if request.ffa_mg_koh_per_100g is not None:
        yield f"FFA: {request.ffa_mg_koh_per_100g:g} mg KOH/100 g."
    yield from coverage.warnings()


def _summary(request: Request, coverage: Coverage, history: History) -> Iterator[str]:
    grain = {kind: count for kind, count in history.raised.items() if not is_fault(kind)}
    if grain:
        kinds = ", ".join(f"{count} {kind.replace('_', ' ')}" for kind, count in grain.items())
        yield f"{counted(sum(grain.values()), 'alert')} about the grain: {kinds}."
    if coverage.is_thin:
        yield "Too little was read to call any grain sound: the log is short, or much is missing."
    if not grain:
        yield "No alert about the grain came from what was read. A cable sees only grain near it."
    if history.advice:
        days = counted(len(history.fan_days), "day")
        yield f"The fan was advised on {days}. At the end: {history.advice['why']}"
    if state := coverage.hottest:
        when = request.local(state["time"])
        yield f"Highest reading: {state['max_c']:.1f} °C, at {state['hottest']} on {when}."
    for fault in dict.fromkeys(history.faulty.values()):
        sensors = [sensor for sensor, its_fault in history.faulty.items() if its_fault == fault]
        words = fault.replace("_", " ")
        yield f"{counted(len(sensors), 'sensor')} with a fault ({words}): {named(sensors)}."


def _changes(request: Request, alerts: list[Payload]) -> Iterator[str]:
    actions: dict[str, str] = {}  # by id, so that an escalation does not repeat the advice
    for alert in alerts:
        is_over = alert["state"] == "cleared"
        title = f"{_kind(alert)} {alert['state']}" + ("" if is_over else f", {alert['severity']}")
        colour = "green" if is_over else COLOURS.get(alert["severity"])
        yield f"  {request.local(alert['time'])}  {click.style(title, fg=colour)}"
        yield _paragraph(alert["message"], indent=4)
        if not is_over and actions.get(alert["id"]) != alert["action"]:
            actions[alert["id"]] = alert["action"]
            yield _paragraph(f"Action: {alert['action']}", indent=4)


def _kind(alert: Payload) -> str:
    """With its number, which ties an alert's changes together."""
    return f"#{int(alert['id'], 16)} {alert['kind'].replace('_', ' ')}"


def _heading(title: str) -> str:
    return "\n" + click.style(title, bold=True)


def _paragraph(text: str, indent: int = 2) -> str:
    width = min(shutil.get_terminal_size((WIDEST, 0)).columns, WIDEST)
    lines = textwrap.wrap(
        _printable(text), max(20, width - indent), break_long_words=False, break_on_hyphens=False
    )
    return textwrap.indent("\n".join(lines), " " * indent)


def _printable(text: str) -> str:
    """A name from a file must not steer the terminal."""
    return "".join(each if each.isprintable() else " " for each in text)
