"""How a table in text is written, from its first lines: the delimiter, the decimal mark, titles and row labels."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import takewhile

from halfweave.core.errors import InputError, suggest

from .cells import (
    BLANKS,
    Line,
    Row,
    column_of,
    counts_from,
    has_fractions,
    is_title,
    looks_like_number,
    may_be_grouped,
    split,
    without_comment,
    without_trailing_empties,
)
from .doubts import caption_doubt, decimal_doubt, index_doubt, title_doubt
from .request import Request

MOST_CELLS = 10_000  # that are looked at in a line
_UNTITLED = re.compile(r"(Unnamed: \d+(\.\d+)?)?")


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


def table_format(lines: Sequence[Line], request: Request, *, is_csv: bool) -> TableFormat:
    keys = request.keys
    bare = [Line(line.number, without_comment(line.text) if "#" in line.text else line.text) for line in lines]
    filled = [line for line in bare if line.text.strip(" \t\n,;\x1a")]
    # Captions and titles come first, and may have any punctuation.
    plain = [line.text for at, line in enumerate(filled) if at >= len(filled) // 2 or not is_title(line.text[:40])]
    delimiter = keys.delimiter or _delimiter(plain, keys.stated_decimal)
    rows = [Row(line, without_trailing_empties(split(line.text, delimiter)[:MOST_CELLS])) for line in filled]
    # A table need not start in a sheet's first column, and lines may be indented with tabs.
    start = min((_first_filled(row.cells) for row in rows[len(rows) // 2 :] + rows[-2:-1]), default=0)
    headings = _headings(rows, start, keys.header)
    values = rows[len(headings) :]
    if not values:
        are_logicals = rows and all({"T", "F"}.issuperset(row.cells) for row in rows)
        advice = "; write Fortran's logicals as 1 and 0" if are_logicals else ""
        raise InputError(f"the file holds no numbers{advice}", request.file)
    start = min(_first_filled(row.cells) for row in values)
    titles = _titles(headings, values, request)
    if not titles and (request.layout.is_struct or any(isinstance(column, str) for column in keys.columns or ())):
        titles = _titles_in_comment(lines, values[0].line, delimiter)
    if titles and len(titles.cells) > 1:
        start = min(start, _first_filled(titles.cells))

    # Cells at the end of a line count only if some row or title fills them.
    widest = max(len(row.cells) for row in (*values, *filter(None, [titles])))
    width = min(widest, len(split(values[0].line.text, delimiter)))
    decimal = keys.stated_decimal or _decimal(values, delimiter, width - start)
    labels = 0 if keys.index is False else max(_label_columns(titles, values, start, width), int(bool(keys.index)))
    names = _aligned(titles, start, width, labels, delimiter, request)
    columns = _columns(request, names, range(start + labels, width))

    doubts = [decimal_doubt(titles, values, request) if delimiter == "," else None]
    if keys.header is None and not headings:
        doubts.append(title_doubt(values, start, request, is_csv=is_csv))
    if keys.header is None and len(headings) == 1 and width - start == 1:
        doubts.append(caption_doubt(headings[0], request))
    if keys.index is None and keys.columns is None and not labels and not request.layout.is_struct:
        doubts.append(index_doubt(names, titles, values, start, width, request))
    numbers = [row.line.number for row in values]
    first_row = numbers[0]
    if names and width - start > 1 and headings:
        first_row = headings[-1].line.number + 1
    elif not headings and keys.missing is not None:
        first_row = keys.skip + 1
    return TableFormat(
        delimiter=delimiter,
        decimal=decimal,
        first_line=numbers[0],
        first_row=first_row,
        width=width,
        columns=columns,
        titles=[names[column] for column in columns] if request.layout.is_struct else [],
        has_headings=bool(headings),
        is_double_spaced=len(numbers) > 2 and numbers == list(range(numbers[0], numbers[-1] + 1, 2)),
        doubts=tuple(filter(None, doubts)),
    )


def _delimiter(lines: Sequence[str], decimal: str | None) -> str:
    """The one that leaves the largest share of numbers."""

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


def _first_filled(cells: Sequence[str]) -> int:
    return next((column for column, cell in enumerate(cells) if cell), len(cells))


def _headings(rows: Sequence[Row], start: int, header: bool | None) -> Sequence[Row]:
    """The captions and titles above the values."""
    if header is not None:
        return rows[:1] if header else []
    last = rows[-1].cells if rows else []
    has_labels = any(map(is_title, last))
    for count, row in enumerate(rows):
        cells = [cell for cell in row.cells if cell]
        if not cells:
            return rows[:count]
        # A label whose values are all missing.
        if has_labels and count and len(cells) < len(rows[count - 1].cells) == len(last) and len(cells) == 1:
            return rows[:count]
        # A row of units has "-" or "%" among its titles.
        words = [cell for cell in cells if any(map(str.isalnum, cell))] or cells
        are_titles = all(map(is_title, words))
        # "Run 12" and "Size: 3 x 2" are captions. As wide as the values, it may be a row with a typing error.
        is_caption = (
            is_title(cells[0])
            and not has_labels
            and (
                len(row.cells) != len(last)
                or sum(map(is_title, cells)) > len(cells) / 2
                or _starts_with_title(rows, count + 1)
            )
        )
        # What pandas writes for an array: no title over the index, and the columns' numbers.
        are_numbered = (
            count + 1 < len(rows)
            and _first_filled(row.cells) > start == _first_filled(rows[count + 1].cells)
            and counts_from(0, row.cells[_first_filled(row.cells) :])
        )
        if are_numbered:
            return rows[: count + 1]
        if not (are_titles or is_caption):
            return rows[:count]
    return rows


def _starts_with_title(rows: Sequence[Row], at: int) -> bool:
    return at < len(rows) and any(map(is_title, [cell for cell in rows[at].cells if cell][:1]))


def _titles(headings: Sequence[Row], values: Sequence[Row], request: Request) -> Row | None:
    """A row of units may follow the titles, and a caption may come before them."""
    wanted = [leaf.path[0] for leaf in request.layout.leaves if leaf.path]
    wanted += [column for column in request.keys.columns or () if isinstance(column, str)]
    named = [row for row in headings if wanted and set(wanted) <= set(row.cells)]
    width = max(len(row.cells) for row in values)
    as_wide = [row for row in headings if len(row.cells) == width]
    return next(iter([*named, *as_wide, *headings[-1:]]), None)


def _titles_in_comment(lines: Sequence[Line], first_values: Line, delimiter: str) -> Row | None:
    """As np.savetxt writes them."""
    comments = [line for line in lines if line.number < first_values.number and line.text.startswith("#")]
    if not comments:
        return None
    text = comments[-1].text.lstrip("# ")
    return Row(comments[-1], split(text, delimiter if delimiter in text else BLANKS))


def _decimal(values: Sequence[Row], delimiter: str, columns: int) -> str:
    """A comma, where the table has no points and its commas can be neither delimiters nor thousands separators."""
    cells = [cell for row in values for cell in row.cells if looks_like_number(cell)]
    is_delimited = delimiter == "," or (delimiter != BLANKS and columns > 1)
    has_decimal_comma = any("," in cell and not may_be_grouped(cell) for cell in cells)
    return "," if is_delimited and has_decimal_comma and not any("." in cell for cell in cells) else "."


def _label_columns(titles: Row | None, values: Sequence[Row], start: int, width: int) -> int:
    """How many columns hold the labels of the rows, as pandas and R write them by default."""
    if width - start < 2:
        return 0
    if titles and len(titles.cells) == width:
        untitled = len(list(takewhile(_UNTITLED.fullmatch, titles.cells[start:-1])))
        if untitled or width < MOST_CELLS:
            return untitled
    # R's write.table quotes the labels, and has no title over them.
    labels = column_of(values, start)
    if not all(row.line.text.startswith('"') for row in values) or any("," in label for label in labels):
        return 0
    if titles and titles.line.text.startswith('"') and len(titles.cells) == width - 1:
        return 1
    return int(all(row.line.text.count('"') == 2 for row in values) and not has_fractions(labels))


def _aligned(titles: Row | None, start: int, width: int, labels: int, delimiter: str, request: Request) -> list[str]:
    """A title for each cell of a line, or none at all if the row above the values is a caption."""
    if titles is None:
        return []
    if len(titles.cells) == width:
        return titles.cells
    if len(titles.cells) == width - 1 and labels:
        return ["", *titles.cells]
    count = len(titles.cells) - _first_filled(titles.cells)
    # Titles between blanks can have blanks of their own.
    if not request.layout.is_struct and (delimiter == BLANKS or (count == 1 and not request.keys.header)):
        return []
    advice = f"if this is a caption, say skip = {titles.line.number}"
    if count == width - start - 1:
        advice += ", and if the first column labels the rows, index = true"
    if delimiter == "," and count < width - start <= 2 * count:
        advice += '. If "," is the decimal mark, say decimal = ","'
    cause = f"this row has {count} titles, and the next has {width - start} values; {advice}"
    raise InputError(cause, f"{request.file}:{titles.line.number}")


def _columns(request: Request, names: Sequence[str], every: range) -> Sequence[int]:
    wanted: Sequence[int | str] | None = request.keys.columns
    if request.layout.is_struct:
        if wanted:
            raise InputError("a struct takes the columns that have its fields' names, and no `columns`", request.file)
        wanted = list(dict.fromkeys(leaf.path[0] for leaf in request.layout.leaves))
        if not names or any(names.count(str(name)) > 1 for name in wanted):
            cause = f"for the struct {request.layout.name}, the first row has to name each field once"
            raise InputError(cause, request.file)
    if wanted is None:
        if not every:
            raise InputError("the file holds no numbers besides its first column", request.file)
        return every
    for column in wanted:
        if isinstance(column, int) and not 0 <= column < every.stop:
            raise InputError(f"it has no column {column}; they count from 0 to {every.stop - 1}", request.file)
        if isinstance(column, str) and names.count(column) != 1:
            if column in names:
                raise InputError(f"several columns have the title '{column}'; give its number", request.file)
            raise InputError(f"it has no column '{column}'; {suggest(column, filter(None, names))}", request.file)
    return [column if isinstance(column, int) else names.index(column) for column in wanted]
