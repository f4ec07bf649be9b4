"""Hand campaigns to workers, take their results, and take work back from those that vanish."""

from collections.abc import Mapping, Sequence
from datetime import timedelta

from sqlalchemy import delete, select
from sqlalchemy.orm import Session

from halfweave.measurement import Measurement
from halfweave.outline import Setup
from halfweave.protocol import Lease, Presence, Report, queue_of
from halfweave.report import wording
from halfweave.search.history import reusable

from ..campaigns.models import OPEN, Campaign, Variant
from ..campaigns.service import find_variant, results_of, variants_of
from ..context import Context
from ..database import Json, now
from ..devices.service import all_workers
from ..settings import Settings
from .models import Job

MOST_LOST_JOBS = 3


def _waiting(session: Session) -> list[Campaign]:
    query = select(Campaign).where(Campaign.state.in_(OPEN), Campaign.id.not_in(select(Job.campaign_id)))
    return list(session.scalars(query.order_by(Campaign.turn_at).with_for_update(skip_locked=True)))


def offer_work(context: Context, *, reminder: bool = False) -> None:
    """Call it after the commit. A busy worker needs no reminder: it asks for more by itself."""
    with context.database.begin() as session:
        waiting, busy = _waiting(session), set(session.scalars(select(Job.worker)))
        workers = [
            worker for worker in all_workers(session) if worker.present and not (reminder and worker.name in busy)
        ]
    devices = filter(None, (worker.device for worker in workers))
    for queue in {queue_of(device) for device in devices if any(campaign.fits(device) for campaign in waiting)}:
        context.doorbell.ring(queue, reminder=reminder)


def claim(session: Session, settings: Settings, worker: Presence) -> Lease | None:
    campaign = next((one for one in _waiting(session) if worker.device and one.fits(worker.device)), None)
    if campaign is None:
        return None
    campaign.state = "running"
    job = Job(campaign_id=campaign.id, worker=worker.name, expires_at=now() + timedelta(seconds=settings.lease_seconds))
    session.add(job)
    session.flush()
    return Lease(
        id=job.id,
        campaign=campaign.id,
        file=campaign.file,
        files=campaign.files,
        worked=campaign.worked,
        seconds=settings.job_seconds,
        expires_after=settings.lease_seconds,
    )


def history(session: Session, job_id: str) -> list[Json] | None:
    if (job := session.get(Job, job_id)) is None:
        return None
    return [variant.measurement for variant in variants_of(session, session.get_one(Campaign, job.campaign_id))]


def record(
    session: Session, settings: Settings, job_id: str, report: Report, sources: Sequence[Mapping[str, str]]
) -> bool:
    """`sources` go with the report's measurements. False if the worker no longer holds the job."""
    if (job := session.get(Job, job_id, with_for_update=True)) is None:
        return False
    campaign = session.get_one(Campaign, job.campaign_id)
    if campaign.state != "running":
        session.delete(job)
        return False
    job.expires_at = now() + timedelta(seconds=settings.lease_seconds)
    campaign.worked = max(campaign.worked, report.worked or 0)
    if report.setup and campaign.device_json is None:
        _adopt(campaign, report.setup)
        _reuse(session, campaign)
    for measured, texts in zip(report.measured, sources, strict=True):
        _store(session, campaign, measured.measurement, texts)
    if report.last:
        session.delete(job)
        campaign.turn_at, campaign.stopped, campaign.failure = now(), report.stopped, report.failure
        campaign.state = "failed" if report.failure else "done" if report.stopped else "running"
        campaign.verdict = wording.verdict(results_of(session, campaign)) if report.stopped else None
    if report.setup or report.measured or report.last:
        campaign.revision += 1
    return True


def _adopt(campaign: Campaign, setup: Setup) -> None:
    outline = setup.outline
    if outline.space.sites != campaign.outline.space.sites:
        warning = "the device's macros give the kernel other sites than it had on submission; these are the device's"
        outline = outline.model_copy(update={"warnings": (*outline.warnings, warning)})
    campaign.outline_json = outline.model_dump(mode="json", exclude_unset=True)
    campaign.device_json = setup.device.model_dump()
    campaign.fingerprint = outline.fingerprint or None


def _reuse(session: Session, campaign: Campaign) -> None:
    """Start from what earlier campaigns measured of the same kernel and inputs, on the same device and driver."""
    outline = campaign.outline
    if not (campaign.fingerprint and outline.search.reuse):
        return
    earlier = select(Variant).join(Campaign).where(Campaign.fingerprint == campaign.fingerprint)
    newest = {variant.key: variant for variant in session.scalars(earlier.order_by(Variant.number))}
    for one in reusable(outline, (Measurement.model_validate(variant.measurement) for variant in newest.values())):
        _store(session, campaign, one, newest[one.key].sources)


def _store(session: Session, campaign: Campaign, measurement: Measurement, sources: Mapping[str, str]) -> None:
    variant = find_variant(session, campaign, measurement.key)
    if variant is None:
        session.add(variant := Variant(campaign_id=campaign.id, key=measurement.key, sources={}))
        campaign.measured += 1
    variant.measurement, variant.sources = measurement.model_dump(mode="json"), dict(sources or variant.sources)
    campaign.lost_jobs = 0


def take_back_expired(session: Session) -> None:
    for job in session.scalars(select(Job).where(Job.expires_at < now()).with_for_update()).all():
        session.delete(job)
        campaign = session.get_one(Campaign, job.campaign_id)
        campaign.lost_jobs += 1
        if campaign.state == "running" and campaign.lost_jobs >= MOST_LOST_JOBS:
            campaign.state = "failed"
            campaign.failure = (
                f"its worker vanished {MOST_LOST_JOBS} times in a row without a result; the last was {job.worker}"
            )


def take_back_all(session: Session) -> None:
    """When the server starts. No worker could report while it was down, and that is no campaign's fault."""
    session.execute(delete(Job))
