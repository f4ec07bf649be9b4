"""What holds for every metric in the registry, so that a new one is tested as soon as it is listed."""

import numpy as np
import pytest
from pydantic import ValidationError

from halfweave.campaign.model import Campaign
from halfweave.campaign.quality import Quality
from halfweave.measure.error import Reference
from halfweave.measure.metrics import METRICS, metric_of
from halfweave.measure.metrics.differences import Settings

WANTED = np.array([1e-6, 0.5, -2, 3, 40])
CLOSE = WANTED + np.array([1e-4, 1e-4, 0, 0, 0])
FAR = WANTED + np.array([0.25, 0.25, 1, -1, 9])

every_metric = pytest.mark.parametrize("metric", METRICS.values(), ids=METRICS)


def figure(metric, got, **settings):
    return Reference(WANTED, "float", Settings(**settings)).against(got).figures([metric.name])[metric.name]


@every_metric
def test_a_larger_error_is_worse_in_the_direction_that_the_metric_states(metric):
    exact, close, far = (figure(metric, got) for got in (WANTED, CLOSE, FAR))
    assert exact == metric.perfect
    assert exact > close > far if metric.higher_is_better else exact < close < far
    assert 0 <= metric.loss(exact) < metric.loss(close) < metric.loss(far)
    assert metric.worst([close, far, exact]) == far


@every_metric
def test_a_budget_is_met_up_to_its_own_value(metric):
    close, far = figure(metric, CLOSE), figure(metric, FAR)
    quality = Quality(metric=metric.name, budget=close)
    assert [quality.goal.met_by(error) for error in (metric.perfect, close, far)] == [True, True, False]
    assert quality.share_of_budget(metric.perfect) < quality.share_of_budget(close) == 1 < quality.share_of_budget(far)


@every_metric
@pytest.mark.parametrize("key", Settings._fields)
def test_a_metric_reads_exactly_the_settings_that_it_lists(metric, key):
    has_effect = figure(metric, CLOSE, **{key: 0.1}) != figure(metric, CLOSE)
    assert has_effect == (key in metric.settings)
    assert Quality(metric=metric.name, **{key: 0.1}).idle_settings == ([] if has_effect else [key])


@every_metric
def test_a_campaign_takes_every_name_of_a_metric(metric):
    for name in (metric.name, *metric.other_names):
        quality = Quality(metric=f" {name.upper().replace('_', ' ')}")
        assert (quality.metric, quality.budget) == (metric.name, metric.default_budget)


def test_the_schema_and_the_message_for_an_unknown_metric_list_them_all():
    assert Campaign.model_json_schema()["$defs"]["Quality"]["properties"]["metric"]["examples"] == list(METRICS)
    with pytest.raises(ValidationError, match=f"unknown metric 'zzz'; known: {', '.join(list(METRICS)[:20])}"):
        Quality(metric="zzz")


def test_labels_have_units_and_cover_errors_that_are_no_built_in_metric():
    labels = [metric_of(name).label for name in ("nrmse", "psnr", "max_rel", "custom", "share of budget")]
    assert labels == ["NRMSE", "PSNR (dB)", "max_rel", "custom metric", "share of budget"]


def test_a_budget_in_psnr_that_looks_like_one_in_nrmse_gets_a_warning():
    assert "so 0.001 accepts almost any error" in metric_of("psnr").budget_warning(1e-3)
    assert metric_of("psnr").budget_warning(40) is None
    assert metric_of("nrmse").budget_warning(1e-3) is None
