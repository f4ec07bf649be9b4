"""Read a table of numbers in text, such as CSV, into an array with the table's shape."""

from pathlib import Path
from typing import IO

import numpy as np

from halfweave.core.arrays import Array
from halfweave.core.errors import InputError

from .cells import BLANKS, Line
from .doubts import Doubts
from .request import DataRequest
from .table_format import table_format
from .table_parser import BLOCK, TableParser

MAX_TEXT_BYTES = 256 * 2**20
_SAMPLE_LINES = 1000


def read_text(path: Path, request: DataRequest) -> Array:
    check_text_size(path.stat().st_size, request)
    # Only titles can have letters that are not ASCII, so a spreadsheet's legacy encoding does no harm.
    with path.open(encoding="utf-8-sig", errors="replace") as stream:
        return read_table(stream, request, is_csv=request.ending == ".csv")


def check_text_size(size: int, request: DataRequest) -> None:
    if size > MAX_TEXT_BYTES:
        cause = f"its text is over the limit of {MAX_TEXT_BYTES >> 20} MiB; save the array as .npy or HDF5"
        raise InputError(cause, request.file)


def read_table(stream: IO[str], request: DataRequest, *, is_csv: bool) -> Array:
    format_ = table_format(_first_lines(stream, request.keys.skip), request, is_csv=is_csv)
    doubts = Doubts(request)
    for doubt in format_.doubts:
        doubts.add(doubt)
    parser = TableParser(format_, request, doubts, is_csv=is_csv)
    values = parser.parse(stream)
    doubts.settle(values.size)
    if parser.is_wrapped:
        return values

    table = values.reshape(parser.rows, -1)
    fills_buffer = values.size == request.numbers
    if request.keys.header is None and not fills_buffer and _starts_with_its_size(table):
        cause = "this row may be values, or may give the size of what follows; say header = false or header = true"
        raise InputError(cause, request.place(format_.first_line))
    if request.layout.is_struct:
        return table.view([(title, table.dtype) for title in format_.titles]).reshape(-1)
    rows, columns = table.shape
    if columns == 1 or (rows == 1 and not request.layout.leaves[0].shape):
        return values
    # Lines that are all full show no sign of running on, and a campaign that states the order says that they do.
    has_other_sides = sorted(table.shape) != sorted(request.shape or table.shape)
    runs_on = format_.delimiter == BLANKS and request.keys.transpose is not None and has_other_sides
    return values if runs_on and fills_buffer else table


def _starts_with_its_size(table: Array) -> bool:
    """Whether the first row counts the others. Among integers that is too often a matter of chance."""
    rows, columns = table.shape
    if rows <= 2 or columns > 2:
        return False
    size = [rows - 1] if columns == 1 else [rows - 1, columns]
    sample = table[:_SAMPLE_LINES]
    return table[0].tolist() == size and bool((sample != np.trunc(sample)).any())


def _first_lines(stream: IO[str], skip: int) -> list[Line]:
    """Enough lines to tell the table's format from. One that is very long is cut after a cell."""
    stream.seek(0)
    lines: list[Line] = []
    size = 0
    for number, text in enumerate(stream, 1):
        if number <= skip:
            continue
        if len(text) > BLOCK:
            last_mark = max(text.rfind(mark, 0, BLOCK) for mark in " \t,;|")
            text = text[: last_mark if last_mark >= 0 else BLOCK - 1]
        lines.append(Line(number, text))
        size += len(text)
        is_enough = len(lines) >= _SAMPLE_LINES or (size > BLOCK // 8 and len(lines) > 4)
        if is_enough and text.strip() and not text.startswith("#"):
            break
    return lines
