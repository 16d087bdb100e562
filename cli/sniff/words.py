"""Phrases that the `sniff` commands share."""

import shlex

from granaryd.cli.common import counted
from granaryd.daemon.samples.folder import Folder
from granaryd.daemon.samples.index import LEAST_GROUPS, LEAST_LABELS, LEAST_SNIFFS


def duration(time_s: float) -> str:
    if time_s < 120:
        return f"{time_s:.0f} s"
    hours, minutes = divmod(round(time_s / 60), 60)
    return f"{hours} h {minutes} min" if hours else f"{minutes} min"


def next_step(folder: Folder) -> str:
    """What the folder holds, and what it lacks for training."""
    labels = folder.groups_by_label()
    held = "; ".join(
        f"{label}: {counted(groups.total(), 'sniff')} in {counted(len(groups), 'group')}"
        for label, groups in labels.items()
    )
    if (
        len(labels) < LEAST_LABELS
        or min(map(len, labels.values())) < LEAST_GROUPS
        or sum(groups.total() for groups in labels.values()) < LEAST_SNIFFS
    ):
        step = (
            f"Training needs at least {LEAST_SNIFFS} sniffs and {LEAST_LABELS} labels, "
            f"each in {LEAST_GROUPS} groups."
        )
    else:
        spoiled = "" if "spoiled" in labels else " --spoiled LABEL,..."
        index = shlex.quote(str(folder.index_path))
        step = f"To train: granaryd train mould {index}{spoiled} --out mould.onnx"
    return f"{folder.index_path} lists {held or 'nothing'}.\n{step}"
