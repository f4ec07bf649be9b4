"""How a table in text is written, from its first lines: the delimiter, the decimal mark, titles and row labels."""

from collections.abc import Sequence
from dataclasses import dataclass

from halfweave.core.errors import InputError, suggest

from .cells import (
    BLANKS,
    MOST_CELLS,
    Line,
    Row,
    first_filled,
    is_title,
    looks_like_number,
    may_be_grouped,
    split,
    without_comment,
    without_trailing_empties,
)
from .doubts import caption_doubt, decimal_doubt, index_doubt, title_doubt
from .headings import aligned_titles, headings_of, label_columns, title_row, titles_in_comment
from .request import DataRequest


@dataclass(frozen=True)
class TableFormat:
    delimiter: str
    decimal: str
    first_line: int  # of values
    first_row: int  # the line from which a row with no values counts
    width: int  # cells in a line, up to MOST_CELLS
    columns: Sequence[int]  # the cells that are read
    titles: Sequence[str]  # of those, for a struct
    has_headings: bool
    is_double_spaced: bool
    doubts: tuple[InputError, ...]

    @property
    def filler(self) -> str:
        """The characters that an empty row consists of, and that a row may end in."""
        return " \t\n\x1a" + self.delimiter


def table_format(lines: Sequence[Line], request: DataRequest, *, is_csv: bool) -> TableFormat:
    keys = request.keys
    filled = _filled_lines(lines)
    delimiter = keys.delimiter or _delimiter(_without_headings(filled), keys.stated_decimal)
    rows = [Row(line, without_trailing_empties(split(line.text, delimiter)[:MOST_CELLS])) for line in filled]
    # A table need not start in a sheet's first column, and lines may be indented with tabs.
    start = min((first_filled(row.cells) for row in rows[len(rows) // 2 :] + rows[-2:-1]), default=0)
    headings = headings_of(rows, start, keys.header)
    values = rows[len(headings) :]
    if not values:
        are_logicals = rows and all({"T", "F"}.issuperset(row.cells) for row in rows)
        advice = "; write Fortran's logicals as 1 and 0" if are_logicals else ""
        raise InputError(f"the file holds no numbers{advice}", request.file)
    start = min(first_filled(row.cells) for row in values)
    titles = title_row(headings, values, request)
    if not titles and (request.layout.is_struct or any(isinstance(column, str) for column in keys.columns or ())):
        titles = titles_in_comment(lines, values[0].line, delimiter)
    if titles and len(titles.cells) > 1:
        start = min(start, first_filled(titles.cells))

    # Cells at the end of a line count only if some row or title fills them.
    widest = max(len(row.cells) for row in values)
    if titles:
        widest = max(widest, len(titles.cells))
    width = min(widest, len(split(values[0].line.text, delimiter)))
    decimal = keys.stated_decimal or _decimal(values, delimiter, width - start)
    labels = 0 if keys.index is False else label_columns(titles, values, start, width)
    if keys.index:
        labels = max(labels, 1)
    names = aligned_titles(titles, start, width, labels, delimiter, request)
    columns = _columns(request, names, range(start + labels, width))

    doubts = [decimal_doubt(titles, values, request) if delimiter == "," else None]
    if keys.header is None and not headings:
        doubts.append(title_doubt(values, start, request, is_csv=is_csv))
    if keys.header is None and len(headings) == 1 and width - start == 1:
        doubts.append(caption_doubt(headings[0], request))
    if keys.index is None and keys.columns is None and not labels and not request.layout.is_struct:
        doubts.append(index_doubt(names, titles, values, start, width, request))

    line_numbers = [row.line.number for row in values]
    first_row = line_numbers[0]
    if names and width - start > 1 and headings:
        first_row = headings[-1].line.number + 1
    elif not headings and keys.missing is not None:
        first_row = keys.skip + 1
    return TableFormat(
        delimiter=delimiter,
        decimal=decimal,
        first_line=line_numbers[0],
        first_row=first_row,
        width=width,
        columns=columns,
        titles=[names[column] for column in columns] if request.layout.is_struct else [],
        has_headings=bool(headings),
        is_double_spaced=len(line_numbers) > 2
        and line_numbers == list(range(line_numbers[0], line_numbers[-1] + 1, 2)),
        doubts=tuple(filter(None, doubts)),
    )


def _filled_lines(lines: Sequence[Line]) -> list[Line]:
    """The lines that hold more than comments and delimiters, without their comments."""
    bare = [Line(number, without_comment(text) if "#" in text else text) for number, text in lines]
    return [line for line in bare if line.text.strip(" \t\n,;\x1a")]


def _without_headings(lines: Sequence[Line]) -> list[str]:
    """Captions and titles come first, and may have any punctuation."""
    middle = len(lines) // 2
    first_half = [line for line in lines[:middle] if not is_title(line.text[:40])]
    return [line.text for line in (*first_half, *lines[middle:])]


def _delimiter(lines: Sequence[str], decimal: str | None) -> str:
    """The delimiter that leaves the largest share of numbers."""

    def share_of_numbers(delimiter: str) -> float:
        cells = [cell for line in lines[-20:] for cell in split(line, delimiter)[:100] if cell]
        return sum(map(looks_like_number, cells)) / max(len(cells), 1)

    present = [mark for mark in ";\t,|" if any(mark in line for line in lines)]
    # Under decimal commas, a comma separates cells only if those are quoted.
    if decimal == "," and "," in present and not any('"' in line for line in lines):
        present.remove(",")
    best = max([*present, BLANKS], key=share_of_numbers)
    # Labels such as "Mazda RX 4" have numbers between their spaces too.
    is_split = best == BLANKS and any(len(split(line, BLANKS)) > 1 for line in lines)
    return best if is_split or not present else max(present, key=share_of_numbers)


def _decimal(values: Sequence[Row], delimiter: str, columns: int) -> str:
    """A comma, where the table has no points and its commas can be neither delimiters nor thousands separators."""
    cells = [cell for row in values for cell in row.cells if looks_like_number(cell)]
    is_delimited = delimiter == "," or (delimiter != BLANKS and columns > 1)
    has_decimal_comma = any("," in cell and not may_be_grouped(cell) for cell in cells)
    return "," if is_delimited and has_decimal_comma and not any("." in cell for cell in cells) else "."


def _columns(request: DataRequest, names: Sequence[str], available: range) -> Sequence[int]:
    wanted: Sequence[int | str] | None = request.keys.columns
    if request.layout.is_struct:
        if wanted:
            raise InputError("a struct takes the columns that have its fields' names, and no `columns`", request.file)
        wanted = list(dict.fromkeys(leaf.path[0] for leaf in request.layout.leaves))
        if not names or any(names.count(str(name)) > 1 for name in wanted):
            cause = f"for the struct {request.layout.name}, the first row has to name each field once"
            raise InputError(cause, request.file)
    if wanted is None:
        if not available:
            raise InputError("the file holds no numbers besides its first column", request.file)
        return available
    for column in wanted:
        if isinstance(column, int) and not 0 <= column < available.stop:
            raise InputError(f"it has no column {column}; they count from 0 to {available.stop - 1}", request.file)
        if isinstance(column, str) and names.count(column) != 1:
            if column in names:
                raise InputError(f"several columns have the title '{column}'; give its number", request.file)
            raise InputError(f"it has no column '{column}'; {suggest(column, filter(None, names))}", request.file)
    return [column if isinstance(column, int) else names.index(column) for column in wanted]
