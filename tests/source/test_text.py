"""The woven source is a deliverable: what a variant leaves alone keeps its bytes."""

import difflib

import pytest

from tests.support import CASES, ROOT

SOURCE = """\
/* Größe: a header comment */
#define SQUARE(x) ((x) * (x))
#define SCALED(x) (gain * (x))   // uses a variable of the kernel
typedef double real;

#if 0
this is not even C
#endif

__kernel void k(__global const real *in,   /* samples */
                __global real *out,
                const real gain)
{
\tint i = get_global_id(0);   \n\
    real first  = in[i],  // odd spacing
         second = in[i + 1];
    real energy = SQUARE(first);
    real louder = SCALED(second);
    out[i] = energy + louder;   /* done */
}"""


def changed_lines(before, after):
    """The original's lines that the diff removes, and the lines that it adds below the prelude."""
    body = after.partition("\n\n")[2] if after.startswith("/* Definitions") else after
    diff = list(difflib.ndiff(before.splitlines(), body.splitlines()))
    return [[line[2:].strip() for line in diff if line.startswith(sign)] for sign in "-+"]


@pytest.mark.parametrize(
    "saved",
    [
        SOURCE.encode(),
        SOURCE.replace("\n", "\r\n").encode(),
        SOURCE.encode("utf-8-sig"),
        SOURCE.encode("latin-1"),
    ],
    ids=["plain", "crlf", "byte-order mark", "latin-1"],
)
def test_a_weave_that_changes_nothing_gives_the_same_bytes(desk, saved):
    kernel = desk.kernel(saved)
    assert kernel.woven().drop_in == {"k.cl": saved}
    assert kernel.woven("*=double", arithmetic="half").drop_in == {"k.cl": saved}
    woven = kernel.woven("k.energy=float").drop_in["k.cl"]
    assert woven == saved.replace(b"real energy", b"float energy")


@pytest.mark.parametrize(
    "path", sorted([*CASES.glob("*/campaign.toml"), *ROOT.glob("examples/*/campaign.toml")]), ids=str
)
def test_the_cases_and_examples_come_back_byte_for_byte(desk, path):
    for name, text in desk.load(path).woven().drop_in.items():
        assert text == path.with_name(name).read_bytes()


@pytest.mark.parametrize(
    ("setting", "removed", "added"),
    [
        ("k.out=float", ["__global real *out,"], ["__global float *out,"]),
        (
            "k.out=half",
            ["__global real *out,", "out[i] = energy + louder;   /* done */"],
            ["__global hw_half *out,", "out[i] = hw_double_to_half(energy + louder);   /* done */"],
        ),
        # Only the macro with a change inside is expanded.
        (
            "k.gain=half",
            ["const real gain)", "real louder = SCALED(second);"],
            [
                "const float hw_gain_in)",
                "const hw_half gain = hw_to_half(hw_gain_in);",
                "real louder = (hw_from_half(gain) * (second));",
            ],
        ),
    ],
)
def test_a_diff_touches_only_the_lines_that_must_change(desk, setting, removed, added):
    assert changed_lines(SOURCE, desk.kernel(SOURCE).source(setting)) == [removed, added]


def test_a_declaration_splits_and_keeps_its_comment(desk):
    woven = desk.kernel(SOURCE).source("k.second=float")
    assert "    real first  = in[i];  // odd spacing\n    float second = in[i + 1];\n" in woven


def test_a_header_is_inlined_only_if_it_changes(desk):
    desk.write("h.h", "float twice(float x) { return 2 * x; }\n")
    kernel = desk.kernel('#include "h.h"\n__kernel void k(__global float *a) { a[0] = twice(a[0]); }')
    assert '#include "h.h"' in kernel.source("k.a=double")
    assert "#include" not in kernel.source("twice.x=double")
    assert "float twice(double x)" in kernel.source("twice.x=double")


def test_the_headers_before_a_changed_one_stay_included(lab):
    lab.write("first.h", "#pragma once\nfloat one(void) { return 1; }\n")
    lab.write("h.h", '#pragma once\n#include "first.h"\nfloat twice(float x) { return 2 * x * one(); }\n')
    lab.write("last.h", '#include "h.h"\n')
    includes = "".join(f'#include "{name}.h"\n' for name in ("first", "h", "last"))
    kernel = lab.kernel(includes + "__kernel void k(__global float *a) { a[0] = twice(a[0]); }")
    woven = kernel.source("twice.x=double")
    assert [line for line in woven.splitlines() if "#include" in line] == ['#include "first.h"']
    assert "twice.x" in lab.kernel(woven).sites


def test_the_standalone_text_needs_no_header_and_no_option(lab):

    lab.write("inc/h.h", "#define TWICE(x) (FACTOR * (x))\n")
    source = "#include <h.h>\n__kernel void k(__global float *a) { a[0] = TWICE(a[0]); }"
    woven = lab.kernel(source, "-Iinc", "'-DFACTOR=(1 + 1)'").woven("*=half")
    assert lab.device.context.compile(woven.standalone["k.cl"]).native.kernel_names == "k"


def test_a_woven_kernel_can_be_woven_again(lab, desk):
    source = "__kernel void k(__global float *out) { float x = 1.0f / 3; out[0] = x; }"
    # With no device, half gets the portable spelling. A timing may pick one that reinterprets bits, which pins `out`.
    once = desk.campaign(source, {"out": 1}).source("k.x=half")
    assert lab.campaign(once, {"out": 1}).run("out=bfloat16")["out"] == 0.333984375


BRANCHES = """\
#ifdef BY_MACRO
#define MORE out[0] += 1
#else
#define MORE
#endif
#define FIRST out[0]
#ifdef ELSEWHERE
void other(float *out) { *out = 1; }
#endif
__kernel void k(__global float *out) {
    float x = 1;
#if defined(DIRECT)
    out[0] = 2;
#elif defined(THROUGH_MACRO)
    FIRST = 3;
#elif defined(UNRELATED)
    x = 4;
#else
    out[0] = x;
#endif
#if 0
    out[0] = 5;
#endif
    MORE;
}
"""


def test_a_branch_that_was_not_woven_refuses_to_build_if_it_uses_what_changed(lab):
    from halfweave.backends.errors import BuildFailed

    woven = lab.kernel(BRANCHES).source("k.out=half")
    assert woven.count("#error") == 3
    for harmless in ("ELSEWHERE", "UNRELATED"):
        assert lab.device.context.compile(f"#define {harmless}\n{woven}".encode()).native.kernel_names == "k"
    for harmful in ("BY_MACRO", "DIRECT", "THROUGH_MACRO"):
        with pytest.raises(BuildFailed, match="This branch was not woven"):
            lab.device.context.compile(f"#define {harmful}\n{woven}".encode())
