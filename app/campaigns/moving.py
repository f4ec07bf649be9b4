"""Move a campaign to another team."""

import logging
from typing import Any

from fastapi import HTTPException
from sqlalchemy import delete, select, update
from sqlalchemy.orm import Session

from ..auth.callers import Caller, not_found
from ..jobs.leases import end_jobs
from ..models.accounts import Token
from ..models.aspects import Aspect
from ..models.campaigns import Campaign
from ..models.kernels import Kernel
from ..models.teams import Membership, Team
from ..schemas import MAX_NAME
from ..teams.service import find_team
from ..versions.service import V, list_versions, store_version
from .service import find_campaign

logger = logging.getLogger(__name__)


def move_campaign(session: Session, caller: Caller, id_: str, reference: str) -> None:
    """The old team loses it, so only those who may delete it may move it. They must be able to submit to the new team.

    Its measurements go with it, since a team reuses only those of its own campaigns.
    """
    campaign = find_campaign(session, caller, id_, "member")
    if campaign.kind == "trial":
        raise not_found("campaign")
    if not caller.may_remove(campaign.team_id, campaign.user_id):
        raise HTTPException(403, "only an owner of the team may move someone else's campaign")
    team = find_team(session, caller, reference, "member")
    if team.id == campaign.team_id:
        return
    _copy_kernel_and_aspect(session, campaign, team)
    _hand_over_links(session, campaign, team)
    if campaign.device_model is None:
        # A job that is starting may be about to bring in the old team's measurements. Later jobs just go on.
        end_jobs(session, campaign)
    campaign.team_id = team.id
    logger.info("campaign=%s is moved to the team %r, at the wish of %s", campaign.id, team.name, caller.name)


def _copy_kernel_and_aspect(session: Session, campaign: Campaign, team: Team) -> None:
    """The old team keeps its own, which its other campaigns and scripts may use."""
    if campaign.kernel_id:
        kernel = session.get_one(Kernel, campaign.kernel_id)
        # A stored kernel can have more files than this campaign was given. Those are not the new team's to see.
        files = {name: digest for name, digest in kernel.files.items() if campaign.files.get(name) == digest}
        sources = [source for source in kernel.sources if source in files]
        campaign.kernel_id = _copy(session, kernel, team, sources=sources, options=kernel.options, files=files).id
    if campaign.aspect_id:
        aspect = session.get_one(Aspect, campaign.aspect_id)
        campaign.aspect_id = _copy(session, aspect, team, text=aspect.text).id


def _copy(session: Session, stored: V, team: Team, **content: Any) -> V:
    """A name alone means its latest version. So the copy never becomes a version of something that the team has."""
    model = type(stored)
    namesakes = list_versions(session, model, [team.id], stored.name)
    for namesake in namesakes:
        if all(getattr(namesake, key) == value for key, value in content.items()):
            return namesake
    name = f"{stored.name[: MAX_NAME // 2]} (moved)" if namesakes else stored.name
    return store_version(session, model, team.id, name, **content)


def _hand_over_links(session: Session, campaign: Campaign, team: Team) -> None:
    """A link works only for as long as whoever made it may share the campaign."""
    may_share = select(Membership.user_id).filter_by(team_id=team.id).where(Membership.role != "viewer")
    session.execute(delete(Token).filter_by(campaign_id=campaign.id).where(Token.user_id.not_in(may_share)))
    session.execute(update(Token).filter_by(campaign_id=campaign.id).values(team_id=team.id))
