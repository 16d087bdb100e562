"""Workbooks as a user's spreadsheet saves them."""

import openpyxl


def write_workbook(path, **sheets):
    """Each sheet is a list of rows. Text stays text, whatever it starts with."""
    book = openpyxl.Workbook()
    book.remove(book.active)
    for name, rows in sheets.items():
        sheet = book.create_sheet(name)
        for row in rows:
            sheet.append(row)
        for cell in (each for row in sheet.iter_rows() for each in row if each.data_type == "f"):
            cell.data_type = "s"
    book.save(path)
    return path
