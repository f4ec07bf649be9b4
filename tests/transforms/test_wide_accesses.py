"""What NVIDIA's compiler makes of a vector variant's loads and stores."""

import re

import pytest

from halfweave.languages.capabilities import Capabilities
from tests.ptx import ptx_of

KERNEL = "kernel void k(global const float *x, global float *out) { int i = get_global_id(0); out[i] = 2 * x[i]; }"


def widest_accesses(desk, format_, arithmetic, width, *, is_gpu=True):
    """The bytes of the widest load from global memory, and of the widest store."""
    loaded = desk.campaign(KERNEL, {"x": {"shape": 1024, "init": 1}, "out": 1024}, size=1024)
    variant = loaded.space.variant([f"*={format_}", f"vector-width={width}"], arithmetic)
    woven = loaded.problem.weave(variant, Capabilities(native_half=True, hidden_half=True, is_gpu=is_gpu))
    ptx = ptx_of(woven.drop_in["k.cl"].decode())
    return [
        max(
            int(lanes or 1) * int(bits) // 8
            for lanes, bits in re.findall(rf"\b{verb}\.global(?:\.v(\d))?\.\w(\d+)", ptx)
        )
        for verb in ("ld", "st")
    ]


@pytest.mark.parametrize(
    ("format_", "arithmetic", "width", "size"),
    [
        ("float", "float", 2, 8),
        ("float", "float", 4, 16),
        ("float", "float", 32, 32),  # no instruction is wider
        ("half", "float", 4, 8),
        ("half", "float", 8, 16),
        ("half", "half", 2, 4),
        ("bfloat16", "float", 4, 8),
    ],
)
def test_a_whole_vector_is_one_load_and_one_store(desk, format_, arithmetic, width, size):
    assert widest_accesses(desk, format_, arithmetic, width) == [size, size]


def test_a_processors_unaligned_accesses_would_be_split(desk):
    assert widest_accesses(desk, "float", "float", 4, is_gpu=False) == [4, 4]
