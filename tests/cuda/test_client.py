"""`halfweave.Client` tunes CUDA on a server's emulator. The answers are NumPy's."""

import json

import numpy as np
import pytest

import halfweave
from tests.cuda.lab import CudaLab, half, numbers, nvcc
from tests.servers import serving
from tests.stores import new_store

pytestmark = pytest.mark.slow

SOURCE = """\
#include "not_on_the_server.h"
__constant__ float gain;
template <class T> __global__ void k(const T *x, T *out) { out[threadIdx.x] = gain * x[threadIdx.x]; }
void launch(const float *x, float *out) { k<float><<<1, 64>>>(x, out); }
"""
X = numbers()
SEARCH = {"strategy": "exhaustive", "formats": ["float", "half"]}


@pytest.fixture(scope="module")
def client(tmp_path_factory):
    with (
        new_store(tmp_path_factory.mktemp("server") / "data", None) as store,
        serving(store) as server,
        halfweave.Client(server.address, server.token) as client,
    ):
        yield client


@pytest.fixture(scope="module")
def result(client):
    launch = {"kernel": "k<float>", "grid": 1, "block": 64, "symbols": {"gain": 2}}
    return client.tune(SOURCE, [X, 0 * X], **launch, budget=1e-3, search=SEARCH, device="emulator")


def test_a_kernel_and_its_arrays_are_tuned_on_the_emulator(result):
    assert result.emulated and len(result.variants) == 8
    assert set(result.smallest.formats.values()) == {"half"}
    assert result.smallest.error == pytest.approx(np.linalg.norm(half(X) - X) / np.linalg.norm(X), rel=1e-4)


def test_the_servers_variant_exports_as_cuda(result, tmp_path):
    result.smallest.export(tmp_path / "shipped")
    interface = json.loads((tmp_path / "shipped" / "interface.json").read_text())
    [kernel] = interface["kernels"]
    assert kernel["entry_point"] == "k<float>"
    assert [line["line"] for line in interface["host_lines"]] == [4]
    assert "cudaMemcpy" in (tmp_path / "shipped" / "CHANGES.md").read_text()
    compiled = nvcc(tmp_path / "shipped", "-ptx", kernel["file"])
    assert compiled.returncode == 0, compiled.stderr


def test_a_result_can_be_uploaded_and_fetched_again(client, result):
    assert client.result(client.upload(result)).to_dict() == result.to_dict()


def test_a_campaign_file_goes_with_its_header_and_keeps_its_stated_range(client, tmp_path):
    lab, kelvin = CudaLab(tmp_path, None), 300 + X
    lab.write("gain.cuh", "constexpr float GAIN = 2;\n")
    source = '#include "gain.cuh"\n'
    source += "__global__ void k(const float *x, float *out) { out[threadIdx.x] = GAIN * x[threadIdx.x]; }"
    keys = {
        "search": SEARCH | {"formats": ["float", "fixed16"]},
        "ranges": {"x": [280, 320]},
        "quality": {"budget": 1e-5},
    }
    result = client.tune(lab.campaign_file(source, {"x": kelvin, "out": X.size}, **keys), device="emulator")
    [fitted] = (variant for variant in result.variants.values() if variant.changes == "fixed16: x")
    rounded = np.rint(kelvin * 2.0**10) / 2.0**10
    assert fitted.error == pytest.approx(np.linalg.norm(rounded - kelvin) / np.linalg.norm(kelvin), rel=1e-4)


def test_a_mistake_in_the_kernel_is_found_before_anything_is_sent(client):
    with pytest.raises(halfweave.InputError, match="undeclared identifier 'gian'"):
        client.submit(SOURCE.replace("= gain", "= gian"), [X, 0 * X], grid=1, block=64, kernel="k<float>")
