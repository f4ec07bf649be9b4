"""Kernels that build their position from group and local ids are merged, and other uses of those ids are not."""

import numpy as np
import pytest

from halfweave.core.errors import InputError
from halfweave.languages.capabilities import Capabilities
from halfweave.problem.host.packing import pack
from halfweave.transforms.vectors.parameters import VECTOR_WIDTH
from tests.support import assert_same_bits

HEAD = """#pragma OPENCL FP_CONTRACT OFF
#ifndef BLOCK
#define BLOCK 7
#endif
#define POSITION (get_group_id(0) * get_local_size(0) + get_local_id(0))
__constant int block_size = 7; enum { THREADS = 7 }; int in_group(void) { return get_local_id(0); }
__kernel void k(__global const double *x, __global double *out, int n, int block) {
"""
IDS = "int bx = get_group_id(0); int tx = get_local_id(0);"
# Only a position that is seen to be consecutive may update a buffer in place.
UPDATE = "if (i < n) out[i] += 3 * x[i] + i;"
ITEMS, N = 77, 74  # no width divides either
X, OUT = np.random.default_rng(1).random((2, ITEMS))
WANTED = np.where(np.arange(ITEMS) < N, OUT + (3 * X + np.arange(ITEMS)), OUT)

WITH_THE_QUERY = [
    "size_t i = get_group_id(0) * get_local_size(0) + get_local_id(0);",
    "int i = get_local_id(0) + (get_local_size(0) * get_group_id(0));",
    "uint i = (uint)get_local_size(0) * (int)get_group_id(0) + (long)get_local_id(0);",
    "int i = mad24((int)get_group_id(0), (int)get_local_size(0), (int)get_local_id(0));",
    "uint bx = get_group_id(0), tx = get_local_id(0), size = get_local_size(0); size_t i = (size_t)bx * size + tx;",
    "int start, i; start = get_group_id(0) * get_local_size(0); i = start + get_local_id(0);",
    "int i = POSITION + 0 * n; if (POSITION != get_global_id(0)) return;",
    "const int axis = 0; int i = get_group_id(axis) * get_local_size(axis) + get_local_id(axis);",
    "const int axis = 0; int i = get_global_id(axis);",
]
WITH_A_STAND_IN = [
    f"{IDS} int i = (bx * BLOCK) + tx;",
    f"{IDS} int i = tx + mul24(3 + 4, bx);",
    f"{IDS} int i = mad24(block, bx, tx);",
    f"{IDS} const int size = block; long i = bx * (long)size + tx;",
    f"{IDS} int i = (tx - n) + (n + bx * block_size);",
    f"{IDS} int i = bx * THREADS + tx, unused = get_local_size(0);",
]


def launch(block=7, local=7):
    return {"kernel": "k", "args": ["x", "out", N, block], "global": ITEMS, "local": local}


def campaign(lab, body, *steps, **keys):
    return lab.campaign(f"{HEAD}{body}\n}}\n", {"x": X, "out": OUT}, steps=steps or [launch()], **keys)


def assert_declined(loaded, reason):
    assert not loaded.space.offered(VECTOR_WIDTH)
    with pytest.raises(InputError, match=rf"k cannot be vectorised: .*{reason}.* \(k.cl:\d\)"):
        loaded.source("vector-width=4")


@pytest.mark.parametrize(("turn", "position"), list(enumerate(WITH_THE_QUERY + WITH_A_STAND_IN)))
def test_a_position_from_group_and_local_ids_is_merged(lab, turn, position):
    loaded, width = campaign(lab, position + UPDATE), (2, 4, 8, 16, 32, 64)[turn % 6]
    assert_same_bits(loaded.run(f"vector-width={width}")["out"], WANTED)
    assert f"double{min(width, 16)}" in loaded.source(f"vector-width={width}")


@pytest.mark.parametrize("local", [None, 1, 11, ITEMS])
def test_the_query_for_the_size_works_with_any_local_size(lab, local):
    loaded = campaign(lab, f"int i = POSITION; {UPDATE}", launch(local=local))
    assert_same_bits(loaded.run("vector-width=8")["out"], WANTED)


def test_other_dimensions_keep_their_groups(lab):
    body = f"""{IDS} int row = get_group_id(1) * 2 + get_local_id(1), i = row * 15 + bx * 5 + tx;
        out[i] = x[i] + get_local_id(1);"""
    loaded = campaign(lab, body, launch(local=[5, 2]) | {"global": [15, 4]})
    wanted = np.concatenate([X[:60] + np.repeat([0, 1, 0, 1], 15), OUT[60:]])
    assert_same_bits(loaded.run("vector-width=4")["out"], wanted)


def test_lanes_that_disagree_and_narrow_formats_get_the_right_positions(lab):
    body = f"""{IDS} if ((bx * BLOCK + tx) % 20 == 3) return;
        out[bx * BLOCK + tx] = bx * BLOCK + tx; if (x[bx * BLOCK + tx] > 2 * 0.25) out[bx * BLOCK + tx] *= -1;"""
    at = np.arange(ITEMS)
    wanted = np.where(at % 20 == 3, OUT.astype(np.float16), np.where(X > 0.5, -1.0, 1.0) * at)
    assert_same_bits(campaign(lab, body).run("out=half", "vector-width=8")["out"], wanted)


def test_a_private_sum_keeps_the_position(lab):
    element = "out[get_group_id(0) * BLOCK + get_local_id(0)]"
    loaded = campaign(lab, f"for (int j = 0; j < 3; j++) {element} += x[POSITION];")
    assert_same_bits(loaded.run("k.out.sum=double", "vector-width=4")["out"], OUT + X + X + X)


ELSE = "would mean something else"


@pytest.mark.parametrize(
    ("body", "reason"),
    [
        ("out[bx * 7 + tx] = tx;", f"get_local_id {ELSE}"),
        ("out[bx * 7 + tx] = x[bx];", f"get_group_id {ELSE}"),
        ("out[bx * 7 + tx] = x[bx * 7];", f"get_group_id {ELSE}"),
        ("out[bx * 7 + tx] = get_local_size(0);", f"get_local_size {ELSE}"),
        ("out[bx * 7 + tx] = get_num_groups(0);", f"get_num_groups {ELSE}"),
        ("if (tx == 0) out[bx] = 1;", f"get_local_id {ELSE}"),
        ("if (tx) out[bx * 7 + tx] = 1;", f"get_local_id {ELSE}"),
        ("out[bx * 7 - tx + 6] = 1;", ELSE),
        ("out[n - tx + bx * 7] = 1;", ELSE),
        ("out[bx * 7 + tx + tx] = 1;", ELSE),
        ("out[bx * 7 + 2 * tx] = 1;", ELSE),
        ("out[bx * get_local_size(0) * 2 + tx] = 1;", ELSE),
        ("out[(bx + 1) * 7 + tx] = 1;", ELSE),
        ("out[tx * 7 + bx] = 1;", ELSE),
        ("out[mad24(bx, tx, 7)] = 1;", ELSE),
        ("out[bx * 7 + get_local_id(1)] = 1;", ELSE),
        ("out[get_group_id(1) * 7 + tx] = 1;", ELSE),
        ("out[bx * 7 + (uchar)tx] = 1;", ELSE),
        ("short start = bx * 7; out[start + tx] = 1;", ELSE),
        ("out[get_global_id(0)] = bx * 7.0f + tx;", ELSE),
        ("out[get_global_id(0)] = bx * 7L + (tx - 1u);", ELSE),
        ("int ids[1] = {tx}; out[bx * 7 + ids[0]] = 1;", ELSE),
        ("int i = bx * 7 + tx, t; out[i] = 0; if (x[i] > 0.5) out[i] = (t = tx);", ELSE),
        ("out[bx * get_local_size(1) + tx] = 1;", "may not be the local size"),
        ("out[bx * (block + 1) + tx] = 1;", "may not be the local size"),
        ("out[bx * (char)block + tx] = 1;", "may not be the local size"),
        ("int size = 7; if (n) size = 8; out[bx * size + tx] = 1;", "may not be the local size"),
        ("tx %= 4; out[bx * 7 + tx] = 1;", r"'tx' holds get_local_id\(0\) only for a part"),
        ("if (n) bx = 0; out[bx * 7 + tx] = 1;", r"'bx' holds get_group_id\(0\) only for a part"),
        ("int t; for (int j = 0; j < 2; j++) { if (j) out[bx * 7 + tx] = t; t = tx; }", "'t' holds"),
        ("out[bx * 7 + in_group()] = 1;", "get_local_id is called outside the kernel function"),
        ("out[bx * 7 + get_local_id(n)] = 1;", "a dimension that is not constant"),
        ("__local double tile[7]; tile[tx] = 1; out[bx * 7 + tx] = tile[tx];", "'tile' is in __local memory"),
        ("out[bx * 7 + tx] = 1; barrier(CLK_GLOBAL_MEM_FENCE);", "through barrier"),
        ("block = 1; out[bx * block + tx] = 1;", "changes its parameter"),
        ("out[bx * 8 + tx] = 1;", r"takes 8 for the local size in dimension 0, but .*steps\[0\] has a `local` of 7"),
        ("out[bx * n + tx] = 1;", "takes its argument 'n' .* of 7 and passes 74"),
        ("out[0] = 1;", r"does not use get_global_id\(0\)"),
    ],
)
def test_any_other_use_of_the_ids_is_declined(desk, body, reason):
    assert_declined(campaign(desk, IDS + body), reason)


BY_MACRO, BY_ARGUMENT = (f"{IDS} int i = bx * {size} + tx; {UPDATE}" for size in ("BLOCK", "block"))
READING = {"let": {"seen": "7 if out[0] >= 0 else 11"}}  # from here on, only a pass tells what the steps do


@pytest.mark.parametrize(
    ("body", "steps", "reason"),
    [
        (BY_MACRO, [launch(local=None)], "has no `local`"),
        (BY_MACRO, [launch(), launch(local=11)], r"steps\[1\] has a `local` of 11"),
        (BY_MACRO, [{"for": "b", "range": [7, 12, 4], "steps": [launch(local="b")]}], "of 11"),
        (BY_MACRO, [READING, launch(local="seen")], "of 'seen'"),
        (BY_MACRO, [READING, {"let": {"size": "seen"}}, launch(local="size")], "of 'size'"),
        (BY_ARGUMENT, [READING, launch(block="seen")], "of 7 and passes 'seen'"),
    ],
)
def test_a_stand_in_has_to_be_the_local_size_of_every_launch(desk, body, steps, reason):
    assert_declined(campaign(desk, body, *steps, constants={"size": 7}), reason)


@pytest.mark.parametrize(
    ("body", "steps"),
    [
        (BY_MACRO, [{"let": {"b": "size"}}, launch(local="b")]),
        (BY_MACRO, [READING, launch(local="size")]),
        (BY_ARGUMENT, [READING, launch(block="seen", local="seen")]),
        (BY_ARGUMENT, [launch(block=11, local="size + 4")]),
    ],
)
def test_the_steps_may_work_the_local_size_out(lab, body, steps):
    assert_same_bits(campaign(lab, body, *steps, constants={"size": 7}).run("vector-width=4")["out"], WANTED)


def test_a_file_with_no_campaign_needs_the_query_for_the_size(desk):
    assert "hw_first" in desk.kernel(f"{HEAD}int i = POSITION; {UPDATE}}}").source("vector-width=4")
    with pytest.raises(InputError, match="only a campaign that launches it"):
        desk.kernel(f"{HEAD}{BY_MACRO}}}").source("vector-width=4")


TUNED = {"constants": {"size": 7}, "search": {"parameters": {"size": [7, 11]}}}
FOLLOWING = {"options": ["-DBLOCK={size}"]}


def test_each_variant_is_held_to_its_own_tuned_constants(desk):
    loaded = campaign(desk, BY_MACRO, launch(local="size"), **TUNED)
    assert loaded.space.offered(VECTOR_WIDTH)
    with pytest.raises(InputError, match=r"takes 7 for the local size .* of 11"):
        loaded.source("size=11", "vector-width=4")


def test_a_macro_may_be_tuned_with_the_local_size(lab):
    loaded = campaign(lab, BY_MACRO, launch(local="size"), **TUNED, **FOLLOWING)
    assert_same_bits(loaded.run("size=11", "vector-width=4")["out"], WANTED)


def test_other_inputs_have_to_keep_the_local_size_too(desk):
    keys = {"constants": {"size": 7}, "validate": [{"name": "wide", "constants": {"size": 11}}]}
    assert campaign(desk, BY_MACRO, launch(local="size"), **keys, **FOLLOWING).space.offered(VECTOR_WIDTH)
    space = campaign(desk, BY_MACRO, launch(local="size"), **keys).space
    assert not space.offered(VECTOR_WIDTH)
    assert space.parameters_by_name["k.vector-width"].declined.startswith("on the inputs 'wide', it takes 7 for")


@pytest.mark.parametrize(
    ("body", "size"), [(BY_MACRO, "11"), (BY_ARGUMENT, "its argument 'block'"), (f"int i = POSITION; {UPDATE}", None)]
)
def test_the_export_says_which_local_size_the_host_has_to_keep(desk, body, size):
    loaded = campaign(desk, body, launch(block="size", local="size"), **TUNED, **FOLLOWING)
    settings = ["size=11", "vector-width=4"]
    export = pack(loaded.problem, loaded.space.variant(settings, "float"), loaded.woven(*settings), Capabilities())
    wanted = f"Keep the local size of k in dimension 0 equal to {size}: the vectorised kernel assumes that."
    assert export.host_changes == ([wanted] if size else [])
