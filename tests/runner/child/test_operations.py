"""Operations and bytes of a pass, against counts that are worked out here."""

import pytest

from halfweave.runner.child.execution.builds import Builds
from halfweave.runner.child.execution.executable import Executable
from halfweave.runner.child.profilers.operations import OperationProfiler
from tests.support import SILENT

SOURCE = """
typedef struct { int tag; double weight; } Item;
double twice(__global const double *p, int i) { return p[i] + p[i]; }
__kernel void k(__global const double *x, __global const double *unused, __global const Item *items,
                __global const int *rounds, __global float *out, int n)
{
    int i = get_global_id(0);
    if (i >= n) return;
    double sum = twice(x, i);
    double2 pair = (double2)sqrt(sum);
    double apart = 1, same = ({ apart; });
    for (int j = 0; j < rounds[0]; j++) sum += items[j].weight * 3;
    out[i] += sqrt((float)sum);
}"""


@pytest.mark.parametrize(("n", "tolerance"), [(1000, 0), (300_000, 0.01)])
def test_a_pass_is_counted_and_a_variant_follows_its_formats(lab, n, tolerance):
    buffers = {"x": 4 * n, "unused": 8, "items": 5, "rounds": {"values": [5]}, "out": 2 * n}
    launch = {"kernel": "k", "args": [*buffers, n], "global": n + 100}
    loaded = lab.campaign(SOURCE, buffers, steps=[launch, launch])
    builds, memory = Builds(lab.device.context), loaded.memory()

    def ran(*settings):
        executable = Executable("it", loaded.woven(*settings), loaded.problem.plan, builds, memory, SILENT)
        executable.run()
        return executable

    original = ran()
    counts = OperationProfiler(loaded.problem, builds, memory, SILENT, original).counts()
    work = counts.work_of(loaded.space.original, original, loaded.problem)
    # A square root counts as 8. Both reads of x count, since no more than the buffer's size tells that they are one.
    assert work.operations == pytest.approx({"double": 2 * 19 * n, "float": 2 * 9 * n}, rel=tolerance)
    assert work.bytes == pytest.approx(2 * (2 * 8 * n + 8 * 8 + 5 * 16 + 4 + 2 * 4 * n), rel=tolerance)
    assert work.bytes_of_sites["out"] == pytest.approx(2 * 2 * 4 * n, rel=tolerance)
    narrow = counts.work_of(loaded.space.variant(["*=half"]), ran("*=half", "vector-width=1"))
    assert narrow.operations == pytest.approx({"float": 2 * 28 * n}, rel=tolerance)
    assert narrow.bytes == pytest.approx(2 * (2 * 2 * n + 8 * 2 + 5 * 8 + 4 + 2 * 2 * n), rel=tolerance)
