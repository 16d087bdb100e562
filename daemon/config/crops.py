"""The crops' data files: the shipped ones, and a site's own in a folder beside its config."""

import re
from pathlib import Path

import msgspec
import numpy as np

from granaryd.daemon.config.strict import read_toml
from granaryd.daemon.errors import InputError, reading, suggest
from granaryd.daemon.grain.crop import Crop
from granaryd.daemon.grain.moisture import equilibrium_pct
from granaryd.daemon.paths import listed
from granaryd.drivers.keys import NAME_PATTERN, NAME_RULE

SHIPPED = Path(__file__).parent.parent / "crops"
SITE_FOLDER, CROP_FILES = "crops", "[!.]*.toml"
SANE_PCT = (2.0, 35.0)


def load_crops(beside: Path) -> dict[str, Crop]:
    """A site's file replaces a shipped one of its name."""
    paths = [*listed(SHIPPED, CROP_FILES), *own_crops(beside.parent)]
    return {path.stem: _read_crop(path) for path in paths}


def own_crops(config_folder: Path) -> list[Path]:
    with reading(folder := config_folder / SITE_FOLDER):
        return listed(folder, CROP_FILES)


def cure_for_unknown(crops: dict[str, Crop], name: str) -> str:
    return f"{suggest(name, crops)} A crop of your own needs a file {SITE_FOLDER}/{name}.toml."


def _read_crop(path: Path) -> Crop:
    if not re.match(NAME_PATTERN, path.stem):
        raise InputError(path, "", "not a crop's name", f"Rename the file, using {NAME_RULE}.")
    if not (table := read_toml(path)) and not path.stat().st_size:  # as a failed copy leaves it
        raise InputError(path, "", "is empty", "Fill it in, or delete it.")
    try:
        crop = msgspec.convert(table, Crop)
    except msgspec.ValidationError as error:
        problem = str(error).replace("$.", "")
        raise InputError(path, "", problem, f"Compare it with a file in {SHIPPED}.") from error
    cure = "Check its form and its constants."
    for isotherm in filter(None, [crop.isotherm, *(k.isotherm for k in crop.varieties.values())]):
        try:
            with np.errstate(all="ignore"):
                found_pct = equilibrium_pct(isotherm, [[-25], [25], [60]], [0.5, 0.7])
        except ZeroDivisionError:
            raise InputError(path, "isotherm", "it divides by 0", cure) from None
        if not (SANE_PCT[0] < found_pct.min() < found_pct.max() < SANE_PCT[1]):
            problem = f"it gives {found_pct[1, 1]:.3g} % at 25 °C and 70 % RH, or nonsense nearby"
            raise InputError(path, "isotherm", problem, cure)
    return crop
