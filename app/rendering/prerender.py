"""Render what lists show, and the newest large campaigns, as soon as they have ended, so that no viewer need wait."""

import asyncio
import logging
from collections.abc import Sequence

from sqlalchemy import select
from sqlalchemy.exc import OperationalError
from starlette.concurrency import run_in_threadpool

from ..models.campaigns import OPEN, Campaign
from ..storage.database import Database
from . import documents
from .headlines import Headlines
from .renderer import Renderer
from .stored_results import ResultsGone

_LARGE = 2000  # variants
_NEWEST = 5  # campaigns
_INTERVAL_SECONDS = 2

logger = logging.getLogger(__name__)


def _newest_large(database: Database) -> Sequence[Campaign]:
    large = select(Campaign).where(Campaign.measured >= _LARGE, Campaign.state.not_in(OPEN))
    with database.read() as session:
        return session.scalars(large.order_by(Campaign.created_at.desc()).limit(_NEWEST)).all()


async def prerender(database: Database, renderer: Renderer) -> None:
    """Runs until it is cancelled."""
    # Otherwise whoever first asks for results waits a second for a helper to load.
    await renderer.warm_up()
    tried_revisions: dict[str, int] = {}
    headlines = Headlines(database, renderer)
    while True:
        try:
            await headlines.update()
            for campaign in await run_in_threadpool(_newest_large, database):
                if tried_revisions.get(campaign.id) != campaign.revision:
                    tried_revisions[campaign.id] = campaign.revision
                    await renderer.get(campaign, documents.view_json)
        except (OperationalError, ResultsGone):
            pass
        except Exception:
            logger.exception("A campaign could not be drawn")
        await asyncio.sleep(_INTERVAL_SECONDS)
