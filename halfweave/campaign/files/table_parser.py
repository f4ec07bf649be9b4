"""Turn a table's lines into numbers.

NumPy parses a megabyte at a time, so that memory holds little besides the values. A block that it refuses, or may have
misread, is parsed again cell by cell, which also finds the message for a mistake.
"""

import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from typing import IO

import numpy as np

from halfweave.core.arrays import Array
from halfweave.core.errors import InputError
from halfweave.core.formats import INTEGERS

from .blocks import EXACT_IN_DOUBLE, compact, exact_block, joined
from .cells import BLANKS, MOST_CELLS, is_missing, is_title, not_a_number, number_in, split, without_trailing_empties
from .doubts import Doubts
from .request import DataRequest
from .table_format import TableFormat
from .table_lines import NumberedText, TableLines

BLOCK = 2**20  # characters
_LINE_OVERHEAD = 64  # bytes that a line takes in memory besides its text
_MINUS_ZERO = re.compile(r"-0+(?![\d.])")
# Fortran writes D for E. Under decimal commas, a point has to stop NumPy.
_FOR_NUMPY = {".": str.maketrans("Dd", "Ee"), ",": str.maketrans("Dd,.", "Ee.?")}


class TableParser:
    """Parses one table, and counts its rows."""

    def __init__(self, format_: TableFormat, request: DataRequest, doubts: Doubts, *, is_csv: bool) -> None:
        self._format = format_
        self._request = request
        self._doubts = doubts
        self._lines = TableLines(format_, request, doubts, is_csv=is_csv)
        self.rows = 0
        self.is_wrapped = False  # Fortran and R start a new line wherever one is full

    def parse(self, stream: IO[str]) -> Array:
        """All values, row after row."""
        blocks = list(self._blocks(stream))
        is_complete = sum(block.size for block in blocks) == self._request.numbers
        if not is_complete and (empty_rows := self._lines.empty_at_the_end()):
            blocks.append(self._block(empty_rows))
        return joined(blocks)

    def _blocks(self, stream: IO[str]) -> Iterator[Array]:
        is_wide = self._format.width == MOST_CELLS
        pending: list[NumberedText] = []
        size = 0
        for number, text in self._lines.with_values(stream):
            is_long = is_wide or len(text) > BLOCK
            if not is_long:
                pending.append((number, text))
                size += len(text) + _LINE_OVERHEAD
            if pending and (is_long or size > BLOCK):
                yield self._block(pending)
                pending, size = [], 0
            if is_long:
                yield from self._long_line(number, text)
        if pending:
            yield self._block(pending)

    def _block(self, lines: Sequence[NumberedText]) -> Array:
        self.rows += len(lines)
        columns, filler, width = self._format.columns, self._format.filler, self._lines.width
        unread = set(range(width)).difference(columns)
        table = self._parsed_by_numpy([text.rstrip(filler) for _, text in lines], unread)
        if table is not None and table.shape == (len(lines), width):
            return compact(table[:, columns].reshape(-1))
        return exact_block([value for number, text in lines for value in self._row(number, text)])

    def _long_line(self, number: int, text: str) -> list[Array]:
        """Parse it in pieces. A whole array can be one line, as gfortran and NumPy's `tofile` write it."""
        format_ = self._format
        is_tabbed = format_.delimiter == BLANKS and " " not in text
        mark = "\t" if is_tabbed else format_.delimiter
        pieces = []
        start = 0
        while start < len(text):
            end = text.find(mark, start + BLOCK)
            if end < 0:
                end = len(text)
            piece = text[start:end]
            if end >= len(text) - 2:  # at most a delimiter and the line's end follow
                piece = piece.rstrip(format_.filler)
            if piece:
                pieces.append(self._piece(number, piece, is_first=start == 0))
            start = end + 1

        width = sum(piece.size for piece in pieces)
        if number == format_.first_line:
            self._lines.width = width
        elif width != self._lines.width:
            self._note_other_width(number, width, [])
        self.rows += 1
        if isinstance(format_.columns, range):
            return [pieces[0][format_.columns.start :], *pieces[1:]]
        return [joined(pieces)[list(format_.columns)]]

    def _piece(self, number: int, text: str, *, is_first: bool) -> Array:
        columns = self._format.columns
        unread = set(range(columns.start)) if is_first and isinstance(columns, range) else set()
        row = self._parsed_by_numpy([text], unread) if text.strip() else None
        if row is not None:
            return compact(row.reshape(-1))
        cells = enumerate(split(text, self._format.delimiter))
        return exact_block([0 if column in unread else self._value(cell, number, column) for column, cell in cells])

    def _parsed_by_numpy(self, lines: list[str], unread: set[int]) -> Array | None:
        """The table, with zeros in the `unread` columns. None if a cell needs a closer look."""
        delimiter, decimal = self._format.delimiter, self._format.decimal
        text = "\n".join(lines)
        # NumPy would split a number at a no-break space between its thousands.
        if delimiter == decimal or (delimiter == BLANKS and not text.isascii()):
            return None
        if decimal == "," or "D" in text or "d" in text:
            lines = text.translate(_FOR_NUMPY[decimal]).split("\n")
        # An integer would lose the sign of a zero.
        dtypes = (np.float64,) if _MINUS_ZERO.search(text) else (np.int64, np.float64)
        for dtype in dtypes:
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
        if any(INTEGERS.get(leaf.base) == 8 for leaf in self._request.layout.leaves):
            return bool((np.abs(table) >= EXACT_IN_DOUBLE).any())
        return bool(np.isinf(table).any())

    def _row(self, number: int, text: str) -> list[int | float]:
        cells = without_trailing_empties(split(text, self._format.delimiter), keep=self._lines.width)
        if len(cells) == self._lines.width:
            return [self._value(cells[column], number, column) for column in self._format.columns]
        self._note_other_width(number, len(cells), cells)
        return [self._value(cell, number, column) for column, cell in enumerate(cells)]

    def _note_other_width(self, number: int, width: int, cells: Sequence[str]) -> None:
        """Refuse the row, unless the values may just run on from line to line."""
        format_, first_width, place = self._format, self._lines.width, self._request.place(number)
        cause = f"this row has {width} values, and the first has {first_width}"
        if format_.delimiter == "," and {width, first_width} == {1, 2}:
            cause += '; if "," is the decimal mark, say decimal = ","'
        elif number == format_.first_line + 1 and (width > first_width or width == 1):
            cause += f"; skip = {format_.first_line} leaves that one out"
        are_all_read = list(format_.columns) == list(range(format_.width)) and not self._request.layout.is_struct
        if format_.delimiter != BLANKS or not are_all_read or any(map(is_title, cells)):
            raise InputError(cause, place)
        self._doubts.add(InputError(f"{cause}. If the values just run on from line to line, give `shape`", place))
        self.is_wrapped = True

    def _value(self, cell: str, number: int, column: int) -> int | float:
        value = number_in(cell, self._format.decimal)
        if value is not None:
            return value
        missing = self._request.keys.missing
        if missing is not None and is_missing(cell):
            return missing
        raise not_a_number(cell, self._format.decimal, self._request.place(number), self._advice(cell, number, column))

    def _advice(self, cell: str, number: int, column: int) -> str:
        """The keys that would leave this cell out."""
        advice = ""
        if self._lines.width > 1:
            if not cell:
                advice = ", and `columns` picks those to read"
            elif self._request.layout.is_struct:
                advice = ""  # its fields pick the columns
            elif column == 0:
                advice = "; index = true leaves out a column of labels"
            else:
                advice = "; `columns` picks those to read"
        if number == self._format.first_line and not self._format.has_headings and self._request.keys.header is None:
            advice += ". If this row holds titles, say header = true"
        return advice
