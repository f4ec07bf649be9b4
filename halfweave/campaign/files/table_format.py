"""How a table in text is written, from its first lines: the delimiter, the decimal mark, titles and row labels.

Where two readings give different numbers and both are common, the doubt is noted and not decided.
"""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

from ...errors import InputError, suggest
from ...formats import FORMATS
from .cells import (
    BLANKS,
    is_title,
    looks_like_number,
    may_be_grouped,
    number_in,
    split,
    without_comment,
    without_trailing_empties,
)
from .request import Request

MOST_CELLS = 10_000  # that are looked at in a line
_INTEGER = re.compile(r"[-+]?\d+")
_TWO_INTEGERS = re.compile(r"[-+]?\d+,(\d+)([eE][-+]?\d+)?")


class Line(NamedTuple):
    number: int
    text: str


class _Row(NamedTuple):
    line: Line
    cells: list[str]  # up to the last that is not empty


@dataclass(frozen=True)
class TableFormat:
    delimiter: str
    decimal: str
    first_line: int  # of values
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
    delimiter = keys.delimiter or _delimiter(plain, keys.decimal)
    rows = [_Row(line, without_trailing_empties(split(line.text, delimiter)[:MOST_CELLS])) for line in filled]
    # A table need not start in a sheet's first column, and lines may be indented with tabs.
    start = min((_first_filled(row.cells) for row in rows[len(rows) // 2 :] + rows[-2:-1]), default=0)
    headings = _headings(rows, start, keys.header)
    values = rows[len(headings) :]
    if not values:
        raise InputError("the file holds no numbers", request.file)
    start = min(_first_filled(row.cells) for row in values)
    titles = _titles(headings, values, request)
    if not titles and request.layout.is_struct:
        titles = _titles_in_comment(lines, values[0].line, delimiter)
    if titles and len(titles.cells) > 1:
        start = min(start, _first_filled(titles.cells))

    # Cells at the end of a line count only if some row or title fills them.
    widest = max(len(row.cells) for row in (*values, *filter(None, [titles])))
    width = min(widest, len(split(values[0].line.text, delimiter)))
    decimal = keys.decimal or _decimal(values, delimiter, width - start)
    has_index = keys.index if keys.index is not None else _has_index(titles, values, start, width)
    names = _aligned(titles, start, width, has_index, delimiter, request)
    columns = _columns(request, names, range(start + has_index, width))

    doubts = [_decimal_doubt(titles, values, request) if delimiter == "," else None]
    if keys.header is None and not headings:
        doubts.append(_title_doubt(values, start, request, is_csv=is_csv))
    if keys.header is None and len(headings) == 1 and width - start == 1:
        doubts.append(_caption_doubt(headings[0], request))
    if keys.index is None and keys.columns is None and not has_index and not request.layout.is_struct:
        doubts.append(_index_doubt(names, titles, values, start, width, request))
    numbers = [row.line.number for row in values]
    return TableFormat(
        delimiter=delimiter,
        decimal=decimal,
        first_line=numbers[0],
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


def _counts_from(first: int, cells: Sequence[str]) -> bool:
    return all(cell == str(number) for number, cell in enumerate(cells, first))


def _headings(rows: Sequence[_Row], start: int, header: bool | None) -> Sequence[_Row]:
    """The captions and titles above the values."""
    if header is not None:
        return rows[:1] if header else []
    last = rows[-1].cells if rows else []
    has_labels = any(map(is_title, last))
    for count, row in enumerate(rows):
        cells = [cell for cell in row.cells if cell]
        if not cells:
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
            and _first_filled(row.cells) == start + 1 == _first_filled(rows[count + 1].cells) + 1
            and _counts_from(0, row.cells[start + 1 :])
        )
        if are_numbered:
            return rows[: count + 1]
        if not (are_titles or is_caption):
            return rows[:count]
    return rows


def _starts_with_title(rows: Sequence[_Row], at: int) -> bool:
    return at < len(rows) and any(map(is_title, [cell for cell in rows[at].cells if cell][:1]))


def _titles(headings: Sequence[_Row], values: Sequence[_Row], request: Request) -> _Row | None:
    """A row of units may follow the titles, and a caption may come before them."""
    wanted = [leaf.path[0] for leaf in request.layout.leaves if leaf.path]
    wanted += [column for column in request.keys.columns or () if isinstance(column, str)]
    named = [row for row in headings if wanted and set(wanted) <= set(row.cells)]
    width = max(len(row.cells) for row in values)
    as_wide = [row for row in headings if len(row.cells) == width]
    return next(iter([*named, *as_wide, *headings[-1:]]), None)


def _titles_in_comment(lines: Sequence[Line], first_values: Line, delimiter: str) -> _Row | None:
    """As np.savetxt writes them."""
    comments = [line for line in lines if line.number < first_values.number and line.text.startswith("#")]
    if not comments:
        return None
    text = comments[-1].text.lstrip("# ")
    return _Row(comments[-1], split(text, delimiter if delimiter in text else BLANKS))


def _decimal(values: Sequence[_Row], delimiter: str, columns: int) -> str:
    """A comma, where the table has no points and its commas can be neither delimiters nor thousands separators."""
    cells = [cell for row in values for cell in row.cells if looks_like_number(cell)]
    is_delimited = delimiter == "," or (delimiter != BLANKS and columns > 1)
    has_decimal_comma = any("," in cell and not may_be_grouped(cell) for cell in cells)
    return "," if is_delimited and has_decimal_comma and not any("." in cell for cell in cells) else "."


def _column(values: Sequence[_Row], column: int) -> list[str]:
    return [row.cells[column] if column < len(row.cells) else "" for row in values]


def _has_index(titles: _Row | None, values: Sequence[_Row], start: int, width: int) -> bool:
    """Whether the first column holds the labels of the rows, as pandas and R write by default."""
    if width - start < 2:
        return False
    if titles and len(titles.cells) == width:
        if titles.cells[start] in ("", "Unnamed: 0"):
            return True
        if width < MOST_CELLS:
            return False
    # R's write.table has no title over the labels, and quotes them.
    are_quoted = all(row.line.text.startswith('"') and row.line.text.count('"') == 2 for row in values)
    return are_quoted and not any(re.fullmatch(r"[-+]?\d*[.,]\d.*", label) for label in _column(values, start))


def _aligned(
    titles: _Row | None, start: int, width: int, has_index: bool, delimiter: str, request: Request
) -> list[str]:
    """A title for each cell of a line, or none at all if the row above the values is a caption."""
    if titles is None:
        return []
    if len(titles.cells) == width:
        return titles.cells
    if len(titles.cells) == width - 1 and has_index:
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


def _has_fractions(cells: Sequence[str]) -> bool:
    return any(number_in(cell, ".") is not None and not _INTEGER.fullmatch(cell) for cell in cells)


def _decimal_doubt(titles: _Row | None, values: Sequence[_Row], request: Request) -> InputError | None:
    if request.keys.decimal or request.keys.delimiter or (titles and len(titles.cells) > 1):
        return None
    matches = [_TWO_INTEGERS.fullmatch(row.line.text.strip()) for row in values]
    seconds = [match[1] for match in matches if match]
    if len(seconds) < len(values):
        return None
    # Integers cannot have decimals, but they can have thousands.
    if all(leaf.base not in FORMATS for leaf in request.layout.leaves):
        has_leading_zero = any(len(second) > 1 and second.startswith("0") for second in seconds)
        if not has_leading_zero and any(len(second) != 3 for second in seconds):
            return None
    line = values[0].line
    cause = f'\'{line.text.strip()}\' may be one number or two; say decimal = "," for one, or decimal = "." for two'
    return InputError(cause, f"{request.file}:{line.number}")


def _title_doubt(values: Sequence[_Row], start: int, request: Request, *, is_csv: bool) -> InputError | None:
    """With index=False, pandas writes the columns' numbers over an array."""
    first, others = values[0].cells[start:], [cell for row in values[1:] for cell in row.cells]
    if not (first and others) or not _counts_from(0, first) or not (len(first) > 1 or is_csv or _has_fractions(others)):
        return None
    line = values[0].line
    cause = f"'{line.text.strip()[:40]}' may be values, or the titles that pandas gives an array's columns"
    return InputError(f"{cause}; say header = false or header = true", f"{request.file}:{line.number}")


def _caption_doubt(caption: _Row, request: Request) -> InputError | None:
    """Over a single column, "about 1.5" is as wide as the values."""
    words = caption.line.text.split()
    if len(words) != 2 or not _has_fractions(words[1:]):
        return None
    cause = f"'{' '.join(words)[:40]}' is not a number; if it is a caption, say header = true"
    return InputError(cause, f"{request.file}:{caption.line.number}")


def _index_doubt(
    names: Sequence[str], titles: _Row | None, values: Sequence[_Row], start: int, width: int, request: Request
) -> InputError | None:
    if names or width - start < 2 or len(values) < 2:
        return None
    labels, others = _column(values, start), [cell for row in values for cell in row.cells[start + 1 :]]
    lacks_one_title = titles is not None and len(titles.cells) == width - 1
    from_r = lacks_one_title and _counts_from(1, labels)
    from_pandas = _counts_from(0, labels) and (lacks_one_title or _has_fractions(others) or len(values) > 9)
    if not (from_r or from_pandas):
        return None
    cause = "the first column counts the rows, so it may be values, or the labels that pandas and R write"
    return InputError(f"{cause}; say index = false or index = true", f"{request.file}:{values[0].line.number}")
