"""Know a file that Halfweave saved, since only such a file may be saved over."""

import csv
import json
import re
import zipfile
from collections.abc import Callable
from pathlib import Path
from typing import Any, NamedTuple

from halfweave.campaign.files import SAVED_BY_HALFWEAVE
from halfweave.core.writing import check_replaceable

from .archive import is_archive_as_written

OUTPUTS = ".npz"  # the ending of what `halfweave run --save` writes

# The CSV of every release has started with these, and ended with one of those.
_FIRST_COLUMNS = ["id", "status", "metric", "error", "within_budget"]
_LAST_COLUMNS = ("device", "is_choice")
# What reading some other file as ours may raise.
_NOT_OURS = (ValueError, LookupError, TypeError, AttributeError, RecursionError, csv.Error, zipfile.BadZipFile)


def check_can_save(path: Path, ending: str) -> None:
    kind = _KINDS[ending]

    def is_ours(file: Path) -> bool:
        try:
            return kind.recognises(file)
        except _NOT_OURS:
            return False

    check_replaceable(path, is_ours, kind.name)


def _is_report(path: Path) -> bool:
    with path.open(encoding="utf-8", newline="") as file:
        head = file.read(4096)
    return head.startswith("<!doctype html>") and " · Halfweave</title>\n" in head


def _is_table_of_results(path: Path) -> bool:
    """A table with a column or a row of the user's is theirs."""
    with path.open(encoding="utf-8", newline="") as file:
        titles = next(csv.reader([file.readline(2**24)]))
        if titles[: len(_FIRST_COLUMNS)] != _FIRST_COLUMNS or titles[-1] not in _LAST_COLUMNS:
            return False
        return all(len(row) == len(titles) and re.fullmatch("[0-9a-f]+", row[0]) for row in csv.reader(file))


def _is_t4(path: Path) -> bool:
    return set(_json_object(path)["metadata"].keys()) == {"timeunit", "name", "device", "quality"}


def _is_results_document(path: Path) -> bool:
    return {"format", "sites", "space", "stopped", "variants"}.issubset(_json_object(path))


def _json_object(path: Path) -> Any:
    """A file that does not start as ours do is not read, since it may be huge."""
    with path.open(encoding="utf-8", newline="") as file:
        return json.loads("{" + file.read()) if file.read(1) == "{" else {}


def _is_file_of_outputs(path: Path) -> bool:
    with zipfile.ZipFile(path) as arrays:
        return arrays.comment == SAVED_BY_HALFWEAVE


class _FileKind(NamedTuple):
    name: str  # for messages
    recognises: Callable[[Path], bool]


_KINDS = {
    ".zip": _FileKind("an archive", is_archive_as_written),
    ".html": _FileKind("a report", _is_report),
    ".csv": _FileKind("a table of results", _is_table_of_results),
    ".t4.json": _FileKind("a T4 file", _is_t4),
    ".json": _FileKind("a results document", _is_results_document),
    OUTPUTS: _FileKind("a file of outputs", _is_file_of_outputs),
}
