"""All that opens a workbook. It runs as a script, in a process with little memory and time.

A sheet with two cells far apart makes the libraries ask for gigabytes, and abort without them.
The script imports nothing of ours and little else, so that it starts in milliseconds.
"""

import io
import marshal
import resource
import sys

OUT_OF_MEMORY_STATUS = 3

Packed = list[tuple[int, bytes]]  # each row's line, and its cells
Cells = dict[int, dict[int, str]]  # by line, then by column


def sheet_names(content: bytes) -> list[str]:
    from python_calamine import CalamineWorkbook

    return CalamineWorkbook.from_filelike(io.BytesIO(content)).sheet_names


def sheets(content: bytes, names: list[str]) -> dict[str, tuple[int, Packed]]:
    """Those named, or else the visible ones. Each with the count of empty columns on its left."""
    from python_calamine import CalamineWorkbook, SheetVisibleEnum

    book, found = CalamineWorkbook.from_filelike(io.BytesIO(content)), {}
    visible = [s.name for s in book.sheets_metadata if s.visible == SheetVisibleEnum.Visible]
    for name in names or visible:
        sheet = book.get_sheet_by_name(name, load_merged_cells=False)
        rows = [
            (line, marshal.dumps([c if type(c) is float else str(c) for c in row]))
            for line, row in enumerate(sheet.iter_rows() if sheet.start else (), 1)
            if row.count("") < len(row)
        ]
        found[name] = sheet.start[1] if sheet.start else 0, rows
    return found


def percent_cells(content: bytes, sheet: str) -> set[tuple[int, int]]:
    import re

    import openpyxl

    literal = re.compile(r'"[^"]*"|\\.')  # in a number format, where it scales nothing
    cells = openpyxl.load_workbook(io.BytesIO(content), read_only=True)[sheet]
    cells.reset_dimensions()  # some programs state them wrongly
    return {
        (line, index)
        for line, row in enumerate(cells.iter_rows(), 1)
        for index, cell in enumerate(row)
        if "%" in literal.sub("", cell.number_format or "")
    }


def first_formula(content: bytes, sheet: str) -> str:
    import openpyxl

    cells = openpyxl.load_workbook(io.BytesIO(content), read_only=True)[sheet]
    cells.reset_dimensions()
    return next((c.coordinate for row in cells.iter_rows() for c in row if c.data_type == "f"), "")


def edited(content: bytes, sheet: str, cells: Cells, added: list[list[str]]) -> bytes:
    import openpyxl

    book = openpyxl.load_workbook(io.BytesIO(content))
    for line, row in cells.items():
        for column, text in row.items():
            book[sheet].cell(line, column + 1).value = text or None
    for texts in added:
        book[sheet].append([text or None for text in texts])
    book.save(file := io.BytesIO())
    return file.getvalue()


def _confine(kind: int, most: int) -> None:
    """Never above what the parent was given."""
    soft, hard = resource.getrlimit(kind)
    resource.setrlimit(kind, (most if soft == resource.RLIM_INFINITY else min(most, soft), hard))


def main() -> None:
    """Writes why the job failed, or nothing, and its result."""
    sys.path[:], memory_bytes, cpu_s, job, arguments = marshal.load(sys.stdin.buffer)
    sys.modules["numpy"] = None  # type: ignore[assignment] # openpyxl would load it for nothing
    _confine(resource.RLIMIT_CORE, 0)
    _confine(resource.RLIMIT_AS, memory_bytes)
    _confine(resource.RLIMIT_CPU, cpu_s)
    try:
        answer = marshal.dumps(("", globals()[job](*arguments)))
    except MemoryError:
        sys.exit(OUT_OF_MEMORY_STATUS)
    except BaseException as error:  # noqa: BLE001 - a panic in Rust has no narrower base
        if "Cell limit exceeded" in str(error):  # the library would not even ask for so much
            sys.exit(OUT_OF_MEMORY_STATUS)
        answer = marshal.dumps((str(error) or type(error).__name__, None))
    sys.stdout.buffer.write(answer)


if __name__ == "__main__":
    main()
