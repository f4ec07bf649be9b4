"""The page that puts several campaigns on one plot."""

from collections import Counter
from typing import Annotated, Literal

from fastapi import APIRouter, Depends, HTTPException, Query, Request, Response

from halfweave.report.comparison import MOST, Entry, Front, compared

from ..auth.callers import WithCaller
from ..campaigns.service import find_campaign
from ..models.campaigns import Campaign
from ..models.kernels import Kernel
from ..rendering import documents
from ..web.context import WithContext
from ..web.templates import page

router = APIRouter()


def _chosen(
    context: WithContext, caller: WithCaller, campaign: Annotated[list[str] | None, Query()] = None
) -> list[tuple[Campaign, Kernel | None]]:
    if not 0 < len(ids := dict.fromkeys(campaign or ())) <= MOST:
        raise HTTPException(422, f"tick 1 to {MOST} campaigns to compare")
    with context.database.read() as session:
        found = [find_campaign(session, caller, id_, "viewer") for id_ in ids]
        return [(one, session.get(Kernel, one.kernel_id) if one.kernel_id else None) for one in found]


def _names(chosen: list[tuple[Campaign, Kernel | None]]) -> list[str]:
    """By what sets them apart."""
    traits = [
        (one.name[:40], f"{kernel.name}@{kernel.version}" if kernel else "", (one.device_model or "")[:70])
        for one, kernel in chosen
    ]
    telling = [len(set(column)) > 1 for column in zip(*traits, strict=True)]
    names = [
        ", ".join(trait for trait, tells in zip(own, telling, strict=True) if tells and trait) or own[0]
        for own in traits
    ]
    counts = Counter(names)
    return [f"{name} ({number})" if counts[name] > 1 else name for number, name in enumerate(names, 1)]


@router.get("/compare")
async def compare_page(
    request: Request,
    context: WithContext,
    chosen: Annotated[list[tuple[Campaign, Kernel | None]], Depends(_chosen)],
    by: Literal["speedup", "time"] = "speedup",
) -> Response:
    entries = [
        Entry(
            name,
            f"/campaigns/{one.id}",
            Front.model_validate_json(await context.drawings.get(one, documents.front_json)),
        )
        for name, (one, _) in zip(_names(chosen), chosen, strict=True)
    ]
    # Errors in different metrics have no common axis.
    alike = [entry for entry in entries if entry.front.goal.metric == entries[0].front.goal.metric]
    rows = [(entry, *pair) for entry, pair in zip(entries, chosen, strict=True)]
    return page(request, "compare.html", rows=rows, alike=alike, by=by, figure=compared(alike, by_time=by == "time"))
