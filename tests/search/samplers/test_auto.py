"""`auto` on recorded results, and on formulas whose best variants are known."""

import math

import numpy as np
import pytest

from halfweave.campaign.tuning import Tuning
from halfweave.core.formats import FORMATS, NUMBERS, Format
from halfweave.core.sites import Site
from halfweave.problem.space import Space
from halfweave.results.measurement import Measurement
from halfweave.results.requests import Outcome
from halfweave.source.flows.dataflow import Dataflow
from tests.search.devices import BUDGET, BYTES, ROUNDING, StandIn, area, halves, modelled, recorded, summary_of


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


def test_after_one_variant_hangs_it_tries_none_with_the_same_cause():
    class Hanging(StandIn):
        def measure(self, request, seconds):
            for position, variant in enumerate(request.variants):
                if "s1" in halves(variant):
                    done = super().measure(
                        request.model_copy(update={"variants": request.variants[:position]}), seconds
                    )
                    return [*done, Outcome(Measurement(**variant.model_dump(), status="timed_out"))]
            return super().measure(request, seconds)

    history = Hanging(summary_of(7), modelled).finished().history
    # Three of the mixes that people try by hand have it in half, as does the variant with it alone.
    assert sum(variant.status == "timed_out" for variant in history.latest.values()) <= 4
    assert halves(history.best) == {"s2", "s4", "s5"}


@pytest.mark.parametrize("strategy", ["auto", "exhaustive"])
def test_constants_are_tuned_with_the_formats_and_precision_gets_no_credit_for_them(strategy):
    def moving(variant):
        """The best tile is the one that holds 128 bytes of s1, and each step away from it costs a fifth."""
        error, gain = modelled(variant)
        tile_bytes = variant.setting.get("tile", 8) * BYTES[variant.formats["s1"]]
        return error, gain * 1.25 * 0.8 ** abs(math.log2(tile_bytes / 128))

    tuning = Tuning(
        choices={"tile": (8, 16, 32, 64, 128)}, constants={"tile": 8}, restrictions=("tile * bytes.s0 <= 256",)
    )
    history = StandIn(summary_of(4, strategy=strategy, space={"tuning": tuning}), moving).finished().history
    assert (history.tuned_original.setting, history.tuned_original.gain) == ({"tile": 16}, 1.25)
    assert (history.best.setting, halves(history.best)) == ({"tile": 64}, {"s1", "s2"})
    assert history.best.speedup_over_tuned.value == pytest.approx(32 / 12)
    assert all(
        variant.setting.get("tile", 8) * BYTES[variant.formats["s0"]] <= 256 for variant in history.latest.values()
    )


class Byte(Format):
    """A storage format that the engine has never heard of."""

    name = "byte"
    other_names = ()
    bits = 8
    significand_bits = 4
    smallest_normal = 2.0**-6
    overflows_from = 464.0
    computes_in = "float"
    dtype = np.dtype(np.uint8)


def test_a_new_storage_format_goes_where_it_is_accurate_enough_and_gains(monkeypatch):
    for table, entry in ((FORMATS, Byte()), (NUMBERS, 1), (BYTES, 1), (ROUNDING, 2.0**-4)):
        monkeypatch.setitem(table, "byte", entry)

    def truth(variant):
        """s0 needs float, s1 needs half, and s3 gains nothing below float."""
        formats = list(variant.formats.values())
        errors = (ROUNDING[format_] * factor for format_, factor in zip(formats, (50, 0.1, 1e-3, 1e-3), strict=True))
        *sizes, last = map(BYTES.get, formats)
        return math.hypot(*errors), 32 / (sum(sizes) + max(last, 4))

    sites = [
        Site(name=f"s{number}", declared="double", choices=("double", "float", "half", "byte")) for number in range(4)
    ]
    history = StandIn(summary_of(4).model_copy(update={"space": Space(sites=sites)}), truth).finished().history
    assert list(history.best.formats.values()) == ["float", "half", "byte", "float"]
    assert len(history.latest) < 4**4 / 2


def test_luck_cannot_put_a_variable_in_a_register_into_half():
    def lucky_in_half(variant):
        in_buffer = 4 / BYTES[variant.formats["s1"]] + 1
        return 0.1 * BUDGET * (1 + len(halves(variant))), in_buffer * 1.05 ** len(halves(variant) - {"s1"})

    dataflow = Dataflow(stored={"s1": 1000}, in_registers=("s0", "s2", "s3", "s4"))
    history = StandIn(summary_of(5).model_copy(update={"dataflow": dataflow}), lucky_in_half).finished().history
    assert halves(history.best) == {"s1"}
    assert {"s0"} in map(halves, history.latest.values())  # its error alone is still reported
