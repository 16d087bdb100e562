"""The training folders in the state folder, one for each nose. The page's labels go there."""

import re
from pathlib import Path

from granaryd.daemon.files.table import read_table
from granaryd.daemon.paths import listed
from granaryd.daemon.samples.folder import INDEX_NAMES, file_stem
from granaryd.daemon.samples.index import REQUIRED

STORED_SNIFF = re.compile(r"Z-([0-9]{1,15})\.")


def site_folder(state_dir: Path, nose: str) -> Path:
    return state_dir / "sniffs" / nose


def given_labels(state_dir: Path) -> dict[str, tuple[str, str]]:
    """Label and group by file stem. A seq alone could be of a store that has been replaced."""
    given: dict[str, tuple[str, str]] = {}
    for name in reversed(INDEX_NAMES):
        for path in state_dir.glob(str(site_folder(Path(), "*") / name)):
            table = read_table(path, REQUIRED, may_be_empty=True)
            rows = zip(*(table.texts(key, required=False) for key in REQUIRED), strict=True)
            given |= {file_stem(file): (label, group) for file, label, group in rows if label}
    return given


def labelled_seqs(state_dir: Path) -> list[int]:
    """By the files' names, which a broken index does not hide. It may hold a few too many."""
    files = (k for folder in listed(site_folder(state_dir, "")) for k in listed(folder, "*.csv"))
    return [int(found[1]) for each in files if (found := STORED_SNIFF.search(each.name))]
