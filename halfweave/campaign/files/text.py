"""Numbers as text. NumPy parses a megabyte at a time, so that memory holds little besides the values."""

import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from pathlib import Path
from typing import IO

import numpy as np

from halfweave.core.arrays import Array
from halfweave.core.errors import InputError

from .cells import (
    BLANKS,
    Line,
    is_missing,
    is_title,
    looks_like_number,
    not_a_number,
    number_in,
    split,
    without_comment,
    without_trailing_empties,
)
from .request import Request
from .table_format import MOST_CELLS, TableFormat, table_format

MAX_TEXT_BYTES = 256 * 2**20
_BLOCK = 2**20  # characters
_SAMPLE_LINES = 1000
_EXACT = 2**53  # a double holds every integer up to this
_MINUS_ZERO = re.compile(r"-0+(?![\d.])")
# Octave's own text format keeps the variables' names and shapes in comments.
_OCTAVE = ("# name: ", "# ndims: ", "# nnz: ", "# base, limit", "# type: diag", "# type: float diag", "# type: perm")


def read_text(path: Path, request: Request) -> Array:
    check_text_size(path.stat().st_size, request)
    # Only titles can have letters that are not ASCII, so a spreadsheet's legacy encoding does no harm.
    with path.open(encoding="utf-8-sig", errors="replace") as stream:
        return read_table(stream, request, is_csv=request.ending == ".csv")


def check_text_size(size: int, request: Request) -> None:
    if size > MAX_TEXT_BYTES:
        cause = f"its text is over the limit of {MAX_TEXT_BYTES >> 20} MiB; save the array as .npy or HDF5"
        raise InputError(cause, request.file)


def read_table(stream: IO[str], request: Request, *, is_csv: bool) -> Array:
    format_ = table_format(_first_lines(stream, request.keys.skip), request, is_csv=is_csv)
    if format_.doubts and request.numbers is None:
        raise format_.doubts[0]
    reader = _Reader(format_, request, is_csv=is_csv)
    values = reader.read(stream)
    # A shape that fits says that the plain reading is the one that was meant.
    if reader.doubts and values.size != request.numbers:
        raise reader.doubts[0]
    if reader.is_wrapped:
        return values
    table = values.reshape(reader.rows, -1)
    if request.keys.header is None and values.size != request.numbers and _starts_with_its_size(table):
        cause = "this row may be values, or may give the size of what follows; say header = false or header = true"
        raise InputError(cause, f"{request.file}:{format_.first_line}")
    if request.layout.is_struct:
        return table.view([(title, table.dtype) for title in format_.titles]).reshape(-1)
    if table.shape[1] == 1 or (table.shape[0] == 1 and not request.layout.leaves[0].shape):
        return values
    # Lines that are all full show no sign of running on, and a campaign that states the order says that they do.
    has_other_sides = sorted(table.shape) != sorted(request.shape or table.shape)
    runs_on = format_.delimiter == BLANKS and request.keys.transpose is not None and has_other_sides
    return values if runs_on and values.size == request.numbers else table


def _starts_with_its_size(table: Array) -> bool:
    """Among integers that is too often a matter of chance."""
    rows, columns = table.shape
    is_size = columns <= 2 and table[0].tolist() == [rows - 1, columns][:columns]
    return rows > 2 and is_size and bool((table[:_SAMPLE_LINES] != np.trunc(table[:_SAMPLE_LINES])).any())


def _first_lines(stream: IO[str], skip: int) -> list[Line]:
    """One that is very long is cut after a cell."""
    stream.seek(0)
    lines: list[Line] = []
    size = 0
    for number, text in enumerate(stream, 1):
        if number <= skip:
            continue
        if len(text) > _BLOCK:
            text = text[: max(text.rfind(mark, 0, _BLOCK) for mark in " \t,;|") % _BLOCK]
        lines.append(Line(number, text))
        size += len(text)
        is_value = not text.startswith("#") and text.strip()
        if is_value and (len(lines) >= _SAMPLE_LINES or (size > _BLOCK // 8 and len(lines) > 4)):
            break
    return lines


class _Reader:
    def __init__(self, format_: TableFormat, request: Request, *, is_csv: bool) -> None:
        self._format, self._request = format_, request
        self._width = format_.width
        # A spreadsheet saves an empty cell of a single column as a blank line.
        self._blank_is_row = is_csv and format_.width == 1 and not format_.is_double_spaced
        self._ends = " \t\n\x1a" + format_.delimiter
        self.doubts = list(format_.doubts)
        self.rows = 0
        self.rows_at_the_end: list[int] = []  # that are empty, by their lines
        self.is_wrapped = False  # Fortran and R start a new line wherever one is full

    def read(self, stream: IO[str]) -> Array:
        """All values, row after row."""
        blocks: list[Array] = []
        lines: list[tuple[int, str]] = []
        size = 0
        for line in self._lines_of_values(stream):
            if len(line[1]) > _BLOCK or self._format.width == MOST_CELLS:
                blocks += [*([self._block(lines)] if lines else []), *self._long_line(*line)]
                lines, size = [], 0
                continue
            lines.append(line)
            size += len(line[1]) + 64
            if size > _BLOCK:
                blocks.append(self._block(lines))
                lines, size = [], 0
        blocks += [self._block(lines)] if lines else []
        is_complete = sum(block.size for block in blocks) == self._request.numbers
        if self.rows_at_the_end and not is_complete:
            blocks.append(self._block(list(self._between_values(self.rows_at_the_end))))
        return _joined(blocks)

    def _lines_of_values(self, stream: IO[str]) -> Iterator[tuple[int, str]]:
        stream.seek(0)
        first_row, ends = self._format.first_row, self._ends
        empty_rows: list[int] = []
        octave_variables = 0
        for number, text in enumerate(stream, 1):
            if "#" in text:
                if text.startswith(_OCTAVE):
                    octave_variables += 1
                    if octave_variables > 1:
                        cause = "Octave's text format is read only for one plain matrix; save it with `save -v7`"
                        raise InputError(cause, self._place(number))
                if number >= first_row and text.startswith("#"):
                    self._check_is_comment(number, text)
                if not (text := without_comment(text)):
                    continue
            if number < first_row:
                continue
            if text[0] in ends and not text.strip(ends):
                if self._blank_is_row or (self._format.delimiter != BLANKS and self._format.delimiter in text):
                    empty_rows.append(number)
                continue
            if empty_rows:
                yield from self._between_values(empty_rows)
                empty_rows = []
            yield number, text
        # Spreadsheets leave empty rows at the end too, so those count only where the campaign expects them.
        if self._request.keys.missing is not None and not self._blank_is_row:
            self.rows_at_the_end = empty_rows

    def _check_is_comment(self, number: int, text: str) -> None:
        cells = split(text, self._format.delimiter)
        is_label = 0 not in self._format.columns and len(cells) == self._width and looks_like_number(cells[-1])
        is_too_wide_for_its_cell = self._blank_is_row and set(text.strip()) == {"#"} and len(text) > 2
        if not without_comment(text) and not text[1:2].isspace() and (is_label or is_too_wide_for_its_cell):
            cause = "this line may be a comment or a row; put a space after the # of a comment, or quote the cell"
            self._doubt(InputError(cause, self._place(number)))

    def _between_values(self, empty_rows: Sequence[int]) -> Iterator[tuple[int, str]]:
        if self._request.keys.missing is not None:
            for number in empty_rows:
                yield number, self._format.delimiter.join(['""'] * self._width)
        else:
            cause = (
                "this row is empty; give `shape` if it only adds space, or `missing = nan` if its values are missing"
            )
            self._doubt(InputError(cause, self._place(empty_rows[0])))

    def _doubt(self, doubt: InputError) -> None:
        if self._request.numbers is None:
            raise doubt
        self.doubts = self.doubts or [doubt]

    def _place(self, number: int) -> str:
        return f"{self._request.file}:{number}"

    def _block(self, lines: Sequence[tuple[int, str]]) -> Array:
        self.rows += len(lines)
        columns = self._format.columns
        unread = set(range(self._width)).difference(columns)
        table = self._parsed_by_numpy([text.rstrip(self._ends) for _, text in lines], unread)
        if table is not None and table.shape == (len(lines), self._width):
            return _compact(table[:, columns].reshape(-1))
        return _exact([value for number, text in lines for value in self._row(number, text)])

    def _parsed_by_numpy(self, lines: list[str], unread: set[int]) -> Array | None:
        """None if a cell needs a closer look."""
        delimiter, decimal = self._format.delimiter, self._format.decimal
        text = "\n".join(lines)
        # NumPy would split a number at a no-break space between its thousands.
        if delimiter == decimal or (delimiter == BLANKS and not text.isascii()):
            return None
        if decimal == "," or "D" in text or "d" in text:
            marks = str.maketrans("Dd,.", "Ee.?") if decimal == "," else str.maketrans("Dd", "Ee")
            lines = text.translate(marks).split("\n")
        for dtype in (np.float64,) if _MINUS_ZERO.search(text) else (np.int64, np.float64):
            with suppress(ValueError):
                table = np.loadtxt(
                    lines,
                    dtype,
                    comments=None,
                    delimiter=None if delimiter == BLANKS else delimiter,
                    converters=dict.fromkeys(unread, lambda _: 0),
                    ndmin=2,
                    quotechar='"',
                )
                if dtype is np.float64 and self._may_have_lost_digits(table):
                    return None
                return table
        return None

    def _may_have_lost_digits(self, table: Array) -> bool:
        """NumPy reads 1e999 as infinity, and a long integer among floats as a double."""
        has_long = any(leaf.base in ("long", "ulong") for leaf in self._request.layout.leaves)
        return bool((np.abs(table) >= _EXACT).any() if has_long else np.isinf(table).any())

    def _row(self, number: int, text: str) -> list[int | float]:
        format_ = self._format
        cells = without_trailing_empties(split(text, format_.delimiter), keep=self._width)
        if len(cells) == self._width:
            return [self._value(cells[column], number, column) for column in format_.columns]
        self._other_width(number, len(cells), cells)
        return [self._value(cell, number, column) for column, cell in enumerate(cells)]

    def _other_width(self, number: int, width: int, cells: Sequence[str]) -> None:
        format_ = self._format
        cause = f"this row has {width} values, and the first has {self._width}"
        if format_.delimiter == "," and {width, self._width} == {1, 2}:
            cause += '; if "," is the decimal mark, say decimal = ","'
        elif number == format_.first_line + 1 and (width > self._width or width == 1):
            cause += f"; skip = {format_.first_line} leaves that one out"
        are_all_read = list(format_.columns) == list(range(format_.width)) and not self._request.layout.is_struct
        if format_.delimiter != BLANKS or not are_all_read or any(map(is_title, cells)):
            raise InputError(cause, self._place(number))
        self._doubt(
            InputError(f"{cause}. If the values just run on from line to line, give `shape`", self._place(number))
        )
        self.is_wrapped = True

    def _value(self, cell: str, number: int, column: int) -> int | float:
        format_, missing = self._format, self._request.keys.missing
        if (value := number_in(cell, format_.decimal)) is not None:
            return value
        if missing is not None and is_missing(cell):
            return missing
        advice = ", and `columns` picks those to read" if not cell and self._width > 1 else ""
        if cell and self._width > 1 and not self._request.layout.is_struct:
            advice = (
                "; index = true leaves out a column of labels" if column == 0 else "; `columns` picks those to read"
            )
        if number == format_.first_line and not format_.has_headings and self._request.keys.header is None:
            advice += ". If this row holds titles, say header = true"
        raise not_a_number(cell, format_.decimal, self._place(number), advice)

    def _long_line(self, number: int, text: str) -> list[Array]:
        """In pieces. A whole array can be one line, as gfortran and NumPy's `tofile` write it."""
        format_, pieces, start = self._format, [], 0
        is_tabbed = format_.delimiter == BLANKS and " " not in text
        mark = "\t" if is_tabbed else format_.delimiter
        while start < len(text):
            end = text.find(mark, start + _BLOCK)
            end = len(text) if end < 0 else end
            if piece := text[start:end].rstrip(self._ends) if end >= len(text) - 2 else text[start:end]:
                pieces.append(self._piece(number, piece, is_first=start == 0))
            start = end + 1
        width = sum(piece.size for piece in pieces)
        if number == format_.first_line:
            self._width = width
        elif width != self._width:
            self._other_width(number, width, [])
        self.rows += 1
        if isinstance(format_.columns, range):
            return [pieces[0][format_.columns.start :], *pieces[1:]]
        return [_joined(pieces)[list(format_.columns)]]

    def _piece(self, number: int, text: str, *, is_first: bool) -> Array:
        columns = self._format.columns
        unread = set(range(columns.start)) if is_first and isinstance(columns, range) else set()
        if text.strip() and (row := self._parsed_by_numpy([text], unread)) is not None:
            return _compact(row.reshape(-1))
        cells = enumerate(split(text, self._format.delimiter))
        return _exact([0 if column in unread else self._value(cell, number, column) for column, cell in cells])


def _compact(values: Array) -> Array:
    """A digit and its comma take two bytes of the file, and would take eight here."""
    if values.dtype.kind == "i" and values.size:
        for dtype in (np.int8, np.int16, np.int32):
            if np.iinfo(dtype).min <= values.min() and values.max() <= np.iinfo(dtype).max:
                return values.astype(dtype)
    return values


def _exact(values: Sequence[int | float]) -> Array:
    integers = [value for value in values if isinstance(value, int)]
    if len(integers) == len(values) and max(integers, default=0) < 2**63:
        return _compact(np.array(values, np.int64))
    # A long double holds every double and every integer of 64 bits.
    has_long = any(abs(value) > _EXACT for value in integers)
    return np.array(
        [np.longdouble(value) for value in values] if has_long else values, None if has_long else np.float64
    )


def _joined(blocks: list[Array]) -> Array:
    """Each block is freed as it is copied."""
    dtype = np.result_type(*{block.dtype for block in blocks})
    if dtype == np.float64 and any(block.dtype == np.int64 and np.abs(block).max() > _EXACT for block in blocks):
        dtype = np.dtype(np.longdouble)
    values = np.empty(sum(block.size for block in blocks), dtype)
    end = values.size
    while blocks:
        block = blocks.pop()
        values[end - block.size : end] = block
        end -= block.size
    return values
