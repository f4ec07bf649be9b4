"""Write a campaign's results in the form that a file's name asks for."""

import json
import shutil
from pathlib import Path

from halfweave.core.errors import InputError
from halfweave.core.writing import replacing
from halfweave.report.tables import as_csv, as_t4, results_document
from halfweave.results.record import CampaignRecord

from .archive import write_archive, zipped
from .bundle import exported_files
from .replaceable import OUTPUTS, check_can_save

_RESULT_ENDINGS = (".zip", ".html", ".csv", ".t4.json", ".json")  # each before any that it ends in


def ending_of(path: Path) -> str:
    for ending in _RESULT_ENDINGS:
        if path.name.lower().endswith(ending):
            return ending
    raise InputError(f"its ending says what to write, so it has to be one of {', '.join(_RESULT_ENDINGS)}", str(path))


def save(record: CampaignRecord, path: Path, ending: str | None = None) -> None:
    ending = ending or ending_of(path)
    check_can_save(path, ending)
    with replacing(path) as draft:
        if ending == ".zip":
            write_archive(draft, record)
        else:
            draft.write_bytes(as_text(record, ending).encode(errors="replace"))


def save_outputs(arrays: Path, path: Path) -> None:
    """Copy `arrays`, the file of outputs that the runner wrote."""
    check_can_save(path, OUTPUTS)
    with replacing(path) as draft, arrays.open("rb") as source, draft.open("wb") as target:
        shutil.copyfileobj(source, target)


def as_text(record: CampaignRecord, ending: str) -> str:
    if ending == ".html":
        from halfweave.report.pages import report_html  # Jinja is slow to load

        return report_html(record, lambda variant, budget: zipped(exported_files(record, variant, budget)))
    if ending == ".csv":
        return as_csv(record.results)
    document = results_document(record.results) if ending == ".json" else as_t4(record.results)
    return json.dumps(document, allow_nan=False, separators=(",", ":"))
