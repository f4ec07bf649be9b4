"""Which variants a history singles out, and which earlier measurements a campaign takes over."""

import pytest

from halfweave.campaign.quality import Quality
from halfweave.measure.disagreement import Disagreement
from halfweave.measure.timing import Interval
from halfweave.problem.summary import Case
from halfweave.report.verdict import verdict
from halfweave.results.measurement import Check, Comparison, Measurement, Worst
from halfweave.results.program import Trial
from halfweave.results.results import Results
from halfweave.results.reuse import reusable, without_older_proofs
from tests.search.devices import DEVICE, summary_of

CASES = (Case(name="larger", fingerprint="l"),)


def checked(error, case="l", **keys):
    return {"checks": (Check(case=case, status="nonfinite" if error is None else "ok", error=error, **keys),)}


def measurement(formats, error, low, value, **keys):
    """Timed afresh and checked, unless `keys` say otherwise."""
    figures = {"speedup": Interval(value=value, low=low, high=2 * value - low), "pairs": 18, "error": error}
    figures |= {"status": "ok", "confirmed": True, "bounds_checked": True, **checked(error), **keys}
    return Measurement(formats={f"s{number}": format_ for number, format_ in enumerate(formats.split())}, **figures)


ORIGINAL, FLOAT = measurement("double", 0, 1, 1, pairs=None), measurement("float", 1e-7, 1.1, 1.2)


def half(**keys):
    return measurement("half", 1e-4, 3, 3.1, **keys)


def results_of(*measurements, quality=None, stopped="exhausted"):
    summary = summary_of(len(measurements[0].formats), cases=CASES)
    summary = summary.model_copy(update={"quality": Quality(**quality)} if quality else {})
    return Results(summary, DEVICE, measurements, stopped)


def formats_of(variant):
    return " ".join(variant.formats.values()) if variant else None


@pytest.mark.parametrize(
    ("variant", "not_proven", "failed_on", "within"),
    [
        (half(), None, None, True),
        (measurement("half", 2e-3, 3, 3.1), "over_budget", None, False),
        (half(shares_of_change={"u": 0.11}), "loses_change", None, False),
        (half(shares_of_change={"u": 0.1}), None, None, True),
        (half(**checked(2e-3)), "over_budget", "larger", False),
        (half(**checked(None)), "failed", "larger", False),
        (half(**checked(1e-4, shares_of_change={"u": 1})), "loses_change", "larger", False),
        (half(**checked(None, "of another campaign")), "unchecked", None, True),
        (half(confirmed=False), "first_timing", None, True),
        (half(busy=True), "busy", None, True),
        (half(emulated=True), "emulated", None, True),
        (half(bounds_problem="it has inline assembly"), "bounds_unknown", None, True),
        (measurement("half", 1e-4, 1.03, 3.1), "no_gain", None, True),
        (Measurement(formats={"s0": "half"}, status="out_of_bounds", message="it writes"), "failed", None, False),
    ],
)
def test_only_a_proven_variant_is_best(variant, not_proven, failed_on, within):
    document = results_of(ORIGINAL, FLOAT, variant).document()
    listed = document["variants"][2]
    assert (listed["not_proven"], listed["failed_on"], listed["within_budget"]) == (
        not_proven,
        failed_on,
        within,
    )
    assert listed["proven"] == (not_proven is None)
    assert document["best"] == (FLOAT if not_proven else variant).key
    assert document["candidate"] is None


@pytest.mark.parametrize(
    ("keys", "reason"),
    [
        ({"confirmed": False, "checks": ()}, "it was timed only once"),
        ({"checks": ()}, "it has not been checked on all other inputs"),
        ({"busy": True}, "the device was busy while it was timed"),
    ],
)
@pytest.mark.parametrize("stopped", [None, "time"])
def test_until_one_is_proven_the_original_is_best_and_the_leader_is_the_candidate(keys, reason, stopped):
    results = results_of(ORIGINAL, half(**keys), stopped=stopped)
    document = results.document()
    assert (document["best"], document["candidate"]) == (ORIGINAL.key, half().key)
    assert f"But {reason}" in verdict(results)
    first = "The device stayed busy" if "busy" in keys else "No variant is proven"
    assert verdict(results).startswith("The time was too short" if stopped else first)
    assert first in verdict(results)


def test_a_variant_whose_fresh_timing_shows_no_gain_is_no_candidate():
    history = results_of(ORIGINAL, measurement("half", 1e-4, 1.01, 1.05)).history
    assert (history.best, history.candidate) == (ORIGINAL, None)


def test_the_smallest_has_passed_every_check_however_slow():
    sizes = {"double": 8, "float": 4, "half": 2}
    variants = [ORIGINAL, measurement("float", 1e-7, 0.4, 0.5), half(checks=())]
    sized = [variant.model_copy(update={"buffer_bytes": sizes[variant.formats["s0"]]}) for variant in variants]
    assert formats_of(results_of(*sized).history.smallest) == "float"


def test_if_the_original_misses_the_budget_a_slower_variant_is_best_or_none_is():
    original = measurement("double", 1, 1, 1)
    assert formats_of(results_of(original, measurement("float", 1e-7, 0.4, 0.5)).history.best) == "float"
    assert results_of(original).history.best is None


def test_nrmse_has_a_budget_by_default_and_under_another_metric_the_original_stays_best():
    assert (
        results_of(ORIGINAL, FLOAT, measurement("half", 1, 8, 8.3), quality={"metric": "NRMSE"}).history.best == FLOAT
    )
    results = results_of(ORIGINAL, FLOAT, half(), quality={"metric": "max_abs"})
    assert (results.history.best, results.history.smallest, results.history.candidate) == (ORIGINAL, ORIGINAL, None)
    assert verdict(results).startswith("There is no budget for max_abs")
    assert results.history.pick_for(1e-6).best == FLOAT


def test_a_search_that_had_time_for_no_variant_does_not_claim_that_none_is_faster():
    assert verdict(results_of(ORIGINAL, stopped="time")) == (
        "The time was too short for this search: it tried no variant."
        " To go on from here, search longer: give --seconds 120, or seconds = 120 under [search]."
    )


def test_a_race_beyond_the_budget_leaves_nothing_proven():
    race = Disagreement(error=0.1, is_race=True)
    summary = summary_of(1, cases=CASES).model_copy(update={"disagreement": race})
    results = Results(summary, DEVICE, [ORIGINAL, FLOAT], "exhausted")
    assert (results.history.best, results.history.smallest) == (ORIGINAL, ORIGINAL)
    assert results.document()["variants"][1]["not_proven"] == "race"
    assert verdict(results).startswith("The original has a race")


def test_the_verdict_says_when_bounds_that_cannot_be_checked_are_in_the_way():
    said = verdict(results_of(ORIGINAL, half(bounds_problem="it has blocks")))
    assert said.startswith("Nothing whose bounds can be checked is clearly faster")


def test_a_best_that_needs_no_speedup_shows_none_from_a_busy_device():
    said = verdict(results_of(measurement("double", 1, 1, 1), half(busy=True)))
    assert said.startswith("The device stayed busy")
    assert "3.1" not in said


def test_results_from_before_the_checks_say_so_first_and_are_proven_again_when_resumed():
    stored = [variant.model_copy(update={"bounds_checked": False}) for variant in (ORIGINAL, FLOAT)]
    assert verdict(results_of(*stored)).startswith("These results are from a version that checked neither bounds")
    history = results_of(*without_older_proofs(stored)).history
    assert (formats_of(history.best), formats_of(history.candidate)) == ("double", "float")
    assert history.validated(history.candidate) is None
    assert without_older_proofs([ORIGINAL, FLOAT]) == []


def against(rival, value, number=1, reach=0.01):
    speedup = Interval(value=value, low=value - reach, high=value + reach)
    return {"comparisons": (Comparison(rival=rival.key, number=number, speedup=speedup),)}


def test_noise_in_a_comparison_does_not_give_up_a_proven_gain():
    def best(value):
        original = measurement("double", 0, 1, 1, **against(FLOAT, value, reach=0.1))
        return formats_of(results_of(original, FLOAT).history.best)

    assert (best(0.92), best(0.98)) == ("float", "double")


def test_once_a_rival_has_failed_a_check_the_one_that_it_replaced_counts_again():
    first = measurement("half half", 2e-4, 2.9, 3)
    failed = measurement("half double", 1e-4, 2.9, 3, **against(first, 1), **checked(None))
    slow = measurement("double half", 1e-4, 1.9, 2, **against(failed, 0.66, 2))
    original = measurement("double double", 0, 1, 1, **against(slow, 0.5, 3))
    assert results_of(original, first, failed, slow).history.best == first


def test_a_best_whose_changes_were_not_timed_one_by_one_says_so():
    both = measurement("float float", 1e-7, 2.9, 3)
    warnings = results_of(measurement("double double", 0, 1, 1), both, stopped="time").warnings
    assert warnings == [
        "the time ran out before each of the best's changes was timed by itself, so some may gain nothing"
    ]


def test_of_variants_that_are_as_fast_the_one_with_the_fewest_changes_is_best():
    original, both = measurement("double double", 0, 1, 1), measurement("half half", 2e-4, 2.9, 3)

    def best(gain, **keys):
        return formats_of(results_of(original, both, measurement("half double", 1e-4, 2, gain, **keys)).history.best)

    assert (best(2.95), best(2.8)) == ("half double", "half half")
    # Timings from the same rounds count for more than two speedups from different ones.
    assert (best(2.8, **against(both, 0.99)), best(3.2, **against(both, 0.9))) == ("half double", "half half")


def test_the_originals_time_comes_from_the_pairs_and_not_from_its_cold_start():
    measurements = [
        measurement("double", 0, 1, 1, seconds=0.027),
        measurement("float", 1e-7, 1.9, 2, seconds=0.007, original_seconds=0.014),
        measurement("half", 1e-4, 3.9, 4, seconds=0.004, original_seconds=0.016),
    ]
    results = Results(summary_of(1), DEVICE, measurements, "exhausted").document()
    assert [variant["seconds"] for variant in results["variants"]] == pytest.approx([0.015, 0.007, 0.004])


def test_results_that_are_read_again_as_they_were_reported_keep_every_digit():
    for thousandths in range(1, 60):
        seconds = thousandths / 1000
        measurements = [
            measurement("double", 0, 1, 1, seconds=0.027, kernel_seconds={"a": 0.02, "b": 0.007}),
            measurement("float", 1e-7, 1.9, 2, seconds=seconds / 2, original_seconds=seconds),
        ]
        first = Results(summary_of(1), DEVICE, measurements, "exhausted")
        again = Results(summary_of(1), DEVICE, first.tried.latest, "exhausted")
        assert again.document() == first.document()


def test_only_what_lies_in_the_space_and_was_timed_on_a_steady_device_is_reused():
    others = [measurement("bfloat16", 1e-3, 2, 2), half(parameters={"tile": 8}), half(busy=True)]
    assert list(map(formats_of, reusable(summary_of(1), [ORIGINAL, *others, FLOAT]))) == ["double", "float"]


def test_an_earlier_timing_proves_nothing_and_an_earlier_check_holds():
    summary = summary_of(1, cases=CASES)
    history = Results(summary, DEVICE, reusable(summary, [ORIGINAL, FLOAT]), None).history
    assert (formats_of(history.best), formats_of(history.candidate)) == ("double", "float")
    assert history.validated(history.candidate)


def test_errors_against_the_original_and_against_the_reference_are_not_mixed():
    replaced = summary_of(1).model_copy(update={"disagreement": Disagreement(error=1, replaced=True)})
    earlier = [FLOAT, half(against_original=True)]
    assert list(map(formats_of, reusable(summary_of(1), earlier))) == ["float"]
    assert list(map(formats_of, reusable(replaced, earlier))) == ["half"]


def test_checks_are_made_again_where_a_tighter_budget_makes_the_original_the_reference():
    earlier = [measurement("double", 0, 1, 1, **checked(2e-3)), FLOAT]
    assert [variant.checks for variant in reusable(summary_of(1, cases=CASES), earlier)] == [(), ()]


def test_whether_the_original_misses_your_reference_on_other_inputs_is_found_out_again():
    summary = summary_of(1, cases=CASES).model_copy(update={"quality": Quality(budget=0.1, reference="double")})
    earlier = [measurement("double", 0, 1, 1, **checked(2e-3, disagreement=Disagreement(error=2e-3))), FLOAT]
    assert [len(variant.checks) for variant in reusable(summary, earlier)] == [0, 1]


@pytest.mark.parametrize(("timeout", "kept"), [(1, 1), (2, 1), (3, 0)])
def test_a_variant_that_timed_out_gets_another_try_only_with_a_longer_timeout(timeout, kept):
    hung = Measurement(formats={"s0": "half"}, status="timed_out", timeout=2)
    assert len(reusable(summary_of(1, timeout=timeout), [hung])) == kept


def test_a_share_of_the_budget_follows_a_changed_budget():
    worst = {name: Worst(output=name, index=(0,), got=1, reference=2) for name in "uv"}
    outputs = {"u": {"max_abs": 0.05}, "v": {"max_abs": 0.5}}
    earlier = measurement("half", 0.5, 2, 2, outputs=outputs, worst=worst["v"], worst_of_each=worst)
    quality = Quality(metric="max_abs", budget=1, outputs={"u": {"budget": 0.025}})
    [variant] = reusable(summary_of(1).model_copy(update={"quality": quality}), [earlier])
    assert (variant.error, variant.worst.output) == (2, "u")


def test_a_variant_as_inexact_as_one_that_failed_inside_the_program_is_no_candidate():
    original = measurement("double double", 0, 1, 1, pairs=None)
    failed = measurement("half half", 1e-4, 3, 3.1, program=Trial(accepted=False, problem="the check fails"))
    for error, is_candidate in ((0.9e-4, False), (1e-7, True)):
        other = measurement("half float", error, 2, 2.1, confirmed=False)
        results = results_of(original, failed, other)
        assert (results.history.candidate is not None) == is_candidate
        assert ("Nothing that holds inside the program is clearly" in verdict(results)) != is_candidate
