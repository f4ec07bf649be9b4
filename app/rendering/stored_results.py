"""A campaign's results, as a helper process holds them."""

from sqlalchemy import select, tuple_
from sqlalchemy.orm import undefer

from halfweave.problem.host.export import Export
from halfweave.results.measurement import Measurement
from halfweave.results.record import CampaignRecord
from halfweave.results.results import Results

from ..models.campaigns import Campaign, Variant, unpacked
from ..storage.blobs import Blobs
from ..storage.database import Database

_PAGE = 250


class Gone(Exception):
    """The campaign was deleted meanwhile, or has no such variant."""


class Stored:
    """It reads only what has changed since it last looked."""

    def __init__(self, database: Database, blobs: Blobs, id_: str) -> None:
        self.id = id_
        self.revision = -1
        self.record: CampaignRecord
        self._database, self._blobs = database, blobs
        self._numbered: dict[int, tuple[str, Measurement]] = {}

    def catch_up(self) -> None:
        with self._database.read() as session:
            whole = (undefer(Campaign.summary_json), undefer(Campaign.device_json))
            if (campaign := session.get(Campaign, self.id, options=whole)) is None:
                raise Gone
            if campaign.revision == self.revision:
                return
            # A page at a time, since on SQLite the server cannot commit while this process reads.
            order = (Variant.revision, Variant.key)
            query = select(*order, Variant.number, Variant.measurement).filter_by(campaign_id=self.id)
            query = query.order_by(*order).limit(_PAGE)
            last: tuple[int, str] | None = (self.revision + 1, "")
            while last:
                rows = session.execute(query.where(Variant.revision >= last[0], tuple_(*order) > last)).all()
                self._numbered |= {
                    number: (key, Measurement.model_validate_json(text)) for _, key, number, text in rows
                }
                last = (rows[-1].revision, rows[-1].key) if len(rows) == _PAGE else None
        measurements = dict(self._numbered[number] for number in sorted(self._numbered))
        results = Results(campaign.summary, campaign.device, measurements, campaign.stopped)
        files = {name: self._blobs.path(digest) for name, digest in campaign.files.items()}
        self.record, self.revision = CampaignRecord(results, self._export, campaign.file, files), campaign.revision

    def measurement(self, key: str) -> Measurement:
        if (found := self.record.results.history.latest.get(key)) is None:
            raise Gone
        return found

    def worker(self, key: str) -> str | None:
        with self._database.read() as session:
            return session.scalar(select(Variant.worker).filter_by(campaign_id=self.id, key=key))

    def _export(self, key: str) -> Export | None:
        with self._database.read() as session:
            return unpacked(session.scalar(select(Variant.packed_export).filter_by(campaign_id=self.id, key=key)))
