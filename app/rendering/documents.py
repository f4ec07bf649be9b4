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

from .stored_results import Stored


def results(stored: Stored, ending: str) -> str:
    return as_text(stored.record, ending)


def variant_json(stored: Stored, key: str, is_guest: bool) -> bytes:
    document = variant_document(stored.measurement(key), stored.record.results.summary)
    return to_json(document | {"worker": None if is_guest else stored.worker(key)})


def view_json(stored: Stored) -> bytes:
    return to_json(pages.view_of(stored.record) | {"revision": stored.revision})


def front_json(stored: Stored) -> str:
    return Front.of(stored.record.results).model_dump_json(exclude_defaults=True)


def variant_html(stored: Stored, key: str, link: str | None, is_whole: bool) -> str:
    one, page = stored.measurement(key), f"/campaigns/{stored.id}/variants/{key}"

    def address(path: str, **query: str) -> str:
        return f"{path}?{urlencode(query | ({'link': link} if link else {}))}".rstrip("?")

    sources = export.sources if (export := stored.record.export_of(key)) else {}
    downloads = {
        pages.source_label(name, len(sources)): Download(
            pages.download_name(name, key), address(f"/api/v1{page}/source", file=name)
        )
        for name in sources
    }
    if sources:
        downloads["Export, with the host's header"] = Download("", address(f"/api/v1{page}/export"))
    if sources and is_whole and not link:
        downloads["Archive to reproduce it"] = Download(
            "", address(f"/api/v1/campaigns/{stored.id}/archive", variant=key)
        )
    return pages.variant_html(stored.record, one, downloads, None if is_whole else address(page))


def export_zip(stored: Stored, key: str) -> bytes:
    return zipped(exported_files(stored.record, stored.measurement(key)))


def archive(stored: Stored, key: str | None, path: Path) -> bytes:
    """It may hold gigabytes of inputs, so it goes to a file."""
    write_archive(path, stored.record, stored.measurement(key) if key else None)
    return b""
