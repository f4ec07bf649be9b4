"""Searches at the limit of sites, with no device."""

import tracemalloc

import pytest

from halfweave.campaign.strategies import STRATEGIES
from halfweave.report import wording
from halfweave.source.flows.dataflow import Conversions, Dataflow, Operand, Operations
from tests.search.devices import BUDGET, StandIn, modelled, summary_of


def chain_of(count, **settings):
    """Each site is computed from the one before it, and the first two are buffers."""
    sites = [Operand(sites=(f"s{number}",)) for number in range(count)]
    results = [Operand(sites=(f"s{number}", f"s{number + 1}"), computed=True) for number in range(count - 1)]
    dataflow = Dataflow(
        operations=[Operations(result=result, weight=1) for result in results],
        conversions=[
            Conversions(source=result, target=sites[number + 1], weight=1) for number, result in enumerate(results)
        ],
        stored={"s0": 1000, "s1": 1000},
    )
    return summary_of(count, **settings).model_copy(update={"dataflow": dataflow})


@pytest.mark.slow
@pytest.mark.parametrize("strategy", STRATEGIES)
def test_every_strategy_ends_in_time_and_in_modest_memory(strategy):
    device = StandIn(chain_of(5000, strategy=strategy, seconds=4), modelled)
    tracemalloc.start()
    try:
        results = device.finished()
        peak = tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()
    assert device.now <= 4
    assert len(results.history.latest) > 5
    assert results.history.best.error <= BUDGET
    if strategy != "exhaustive":  # all in float is twice as fast
        assert results.history.leader.gain > 1.4
    assert peak < 2**29


def test_a_count_of_any_size_is_put_in_words():
    assert wording.count(123_456) == "123,456"
    assert wording.count(25 * 10**9000) == "2.5e9001"
