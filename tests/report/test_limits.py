"""The roofline of made-up figures: 100 GB/s, and 1,000 G operations a second in float."""

import pytest

from halfweave.report import limits
from halfweave.results.results import Results
from tests.report.made_up import DEVICE, results, variant


def with_work(gigabytes, operations, of_x=1.0):
    """A pass takes 4 ms."""
    size = int(gigabytes * 1e9)
    work = {"bytes": size, "operations": {"double": int(operations)}, "bytes_of_sites": {"x": int(of_x * size)}}
    original = variant("double double double", 0, 1, 1, work=work, buffer_bytes=2**30)
    return Results(results().summary, DEVICE, [original], "converged")


@pytest.mark.parametrize(
    ("work", "words"),
    [
        ((0.36, 1e8), "Memory-bound: narrower buffers can give at most 4 times. The original reaches 90% of"),
        ((0.36, 1e8, 0.5), "narrower buffers can give at most 1.6 times."),
        ((0.01, 8e8), "Compute-bound: on additions and multiplications, float can give at most 4 times;"),
        (
            (0.04, 1e8),
            "Neither memory-bound nor compute-bound. The original reaches 10% of the device's bandwidth and 10%",
        ),
    ],
)
def test_the_sentence_names_the_limit_and_what_it_allows(work, words):
    assert words in limits.verdict(with_work(*work))


def test_the_original_stands_where_its_counts_put_it():
    traces = {trace["name"]: trace for trace in limits.figure(with_work(0.2, 1e8))["data"]}
    assert (traces["original"]["x"], traces["original"]["y"]) == ([0.5], [25])
    assert (traces["limit in float"]["x"][1], traces["limit in float"]["y"][1]) == (10, 1000)
    assert limits.figure(with_work(0.2, 0)) is None
    assert "Half arithmetic is 50 times slower than float's" in limits.explanations(with_work(0.2, 0))[0]
