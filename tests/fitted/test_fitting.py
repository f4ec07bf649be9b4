"""Which values a format is fitted to."""

import numpy as np
import pytest

from halfweave.runner.child.execution.builds import Builds
from halfweave.runner.child.execution.workload import Workload
from halfweave.runner.child.profilers.fitting import ranges_to_fit
from tests.cuda.lab import CudaLab, emulator
from tests.recommending.campaigns import kernel
from tests.support import SILENT

N = 64
X = np.linspace(290, 310, N, dtype=np.float32)
TWO = "__global float *x, __global float *out"
LAUNCH = {"kernel": "k", "args": ["x", "out"], "global": N}


def fitted(loaded):
    folder = loaded.problem.reader.folder.root / "scratch"
    workload = Workload(loaded.problem, loaded.space, loaded.device, Builds(loaded.device.context), folder, SILENT)
    return {site: (values.lowest, values.highest) for site, values in ranges_to_fit(workload).items()}


def test_zeros_that_nothing_reads_do_not_count_and_the_middle_of_the_pass_does(lab):
    steps = [{"fill": "out"}, LAUNCH, {"swap": ["x", "out"]}, LAUNCH]
    source = kernel(TWO, "out[i] = x[i] < 400 ? x[i] + 200 : x[i] - 200;")
    assert fitted(lab.campaign(source, {"x": X, "out": {"shape": N, "init": 0}}, steps=steps)) == {"x": (290, 510)}


@pytest.mark.parametrize(
    "body",
    [
        "out[i] += x[i];",
        "int at = i; out[at++] += x[i];",
        "if (i != 5) out[i] = x[i];",
        "out[i] = x[i] + vload2(0, out + 2 * (i / 2)).x * 0;",
    ],
    ids=["an update", "one that cannot be repeated", "the host", "a built-in"],
)
def test_zeros_count_once_they_are_read_by(lab, body):
    assert fitted(lab.campaign(kernel(TWO, body), {"x": X, "out": N}, size=N)) == {"x": (290, 310), "out": (0, 310)}


def test_values_that_no_kernel_reads_count_only_if_the_host_does(lab):
    source = kernel(TWO, "out[i] = x[i % 2];")
    unread = lab.campaign(source, {"x": np.float32([1, 2, -7, 9]), "out": N}, size=N)
    assert fitted(unread)["x"] == (1, 2)
    steps = [LAUNCH, {"copy": "x", "to": "out", "count": 4}]
    assert fitted(lab.campaign(source, {"x": np.float32([1, 2, -7, 9]), "out": N}, steps=steps))["x"] == (-7, 9)


def test_a_narrow_band_of_doubles_is_found_to_its_own_digits(lab):
    source = kernel("__global const double *x, __global double *out", "out[i] = x[i] + 0.25;")
    low, high = fitted(lab.campaign(source, {"x": 1e9 + np.linspace(-1, 1, N), "out": N}, size=N))["x"]
    assert 1e9 - 1.01 < low <= 1e9 - 1 and 1e9 + 1 <= high < 1e9 + 1.01


def test_references_vectors_and_methods_in_cuda(tmp_path):
    source = """struct Cell { float heat; __device__ float twice() const { return 2 * heat; } };
        __device__ void add(float &to, float more) { to += more; }
        __global__ void k(const float2 *x, const Cell *cells, float *out) {
            add(out[threadIdx.x], x[threadIdx.x].y + cells[0].twice());
        }"""
    buffers = {"x": np.stack([-X, X], axis=1), "cells": {"shape": 2, "init": {"heat": "1 + i"}}, "out": N}
    ranges = fitted(CudaLab(tmp_path, emulator()).campaign(source, buffers))
    assert ranges == {"x": (290, 310), "Cell.heat": (1, 1), "out": (0, 312)}


def test_what_a_constructors_initialiser_reads_counts(tmp_path):
    source = """struct V { float a; __device__ V(const float *p) : a(p[0]) {} };
        __global__ void k(const float *x, float *out) { V v(x + threadIdx.x); out[threadIdx.x] = v.a - x[0]; }"""
    assert fitted(CudaLab(tmp_path, emulator()).campaign(source, {"x": X, "out": N}))["x"] == (290, 310)
