"""What a user says of tables where their content does not settle it, and how to ask for that."""

import shlex
from fnmatch import fnmatchcase
from pathlib import Path
from typing import Literal, NamedTuple

Option = Literal["encoding", "sheet", "decimal"]
DECIMAL_MARKS = {"point": ".", "comma": ","}


class Hint(NamedTuple):
    option: Option
    file: str  # a name or a pattern; empty for the tables that are the command's arguments
    value: str


class Hints(NamedTuple):
    given: tuple[Hint, ...] = ()
    has_options: bool = False  # a layout that a config names has none
    is_argument: bool = True

    def for_other_files(self) -> Hints:
        """A layout, or a file that a table names, often comes from another program."""
        return self._replace(is_argument=False)

    def value(self, option: Option, path: Path) -> str:
        """A hint that names the file comes first."""
        values = {each.file: each.value for each in self.given if each.option == option}
        for file in filter(None, reversed(values)):
            if path.name == file or fnmatchcase(path.name, file):
                return values[file]
        return values.get("", "") if self.is_argument else ""

    def cure(self, option: Option, path: Path, values: list[str], otherwise: str) -> str:
        if not self.has_options:
            return f"{otherwise[0].upper()}{otherwise[1:]}."
        file = "" if self.is_argument else f"{path.name}="
        choices = " or ".join(shlex.quote(file + value) for value in values)
        return f"Give --{option} {choices}, or {otherwise}."


NO_HINTS = Hints()
