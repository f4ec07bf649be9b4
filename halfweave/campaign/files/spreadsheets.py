"""Excel's and LibreOffice's own files. A sheet is read as the CSV that it would be saved as, with all its digits."""

import csv
import io
import zipfile
from dataclasses import replace
from pathlib import Path

from halfweave.core.arrays import Array

from .request import Request
from .text import check_text_size, read_table


def read_spreadsheet(path: Path, request: Request) -> Array:
    from python_calamine import CalamineWorkbook

    with request.decoding("spreadsheet", path):
        if zipfile.is_zipfile(path):
            with zipfile.ZipFile(path) as archive:
                check_text_size(sum(entry.file_size for entry in archive.infolist()), request)
        with path.open("rb") as file, CalamineWorkbook.from_filelike(file) as workbook:
            sheets = {name: workbook.get_sheet_by_name(name) for name in workbook.sheet_names}
            sheet = sheets[request.choose([name for name in sheets if sheets[name].height], "sheet")]
            rows = sheet.to_python(skip_empty_area=False)
    text = io.StringIO(newline=None)
    plain, quoting = csv.writer(text, lineterminator="\n"), csv.writer(text, lineterminator="\n", quoting=csv.QUOTE_ALL)
    for row in rows:
        cells = list(map(_as_text, row))
        # In quotes, a # starts no comment.
        (quoting if any("#" in cell for cell in cells) else plain).writerow(cells)
    keys = request.keys.model_copy(update={"delimiter": ",", "decimal": "."})
    return read_table(text, replace(request, keys=keys), is_csv=True)


def _as_text(cell: object) -> str:
    if isinstance(cell, float) and cell.is_integer() and 0 < abs(cell) < 2**53:
        return str(int(cell))
    return "0" if repr(cell) == "0.0" else " ".join(str(cell).split())
