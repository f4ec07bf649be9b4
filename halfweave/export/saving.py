"""Write a campaign's results in the form that a file's name asks for, and know such a file again."""

import csv
import json
import re
import shutil
import zipfile
from collections.abc import Iterable
from contextlib import suppress
from functools import partial
from pathlib import Path

from halfweave.campaign.files import SAVED_BY_HALFWEAVE
from halfweave.core.errors import InputError
from halfweave.core.writing import check_replaceable, replacing
from halfweave.report.tables import as_csv, as_t4, results_document
from halfweave.results.record import CampaignRecord

from .archive import is_archive_as_written, write_archive

_ENDINGS = (".zip", ".html", ".csv", ".t4.json", ".json")
OUTPUTS = ".npz"
_WHAT = {
    ".zip": "an archive",
    ".html": "a report",
    ".csv": "a table of results",
    ".t4.json": "a T4 file",
    ".json": "a results document",
    OUTPUTS: "a file of outputs",
}
# Those that every release has written, apart from the sites' and the parameters'.
_FIRST_COLUMNS = ["id", "status", "metric", "error", "within_budget"]
_LAST_COLUMNS = ("device", "is_candidate")


def ending_of(path: Path) -> str:
    for ending in _ENDINGS:
        if path.name.lower().endswith(ending):
            return ending
    raise InputError(f"its ending says what to write, so it has to be one of {', '.join(_ENDINGS)}", str(path))


def check_can_save(path: Path, ending: str) -> None:
    check_replaceable(path, partial(_is_ours, ending=ending), _WHAT[ending])


def save(record: CampaignRecord, path: Path, ending: str | None = None) -> None:
    ending = ending or ending_of(path)
    check_can_save(path, ending)
    with replacing(path) as draft:
        if ending == ".zip":
            write_archive(draft, record)
        else:
            draft.write_bytes(as_text(record, ending).encode(errors="replace"))


def save_outputs(arrays: Path, path: Path) -> None:
    """`arrays` is the file that the runner wrote."""
    check_can_save(path, OUTPUTS)
    with replacing(path) as draft, arrays.open("rb") as source, draft.open("wb") as target:
        shutil.copyfileobj(source, target)


def as_text(record: CampaignRecord, ending: str) -> str:
    if ending == ".html":
        from halfweave.report.pages import report_html  # Jinja is slow to load

        return report_html(record)
    if ending == ".csv":
        return as_csv(record.results)
    document = results_document(record.results) if ending == ".json" else as_t4(record.results)
    return json.dumps(document, allow_nan=False, separators=(",", ":"))


def _is_ours(path: Path, ending: str) -> bool:
    with suppress(ValueError, LookupError, TypeError, AttributeError, RecursionError, csv.Error, zipfile.BadZipFile):
        if ending == ".zip":
            return is_archive_as_written(path)
        if ending == OUTPUTS:
            with zipfile.ZipFile(path) as arrays:
                return arrays.comment == SAVED_BY_HALFWEAVE
        with path.open(encoding="utf-8", newline="") as file:
            if ending == ".html":
                head = file.read(4096)
                return head.startswith("<!doctype html>") and " · Halfweave</title>\n" in head
            if ending == ".csv":
                return _is_table_of_results(file.readline(2**24), csv.reader(file))
            if file.read(1) == "{":
                document = json.loads("{" + file.read())
                if ending == ".t4.json":
                    return bool(document["metadata"].keys() == {"timeunit", "name", "device", "quality"})
                return {"format", "sites", "space", "stopped", "variants"}.issubset(document)
    return False


def _is_table_of_results(first_line: str, rows: Iterable[list[str]]) -> bool:
    """One with a column or a row of the user's is theirs."""
    titles = next(csv.reader([first_line]))
    if titles[: len(_FIRST_COLUMNS)] != _FIRST_COLUMNS or titles[-1] not in _LAST_COLUMNS:
        return False
    return all(len(row) == len(titles) and re.fullmatch("[0-9a-f]+", row[0]) for row in rows)
