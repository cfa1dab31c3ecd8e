"""Excel workbooks. Cells become the text that a CSV file would hold."""

import datetime
import zipfile
from pathlib import Path
from typing import Any

import pandas as pd

from wayfare.errors import InputError
from wayfare.tracks import limits
from wayfare.tracks.names import pick
from wayfare.tracks.options import Options
from wayfare.tracks.table import HEAD_ROWS, Table, find_header, headings, unknown_header, without_empty_rows


def read(archive: zipfile.ZipFile, path: Path, options: Options) -> list[Table]:
    """The sheet that is named, or else every visible one."""
    from python_calamine import CalamineError, CalamineWorkbook, SheetVisibleEnum

    if not {"xl/workbook.xml", "content.xml"} & set(archive.namelist()):
        raise InputError(f"{path} is a zip archive, and not a workbook. Unpack it, and read the folder.")
    archive.testzip()  # a member that is larger than it says fails here, at no cost in memory
    try:
        with path.open("rb") as file, CalamineWorkbook.from_filelike(file) as book:
            names = [
                sheet.name for sheet in book.sheets_metadata if sheet.visible == SheetVisibleEnum.Visible
            ]
            names = [pick(book.sheet_names, options.sheet, "sheet")] if options.sheet else names
            sheets = (book.get_sheet_by_name(name, load_merged_cells=False) for name in names)
            return [_table(sheet, options) for sheet in sheets if sheet.end]
    except CalamineError as error:
        raise InputError(f"Cannot read the workbook {path}: {error}. Save the sheet as CSV.") from error


def _table(sheet: Any, options: Options) -> Table:
    limits.check(sheet.height * sheet.width, limits.SHEET_CELLS, "cells in a sheet")
    rows = [[_text(cell) for cell in row] for row in sheet.to_python()]
    above, known = find_header(rows[:HEAD_ROWS], options.named)
    header, start = (known < 3 and options.placed and unknown_header(rows[:HEAD_ROWS])) or (
        rows[above],
        above + 1,
    )
    frame = pd.DataFrame(rows[start:], columns=headings(header), dtype="str")
    frame.index += sheet.start[0] + start + 1
    return Table(
        without_empty_rows(frame.mask(frame == "")),
        preamble=rows[:above],
        headless=not any(header),
        recording=sheet.name,
    )


def _text(cell: Any) -> str:
    if isinstance(cell, float):
        return f"{cell:.0f}" if cell.is_integer() else repr(cell)
    if isinstance(cell, datetime.timedelta):
        minutes, seconds = divmod(round(cell.total_seconds(), 3), 60)
        return f"{minutes // 60:.0f}:{minutes % 60:02.0f}:{seconds:06.3f}"
    return str(cell)
