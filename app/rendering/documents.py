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
from halfweave.report.headline import Headline, lead_of, own_pick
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
        return Download("", f"/api/v1{_page_of(stored, variant.key)}/export")

    view = pages.view_of(stored.record, export_link)
    # The first panel comes along. Asked for by itself, it could go to a helper that has yet to read the campaign.
    results = stored.record.results
    lead = lead_of(own_pick(results))
    first = results.chosen or (lead.variant if lead else results.original)
    panels = {first.key: panel_html(stored, first.key)} if first else {}
    return to_json(view | {"panels": panels, "revision": stored.revision})


def headline_json(stored: StoredResults) -> bytes:
    return to_json({"revision": stored.revision, "figures": Headline.of(stored.record.results)})


def front_json(stored: StoredResults) -> str:
    return Front.of(stored.record.results).model_dump_json(exclude_defaults=True)


def panel_html(stored: StoredResults, key: str) -> str:
    """It is the same for all readers. The page's script adds a guest's secret and the slider's budget to its links."""
    downloads = _downloads(stored, key)
    return pages.variant_html(stored.record, stored.measurement(key), downloads, _page_of(stored, key))


def variant_html(stored: StoredResults, key: str, link: str | None, budget: float | None) -> str:
    """The variant's own page. `link` is a guest's secret."""
    budget = stored.record.results.budget_for(stored.measurement(key), budget)
    results = stored.record.results.under_budget(budget)
    downloads = _downloads(stored, key, link, budget)
    if downloads and not link:
        address = _address(f"/api/v1/campaigns/{stored.id}/archive", variant=key, budget=budget)
        downloads["Archive to reproduce it"] = Download("", address)
    return pages.variant_html(replace(stored.record, results=results), results.history.latest[key], downloads)


def _page_of(stored: StoredResults, key: str) -> str:
    return f"/campaigns/{stored.id}/variants/{key}"


def _address(path: str, **query: str | float | None) -> str:
    given = {name: value for name, value in query.items() if value is not None}
    return f"{path}?{urlencode(given)}" if given else path


def _downloads(
    stored: StoredResults, key: str, link: str | None = None, budget: float | None = None
) -> dict[str, Download]:
    export = stored.record.export_of(key)
    if not (export and export.sources):
        return {}
    route = f"/api/v1{_page_of(stored, key)}"
    downloads = {"Download this export": Download("", _address(f"{route}/export", link=link, budget=budget))}
    for name in export.sources:
        source = Download(pages.download_name(name, key), _address(f"{route}/source", file=name, link=link))
        downloads[pages.source_label(name, len(export.sources))] = source
    return downloads


def export_zip(stored: StoredResults, key: str, budget: float | None) -> bytes:
    return zipped(exported_files(stored.record, stored.measurement(key), budget))


def archive(stored: StoredResults, key: str | None, budget: float | None, path: Path) -> bytes:
    """It may hold gigabytes of inputs, so it goes to a file."""
    write_archive(path, stored.record, stored.measurement(key) if key else None, budget)
    return b""
