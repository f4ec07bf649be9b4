"""Figures for Prometheus. No label holds anything of a team's.

The gauges are read from the database here. Each counter is defined in the module that counts it.
"""

from collections import Counter
from collections.abc import Iterator

from prometheus_client import REGISTRY, generate_latest
from prometheus_client.core import GaugeMetricFamily
from prometheus_client.registry import Collector
from sqlalchemy import func, select
from sqlalchemy.orm import Session

from ..devices.service import Fleet
from ..models.base import now
from ..models.campaigns import OPEN, STATES, Campaign
from ..models.jobs import Job


class _Gauges(Collector):
    def __init__(self, session: Session) -> None:
        self._session = session

    def collect(self) -> Iterator[GaugeMetricFamily]:
        session = self._session
        fleet = Fleet(session)
        counts = dict(session.execute(select(Campaign.state, func.count()).group_by(Campaign.state)).all())
        campaigns = GaugeMetricFamily("halfweave_campaigns", "Campaigns that are stored", labels=["state"])
        for state in STATES:
            campaigns.add_metric([state], counts.get(state, 0))
        yield campaigns

        workers = GaugeMetricFamily("halfweave_workers", "Workers that are present", labels=["device"])
        for model, count in Counter(device.model for device in fleet.devices.values()).items():
            workers.add_metric([model], count)
        yield workers
        yield GaugeMetricFamily("halfweave_jobs", "Jobs under way", len(fleet.jobs))

        is_waiting = Campaign.state.in_(OPEN) & Campaign.id.not_in(select(Job.campaign_id))
        since = session.scalar(select(func.min(Campaign.turn_at)).where(is_waiting)) or now()
        longest = max((now() - since).total_seconds(), 0)
        yield GaugeMetricFamily("halfweave_longest_wait_seconds", "Of a campaign for its turn", longest)


def exposition(session: Session) -> bytes:
    return generate_latest(REGISTRY) + generate_latest(_Gauges(session))
