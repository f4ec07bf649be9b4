"""Each part of a deployment is killed in the middle of a campaign. `make benchmark ARGS=recovery` times the same."""

from itertools import product

import pytest

from tests.mishaps import LONG, LONG_KERNEL, PARTS, Service
from tests.servers import until
from tests.stores import new_store
from tests.support import EVERY_FORMAT

pytestmark = pytest.mark.deployment


@pytest.fixture(scope="module")
def service(shared_postgres, tmp_path_factory):
    with new_store(tmp_path_factory.mktemp("data"), shared_postgres) as store, Service(store) as service:
        yield service


def figures(service, id_):
    assert service.server.ended(id_)["state"] == "done"
    variants = service.server.results(id_)["variants"]
    return sorted((tuple(variant["formats"].values()), variant["status"], variant["error"]) for variant in variants)


@pytest.fixture(scope="module")
def undisturbed(service):
    found = figures(service, service.server.submit(LONG, {"scale.cl": LONG_KERNEL}))
    assert [row[:2] for row in found] == [(formats, "ok") for formats in sorted(product(EVERY_FORMAT, repeat=4))]
    return found


@pytest.mark.parametrize("part", PARTS)
def test_a_campaign_outlasts_a_kill_with_each_variant_stored_once(service, undisturbed, part):
    id_ = service.server.submit(LONG, {"scale.cl": LONG_KERNEL})
    until(lambda: service.measured(id_) > 20)
    assert service.measured(id_) < 200
    service.kill(part)
    until(lambda: service.measured(id_))
    assert figures(service, id_) == undisturbed
    assert service.measured(id_) == 256
    # An idle worker has to hear the doorbell again.
    assert service.server.ended(service.server.submit())["state"] == "done"
