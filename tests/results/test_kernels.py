"""Each kernel's share and limit, from modelled measurements."""

import pytest

from halfweave.measure.work import Work
from halfweave.report import limits
from halfweave.results.history import History
from halfweave.results.kernels import kernel_shares, main_bound
from halfweave.results.measurement import Measurement
from tests.search.devices import interval, summary_of

SUMMARY = summary_of(2)


def measured(formats, seconds, bytes_=(800, 800), operations="double", **parameters):
    of_kernels = {name: Work(bytes=size, operations={operations: 100}) for name, size in zip("ab", bytes_, strict=True)}
    return Measurement(
        formats=dict(zip(("s0", "s1"), formats, strict=True)),
        parameters={f"{kernel}.vector-width": width for kernel, width in parameters.items()},
        status="ok",
        error=0,
        seconds=sum(seconds),
        kernel_seconds=dict(zip("ab", seconds, strict=True)),
        speedup=interval(4 / sum(seconds)),
        launches={"a": 10, "b": 1},
        work=Work(bytes=sum(bytes_), operations={}, of_kernels=of_kernels),
    )


ORIGINAL = measured(["double", "double"], [1, 3])


def kernels_after(*variants):
    return kernel_shares(History(SUMMARY, [ORIGINAL, *variants]), None)


def test_the_largest_share_comes_first():
    assert [(kernel.name, kernel.launches, kernel.share) for kernel in kernels_after()] == [
        ("b", 1, 0.75),
        ("a", 10, 0.25),
    ]


def test_each_kernel_is_judged_by_what_variants_gained_in_it():
    b, a = kernels = kernels_after(
        measured(["float", "float"], [0.5, 2.9], (400, 400), "float"), measured(["double", "double"], [1, 1], b=8)
    )
    assert limits.of_kernel(a) == "memory-bound: variants that move 50% of the bytes run 2.0× as fast"
    assert limits.of_kernel(b).startswith("compute-bound: scalar code holds it back, and vectors make it 3.0× as fast")
    assert main_bound(kernels) == "compute"


def test_a_gain_that_narrower_arithmetic_gives_alone_is_not_put_down_to_bytes():
    _, a = kernels_after(
        measured(["float", "float"], [0.5, 3], (400, 800), "float"),
        measured(["double", "float"], [0.55, 3], operations="float"),
    )
    assert (a.bound, a.evidence.speedup) == ("compute", pytest.approx(1 / 0.55))


def test_one_lucky_timing_among_many_is_no_evidence():
    variants = [
        measured([first, "half"], [seconds, 3], (400, 800))
        for first, seconds in (("half", 0.5), ("float", 1), ("double", 1))
    ]
    assert kernels_after(*variants)[1].evidence is None
