"""Kernels for one vendor's GPUs: their assembly, their built-ins and their build options."""

import numpy as np
import pytest

from halfweave.core.errors import InputError
from halfweave.languages.opencl.flags import for_driver
from tests.support import assert_same_bits, open_device, unavailable

KERNEL = """kernel void k(global const float *x, global float *out, global float *z)
{
    int i = get_global_id(0);
    float t = x[i] * 2, r = 0;
    STATEMENT
    out[i] = r + z[i];
}
"""
# Each statement has the sites that it touches.
STATEMENTS = {
    'asm("rcp.approx.ftz.f32 %0, %1;" : "=f"(r) : "f"(t));': {"k.r", "k.t"},
    'asm volatile("ld.global.nc.f32 %0, [%1];" : "=f"(r) : "l"(z + i) : "memory");': {"k.r", "k.z"},
    "r = __nvvm_rcp_approx_ftz_f(t);": {"k.t"},
    '__asm volatile("v_rcp_f32 %0, %1" : "=v"(r) : "v"(t));': {"k.r", "k.t"},
    '__asm volatile("v_cmp_gt_f32 vcc, %0, 0" :: "r"(t) : "vcc");': {"k.t"},
    "r = __builtin_amdgcn_fmed3f(t, 0, 1);": {"k.t"},
    '__asm__("mov (M1, 16) %0(0,0)<1> %1(0,0)<1;1,0>" : "=rw"(r) : "rw"(t));': {"k.r", "k.t"},
    "r = intel_sub_group_block_read_us2((global const ushort *)z).x;": {"k.z"},
    "r = intel_sub_group_f16_f16_matrix_mad_k16((short)1, (int8)1, t);": {"k.t"},
    "ushort rows[8]; intel_sub_group_2d_block_read_16b_8r16x1c(z, 64, 8, 64, (int2)0, rows);": {"k.z"},
    "r = intel_convert_as_bfloat16_float((ushort)i) + intel_sub_group_shuffle_xor(t, 1);": set(),
    "r = amd_median3(t, 0.0f, 1.0f);": set(),
}


@pytest.mark.parametrize("statement", STATEMENTS)
def test_what_an_instruction_touches_is_pinned_and_the_rest_is_woven(desk, statement):
    source = KERNEL.replace("STATEMENT", statement)
    loaded = desk.kernel(source)
    assert loaded.pins.keys() == STATEMENTS[statement]
    assert all("k.cl:5" in reason for reason in loaded.pins.values())
    assert loaded.source() == source
    woven = loaded.source("k.x=half", "k.out=half")
    assert statement in woven
    assert desk.kernel(woven).sites  # it still parses


def test_a_mistake_in_such_a_kernel_is_still_named(desk):
    with pytest.raises(InputError, match=r"k\.cl:5:\d+: use of undeclared identifier 'typo'"):
        desk.kernel(KERNEL.replace("STATEMENT", "r = __builtin_amdgcn_rcpf(t) + typo;"))


def campaign_with(lab, statement, **keys):
    x, z = np.linspace(1, 2, 64, dtype=np.float32), np.arange(64, dtype=np.float32)
    source = "__attribute__((intel_reqd_sub_group_size(16))) " * ("intel" in statement) + KERNEL
    return x, z, lab.campaign(source.replace("STATEMENT", statement), {"x": x, "out": 64, "z": z}, size=64, **keys)


def test_a_variant_with_assembly_runs(lab):
    x, z, loaded = campaign_with(lab, '__asm__ volatile("" : "=r"(r) : "0"(t));')
    assert_same_bits(loaded.run("x=half")["out"], x.astype(np.float16).astype(np.float32) * 2 + z)
    with pytest.raises(InputError, match="cannot be vectorised"):
        loaded.woven("k.vector-width=4")


def test_a_variant_with_intels_block_read_runs(desk):
    desk.device = open_device("intel(r) opencl") or unavailable("Intel's runtime is not installed")
    statement = "r = t + as_float(intel_sub_group_block_read((global const uint *)z + i / 16 * 16));"
    x, z, loaded = campaign_with(desk, statement, local=16)
    assert_same_bits(loaded.run("x=half")["out"], x.astype(np.float16).astype(np.float32) * 2 + z + z)


FLAGS = ["-w", "-cl-nv-maxrregcount=32", "-cl-intel-256-GRF-per-thread", "-O3", "-mwavefrontsize64", "-Werror"]


def test_a_campaign_with_every_vendors_flags_runs_anywhere(lab):
    x, z, loaded = campaign_with(lab, "r = t;", options=FLAGS)
    assert_same_bits(loaded.run()["out"], x * 2 + z)


@pytest.mark.parametrize(
    ("vendor", "own"),
    [
        ("NVIDIA Corporation", ["-cl-nv-maxrregcount=32"]),
        ("Intel(R) Corporation", ["-cl-intel-256-GRF-per-thread"]),
        ("Advanced Micro Devices, Inc.", ["-O3", "-mwavefrontsize64"]),
    ],
)
def test_a_gpu_gets_its_own_vendors_flags(vendor, own):
    assert for_driver(FLAGS, vendor) == ["-w", *own]


@pytest.mark.parametrize("flag", ["-cl-nv-verbose=/etc/passwd", "-save-temps", "-cl-intel-../x", "-include", "-mllvm"])
def test_no_flag_names_a_file(desk, flag):
    with pytest.raises(InputError, match="unknown option"):
        desk.kernel(KERNEL.replace("STATEMENT", ""), flag)
