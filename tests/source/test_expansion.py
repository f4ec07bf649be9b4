"""Macros and headers that grow without bound are refused before Clang sees them."""

import subprocess

import numpy as np
import pytest

import halfweave as api
from halfweave.core.errors import InputError
from halfweave.source.expansion import replacement
from halfweave.source.expansion.conditions import holds
from halfweave.source.expansion.lexer import lines_of
from halfweave.source.expansion.replacement import Expander, Macro
from tests.support import halfweave

KERNEL = "__kernel void k(__global float *y) {{ float v = y[0]; {} y[0] = v; }}\n"


def doubling(first, levels=40):
    """M0 is `first`, and each further macro is twice the one before."""
    return [f"#define M0 {first}", *(f"#define M{n + 1} M{n} M{n}" for n in range(levels))]


STATEMENTS = doubling("v = v * 0.5f;")
BLOW_UPS = {
    "object-like": [*STATEMENTS, KERNEL.format("M40")],
    "to nothing": [*doubling(""), KERNEL.format("M40")],
    "function-like": ["#define TWICE(x) x x", KERNEL.format("TWICE(" * 40 + "v++;" + ")" * 40)],
    "in a condition": [*doubling("+ 1"), "#if M40\n#endif"],
    "in a pragma": [*doubling("+ 1"), "#pragma unroll M40"],
    "in an #include": [*doubling("a"), "#include M40"],
    "an argument that is dropped": [*STATEMENTS, "#define DROP(x)", "#define PASS(x) DROP(x)", "PASS(M40)"],
    "pasted names": [*STATEMENTS, "#define LEVEL(n) M ## n", KERNEL.format("LEVEL(40)")],
    "one long token": ["#define JOIN(x) x ## x", "#define TWICE(x) JOIN(x)", "TWICE(" * 40 + "a" + ")" * 40],
    "one long string": ["#define QUOTE(x) #x", "#define AGAIN(x) QUOTE(x)", "AGAIN(" * 40 + "a" + ")" * 40],
    "variadic": [*STATEMENTS, "#define REST(a, ...) f(a, ## __VA_ARGS__)", "REST(1, 2, M40)"],
    "under one of Clang's macros": [*STATEMENTS, "#if __OPENCL_C_VERSION__ >= CL_VERSION_1_2", "M40\n#endif"],
}


@pytest.fixture
def low_limit(monkeypatch):
    """Counting up to the real one takes a second or two."""
    monkeypatch.setattr(replacement, "MAX_EXPANSION_BYTES", 2**16)


@pytest.mark.parametrize("lines", BLOW_UPS.values(), ids=BLOW_UPS)
def test_a_blow_up_is_refused_at_its_line(desk, low_limit, lines):
    with pytest.raises(InputError, match="macros expand to over 4 MiB of text, which is the limit") as refusal:
        desk.kernel("\n".join(lines))
    assert refusal.value.place == f"k.cl:{len(lines)}"


def test_macros_from_options_count(desk, low_limit):
    options = ["-DM0=v++;", *(f"-DM{n + 1}='M{n} M{n}'" for n in range(40))]
    with pytest.raises(InputError, match=r"k.cl:1: with M40, macros expand to over"):
        desk.kernel(KERNEL.format("M40"), *options)


def test_the_command_line_names_the_macro_and_the_limit(desk):
    kernel = desk.write("k.cl", "\n".join(BLOW_UPS["object-like"]))
    told = halfweave("inspect", kernel, status=2).stderr
    assert "k.cl:42: with M40, macros expand to over 4 MiB of text, which is the limit" in told


def test_python_gets_the_same_refusal():
    with pytest.raises(InputError, match=":42: with M40, macros expand to over 4 MiB"):
        api.tune("\n".join(BLOW_UPS["object-like"]), [np.ones(1, np.float32)], 1, budget=1e-3)


@pytest.mark.parametrize(
    "use",
    [
        "",
        "/* M40 */ // M40\n",
        'printf("M40");',
        "DROP(M40)",
        "\n#if 0\nM40\n#endif\n",
        "\n#ifdef __CUDACC__\nM40\n#elif __OPENCL_C_VERSION__ < 100\nM40\n#endif\n",
        "\n#undef M39\n#define M39\nM40",
        "M5",
    ],
)
def test_what_is_never_expanded_does_not_count(desk, use):
    kernel = desk.kernel("\n".join([*STATEMENTS, "#define DROP(x)", KERNEL.format(use)]))
    assert list(kernel.sites) == ["k.y", "k.v"]


def test_headers_that_double_are_refused(desk):
    for level in range(40):
        desk.write(f"h{level}.h", f'#include "h{level + 1}.h"\n' * 2 + "//" + "-" * 1000)
    desk.write("h40.h", "")
    with pytest.raises(InputError, match=r"h\d+.h:[12]: with its headers, the source is over the limit of 4 MiB"):
        desk.kernel('#include "h0.h"')


def test_a_header_that_includes_itself_is_refused(desk):
    desk.write("h.h", '#include "h.h"\n' * 2)
    with pytest.raises(InputError, match=r"h.h:1: headers include each other beyond the limit of 200 levels"):
        desk.kernel('#include "h.h"')


@pytest.mark.parametrize("form", ["#pragma once\n{}", "#ifndef H\n#define H\n{}\n#endif"])
def test_a_guarded_header_counts_once(desk, form):
    desk.write("h.h", form.format('#include "h.h"\ntypedef float real; //' + "-" * 100_000))
    assert list(desk.kernel('#include "h.h"\n' * 100 + "__kernel void k(__global real *y) {}").sites) == ["k.y"]


# The first is the C standard's own example of rescanning.
@pytest.mark.parametrize(
    "text",
    [
        "#define x 2\n#define f(a) f(x * (a))\n#define g f\n#define z z[0]\n#define h g(~\n#define m(a) a(w)\n"
        "#define w 0,1\n#define t(a) a\n#define p() int\n#define q(x) x\n#define r(x,y) x ## y\n"
        "f(y+1) + f(f(z)) % t(t(g)(0) + t)(1); g(x+(3,4)-w) | h 5) & m\n(f)^m(m);\n"
        "p() i[q()] = { q(1), r(2,3), r(4,), r(,5), r(,) };",
        "#define A B a\n#define B A b\n#define N (1)\n#define F(first, ...) __VA_ARGS__ \\\n first\n"
        "A B N F(1, A, (2, 3)) F",
    ],
)
def test_the_count_follows_a_c_compilers_expansion(text):
    lines = lines_of(text)
    macros = {line.tokens[2]: Macro.defined_by(line) for line in lines if line.directive}
    got = Expander(macros).expanded(token for line in lines if not line.directive for token in line.tokens)
    wanted = subprocess.run(["cc", "-E", "-P", "-"], input=text, capture_output=True, text=True, check=True).stdout
    assert "".join(got) == "".join(wanted.split())


@pytest.mark.parametrize(
    "condition",
    ["1 + 2 * 3 == 7", "-7 / 2 == -3 && -7 % 2 == -1", "(0x10u >> 1 | 010) == 8", "0 ? 1 / 0 : !unknown", "'a' == 97"],
)
def test_conditions_mean_what_they_do_in_c(condition):
    tokens = lines_of(condition)[0].tokens
    assert holds(tokens)
    assert not holds(["!", "(", *tokens, ")"])
