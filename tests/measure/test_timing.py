"""Paired timing and its intervals, with constructed clocks and SciPy's answers."""

import itertools

import numpy as np
import pytest
from scipy import stats

from halfweave.measure.timing import CONFIRMATION, median_interval, speedup_of, time_rounds
from halfweave.runner.child.timing.samples import Times


@pytest.mark.parametrize("count", [6, 7, 9, 18, 20, 51, 100])
def test_the_interval_is_scipys_for_the_median(count):
    values = np.random.default_rng(count).lognormal(size=count)
    interval = median_interval(values.tolist())
    assert (interval.low, interval.high) == tuple(stats.quantile_test(values).confidence_interval(0.95))
    assert interval.value == np.median(values)


def test_too_few_samples_give_no_interval():
    with pytest.raises(ValueError, match="needs 6"):
        median_interval([1, 2, 3, 4, 5])


def test_a_machine_that_slows_down_favours_neither_side():
    clock = itertools.count(100)
    interval = speedup_of(*time_rounds([lambda: next(clock)] * 2, 20))
    assert interval.low < 1 < interval.high


def test_in_a_batch_all_meet_the_same_drift_and_the_hopeless_drop_out_after_three_rounds():
    clock = itertools.count()
    assert len({sum(own) for own in time_rounds([lambda: next(clock)] * 5, 6)}) == 1
    assert list(map(len, time_rounds([lambda: 1] * 3, 8, lambda times: [1]))) == [8, 3, 8]


def test_three_pairs_get_students_interval():
    ratios = [1.9, 2.0, 2.3]
    interval = speedup_of([*ratios, 9, 9, 9], [1, 1, 1])
    wanted = np.exp(stats.ttest_1samp(np.log(ratios), 0).confidence_interval(0.95))
    assert (interval.low, interval.value, interval.high) == pytest.approx((wanted[0], 2, wanted[1]), rel=1e-4)


def test_pairs_are_even_and_enough_however_little_time_there_is():
    limits = [(1e-6, 9), (1, 99), (1, 11), (1, 0)]
    assert [CONFIRMATION.rounds(seconds, time_limit) for seconds, time_limit in limits] == [100, 18, 10, 6]


@pytest.mark.parametrize(("ratio", "covers"), [(1.001, True), (0.999, True), (1.01, False)])
def test_steady_timings_that_differ_by_a_thousandth_count_as_equal(ratio, covers):
    own, original = [1.0] * 18, [ratio] * 18
    times = Times("passes", own, original, original, stages=[], kernel_seconds={}, busy=False)
    speedup = times.speedup(original, own)
    assert speedup.value == ratio
    assert (speedup.low <= 1 <= speedup.high) == covers
