"""Tell a table's captions, titles and row labels from its values."""

import re
from collections.abc import Sequence
from itertools import takewhile

from halfweave.core.errors import InputError

from .cells import BLANKS, MOST_CELLS, Line, Row, column_of, counts_from, first_filled, has_fractions, is_title, split
from .request import DataRequest

_UNTITLED = re.compile(r"(Unnamed: \d+(\.\d+)?)?")  # an empty title, or what pandas calls one


def headings_of(rows: Sequence[Row], start: int, header: bool | None) -> Sequence[Row]:
    """The captions and titles above the values."""
    if header is not None:
        return rows[:1] if header else []
    last = rows[-1].cells if rows else []
    has_labels = any(map(is_title, last))
    for position, row in enumerate(rows):
        cells = [cell for cell in row.cells if cell]
        following = rows[position + 1] if position + 1 < len(rows) else None
        is_label_without_values = (
            has_labels and position > 0 and len(cells) == 1 and 1 < len(rows[position - 1].cells) == len(last)
        )
        if not cells or is_label_without_values:
            return rows[:position]
        if following and _numbers_the_columns(row, following, start):
            return rows[: position + 1]
        # A row of units has "-" or "%" among its titles.
        words = [cell for cell in cells if any(map(str.isalnum, cell))] or cells
        are_titles = all(map(is_title, words))
        if not are_titles and (has_labels or not _is_caption(row, following, len(last))):
            return rows[:position]
    return rows


def _numbers_the_columns(row: Row, following: Row, start: int) -> bool:
    """What pandas writes for an array: no title over the index, and the columns' numbers."""
    indent = first_filled(row.cells)
    return indent > start and first_filled(following.cells) == start and counts_from(0, row.cells[indent:])


def _is_caption(row: Row, following: Row | None, width: int) -> bool:
    """Captions are like "Run 12" and "Size: 3 x 2". One as wide as the values may be a row with a typing error."""
    if not _starts_with_title(row):
        return False
    cells = [cell for cell in row.cells if cell]
    is_mostly_words = sum(map(is_title, cells)) > len(cells) / 2
    return len(row.cells) != width or is_mostly_words or (following is not None and _starts_with_title(following))


def _starts_with_title(row: Row) -> bool:
    first = next(filter(None, row.cells), None)
    return first is not None and is_title(first)


def title_row(headings: Sequence[Row], values: Sequence[Row], request: DataRequest) -> Row | None:
    """The heading that holds the titles. A row of units may follow it, and a caption may come before it."""
    wanted = [leaf.path[0] for leaf in request.layout.leaves if leaf.path]
    wanted += [column for column in request.keys.columns or () if isinstance(column, str)]
    named = [row for row in headings if wanted and set(wanted) <= set(row.cells)]
    width = max(len(row.cells) for row in values)
    as_wide = [row for row in headings if len(row.cells) == width]
    best_first = [*named, *as_wide, *headings[-1:]]
    return best_first[0] if best_first else None


def titles_in_comment(lines: Sequence[Line], first_values: Line, delimiter: str) -> Row | None:
    """The last comment above the values, where np.savetxt writes the titles."""
    comments = [line for line in lines if line.number < first_values.number and line.text.startswith("#")]
    if not comments:
        return None
    text = comments[-1].text.lstrip("# ")
    return Row(comments[-1], split(text, delimiter if delimiter in text else BLANKS))


def label_columns(titles: Row | None, values: Sequence[Row], start: int, width: int) -> int:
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
    only_labels_are_quoted = all(row.line.text.count('"') == 2 for row in values)
    return 1 if only_labels_are_quoted and not has_fractions(labels) else 0


def aligned_titles(
    titles: Row | None, start: int, width: int, labels: int, delimiter: str, request: DataRequest
) -> list[str]:
    """A title for each cell of a line, or none at all if the row above the values is a caption."""
    if titles is None:
        return []
    if len(titles.cells) == width:
        return titles.cells
    if len(titles.cells) == width - 1 and labels:
        return ["", *titles.cells]
    count = len(titles.cells) - first_filled(titles.cells)
    # Titles between blanks can have blanks of their own.
    if not request.layout.is_struct and (delimiter == BLANKS or (count == 1 and not request.keys.header)):
        return []
    advice = f"if this is a caption, say skip = {titles.line.number}"
    if count == width - start - 1:
        advice += ", and if the first column labels the rows, index = true"
    if delimiter == "," and count < width - start <= 2 * count:
        advice += '. If "," is the decimal mark, say decimal = ","'
    cause = f"this row has {count} titles, and the next has {width - start} values; {advice}"
    raise InputError(cause, request.place(titles.line.number))
