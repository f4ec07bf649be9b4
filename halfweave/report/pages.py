"""The parts of a campaign's page, and the report that holds them all in one file."""

import base64
from collections.abc import Mapping
from functools import cache
from importlib import resources, util
from pathlib import Path, PurePosixPath
from typing import Any

from jinja2 import BaseLoader, ChoiceLoader, Environment, PackageLoader, StrictUndefined
from markupsafe import Markup

from ..measurement import Measurement
from ..results import Results
from . import findings, wording
from .figures import energy_figure, speedup_figure
from .sources import Texts, diff_html

_EMBEDDED_BYTES = 8 * 2**20  # of sources in a report, beyond those of the fronts
_LISTED = 300


def environment(*loaders: BaseLoader) -> Environment:
    loader = ChoiceLoader([*loaders, PackageLoader(__package__)])
    templates = Environment(
        loader=loader, autoescape=True, undefined=StrictUndefined, trim_blocks=True, lstrip_blocks=True
    )
    templates.globals |= {"wording": wording, "findings": findings}
    return templates


_templates = cache(environment)


def _render(template: str, **values: Any) -> str:
    return _templates().get_template(template).render(**values)


def plotly_script() -> Path:
    package = util.find_spec("plotly")
    assert package is not None and package.origin is not None
    return Path(package.origin).parent / "package_data" / "plotly.min.js"


def view_of(results: Results) -> dict[str, Any]:
    """What the page's script needs to draw a campaign as it stands."""
    history = results.history
    reported = {one.key: one for one in history.reported}
    others = sorted((one for key, one in history.latest.items() if key not in reported), key=lambda one: -one.gain)
    front = sorted(reported.values(), key=history.loss)
    return {
        "summary": _render("summary.html", results=results),
        "tables": _render("tables.html", results=results, front=front, others=others, most=_LISTED),
        "figures": {"speedup": speedup_figure(results), "energy": energy_figure(results)},
        "noEnergy": wording.no_energy(results),
        "best": history.best and history.best.key,
    }


def download_name(source: str, key: str) -> str:
    return f"{PurePosixPath(source).stem}-{key}.cl"


def variant_html(results: Results, one: Measurement, original: Texts, sources: Texts, links: Mapping[str, str]) -> str:
    """`links` has the address of each source file."""
    downloads = {download_name(name, one.key): address for name, address in links.items()}
    diff = diff_html(original, sources) if sources else None
    return _render("variant.html", results=results, one=one, diff=diff, downloads=downloads)


def report_html(results: Results, sources: Mapping[str, Texts]) -> str:
    """`sources` are by variant. The page needs no server and no network."""
    history = results.history
    needed = {one.key for one in history.reported}
    variants, room = {}, _EMBEDDED_BYTES
    for key, one in history.latest.items():
        room -= sum(map(len, sources[key].values()))
        texts = sources[key] if key in needed or room > 0 else {}
        links = {name: f"data:text/plain;base64,{base64.b64encode(text).decode()}" for name, text in texts.items()}
        variants[key] = variant_html(results, one, sources[history.original_id], texts, links)
    static = resources.files(__package__) / "static"
    return _render(
        "report.html",
        results=results,
        data={"view": view_of(results), "variants": variants},
        style=Markup((static / "halfweave.css").read_text("utf-8")),
        script=Markup((static / "results.js").read_text("utf-8")),
        plotly=Markup(plotly_script().read_text("utf-8")),
    )
