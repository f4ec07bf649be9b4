"""Buffers that kernels reach through a byte pointer and an offset.

Inputs and results are small whole numbers, which every format holds exactly. So each variant has to give what
NumPy gives, and an offset that is rescaled wrongly shows.
"""

import numpy as np
import pytest

from halfweave.core.errors import InputError
from halfweave.problem.host.packing import pack
from halfweave.runner.child.bounds.checker import BoundsChecker
from halfweave.runner.child.execution.builds import Builds
from halfweave.runner.child.execution.executable import Executable
from halfweave.runner.child.profilers.operations import OperationProfiler
from halfweave.runner.child.profilers.ranges import RangeProfiler
from tests.support import EVERY_FORMAT, SILENT, halfweave

X = np.random.default_rng(0).permutation(64).astype(float)
I = np.arange(8)  # noqa: E741
STATED = {"values": X.tolist(), "whole_elements": True}
HEAD = """#define AT(p, bytes) (*(global float *)((global char *)(p) + (bytes)))
    global float *row(global float *, int, ulong);
    global float *row(global float *p, int i, ulong stride) { return (global float *)((global char *)p + i * stride); }
    """


def campaign_of(lab, body, x=X, *, type_="float", off=16, before="", **keys):
    """`off` is 4 floats, `nb` is 3, and `at` holds whole floats too, which no analysis can tell."""
    source = f"""{before}kernel void k(global {type_} *x, global float *out, global int *at, ulong off, int nb) {{
        int i = get_global_id(0); {body} }}"""
    return lab.campaign(source, {"x": x, "out": 8, "at": 4 * I[::-1]}, ["x", "out", "at", off, 12], size=8, **keys)


def assert_every_format_gives(campaign, wanted):
    assert not campaign.pins
    for format_ in EVERY_FORMAT:
        assert campaign.run(f"*={format_}")["out"].ravel().tolist() == wanted.tolist(), format_


def at(offset):
    return f"out[i] = 2 * *(global float *)((global char *)x + {offset});"


SHOWN = {
    "an argument": ("x = (global float *)((global char *)x + off); out[i] = x[i];", X[4 + I]),
    "a row stride": ("out[i] = ((global float *)(off + (global uchar *)x + i * nb))[1];", X[5 + 3 * I]),
    "sizeof": (at("(i * sizeof(float) + sizeof *x + (i << 3))"), 2 * X[3 * I + 1]),
    "a step back that wraps around": ("x += 20; " + at("(i - 9) * sizeof(float) - nb"), 2 * X[8 + I]),
    "variables": ("ulong o = off; for (int j = 0; j < i; j++) o += nb; " + at("o"), 2 * X[4 + 3 * I]),
    "a choice": (at("(i % 2 ? 8 : nb)"), 2 * X[2 + (I + 1) % 2]),
    "a float in the offset": (at("4 * (int)(x[i] / 2)"), 2 * X[X[I].astype(int) // 2]),
    "a macro, and a store": ("AT(out, 28 - 4 * i) = AT(x, i * nb);", X[3 * I][::-1]),
    "a helper": ("out[i] = row(x, i, nb)[2];", X[3 * I + 2]),
    "byte pointers in variables": (
        """global char *p = (global char *)x + off, *end = p + i * nb, *none = NULL; float sum = 0;
           for (; p < end; p += 12) sum += *(global float *)p > 31; out[i] = none ? -1 : sum;""",
        np.cumsum([0, *(X[4::3][:7] > 31)]),
    ),
    "a void pointer": ("global void *p = (global void *)x; out[i] = *(global float *)(p + 8 * i);", X[2 * I]),
    "a way back with no cast": (
        "x = (global void *)((global char *)x + off); global float2 *p = (global void *)x + 8; out[i] = p[i].y;",
        X[7 + 2 * I],
    ),
    "vectors": (
        "float4 v = ((global float4 *)((global char *)x + off))[i]; out[i] = v.x - v.w;",
        X[4 + 4 * I] - X[7 + 4 * I],
    ),
    "vload": ("out[i] = vload2(i, (global float *)((global char *)x + nb)).y;", X[4 + 2 * I]),
    "local memory": (
        """local float tile[16]; *(local float *)((local char *)tile + 8 * i) = x[i];
           barrier(CLK_LOCAL_MEM_FENCE); out[i] = tile[14 - 2 * i];""",
        X[7 - I],
    ),
}


@pytest.mark.parametrize("name", SHOWN)
def test_an_offset_that_is_shown_to_be_whole_is_rescaled(lab, name):
    body, wanted = SHOWN[name]
    steps = [{"kernel": "k", "args": ["x", "out", "at", 16, 12], "global": 8, "local": 8}]
    assert_every_format_gives(campaign_of(lab, body, before=HEAD, steps=steps), wanted)


def test_a_buffer_of_vectors(lab):
    body = "x = (global float4 *)((global char *)x + off); out[i] = x[i].z;"
    assert_every_format_gives(campaign_of(lab, body, X.reshape(16, 4), type_="float4"), X[6 + 4 * I])


def test_offsets_into_halves_count_two_bytes(lab):
    source = """kernel void k(global half *x, global half *out, ulong from, ulong to) {
        x = (global half *)((global char *)x + from);
        int i = get_global_id(0);
        vstore_half(2 * vload_half(i, x), i, (global half *)((global char *)out + to)); }"""
    campaign = lab.campaign(source, {"x": X, "out": 9}, ["x", "out", 6, 2], size=8)
    assert_every_format_gives(campaign, np.append(0, 2 * X[3 + I]))


def test_an_offset_from_data_is_pinned_until_it_is_stated(lab):
    assert campaign_of(lab, at("at[i]")).pins == {
        "x": "its byte offset 'at[i]' is not known to be a multiple of 4 (k.cl:2);"
        " if it always is, give the buffer 'x' `whole_elements = true`"
    }
    assert_every_format_gives(campaign_of(lab, at("at[i]"), STATED), 2 * X[7 - I])


UNKNOWN = "is not known to be a multiple of 4"
NEAR_MISSES = {
    "an index": (at("i"), UNKNOWN),
    "one term that is off": (at("(i * nb + 2)"), UNKNOWN),
    "half an argument": (at("nb / 2"), UNKNOWN),
    "a shifted argument": (at("(nb >> 1)"), UNKNOWN),
    "a product in float": (at("(int)(nb * 0.5f)"), UNKNOWN),
    "a truth value": (at("(bool)nb"), UNKNOWN),
    "an argument that changes": ("off++; " + at("off"), UNKNOWN),
    "an argument that changes later": (f"for (int j = 0; j < 2; j++) {{ {at('off')} off += j + 1; }}", UNKNOWN),
    "an argument that is scaled by a float": ("nb *= 0.5f; " + at("nb"), UNKNOWN),
    "an argument that is lent": ("int *p = &nb; *p = 1; " + at("nb"), UNKNOWN),
    "a chain of variables": ("int a = 0, b = 0; while (a < i) { a = b; b = 1; } " + at("a"), UNKNOWN),
    "one call of a helper": ("out[i] = *row(x, i, nb) + *row(x, i, 2);", UNKNOWN),
    "a constant": (at("2"), "its byte offset '2' can be 2, which is no multiple of 4"),
    "steps that are whole only together": (at("1 + 3"), "can be 1"),
    "a step of one": ("global char *p = (global char *)x; p++; out[i] = 2 * *(global float *)p;", "reinterpreted"),
    "another type": ("out[i] = *(global int *)((global char *)x + off);", "reinterpreted"),
    "another format": ("out[i] = 2 * vload_half(i, (global half *)((global char *)x + off));", "reinterpreted"),
    "a byte": ("global char *p = (global char *)x + off; out[i] = *(global float *)p + *p;", "reinterpreted"),
    "a distance": ("global char *p = (global char *)x; out[i] = *(global float *)p + (p + 4 - p);", "reinterpreted"),
    "an address": ("global char *p = (global char *)x; out[i] = *(global float *)p + (ulong)p % 8;", "reinterpreted"),
    "a pointer that is lent": (
        "global char *p = (global char *)x, **q = &p; *q += 4; out[i] = 2 * *(global float *)p;",
        "reinterpreted",
    ),
    "a pointer that may lead elsewhere": (
        "global char *p = i ? (global char *)x : (global char *)at; out[i] = 2 * *(global float *)(p + 4);",
        "reinterpreted",
    ),
    "another type with no cast": ("global int *p = (global void *)x + off; out[i] = *p;", "reinterpreted"),
    "a built-in that converts": ("out[i] = 2 * vload_half(i, (global void *)x + off);", "reinterpreted"),
}


@pytest.mark.parametrize("name", NEAR_MISSES)
def test_a_near_miss_stays_pinned(desk, name):
    body, reason = NEAR_MISSES[name]
    assert reason in campaign_of(desk, body, before=HEAD).pins["x"]
    if reason != UNKNOWN:
        assert reason in campaign_of(desk, body, STATED, before=HEAD).pins["x"]


def test_a_statement_does_not_override_an_argument_that_is_seen_to_be_off(desk):
    pins = campaign_of(desk, at("off"), STATED, off=6).pins
    assert pins == {"x": "its byte offset 'off' can be 6, which is no multiple of 4 (k.cl:2)"}


def test_what_is_copied_from_a_doubtful_offset_keeps_its_bits(desk):
    assert set(campaign_of(desk, "out[i] = AT(x, i);", before=HEAD).pins) == {"x", "out"}


@pytest.mark.parametrize("field", ["&b->w", "b->v", "&b->q"])
def test_an_offset_from_a_field_of_a_struct_is_pinned(desk, field):
    kernel = desk.kernel(f"""typedef struct __attribute__((aligned(64))) {{ float v[2], w; float4 q; }} B;
        kernel void k(global B *b, global float *out) {{
            *out = 2 * *(global float *)((global char *){field} + 64); }}""")
    assert f"B.{field[-1]}" in kernel.pins


def launch(off):
    return {"kernel": "k", "args": ["x", "out", "at", off, 12], "global": 8}


def repeated(*steps):
    return [{"while": "out[0] < 1", "limit": 2, "steps": list(steps)}]


PLANS = {
    "zero": ([launch(0)], True),
    "a loop": ([{"for": "t", "range": [3], "steps": [launch("4 * t")]}], True),
    "one launch of a loop": ([{"for": "t", "range": [3], "steps": [launch("2 * t")]}], False),
    "a second launch": ([launch(8), launch(2)], False),
    "constants, where results decide": (repeated(launch("2 * n")), True),
    "a constant that a step changes": (repeated(launch("2 * n"), {"let": {"n": 1}}), False),
    "a result": ([{"let": {"t": "at[0]"}}, launch(0), launch("t")], False),
}


@pytest.mark.parametrize("name", PLANS)
def test_every_launch_counts(desk, name):
    steps, is_free = PLANS[name]
    assert ("x" not in campaign_of(desk, at("off"), steps=steps, constants={"n": 2}).pins) == is_free


def test_a_tuned_constant_that_breaks_an_offset_is_not_woven(desk):
    campaign = campaign_of(desk, at("off"), off="n", constants={"n": 4}, search={"parameters": {"n": [2, 8]}})
    assert "(ptrdiff_t)(off) / 2" in campaign.source("x=half", "n=8")
    with pytest.raises(InputError, match="with these constants, the site 'x' is pinned"):
        campaign.source("x=half", "n=2")


def test_with_no_campaign_only_the_text_can_show_it(desk):
    kernel = desk.kernel("""kernel void k(global float *a, global float *b, int n) {
        *(global float *)((global char *)a + 4 * n) = 2 * *(global float *)((global char *)b + n); }""")
    assert kernel.pins == {"k.b": f"its byte offset 'n' {UNKNOWN} (k.cl:2); a campaign's arguments may show that it is"}


@pytest.mark.parametrize("type_", ["void", "uchar"])
def test_a_parameter_of_bytes_takes_the_type_that_it_is_read_as_once_that_is_stated(lab, type_):
    helper = "float first(global const char *); float first(global const char *p) { return *(global float *)p; }"
    body = f"""x = (global {type_} *)((global char *)x + off); global float4 *v = (global float4 *)x;
        out[i] = first((global char *)x + i * nb) + v[i].y;"""
    as_bytes = campaign_of(lab, body, X.astype(np.float32).view(np.uint8), type_=type_, before=helper)
    assert "x" not in as_bytes.sites
    assert as_bytes.pins["k.v"].endswith("if that holds only floats, give it `whole_elements = true` in the campaign")
    wanted = X[4 + 3 * I] + X[5 + 4 * I]
    assert as_bytes.run()["out"].tolist() == wanted.tolist()
    assert_every_format_gives(campaign_of(lab, body, STATED, type_=type_, before=helper), wanted)


@pytest.mark.parametrize(
    ("body", "reason"),
    [
        ("out[i] = *(global float *)x + x[0];", "it is used as bytes"),
        ("out[i] = *(global float *)x + *(global int *)x;", r"it is cast to .*int \*"),
        ("out[i] = *(global float *)x + *(global double *)x;", "it is read as both float and double"),
        ("out[i] = 1;", "it is never cast to one"),
    ],
)
def test_a_parameter_of_bytes_with_no_one_type_cannot_be_stated(desk, body, reason):
    with pytest.raises(InputError, match=f"needs 'x' to be read as one floating-point type, but {reason}"):
        campaign_of(desk, body, STATED, type_="char")


def test_one_buffers_statement_does_not_retype_another(desk):
    source = "kernel void k(global char *x, global float *out) { *out += *(global float *)x; }"
    steps = [{"kernel": "k", "args": [name, "out"], "global": 1} for name in "xy"]
    with pytest.raises(InputError, match="so this one needs that too"):
        desk.campaign(source, {"x": STATED, "y": 4, "out": 1}, steps=steps)


@pytest.mark.parametrize("type_", ["float", "char"])
def test_the_last_element_is_in_bounds_and_the_next_is_not_in_any_format(lab, type_):
    for off in (4 * 42, 4 * 43):
        campaign = campaign_of(lab, at("off + i * nb"), STATED, type_=type_, off=off)
        checker = BoundsChecker(campaign.problem, Builds(lab.device.context), campaign.memory())
        for format_, size in {"float": 4, "half": 2, "double": 8}.items():
            found = checker.check(campaign.space.variant([f"x={format_}"]), SILENT)
            end = 64 * size if type_ == "char" else 64
            assert (found and (found.index, found.length)) == (None if off == 4 * 42 else (end, end))


@pytest.mark.parametrize("type_", ["float", "char"])
def test_the_profilers_see_accesses_through_offsets(lab, type_):
    body = "AT(out, 4 * i) = 3 * AT(x, off + i * nb);"
    campaign = campaign_of(lab, body, STATED, type_=type_, before=HEAD)
    problem, builds, memory = campaign.problem, Builds(lab.device.context), campaign.memory()
    assert RangeProfiler(problem, builds, memory, SILENT).ranges()["out"].highest == 3 * X[4 + 3 * I].max()
    original = Executable("it", campaign.woven(), problem.plan, builds, memory, SILENT)
    original.run()
    counts = OperationProfiler(problem, builds, memory, SILENT, original).counts()
    work = counts.work_of(campaign.space.original, original, problem)
    assert (work.operations, work.bytes_of_sites["x"]) == ({"float": 8}, 8 * 4)


def test_only_a_resized_buffer_has_its_offsets_explained(lab):
    campaign = campaign_of(lab, at("off"))
    variant = campaign.space.variant(["out=half"])
    assert not pack(campaign.problem, variant, campaign.woven("out=half"), lab.device.capabilities).host_changes


def test_an_export_says_what_holds_for_offsets(lab, runtime):
    campaign_of(lab, at("off"))
    folder = lab.folder / "shipped"
    halfweave("export", lab.folder / "campaign.json", "--set", "x=half", "--out", folder, "--device", runtime)
    assert (
        "Pass byte offsets and strides into x as before, in bytes of float: the kernel rescales them to half (k.cl:2)."
        " Each offset has to be a multiple of 4."
    ) in (folder / "CHANGES.md").read_text()
