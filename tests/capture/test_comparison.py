"""The error of what a program reads back, on reads that are made up."""

from types import SimpleNamespace

import numpy as np
import pytest

from halfweave.campaign.quality import Quality
from halfweave.capture.comparison import NotComparable, error_of_reads
from halfweave.capture.reads import Read
from halfweave.core.layouts import Layout

ONES = np.ones(100)


def run(*arrays, buffers=None, threads=None):
    reads = [
        Read(
            buffers[at] if buffers else "x",
            Layout.of("double"),
            0,
            values.view(np.uint8),
            threads[at] if threads else 0,
        )
        for at, values in enumerate(arrays)
    ]
    return SimpleNamespace(groups=lambda _: {("k", 0): reads})


def error(wanted, got):
    return error_of_reads(wanted, got, Quality())


def test_many_right_reads_do_not_hide_a_wrong_last_one():
    assert error(run(*[ONES] * 100), run(*[ONES] * 99, 1.01 * ONES)) == pytest.approx(0.01)


def test_a_large_buffer_does_not_hide_a_small_one():
    wanted, got = (run(1e6 * ONES, factor * ONES, buffers="ab") for factor in (1, 1.01))
    assert error(wanted, got) == pytest.approx(0.01)


def test_huge_values_do_not_hide_the_others():
    wanted, got = (run(np.append(factor * ONES, [1e30, 1e30])) for factor in (1, 1.01))
    assert error(wanted, got) == pytest.approx(0.01)


def test_a_residual_that_has_shrunk_to_rounding_counts_with_its_earlier_values():
    earlier = [10.0**-power * ONES for power in range(12)]
    assert error(run(*earlier, 1e-12 * ONES), run(*earlier, 1e-7 * ONES)) == pytest.approx(1e-7, rel=0.01)


def test_a_field_that_fades_is_held_to_its_last_read():
    *earlier, last = (np.full(5000, 10.0**-power) for power in range(6))
    assert error(run(*earlier, last), run(*earlier, 1.01 * last)) == pytest.approx(0.01)


def test_distances_that_start_huge_are_held_to_their_last_read():
    assert error(run(1e30 * ONES, ONES), run(1e30 * ONES, 1.01 * ONES)) == pytest.approx(0.01)


def test_a_loop_that_stops_early_is_held_to_the_originals_last_read():
    assert error(run(ONES, 2 * ONES, 4 * ONES), run(ONES, 2 * ONES)) == pytest.approx(0.5)


def test_threads_may_read_in_another_order():
    assert error(run(ONES, 2 * ONES, threads=[1, 2]), run(2 * ONES, ONES, threads=[3, 4])) == 0


@pytest.mark.parametrize(
    ("got", "how"),
    [(np.inf * ONES, "it reads inf from 'x' in place of 1"), (ONES[:7], r"x\[0:7\] in place of x\[0:100")],
)
def test_what_has_no_error_is_named(got, how):
    with pytest.raises(NotComparable, match=how):
        error(run(ONES), run(got))
