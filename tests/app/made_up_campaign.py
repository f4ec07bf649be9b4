"""A team with a campaign whose results are made up, and pages that are signed in."""

from tests.app.fake_worker import FakeWorker, measured
from tests.servers import OWN_PAGE, PASSWORD, SMALL_CAMPAIGN, SMALL_KERNEL

LONG_LEASES = {"HALFWEAVE_LEASE_SECONDS": "900"}


def faster(times, **formats):
    """A variant that is within the small campaign's budget."""
    return measured(**formats, error=2e-4, seconds=1e-3 / times, speedup={"value": times, "low": times, "high": times})


def at_work(server, id_, *variants, **of_summary):
    """A worker that has measured the original and these variants of this campaign, and still has its job."""
    worker = FakeWorker(server, id_)
    while worker.claim() != id_:
        worker.report(end={"failure": "an earlier test has left it waiting"})
    worker.set_up(SMALL_CAMPAIGN, SMALL_KERNEL, **of_summary)
    worker.measure(measured(), *variants)
    return worker


def finished(server, id_, *variants):
    at_work(server, id_, *variants).report(end={"stopped": "exhausted", "verdict": "made up"})
    return id_


def signed_in(page, server, name, path):
    answer = page.request.post(f"{server.address}/sign-in", data={"name": name, "password": PASSWORD}, headers=OWN_PAGE)
    assert answer.ok
    page.goto(server.address + path)
    return page
