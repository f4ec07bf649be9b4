"""Winners are tried inside the program, where the host carries the error."""

import json

import numpy as np
import pytest

from tests.support import first_runtime

from .programs import around, output_of, script

pytestmark = [pytest.mark.slow, pytest.mark.quiet]

# The host takes a difference of nearly equal results, and sends that back. A replay sends what the original gave.
PROGRAM = """
    program = build('''
        kernel void scale(global const double *x, global double *y) { int i = get_global_id(0); y[i] = 3 * x[i]; }
        kernel void twice(global double *rest) { rest[get_global_id(0)] *= 2; }''')
    scale, twice = program.scale, program.twice
    start = 1 + np.arange(2**21) % 1000 / 1000
    x, y = buffer_of(start), buffer_of(np.zeros(2**21))
    for _ in range(4):
        scale(queue, (2**21,), None, x, y)
    rest = buffer_of((read(y) - 3 * start * (1 - GAP))[:4096].copy())
    twice(queue, (4096,), None, rest)
    total = read(rest).sum()
    open(os.path.join(os.path.dirname(__file__), "total"), "w").write(repr(float(total)))
    print(total)
"""


def tuned(folder, gap, *words):
    command = script(folder, first_runtime(), PROGRAM.replace("GAP", str(gap)))
    results = json.loads(around(command, "tune", "--json", "--seconds", "25", *words).stdout)
    return command, results, next(variant for variant in results["variants"] if variant["id"] == results["best"])


def test_a_variant_that_holds_in_the_replay_and_fails_in_the_program_is_not_recommended(tmp_path):
    command, results, best = tuned(tmp_path, 1e-9, "--budget", "1e-3")
    failed = [variant for variant in results["variants"] if variant["not_proven"] == "fails_in_program"]
    assert failed and all(variant["error"] < 1e-3 < variant["program"]["error"] for variant in failed)
    assert (best["formats"]["x"], best["formats"]["y"]) == ("double", "double")
    assert (tmp_path / "total").read_text() == output_of(command).strip()


def test_the_winner_is_exported_and_runs_in_the_program(tmp_path):
    check = f'test -s "$HALFWEAVE_OUTPUT" && test -s {tmp_path}/total'
    words = ["--budget", "1e-5", "--verify", check, "--out", tmp_path / "shipped", "--save", tmp_path / "results.zip"]
    command, _, best = tuned(tmp_path, 0.5, *words)
    assert best["formats"]["y"] == "float"
    assert best["program"]["accepted"] and best["program"]["verified"] and best["program"]["speedup"]["value"] > 0
    wanted, got = float(output_of(command)), float(around(command, "apply", tmp_path / "shipped").stdout)
    assert got != wanted and got == pytest.approx(wanted, rel=1e-5)

    exact = f'test "$(cat "$HALFWEAVE_OUTPUT")" = {wanted!r}'
    again = json.loads(around(command, "prove", tmp_path / "results.zip", "--verify", exact, "--json").stdout)
    refused = next(variant for variant in again["variants"] if variant["id"] == best["id"])
    assert refused["program"]["problem"] == "the check exits with status 1"
    assert again["best"] != best["id"]


def test_a_program_that_differs_from_run_to_run_is_told_so(tmp_path):
    body = """
        x = buffer_of(np.random.default_rng().random(64))
        build("kernel void k(global double *x) { x[get_global_id(0)] *= 2; }").k(queue, (64,), None, x)
        read(x)
    """
    done = around(script(tmp_path, first_runtime(), body), "tune", status=2)
    assert "it differs from run to run" in done.stderr


def test_results_that_the_host_takes_from_its_own_array_count_inside_the_program(tmp_path):
    body = """
        x, field = buffer_of(np.linspace(1, 2, 64)), np.zeros(64)
        y, flag = cl.Buffer(context, cl.mem_flags.USE_HOST_PTR, hostbuf=field), buffer_of(np.zeros(1, np.int32))
        source = "kernel void k(global const double *x, global double *y, global int *flag)"
        build(source + "{ int i = get_global_id(0); y[i] = 3 * x[i]; *flag = 1; }").k(queue, (64,), None, x, y, flag)
        print(read(flag, np.int32), field.sum())
    """
    results = json.loads(around(script(tmp_path, first_runtime(), body), "tune", "--json", "--seconds", "10").stdout)
    smallest = next(variant for variant in results["variants"] if variant["id"] == results["smallest"])
    exact = 3 * np.linspace(1, 2, 64)
    in_half = (3 * np.linspace(1, 2, 64).astype(np.float16).astype(np.float32)).astype(np.float16)
    assert smallest["program"]["error"] == pytest.approx(np.linalg.norm(in_half - exact) / np.linalg.norm(exact))


def test_a_program_that_reads_a_pipe_is_told_to_take_a_file(tmp_path):
    body = """
        x = buffer_of(np.array([float(input())]))
        build("kernel void k(global double *x) { x[0] *= 2; }").k(queue, (1,), None, x)
        read(x)
    """
    piped = ["sh", "-c", 'echo 2 | "$@"', "sh"]
    done = around(script(tmp_path, first_runtime(), body), "tune", status=2, prefix=piped)
    assert "exits with status 1 and launches no kernel" in done.stderr and "give it a file with <" in done.stderr


def test_a_variant_that_fails_the_programs_own_check_is_refused_though_it_exits_with_0(tmp_path):
    body = """
        start = np.linspace(1, 2, 64)
        x = buffer_of(start)
        build("kernel void k(global double *x) { x[get_global_id(0)] *= 3; }").k(queue, (64,), None, x)
        difference = np.abs(read(x) - 3 * start).max()
        print("Test passed" if difference < 1e-5 else "Test FAILED", difference)
    """
    results = json.loads(around(script(tmp_path, first_runtime(), body), "tune", "--json", "--seconds", "10").stdout)
    in_half = [variant for variant in results["variants"] if variant["program"] and variant["formats"]["x"] == "half"]
    assert in_half and all('it prints "Test FAILED' in variant["program"]["problem"] for variant in in_half)
    assert results["smallest"] not in [variant["id"] for variant in in_half]
