"""Several workers on one search, each of which has a batch under way while the others choose theirs."""

import pytest

from halfweave.campaign.strategies import STRATEGIES
from halfweave.results.requests import Peers
from tests.search.devices import StandIn, modelled, summary_of


@pytest.mark.parametrize("strategy", STRATEGIES)
def test_workers_share_the_variants_and_find_what_one_alone_does(strategy):
    summary = summary_of(5, strategy=strategy)
    devices = [StandIn(summary, modelled) for _ in range(3)]
    searches, under_way = [device.search() for device in devices], [[], [], []]
    for turn in range(1000):
        own = turn % 3
        for search in searches:
            search.learn(under_way[own])
        under_way[own] = []
        taken = {one.key for batch in under_way for one in batch}
        under_way[own] = [one for one, _ in searches[own].step(Peers(2, taken)) or ()]
        assert taken.isdisjoint(one.key for one in under_way[own])
        if searches[own].stopped:
            break
    assert searches[own].stopped in ("exhausted", "converged")
    assert not taken

    looks = [key for device in devices for key, confirming in device.timed if not confirming]
    assert len(looks) == len(set(looks))
    assert sum(bool(device.timed) for device in devices) > 1
    history, alone = searches[own].history, StandIn(summary, modelled).finished().history
    assert (history.best.gain, history.unconfirmed) == (alone.best.gain, [])
