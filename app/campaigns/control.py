"""Pause, resume and cancel a campaign."""

import logging

from fastapi import HTTPException

from ..auth.callers import Caller
from ..jobs.leases import end_jobs
from ..models.campaigns import OPEN, State
from ..web.context import Context
from .schemas import CampaignOut
from .service import describe, find_campaign

logger = logging.getLogger(__name__)


def change_state(context: Context, caller: Caller, id_: str, sources: tuple[State, ...], target: State) -> CampaignOut:
    """Moves it from one of the `sources` to the `target`. Asking for what is so already does no harm."""
    with context.database.write_even_if_full() as session:
        found = find_campaign(session, caller, id_, "member")
        is_there_already = found.state == target or (found.state in OPEN and target in OPEN)
        if found.state in sources:
            found.state = target
            end_jobs(session, found)
            logger.info("campaign=%s is %s, at the wish of %s", found.id, target, caller.name)
        elif not is_there_already:
            raise HTTPException(409, f"the campaign has ended as '{found.state}'; it can only be run again")
        return describe(session, caller, found.id)
