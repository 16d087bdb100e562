"""`granaryd forecast`"""

from pathlib import Path
from typing import Any

import click

from granaryd.cli.common import config_option, json_option, print_json, print_table
from granaryd.daemon.errors import suggest
from granaryd.daemon.forecast.words import TITLES, details, headline, with_bounds

NO_LOT = "It holds no lot. `granaryd lot load` starts one."
NO_MODEL = "There is no forecast for it: that needs a crop with models, and sensors that were read."


@click.command()
@click.argument("bins", metavar="[BIN|LOT]...", nargs=-1)
@click.option("--layers", is_flag=True, help="Show each layer too.")
@config_option
@json_option
def forecast(bins: tuple[str, ...], layers: bool, config_path: Path, as_json: bool) -> None:
    """Show how long each bin's grain will keep, and whether to run its fan.

    Figures in brackets are 90 % bounds.

    Example: granaryd forecast north --layers
    """
    from granaryd.daemon.config.state_dir import find_state_dir
    from granaryd.daemon.control import Forecast, Status, ask_daemon

    state_dir = find_state_dir(config_path)
    known = ask_daemon(state_dir, Status())["bins"]
    by_lot = {state["lot"].casefold(): k for k, state in known.items() if state and state["lot"]}
    bins = tuple(name if name in known else by_lot.get(name.casefold(), name) for name in bins)
    for name in bins:
        if name not in known:
            raise click.BadParameter(f"no bin {name!r}. {suggest(name, known)}", param_hint="BIN")
    for name in bins or known:
        found = ask_daemon(state_dir, Forecast(name))
        if as_json:
            print_json({"bin": name} | found)
        else:
            _show(name, found, layers)


def _show(name: str, found: dict[str, Any], with_layers: bool) -> None:
    predictions = found["predictions"]
    state: dict[str, Any] = found["state"] or next(iter(predictions.values()), {})
    facts = [
        state.get("lot") and f"lot {state['lot']}",
        state.get("crop"),
        state.get("moisture_pct") and f"{state['moisture_pct']:.1f} % moisture",
        state.get("fumigation") and "UNDER FUMIGATION",
    ]
    click.secho(": ".join(filter(None, [name, ", ".join(filter(None, facts))])), bold=True)
    if not predictions:
        _paragraph(NO_MODEL if state.get("crop") or not state else NO_LOT)
    for key, prediction in predictions.items():
        _paragraph(headline(key, prediction))
        for line in details(key, prediction):
            _paragraph(line, indent=4)
    if advice := found["aeration"]:
        hours = advice["hours_needed"]
        needed = f" About {hours} fan hours are still needed." if hours else ""
        _paragraph(f"Fan: {advice['advice'] or 'no advice'}. {advice['why']}{needed}")
    click.echo()
    if with_layers and (layered := {k: v for k, v in predictions.items() if v["layers"]}):
        _print_layers(layered)
        click.echo()


def _print_layers(predictions: dict[str, Any]) -> None:
    first = next(iter(predictions.values()))
    days = ", ".join(str(each["days"]) for each in first["outlook"])
    rows = (
        [
            f"{layer['depth_m']:g} m",
            "-" if layer["temp_c"] is None else f"{layer['temp_c']:.1f}",
            ", ".join(f"{each['layers'][n]['temp_c']:.0f}" for each in first["outlook"]),
            f"{layer['moisture_pct']:.1f} %",
            *(with_bounds(each["layers"][n]) for each in predictions.values()),
        ]
        for n, layer in enumerate(first["layers"])
    )
    titles = [TITLES[key][0].lower() for key in predictions]
    print_table(["depth", "°C", f"in {days} days", "moisture", *titles], rows)


def _paragraph(text: str, indent: int = 2) -> None:
    click.echo(click.wrap_text(text, 100, " " * indent, " " * (indent + 2)))
