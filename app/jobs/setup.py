"""Take a worker's first report on a campaign, which says how its device sees that campaign."""

from sqlalchemy import select

from halfweave.problem.summary import Setup
from halfweave.results.measurement import Measurement
from halfweave.results.requests import Measured
from halfweave.results.reuse import without_older_proofs

from ..models.campaigns import Campaign, Variant, variant_row
from ..web.context import Context
from .leases import held_job
from .reuse import earlier_rows
from .variants import store_variants


def apply_setup(context: Context, token_id: str, job_id: str, setup: Setup) -> None:
    """The first device's view of a campaign becomes the campaign's own."""
    with context.database.read() as session:
        job = held_job(session, token_id, job_id)
        fingerprint = session.scalar(select(Campaign.fingerprint).filter_by(id=job.campaign_id))
    if job.device_model:
        if fingerprint not in (None, setup.summary.fingerprint):
            _drop_older_proofs(context, token_id, job_id, setup)
        return
    # A trial is there to run the original, so it takes no earlier figures and leaves none.
    summary = setup.summary.model_copy(update={"fingerprint": ""}) if job.kind == "trial" else setup.summary
    earlier = earlier_rows(context.database, job.team_id, summary)
    with context.database.write() as session:
        job = held_job(session, token_id, job_id)
        if job.device_model:  # another worker has come first
            return
        campaign = session.get_one(Campaign, job.campaign_id)
        if summary.space.sites != campaign.summary.space.sites:
            warning = (
                "the device's macros give the kernel other sites than it had on submission; these are the device's"
            )
            summary = summary.model_copy(update={"warnings": (*summary.warnings, warning)})
        campaign.summary, campaign.fingerprint = summary, summary.fingerprint or None
        campaign.device_json, campaign.device_model = setup.device.model_dump(), setup.device.model
        store_variants(session.connection(), job, job.revision + 1, job.worked, earlier)


def _drop_older_proofs(context: Context, token_id: str, job_id: str, setup: Setup) -> None:
    """A campaign that was begun before an upgrade proves its winners again, by today's checks."""
    with context.database.write() as session:
        job = held_job(session, token_id, job_id)
        stored = session.scalars(select(Variant.measurement).filter_by(campaign_id=job.campaign_id))
        unproven = without_older_proofs(list(map(Measurement.model_validate_json, stored)))
        if not unproven:
            return
        campaign = session.get_one(Campaign, job.campaign_id)
        findings = {
            name: getattr(setup.summary, name) for name in ("disagreement", "huge_elements", "not_widened", "warnings")
        }
        campaign.summary = campaign.summary.model_copy(update=findings)
        rows = [variant_row(Measured(measurement=measurement)) for measurement in unproven]
        store_variants(session.connection(), job, job.revision + 1, job.worked, rows)
