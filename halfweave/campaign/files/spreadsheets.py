"""Excel's and LibreOffice's own files. A sheet is read as the CSV that it would be saved as, with all its digits."""

import csv
import io
import zipfile
from pathlib import Path

from halfweave.core.arrays import Array

from .blocks import EXACT_IN_DOUBLE
from .request import DataRequest
from .text import check_text_size, read_table


def read_spreadsheet(path: Path, request: DataRequest) -> Array:
    from python_calamine import CalamineWorkbook

    with request.decoding("spreadsheet", path):
        if zipfile.is_zipfile(path):
            with zipfile.ZipFile(path) as archive:
                check_text_size(sum(entry.file_size for entry in archive.infolist()), request)
        with path.open("rb") as file, CalamineWorkbook.from_filelike(file) as workbook:
            sheets = {name: workbook.get_sheet_by_name(name, load_merged_cells=False) for name in workbook.sheet_names}
            sheet = sheets[request.choose([name for name in sheets if sheets[name].height], "sheet")]
            rows = sheet.to_python(skip_empty_area=False)
    text = io.StringIO(newline=None)
    plain = csv.writer(text, lineterminator="\n")
    quoting = csv.writer(text, lineterminator="\n", quoting=csv.QUOTE_ALL)
    for row in rows:
        cells = list(map(_as_text, row))
        # In quotes, a # starts no comment.
        writer = quoting if any("#" in cell for cell in cells) else plain
        writer.writerow(cells)
    return read_table(text, request.with_keys(delimiter=",", decimal="."), is_csv=True)


def _as_text(cell: object) -> str:
    """A sheet holds whole numbers as floats. They are written as integers, but for -0.0, which would lose its sign."""
    if isinstance(cell, float) and cell.is_integer() and abs(cell) < EXACT_IN_DOUBLE and repr(cell) != "-0.0":
        return str(int(cell))
    return " ".join(str(cell).split())
