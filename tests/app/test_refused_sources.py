"""The editor's answer to a source that grows without end, or is in another language."""

import pytest

from tests.servers import serving

pytestmark = pytest.mark.slow


def test_the_editor_tells_the_cause_and_the_line(module_store):
    doubling = "#define M0 a\n" + "".join(f"#define M{n + 1} M{n} M{n}\n" for n in range(40)) + "M40"
    cuda = "__global__ void scale(float *y) { y[threadIdx.x] *= 2; }"
    with serving(module_store) as server:
        grown, foreign = (
            server.api.post(f"{server.address}/editor/inspection", json={"files": {"kernel.cl": {"text": text}}}).json()
            for text in (doubling, cuda)
        )
    assert (grown["fault"]["file"], grown["fault"]["line"]) == ("kernel.cl", 42)
    assert "macros expand to over 4 MiB of text, which is the limit" in grown["fault"]["message"]
    assert "Halfweave takes OpenCL C kernels, and this looks like CUDA" in foreign["fault"]["message"]
