"""Store a batch of measured variants, and advance their campaign's revision."""

from collections.abc import Mapping, Sequence
from typing import Any

from sqlalchemy import Connection, bindparam, func, select, text, update

from ..models.campaigns import Campaign, Variant, pack_export
from .leases import HeldJob

_NUMBERS_IN_REVISION = 2**32
# To look first for the variants that are there, PostgreSQL may read all of a campaign that has grown quickly.
_STORE = text(
    """INSERT INTO variants (campaign_id, key, number, revision, worker, measurement, packed_shipment)
    VALUES (:campaign, :key, :number, :revision, :worker, :measurement, :packed_export)
    ON CONFLICT (campaign_id, key) DO UPDATE SET revision = excluded.revision, measurement = excluded.measurement,
    packed_shipment = coalesce(nullif(excluded.packed_shipment, :none), variants.packed_shipment)"""
).bindparams(none=pack_export(None))
_NEW = select(func.count()).where(
    Variant.campaign_id == bindparam("campaign"),
    Variant.revision == bindparam("revision_of_new"),
    Variant.number >= bindparam("first"),
)
_ADVANCE = update(Campaign).where(Campaign.id == bindparam("campaign"))
_ADVANCE_WITH_RESULTS = _ADVANCE.values(measured=Campaign.measured + _NEW.scalar_subquery(), lost_jobs=0)


def store_variants(
    connection: Connection, job: HeldJob, revision: int, worked: float, rows: Sequence[Mapping[str, Any]]
) -> None:
    """A variant that is there keeps its number and its worker, and its export unless a new one comes."""
    campaign = {"campaign": job.campaign_id, "revision": revision}
    if not rows:
        connection.execute(_ADVANCE, {**campaign, "worked": worked})
        return
    first = revision * _NUMBERS_IN_REVISION
    numbered = [{"worker": job.worker, **row, **campaign, "number": number} for number, row in enumerate(rows, first)]
    connection.execute(_STORE, numbered)
    connection.execute(
        _ADVANCE_WITH_RESULTS, {**campaign, "worked": worked, "revision_of_new": revision, "first": first}
    )
