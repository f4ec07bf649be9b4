"""A campaign's results, as a helper process holds them."""

from sqlalchemy import select, tuple_
from sqlalchemy.orm import Session, undefer

from halfweave.problem.host.export import Export
from halfweave.results.choice import TeamChoice
from halfweave.results.measurement import Measurement
from halfweave.results.record import CampaignRecord
from halfweave.results.results import Results

from ..models.campaigns import Campaign, Variant, unpack_export
from ..storage.blobs import Blobs
from ..storage.database import Database

_PAGE = 250


class ResultsGone(Exception):
    """The campaign was deleted meanwhile, or has no such variant."""


class StoredResults:
    """One campaign's results. Catching up reads only what has changed since the last time."""

    def __init__(self, database: Database, blobs: Blobs, id_: str) -> None:
        self.id = id_
        self.revision = -1
        self.record: CampaignRecord
        self._database, self._blobs = database, blobs
        self._numbered: dict[int, tuple[str, Measurement]] = {}

    def catch_up(self) -> None:
        with self._database.read() as session:
            whole = (undefer(Campaign.summary_json), undefer(Campaign.device_json))
            campaign = session.get(Campaign, self.id, options=whole)
            if campaign is None:
                raise ResultsGone
            if campaign.revision == self.revision:
                return
            self._read_changed_variants(session)
        measurements = dict(self._numbered[number] for number in sorted(self._numbered))
        choice = None
        if campaign.choice:
            choice = TeamChoice(variant=campaign.choice, by=campaign.chosen_by or "", budget=campaign.choice_budget)
        results = Results(campaign.summary, campaign.device, measurements, campaign.stopped, choice)
        files = {name: self._blobs.path(digest) for name, digest in campaign.files.items()}
        self.record = CampaignRecord(results, self._export, campaign.file, files)
        self.revision = campaign.revision

    def _read_changed_variants(self, session: Session) -> None:
        """Reads a page at a time, since on SQLite the server cannot commit while this process reads."""
        query = (
            select(Variant.revision, Variant.key, Variant.number, Variant.measurement)
            .filter_by(campaign_id=self.id)
            .order_by(Variant.revision, Variant.key)
            .limit(_PAGE)
        )
        last_revision, last_key = self.revision + 1, ""
        while True:
            is_later = tuple_(Variant.revision, Variant.key) > (last_revision, last_key)
            rows = session.execute(query.where(Variant.revision >= last_revision, is_later)).all()
            for _, key, number, text in rows:
                self._numbered[number] = (key, Measurement.model_validate_json(text))
            if len(rows) < _PAGE:
                return
            last_revision, last_key = rows[-1].revision, rows[-1].key

    def measurement(self, key: str) -> Measurement:
        measurement = self.record.results.history.latest.get(key)
        if measurement is None:
            raise ResultsGone
        return measurement

    def worker(self, key: str) -> str | None:
        with self._database.read() as session:
            return session.scalar(select(Variant.worker).filter_by(campaign_id=self.id, key=key))

    def _export(self, key: str) -> Export | None:
        with self._database.read() as session:
            return unpack_export(session.scalar(select(Variant.packed_export).filter_by(campaign_id=self.id, key=key)))
