"""Searches on an emulated device, where the front is error against bytes. The answers come from trying every mix."""

import itertools
import math
import random

import pytest

from halfweave.campaign.strategies import STRATEGIES
from halfweave.campaign.tuning import Tuning
from halfweave.measure.passes import OriginalPass
from halfweave.problem.summary import Case
from halfweave.report.verdict import verdict
from halfweave.results.objectives import BYTES as FEWEST_BYTES
from halfweave.results.requests import Outcome
from halfweave.source.flows.dataflow import Dataflow
from halfweave.transforms.parameters import TunableParameter
from tests.search.devices import BUDGET, BYTES, FORMATS, ROUNDING, StandIn, halves, summary_of
from tests.search.test_long_passes import LongPass, long_summary

CASES = (Case(name="longer", fingerprint="l"),)
UNTIMED = {"speedup": None, "seconds": None, "pairs": None, "timed_on": None, "emulated": True}


class Untimed:
    """Makes a stand-in answer as the emulator does."""

    def measure(self, request, seconds):
        outcomes = super().measure(request, seconds)
        return [Outcome(measurement.model_copy(update=UNTIMED)) for measurement, _ in outcomes]

    def compare(self, request, seconds):
        raise AssertionError("nothing is timed")


class Emulator(Untimed, StandIn):
    pass


class LongEmulator(Untimed, LongPass):
    def screened(self, variant, request):
        return super().screened(variant, request).model_copy(update={"bounds_checked": False})


class Kernel:
    """Its first sites are buffers of these lengths, and each site magnifies its rounding by its own factor."""

    def __init__(self, lengths, factors, **settings):
        self.stored = {f"s{number}": length for number, length in enumerate(lengths)}
        self.factors = factors
        summary = summary_of(len(factors), cases=CASES, **settings)
        self.summary = summary.model_copy(update={"emulated": True, "dataflow": Dataflow(stored=self.stored)})

    def error(self, formats):
        return math.hypot(*(ROUNDING[name] * factor for name, factor in zip(formats, self.factors, strict=False)))

    def truth(self, variant):
        return self.error(variant.formats.values()), 1

    def fewest_bytes(self, budget=BUDGET):
        mixes = (mix for mix in itertools.product(FORMATS, repeat=len(self.stored)) if self.error(mix) <= budget)
        return min(sum(BYTES[name] * n for name, n in zip(mix, self.stored.values(), strict=True)) for mix in mixes)


def four_buffers(**settings):
    """Only s1, s2 and s3 can be half, and the budget has room for two of them."""
    return Kernel([1000, 3000, 500, 2000], [50, 1.3, 1.3, 1.3, 0.1, 0], **settings)


@pytest.mark.parametrize("strategy", STRATEGIES)
def test_every_strategy_ends_with_a_checked_smallest_that_changes_only_buffers(strategy):
    kernel = four_buffers(strategy=strategy)
    results = Emulator(kernel.summary, kernel.truth).finished()
    history = results.history
    assert results.stopped in ("exhausted", "converged")
    assert list(history.smallest.formats.values()) == ["float", "half", "float", "half", "double", "double"]
    assert history.smallest.buffer_bytes == kernel.fewest_bytes() == 16_000
    assert history.smallest.bounds_checked and history.validated(history.smallest)
    assert (history.best, history.candidate) == (results.original, None)
    assert all(effect.alone for site in results.sensitivities for effect in site.effects.values())
    assert not results.warnings


@pytest.mark.parametrize("seed", range(3))
def test_auto_finds_the_fewest_bytes_among_eight_buffers_in_few_trials(seed):
    draw = random.Random(seed)
    kernel = Kernel([draw.randrange(100, 5000) for _ in range(8)], [10 ** draw.uniform(-0.7, 0.7) for _ in range(12)])
    device = Emulator(kernel.summary, kernel.truth)
    history = device.finished().history
    assert history.smallest.buffer_bytes == kernel.fewest_bytes()
    assert len(history.latest) < 150


def test_the_slider_picks_the_smallest_that_was_checked_within_its_budget():
    kernel = four_buffers()
    history = Emulator(kernel.summary, kernel.truth).finished().history
    for budget in (1e-5, 7e-4, 1e-3, 2e-3, 0.1):
        pick = history.pick_for(budget)
        assert pick.smallest.buffer_bytes == kernel.fewest_bytes(budget)
        assert pick.smallest is history.smallest_within(budget)
        assert pick.best.key == history.original_id


def test_a_smallest_that_fails_on_other_inputs_gives_way():
    kernel = four_buffers()

    def elsewhere(variant):
        return None if "s1" in halves(variant) else kernel.truth(variant)[0]

    history = Emulator(kernel.summary, kernel.truth, elsewhere=elsewhere).finished().history
    assert halves(history.smallest) == {"s2", "s3"}


def test_a_short_search_keeps_to_its_seconds_and_still_checks_its_smallest():
    kernel = four_buffers(seconds=2)
    device = Emulator(kernel.summary, kernel.truth)
    results = device.finished()
    assert (results.stopped, device.now <= 2) == ("time", True)
    assert results.history.smallest.buffer_bytes <= 26_000  # all in float
    assert results.history.validated(results.history.smallest)
    assert verdict(results).startswith("Smallest: ")
    assert "The time was too short" in verdict(results)


def test_a_long_pass_gets_few_whole_runs_and_drops_an_error_that_only_shows_late():
    def magnifies(site, share):
        if site == "s1":
            return 0.1 if share < 0.5 else 100
        return 50 if site in ("s0", "s3") else 0.1

    summary = long_summary(6).model_copy(
        update={"emulated": True, "original_pass": OriginalPass(seconds=2, is_long=True)}
    )
    device = LongEmulator(summary, magnifies)
    results = device.finished()
    assert halves(results.history.smallest) == {"s2", "s4", "s5"}
    assert results.history.smallest.buffer_bytes == 18_000
    assert len(device.whole_passes) < len(results.screened)
    assert verdict(results).startswith("Smallest: 17.58 KiB of buffers, 38% of the original's 46.88 KiB")


def test_the_verdict_tells_a_saving_that_is_too_small_for_a_percentage():
    kernel = Kernel([100_000, 2], [1e5, 0.1])
    text = verdict(Emulator(kernel.summary, kernel.truth).finished())
    assert text.startswith("Smallest: 781.3 KiB of buffers, only 12 bytes less than the original")


def test_what_only_buys_speed_is_not_in_the_space_that_is_searched():
    parameters = [
        TunableParameter(name="k.vector-width", choices=(2, 4)),
        TunableParameter(name="relaxed-math", choices=("all",)),
    ]
    tuning = Tuning(choices={"block": (64, 128)}, constants={"block": 64})
    space = summary_of(2, space={"tuning": tuning, "parameters": parameters, "asks_for_parameters": True}).space
    assert space.count == 9 * 3 * 2 * 2
    searched = list(FEWEST_BYTES.worth_searching(space).variants())
    assert len(searched) == 9
    assert not any(variant.parameters for variant in searched)
