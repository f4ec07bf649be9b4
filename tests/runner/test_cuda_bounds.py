"""Each CUDA kernel here is right with `d` = 0, and leaves an array with another `d`."""

import json
import re

import numpy as np
import pytest

from halfweave.runner.child.bounds.checker import BoundsChecker
from halfweave.runner.child.device import OpenDevice
from halfweave.runner.child.execution.builds import Builds
from halfweave.transforms.bounds.access import CannotCheck, OutOfBounds
from tests.backends.subjects import STAND_IN, listed
from tests.support import SILENT, Lab, open_device, unavailable

HEADER = """\
struct Body { float v[3]; int id; };
__device__ inline float at(const float *p, int i)
{
    return __ldg(p + i);
}
"""
HEAD = """\
#include <cstdio>
#include "helpers.cuh"
int main()
{
    std::puts("host code");
}
#define SUM(a, \\
            b) ((a) + (b))
namespace tables { __constant__ float weights[4] = {1, 2, 3, 4}; }
__device__ __noinline__ float last(const float *row, int n) { return row[n - 1]; }
__global__ void k(const float *x, float *out, int d, int one)
{
    int t = threadIdx.x;
"""
LINE = HEAD.count("\n") + 1  # of each case's statements


@pytest.fixture
def lab(tmp_path):
    return Lab(tmp_path, open_device("emulator") or unavailable("the CUDA emulator is not installed"))


def campaign(lab, statements, d, x=None, launches=1):
    """Two blocks of 32 threads. `x` has 32 elements, and `out` 40."""
    lab.write("helpers.cuh", HEADER)
    lab.write("k.cu", f"{HEAD}    {statements}\n}}\n")
    lab.write("x.npy", np.arange(32, dtype=np.float32) if x is None else x)
    launch = {"kernel": "k", "grid": [2], "block": [32]} | ({"shared": 32} if "extern" in statements else {})
    steps = [launch | {"args": ["x", "out", d * number, 1]} for number in range(1, launches + 1)]
    buffers = {"x": {"file": "x.npy"}, "out": {"shape": [40], "output": True}}
    loaded = lab.load(lab.write("campaign.json", json.dumps({"source": "k.cu", "buffers": buffers, "steps": steps})))
    return BoundsChecker(loaded.problem, Builds(lab.device.context), loaded.memory()), loaded.space


CASES = {
    "before": ("out[t] = SUM(x[t], x[t - d]);", 3, "reads x[-1]", 32),
    "far": ("out[t] = x[t + ((long)d << 33)];", 1, f"reads x[{2**33}]", 32),
    "write first": ("out[t + 9 * d] = x[t + d];", 1, "writes out[40]", 40),
    "vector": ("float4 v = ((const float4 *)x)[t / 4 + d]; out[t] = v.x + v.w;", 2, "reads x[32]", 32),
    "atomic": ("out[39] = atomicAdd(out + t - d, 1.f);", 1, "writes out[-1]", 40),
    "call": ("out[t] = last(x, 32 + d) + last(out, 40);", 5, "reads x[36] at k.cu:10", 32),
    "header": ("out[t] = at(x, t + d);", 1, "reads x[32] at helpers.cuh:4", 32),
    "constant": ("out[t] = tables::weights[t % 4 + d];", 1, "reads weights[4]", 4),
    "shared": (
        "__shared__ Body a[4][8], b[32]; a[t / 8 + d][t % 8].id = b[t].id = t; __syncthreads(); "
        "out[t] = a[0][one].id + b[one].id;",
        1,
        "writes a[32]",
        32,
    ),
    "extern": ("extern __shared__ double s[]; s[t] = x[t]; __syncthreads(); out[t] = s[t + d];", 2, "reads s[32]", 32),
    "local": (
        "float a[6], b[6]; for (int i = 0; i < 6; i++) a[i] = x[i], b[i] = -x[i];\n"
        "out[t] = a[t % 6 + d];\n out[t] += b[t % 6];",
        1,
        f"reads a[6] at k.cu:{LINE + 1}",
        6,
    ),
    # It lands far inside the other array, if that happens to follow.
    "swapped": (
        "__shared__ float a[32], b[64]; float *p = a, *q = b; a[t] = b[t] = b[t + 32] = 0; "
        "for (int i = 0; i <= one; i++) { p[t + 32 * (i + d == 1 && (d || i))] = x[t]; float *r = p; p = q; q = r; } "
        "out[t] = a[t] + b[t];",
        1,
        "writes a[32]",
        32,
    ),
}


@pytest.mark.parametrize("case", CASES)
def test_a_stray_access_is_named_with_its_array_index_and_line(lab, case):
    statements, d, start, length = CASES[case]
    checker, space = campaign(lab, statements, 0)
    assert checker.check(space.original, SILENT) is None
    checker, space = campaign(lab, statements, d)
    array = re.match(r"\w+ (\w+)", start)[1]
    place = "" if " at " in start else f" at k.cu:{LINE}"
    assert checker.check(space.original, SILENT).sentence == f"{start}{place}, and {array} has {length} elements"


def test_inputs_that_round_to_one_in_half_overrun_a_histogram(lab):
    x = np.linspace(0, 0.9999, 32, dtype=np.float32)
    checker, space = campaign(lab, "atomicAdd(&out[(int)(x[t] * 40)], 1.f);", 0, x)
    half = space.variant(["x=half"])
    assert checker.check(space.original, SILENT) is None
    assert checker.needs_own_check(half)
    assert checker.check(half, SILENT) == OutOfBounds(
        array="out", buffer="out", kernel="k", file="k.cu", line=LINE, index=40, length=40, writes=True
    )
    assert checker.outputs_depend_on_it(half, SILENT)


def test_indices_count_the_variants_elements_and_come_from_the_first_launch_that_strays(lab):
    checker, space = campaign(lab, "out[t] = x[t + 1000 * (d == 2) + (d == 3)];", 1, launches=3)
    found = checker.check(space.variant(["x=half"]), SILENT)
    assert (found.index, found.length) == (1000, 32)


@pytest.mark.parametrize(
    ("statements", "depends"),
    [
        ("__shared__ float s[32]; s[t] = x[t + d]; __syncthreads(); out[t] = s[t % 31];", False),
        ("__shared__ float s[32]; s[t] = x[t + d]; __syncthreads(); out[t] = s[31 - t];", True),
        ("int i = t; while (x[i] >= 0) i += d; out[t] = i;", True),
    ],
)
def test_whether_the_outputs_depend_on_a_stray_read(lab, statements, depends):
    checker, space = campaign(lab, statements, 1)
    assert checker.check(space.original, SILENT).index == 32
    assert checker.outputs_depend_on_it(space.original, SILENT) == depends


def test_a_pointer_that_was_kept_in_memory_is_matched_by_its_address(lab):
    statements = "const float *rows[] = {x, out, tables::weights, x}; out[t] = rows[t % 4][3 + d];"
    checker, space = campaign(lab, statements, 0)
    assert checker.check(space.original, SILENT) is None
    checker, space = campaign(lab, statements, 100)
    with pytest.raises(CannotCheck, match=f"k.cu:{LINE}: it is not known which array"):
        checker.check(space.original, SILENT)


def test_the_back_end_for_gpus_loads_the_same_checks(tmp_path):
    with listed(STAND_IN) as device:
        checker, space = campaign(
            Lab(tmp_path, OpenDevice(device, tmp_path, tmp_path, SILENT)), "out[t] = x[t + d];", 2
        )
        assert checker.check(space.original, SILENT).sentence == f"reads x[32] at k.cu:{LINE}, and x has 32 elements"
