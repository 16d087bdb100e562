"""A bin's stored sniffs: their curves, and the labels that people give them."""

import itertools
from typing import Annotated

import numpy as np
from msgspec import Meta, Struct

from granaryd.daemon.lots.times import span_s
from granaryd.daemon.records import Payload
from granaryd.daemon.samples.folder import Folder
from granaryd.daemon.samples.naming import checked_name
from granaryd.daemon.samples.site_folder import given_labels, site_folder
from granaryd.daemon.samples.stored import IS_DROPPED, Selection, StoredSniff, StoredSniffs
from granaryd.daemon.web.scene import OfBin, PageError, Scene, Time

PAGE_SNIFFS = 24
MOST_LABELLED = 200
MOST_POINTS = 1000
Seq = Annotated[int, Meta(ge=1, le=2**62)]


class Before(OfBin):
    before_s: Time = 2**33
    last_day: str | None = None


class OfSniff(Struct):
    seq: Seq


class Labelling(OfBin):
    """Of one sniff, or of all from the first day to the last."""

    label: str
    group: str
    seq: Seq | None = None
    first: str | None = None
    last: str | None = None


def listing(scene: Scene, asked: Before) -> Payload:
    """The latest first."""
    store, labels = StoredSniffs(scene.config.state_dir), given_labels(scene.config.state_dir)
    before_s = min(asked.before_s, span_s(None, asked.last_day, scene.config.zone)[1])
    found = store.latest(scene.known(asked.bin), before_s, PAGE_SNIFFS + 1)
    return {
        "sniffs": [
            each._asdict() | {"label": labels.get(store.entry(each, scene.config).stem)}
            for each in found[:PAGE_SNIFFS]
        ],
        "has_more": len(found) > PAGE_SNIFFS,
        "labels": sorted({"sound", "spoiled", *(label for label, _ in labels.values())}),
        "verdict": scene.message(asked.bin, "prediction/mould"),
    }


def curves(scene: Scene, asked: OfSniff) -> Payload:
    """Each channel's resistance in % of its clean-air level. The sample starts at 0 s."""
    store = StoredSniffs(scene.config.state_dir)
    stored = _one(store, asked.seq)
    if not stored.channels or IS_DROPPED in stored.problems:
        return {"times_s": [], "lines": {}}
    sniff = store.curves(stored)
    phases = sniff.baseline, sniff.sample
    start_s = sniff.sample.times_s[0]
    baseline_s = sniff.baseline.times_s - sniff.baseline.times_s[0] - sniff.baseline.duration_s
    times_s = np.r_[baseline_s, sniff.sample.times_s - start_s]
    kohm = np.vstack([np.where(each.usable, each.kohm, np.nan) for each in phases])
    shares_pct, step = 100 * kohm / np.exp(sniff.baselines_log_kohm), -(-len(kohm) // MOST_POINTS)
    return {
        "times_s": times_s[::step].round(2).tolist(),
        "lines": dict(zip(sniff.channels, shares_pct[::step].T.round(1).tolist(), strict=True)),
    }


def label(scene: Scene, asked: Labelling) -> Payload:
    config, store = scene.config, StoredSniffs(scene.config.state_dir)
    try:
        name, group = checked_name(asked.label, "label"), checked_name(asked.group, "group")
    except ValueError as error:
        raise PageError(str(error)) from error
    if asked.seq:
        chosen = [_one(store, asked.seq)]
    else:
        selection = Selection(asked.bin, *span_s(asked.first, asked.last, config.zone))
        chosen = list(itertools.islice(store.select(selection), MOST_LABELLED + 1))
    if len(chosen) > MOST_LABELLED:
        raise PageError(f"The page labels up to {MOST_LABELLED} sniffs at once. Choose fewer days.")
    if not (good := [each for each in chosen if not each.problems]):
        raise PageError("No good sniff was taken then, and a bad one cannot be labelled.")
    method = good[0].method(config.top.id)
    if any(method.difference(each.method(config.top.id)) for each in good):
        raise PageError("The nose or its sample time changed within those days. Choose fewer.")
    try:
        folder = Folder(site_folder(config.state_dir, good[0].nose), method)
        folder.add((store.entry(each, config) for each in good), name, group)
    except OSError as error:
        raise PageError(f"The labels cannot be saved ({error.strerror}).", 507) from error
    skipped = [f"Bad sniffs left out: {len(chosen) - len(good)}."] * (len(good) < len(chosen))
    said = f"Labelled {len(good)} as {name}, group {group}."
    return {"said": [said, *skipped, *folder.next_step().splitlines()]}


def _one(store: StoredSniffs, seq: int) -> StoredSniff:
    if not (stored := store.one(seq)):
        raise PageError(f"There is no sniff {seq}.", 404)
    return stored
