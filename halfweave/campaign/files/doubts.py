"""Find tables that have two common readings with different numbers. A doubt is the error that asks for a key."""

import re
from collections.abc import Sequence

from halfweave.core.errors import InputError
from halfweave.core.formats import FORMATS

from .cells import Row, column_of, counts_from, has_fractions
from .request import DataRequest

_TWO_INTEGERS = re.compile(r"[-+]?\d+,(\d+)([eE][-+]?\d+)?")


class Doubts:
    """Holds doubts back until the values are counted, since a shape that fits says that the plain reading was meant."""

    def __init__(self, request: DataRequest) -> None:
        self._numbers = request.numbers
        self._first: InputError | None = None

    def add(self, doubt: InputError) -> None:
        if self._numbers is None:
            raise doubt
        if self._first is None:
            self._first = doubt

    def settle(self, count: int) -> None:
        if self._first is not None and count != self._numbers:
            raise self._first


def decimal_doubt(titles: Row | None, values: Sequence[Row], request: DataRequest) -> InputError | None:
    """Lines such as "1,5" may have a decimal comma or a delimiter."""
    if request.keys.stated_decimal or request.keys.delimiter or (titles and len(titles.cells) > 1):
        return None
    matches = [_TWO_INTEGERS.fullmatch(row.line.text.strip()) for row in values]
    after_commas = [match[1] for match in matches if match]
    if len(after_commas) < len(values):
        return None
    # Integers cannot have decimals, but they can have thousands.
    if all(leaf.base not in FORMATS for leaf in request.layout.leaves):
        has_leading_zero = any(len(digits) > 1 and digits.startswith("0") for digits in after_commas)
        if not has_leading_zero and any(len(digits) != 3 for digits in after_commas):
            return None
    line = values[0].line
    cause = f'\'{line.text.strip()}\' may be one number or two; say decimal = "," for one, or decimal = "." for two'
    return InputError(cause, request.place(line.number))


def title_doubt(values: Sequence[Row], start: int, request: DataRequest, *, is_csv: bool) -> InputError | None:
    """With index=False, pandas writes the columns' numbers over an array."""
    first = values[0].cells[start:]
    others = [cell for row in values[1:] for cell in row.cells]
    line = values[0].line
    if len(first) > 1 and not first[0] and others and all(column_of(values[1:], start)):
        cause = "a cell is empty; say header = true if this row holds titles, or else header = false and `missing`"
        return InputError(cause, request.place(line.number))
    if not (first and others and counts_from(0, first)):
        return None
    if len(first) == 1 and not is_csv and not has_fractions(others):  # a column of integers often starts with 0
        return None
    cause = f"'{line.text.strip()[:40]}' may be values, or the titles that pandas gives an array's columns"
    return InputError(f"{cause}; say header = false or header = true", request.place(line.number))


def caption_doubt(caption: Row, request: DataRequest) -> InputError | None:
    """Over a single column, "about 1.5" is as wide as the values."""
    words = caption.line.text.split()
    if len(words) != 2 or not has_fractions(words[1:]):
        return None
    cause = f"'{' '.join(words)[:40]}' is not a number; if it is a caption, say header = true"
    return InputError(cause, request.place(caption.line.number))


def index_doubt(
    names: Sequence[str], titles: Row | None, values: Sequence[Row], start: int, width: int, request: DataRequest
) -> InputError | None:
    """A first column of rising integers may be the rows' labels."""
    if names or width - start < 2:
        return None
    labels = column_of(values, start)
    others = [cell for row in values for cell in row.cells[start + 1 :]]
    lacks_one_title = titles is not None and len(titles.cells) == width - 1
    from_r = lacks_one_title and all(map(str.isdigit, labels)) and (width > 2 or counts_from(1, labels))
    from_pandas = (
        len(values) > 1 and counts_from(0, labels) and (lacks_one_title or has_fractions(others) or len(values) > 9)
    )
    if not (from_r or from_pandas):
        return None
    cause = "the first column may be values, or the labels that pandas and R write"
    return InputError(f"{cause}; say index = false or index = true", request.place(values[0].line.number))
