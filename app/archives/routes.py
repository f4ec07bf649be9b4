"""Store results that were measured elsewhere."""

from itertools import chain
from typing import Annotated

from fastapi import APIRouter, File
from sqlalchemy import insert
from sqlalchemy.orm import Session

from halfweave.core.errors import InputError
from halfweave.export.archive import CAMPAIGN, opened
from halfweave.report.verdict import verdict
from halfweave.results.results import Results

from ..auth.callers import WithCaller
from ..campaigns.schemas import CampaignOut
from ..campaigns.submission import Order, take_uploads
from ..models.campaigns import Campaign, Variant, variant_row
from ..teams.service import destination
from ..web.context import WithContext
from .schemas import ArchiveIn

router = APIRouter(prefix="/archives", tags=["campaigns"])

_UNPACKED = 4  # times the limit on an upload


@router.post("", status_code=201)
def upload_results(context: WithContext, caller: WithCaller, form: Annotated[ArchiveIn, File()]) -> CampaignOut:
    """They become a campaign of the kind `upload`. Nothing is measured, and no later campaign reuses them."""
    with context.database.read() as session:
        team_id = destination(session, caller, form.team)
    name = form.file.filename or "file"
    with opened(form.file.file, name, _UNPACKED * context.settings.max_upload_mib * 2**20) as archive:
        manifest, rows, measurements = archive.manifest, {}, []
        for one in archive.measured():
            rows[one.measurement.key] = variant_row(one)
            measurements.append(one.measurement)
        summary, device = manifest.summary, manifest.device
        said = verdict(Results(summary, device, measurements, manifest.stopped))

        def finish(session: Session, campaign: Campaign) -> None:
            assert device is not None
            for file in (file for file, digest in campaign.files.items() if manifest.digests.get(file) != digest):
                raise InputError(f"its {file} has changed since these results were measured", name)
            campaign.summary, campaign.device_json, campaign.device_model = summary, device.model_dump(), device.model
            campaign.state = "done" if manifest.stopped else "cancelled"
            campaign.stopped, campaign.verdict = manifest.stopped, said
            campaign.measured, campaign.revision = len(rows), 1
            own = {"campaign_id": campaign.id, "revision": 1, "worker": f"uploaded by {caller.name}"}
            session.execute(insert(Variant), [row | own | {"number": at} for at, row in enumerate(rows.values())])

        files = chain(
            (member for member in archive.members(CAMPAIGN) if member[0] == manifest.campaign),
            (member for member in archive.members(CAMPAIGN) if member[0] != manifest.campaign),
        )
        return take_uploads(context, Order(caller, team_id, tags=form.tags, kind="upload"), files, finish)
