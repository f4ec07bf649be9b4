"""The parts of a campaign's page, and the report that holds them all in one file."""

import base64
from collections.abc import Callable, Mapping
from functools import cache
from importlib import resources, util
from pathlib import Path, PurePosixPath
from typing import Any, NamedTuple

from jinja2 import BaseLoader, ChoiceLoader, Environment, PackageLoader, StrictUndefined
from markupsafe import Markup

from halfweave.core.formats import FLOAT
from halfweave.languages.registry import language_of
from halfweave.results.measurement import Measurement
from halfweave.results.record import CampaignRecord
from halfweave.results.rule import Assessment
from halfweave.transforms.sums.transformation import PRIVATE_SUM

from . import (
    accuracy,
    annotations,
    details,
    duration,
    findings,
    fitted,
    growth,
    headline,
    limits,
    profiles,
    proof,
    tags,
    wording,
)
from .coverage import Coverage
from .histograms import MOST_BUFFERS, histograms
from .leading import remarks
from .listing import listing
from .sources import changes_in
from .view import view_data

_EMBEDDED_BYTES = 8 * 2**20  # of variants in a report, beyond those that it points to
# Each comes after those that it imports.
_SCRIPTS = ("plot.js", "words.js", "budget.js", "slider.js", "fronts.js", "table.js", "results.js")


class Download(NamedTuple):
    name: str
    address: str


# Each takes a variant and the budget that picks it, which is None for the campaign's own.
ExportLink = Callable[[Measurement, float | None], Download]
ExportZip = Callable[[Measurement, float | None], bytes]


def environment(*loaders: BaseLoader) -> Environment:
    """The report's templates, after those that `loaders` find."""
    loader = ChoiceLoader([*loaders, PackageLoader(__package__)])
    templates = Environment(
        loader=loader, autoescape=True, undefined=StrictUndefined, trim_blocks=True, lstrip_blocks=True
    )
    templates.globals |= {
        "wording": wording,
        "findings": findings,
        "accuracy": accuracy,
        "annotations": annotations,
        "proof": proof,
        "tags": tags,
        "details": details,
        "duration": duration,
        "fitted": fitted,
        "growth": growth,
        "headline": headline,
        "histograms": histograms,
        "MOST_BUFFERS": MOST_BUFFERS,
        "limits": limits,
        "profiles": profiles,
        "listing": listing,
        "Coverage": Coverage,
        "FLOAT": FLOAT,
        "PRIVATE_SUM": PRIVATE_SUM,
    }
    return templates


_templates = cache(environment)


def _render(template: str, **values: Any) -> str:
    return _templates().get_template(template).render(**values)


def plotly_script() -> Path:
    package = util.find_spec("plotly")
    assert package is not None and package.origin is not None
    return Path(package.origin).parent / "package_data" / "plotly.min.js"


def view_of(record: CampaignRecord, export_link: ExportLink) -> dict[str, Any]:
    """What the page's script needs to draw a campaign as it stands, under any budget."""
    results = record.results

    def headline_html(lead: headline.Lead, assessment: Assessment, budget: float | None) -> str:
        has_export = lead.role != "candidate" and lead.variant.status == "ok"
        return _render(
            "headline.html",
            results=results,
            lead=lead,
            assessment=assessment,
            remarks=remarks(results, lead, is_own_budget=budget is None),
            export=export_link(lead.variant, budget) if has_export else None,
        )

    return {
        **view_data(results, headline_html),
        "facts": _render("facts.html", results=results),
        "kernels": _render("kernels.html", results=results).strip(),
        "limits": _render("limits.html", results=results).strip(),
        "why": _render("why.html", results=results, texts=record.kernel_texts),
    }


def download_name(source: str, key: str) -> str:
    return f"{PurePosixPath(source).stem}-{key}{language_of(source).suffix}"


def variant_html(
    record: CampaignRecord, variant: Measurement, downloads: Mapping[str, Download], page: str | None = None
) -> str:
    """`downloads` are by their labels. Given the address of the variant's own `page`, this is only the first half."""
    export, original = record.export_of(variant.key), record.export_of(record.results.history.original_id)
    changes = None
    if export and original:
        authors_files = {name: text for name, text in export.texts.items() if name in original.texts}
        changes = changes_in(original.texts, authors_files)
    return _render(
        "variant.html",
        results=record.results,
        variant=variant,
        export=export,
        changes=changes,
        downloads=downloads,
        page=page,
        command=record.command(variant),
    )


def source_label(name: str, count: int) -> str:
    return f"Download {'the kernel' if count == 1 else name}"


def report_html(record: CampaignRecord, export_zip: ExportZip) -> str:
    """One page that needs no server and no network. It holds the export of each variant that the slider can pick."""

    def export_link(variant: Measurement, budget: float | None) -> Download:
        return Download(f"{variant.key}-export.zip", _data_address("application/zip", export_zip(variant, budget)))

    return _render(
        "report.html",
        results=record.results,
        data={"view": view_of(record, export_link), "variants": _embedded_variants(record)},
        style=Markup(_static_text("halfweave.css")),
        script=Markup(_joined_scripts()),
        plotly=Markup(plotly_script().read_text("utf-8")),
    )


def _embedded_variants(record: CampaignRecord) -> dict[str, str]:
    """Variants' HTML by id: all that the report points to, and then as many others as there is room for."""
    results, history = record.results, record.results.history
    picked = [variant for pick in history.picks for variant in (pick.best, pick.candidate, pick.smallest) if variant]
    needed = {variant.key for variant in (*history.reported, *picked, results.chosen) if variant}
    with_one_site_changed = [
        effect.alone.key
        for site in results.sensitivities
        for effect in site.effects.values()
        if effect.alone and not effect.alone.is_screened
    ]
    embedded = {}
    room = _EMBEDDED_BYTES
    for key in dict.fromkeys([*needed, *with_one_site_changed, *history.latest]):
        if key in needed or room > 0:
            embedded[key] = variant_html(record, history.latest[key], _embedded_downloads(record, key))
            room -= len(embedded[key])
    return embedded


def _embedded_downloads(record: CampaignRecord, key: str) -> dict[str, Download]:
    export = record.export_of(key)
    texts = export.texts if export else {}
    downloads = {}
    for name, text in texts.items():
        address = _data_address("text/plain", text)
        downloads[source_label(name, len(texts))] = Download(download_name(name, key), address)
    return downloads


def _data_address(media_type: str, content: bytes) -> str:
    return f"data:{media_type};base64,{base64.b64encode(content).decode()}"


def _joined_scripts() -> str:
    """One script in place of the modules, which a browser does not load from files."""
    lines = (line for name in _SCRIPTS for line in _static_text(name).splitlines())
    return "\n".join(line for line in lines if not line.startswith("import "))


def _static_text(name: str) -> str:
    return (resources.files(__package__) / "static" / name).read_text("utf-8")
