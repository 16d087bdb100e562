"""Which break a sample belongs to, and where it goes next."""

import itertools
from collections.abc import Iterator, Sequence
from pathlib import Path

import msgspec
import numpy as np
from numpy.typing import NDArray

from granaryd.daemon.errors import InputError
from granaryd.daemon.files.hints import NO_HINTS, Hints
from granaryd.daemon.files.lab_table import lab_key
from granaryd.daemon.files.table import Table, find_table
from granaryd.daemon.grain.arrays import Floats
from granaryd.daemon.milling.properties import (
    contradictions,
    read_columns,
    sources_of,
    with_derived,
)
from granaryd.models_onnx.mill_card import MillCard, Property, Stage, stage_name
from granaryd.models_onnx.model import Model

FINISHED = "finished"


class Grade(msgspec.Struct, frozen=True, kw_only=True):
    line: int
    sample: str | None
    value: int | None = None  # the number of its break
    dom_pct: float | None = None
    next: str | None = None
    time_left_s: float | None = None
    overmilled: bool | None = None
    why: str | None = None


def stage_places(stages: Sequence[Stage], dom_pct: Floats) -> NDArray[np.int64]:
    """A degree between two stages goes to the nearer."""
    edges_pct = [(a.to_dom_pct + b.from_dom_pct) / 2 for a, b in itertools.pairwise(stages)]
    return np.searchsorted(edges_pct, dom_pct)


def refusal(inputs: Sequence[Property], row: Floats, strangeness: float) -> str | None:
    """Why the model has no answer for this row, with the cure."""
    for each, value in zip(inputs, row, strict=True):
        if np.isnan(value):
            return f"It has no {_with_sources(each.name)}. Fill that in."
        if not each.low <= value <= each.high:
            mean = f", give the mean of {each.readings} readings" * (each.readings > 1)
            return (
                f"Its {each.name} of {value:.5g} is outside the model's range, {each.low:.5g} to "
                f"{each.high:.5g}. Check the value and its unit{mean}, or plan again for this rice."
            )
    if not strangeness <= 1:
        return (
            "Its mix of properties is unlike any that the model learnt from. "
            "Measure it again, or plan again for this rice."
        )
    return None


def grade_file(
    model: Model, card: MillCard, path: Path, target: Stage, hints: Hints = NO_HINTS
) -> Iterator[Grade]:
    """Milling ends with the `target` break."""
    names = [each.name for each in card.inputs]
    table = _read_samples(path, names, hints)
    measured = read_columns(table, [key for name in names for key in (name, *sources_of(name))])
    values, doubts = with_derived(measured), contradictions(measured)
    rows = np.column_stack([values[name] for name in names])
    dom_pct, strangeness = model.run(np.nan_to_num(rows))
    places, samples = stage_places(card.stages, dom_pct), table.texts("sample", required=False)
    for row, line in enumerate(table.lines):
        sample = samples[row] or None
        if why := refusal(card.inputs, rows[row], strangeness[row]):
            yield Grade(line=line, sample=sample, why=why)
            continue
        stage = card.stages[places[row]]
        yield Grade(
            line=line,
            sample=sample,
            value=stage.number,
            dom_pct=round(float(dom_pct[row]), 1),
            next=stage_name(stage.number + 1) if stage.number < target.number else FINISHED,
            time_left_s=time_between_s(stage, target),
            overmilled=stage.number > target.number,
            why=" ".join(f"Its {each[row]}." for each in doubts.values() if row in each) or None,
        )


def time_between_s(stage: Stage, target: Stage) -> float | None:
    """The planned milling from one's end to the other's. The feed has had none."""
    start_s = stage.time_s if stage.number else 0.0
    if start_s is None or target.time_s is None:
        return None
    return round(max(target.time_s - start_s, 0.0), 1)


def _with_sources(name: str) -> str:
    return f"{name} (or {', '.join(sources)})" if (sources := sources_of(name)) else name


def _read_samples(path: Path, names: Sequence[str], hints: Hints) -> Table:
    """Each property needs its own column, or those of its sources."""

    def lacking(keys: set[str]) -> list[str]:
        return [
            _with_sources(name)
            for name in names
            if name not in keys and not set(sources_of(name) or [name]) <= keys
        ]

    return find_table(path, lacking, f"This model needs {', '.join(names)}.", lab_key, hints=hints)


def target_stage(card: MillCard, number: int | None) -> Stage:
    breaks = {each.number: each for each in card.stages if each.number}
    if number is not None and number not in breaks:
        cure = f"Give a number from 1 to {len(breaks)}."
        raise InputError("--target", "", f"this plan has no break {number}", cure)
    return breaks[number] if number else card.stages[-1]
