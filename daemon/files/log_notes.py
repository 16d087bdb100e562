"""What an export says of each sweep beside its readings: its clock, and why any are missing."""

from collections.abc import Sequence
from typing import NamedTuple

import msgspec

from granaryd.daemon.files.text import word_key
from granaryd.drivers.readings import Fault

BEFORE_READINGS = ("local_time",)
AFTER_READINGS = ("lot", "clock_trusted", "clock_read", "faults")
PREFIX = "sweep_"  # for a heading that is some sensor's name
FAULTS = {fault.value: fault for fault in Fault}


class Note(NamedTuple):
    clock_trusted: bool = True
    faults_json: str = ""

    def faults(self) -> dict[str, Fault]:
        """By column. What cannot be understood gives no reason."""
        try:
            reasons = msgspec.json.decode(self.faults_json or "{}", type=dict[str, str])
        except msgspec.DecodeError, RecursionError:
            return {}
        return {column: FAULTS[each] for column, each in reasons.items() if each in FAULTS}


class NoteColumns:
    def __init__(self, headings: Sequence[str], unused: Sequence[str]) -> None:
        """`unused` are the headings that belong to no reading."""
        present = set(headings)
        keys = {each: each.removeprefix(PREFIX) for each in unused if each in present}
        self.own = [each for each, key in keys.items() if key in BEFORE_READINGS + AFTER_READINGS]
        indices = {keys[each]: headings.index(each) for each in self.own}
        self._clock, self._faults = indices.get("clock_trusted"), indices.get("faults")

    def note(self, row: Sequence[str]) -> Note:
        is_doubted = self._clock is not None and word_key(row[self._clock]) in ("false", "0")
        return Note(not is_doubted, "" if self._faults is None else row[self._faults])
