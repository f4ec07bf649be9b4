"""`auto` on recorded results, and on formulas whose best variants are known."""

import math

import pytest

from halfweave.campaign.strategies import STRATEGIES
from halfweave.campaign.tuning import Tuning
from halfweave.problem.summary import Case
from halfweave.results.measurement import Measurement
from halfweave.results.requests import Outcome
from halfweave.source.dataflow import Dataflow
from tests.search.devices import BUDGET, BYTES, ROUNDING, StandIn, area, modelled, recorded, summary_of


def halves(variant):
    return {name for name, format_ in variant.formats.items() if format_ == "half"}


def true_best(summary, truth):
    return max(gain for error, gain in map(truth, summary.space.variants()) if error is not None and error <= BUDGET)


@pytest.mark.parametrize("kernel", ["wave", "coulomb"])
@pytest.mark.slow
def test_it_finds_most_of_a_recorded_front_from_a_small_share_of_the_space(kernel):
    summary, truth = recorded(kernel)
    history, budget = StandIn(summary, truth).finished().history, summary.quality.budget
    # The whole recording's front is made of its luckiest timings, which no model can foresee.
    assert area(map(truth, history.front), budget) > 0.93 * area(map(truth, summary.space.variants()), budget)
    assert len(history.latest) < 0.05 * summary.space.size


@pytest.mark.parametrize("count", [0, 1, 3])
def test_a_small_space_is_measured_whole(count):
    results = StandIn(summary_of(count), modelled).finished()
    assert (results.stopped, len(results.history.latest)) == ("exhausted", 3**count)


@pytest.mark.parametrize("count", [6, 42])
def test_it_finds_the_best_and_stops_by_itself(count):
    results = StandIn(summary_of(count), modelled).finished()
    assert results.stopped == "converged"
    fastest = results.history.eligible[0]
    assert list(fastest.formats.values()) == ["float", "half", "half"] * (count // 3)
    # Among 42 sites, a single one gains too little to show.
    assert results.history.best.gain >= (1 if count == 6 else 0.95) * fastest.gain


@pytest.mark.slow
def test_with_more_sites_than_time_it_still_mixes_formats():
    device = StandIn(summary_of(150, seconds=15), modelled)
    best = device.finished().history.best
    assert device.now <= 15
    assert best.error <= BUDGET
    assert best.gain > 2


def overflowing(variant):
    """Two sites overflow only together."""
    error, gain = modelled(variant)
    return (None if {"s1", "s2"} <= halves(variant) else error), gain


def cancelling(variant):
    """s0 - s3 is exact if both are rounded alike, and ruinous if they are not."""
    formats = variant.formats
    apart = 50 * abs(ROUNDING[formats["s0"]] - ROUNDING[formats["s3"]])
    return math.hypot(apart, *(0.1 * ROUNDING[format_] for format_ in formats.values())), modelled(variant)[1]


def branching(variant):
    """Three roundings together tip a comparison."""
    error, gain = modelled(variant)
    return (0.3 if len(halves(variant) & {"s1", "s2", "s4", "s5"}) > 2 else error), gain


@pytest.mark.parametrize("truth", [overflowing, cancelling, branching])
@pytest.mark.slow
def test_it_copes_with_errors_that_do_not_add(truth):
    summary = summary_of(7)
    history = StandIn(summary, truth).finished().history
    assert history.best.gain == true_best(summary, truth)
    assert len(history.latest) < 0.1 * summary.space.size


def test_it_reports_the_smallest_buffers_even_where_they_are_slow():
    def slower_in_half(variant):
        return modelled(variant)[0], 2 / (1 + len(halves(variant)) + list(variant.formats.values()).count("double") / 7)

    summary = summary_of(7).model_copy(update={"dataflow": Dataflow(stored={"s0": 10, "s1": 10, "s2": 10, "s4": 10})})
    history = StandIn(summary, slower_in_half).finished().history
    assert not halves(history.best)
    assert history.smallest.buffer_bytes == 10 * (4 + 2 + 2 + 2)
    assert history.smallest.confirmed


@pytest.mark.parametrize("strategy", STRATEGIES)
def test_a_winner_that_fails_on_other_inputs_gives_way_to_one_that_holds(strategy):
    summary = summary_of(6, strategy=strategy, cases=(Case(name="longer", fingerprint="l"),))
    device = StandIn(
        summary, modelled, elsewhere=lambda variant: None if "s1" in halves(variant) else modelled(variant)[0]
    )
    results = device.finished()
    history = results.history
    assert history.validated(history.best)
    assert halves(history.best) == {"s2", "s4", "s5"}
    failed = [one for one in results.document()["variants"] if one["validated"] is False]
    assert failed
    assert all(one["formats"]["s1"] == "half" and one["validation"][0]["inputs"] == "longer" for one in failed)


def test_after_one_variant_hangs_it_tries_none_with_the_same_cause():
    class Hanging(StandIn):
        def measure(self, request, seconds):
            for at, variant in enumerate(request.variants):
                if "s1" in halves(variant):
                    done = super().measure(request.model_copy(update={"variants": request.variants[:at]}), seconds)
                    return [*done, Outcome(Measurement(**variant.model_dump(), status="timed_out"))]
            return super().measure(request, seconds)

    history = Hanging(summary_of(7), modelled).finished().history
    # Three of the mixes that people try by hand have it in half, as does the variant with it alone.
    assert sum(one.status == "timed_out" for one in history.latest.values()) <= 4
    assert halves(history.best) == {"s2", "s4", "s5"}


@pytest.mark.parametrize("strategy", ["auto", "exhaustive"])
def test_constants_are_tuned_with_the_formats_and_precision_gets_no_credit_for_them(strategy):
    def moving(variant):
        """The best tile is the one that holds 128 bytes of s1, and each step away from it costs a fifth."""
        error, gain = modelled(variant)
        return error, gain * 1.25 * 0.8 ** abs(
            math.log2(variant.setting.get("tile", 8) * BYTES[variant.formats["s1"]] / 128)
        )

    tuning = Tuning(
        choices={"tile": (8, 16, 32, 64, 128)}, constants={"tile": 8}, restrictions=("tile * bytes.s0 <= 256",)
    )
    history = StandIn(summary_of(4, strategy=strategy, space={"tuning": tuning}), moving).finished().history
    assert (history.tuned_original.setting, history.tuned_original.gain) == ({"tile": 16}, 1.25)
    assert (history.best.setting, halves(history.best)) == ({"tile": 64}, {"s1", "s2"})
    assert history.best.speedup_over_tuned.value == pytest.approx(32 / 12)
    assert all(one.setting.get("tile", 8) * BYTES[one.formats["s0"]] <= 256 for one in history.latest.values())


@pytest.mark.parametrize("strategy", STRATEGIES)
def test_a_restriction_on_the_first_of_many_sites_is_kept_without_walking_past_all_that_break_it(strategy):
    tuning = Tuning(choices={"wg": (16, 64)}, constants={"wg": 16}, restrictions=("wg * bytes.s0 <= 256",))
    summary = summary_of(24, strategy=strategy, seconds=3, space={"tuning": tuning})
    assert summary.space.count == (3 + 2) * 3**23
    assert len(list(summary_of(2, space={"tuning": tuning}).space.variants())) == (3 + 2) * 3
    assert all(map(summary.space.allows, StandIn(summary, modelled).finished().history.latest.values()))
