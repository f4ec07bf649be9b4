"""Searches whose passes are long, on a stand-in whose errors and clock are modelled."""

import math

import pytest

from halfweave.core.ranges import Range
from halfweave.measure.passes import ErrorSoFar, OriginalPass
from halfweave.problem.summary import Case
from halfweave.report.verdict import verdict
from halfweave.results.measurement import Ranges
from halfweave.results.requests import Outcome
from halfweave.results.reuse import reusable
from tests.search.devices import BUDGET, ROUNDING, StandIn, halves, modelled, summary_of

LAUNCHES = 1024
CASES = (Case(name="seed 1", fingerprint="1"), Case(name="seed 2", fingerprint="2"))


def long_summary(sites=8, seconds_of_pass=2, shares=None, kernels_of=None, **settings):
    summary = summary_of(sites, cases=CASES, **settings)
    original_pass = OriginalPass(seconds=seconds_of_pass, is_long=True, kernel_shares=shares or {"k": 1})
    dataflow = summary.dataflow
    if kernels_of:
        dataflow = dataflow.model_copy(update={"kernels_of": kernels_of, "stored": {"s0": 1000}})
    return summary.model_copy(update={"original_pass": original_pass, "dataflow": dataflow})


class LongPass(StandIn):
    """`magnifies` tells by how much a site's rounding shows after a share of the pass."""

    def __init__(self, summary, magnifies, *, launches=lambda variant: LAUNCHES, largest=None):
        self.magnifies, self.launches, self.largest = magnifies, launches, largest or {}
        self.whole_passes = []
        super().__init__(summary, lambda variant: (self.error(variant, 1), self.speedup(variant)))
        self.seconds_of_pass = summary.original_pass.seconds
        self.now = 3 * self.seconds_of_pass

    def error(self, variant, share):
        if any(self.largest.get(site, 0) > 65504 and self.magnifies(site, 1) for site in halves(variant)):
            return None
        return math.hypot(
            *(ROUNDING[format_] * self.magnifies(site, share) for site, format_ in variant.formats.items())
        )

    def speedup(self, variant):
        return modelled(variant)[1] * LAUNCHES / self.launches(variant)

    def measure(self, request, seconds):
        outcomes, deadline = [], self.now + seconds
        for variant in request.variants:
            if outcomes and self.now > deadline:
                break
            outcomes.append(
                Outcome(self.screened(variant, request) if request.screen else self.whole(variant, request))
            )
            self.now += outcomes[-1].measurement.cost
        return outcomes

    def screened(self, variant, request):
        measurement = self._measurement(variant, request, 0.2)
        if measurement.error is None:
            return measurement.model_copy(update={"screened_on": 2 / LAUNCHES})
        points = [ErrorSoFar(share=n / LAUNCHES, launches=n, error=self.error(variant, n / LAUNCHES)) for n in (2, 8)]
        # On a part, nothing shows that a solver will need more iterations.
        speedup = {end: value * self.launches(variant) / LAUNCHES for end, value in measurement.speedup}
        return measurement.model_copy(
            update={
                "error": points[-1].error,
                "first_errors": tuple(points),
                "screened_on": points[-1].share,
                "launches": {"k": LAUNCHES},
                "speedup": measurement.speedup.model_copy(update=speedup),
            }
        )

    def whole(self, variant, request):
        is_original = variant == self.summary.space.original
        self.whole_passes += [] if is_original else [variant]
        cost = 0.1 if is_original else self.seconds_of_pass * (2.5 if request.confirm else 0.8)
        return self._measurement(variant, request, cost).model_copy(update={"launches": {"k": self.launches(variant)}})

    def check(self, request, seconds):
        self.now += self.seconds_of_pass * len(request.variants)
        return super().check(request, seconds)

    def profile_ranges(self, seconds, on_part):
        return Ranges(
            of_sites={site: Range(lowest=0, highest=value, smallest=1) for site, value in self.largest.items()}
        )


def steady(site, share):
    return 50 if site in ("s0", "s3") else 0.1


def test_a_hundred_variants_are_screened_and_few_get_a_whole_pass():
    runner = LongPass(long_summary(), steady)
    results = runner.finished()
    document = results.document()
    assert halves(results.history.best) == {"s1", "s2", "s4", "s5", "s6", "s7"}
    assert len(document["variants"]) + document["screened"] > 100
    assert {variant["id"] for variant in document["variants"]} == {
        results.history.original_id,
        *(variant.key for variant in runner.whole_passes),
    }
    assert len(runner.whole_passes) < 10
    assert runner.now < results.summary.time_limit == 120


@pytest.mark.parametrize("seed", range(4))
def test_lucky_first_timings_do_not_each_get_a_whole_pass(seed):
    runner = LongPass(long_summary(12, seconds_of_pass=1), steady)
    runner.noise, runner.luck = 0.08, 1.15
    runner.random.seed(seed)
    results = runner.finished()
    assert results.history.assessments[results.history.best.key].is_proven
    assert runner.speedup(results.history.best) > 0.9 * 96 / 28  # all in half, but for two in float
    assert sum(variant.confirmed for variant in results.history.successful) <= 5


def test_the_site_whose_error_comes_late_is_found_without_trying_every_mix_that_has_it():
    def late(site, share):
        return 0.3 + (1000 if share > 0.9 else 0) if site == "s2" else 0.1

    runner = LongPass(long_summary(), late)
    best = runner.finished().history.best
    assert halves(best) == {"s0", "s1", "s3", "s4", "s5", "s6", "s7"}
    assert best.error == runner.error(best, 1) < BUDGET
    assert sum("s2" in halves(variant) for variant in runner.whole_passes) <= 4


@pytest.mark.parametrize(
    "course",
    [lambda share: min(20 * share, 0.5), lambda share: 0.5 if share == 1 else 20],
    ids=["it stops growing", "it shrinks"],
)
def test_an_error_that_looks_too_large_on_a_part_gets_its_chance(course):
    runner = LongPass(long_summary(4), lambda site, share: course(share) if site == "s1" else 0.1)
    assert halves(runner.finished().history.best) == {"s0", "s1", "s2", "s3"}


def test_a_format_that_makes_a_solver_take_longer_is_left():
    runner = LongPass(
        long_summary(),
        lambda site, _: 0.2 if site == "s5" else 0.1,
        launches=lambda variant: LAUNCHES * (3 if "s5" in halves(variant) else 1),
    )
    best = runner.finished().history.best
    assert halves(best) == {"s0", "s1", "s2", "s3", "s4", "s6", "s7"}
    assert best.launches == {"k": LAUNCHES}


def test_a_format_that_overflows_is_tried_once_and_stays_if_that_is_harmless():
    runner = LongPass(long_summary(), lambda site, _: 0 if site == "s2" else 0.1, largest={"s1": 1e6, "s2": 1e30})
    results = runner.finished()
    assert [halves(variant) for variant in results.tried.latest.values() if variant.status != "ok"] == [{"s1"}]
    assert "s2" in halves(results.history.best)


def test_sites_in_a_kernel_that_takes_no_time_are_not_mixed_in():
    kernels_of = {f"s{number}": ("cold" if number in (0, 6, 7) else "hot",) for number in range(8)}
    runner = LongPass(long_summary(shares={"hot": 0.99, "cold": 0.01}, kernels_of=kernels_of), lambda *_: 0.1)
    mixes = [variant for variant in runner.finished().tried.latest.values() if len(halves(variant)) > 1]
    assert {site for variant in mixes for site in halves(variant)} == {
        "s0",
        "s1",
        "s2",
        "s3",
        "s4",
        "s5",
    }  # s0 is a buffer


def test_too_little_time_is_said_first_with_seconds_that_are_enough():
    short = LongPass(long_summary(seconds=7), steady).finished()
    text = verdict(short)
    assert text.startswith("The time was too short for this search: it tried")
    assert "Nothing" not in text
    seconds = int(text.split("seconds = ")[1].split()[0])
    enough = LongPass(long_summary(seconds=seconds), steady).finished()
    assert enough.history.assessments[enough.history.best.key].is_proven
    assert enough.history.best.gain > 2


def test_a_search_that_goes_on_gets_further_every_time_and_ends_with_a_proof():
    summary, known, done = long_summary(2, seconds=1), [], []
    for _ in range(12):
        results = LongPass(summary, lambda *_: 0.1).finished(reusable(summary, known))
        known = list(results.tried.latest.values())
        done.append(sum(1 + (not variant.is_screened) + len(variant.checks) + variant.confirmed for variant in known))
        if results.history.best is not results.original:
            break
    assert done == sorted(set(done))
    assert halves(results.history.best) == {"s0", "s1"}


@pytest.mark.parametrize("strategy", ["exhaustive", "auto"])
@pytest.mark.parametrize("seconds", [3, 6, 10])
def test_no_search_ends_for_lack_of_time_with_time_left(strategy, seconds):
    runner = StandIn(summary_of(30, cases=CASES, strategy=strategy, seconds=seconds), modelled)
    assert runner.finished().stopped == "time"
    assert runner.now > 0.9 * seconds
