"""What every strategy has to do, on recorded results and with no device."""

import itertools

import pytest

from halfweave.campaign.strategies import STRATEGIES
from tests.search.devices import StandIn, area, recorded

pytestmark = pytest.mark.parametrize("strategy", STRATEGIES)


def figures(results):
    return {key: (one.error, one.gain, one.confirmed) for key, one in results.history.latest.items()}


@pytest.mark.parametrize("kernel", ["wave", "coulomb"])
@pytest.mark.slow
def test_a_search_ends_with_a_confirmed_and_checked_front_of_its_space(strategy, kernel):
    summary, truth = recorded(kernel, strategy=strategy)
    device = StandIn(summary, truth, flattery=1.05)
    results = device.finished()
    history, budget = results.history, summary.quality.budget

    assert results.stopped == ("exhausted" if strategy == "exhaustive" else "converged")
    assert (len(history.latest) == summary.space.size) == (strategy == "exhaustive")
    assert next(iter(history.latest)) == summary.space.original.key
    assert all(map(summary.space.holds, history.latest.values()))
    assert len(device.timed) == len(set(device.timed))
    assert len(device.checked) == len(set(device.checked))

    points = {key: (one.error, one.gain) for key, one in history.latest.items()}
    beaten = {
        key
        for key, own in points.items()
        if any(e <= own[0] and g >= own[1] and (e, g) != own for e, g in points.values())
    }
    assert {one.key for one in history.front} == points.keys() - beaten
    assert all(one.gain == truth(one)[1] for one in history.reported)
    assert history.best.error <= budget
    assert history.validated(history.best)
    assert history.best.gain > 2
    assert all(effect.alone for site in results.sensitivities for effect in site.effects.values())
    assert not results.warnings


@pytest.mark.parametrize("seconds", [1.5, 3])
def test_a_search_keeps_to_its_seconds_and_still_confirms_and_checks_its_best(strategy, seconds):
    device = StandIn(*recorded("wave", strategy=strategy, seconds=seconds), noise=0.03)
    results = device.finished()
    assert results.stopped == "time"
    assert seconds / 2 <= device.now <= seconds
    assert results.history.best.confirmed
    assert results.history.validated(results.history.best)


@pytest.mark.slow
def test_a_search_goes_on_from_its_history_alone(strategy):
    campaign = recorded("coulomb", strategy=strategy)
    device = StandIn(*campaign)
    first = [one for outcomes in itertools.islice(device.search(), 2) for one, _ in outcomes]
    assert figures(device.finished(first)) == figures(StandIn(*campaign).finished())
    assert len(device.timed) == len(set(device.timed))


@pytest.mark.slow
def test_the_seed_decides_everything(strategy):
    campaign = recorded("wave", strategy=strategy, seconds=8, seed=3)
    first, second = (StandIn(*campaign, noise=0.03) for _ in range(2))
    first.finished(), second.finished()
    assert first.timed == second.timed


@pytest.mark.slow
def test_its_front_is_better_than_all_in_float(strategy):
    summary, truth = recorded("wave", strategy=strategy)
    front = StandIn(summary, truth).finished().history.front
    by_hand = [truth(summary.space.original), truth(summary.space.variant(["*=float"]))]
    assert area(map(truth, front), summary.quality.budget) > 1.1 * area(by_hand, summary.quality.budget)
