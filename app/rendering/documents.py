"""What helper processes make of a campaign's results."""

from dataclasses import replace
from pathlib import Path
from urllib.parse import urlencode

from pydantic_core import to_json

from halfweave.export.archive import write_archive, zipped
from halfweave.export.bundle import exported_files
from halfweave.export.saving import as_text
from halfweave.report import pages
from halfweave.report.comparison import Front
from halfweave.report.headline import Headline
from halfweave.report.pages import Download
from halfweave.results.measurement import Measurement
from halfweave.results.results import variant_document

from .stored_results import StoredResults


def results(stored: StoredResults, ending: str) -> str:
    return as_text(stored.record, ending)


def variant_json(stored: StoredResults, key: str, is_guest: bool) -> bytes:
    document = variant_document(stored.measurement(key), stored.record.results.summary)
    return to_json(document | {"worker": None if is_guest else stored.worker(key)})


def view_json(stored: StoredResults) -> bytes:
    def export_link(variant: Measurement, _budget: float | None) -> Download:
        return Download("", f"/api/v1/campaigns/{stored.id}/variants/{variant.key}/export", has_budget=True)

    return to_json(pages.view_of(stored.record, export_link) | {"revision": stored.revision})


def headline_json(stored: StoredResults) -> bytes:
    return to_json({"revision": stored.revision, "figures": Headline.of(stored.record.results)})


def front_json(stored: StoredResults) -> str:
    return Front.of(stored.record.results).model_dump_json(exclude_defaults=True)


def variant_html(stored: StoredResults, key: str, link: str | None, budget: float | None, is_whole: bool) -> str:
    """Gives the variant's own page if `is_whole`, and otherwise its panel. `link` is a guest's secret."""
    record, measurement = stored.record, stored.measurement(key)
    if is_whole:
        budget = record.results.budget_for(measurement, budget)
        record = replace(record, results=record.results.under_budget(budget))
    path = f"/campaigns/{stored.id}/variants/{key}"

    def address(path: str, **query: str | float | None) -> str:
        given = {name: value for name, value in {**query, "link": link}.items() if value is not None}
        return f"{path}?{urlencode(given)}" if given else path

    export = record.export_of(key)
    sources = export.sources if export else {}
    downloads = {}
    if sources:
        downloads["Download this export"] = Download("", address(f"/api/v1{path}/export", budget=budget), not is_whole)
    for name in sources:
        source = Download(pages.download_name(name, key), address(f"/api/v1{path}/source", file=name))
        downloads[pages.source_label(name, len(sources))] = source
    if sources and is_whole and not link:
        archive_address = address(f"/api/v1/campaigns/{stored.id}/archive", variant=key, budget=budget)
        downloads["Archive to reproduce it"] = Download("", archive_address)
    variant = record.results.history.latest[key]
    return pages.variant_html(record, variant, downloads, None if is_whole else address(path))


def export_zip(stored: StoredResults, key: str, budget: float | None) -> bytes:
    return zipped(exported_files(stored.record, stored.measurement(key), budget))


def archive(stored: StoredResults, key: str | None, budget: float | None, path: Path) -> bytes:
    """It may hold gigabytes of inputs, so it goes to a file."""
    write_archive(path, stored.record, stored.measurement(key) if key else None, budget)
    return b""
