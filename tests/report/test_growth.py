"""What is said of an error's growth, for modelled errors whose course is known."""

import pytest

from halfweave.measure.passes import ErrorSoFar
from halfweave.report import growth
from halfweave.results.measurement import Measurement
from halfweave.results.results import Results
from tests.search.devices import DEVICE, interval, summary_of

LAUNCHES = (8, 32, 125, 500, 1000)


def with_errors(error_after):
    points = tuple(ErrorSoFar(share=count / 1000, launches=count, error=error_after(count)) for count in LAUNCHES)
    original = Measurement(formats={"s0": "double"}, status="ok", error=0, speedup=interval(1))
    variant = Measurement(
        formats={"s0": "half"}, status="ok", error=points[-1].error, speedup=interval(2), growth=points
    )
    return Results(summary_of(1), DEVICE, [original, variant], "exhausted"), variant


@pytest.mark.parametrize(
    ("error_after", "ending"),
    [
        (
            lambda count: 1e-7 * count,
            "still growing. Extrapolated at its last rate, it would miss the budget in a run about 10 times as long.",
        ),
        (lambda count: 2e-4 * (count / 1000) ** 0.5, "it would miss the budget in a run about 25 times as long."),
        (lambda count: 1e-12 * count, "it would stay within the budget in a run 1,000 times as long."),
        (lambda count: 1e-5 * count, "a run twice as long would have 2 times the error."),
        (lambda count: 1e-6 * min(count, 100), "The error has stopped growing by then."),
        (lambda count: 1e-4 * (count > 500), "so check a longer run before you rely on one."),
        (lambda count: {125: 9e-4, 1000: 2e-4}.get(count, 1e-4), "so a run of another length may have more."),
    ],
)
def test_what_it_means_for_a_longer_run(error_after, ending):
    assert growth.sentence(*with_errors(error_after)).endswith(ending)


def test_growth_that_speeds_up_is_named():
    assert "faster and faster" in growth.sentence(*with_errors(lambda count: 1e-8 * 2 ** (count / 100)))


def test_the_plot_has_each_point_and_the_budget():
    errors, budget = growth.figure(*with_errors(lambda count: 1e-7 * count))["data"]
    assert (errors["x"], errors["y"]) == (list(LAUNCHES), [1e-7 * count for count in LAUNCHES])
    assert budget["y"] == [1e-3, 1e-3]


def test_an_exact_variant_has_neither():
    results, variant = with_errors(lambda _: 0)
    assert (growth.sentence(results, variant), growth.figure(results, variant)) == (None, None)
