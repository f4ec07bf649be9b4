"""A search drops each change that gains nothing, on devices whose timings are modelled."""

import math

import pytest

from halfweave.campaign.strategies import STRATEGIES
from halfweave.core.sites import Site
from halfweave.core.variants import Variant
from halfweave.measure.timing import Interval
from halfweave.problem.space import Space
from halfweave.problem.summary import Case
from halfweave.report import findings
from halfweave.results.history import History
from halfweave.results.measurement import Comparison
from halfweave.results.requests import MeasureRequest
from halfweave.results.simplifying import next_step
from halfweave.source.flows.dataflow import Dataflow
from halfweave.transforms.parameters import TunableParameter
from tests.search.devices import FORMATS, ROUNDING, StandIn, interval, modelled, summary_of


def device_with(sites, speedup, strategy="auto", **keys):
    """`speedup` is a function of the numbers of the sites that are narrowed. No error comes near the budget."""

    def truth(variant):
        narrowed = {number for number, format_ in enumerate(variant.formats.values()) if format_ != "double"}
        return 0.1 * math.hypot(*map(ROUNDING.get, variant.formats.values())), speedup(narrowed)

    return StandIn(summary_of(sites, strategy=strategy), truth, **keys)


def narrowed_in_best(stand_in):
    history = stand_in.finished().history
    assert history.assessments[history.best.key].is_proven
    return {number for number, format_ in enumerate(history.best.formats.values()) if format_ != "double"}


@pytest.mark.parametrize("strategy", STRATEGIES)
@pytest.mark.parametrize("seed", range(3))
def test_only_the_changes_that_gain_stay(strategy, seed):
    def speedup(narrowed):
        return (2 if 0 in narrowed else 1) * (1.2 if 3 in narrowed else 1)

    assert narrowed_in_best(device_with(5, speedup, strategy=strategy, noise=0.03, seed=seed)) == {0, 3}


def test_two_changes_that_gain_only_together_both_stay():
    assert narrowed_in_best(device_with(5, lambda narrowed: 2 if narrowed >= {1, 2} else 1, noise=0.02)) == {1, 2}


def test_of_two_changes_that_give_the_same_gain_one_stays():
    assert narrowed_in_best(device_with(5, lambda narrowed: 2 if narrowed & {1, 2} else 1, noise=0.02)) in ({1}, {2})


@pytest.mark.parametrize("strategy", STRATEGIES)
def test_a_small_gain_that_every_first_timing_misses_is_found(strategy):
    def speedup(narrowed):
        return (1.13 if 1 in narrowed else 1) * 0.8 ** len(narrowed - {1})

    stand_in = device_with(3, speedup, strategy=strategy, noise=0.05, luck=0.87)
    stand_in.random.gauss = lambda *_: 0  # so a first timing is 0.98, with an interval up to 1.08
    assert narrowed_in_best(stand_in) == {1}


@pytest.mark.parametrize("seed", range(5))
def test_where_nothing_gains_the_original_meets_a_few_variants_once(seed):
    stand_in = device_with(4, lambda narrowed: 1, noise=0.05, luck=0.97, seed=seed)
    history = stand_in.finished().history
    assert history.best.key == history.original_id
    assert 0 < sum(rival == history.original_id for _, rival in stand_in.compared) <= 8


def test_a_variant_that_is_found_after_the_original_was_the_rival_is_simplified_too():
    stand_in = device_with(3, lambda narrowed: 2 if 0 in narrowed else 1)
    original = stand_in.summary.space.original
    early = Variant(formats={"s0": "double", "s1": "float", "s2": "double"})
    late = Variant(formats={"s0": "float", "s1": "float", "s2": "float"})
    first, no_gain, fast = (
        outcome.measurement for outcome in stand_in.measure(MeasureRequest(variants=(original, early, late)), 1)
    )
    comparison = Comparison(rival=original.key, number=1, speedup=interval(1))
    earlier = [first, no_gain.model_copy(update={"comparisons": (comparison,)})]
    assert next_step(History(stand_in.summary, earlier), lambda *_: (), most=8) is None
    step = next_step(History(stand_in.summary, [*earlier, fast]), lambda *_: (), most=8)
    assert Variant(formats={"s0": "float", "s1": "double", "s2": "float"}) in step.variants


def test_a_double_goes_no_further_than_float_unless_that_gains():
    best = device_with(4, lambda narrowed: 2 if 1 in narrowed else 1, luck=1.02, noise=0.03).finished().history.best
    assert list(best.formats.values()) == ["double", "float", "double", "double"]


@pytest.mark.parametrize("declared", ["double", "float"])
def test_a_leader_first_meets_itself_with_only_its_buffers_in_half(declared):
    choices = FORMATS[FORMATS.index(declared) :]
    sites = [Site(name=name, declared=declared, choices=choices) for name in ("buffer", "a", "b")]
    summary = summary_of(0).model_copy(update={"space": Space(sites=sites), "dataflow": Dataflow(stored={"buffer": 1})})
    lucky = Variant(formats={"buffer": "half", "a": "half", "b": "half"}, arithmetic="half")
    stand_in = StandIn(summary, lambda variant: (0, 1.3 if variant == lucky else 1))
    measured = stand_in.measure(MeasureRequest(variants=(summary.space.original, lucky)), 1)
    step = next_step(History(summary, [outcome.measurement for outcome in measured]), lambda *_: (), most=1)
    assert step.variants == (Variant(formats={"buffer": "half", "a": "float", "b": "float"}),)


def test_many_small_gains_are_not_given_up_one_by_one():
    kept = narrowed_in_best(device_with(10, lambda narrowed: 1.015 ** len(narrowed)))
    assert 1.015 ** len(kept) >= 0.95 * 1.015**10


@pytest.mark.parametrize(("share", "stay"), [(0.985, {1}), (0.96, {1, 2})])
def test_a_change_does_not_stay_for_what_equal_variants_drift_apart(share, stay):
    def speedup(narrowed):
        return (2 if 1 in narrowed else 1) * (1 if 2 in narrowed else share)

    def narrow_intervals(request, seconds):
        rival = stand_in.truth(request.rival)[1]
        values = {variant.key: stand_in.truth(variant)[1] / rival for variant in request.variants}
        return {key: Interval(value=value, low=value - 0.003, high=value + 0.003) for key, value in values.items()}

    stand_in = device_with(4, speedup)
    stand_in.compare = narrow_intervals
    assert narrowed_in_best(stand_in) == stay


@pytest.mark.slow
def test_dozens_of_idle_changes_go_in_few_steps():
    stand_in = device_with(40, lambda narrowed: 3 if narrowed >= {5, 20, 35} else 1, noise=0.01)
    assert narrowed_in_best(stand_in) == {5, 20, 35}
    assert len(stand_in.compared) < 120


@pytest.mark.parametrize("seed", range(8))
def test_short_of_time_the_winner_is_proven_before_the_rest_of_the_front_is_timed(seed):
    cases = (Case(name="second seed", fingerprint="2"), Case(name="third seed", fingerprint="3"))
    stand_in = StandIn(summary_of(12, cases=cases, seconds=6 + seed), modelled, noise=0.03, seed=seed)
    measure = stand_in.measure

    def slower_than_expected(request, seconds):
        outcomes = measure(request, seconds)
        if request.confirm:
            stand_in.now += 0.15 * len(outcomes)
        return outcomes

    stand_in.measure = slower_than_expected
    history = stand_in.finished().history
    assert history.best.key == history.rivals.current


@pytest.mark.parametrize("lost", [1, math.inf])
def test_a_comparison_that_a_busy_device_ruined_is_made_once_more(lost):
    stand_in = device_with(4, lambda narrowed: 2 if 1 in narrowed else 1, luck=1.02, noise=0.03)
    compare, answers = stand_in.compare, []

    def lost_at_first(request, seconds):
        answers.append(compare(request, seconds))
        return dict.fromkeys(answers[-1]) if len(answers) <= lost else answers[-1]

    stand_in.compare = lost_at_first
    results = stand_in.finished()
    if lost == 1:
        assert list(results.history.best.formats.values()) == ["double", "float", "double", "double"]
        assert results.warnings == []
    else:
        assert len(answers) == 2
        assert results.warnings[0].endswith("so some may gain nothing")


@pytest.mark.parametrize("seed", range(10))
def test_where_nothing_gains_the_original_is_best_however_lucky_a_first_timing_was(seed):
    assert narrowed_in_best(device_with(5, lambda _: 1, noise=0.03, luck=1.05, seed=seed)) == set()


@pytest.mark.parametrize("kernels", [["k"], ["first", "second"]])
@pytest.mark.parametrize(("real_gain", "stay"), [(1, False), (1.07, True)])
def test_vectors_stay_only_if_the_timing_that_is_reported_shows_their_gain(kernels, real_gain, stay):
    widths = [TunableParameter(name=f"{kernel}.vector-width", choices=[2, 4]) for kernel in kernels]

    def truth(variant, gain_of_each=real_gain):
        return 1e-7, (1 if variant.formats["s0"] == "double" else 2) * gain_of_each ** len(variant.parameters)

    def favouring_vectors(request, seconds):
        rival = truth(request.rival, 1.07)[1]
        return {variant.key: interval(truth(variant, 1.07)[1] / rival) for variant in request.variants}

    stand_in = StandIn(summary_of(1, space={"parameters": widths}), truth)
    stand_in.compare = favouring_vectors
    results = stand_in.finished()
    best = results.history.best
    assert (best.formats, len(best.parameters)) == ({"s0": "float"}, len(kernels) if stay else 0)
    assert results.history.assessments[best.key].is_proven
    assert not any("no clear gain" in finding for finding in findings.about_best(results))


@pytest.mark.parametrize("seed", range(3))
def test_steps_to_simpler_variants_do_not_lose_the_speedup_in_noise(seed):
    """Each of eight sites gains 7% in half, which a single comparison at this noise often misses."""
    runner = StandIn(summary_of(12), modelled, noise=0.08, seed=seed)
    assert modelled(runner.finished().history.best)[1] > 0.87 * 96 / 32
