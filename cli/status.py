"""`granaryd status`"""

import re
from collections.abc import Iterator
from datetime import datetime, timedelta
from pathlib import Path
from typing import Any
from zoneinfo import ZoneInfo

import click

from granaryd.cli.common import config_option, json_option, print_json
from granaryd.daemon.system_parts import PARTS
from granaryd.daemon.words import clock_words

COLOURS = {"ok": "green", "silent": "green", "critical": "red", "down": "red", "stale": "red"}
AIR_WORDS = {
    "headspace_c": "headspace {:.1f} °C",
    "headspace_rh_pct": "headspace {:.0f} % RH",
    "ambient_c": "outdoors {:.1f} °C",
    "ambient_rh_pct": "outdoors {:.0f} % RH",
    "co2_ppm": "CO2 {:.0f} ppm",
}


@click.command()
@config_option
@json_option
def status(config_path: Path, as_json: bool) -> None:
    """Show the running daemon at a glance: bins, buses, broker and alerts.

    Example: sudo granaryd status
    """
    from granaryd.daemon.config.state_dir import find_state_dir
    from granaryd.daemon.control import CompareConfig, Status, ask_daemon

    state_dir = find_state_dir(config_path)
    found = ask_daemon(state_dir, Status())
    found["config_warning"] = ask_daemon(state_dir, CompareConfig())
    if as_json:
        print_json(found)
        return
    health = found["health"]
    uptime = timedelta(seconds=health["uptime_s"])
    click.secho(f"{health['label']}: granaryd {health['version']}, up {uptime}", bold=True)
    rows = [*_bins(found), *_equipment(found), *_daemon(found)]
    width = max(len(name) for name, _, _ in rows)
    for name, state, words in rows:
        mark = click.style(f"{state:<8}", fg=COLOURS.get(state, "yellow"))
        click.echo(f"{name:<{width}}  {mark}  {words}".rstrip())
    click.echo()
    for alert in found["alerts"]:
        click.echo(alert_words(alert, found["timezone"]))
    if not found["alerts"]:
        click.echo("No alert is open.")


def alert_words(alert: dict[str, Any], timezone: str | None) -> str:
    zone = ZoneInfo(timezone) if timezone else None
    raised = datetime.fromisoformat(alert["raised_time"]).astimezone(zone)
    is_calling = alert["severity"] == "critical" and not alert["acknowledged"]
    hint = f"\n  To silence it: granaryd alert ack {alert['id']}" if is_calling else ""
    seen = ", acknowledged" if alert["acknowledged"] else ""
    return (
        f"{alert['id']}  {alert['bin']}: {alert['kind']}, {alert['severity']}{seen}, "
        f"since {raised:%Y-%m-%d %H:%M %Z}\n  {alert['message']}\n  {alert['action']}{hint}"
    )


Rows = Iterator[tuple[str, str, str]]


def _bins(found: dict[str, Any]) -> Rows:
    now = datetime.fromisoformat(found["health"]["time"])
    for name, state in found["bins"].items():
        if state is None:
            severities = {each["severity"] for each in found["alerts"] if name in each["bins"]}
            worst = next((each for each in ("critical", "warning") if each in severities), "unsure")
            yield f"bin {name}", worst, "its first sweep is under way"
            continue
        age_s = (now - datetime.fromisoformat(state["time"])).total_seconds()
        words = f"{state['live_sensors']} of {state['sensors']} sensors, read {age_s:.0f} s ago"
        if state["hottest"]:
            words += f": {state['min_c']:.1f} to {state['max_c']:.1f} °C"
            words += f", warmest {state['hottest']}"
        if state["uncovered_sensors"]:
            words += f"; {state['uncovered_sensors']} more are uncovered"
        if state["lot"]:
            words += f"; lot {state['lot']}"
        if state["fumigation"]:
            words += "; UNDER FUMIGATION"
        if state["mould"]:
            words += f"; smells {state['mould']}"
        is_stale = now > datetime.fromisoformat(state["stale_after"])
        yield f"bin {name}", "stale" if is_stale else state["status"], words
        air = [_air_words(key, state[key]) for key in [*AIR_WORDS, "fan"] if key in state]
        if air:
            yield "", "", ", ".join(air)


def _air_words(key: str, value: float | None) -> str:
    if value is None:
        return re.sub(r"\{.*\}", "?", AIR_WORDS.get(key, "fan ?"))
    return AIR_WORDS[key].format(value) if key in AIR_WORDS else f"fan {'on' if value else 'off'}"


def _equipment(found: dict[str, Any]) -> Rows:
    health = found["health"]
    for name, bus in health["buses"].items():
        state = {True: "ok", False: "down", None: "untried"}[bus["ok"]]
        yield f"bus {name}", state, bus["why"] or ""
        yield from (("", "note", note) for note in bus["notes"])
    for name, doing in found["noses"].items():
        yield f"nose {name}", "", doing
    if health["ticks"]:
        yield "sampling", "", f"{health['missed_ticks']} of {health['ticks']} ticks missed"
    if siren := found["siren"]:
        state = "down" if siren["failure"] else "sounding" if siren["on"] else "silent"
        yield "siren", state, siren["failure"]


def _daemon(found: dict[str, Any]) -> Rows:
    health, broker = found["health"], found["broker"]
    waiting = f"{broker['at']}, {health['outbox_depth']} events waiting"
    yield "broker", "ok" if broker["connected"] and not health["broker_error"] else "down", waiting
    if health["broker_error"]:
        yield "", "", health["broker_error"]
    if page := found["web"]["url"] or found["web"]["failure"]:
        yield "web page", "down" if found["web"]["failure"] else "ok", page
    disk = health["store_error"] or f"{health['store_mb']} MB, and {health['disk_free_mb']} MB free"
    warned = {PARTS.get(each["kind"]) for each in found["alerts"] if each["severity"] != "info"}
    state = "down" if health["store_error"] else "warning" if "store" in warned else "ok"
    yield "store", state, disk
    if ahead_s := health["clock"]["system_ahead_s"]:
        cure = "Set it, or if it is right, run `granaryd clock accept`."
        yield "clock", "unsure", f"{clock_words(ahead_s)} {cure}"
    elif health["clock_trusted"]:
        yield "clock", "ok", "set by NTP"
    else:
        yield "clock", "unsure", "not set by NTP, so times may be far off"
    if found["config_warning"]:
        yield "config", "warning", found["config_warning"]
