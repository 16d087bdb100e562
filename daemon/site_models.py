"""The models in a state folder: installing one, and choosing the one that each nose runs."""

from pathlib import Path

from granaryd.daemon.config.schema import Config
from granaryd.daemon.errors import InputError, suggest
from granaryd.daemon.files.replace import replace_file
from granaryd.daemon.mould import Classifier
from granaryd.models_onnx.model import SIMULATED_MOULD_MODEL

NO_MODEL = (
    "No site model is installed for this nose. Train one with `granaryd train mould`, "
    "then run `granaryd model install`."
)


def load_models(config: Config) -> dict[str, Classifier | str]:
    """For each nose, its model or the reason why it has none."""
    models: dict[str, Classifier | str] = {}
    for nose in config.noses:
        is_installed = (path := _path(config, nose)).exists()
        if not (is_installed or config.top.allow_simulated_models):
            models[nose] = NO_MODEL
            continue
        try:
            model = Classifier.load(path if is_installed else SIMULATED_MOULD_MODEL)
            _check(model, path, config, nose)
            models[nose] = model
        except InputError as error:
            models[nose] = str(error) if is_installed else NO_MODEL
    return models


def install_model(source: Path, config: Config, nose: str | None) -> str:
    """Returns the nose that got it."""
    model = Classifier.load(source)
    if not config.noses:
        raise InputError(config.path, "nose", "no nose", "Add a section such as [nose.main].")
    if nose is None and len(config.noses) == 1:
        (nose,) = config.noses
    if nose not in config.noses:
        problem = f"no nose {nose!r}" if nose else "several noses, and a model belongs to one"
        cure = f"Name it with --nose. {suggest(nose or '', config.noses)}"
        raise InputError(config.path, "nose", problem, cure)
    _check(model, source, config, nose)
    target = _path(config, nose)
    try:
        target.parent.mkdir(parents=True, exist_ok=True)
        replace_file(target, model.model.content)
    except OSError as error:
        problem = f"cannot write {target} ({error.strerror})"
        raise InputError(config.path, "state_dir", problem, "Run as the daemon's user.") from error
    return nose


def _check(model: Classifier, path: Path, config: Config, nose: str) -> None:
    card, section = model.card, config.noses[nose]
    if card.basis == "simulated" and not config.top.allow_simulated_models:
        cure = "Train on sniffs of real grain; allow_simulated_models is for the simulator only."
        raise InputError(path, "", "this model knows only simulated sniffs", cure)
    if misfit := model.misfit(section.channels, section.sample_s):
        raise InputError(path, f"nose {nose}", *misfit)
    if card.score and card.score.accuracy <= card.score.guessing_accuracy:
        problem = f"its held-out score of {card.score.accuracy:.0%} is no better than guessing"
        raise InputError(path, "", problem, "Add sniffs, check their labels and train again.")


def _path(config: Config, nose: str) -> Path:
    return config.state_dir / "models" / f"mould-{nose}.onnx"
