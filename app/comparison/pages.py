"""The page that puts several campaigns on one plot."""

from collections import Counter
from itertools import compress
from typing import Annotated, NamedTuple

from fastapi import APIRouter, Depends, HTTPException, Query, Request, Response

from halfweave.report.comparison import MOST, Entry, Front, Measure, compared

from ..auth.callers import WithCaller
from ..campaigns.service import find_campaign
from ..models.campaigns import Campaign
from ..models.kernels import Kernel
from ..rendering import documents
from ..web.context import WithContext
from ..web.templates import render_page

router = APIRouter()


class Chosen(NamedTuple):
    campaign: Campaign
    kernel: Kernel | None


def _chosen(
    context: WithContext, caller: WithCaller, campaign: Annotated[list[str] | None, Query()] = None
) -> list[Chosen]:
    ids = dict.fromkeys(campaign or ())
    if not 0 < len(ids) <= MOST:
        raise HTTPException(422, f"tick 1 to {MOST} campaigns to compare")
    chosen = []
    with context.database.read() as session:
        for id_ in ids:
            found = find_campaign(session, caller, id_, "viewer")
            chosen.append(Chosen(found, session.get(Kernel, found.kernel_id) if found.kernel_id else None))
    return chosen


def _labels(chosen: list[Chosen]) -> list[str]:
    """Labels each campaign by its name. If names repeat, by what else sets it apart: its kernel or its device."""
    table = []
    for campaign, kernel in chosen:
        version = f"{kernel.name}@{kernel.version}" if kernel else ""
        table.append((campaign.name[:40], version, (campaign.device_model or "")[:70]))
    names = [name for name, _, _ in table]
    if len(set(names)) == len(names):
        return names
    varies = [len(set(column)) > 1 for column in zip(*table, strict=True)]
    labels = []
    for traits in table:
        telling = [trait for trait in compress(traits, varies) if trait]
        labels.append(", ".join(telling) or traits[0])
    counts = Counter(labels)
    return [f"{label} ({number})" if counts[label] > 1 else label for number, label in enumerate(labels, 1)]


@router.get("/compare")
async def compare_page(
    request: Request,
    context: WithContext,
    chosen: Annotated[list[Chosen], Depends(_chosen)],
    by: Measure | None = None,
) -> Response:
    entries, rows = [], []
    for label, (campaign, kernel) in zip(_labels(chosen), chosen, strict=True):
        front = Front.model_validate_json(await context.renderer.get(campaign, documents.front_json))
        entry = Entry(label, f"/campaigns/{campaign.id}", front)
        entries.append(entry)
        rows.append((entry, campaign, kernel))
    timed = [entry for entry in entries if entry.front.is_timed]
    measures: list[Measure] = ["speedup", "time"] if timed else []
    if len(timed) < len(entries):
        measures.append("bytes")
    if by is None or by not in measures:
        by = "bytes" if "bytes" in measures else "speedup"
    plottable = entries if by == "bytes" else timed
    # Errors in different metrics have no common axis.
    alike = [entry for entry in plottable if entry.front.goal.metric == plottable[0].front.goal.metric]
    values = {"measures": measures, "plottable": plottable, "alike": alike, "figure": compared(alike, by)}
    return render_page(request, "compare.html", rows=rows, by=by, **values)
