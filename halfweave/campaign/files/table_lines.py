"""Pick the lines that hold a table's values from among its comments, headings and empty lines."""

from collections.abc import Iterator, Sequence
from typing import IO

from halfweave.core.errors import InputError

from .cells import BLANKS, looks_like_number, split, without_comment
from .doubts import Doubts
from .request import DataRequest
from .table_format import TableFormat

NumberedText = tuple[int, str]  # as a `Line`, but quicker to make, since a file has millions

# Octave's own text format keeps the variables' names and shapes in comments.
_OCTAVE = ("# name: ", "# ndims: ", "# nnz: ", "# base, limit", "# type: diag", "# type: float diag", "# type: perm")


class TableLines:
    """Goes through a table's text, and decides which of its empty lines are rows."""

    def __init__(self, format_: TableFormat, request: DataRequest, doubts: Doubts, *, is_csv: bool) -> None:
        self._format = format_
        self._request = request
        self._doubts = doubts
        # A spreadsheet saves an empty cell of a single column as a blank line.
        self._blank_is_row = is_csv and format_.width == 1 and not format_.is_double_spaced
        self._empty_at_the_end: list[int] = []
        self.width = format_.width  # the parser corrects it if the first line has more cells than were looked at

    def with_values(self, stream: IO[str]) -> Iterator[NumberedText]:
        """The lines without their comments, up to the last that has a value."""
        stream.seek(0)
        first_row, delimiter, filler = self._format.first_row, self._format.delimiter, self._format.filler
        empty_rows: list[int] = []
        octave_comments = 0
        for number, text in enumerate(stream, 1):
            if "#" in text:
                if text.startswith(_OCTAVE):
                    octave_comments += 1
                    if octave_comments > 1:
                        cause = "Octave's text format is read only for one plain matrix; save it with `save -v7`"
                        raise InputError(cause, self._request.place(number))
                if number >= first_row and text.startswith("#"):
                    self._check_is_comment(number, text)
                text = without_comment(text)
                if not text:
                    continue
            if number < first_row:
                continue
            if text[0] in filler and not text.strip(filler):
                if self._blank_is_row or (delimiter != BLANKS and delimiter in text):
                    empty_rows.append(number)
                continue
            if empty_rows:
                yield from self._between_values(empty_rows)
                empty_rows = []
            yield number, text
        self._empty_at_the_end = empty_rows

    def empty_at_the_end(self) -> list[NumberedText]:
        """Spreadsheets leave empty rows at the end too, so those count only if the campaign expects missing values."""
        if self._request.keys.missing is None or self._blank_is_row:
            return []
        return self._as_missing(self._empty_at_the_end)

    def _between_values(self, empty_rows: Sequence[int]) -> list[NumberedText]:
        if self._request.keys.missing is not None:
            return self._as_missing(empty_rows)
        cause = "this row is empty; give `shape` if it only adds space, or `missing = nan` if its values are missing"
        self._doubts.add(InputError(cause, self._request.place(empty_rows[0])))
        return []

    def _as_missing(self, empty_rows: Sequence[int]) -> list[NumberedText]:
        text = self._format.delimiter.join(['""'] * self.width)
        return [(number, text) for number in empty_rows]

    def _check_is_comment(self, number: int, text: str) -> None:
        cells = split(text, self._format.delimiter)
        is_label = 0 not in self._format.columns and len(cells) == self.width and looks_like_number(cells[-1])
        is_too_wide_for_its_cell = self._blank_is_row and set(text.strip()) == {"#"} and len(text) > 2
        if not without_comment(text) and not text[1:2].isspace() and (is_label or is_too_wide_for_its_cell):
            cause = "this line may be a comment or a row; put a space after the # of a comment, or quote the cell"
            self._doubts.add(InputError(cause, self._request.place(number)))
