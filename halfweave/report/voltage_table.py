"""Read an administrator's table of a device's power and fault rate at several voltages, as a spreadsheet saves it."""

import csv
import difflib
import io
from collections.abc import Sequence
from itertools import zip_longest
from pathlib import Path

from pydantic import Field, ValidationError

from halfweave.campaign.load import explained
from halfweave.core.errors import InputError, suggest
from halfweave.core.folder import Folder
from halfweave.core.frozen import Frozen

_MOST_BYTES = 2**20


class VoltageRow(Frozen):
    volts: float = Field(gt=0)
    watts: float = Field(gt=0)
    faults_per_second: float = Field(ge=0)
    speed: float = Field(default=1, gt=0)  # over that at which the campaign ran
    spoiling_share: float = Field(default=0, ge=0, le=1)  # of faults that spoil many elements, and cost a repeat

    @property
    def name(self) -> str:
        if self.speed == 1:
            return f"{self.volts:g} V"
        return f"{self.volts:g} V at {self.speed:g} times the speed"


def read_voltage_table(path: Path) -> list[VoltageRow]:
    lines = Folder(Path()).read_text(str(path), _MOST_BYTES).splitlines()
    start = _index_of_titles(lines, path)
    delimiter = max(",;\t", key=lines[start].count)
    titles, *records = csv.reader(io.StringIO("\n".join(lines[start:])), delimiter=delimiter)
    columns = _column_names(titles, f"{path}:{start + 1}")
    rows = []
    for number, record in enumerate(records, start + 2):
        cells = [cell.strip() for cell in record]
        if any(cells):
            rows.append(_row(columns, cells, f"{path}:{number}"))
    if not rows:
        raise InputError("it has no rows", str(path))
    return rows


def _index_of_titles(lines: Sequence[str], path: Path) -> int:
    for index, line in enumerate(lines):
        if "volts" in line.lower() and "watts" in line.lower():
            return index
    raise InputError("no line has the column names volts, watts and faults_per_second", str(path))


def _column_names(titles: Sequence[str], place: str) -> list[str]:
    names = [title.strip().lower().replace(" ", "_") for title in titles]
    known = VoltageRow.model_fields
    for name in filter(None, names):
        if names.count(name) > 1:
            raise InputError(f"the column '{name}' stands twice", place)
        # Other columns are passed over, but a misspelt optional one must not be.
        if name not in known and difflib.get_close_matches(name, known):
            raise InputError(f"unknown column '{name}'; {suggest(name, known)}", place)
    return names


def _row(columns: Sequence[str], cells: Sequence[str], place: str) -> VoltageRow:
    given = {column: cell for column, cell in zip_longest(columns, cells) if cell}
    if not all(given.keys()):
        raise InputError("it has more values than there are columns; write decimals with a point", place)
    try:
        return VoltageRow.model_validate(given)
    except ValidationError as error:
        raise explained(error, place) from None
