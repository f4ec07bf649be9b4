"""What helper processes make of a campaign's results."""

from pathlib import Path
from urllib.parse import urlencode

from pydantic_core import to_json

from halfweave.export.archive import write_archive, zipped
from halfweave.export.bundle import exported_files
from halfweave.export.saving import as_text
from halfweave.report import pages
from halfweave.report.comparison import Front
from halfweave.report.pages import Download
from halfweave.results.results import variant_document

from .stored_results import StoredResults


def results(stored: StoredResults, ending: str) -> str:
    return as_text(stored.record, ending)


def variant_json(stored: StoredResults, key: str, is_guest: bool) -> bytes:
    document = variant_document(stored.measurement(key), stored.record.results.summary)
    return to_json(document | {"worker": None if is_guest else stored.worker(key)})


def view_json(stored: StoredResults) -> bytes:
    return to_json(pages.view_of(stored.record) | {"revision": stored.revision})


def front_json(stored: StoredResults) -> str:
    return Front.of(stored.record.results).model_dump_json(exclude_defaults=True)


def variant_html(stored: StoredResults, key: str, link: str | None, is_whole: bool) -> str:
    """Gives the variant's own page if `is_whole`, and otherwise its panel. `link` is a guest's secret."""
    measurement = stored.measurement(key)
    path = f"/campaigns/{stored.id}/variants/{key}"

    def address(path: str, **query: str) -> str:
        if link:
            query["link"] = link
        return f"{path}?{urlencode(query)}" if query else path

    export = stored.record.export_of(key)
    sources = export.sources if export else {}
    downloads = {}
    for name in sources:
        source = Download(pages.download_name(name, key), address(f"/api/v1{path}/source", file=name))
        downloads[pages.source_label(name, len(sources))] = source
    if sources:
        downloads["Export, with the host's header"] = Download("", address(f"/api/v1{path}/export"))
    if sources and is_whole and not link:
        archive_address = address(f"/api/v1/campaigns/{stored.id}/archive", variant=key)
        downloads["Archive to reproduce it"] = Download("", archive_address)
    return pages.variant_html(stored.record, measurement, downloads, None if is_whole else address(path))


def export_zip(stored: StoredResults, key: str) -> bytes:
    return zipped(exported_files(stored.record, stored.measurement(key)))


def archive(stored: StoredResults, key: str | None, path: Path) -> bytes:
    """It may hold gigabytes of inputs, so it goes to a file."""
    write_archive(path, stored.record, stored.measurement(key) if key else None)
    return b""
