"""The parts of a campaign's page, and the report that holds them all in one file."""

import base64
from collections.abc import Mapping
from functools import cache
from importlib import resources, util
from pathlib import Path, PurePosixPath
from typing import Any, NamedTuple

from jinja2 import BaseLoader, ChoiceLoader, Environment, PackageLoader, StrictUndefined
from markupsafe import Markup

from halfweave.results.history import Pick
from halfweave.results.measurement import Measurement
from halfweave.results.record import CampaignRecord
from halfweave.results.results import Results
from halfweave.transforms.sums.transformation import PRIVATE_SUM

from . import details, findings, limits, profiles, standing, wording
from .coverage import Coverage
from .figures import energy_figure, error_axis, speedup_figure
from .listing import listing
from .sources import diff_html
from .verdict import verdict, verdict_under

_EMBEDDED_BYTES = 8 * 2**20  # of variants in a report, beyond those that it points to
_SCRIPTS = ("plot.js", "words.js", "fronts.js", "table.js", "results.js")  # each after those that it imports


class Download(NamedTuple):
    name: str
    address: str


def environment(*loaders: BaseLoader) -> Environment:
    loader = ChoiceLoader([*loaders, PackageLoader(__package__)])
    templates = Environment(
        loader=loader, autoescape=True, undefined=StrictUndefined, trim_blocks=True, lstrip_blocks=True
    )
    templates.globals |= {
        "wording": wording,
        "findings": findings,
        "standing": standing,
        "details": details,
        "limits": limits,
        "profiles": profiles,
        "listing": listing,
        "Coverage": Coverage,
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


def view_of(record: CampaignRecord) -> dict[str, Any]:
    """What the page's script needs to draw a campaign as it stands, under any budget."""
    results = record.results
    history, goal, axis = results.history, results.goal, error_axis(results)

    def shown(pick: Pick, text: str, found: list[str]) -> dict[str, Any]:
        best, candidate = (variant and variant.key for variant in (pick.best, pick.candidate))
        return {"from": pick.budget, "id": best, "candidate": candidate, "verdict": text, "findings": found}

    return {
        "goal": {
            "title": wording.metric_title(goal.metric),
            "budget": goal.budget,
            "isFloor": goal.is_floor,
            "span": axis.span,
            "zero": axis.zero,
        },
        "ownPick": shown(Pick(0, history.best, history.candidate), verdict(results), findings.about_best(results)),
        "picks": [
            shown(pick, verdict_under(results, pick), findings.about_pick(results, pick)) for pick in history.picks
        ],
        "original": history.original_id,
        "smallest": history.smallest and history.smallest.key,
        "variants": _columns(results),
        "figures": {"speedup": speedup_figure(results), "energy": energy_figure(results)},
        "energyTitle": wording.energy_title(results),
        "noEnergy": wording.no_energy(results),
        "facts": _render("facts.html", results=results),
        "limits": _render("limits.html", results=results).strip(),
        "why": _render("why.html", results=results, texts=record.kernel_texts),
    }


def _columns(results: Results) -> dict[str, list[Any]]:
    history, original = results.history, results.summary.space.original
    every, reported = history.latest.values(), {one.key for one in (*history.front, *history.energy_front)}
    times = [results.comparable_seconds(one) for one in every]

    def interval(name: str) -> list[Any]:
        return [found and [found.value, found.low, found.high] for found in (getattr(one, name) for one in every)]

    return {
        "id": list(history.latest),
        "failure": [None if one.status == "ok" else wording.STATUSES[one.status] for one in every],
        "error": [one.error for one in every],
        "worstError": [history.worst_error(one) for one in every],
        "speedup": interval("speedup"),
        "overTuned": interval("speedup_over_tuned"),
        "formats": [(own := one.speedup_from.get("formats")) and own.value for one in every],
        "seconds": times,
        "wholeSeconds": [
            time and one.transfer and time + one.transfer.seconds for one, time in zip(every, times, strict=True)
        ],
        "bytes": [one.buffer_bytes for one in every],
        "energy": [one.energy and one.energy.ratio for one in every],
        "changes": [wording.changes(one, original, most=5) for one in every],
        "remarks": [standing.remarks_under_any_budget(results, one) for one in every],
        "isProvable": [one is not results.original and not history.flaw_under_any_budget(one) for one in every],
        "failsElsewhere": [_fails_elsewhere(results, one) for one in every],
        "onFront": [key in reported for key in history.latest],
    }


def _fails_elsewhere(results: Results, variant: Measurement) -> bool:
    """Under any budget."""
    assessment = results.history.assessment_under_any_budget(variant)
    return assessment.case is not None and not assessment.is_within_budget


def download_name(source: str, key: str) -> str:
    return f"{PurePosixPath(source).stem}-{key}.cl"


def variant_html(
    record: CampaignRecord, one: Measurement, downloads: Mapping[str, Download], page: str | None = None
) -> str:
    """`downloads` are by their labels. With the address of its own `page`, it is only the first half."""
    export, original = map(record.export_of, (one.key, record.results.history.original_id))
    diff = (
        diff_html(original.texts, {name: text for name, text in export.texts.items() if name in original.texts})
        if original and export
        else None
    )
    values = {"one": one, "export": export, "diff": diff, "downloads": downloads, "page": page}
    return _render("variant.html", results=record.results, command=record.command(one), **values)


def source_label(name: str, count: int) -> str:
    return f"Download {'the kernel' if count == 1 else name}"


def report_html(record: CampaignRecord) -> str:
    """The page needs no server and no network."""
    results, history = record.results, record.results.history
    alone = [effect.alone for site in results.sensitivities for effect in site.effects.values() if effect.alone]
    picked = (variant for pick in history.picks for variant in (pick.best, pick.candidate) if variant)
    needed = {one.key for one in (*history.reported, *picked)}
    variants, room = {}, _EMBEDDED_BYTES
    for key in dict.fromkeys([*needed, *(one.key for one in alone), *history.latest]):
        if key in needed or room > 0:
            texts = export.texts if (export := record.export_of(key)) else {}
            links = {
                source_label(name, len(texts)): Download(
                    download_name(name, key), f"data:text/plain;base64,{base64.b64encode(text).decode()}"
                )
                for name, text in texts.items()
            }
            variants[key] = variant_html(record, history.latest[key], links)
            room -= len(variants[key])
    static = resources.files(__package__) / "static"
    # One script in place of modules, which a browser does not load from files.
    lines = (line for name in _SCRIPTS for line in (static / name).read_text("utf-8").splitlines())
    return _render(
        "report.html",
        results=results,
        data={"view": view_of(record), "variants": variants},
        style=Markup((static / "halfweave.css").read_text("utf-8")),
        script=Markup("\n".join(line for line in lines if not line.startswith("import "))),
        plotly=Markup(plotly_script().read_text("utf-8")),
    )
