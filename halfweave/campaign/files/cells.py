"""The cells of a table in text: how a line splits into them, and which are numbers."""

import csv
import math
import re
from collections.abc import Sequence
from contextlib import suppress
from functools import cache
from typing import NamedTuple

from halfweave.core.errors import InputError

BLANKS = " "  # as a delimiter: any run of spaces and tabs
MOST_CELLS = 10_000  # that are looked at in a line, to tell a table's format
# Such as #N/A and #DIV/0!, or #NV and #WERT! in German.
_SPREADSHEET_ERROR = re.compile(r"#(N/[AD]|NV\b|[A-ZÀ-Þ¡¿/0]+[!?])")
_MISSING = {"", "na", "n/a", "#n/a", "<na>", "null", "none"}
_TRUTH_VALUES = {"true": 1, "false": 0}
_NOT_FINITE = re.compile(r"[-+]?(nan(\(\w*\))?|inf|infinity)", re.IGNORECASE)
# With thousands separators.
_GROUPED = re.compile(r"[-+]?[1-9]\d{0,2}([ ,.'\u00a0\u202f\u2019\ufffd]\d{3})+([.,]\d+)?")
_BETWEEN_BLANKS = re.compile(r'"[^"]*"|[^ \t\r\n\x1a]+')
_INTEGER = re.compile(r"[-+]?\d+")


class Line(NamedTuple):
    number: int
    text: str


class Row(NamedTuple):
    line: Line
    cells: list[str]  # up to the last that is not empty


def column_of(rows: Sequence[Row], column: int) -> list[str]:
    return [row.cells[column] if column < len(row.cells) else "" for row in rows]


def first_filled(cells: Sequence[str]) -> int:
    return next((column for column, cell in enumerate(cells) if cell), len(cells))


def counts_from(first: int, cells: Sequence[str]) -> bool:
    return all(cell == str(number) for number, cell in enumerate(cells, first))


def has_fractions(cells: Sequence[str]) -> bool:
    return any(number_in(cell, ".") is not None and not _INTEGER.fullmatch(cell) for cell in cells)


def split(line: str, delimiter: str) -> list[str]:
    if delimiter == BLANKS:
        return [cell.strip('"') for cell in _BETWEEN_BLANKS.findall(line)]
    cells = line.split(delimiter)
    if '"' in line:
        with suppress(csv.Error):  # a cell that is too long for it is no number either way
            cells = next(csv.reader([line], delimiter=delimiter, skipinitialspace=True))
    return [cell.strip() for cell in cells]


def without_trailing_empties(cells: list[str], keep: int = 0) -> list[str]:
    end = len(cells)
    while end > keep and not cells[end - 1]:
        end -= 1
    return cells[:end]


def without_comment(line: str) -> str:
    """A spreadsheet's #N/A or #DIV/0! is no comment: dropping it would shift the data."""
    kept, mark, comment = line.partition("#")
    before = kept.rstrip()
    follows_a_value = kept[-1:].isspace() and not before.endswith((",", ";")) and comment[:1] in " \n"
    is_comment = (not before or follows_a_value) and not _SPREADSHEET_ERROR.match(mark + comment)
    return before if is_comment else line


@cache
def _number_pattern(decimal: str) -> re.Pattern[str]:
    # Fortran writes D for E, and no letter at all before an exponent of three digits.
    point = re.escape(decimal)
    return re.compile(rf"([-+]?(?:\d+{point}?\d*|{point}\d+))(?:[eEdD]([-+]?\d+)|(?<=\d)([-+]\d{{3}}))?", re.ASCII)


def number_in(cell: str, decimal: str) -> int | float | None:
    """The cell's value, or None if it is no number. An integer keeps all its digits."""
    cell = cell.replace("\u2212", "-")
    match = _number_pattern(decimal).fullmatch(cell)
    if not match:
        if _NOT_FINITE.fullmatch(cell):
            return float(cell.partition("(")[0])
        return _TRUTH_VALUES.get(cell.lower())
    digits, exponent, bare_exponent = match.groups()
    if bare_exponent and decimal not in digits:
        return None
    if decimal not in digits and not exponent and len(digits) <= 21:
        whole = int(digits)
        is_minus_zero = whole == 0 and digits.startswith("-")
        if -(2**63) <= whole < 2**64 and not is_minus_zero:
            return whole
    value = float(f"{digits.replace(decimal, '.')}e{exponent or bare_exponent or 0}")
    return value if math.isfinite(value) else None


def looks_like_number(cell: str) -> bool:
    """Whether it is a number with either decimal mark, or with thousands separators."""
    return number_in(cell, ".") is not None or number_in(cell, ",") is not None or may_be_grouped(cell)


def may_be_grouped(cell: str) -> bool:
    return bool(_GROUPED.fullmatch(cell))


def is_missing(cell: str) -> bool:
    return cell.lower() in _MISSING


def is_title(cell: str) -> bool:
    """What starts with a digit, such as 1.5x or $5, is more likely a damaged value."""
    if is_missing(cell) or _SPREADSHEET_ERROR.match(cell) or looks_like_number(cell):
        return False
    first = next(filter(str.isalnum, cell), None)
    # Titles in another encoding than UTF-8 can lose all their letters.
    return first.isalpha() if first else "\ufffd" in cell


def not_a_number(cell: str, decimal: str, place: str, advice: str = "") -> InputError:
    """The error for a cell. `advice` ends it, unless the cell itself shows what is wrong."""
    other = "," if decimal == "." else "."
    words = split(cell, BLANKS)
    if is_missing(cell):
        what = f"'{cell}' is not a number" if cell else "a cell is empty"
        return InputError(f"{what}; `missing = nan`, or another number, says what to put there{advice}", place)
    if number_in(cell, other) is not None:
        advice = f'; if "{other}" is its decimal mark, say decimal = "{other}"'
        if may_be_grouped(cell):
            advice += ", and if it separates thousands, save the file without that"
    elif may_be_grouped(cell):
        advice = "; save the file without thousands separators"
    elif set(cell) == {"*"} or "**" in cell:
        advice = "; Fortran writes stars for a number that is too wide for its format"
    elif len(words) > 1 and all(map(looks_like_number, words)):
        advice = '; if spaces separate the values, say delimiter = " "'
    return InputError(f"'{cell[:40]}' is not a number{advice}", place)
