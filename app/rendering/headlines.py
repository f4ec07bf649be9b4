"""Keep the figures that lists show of each campaign up to date, for campaigns that are not being searched."""

import json
from collections.abc import Sequence

from sqlalchemy import func, select, update
from sqlalchemy.exc import OperationalError
from starlette.concurrency import run_in_threadpool

from ..models.base import Json
from ..models.campaigns import OPEN, Campaign
from ..storage.database import Database
from . import documents
from .renderer import Renderer

_AT_A_TIME = 20  # campaigns

_OUTDATED = (
    select(Campaign)
    .where(Campaign.state.not_in(OPEN), Campaign.kind != "trial", Campaign.measured > 0)
    .where(func.coalesce(Campaign.headline["revision"].as_integer(), -1) < Campaign.revision)
    .order_by(Campaign.created_at.desc())
    .limit(_AT_A_TIME)
)


def _outdated(database: Database, without: set[str]) -> Sequence[Campaign]:
    with database.read() as session:
        return session.scalars(_OUTDATED.where(Campaign.id.not_in(without))).all()


def _store(database: Database, id_: str, headline: Json) -> None:
    with database.write() as session:
        session.execute(update(Campaign).filter_by(id=id_).values(headline=headline))


class Headlines:
    def __init__(self, database: Database, renderer: Renderer) -> None:
        self._database, self._renderer = database, renderer
        self._failed: set[str] = set()  # so that one broken campaign does not hold up the others

    async def update(self) -> None:
        """The newest first. This also gives figures to the campaigns of a release that stored none."""
        for campaign in await run_in_threadpool(_outdated, self._database, self._failed):
            try:
                rendered = await self._renderer.render(campaign, documents.headline_json)
            except OperationalError:
                raise
            except Exception:
                self._failed.add(campaign.id)
                raise
            await run_in_threadpool(_store, self._database, campaign.id, json.loads(rendered.content))
