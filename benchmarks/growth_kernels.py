"""Kernels that grow in one way each. All read the buffer `x` and write `y`."""

import json
import re
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import NamedTuple


def _kernel(lines: Iterable[str], name: str = "k") -> str:
    head = f"__kernel void {name}(__global const double *x, __global double *y) {{"
    return "\n".join([head, "size_t i = get_global_id(0);", "double a = x[i];", *lines, "y[i] = a;", "}", ""])


def _loops(count: int) -> str:
    return _kernel(f"for (int j = 0; j < 8; j++) a += x[i + j] * {n}.5;" for n in range(count))


def _loops_with_one_counter(count: int) -> str:
    loops = (f"for (j = 0; j < 8; j++) a += x[i + j] * {n}.5; barrier(CLK_LOCAL_MEM_FENCE);" for n in range(count))
    return _kernel(["int j;", *loops])


def _sums(count: int) -> str:
    return _kernel(f"for (int j = 0; j < 8; j++) y[i] += x[i + j] * {n}.5;" for n in range(count))


def _lines(count: int) -> str:
    return _kernel(f"a = sqrt(a) * 0.5 + x[i + {n % 8}];" for n in range(count))


def _sites(count: int) -> str:
    last = count - 4
    chain = (f"double t{n + 1} = t{n} * 0.999 + a * 0.001;" for n in range(last))
    return _kernel(["double t0 = a;", *chain, f"a = t{max(last, 0)};"])


def _fields(count: int) -> str:
    fields = range(max(count - 3, 1))
    struct = "typedef struct {\n" + "".join(f"double f{n};\n" for n in fields) + "} State;\n"
    return struct + _kernel(["State s;", *(f"s.f{n} = a * 0.999; a = s.f{n} + 0.001;" for n in fields)])


def _functions(count: int) -> str:
    functions = "".join(f"double f{n}(double v) {{ return v * 0.999 + {n}e-6; }}\n" for n in range(count))
    return functions + _kernel(f"a = f{n}(a);" for n in range(count))


def _nested_calls(count: int) -> str:
    functions = "".join(f"double f{n + 1}(double v) {{ return f{n}(v) * 0.999; }}\n" for n in range(count))
    return "double f0(double v) { return v; }\n" + functions + _kernel([f"a = f{count}(a);"])


def _kernels(count: int) -> str:
    return "".join(_kernel([f"for (int j = 0; j < 8; j++) a += x[i + j] * {n}.5;"], f"k{n}") for n in range(count))


def _macro_uses(count: int) -> str:
    macros = "#define HALF 0.5\n#define MIX(p, q) (HALF * (p) + HALF * (q))\n"
    return macros + _kernel(f"a = MIX(a, x[i + {n % 8}]);" for n in range(count))


def _conditionals(count: int) -> str:
    return _kernel(f"#ifdef FAST_{n}\na = a * 0.5;\n#else\na = a / 2.5;\n#endif" for n in range(count))


def _branches(count: int) -> str:
    return _kernel(f"if (a > {n}.5) a -= x[i + {n % 8}];" for n in range(count))


def _returns(count: int) -> str:
    return _kernel(f"if (a > {n + 2}.5) {{ y[i] = {n}; return; }} a *= 1.001;" for n in range(count))


def _else_ifs(count: int) -> str:
    return _kernel([*(f"if (a < {n}.5) a += x[i + {n % 8}]; else" for n in range(count)), "a = 0;"])


def _terms(count: int) -> str:
    return _kernel(["a = a", *(f"+ x[i + {n % 8}] * {n}.5" for n in range(count)), ";"])


def _summed_sites(count: int) -> str:
    terms = range(max(count - 3, 1))
    return _kernel([*(f"double t{n} = a * {n}.5;" for n in terms), "a = a", *(f"+ t{n}" for n in terms), ";"])


class Shape(NamedTuple):
    source: Callable[[int], str]
    small: int  # the benchmark's smaller size


SHAPES = {
    "loops": Shape(_loops, 200),
    "lines": Shape(_lines, 400),
    "sites": Shape(_sites, 500),
    "loops with one counter": Shape(_loops_with_one_counter, 200),
    "sums into memory": Shape(_sums, 200),
    "struct fields": Shape(_fields, 500),
    "functions": Shape(_functions, 240),
    "nested calls": Shape(_nested_calls, 240),
    "kernels": Shape(_kernels, 100),
    "macro uses": Shape(_macro_uses, 300),
    "#ifdefs": Shape(_conditionals, 500),
    "branches": Shape(_branches, 300),
    "early returns": Shape(_returns, 200),
    "else-ifs": Shape(_else_ifs, 200),
    "terms of one sum": Shape(_terms, 400),
    "sites in one sum": Shape(_summed_sites, 500),
}


def write_campaign(folder: Path, shape: str, count: int) -> Path:
    """Write a source of this shape and size, and a campaign that launches each of its kernels once."""
    source = SHAPES[shape].source(count)
    (folder / "k.cl").write_text(source)
    kernels = re.findall(r"__kernel void (\w+)", source)
    campaign = {
        "source": "k.cl",
        "buffers": {"x": {"shape": [4104], "init": "uniform(1, 2)"}, "y": {"shape": [4096], "output": True}},
        "steps": [{"kernel": name, "args": ["x", "y"], "global": [4096]} for name in kernels],
        "quality": {"budget": 1e-3},
    }
    file = folder / "campaign.json"
    file.write_text(json.dumps(campaign))
    return file
