"""Which variants a history singles out, and which earlier measurements a campaign takes over."""

import pytest

from halfweave.campaign.quality import Quality
from halfweave.measure.timing import Interval
from halfweave.measurement import Check, Comparison, Disagreement, Measurement, Worst
from halfweave.outline import Case
from halfweave.report.verdict import verdict
from halfweave.results import Results
from halfweave.search.reuse import reusable
from tests.search.devices import DEVICE, outline_of

CASES = (Case(name="larger", fingerprint="l"),)


def checked(error, case="l", **keys):
    return {"checks": (Check(case=case, status="nonfinite" if error is None else "ok", error=error, **keys),)}


def measurement(formats, error, low, value, **keys):
    """Timed afresh and checked, unless `keys` say otherwise."""
    figures = {"speedup": Interval(value=value, low=low, high=2 * value - low), "pairs": 18, "error": error}
    figures |= {"status": "ok", "confirmed": True, "bounds_checked": True, **checked(error), **keys}
    return Measurement(formats={f"s{at}": format_ for at, format_ in enumerate(formats.split())}, **figures)


ORIGINAL, FLOAT = measurement("double", 0, 1, 1, pairs=None), measurement("float", 1e-7, 1.1, 1.2)


def half(**keys):
    return measurement("half", 1e-4, 3, 3.1, **keys)


def results_of(*measurements, quality=None, stopped="exhausted"):
    outline = outline_of(len(measurements[0].formats), cases=CASES)
    outline = outline.model_copy(update={"quality": Quality(**quality)} if quality else {})
    return Results(outline, DEVICE, measurements, stopped)


def formats_of(variant):
    return variant and " ".join(variant.formats.values())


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
        ({"confirmed": False, "checks": ()}, "it has only a first timing"),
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
    assert verdict(results).startswith("The device stayed busy" if "busy" in keys else "No variant is proven")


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


def against(rival, value):
    speedup = Interval(value=value, low=value - 0.01, high=value + 0.01)
    return {"comparisons": (Comparison(rival=rival.key, number=1, speedup=speedup),)}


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
    results = Results(outline_of(1), DEVICE, measurements, "exhausted").document()
    assert [one["seconds"] for one in results["variants"]] == pytest.approx([0.015, 0.007, 0.004])


def test_only_what_lies_in_the_space_and_was_timed_on_a_steady_device_is_reused():
    others = [measurement("bfloat16", 1e-3, 2, 2), half(parameters={"tile": 8}), half(busy=True)]
    assert list(map(formats_of, reusable(outline_of(1), [ORIGINAL, *others, FLOAT]))) == ["double", "float"]


def test_an_earlier_timing_proves_nothing_and_an_earlier_check_holds():
    outline = outline_of(1, cases=CASES)
    history = Results(outline, DEVICE, reusable(outline, [ORIGINAL, FLOAT]), None).history
    assert (formats_of(history.best), formats_of(history.candidate)) == ("double", "float")
    assert history.validated(history.candidate)


def test_errors_against_the_original_and_against_the_reference_are_not_mixed():
    replaced = outline_of(1).model_copy(update={"disagreement": Disagreement(error=1, replaced=True)})
    earlier = [FLOAT, half(against_original=True)]
    assert list(map(formats_of, reusable(outline_of(1), earlier))) == ["float"]
    assert list(map(formats_of, reusable(replaced, earlier))) == ["half"]


def test_checks_are_made_again_where_a_tighter_budget_makes_the_original_the_reference():
    earlier = [measurement("double", 0, 1, 1, **checked(2e-3)), FLOAT]
    assert [variant.checks for variant in reusable(outline_of(1, cases=CASES), earlier)] == [(), ()]


@pytest.mark.parametrize(("timeout", "kept"), [(1, 1), (2, 1), (3, 0)])
def test_a_variant_that_timed_out_gets_another_try_only_with_a_longer_timeout(timeout, kept):
    hung = Measurement(formats={"s0": "half"}, status="timed_out", timeout=2)
    assert len(reusable(outline_of(1, timeout=timeout), [hung])) == kept


def test_a_share_of_the_budget_follows_a_changed_budget():
    worst = {name: Worst(output=name, index=(0,), got=1, reference=2) for name in "uv"}
    outputs = {"u": {"max_abs": 0.05}, "v": {"max_abs": 0.5}}
    earlier = measurement("half", 0.5, 2, 2, outputs=outputs, worst=worst["v"], worst_of_each=worst)
    quality = Quality(metric="max_abs", budget=1, outputs={"u": {"budget": 0.025}})
    [one] = reusable(outline_of(1).model_copy(update={"quality": quality}), [earlier])
    assert (one.error, one.worst.output) == (2, "u")
