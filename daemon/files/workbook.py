"""A workbook's sheets, as rows of text."""

import contextlib
import io
import marshal
import signal
import subprocess
import sys
import zipfile
from collections.abc import Callable, Iterator
from pathlib import Path

from granaryd.daemon import limits
from granaryd.daemon.errors import InputError, check_limit, over_limit, read_bytes, suggest
from granaryd.daemon.files import workbook_jobs as jobs
from granaryd.daemon.files.number_text import StoredNumber
from granaryd.daemon.files.text import word_key


class WorkbookFile:
    def __init__(self, path: Path, room: limits.Room, may_wait: bool = False) -> None:
        self.path, self._room = path, room
        self._content = read_bytes(path, min(room.size, limits.WORKBOOK_FILE), may_wait)
        # An xls file is no archive, and a damaged one is refused when it is opened.
        with contextlib.suppress(zipfile.BadZipFile, NotImplementedError, ValueError):
            parts = zipfile.ZipFile(io.BytesIO(self._content)).infolist()
            check_limit(room.size, sum(each.file_size for each in parts), path)

    def run[Answer](self, job: Callable[..., Answer], *arguments: object) -> Answer:
        memory, cpu_s = self._room.workbook_memory, self._room.workbook_cpu_s
        order = sys.path, memory.most, cpu_s.most, job.__name__, (self._content, *arguments)
        child = subprocess.run(
            [sys.executable, "-I", "-S", jobs.__file__],
            input=marshal.dumps(order),  # type: ignore[arg-type]
            capture_output=True,
        )
        if child.returncode == -signal.SIGXCPU:
            raise over_limit(cpu_s, self.path)
        if child.returncode in (jobs.OUT_OF_MEMORY_STATUS, -signal.SIGABRT):
            raise over_limit(memory, self.path)
        if child.returncode:
            problem = f"its reader was stopped (status {child.returncode})"
            raise InputError(self.path, "", problem, "Try again, or save it as CSV.")
        answer: Answer
        failure, answer = marshal.loads(child.stdout)
        if failure:
            cure = "Save it as xlsx again. If it is text, end its name with .csv."
            raise InputError(self.path, "", f"not a workbook ({failure})", cure)
        return answer


class Workbook:
    def __init__(self, file: WorkbookFile, wanted: str) -> None:
        """It has the sheet that is `wanted`, or else those that a user sees."""
        self._file = file
        self._percent_cells: dict[str, set[tuple[int, int]]] = {}
        present = file.run(jobs.sheet_names) if wanted else []
        names = [name for name in present if word_key(name) == word_key(wanted)]
        if wanted and not names:
            raise InputError(file.path, "--sheet", f"no sheet {wanted!r}", suggest(wanted, present))
        self.sheets = file.run(jobs.sheets, names)

    def rows(self, sheet: str) -> Iterator[tuple[int, list[str]]]:
        """Those that are not empty, each with its line."""
        margin, rows = self.sheets[sheet]
        for line, cells in rows:
            yield line, [""] * margin + list(map(_text, marshal.loads(cells)))

    def shows_percent(self, sheet: str, line: int, column: int) -> bool:
        """Only a slow reader sees formats, so the first question takes long."""
        if self._file.path.suffix.lower() not in (".xlsx", ".xlsm"):
            return False
        if sheet not in self._percent_cells:
            self._percent_cells[sheet] = self._file.run(jobs.percent_cells, sheet)
        return (line, column) in self._percent_cells[sheet]


def _text(cell: float | str) -> str:
    """A workbook holds the sensor name 12 as 12.0."""
    if isinstance(cell, float):
        return StoredNumber(int(cell) if cell.is_integer() else cell)
    return cell
