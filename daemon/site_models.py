"""Whether a model fits a site, and the one that each nose runs."""

from pathlib import Path
from typing import NamedTuple

from granaryd.daemon.config.crops import cure_for_unknown
from granaryd.daemon.config.schema import Config
from granaryd.daemon.errors import InputError, suggest
from granaryd.daemon.files.model_file import read_model
from granaryd.daemon.grain.crop import find_crop
from granaryd.daemon.lots.ledger import Ledger
from granaryd.daemon.model_shelf import Shelf
from granaryd.daemon.mould import Classifier
from granaryd.daemon.paths import exists
from granaryd.daemon.quantities import TASKS
from granaryd.daemon.tenancy import default_lot
from granaryd.models_onnx.model import SIMULATED_MOULD_MODEL, Model
from granaryd.models_onnx.mould_card import MouldCard
from granaryd.models_onnx.regression_card import RegressionCard

NO_MODEL = (
    "No site model is installed for this nose. Train one with `granaryd train mould`, "
    "then run `granaryd model install`."
)


class SlotContent(NamedTuple):
    path: Path
    model: Model | None  # if it can be read
    why_unusable: str | None


def load_models(config: Config) -> dict[str, Classifier | str]:
    """For each nose, its model or the reason why it has none."""
    return {nose: _load_model(config, nose) for nose in config.noses}


def _load_model(config: Config, nose: str) -> Classifier | str:
    is_installed = exists(path := Shelf(config.state_dir).path(mould_slot(nose)))
    if not (is_installed or config.top.allow_simulated_models):
        return NO_MODEL
    try:
        classifier = Classifier.load(path if is_installed else SIMULATED_MOULD_MODEL)
        slot_for(classifier.model, path, config, nose)
    except InputError as error:
        return str(error) if is_installed else NO_MODEL
    return classifier


def load_forecasters(config: Config) -> dict[str, Model | str]:
    """For each installed regression's slot, its model or the reason why it cannot be used."""
    slots = [slot for slot in Shelf(config.state_dir).slots() if not nose_of(slot)]
    found = {slot: inspect_slot(config, slot) for slot in slots}
    return {slot: each.why_unusable or each.model or "" for slot, each in found.items()}


def mould_slot(nose: str) -> str:
    return f"mould-{nose}"


def nose_of(slot: str) -> str | None:
    return slot.removeprefix(mould_slot("")) if slot.startswith(mould_slot("")) else None


def inspect_slot(config: Config, slot: str) -> SlotContent:
    """In a nose's empty slot, the shipped model may stand in."""
    path, nose, model = Shelf(config.state_dir).path(slot), nose_of(slot), None
    if not exists(path) and nose in config.noses:
        shipped = _load_model(config, nose)
        if isinstance(shipped, str):
            return SlotContent(path, None, shipped)
        return SlotContent(SIMULATED_MOULD_MODEL, shipped.model, None)
    try:
        model = read_model(path)
        if (own := slot_for(model, path, config, nose)) != slot:
            raise InputError(path, "", f"it belongs in {own}", "Install it again.")
    except InputError as error:
        return SlotContent(path, model, str(error))
    return SlotContent(path, model, None)


def slot_for(model: Model, path: Path, config: Config, nose: str | None) -> str:
    """The name under which this site would keep the model. One that does not fit is refused."""
    card = model.card
    if not isinstance(card, MouldCard | RegressionCard):
        cure = "Use it with `granaryd mill grade`."
        raise InputError(path, "", f"the daemon runs no model of {card.task}", cure)
    if card.basis == "simulated" and not config.top.allow_simulated_models:
        cure = "Train on real grain; allow_simulated_models is for the simulator only."
        raise InputError(path, "", "this model knows only simulated samples", cure)
    if isinstance(card, MouldCard):
        slot = _mould_slot(Classifier(model, card), path, config, nose)
    elif nose:
        raise InputError(path, "", f"a model of {card.task} belongs to a crop", "Leave out --nose.")
    else:
        slot = _regression_slot(card, path, config)
    if not card.beats_guessing:
        problem = f"it is no better than guessing ({card.score_words})"
        raise InputError(path, "", problem, "Add samples, check them for slips and train again.")
    return slot


def _mould_slot(classifier: Classifier, path: Path, config: Config, nose: str | None) -> str:
    if not config.noses:
        raise InputError(config.path, "nose", "no nose", "Add a section such as [nose.main].")
    if nose is None and len(config.noses) == 1:
        (nose,) = config.noses
    if nose not in config.noses:
        problem = f"no nose {nose!r}" if nose else "several noses, and a model belongs to one"
        cure = f"Name it with --nose. {suggest(nose or '', config.noses)}"
        raise InputError(config.path, "nose", problem, cure)
    section = config.noses[nose]
    if misfit := classifier.misfit(section.channels, section.sample_s):
        raise InputError(path, f"nose {nose}", *misfit)
    return mould_slot(nose)


def _regression_slot(card: RegressionCard, path: Path, config: Config) -> str:
    task = TASKS[card.task]
    foreign = [each.name for each in card.inputs if each.name not in task.inputs]
    if card.target != task.target and card.task != "insects":  # a site counts in its own unit
        foreign.append(card.target)
    if foreign:
        cure = "Train with the template's columns, or use this model with `granaryd predict`."
        raise InputError(path, "", f"the daemon knows no {', '.join(foreign)}", cure)
    if not (crop := find_crop(config.crops, card.crop or "")):
        cure = cure_for_unknown(config.crops, card.crop or "")
        raise InputError(path, "", f"the model's crop {card.crop!r} is unknown", cure)
    return f"{card.task}-{crop}"


def check_crop(model: Model, path: Path, config: Config, slot: str, ledger: Ledger) -> None:
    """At its install, a model must suit what the bins hold. Later, each lot gets what suits it."""
    if not model.card.crop:
        return
    crop = find_crop(config.crops, model.card.crop) or model.card.crop
    held = {name: _held_crop(config, ledger, name) for name in config.bins}
    if nose := nose_of(slot):
        for name in config.bins_of(nose):
            if held[name] not in ("", crop):
                problem = f"the model knows {crop}, and bin {name} holds {held[name]}"
                cure = "Train on sniffs of every crop that this nose smells, with no --crop."
                raise InputError(path, f"nose {nose}", problem, cure)
    elif not (crops := set(held.values())) & {crop, ""}:
        problem = f"the model knows {crop}, and the bins hold {', '.join(sorted(crops))}"
        cure = "Train on your own crop and name it with --crop, or load a lot of this one first."
        raise InputError(path, "", problem, cure)


def _held_crop(config: Config, ledger: Ledger, name: str) -> str:
    lot = ledger.holdings[name] if name in ledger.holdings else default_lot(config, name, 0)
    return lot.load.crop if lot else ""
