"""Start a campaign from what its own team has measured before. Another team's figures would tell of its kernels."""

from typing import Any

from sqlalchemy import select
from sqlalchemy.orm import Session

from halfweave.problem.summary import Summary
from halfweave.results.measurement import Measurement
from halfweave.results.reuse import reusable

from ..models.campaigns import Campaign, Variant, as_json
from ..storage.database import Database

_EARLIER_CAMPAIGNS = 10  # each starts with what those before it had


def earlier_rows(database: Database, team_id: str, summary: Summary) -> list[dict[str, Any]]:
    """Gives the rows that were measured with the same kernel and inputs, on the same device and driver."""
    if not (summary.fingerprint and summary.search.reuse):
        return []
    with database.read() as session:
        newest = _newest(session, team_id, summary.fingerprint)
    kept = reusable(summary, (Measurement.model_validate_json(row["measurement"]) for row in newest.values()))
    return [newest[measurement.key] | {"measurement": as_json(measurement)} for measurement in kept]


def _newest(session: Session, team_id: str, fingerprint: str) -> dict[str, dict[str, Any]]:
    same = select(Campaign.id).filter_by(team_id=team_id, fingerprint=fingerprint).order_by(Campaign.created_at.desc())
    query = select(Variant.key, Variant.worker, Variant.measurement, Variant.packed_export).order_by(Variant.number)
    return {
        row.key: row._asdict()
        for id_ in reversed(session.scalars(same.limit(_EARLIER_CAMPAIGNS)).all())
        for row in session.execute(query.filter_by(campaign_id=id_))
    }
