"""In CUDA, a fitted format's type is no number, so code that was not woven cannot use it as one."""

import re

import numpy as np
import pytest

from halfweave.problem.host.packing import pack
from tests.cuda.lab import CudaLab, emulator, nvcc, ptx_of
from tests.support import assert_same_bits

from .oracle import NAMES, held

N = 64
POSITION = "int i = blockIdx.x * blockDim.x + threadIdx.x;"

SHARED = """\
__constant__ double gain;
struct Cell { float kelvin, mass; float2 drift; };
__global__ void k(Cell *out) { out->kelvin = out->mass * gain + out->drift.x; }
"""
SHARED_RANGES = {"Cell.kelvin": [280, 320], "Cell.mass": [0, 1], "Cell.drift": [-1, 1], "w": [1, 2]}
MISUSES = [
    "void assigns(Cell &c) { c.kelvin = 300; }",
    "float reads(Cell c) { return c.kelvin; }",
    "double casts(Cell c) { return (double)c.kelvin; }",
    "void casts_to_it(Cell &c) { c.kelvin = (decltype(c.kelvin))300; }",
    "Cell initialised = {300, 1};",
    "bool compares(Cell a, Cell b) { return a.kelvin < b.kelvin; }",
    "bool tests(Cell c) { return !c.mass; }",
    "void mixes_scales(Cell &c) { c.kelvin = c.mass; }",
    "float reads_a_lane(Cell c) { return c.drift.y; }",
    "__global__ void reads_a_symbol(float *to) { *to = gain; }",
    "__global__ void updates(volatile Cell *c) { c->kelvin += 1; }",
]


def shared_campaign(folder, device, unwoven):
    buffers = {"out": 1, "w": {"symbol": "gain", "values": [1.5]}}
    return CudaLab(folder, device).campaign(SHARED + "\n".join(unwoven), buffers, block=1, ranges=SHARED_RANGES)


@pytest.mark.slow
@pytest.mark.parametrize("name", ["fixed16", "scaled_half", "e4m3"])
def test_nvcc_rejects_each_use_as_a_number_and_no_other_line(tmp_path, name):
    # The kernel neither encodes `gain` and `mass` nor decodes `kelvin`.
    converts = "float converts(Cell &c, decltype(gain) &w) { w = hw_encode_double1_w(1.5);"
    converts += " c.mass = hw_encode_Cell_mass(0.5f); Cell copy = c; return hw_decode_Cell_kelvin(copy.kelvin); }"
    woven = shared_campaign(tmp_path, None, MISUSES).source(f"Cell.*={name}", f"w={name}")
    woven += "\n" + converts
    (tmp_path / "woven.cu").write_text(woven)
    errors = nvcc(tmp_path, "-ptx", "woven.cu").stderr
    lines = woven.split("\n")
    rejected = {lines[int(number) - 1] for number in re.findall(r"woven\.cu\((\d+)\): error", errors)}
    assert rejected == set(MISUSES)


def test_the_export_names_the_functions_that_a_hosts_line_needs(tmp_path):
    device = emulator()
    campaign = shared_campaign(tmp_path, device, ["void fill(double w) { cudaMemcpyToSymbol(gain, &w, 8); }"])
    export = pack(
        campaign.problem, campaign.space.variant(["w=fixed8"]), campaign.woven("w=fixed8"), device.capabilities
    )
    [line] = export.host_lines
    functions = re.findall(r"hw_\w+", line.reason)
    assert len(functions) == 2
    assert all(f" {function}(" in export.sources["k.cu"] for function in functions)


@pytest.mark.parametrize(
    ("parameter", "statement", "settings", "instructions"),
    [
        ("float", "__stcs(out + i, __ldg(x + i));", [], ["ld.global.nc.u16", "st.global.cs.u16"]),
        ("float4", "out[i].x = x[i].x + x[i].y + x[i].z;", [], ["ld.global.v4.u16", "st.global.u16"]),
        ("Pair", "out[i].a = x[i].a + x[i].b;", [], ["ld.global.v2.u16", "st.global.u16"]),
        ("Pair", "out[i].a = x[i].a + x[i].b;", ["vector-width=2"], ["ld.global.v2.u16", "st.global.u16"]),
    ],
)
def test_loads_keep_their_hints_and_their_width(tmp_path, parameter, statement, settings, instructions):
    source = "struct Pair { float a, b; int id; };"
    source += f"__global__ void k(const {parameter} *x, {parameter} *out) {{ {POSITION} {statement} }}"
    sites = ["Pair.a", "Pair.b"] if parameter == "Pair" else ["x", "out"]
    ranges = {site: [280, 320] for site in sites}
    campaign = CudaLab(tmp_path, None).campaign(source, {"x": N, "out": N}, ranges=ranges)
    ptx = ptx_of(campaign, *(f"{site}=fixed16" for site in sites), *settings)
    assert set(re.findall(r"(?:ld|st)\.global\S+", ptx.replace(".s16", ".u16"))) == set(instructions)


@pytest.mark.slow
@pytest.mark.parametrize("name", NAMES[::2])
def test_merged_threads_load_gather_select_and_scatter_them(tmp_path, name):
    source = f"""struct Table {{ float column[{2 * N}]; }};
        __global__ void k(const float *x, Table *out) {{
            {POSITION}
            float t = x[i] + x[2 * i] - x[0];
            out->column[i] = 290;
            if (t > 300) out->column[i] = t;
        }}"""
    values = np.random.default_rng(0).uniform(270, 330, 2 * N).astype(np.float32)
    ranges = {"x": [250, 350], "Table.column": [0, 450]}
    campaign = CudaLab(tmp_path, emulator()).campaign(source, {"x": values, "out": 1}, ranges=ranges)
    settings = [f"x={name}", f"Table.column={name}"]
    encodings = campaign.space.variant(settings).encodings
    x = held(values, name, **dict(encodings["x"])).astype(np.float32)
    t = x[:N] + x[::2] - x[0]
    wanted = held(np.where(t > 300, t, 290), name, **dict(encodings["Table.column"]))
    assert_same_bits(campaign.run(*settings, "vector-width=4")["out"]["column"][0, :N], wanted)


def test_a_woven_kernel_can_be_read_again(tmp_path):
    source = f"__global__ void k(const float *x, float *out) {{ {POSITION} out[i] = 2 * x[i]; }}"
    lab = CudaLab(tmp_path, emulator())
    first = lab.campaign(source, {"x": N, "out": N}, ranges={"x": [-32767, 32767]})
    codes = np.arange(N, dtype=np.int16)
    again = lab.campaign(first.source("x=fixed16"), {"x": codes, "out": N})
    assert_same_bits(again.run("out=half")["out"], 2 * codes)
