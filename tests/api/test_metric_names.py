"""Measurements under a metric function are reused only if its caller names it."""

import numpy as np
import pytest

import halfweave
from tests.servers import SMALL_KERNEL

X = np.random.default_rng(2).uniform(1, 2, 1024)
SCALE = (SMALL_KERNEL, [X, 0 * X, 0.5], X.size)
QUICK = {"budget": 1e-9, "search": {"strategy": "exhaustive", "formats": ["double", "half"], "vectorize": False}}
ERROR = 0.5 * abs(X.astype(np.float16) - X).max()  # with x in half


def times(factor):
    return lambda got, wanted: factor * abs(got - wanted).max()


def error_of_half_x(result):
    return next(variant.error for variant in result.variants.values() if variant.changes == "half: x")


@pytest.mark.slow
def test_the_name_alone_decides_what_is_reused(tmp_path):
    def exact_or_nothing(got, wanted):
        """What it refuses is never timed, and so is reused even from a busy machine."""
        return 0 if np.array_equal(got, wanted) else np.nan

    first = halfweave.tune(*SCALE, metric=exact_or_nothing, metric_name="worst v1", **QUICK)
    first.save(tmp_path / "first.zip")
    # An archive's name does not vouch for the function that it is given now.
    assert halfweave.run(tmp_path / "first.zip", metric=times(5), set="x=half").error == pytest.approx(5 * ERROR)
    for factor, name, wanted in [(2, None, 2 * ERROR), (3, "worst v1", None), (4, "worst v2", 4 * ERROR)]:
        result = halfweave.tune(*SCALE, metric=times(factor), metric_name=name, **QUICK)
        assert error_of_half_x(result) == pytest.approx(wanted)

    loaded = halfweave.load(tmp_path / "first.zip")
    assert loaded.to_dict()["quality"]["metric"] == "custom: worst v1"
    assert loaded.plot().layout.xaxis.title.text == "Error: worst v1"


@pytest.mark.slow
def test_the_name_is_the_metrics_title():
    check = halfweave.check(*SCALE, metric=times(1), metric_name="psnr", budget=1, set="x=half", speedup=0)
    assert check.criteria[0] == (True, "error on its own inputs", f"psnr {ERROR:.2e}, for a budget of 1")


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"metric_name": "v1"}, "metric_name: it names a function"),
        ({"metric": times(1), "metric_name": " "}, "metric_name: a metric's name is one line"),
        ({"metric": times(1), "quality": {"metric_name": "v1"}}, "quality.metric_name: give it in Python"),
    ],
)
def test_a_name_that_cannot_be_used(options, message):
    with pytest.raises(halfweave.InputError, match=message):
        halfweave.tune(*SCALE, **options)
