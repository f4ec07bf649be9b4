"""Which variants a history singles out, and which earlier measurements a campaign takes over."""

import pytest

from halfweave.campaign.quality import Quality
from halfweave.measure.timing import Interval
from halfweave.measurement import Check, Measurement, Worst
from halfweave.outline import Case
from halfweave.results import Results
from halfweave.search.history import reusable
from tests.search.devices import DEVICE, outline_of

CASES = (Case(name="larger", fingerprint="l"),)


def measurement(format_, error, low, value, **keys):
    speedup = Interval(value=value, low=low, high=2 * value - low)
    return Measurement(formats={"s0": format_}, status="ok", error=error, speedup=speedup, confirmed=True, **keys)


def checked(error, case="l"):
    return {"checks": (Check(case=case, status="nonfinite" if error is None else "ok", error=error),)}


ORIGINAL, FLOAT = measurement("double", 0, 1, 1), measurement("float", 1e-7, 1.1, 1.2)


@pytest.mark.parametrize(
    ("measurements", "best"),
    [
        ([ORIGINAL, FLOAT, measurement("half", 2e-3, 3, 3.1)], "float"),
        ([ORIGINAL, measurement("float", 1e-7, 0.99, 1.5)], "double"),
        ([ORIGINAL, measurement("half", 1e-4, 3, 3.1, emulated=True)], "double"),
        ([measurement("double", 1, 1, 1), measurement("float", 1e-7, 0.4, 0.5)], "float"),
        ([measurement("double", 1, 1, 1)], None),
        ([ORIGINAL, FLOAT, measurement("half", 1e-4, 3, 3.1, **checked(2e-3))], "float"),
        ([ORIGINAL, FLOAT, measurement("half", 1e-4, 3, 3.1, **checked(None))], "float"),
        ([ORIGINAL, FLOAT, measurement("half", 1e-4, 3, 3.1, **checked(None, "gone"))], "half"),
    ],
    ids=[
        *("within the budget", "clearly faster", "not emulated", "slower if it must be", "none"),
        *("within it on other inputs", "finite on other inputs", "judged on this campaign's inputs alone"),
    ],
)
def test_the_best_variant_is(measurements, best):
    found = Results(outline_of(1, cases=CASES), DEVICE, measurements, "exhausted").history.best
    assert (found and found.formats["s0"]) == best


def test_a_best_that_was_not_checked_gets_a_warning():
    results = Results(outline_of(1, cases=CASES), DEVICE, [ORIGINAL, FLOAT], "time")
    assert results.warnings == [
        "the time ran out before 2 of the winners, the best among them, were checked on other inputs"
    ]


def test_the_originals_time_comes_from_the_pairs_and_not_from_its_cold_start():
    measurements = [
        measurement("double", 0, 1, 1, seconds=0.027),
        measurement("float", 1e-7, 1.9, 2, seconds=0.007, original_seconds=0.014),
        measurement("half", 1e-4, 3.9, 4, seconds=0.004, original_seconds=0.016),
    ]
    results = Results(outline_of(1), DEVICE, measurements, "exhausted").document()
    assert [one["seconds"] for one in results["variants"]] == pytest.approx([0.015, 0.007, 0.004])


def test_only_what_lies_in_the_space_is_reused():
    outside = [measurement("bfloat16", 1e-3, 2, 2), measurement("half", 1e-4, 2, 2, parameters={"tile": 8})]
    assert reusable(outline_of(1), [ORIGINAL, *outside, FLOAT]) == [ORIGINAL, FLOAT]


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
