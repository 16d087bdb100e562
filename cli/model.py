"""`granaryd model`"""

from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from granaryd.cli.common import (
    DEFAULT_CONFIG,
    PATH,
    config_option,
    json_option,
    optional_config_option,
    print_json,
    print_table,
    rooted,
)
from granaryd.daemon.errors import InputError, suggest
from granaryd.daemon.paths import exists

if TYPE_CHECKING:
    from granaryd.daemon.config.schema import Config

NOT_LOADED = "The running daemon has not loaded it. Run `granaryd reload`, and read its log."
STAND_IN = "None is installed, so allow_simulated_models lets the shipped model stand in."


@click.group()
def model() -> None:
    """Manage the daemon's models.

    Example: sudo granaryd model install mould.onnx
    """


@model.command()
@click.argument("model_path", metavar="MODEL.onnx", type=PATH)
@config_option
@click.option("--nose", metavar="NAME", help="The nose that it belongs to, if there are several.")
def install(model_path: Path, config_path: Path, nose: str | None) -> None:
    """Check that a model fits the site, and make the daemon use it.

    Example: granaryd model install mould.onnx --config sim-site/granaryd.toml
    """
    from granaryd.daemon.config.load import load_config
    from granaryd.daemon.files.model_file import read_model
    from granaryd.daemon.model_shelf import Shelf
    from granaryd.daemon.site_models import check_crop, slot_for
    from granaryd.daemon.store.reader import read_ledger

    config, new = load_config(config_path), read_model(model_path)
    slot = slot_for(new, model_path, config, nose)
    check_crop(new, model_path, config, slot, read_ledger(config.state_dir))
    if Shelf(config.state_dir).install(slot, new.content):
        click.echo(f"Installed {new.name} as {slot}. `granaryd model undo {slot}` takes that back.")
    else:
        click.echo(f"{new.name} is already installed as {slot}.")
    _put_to_use(config, slot)


@model.command()
@click.argument("slot", metavar="[NAME]", required=False)
@config_option
def undo(slot: str | None, config_path: Path) -> None:
    """Take back an install, and return to the model before it, if any.

    NAME is from `model list`, and is needless if only one is installed.

    Example: sudo granaryd model undo
    """
    from granaryd.daemon.config.load import load_config
    from granaryd.daemon.model_shelf import Shelf
    from granaryd.daemon.site_models import nose_of

    config = load_config(config_path)
    shelf, slot = Shelf(config.state_dir), _installed(config, slot)
    click.echo(f"Took back {slot}. It is kept as {shelf.undo(slot)}.")
    is_nose = nose_of(slot) in config.noses
    if slot in shelf.slots():
        click.echo("The model before it is back.")
        _put_to_use(config, slot)
    else:
        click.echo(_entry(config, slot, None)["why"] if is_nose else "None is installed now.")
        _running_models(config, reload=True)


@model.command("list")
@config_option
@json_option
def list_models(config_path: Path, as_json: bool) -> None:
    """List the installed models, and say which are in use.

    Example: sudo granaryd model list
    """
    from granaryd.daemon.config.load import load_config
    from granaryd.daemon.model_shelf import Shelf
    from granaryd.daemon.site_models import mould_slot

    config = load_config(config_path)
    running = _running_models(config)
    slots = sorted({*Shelf(config.state_dir).slots(), *map(mould_slot, config.noses)})
    entries = [_entry(config, slot, running) for slot in slots]
    if as_json:
        for entry in entries:
            print_json(entry)
    elif entries:
        keys = ["name", "model", "basis", "state", "score"]
        print_table(keys, ([entry[key] or "-" for key in keys] for entry in entries))
        for entry in filter(lambda each: each["why"], entries):
            click.echo(f"\n{entry['name']}: {entry['why']}")
    else:
        click.echo("No model is installed.")


@model.command()
@click.argument("name", metavar="MODEL.onnx|NAME")
@optional_config_option
@json_option
def show(name: str, config_path: Path | None, as_json: bool) -> None:
    """Show what a model takes and gives, its range, its basis and its score.

    Name a file, or an installed model as `model list` does.

    Example: granaryd model show mould.onnx
    """
    import msgspec

    from granaryd.daemon.config.load import load_config
    from granaryd.daemon.files.model_file import read_model
    from granaryd.daemon.site_models import inspect_slot

    path, shown = Path(name), None
    if not (path.suffix or path.is_file()):
        config = load_config(config_path or rooted(DEFAULT_CONFIG))
        path, shown, _ = inspect_slot(config, name)
        if not shown:
            _installed(config, name)
    shown = shown or read_model(path)
    if as_json:
        print_json({"file": str(path), "model": shown.name} | msgspec.to_builtins(shown.card))
    else:
        print_table([], ({"File": str(path), "Model": shown.name} | shown.card.facts()).items())


def _installed(config: Config, slot: str | None) -> str:
    from granaryd.daemon.model_shelf import Shelf

    slots = Shelf(config.state_dir).slots()
    if slot is None and len(slots) == 1:
        return slots[0]
    if slot not in slots:
        problem = f"no model {slot!r}" if slot else "several models" if slots else "no model"
        cure = suggest(slot or "", slots, "Install one first.")
        raise InputError(config.state_dir, "", problem, cure)
    return slot


def _entry(config: Config, slot: str, running: dict[str, str | None] | None) -> dict[str, Any]:
    from granaryd.daemon.model_shelf import Shelf
    from granaryd.daemon.site_models import inspect_slot, nose_of

    nose, is_installed = nose_of(slot), exists(Shelf(config.state_dir).path(slot))
    _, listed, why = inspect_slot(config, slot)
    if why or not listed:
        state = "refused" if is_installed else "missing"
    elif running is None:
        state = "ready"
    elif running.get(nose or slot) == listed.name:
        state = "in use"
    else:
        state, why = "not loaded", NOT_LOADED
    return {
        "name": slot,
        "model": listed and listed.name,
        "basis": listed and listed.card.basis,
        "score": listed and listed.card.score_words,
        "state": state,
        "why": why or (None if is_installed else STAND_IN),
    }


def _running_models(config: Config, *, reload: bool = False) -> dict[str, str | None] | None:
    """The name of the model that runs for each nose and forecast, or None with no daemon."""
    from granaryd.daemon.control import NotRunningError, ReloadModels, Status, ask_daemon

    try:
        if reload:
            ask_daemon(config.state_dir, ReloadModels())
        return dict(ask_daemon(config.state_dir, Status())["models"])
    except NotRunningError:
        return None


def _put_to_use(config: Config, slot: str) -> None:
    from granaryd.daemon.site_models import nose_of

    entry = _entry(config, slot, _running_models(config, reload=True))
    if entry["state"] not in ("ready", "in use"):
        raise click.ClickException(f"It cannot be used. {entry['why']}")
    when = "from the next sniff" if nose_of(slot) else "from now on"
    when = when if entry["state"] == "in use" else "once it starts"
    click.echo(entry["why"] or f"The daemon uses {entry['model']} {when}.")
