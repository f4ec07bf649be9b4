"""The figures of the metrics, against values that are worked out by hand."""

import math

import numpy as np
import pytest

from halfweave.campaign.quality import Quality
from halfweave.measure.error import NonFinite, Reference
from halfweave.measure.metrics import METRICS
from halfweave.measure.metrics.differences import Settings

NAN, INF = math.nan, math.inf


def score(got, wanted, metric, declared="double", **settings):
    return Reference(np.array(wanted), declared, Settings(**settings)).against(np.array(got)).figures([metric])[metric]


# The reference is (3, -4) and the variant gives (3, -5). The spacing of doubles at 4 is 2**-50.
BY_HAND = {
    "nrmse": 1 / 5,
    "rmse": math.sqrt(1 / 2),
    "mse": 1 / 2,
    "mae": 1 / 2,
    "max_abs": 1,
    "max_rel": 1 / 4,
    "mean_rel": 1 / 8,
    "rms_rel": math.sqrt(1 / 32),
    "male": math.log10(5 / 4) / 2,
    "rmsle": math.log10(5 / 4) / math.sqrt(2),
    "max_ulp": 2**50,
    "mean_ulp": 2**49,
    "psnr": 10 * math.log10(32),
    "mismatch": 1 / 2,
}


@pytest.mark.parametrize("metric", METRICS)
def test_each_metric_has_the_value_worked_out_by_hand(metric):
    assert score([3.0, -5], [3.0, -4], metric) == pytest.approx(BY_HAND[metric])
    assert score([3.0, -4], [3.0, -4], metric) == (300 if metric == "psnr" else 0)


def test_ulps_are_those_of_the_declared_type():
    assert score([1 + 2**-10], [1.0], "max_ulp", "float") == 2**13


def test_nrmse_is_the_rmse_where_the_reference_is_zero():
    assert score([3.0, 4], [0.0, 0], "nrmse") == pytest.approx(math.sqrt(12.5))


@pytest.mark.parametrize("scale", [1e-300, 1e300])
def test_nrmse_holds_where_squares_leave_the_range_of_double(scale):
    assert score([3 * scale, -5 * scale], [3 * scale, -4 * scale], "nrmse") == pytest.approx(0.2)


def test_settings_change_their_metrics():
    assert score([1e-3, 1], [1e-9, 1.0], "max_rel", floor=1e-2) == pytest.approx(0.1, rel=1e-5)
    assert score([1.0], [0.0], "psnr", peak=255) == pytest.approx(20 * math.log10(255))
    assert score([1.001, 1.1], [1.0, 1], "mismatch", tolerance=0.01) == 0.5


def test_integers_count_as_numbers_even_beyond_double():
    assert score(np.uint8([0, 255]), np.uint8([255, 0]), "max_abs", "uchar") == 255
    assert score([2**62 + 1], [2**62], "max_abs", "long") == 1


@pytest.mark.parametrize("metric", METRICS)
@pytest.mark.parametrize(("got", "wanted"), [(NAN, 1), (INF, 1), (1, NAN), (1, INF), (-INF, INF), (INF, NAN)])
def test_what_is_not_finite_never_passes(metric, got, wanted):
    with pytest.raises(NonFinite) as caught:
        score([1.0, got], [1.0, wanted], metric)
    assert (caught.value.index, caught.value.count) == (1, 1)


def test_what_the_reference_has_too_is_left_out():
    assert score([NAN, 3, -INF, -5], [NAN, 3, -INF, -4], "rmse") == pytest.approx(math.sqrt(1 / 2))


def test_the_error_is_the_worst_outputs():
    assert Quality().error_of({"a": 0.1, "b": 0.3}) == 0.3
    assert Quality(metric="psnr").error_of({"a": 50, "b": 40}) == 40


def test_a_budget_in_psnr_is_a_floor():
    goal = Quality(metric="psnr", budget=40).goal
    assert (goal.met_by(40), goal.met_by(39.9)) == (True, False)


def test_with_rules_by_output_the_error_is_the_largest_share_of_a_budget():
    rules = {"force": {"metric": "max_rel", "budget": 0.1}, "picture": {"metric": "psnr", "budget": 40}}
    quality = Quality(budget=1e-3, outputs=rules)
    assert quality.error_of({"force": 0.05, "picture": 60, "other": 2e-4}) == pytest.approx(0.5)
    assert quality.error_of({"force": 0.05, "picture": 20, "other": 2e-4}) == pytest.approx(10)
    assert not quality.goal.met_by(quality.error_of({"force": 0, "picture": 60, "other": 1.001e-3}))
