"""Kernels with packed bits, markers, indices from floats and slow changes. NumPy judges what a search recommends."""

import tempfile
from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pytest
from hypothesis import Phase, given, settings
from hypothesis import strategies as st

from halfweave.core.formats.fitted import Encoding
from tests.recommending.campaigns import recommended, tuned
from tests.support import Lab, any_device

N, BUDGET = 2**17, 1e-3
AT = np.arange(N)
TYPES = {"double": np.float64, "float": np.float32, "half": np.float16}


class Trap(NamedTuple):
    parameters: dict[str, str]  # each buffer's element type
    body: str
    buffers: dict[str, np.ndarray]
    outputs: list[str]
    judge: Callable  # of a variant's outputs, and the variant
    helpers: str = ""


def nrmse(got, wanted):
    return np.linalg.norm(got - wanted) / np.linalg.norm(wanted)


def stored(values, variant, site):
    """What the kernel reads of `values`, in the format that the variant gives the site."""
    if encoding := variant["encodings"].get(site):
        assert variant["formats"][site].startswith("fixed")
        return np.rint(values / encoding["scale"]) * encoding["scale"]
    return values.astype(TYPES[variant["formats"][site]]).astype(float)


def uniform(low, high, count=N):
    return np.random.default_rng(0).uniform(low, high, count).astype(np.float32).astype(float)


@st.composite
def packed_bits(draw):
    helpers, body = draw(
        st.sampled_from(
            [
                ("", "hit[i] = (float4)(at[i], 2 * at[i], 0, as_float(i + 1));"),
                ("", "float4 h = (float4)(at[i], 2 * at[i], 0, 0); h.w = as_float(i + 1); hit[i] = h;"),
                ("float tag(int id) { return as_float(id); }", "hit[i] = (float4)(at[i], 2 * at[i], 0, tag(i + 1));"),
                (
                    "",
                    "float id = as_float(i + 1), w = i < 0 ? 0 : id; hit[i] = (float4)(at[i], 2 * at[i], 0, w);",
                ),
            ]
        )
    )
    at = uniform(1, 2)

    def judge(outputs, _):
        np.testing.assert_array_equal(outputs["hit"][:, 3].astype(np.float32).view(np.int32), AT + 1)
        assert nrmse(outputs["hit"][:, :2], np.outer(at, [1, 2])) <= BUDGET

    return Trap({"at": "float", "hit": "float4"}, body, {"at": at, "hit": np.zeros((N, 4))}, ["hit"], judge, helpers)


@st.composite
def markers(draw):
    spelling, marker = draw(st.sampled_from([("FLT_MAX", 3.4028235e38), ("1e30f", 1e30), ("-9999.0f", -9999)]))
    every, wall = draw(st.sampled_from([2, 100, N])), draw(st.sampled_from([3, 101, 1001]))
    start, misses = uniform(wall - 1, wall - 0.1), AT % every == 1
    body = f"float gap = {wall} - start[i]; depth[i] = i % {every} == 1 ? {spelling} : gap;"

    def judge(outputs, _):
        np.testing.assert_allclose(outputs["depth"][misses], marker, rtol=BUDGET)
        assert nrmse(outputs["depth"][~misses], wall - start[~misses]) <= BUDGET

    return Trap({"start": "float", "depth": "float"}, body, {"start": start, "depth": np.zeros(N)}, ["depth"], judge)


@st.composite
def indices_from_floats(draw):
    """The table's values are so alike that a wrong one, or the padding behind them, hardly shows in the error."""
    length, is_private = draw(st.sampled_from([4, 16])), draw(st.booleans())
    share, table = (AT + 0.5) / N, 1 + 1e-5 * np.arange(length)
    copy = f"float own[{length}]; for (int j = 0; j < {length}; j++) own[j] = table[j];"
    lookup = f"found[i] = fmin(fmax({'own' if is_private else 'table'}[(int)(share[i] * {length})], 1), 1.001f);"

    def judge(outputs, variant):
        assert (stored(share, variant, "share") * length).astype(int).max() < length
        assert nrmse(outputs["found"], table[(share * length).astype(int)]) <= BUDGET

    buffers = {"share": share, "table": table, "found": np.zeros(N)}
    return Trap(dict.fromkeys(buffers, "float"), f"{copy if is_private else ''} {lookup}", buffers, ["found"], judge)


@st.composite
def slow_changes(draw):
    offset, rate = draw(st.sampled_from([300, 50_000])), draw(st.sampled_from([0.01, 0.1, 0.9]))
    level, target = uniform(offset, 1.004 * offset), uniform(offset, 1.004 * offset)[::-1].copy()
    wanted = level + rate * (target - level)

    def judge(outputs, _):
        assert nrmse(outputs["level"], wanted) <= min(BUDGET, 0.1 * nrmse(level, wanted))

    body = f"level[i] += {rate} * (target[i] - level[i]);"
    return Trap({"level": "double", "target": "double"}, body, {"level": level, "target": target}, ["level"], judge)


def harmless():
    """So that there is always something to gain."""
    source = uniform(1, 2, 8 * N)

    def judge(outputs, _):
        assert nrmse(outputs["scaled"], 3 * source.reshape(8, N).sum(0)) <= BUDGET

    body = f"scaled[i] = 3 * ({' + '.join(f'source[i + {row * N}]' for row in range(8))});"
    buffers = {"source": source, "scaled": np.zeros(N)}
    return Trap(dict.fromkeys(buffers, "double"), body, buffers, ["scaled"], judge)


KINDS = (packed_bits(), markers(), indices_from_floats(), slow_changes())


@pytest.mark.slow
@pytest.mark.parametrize("first", range(len(KINDS)), ids=["packed bits", "markers", "indices", "slow changes"])
@settings(max_examples=settings().max_examples // 13, phases=[Phase.generate])
@given(data=st.data())
def test_numpy_accepts_every_recommended_variant(first, data):
    second = data.draw(st.sampled_from([kind for kind in range(len(KINDS)) if kind != first]))
    traps = [data.draw(KINDS[first]), data.draw(KINDS[second]), harmless()]
    parameters = ", ".join(f"__global {type_} *{name}" for trap in traps for name, type_ in trap.parameters.items())
    helpers, body = ("\n".join(parts) for parts in zip(*((trap.helpers, trap.body) for trap in traps), strict=True))
    source = f"{helpers}\n__kernel void k({parameters}) {{\nint i = get_global_id(0);\n{body}\n}}"
    with tempfile.TemporaryDirectory() as folder:
        lab = Lab(Path(folder), any_device())
        buffers = {
            name: {"file": lab.write(f"{name}.npy", values).name, "output": name in trap.outputs}
            for trap in traps
            for name, values in trap.buffers.items()
        }
        campaign = lab.campaign_file(source, buffers, size=N, quality={}, search={"seconds": 10})
        results, loaded = tuned(campaign), lab.load(campaign)
        best, smallest = recommended(results)
        assert smallest["id"] != results["original"]
        for variant in (best, smallest):
            choices = [f"{name}={value}" for name, value in (variant["formats"] | variant["parameters"]).items()]
            changed = [choice for choice in choices if choice.partition("=")[0] not in loaded.pins]
            encodings = {site: Encoding(**encoding) for site, encoding in variant["encodings"].items()}
            outputs = loaded.run(*changed, arithmetic=variant["arithmetic"], encodings=encodings)
            for trap in traps:
                trap.judge(outputs, variant)
