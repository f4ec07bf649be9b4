"""A CUDA variant's export compiles with nvcc, and points to the host's lines that have to change."""

import json
import re
import shutil
import subprocess

import pytest

from halfweave.problem.host.export import Export
from halfweave.problem.host.packing import pack
from tests.cuda.lab import nvcc
from tests.support import ROOT, Lab, any_device, halfweave

# Each example's variant, and what a careful person would do to its host's lines.
EXAMPLES = {
    "cuda-stencil": (
        ["*=half", "smooth.vector-width=4"],
        {"float *now": "__half *now", ">>>(now, next, n)": ">>>(now, next, n, n)"},
    ),
    "cuda-reduction": (["x=half", "warp_sum.*=half"], {"float *d_values, *d_sums": "__half *d_values; float *d_sums"}),
    "cuda-layernorm": (["*=half"], {r"float4 *d_": "hw_half_4 *d_", "= upload(": "= (hw_half_4 *)upload("}),
}


@pytest.mark.slow
@pytest.mark.parametrize("example", EXAMPLES)
def test_each_examples_export_compiles_with_nvcc(example, tmp_path):
    settings, edits = EXAMPLES[example]
    own = shutil.copytree(ROOT / "examples" / example, tmp_path / example)
    out = tmp_path / "shipped"
    halfweave("export", own / "campaign.toml", *(f"--set={setting}" for setting in settings), "--out", out)
    interface = json.loads((out / "interface.json").read_text())
    [kernel] = interface["kernels"]
    uses = f'#include "{kernel["file"]}"\n#include "{interface["header"]}"\nauto *used = &{kernel["entry_point"]};\n'
    (out / "uses.cu").write_text(uses)
    compiled = nvcc(out, "-c", "uses.cu")
    assert compiled.returncode == 0, compiled.stderr

    # The author's own file compiles once the lines that the export names have changed, and no others.
    source = own / kernel["file"]
    lines = source.read_text().split("\n")
    subprocess.run(["patch", "-p1", "-i", out / "changes.diff"], cwd=own, check=True, capture_output=True)
    woven = source.read_text()
    for number in (line["line"] for line in interface["host_lines"]):
        edited = lines[number - 1]
        for old, new in edits.items():
            edited = edited.replace(old, new)
        woven = woven.replace(lines[number - 1], edited)
    source.write_text(woven)
    compiled = nvcc(own, "-ptx", source.name)
    assert compiled.returncode == 0, compiled.stderr


HOST = """\
__constant__ float gain;
struct Cell { float mass; int id; };
template <class T> __global__ void k(const T *x, Cell *out) { out[0].mass = x[0] * gain; }
void launch(const float *in, Cell *cells, int n) { k<<<1, n>>>(in, cells); }
int main() {
    float *d_x, *unrelated;  // d_x is on the device
    Cell *d_cells;
    cudaMalloc(&d_x, 4 * sizeof(float));
    cudaMalloc(&unrelated, 4 * sizeof(float));
    printf("d_x");
    cudaMemcpyToSymbol(gain, unrelated, 4);
    launch((const float *)d_x + 1, d_cells, 1);
}
"""


@pytest.mark.parametrize(
    ("setting", "numbers"), [("x=half", [4, 6, 8, 12]), ("w=half", [4, 11]), ("Cell.mass=half", [4, 7, 12])]
)
def test_the_hosts_lines_are_followed_through_its_functions(cuda, setting, numbers):
    buffers = {"x": 4, "out": 1, "w": {"symbol": "gain", "values": [2]}}
    campaign = cuda.campaign(HOST, buffers, kernel="k<float>", block=1)
    variant = campaign.space.variant([setting], "float")
    lines = pack(campaign.problem, variant, campaign.woven(setting), cuda.device.capabilities).host_lines
    assert [line.line for line in lines] == numbers
    assert all(line.text == HOST.split("\n")[line.line - 1].strip() for line in lines)
    assert bool(re.search("write it as k<float>", lines[0].reason)) == (setting != "w=half")


def test_a_stored_export_knows_its_language(cuda):
    def stored(campaign):
        export = pack(campaign.problem, campaign.space.original, campaign.woven(), campaign.device.capabilities)
        return Export.model_validate_json(export.model_dump_json())

    in_opencl = Lab(cuda.folder, any_device()).campaign(
        "__kernel void k(__global float *out) { *out = 1; }", {"out": 1}
    )
    assert not stored(in_opencl).is_cuda
    assert stored(cuda.campaign("__global__ void k(float *out) { *out = 1; }", {"out": 1})).is_cuda


INDIRECT = {
    "a host function's callee": (
        "__host__ __device__ float f(float v) { float t = v / 3; return t; }\n"
        "__host__ __device__ float g(float v) { return f(v) + 1; }\n"
        "float expected(float v) { return g(v); }\n"
        "__global__ void k(float *out) { out[0] = g(out[0]); }\n",
        "f.t=half",
    ),
    "a struct within a symbol": (
        "struct P { float a; };\n"
        "struct O { P p; int n; }; __constant__ O o = {{1}, 2};\n"
        "void fill(const void *data) { cudaMemcpyToSymbol(o, data, 8); }\n"
        "__global__ void k(float *out) { out[0] *= o.p.a; }\n",
        "P.a=half",
    ),
}


@pytest.mark.parametrize("case", INDIRECT)
def test_a_hosts_line_that_changes_its_meaning_indirectly_is_listed(cuda, case):
    source, setting = INDIRECT[case]
    campaign = cuda.campaign(source, {"out": 1}, block=1)
    variant = campaign.space.variant([setting], "float")
    lines = pack(campaign.problem, variant, campaign.woven(setting), cuda.device.capabilities).host_lines
    assert 3 in [line.line for line in lines]
