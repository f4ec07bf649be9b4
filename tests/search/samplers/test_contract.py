"""The contract that every strategy in `STRATEGIES` has to meet. A new one is tested here once it is in that table.

The searches run on recorded results and on formulas, with no device.
"""

import itertools

import pytest

from halfweave.campaign.strategies import STRATEGIES
from halfweave.campaign.tuning import Tuning
from halfweave.problem.summary import Case
from halfweave.results import pending
from halfweave.results.requests import Peers
from tests.search.devices import StandIn, area, halves, modelled, recorded, summary_of

pytestmark = pytest.mark.parametrize("strategy", STRATEGIES)


def beats(first, second):
    """Each is an error and a speedup."""
    return first != second and first[0] <= second[0] and first[1] >= second[1]


def figures(results):
    return {key: (variant.error, variant.gain, variant.confirmed) for key, variant in results.history.latest.items()}


@pytest.mark.parametrize("kernel", ["wave", "coulomb"])
@pytest.mark.slow
def test_a_search_ends_with_a_confirmed_and_checked_front_of_its_space(strategy, kernel):
    summary, truth = recorded(kernel, strategy=strategy)
    device = StandIn(summary, truth, luck=1.05)
    results = device.finished()
    history, budget = results.history, summary.quality.budget

    assert results.stopped == ("exhausted" if strategy == "exhaustive" else "converged")
    assert (len(history.latest) == summary.space.size) == (strategy == "exhaustive")
    assert next(iter(history.latest)) == summary.space.original.key
    assert all(map(summary.space.holds, history.latest.values()))
    assert len(device.timed) == len(set(device.timed))
    assert len(device.checked) == len(set(device.checked))

    points = {key: (variant.error, variant.gain) for key, variant in history.latest.items()}
    beaten = {key for key, point in points.items() if any(beats(other, point) for other in points.values())}
    assert {variant.key for variant in history.front} == points.keys() - beaten
    assert all(variant.gain == truth(variant)[1] for variant in history.reported)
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
    first = [variant for outcomes in itertools.islice(device.search(), 2) for variant, _ in outcomes]
    assert figures(device.finished(first)) == figures(StandIn(*campaign).finished())
    assert len(device.timed) == len(set(device.timed))


@pytest.mark.slow
def test_the_seed_decides_everything(strategy):
    campaign = recorded("wave", strategy=strategy, seconds=8, seed=3)
    first, second = (StandIn(*campaign, noise=0.03) for _ in range(2))
    first.finished()
    second.finished()
    assert first.timed == second.timed


@pytest.mark.slow
def test_its_front_is_better_than_all_in_float(strategy):
    summary, truth = recorded("wave", strategy=strategy)
    front = StandIn(summary, truth).finished().history.front
    by_hand = [truth(summary.space.original), truth(summary.space.variant(["*=float"]))]
    assert area(map(truth, front), summary.quality.budget) > 1.1 * area(by_hand, summary.quality.budget)


def test_a_winner_that_fails_on_other_inputs_gives_way_to_one_that_holds(strategy):
    summary = summary_of(6, strategy=strategy, cases=(Case(name="longer", fingerprint="l"),))
    device = StandIn(
        summary, modelled, elsewhere=lambda variant: None if "s1" in halves(variant) else modelled(variant)[0]
    )
    results = device.finished()
    history = results.history
    assert history.validated(history.best)
    assert halves(history.best) == {"s2", "s4", "s5"}
    failed = [variant for variant in results.document()["variants"] if variant["validated"] is False]
    assert failed
    assert all(
        variant["formats"]["s1"] == "half" and variant["validation"][0]["inputs"] == "longer" for variant in failed
    )


def test_a_restriction_on_the_first_of_many_sites_is_kept_without_walking_past_all_that_break_it(strategy):
    tuning = Tuning(choices={"wg": (16, 64)}, constants={"wg": 16}, restrictions=("wg * bytes.s0 <= 256",))
    summary = summary_of(24, strategy=strategy, seconds=3, space={"tuning": tuning})
    assert summary.space.count == (3 + 2) * 3**23
    assert len(list(summary_of(2, space={"tuning": tuning}).space.variants())) == (3 + 2) * 3
    assert all(map(summary.space.allows, StandIn(summary, modelled).finished().history.latest.values()))


def test_workers_share_the_variants_and_find_what_one_alone_does(strategy):
    """Each of three has a batch under way while the others choose theirs."""
    summary = summary_of(5, strategy=strategy)
    devices = [StandIn(summary, modelled) for _ in range(3)]
    searches = [device.search() for device in devices]
    under_way = [[], [], []]
    for turn in range(1000):
        worker = turn % 3
        for search in searches:
            search.learn(under_way[worker])
        under_way[worker] = []
        taken = {variant.key for batch in under_way for variant in batch}
        under_way[worker] = [variant for variant, _ in searches[worker].step(Peers(2, taken)) or ()]
        assert taken.isdisjoint(variant.key for variant in under_way[worker])
        if searches[worker].stopped:
            break
    assert searches[worker].stopped in ("exhausted", "converged")
    assert not taken

    first_timings = [key for device in devices for key, confirming in device.timed if not confirming]
    assert len(first_timings) == len(set(first_timings))
    assert sum(bool(device.timed) for device in devices) > 1
    history, alone = searches[worker].history, StandIn(summary, modelled).finished().history
    assert (history.best.gain, pending.unconfirmed(history)) == (alone.best.gain, [])
