"""Variants inside a program: halves, vectors, kernels that were never measured, and other sources."""

import json
import shlex

import numpy as np
import pytest

from tests.support import RUNTIMES, first_runtime, halfweave, open_device, unavailable

from .programs import around, exported, platform_of, script

pytestmark = pytest.mark.slow

PROGRAM = """
    source = "kernel void add(global const double *x, global double *y) { int i = get_global_id(0); y[i] += x[i]; }"
    add = build(source + os.environ.get("MORE", ""), os.environ.get("OPTIONS", "")).add
    count = int(os.environ.get("COUNT", 1000))
    x, y = buffer_of(np.arange(count) / 7), buffer_of(np.arange(count) / 3)
    add(queue, (count,), None, x, y, global_offset=(int(os.environ.get("OFFSET", 0)),))
    if "UNSEEN" in os.environ:
        build("kernel void third(global double *y) { y[get_global_id(0)] /= 3; }").third(queue, (count,), None, y)
    print(read(y).tolist())
"""


@pytest.fixture(scope="module")
def in_half(runtime, tmp_path_factory):
    folder = tmp_path_factory.mktemp("half")
    command = script(folder, runtime, PROGRAM)
    around(command, "capture", "--out", folder / "captured")
    shipped = exported(folder / "captured", folder / "shipped", runtime, "x=half", "y=half", "vector-width=8")
    return lambda status=0, **env: around(command, "apply", shipped, env=env, status=status)


def sums_in_half(count):
    x, y = ((np.arange(count) / divisor).astype(np.float16).astype(np.float32) for divisor in (7, 3))
    return (x + y).astype(np.float16).astype(np.float64)


@pytest.mark.parametrize("count", [1000, 1003])
def test_halves_and_vectors_give_numpys_bits_at_any_size(in_half, count):
    assert in_half(COUNT=str(count)).stdout == f"{sums_in_half(count).tolist()}\n"


def test_a_kernel_that_the_capture_never_saw_gets_the_values_in_its_own_type(in_half):
    assert in_half(UNSEEN="1").stdout == f"{(sums_in_half(1000) / 3).tolist()}\n"


@pytest.mark.parametrize(
    ("change", "status", "cause"),
    [
        ({"MORE": " // new"}, 2, "its source differs"),
        ({"OPTIONS": "-DN=3"}, 2, "it is built with -DN=3, and was measured with no options"),
        ({"OFFSET": "8"}, 1, "a global offset, which its vector form cannot take"),
    ],
)
def test_what_was_not_measured_stops_the_program_before_any_result(in_half, change, status, cause):
    done = in_half(status, **change)
    assert cause in done.stderr
    assert done.stdout == ""


TWO_BUILDS = """
    source = '''
        kernel void scale(global double *x) { x[get_global_id(0)] *= FACTOR; }
        kernel void shift(global double *x) { x[get_global_id(0)] += 1; }'''
    x = buffer_of(np.arange(64) / 7)
    for factor in (2, 4):
        program = build(source, f"-DFACTOR={factor}")
        program.scale(queue, (64,), None, x)
    program.shift(queue, (64,), None, x)
    print(read(x).tolist())
"""


def test_one_source_that_is_built_twice_with_a_kernel_that_was_left_out(runtime, tmp_path):
    command = script(tmp_path, runtime, TWO_BUILDS)
    assert "2 launches of" in around(command, "capture", "--kernel", "scale", "--out", tmp_path / "captured").stderr
    shipped = exported(tmp_path / "captured", tmp_path / "shipped", runtime, "x=float")
    wanted = (np.arange(64) / 7).astype(np.float32).astype(np.float64) * 8 + 1
    assert around(command, "apply", shipped).stdout == f"{wanted.tolist()}\n"


def test_headers_are_followed_through_macros_and_their_order_counts(tmp_path):
    for name, factor in (("two", 2), ("three", 3)):
        (tmp_path / f"{name}.h").write_text(f"#ifndef FACTOR\n#define FACTOR {factor}\n#endif\n")
    (tmp_path / "body.h").write_text("kernel void k(global double *x) { x[0] *= FACTOR; }\n")
    body = """
        lines = [f'#include "{name}.h"' for name in sys.argv[1:]] + ['#define BODY "body.h"', "#include BODY"]
        x = buffer_of(np.array([1.1]))
        build("\\n".join(lines), f"-I{os.path.dirname(__file__)}").k(queue, (1,), None, x)
        print(read(x)[0])
    """
    command = script(tmp_path, first_runtime(), body)
    around([*command, "two", "three"], "capture", "--out", tmp_path / "captured")
    shipped = exported(tmp_path / "captured", tmp_path / "shipped", first_runtime(), "x=float")
    assert float(around([*command, "two", "three"], "apply", shipped).stdout) == float(2 * np.float32(1.1))
    assert "their order, differ" in around([*command, "three", "two"], "apply", shipped, status=2).stderr


def test_capture_leads_to_the_programs_device_and_apply_tells_of_another(tmp_path):
    if len(RUNTIMES) < 2 or not all(map(open_device, RUNTIMES)):
        unavailable("it takes two OpenCL runtimes")
    default, other = RUNTIMES
    command = script(tmp_path, other, PROGRAM)
    told = around(command, "capture", "--out", tmp_path / "captured").stderr
    _, _, campaign, *flags, _, _ = shlex.split(told.split("To tune it, run: ")[1].splitlines()[0])
    halfweave("export", campaign, *flags, "--set", "x=float", "--out", tmp_path / "same")
    assert json.loads((tmp_path / "same/interface.json").read_text())["device"]["platform"] == platform_of(other)
    assert "measured on" not in around(command, "apply", tmp_path / "same").stderr

    elsewhere = exported(tmp_path / "captured", tmp_path / "elsewhere", default, "x=float")
    warning = around(command, "apply", elsewhere).stderr
    assert f"({platform_of(other)}), but the variant's speedup and error were measured on" in warning
