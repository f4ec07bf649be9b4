"""Write a campaign's results in the form that a file's name asks for."""

import json
from pathlib import Path

from .archive import write_archive
from .errors import InputError
from .record import Record
from .report.tables import as_csv, as_t4, results_document

_ENDINGS = (".zip", ".html", ".csv", ".t4.json", ".json")


def ending_of(path: Path) -> str:
    for ending in _ENDINGS:
        if path.name.lower().endswith(ending):
            return ending
    raise InputError(f"its ending says what to write, so it has to be one of {', '.join(_ENDINGS)}", str(path))


def save(record: Record, path: Path, ending: str | None = None) -> None:
    ending = ending or ending_of(path)
    try:
        if ending == ".zip":
            write_archive(path, record)
        else:
            path.write_bytes(as_text(record, ending).encode(errors="replace"))
    except OSError as error:
        raise InputError(f"it cannot be written: {error.strerror}", str(path)) from None


def as_text(record: Record, ending: str) -> str:
    if ending == ".html":
        from .report.pages import report_html  # Jinja is slow to load

        return report_html(record)
    if ending == ".csv":
        return as_csv(record.results)
    document = results_document(record.results) if ending == ".json" else as_t4(record.results)
    return json.dumps(document, allow_nan=False, separators=(",", ":"))
