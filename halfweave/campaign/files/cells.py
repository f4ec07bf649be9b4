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
# Such as #N/A and #DIV/0!, or #NV and #WERT! in German.
_SPREADSHEET_ERROR = re.compile(r"#(N/[AD]|NV\b|[A-ZÀ-Þ¡¿/0]+[!?])")
_MISSING = {"", "na", "n/a", "#n/a", "<na>", "null", "none"}
_TRUTH_VALUES = {"true": 1, "false": 0}
_NOT_FINITE = re.compile(r"[-+]?(nan(\(\w*\))?|inf|infinity)", re.IGNORECASE)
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
    ends_a_value = not kept.strip() or (kept[-1].isspace() and kept.rstrip()[-1] not in ",;" and comment[:1] in " \n")
    return kept.rstrip() if ends_a_value and not _SPREADSHEET_ERROR.match(mark + comment) else line


@cache
def _number_pattern(decimal: str) -> re.Pattern[str]:
    # Fortran writes D for E, and no letter at all before an exponent of three digits.
    point = re.escape(decimal)
    return re.compile(rf"([-+]?(?:\d+{point}?\d*|{point}\d+))(?:[eEdD]([-+]?\d+)|(?<=\d)([-+]\d{{3}}))?", re.ASCII)


def number_in(cell: str, decimal: str) -> int | float | None:
    cell = cell.replace("\u2212", "-")
    if not (match := _number_pattern(decimal).fullmatch(cell)):
        return float(cell.partition("(")[0]) if _NOT_FINITE.fullmatch(cell) else _TRUTH_VALUES.get(cell.lower())
    digits, exponent, bare_exponent = match.groups()
    if bare_exponent and decimal not in digits:
        return None
    if decimal not in digits and not exponent and len(digits) <= 21:
        whole = int(digits)
        if -(2**63) <= whole < 2**64 and (whole or not digits.startswith("-")):
            return whole
    value = float(f"{digits.replace(decimal, '.')}e{exponent or bare_exponent or 0}")
    return value if math.isfinite(value) else None


def looks_like_number(cell: str) -> bool:
    """With either decimal mark, or with thousands separators."""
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
    other = "," if decimal == "." else "."
    if is_missing(cell):
        what = f"'{cell}' is not a number" if cell else "a cell is empty"
        return InputError(f"{what}; `missing = nan`, or another number, says what to put there{advice}", place)
    if number_in(cell, other) is not None:
        advice = f'; if "{other}" is its decimal mark, say decimal = "{other}"'
        advice += ", and if it separates thousands, save the file without that" if may_be_grouped(cell) else ""
    elif may_be_grouped(cell):
        advice = "; save the file without thousands separators"
    elif set(cell) == {"*"} or "**" in cell:
        advice = "; Fortran writes stars for a number that is too wide for its format"
    elif len(parts := split(cell, BLANKS)) > 1 and all(map(looks_like_number, parts)):
        advice = '; if spaces separate the values, say delimiter = " "'
    return InputError(f"'{cell[:40]}' is not a number{advice}", place)
