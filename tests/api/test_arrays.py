"""A kernel gets from an array what it would from PyOpenCL, or the array is refused."""

import ast
import re

import numpy as np
import pytest
from numpy.lib.recfunctions import require_fields

import halfweave
from halfweave.api.campaign_files import write_campaign
from halfweave.api.workspace import Workspace
from halfweave.runner.handle import Runner
from tests.support import any_device

GRID = np.arange(1, 13, dtype="f4").reshape(3, 4)
TYPES = """typedef struct { char tag; float mass; } Body;
typedef struct { float x, y; } Point;
typedef struct { float mass; float3 at; } Star;
"""
PACKED = np.array([(1, 2.5), (3, 4.5)], [("tag", "i1"), ("mass", "f4")])
CROSSED = np.array([(1, 2), (3, 4)], [("y", "f4"), ("x", "f4")])


def source(type_, value="a[i]"):
    body = f"int i = get_global_id(0); o[i] = {value};"
    return f"{TYPES}kernel void k(global const {type_} *a, global float *o) {{ {body} }}"


@pytest.fixture(scope="module")
def runner():
    with Runner() as runner:
        yield runner


def laid_out(runner, text, args, size=1, **options):
    workspace = Workspace()
    runner.parse(write_campaign(workspace, runner, text, args, size, options))
    return workspace


def from_pyopencl(text, array, count):
    import pyopencl as cl

    device, out = any_device(), np.zeros(count, "f4")
    buffers = [cl.Buffer(device.context.native, cl.mem_flags.COPY_HOST_PTR, hostbuf=host) for host in (array, out)]
    cl.Kernel(cl.Program(device.context.native, text).build(), "k")(device.context.queue, (count,), None, *buffers)
    cl.enqueue_copy(device.context.queue, out, buffers[1])
    return out


def vectors(name, values):
    from pyopencl import cltypes

    return np.asarray(values, "f4").ravel().view(getattr(cltypes, name))


def stars():
    array = np.zeros(3, {"names": ["mass", "at"], "formats": ["f4", vectors("float3", []).dtype], "offsets": [0, 16]})
    array["at"] = vectors("float3", GRID)
    return array


@pytest.mark.slow
def test_a_column_major_array_is_refused_and_its_memory_order_gives_what_pyopencl_does():
    array, text = np.asfortranarray(GRID), source("float")
    options = {"reference": from_pyopencl(text, array, 12), "budget": 1e-6}
    options["search"] = {"formats": ["float"], "vectorize": False, "cheap_math": False}
    with pytest.raises(halfweave.InputError, match=r"^a: .*column-major.*ravel\('K'\).*ascontiguousarray"):
        halfweave.tune(text, [array, np.zeros(12)], 12, **options)
    assert halfweave.tune(text, [array.ravel("K"), np.zeros(12)], 12, **options).original.error == 0


@pytest.mark.parametrize(
    ("type_", "array", "message"),
    [
        ("float", GRID.T, "transposed"),
        ("float", GRID.T[::2, ::-1], "transposed"),
        ("float", GRID.reshape(2, 3, 2).swapaxes(0, 1), "transposed"),
        ("float4", np.asfortranarray(GRID), "column-major"),
        ("float", {"values": GRID.T}, "transposed"),
        ("float", GRID.astype(">f4"), "bytes are swapped"),
        ("Point", np.zeros(2, [("x", "f4"), ("y", ">f4")]), "bytes are swapped"),
        ("Point", CROSSED, "another order"),
        ("Point", CROSSED[["x", "y"]], "another order"),
        ("Body", PACKED, "offsets or size differ"),
        ("Star", np.zeros(2, [("mass", "f4"), ("at", "f4", 3)]), "offsets or size differ"),
        ("float2", CROSSED[["x", "y"]], "gaps or another order"),
        ("float2", np.zeros(2, [("x", "f4"), ("id", "i4")]), "differ in type"),
        ("float3", GRID.ravel(), "room of four"),
    ],
)
def test_an_ambiguous_array_is_refused(runner, type_, array, message):
    with pytest.raises(halfweave.InputError, match=f"^a: .*{message}.*PyOpenCL"):
        laid_out(runner, source(type_, "1"), [array, np.zeros(1)])


@pytest.mark.parametrize(
    ("type_", "value", "make", "read"),
    [
        ("float", "a[i]", lambda: vectors("float4", GRID), np.ravel),
        ("float2", "a[i].y", lambda: vectors("float4", GRID), lambda a: a[..., 1].ravel()),
        ("float3", "a[i].z", lambda: vectors("float3", GRID), lambda a: a[:, -1]),
        ("float3", "a[i].z", lambda: GRID, lambda a: a[:, -1]),
        ("float3", "a[i].z", lambda: GRID.ravel()[:8], lambda a: a[:, -1]),
        ("Star", "a[i].at.z", stars, lambda a: a["at"][:, -1]),
        ("Body", "a[i].mass", lambda: PACKED.astype(np.dtype(PACKED.dtype.descr, align=True)), lambda a: a["mass"]),
    ],
)
def test_an_array_that_pyopencl_takes_gives_the_same_data(runner, type_, value, make, read):
    text, array = source(type_, value), make()
    _workspace = laid_out(runner, text, [array, np.zeros(1)])
    got = read(runner.inputs(None)["a"])
    assert got.size == array.nbytes // {"float": 4, "float2": 8, "float3": 16, "Star": 32, "Body": 8}[type_]
    np.testing.assert_array_equal(got, from_pyopencl(text, array, got.size))


@pytest.mark.parametrize(
    "array", [GRID[:, 1], GRID[0, ::-1], GRID[::-1, ::2], GRID[:1].T, np.broadcast_to(GRID[0], (3, 4))]
)
def test_a_slice_with_only_one_order_is_taken_by_its_indices(runner, array):
    _workspace = laid_out(runner, source("float"), [array, np.zeros(1)])
    np.testing.assert_array_equal(runner.inputs(None)["a"], array)


def test_the_dtype_in_the_message_gives_either_meaning(runner):
    text = source("Point", "a[i].x")
    with pytest.raises(halfweave.InputError) as refused:
        laid_out(runner, text, [CROSSED, np.zeros(2)])
    dtype = np.dtype(ast.literal_eval(re.search(r"np\.dtype\((.*?\})\)", str(refused.value))[1]))
    meanings = (
        (require_fields(CROSSED, dtype), [2, 4]),
        (np.frombuffer(CROSSED, dtype), from_pyopencl(text, CROSSED, 2)),
    )
    for array, wanted in meanings:
        _workspace = laid_out(runner, text, [array, np.zeros(2)])
        np.testing.assert_array_equal(runner.inputs(None)["a"]["x"], wanted)


def test_other_inputs_steps_and_values_are_held_to_the_same_rules(runner):
    with pytest.raises(halfweave.InputError, match=r"^other_inputs: a: .*column-major"):
        laid_out(runner, source("float"), [GRID, np.zeros(12)], other_inputs=[{"a": np.asfortranarray(2 * GRID)}])
    launch = {"kernel": "k", "args": ["p", "o"], "global": 2}
    steps = [{"for": "t", "range": [2], "steps": [launch, {"swap": ["p", "q"]}]}]
    buffers = {"p": {"shape": 2}, "q": CROSSED, "o": np.zeros(2)}
    with pytest.raises(halfweave.InputError, match=r"^q: .*another order"):
        laid_out(runner, source("Point", "a[i].x"), buffers, None, steps=steps, outputs="o")
    with pytest.raises(halfweave.InputError, match=r"^p: .*another order"):
        laid_out(runner, TYPES + "kernel void k(Point p, global float *o) { *o = p.x; }", [CROSSED[0], np.zeros(1)])


@pytest.mark.parametrize("reference", [GRID.T, lambda a: a.T], ids=["array", "function"])
def test_a_transposed_reference_is_compared_by_index_and_never_flattened(runner, reference):
    workspace = laid_out(runner, source("float"), [GRID, np.zeros((4, 3))], reference=reference)
    np.testing.assert_array_equal(np.load(workspace.path / "reference.npz")["o"], GRID.T)
    with pytest.raises(halfweave.InputError, match=r"^reference: 'o' has the shape \(12,\).*ravel\('K'\)"):
        laid_out(runner, source("float"), [GRID, np.zeros(12)], reference=reference)


def test_a_reference_may_have_pyopencls_vector_type(runner):
    text, array = "kernel void k(global float3 *o) { *o = 1; }", vectors("float3", GRID)
    workspace = laid_out(runner, text, [array], reference=array)
    np.testing.assert_array_equal(np.load(workspace.path / "reference.npz")["o"], GRID[:, :3])
