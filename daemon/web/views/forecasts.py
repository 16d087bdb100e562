"""A bin's forecasts in plain words, beside what the laboratory measured."""

from granaryd.daemon.forecast.words import BASES, TITLES, details, with_bounds
from granaryd.daemon.lots.deeds import Load, Result
from granaryd.daemon.records import Payload, time_of
from granaryd.daemon.web.scene import OfBin, Scene

# Only these are measured in the unit of their forecast.
MEASURED = {"mg_koh_per_100g": "ffa_mg_koh_per_100g", "insects_per_kg": "insects_per_kg"}


def forecasts(scene: Scene, asked: OfBin) -> list[Payload]:
    found = {name: scene.message(scene.known(asked.bin), f"prediction/{name}") for name in TITLES}
    return [_forecast(scene, name, each) for name, each in found.items() if each]


def _forecast(scene: Scene, name: str, prediction: Payload) -> Payload:
    lot, key = scene.ledger.holdings.get(prediction["bin"]), MEASURED.get(prediction["unit"], "")
    samples = [deed for _, deed in lot.steps if isinstance(deed, Load | Result)] if lot else []
    title, unit = TITLES[name]
    return prediction | {
        "name": name,
        "title": title,
        "unit_words": "a kg" if key == "insects_per_kg" else unit,
        "made_s": time_of(prediction["time"]),
        "amount": with_bounds(prediction),
        "details": list(details(name, prediction)),
        "basis_words": BASES.get(prediction["basis"]),
        "layers": [each | {"amount": with_bounds(each)} for each in prediction["layers"] or ()],
        "measured": [(k.at_s, v) for k in samples if (v := getattr(k, key, None)) is not None],
    }
