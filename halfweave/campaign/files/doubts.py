"""Tables that have two common readings with different numbers. Each gives the message that asks for a key."""

import re
from collections.abc import Sequence

from halfweave.core.errors import InputError
from halfweave.core.formats import FORMATS

from .cells import Row, column_of, counts_from, has_fractions
from .request import Request

_TWO_INTEGERS = re.compile(r"[-+]?\d+,(\d+)([eE][-+]?\d+)?")


def decimal_doubt(titles: Row | None, values: Sequence[Row], request: Request) -> InputError | None:
    if request.keys.stated_decimal or request.keys.delimiter or (titles and len(titles.cells) > 1):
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


def title_doubt(values: Sequence[Row], start: int, request: Request, *, is_csv: bool) -> InputError | None:
    """With index=False, pandas writes the columns' numbers over an array."""
    first, others = values[0].cells[start:], [cell for row in values[1:] for cell in row.cells]
    line = values[0].line
    if len(first) > 1 and not first[0] and others and all(column_of(values[1:], start)):
        cause = "a cell is empty; say header = true if this row holds titles, or else header = false and `missing`"
        return InputError(cause, f"{request.file}:{line.number}")
    if not (first and others) or not counts_from(0, first) or not (len(first) > 1 or is_csv or has_fractions(others)):
        return None
    cause = f"'{line.text.strip()[:40]}' may be values, or the titles that pandas gives an array's columns"
    return InputError(f"{cause}; say header = false or header = true", f"{request.file}:{line.number}")


def caption_doubt(caption: Row, request: Request) -> InputError | None:
    """Over a single column, "about 1.5" is as wide as the values."""
    words = caption.line.text.split()
    if len(words) != 2 or not has_fractions(words[1:]):
        return None
    cause = f"'{' '.join(words)[:40]}' is not a number; if it is a caption, say header = true"
    return InputError(cause, f"{request.file}:{caption.line.number}")


def index_doubt(
    names: Sequence[str], titles: Row | None, values: Sequence[Row], start: int, width: int, request: Request
) -> InputError | None:
    if names or width - start < 2:
        return None
    labels, others = column_of(values, start), [cell for row in values for cell in row.cells[start + 1 :]]
    lacks_one_title = titles is not None and len(titles.cells) == width - 1
    from_r = lacks_one_title and all(map(str.isdigit, labels)) and (width > 2 or counts_from(1, labels))
    from_pandas = (
        len(values) > 1 and counts_from(0, labels) and (lacks_one_title or has_fractions(others) or len(values) > 9)
    )
    if not (from_r or from_pandas):
        return None
    cause = "the first column may be values, or the labels that pandas and R write"
    return InputError(f"{cause}; say index = false or index = true", f"{request.file}:{values[0].line.number}")
