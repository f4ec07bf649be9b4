"""The API's route that stores an archive as a campaign."""

from collections.abc import Iterator
from typing import IO, Annotated

from fastapi import APIRouter, File
from sqlalchemy import insert
from sqlalchemy.orm import Session

from halfweave.core.errors import InputError
from halfweave.export.archive import CAMPAIGN, Archive, open_archive
from halfweave.report.verdict import verdict
from halfweave.results.results import Results

from ..auth.callers import WithCaller
from ..campaigns.schemas import CampaignOut
from ..campaigns.submission import Submission, submit_uploads
from ..models.campaigns import Campaign, Variant, variant_row
from ..sharing.service import set_choice
from ..teams.service import destination_team
from ..web.context import WithContext
from .schemas import ArchiveIn

router = APIRouter(prefix="/archives", tags=["campaigns"])

_UNPACKED = 4  # times the limit on an upload


@router.post("", status_code=201)
def upload_results(context: WithContext, caller: WithCaller, form: Annotated[ArchiveIn, File()]) -> CampaignOut:
    """Results become a campaign of the kind `upload`. Nothing is measured, and no later campaign reuses them.

    An archive from `halfweave capture` has no results, and is searched.
    """
    with context.database.read() as session:
        team_id = destination_team(session, caller, form.team)
    name = form.file.filename or "file"
    with open_archive(form.file.file, name, _UNPACKED * context.settings.max_upload_mib * 2**20) as archive:
        if archive.is_only_a_campaign:
            return submit_uploads(context, Submission(caller, team_id, tags=form.tags), _campaign_file_first(archive))
        manifest = archive.manifest
        rows, measurements = {}, []
        for measured in archive.measured():
            rows[measured.measurement.key] = variant_row(measured)
            measurements.append(measured.measurement)
        summary, device = manifest.summary, manifest.device
        results = Results(summary, device, measurements, manifest.stopped)
        verdict_text, listed = verdict(results), results.history.latest

        def add_results(session: Session, campaign: Campaign) -> None:
            assert device is not None
            for file, digest in campaign.files.items():
                if manifest.digests.get(file) != digest:
                    raise InputError(f"its {file} has changed since these results were measured", name)
            campaign.summary = summary
            campaign.device_json = device.model_dump()
            campaign.device_model = device.model
            campaign.state = "done" if manifest.stopped else "cancelled"
            campaign.stopped = manifest.stopped
            campaign.verdict = verdict_text
            if (choice := manifest.choice) and choice.variant in listed:
                set_choice(campaign, choice.variant, choice.by, choice.budget)
            campaign.measured = len(rows)
            campaign.revision = 1
            common = {"campaign_id": campaign.id, "revision": 1, "worker": f"uploaded by {caller.name}"}
            numbered = [row | common | {"number": number} for number, row in enumerate(rows.values())]
            session.execute(insert(Variant), numbered)

        submission = Submission(caller, team_id, tags=form.tags, kind="upload")
        return submit_uploads(context, submission, _campaign_file_first(archive), add_results)


def _campaign_file_first(archive: Archive) -> Iterator[tuple[str, IO[bytes]]]:
    campaign = archive.manifest.campaign
    yield from ((file, content) for file, content in archive.members(CAMPAIGN) if file == campaign)
    yield from ((file, content) for file, content in archive.members(CAMPAIGN) if file != campaign)
