"""Campaigns with loops, and with passes of real length."""

import json
import math

import numpy as np
import pytest

from tests.support import CASES, halfweave, halfweave_json


def loop(count, *steps):
    return [{"for": "t", "range": [0, count], "steps": steps}]


def by_id(results):
    return {variant["id"]: variant for variant in results["variants"]}


@pytest.mark.slow
def test_growth_is_the_error_of_runs_that_end_early(lab, runtime):
    source = (
        "kernel void k(global double *out, global const double *x) { out[get_global_id(0)] += x[get_global_id(0)]; }"
    )
    x = np.linspace(0.1, 1, 512)
    steps = loop(256, {"kernel": "k", "args": ["out", "x"], "global": 512})
    campaign = lab.campaign_file(source, {"out": 512, "x": x}, steps=steps)
    variant = halfweave_json("run", campaign, "--set", "out=float", "--device", runtime)
    wide, narrow, wanted = np.zeros(512), np.zeros(512, np.float32), {}
    for launches in range(1, 257):
        wide, narrow = wide + x, (narrow + x).astype(np.float32)
        wanted[launches] = np.linalg.norm(narrow - wide) / np.linalg.norm(wide)
    growth = {point["launches"]: point["error"] for point in variant["growth"]}
    assert growth == pytest.approx({launches: wanted[launches] for launches in (2, 8, 32, 128, 256)}, rel=1e-9)
    assert variant["kernel_seconds"] == pytest.approx({"k": variant["seconds"]})


@pytest.mark.parametrize(
    ("index", "body"),
    [("t", ""), ("at[0]", "at[0] += 1;")],
    ids=["an argument changes", "a buffer of indices changes"],
)
def test_an_access_that_only_strays_late_in_a_loop_is_found(lab, runtime, index, body):
    source = f"kernel void k(global float *out, global int *at, int t) {{ out[{index}] = 1; {body} }}"
    steps = loop(51, {"kernel": "k", "args": ["out", "at", "t"], "global": 1})
    campaign = lab.campaign_file(source, {"out": 50, "at": 1}, steps=steps)
    assert "writes out[50]" in halfweave("run", campaign, "--device", runtime, status=2).stderr


def test_a_part_that_would_leave_its_arrays_is_not_run(lab, runtime):
    source = """kernel void count(global int *left, global float *out) { left[0] -= 1 << 20; out[1] += 0.1f; }
        kernel void k(global const int *left, global float *out) { out[left[0]] = 1; }"""
    count = {"kernel": "count", "args": ["left", "out"], "global": 1}
    steps = [*loop(1000, count), {"kernel": "k", "args": ["left", "out"], "global": 1}]
    campaign = lab.campaign_file(source, {"left": {"values": [1000 << 20]}, "out": 2}, steps=steps)
    variant = halfweave_json("run", campaign, "--set", "out=double", "--device", runtime)
    assert variant["status"] == "ok"
    assert [point["launches"] for point in variant["growth"]] == [1001]


@pytest.mark.slow
@pytest.mark.quiet
def test_a_position_that_drifts_in_half_stays_in_float():
    results = halfweave_json("tune", CASES / "drift" / "campaign.toml")
    best, variants = by_id(results)[results["best"]], results["variants"]
    assert best["proven"]
    assert (best["formats"]["position"], best["formats"]["speed"]) == ("float", "half")
    assert best["error"] <= 1e-4
    assert [point["launches"] for point in best["growth"]] == [8, 32, 125, 500, 1000]
    assert best["growth"][-1]["error"] == best["error"] > 10 * best["growth"][0]["error"]
    assert len(variants) + results["screened"] >= 100
    assert all(variant["error"] > 0.1 for variant in variants if variant["formats"]["position"] == "half")
    assert [(kernel["name"], kernel["launches"], kernel["share"]) for kernel in results["kernels"]] == [
        ("advect", 1000, 1)
    ]


@pytest.mark.slow
@pytest.mark.quiet
def test_every_mix_of_a_small_space_with_a_long_pass_is_tried():
    done = halfweave("tune", CASES / "long-run" / "campaign.toml", "--json")
    assert "The search should take about" in done.stderr
    results = json.loads(done.stdout)
    assert len(results["variants"]) + results["screened"] >= results["space"] == 9
    assert all(alone["error"] for site in results["sites"] for alone in site["alone"].values())
    assert by_id(results)[results["best"]]["speedup"]["low"] > 1.03
    assert results["roofline"]["bound"] == "memory"


@pytest.mark.slow
@pytest.mark.quiet
def test_a_solver_that_never_converges_in_half_is_given_up(desk):
    source = """kernel void k(global double *out, global const double *wanted, global double *left) {
        size_t i = get_global_id(0);
        out[i] += 0.0625 * (wanted[i] - out[i]);
        if (i == 0) left[0] = 1024 * fabs(wanted[0] - out[0]);
    }"""
    n = 2**22
    buffers = {"out": n, "wanted": {"shape": n, "init": "1.5 + 0.1 * cos(i)"}, "left": {"values": [9]}}
    launch = {"kernel": "k", "args": list(buffers), "global": n}
    steps = [{"while": "left[0] > 0.004", "limit": 100_000, "steps": [launch]}]
    results = halfweave_json("tune", desk.campaign_file(source, buffers, steps=steps), "--seconds", 25)
    best, original = by_id(results)[results["best"]], by_id(results)[results["original"]]
    assert original["launches"] == {"k": math.ceil(math.log(0.004 / 1024 / 1.6, 1 - 0.0625))}
    assert (best["formats"]["out"], best["proven"]) == ("float", True)
    assert best["timed_on"] in ("turns", "passes")  # where it takes under 0.12 s, a pass is a single turn
    assert results["screened"] > 0
    assert all(variant["formats"]["out"] != "half" for variant in results["variants"])


@pytest.mark.slow
def test_seconds_on_the_command_line_override_the_campaigns(desk):
    source = "kernel void k(global double *out) { out[0] = 0.1; }"
    campaign = desk.campaign_file(source, {"out": 1}, search={"seconds": 1000})
    results = halfweave_json("tune", campaign, "--seconds", 0.01)
    assert (results["stopped"], len(results["variants"])) == ("time", 1)
    assert len(halfweave_json("tune", campaign, "--seconds", 0.01)["variants"]) > 1  # it goes on, and gets further
    assert "--seconds" in halfweave("tune", campaign, "--seconds", 0, status=2).stderr


@pytest.mark.slow
def test_one_variant_is_measured_with_no_profile(desk, tmp_path):
    campaign = desk.campaign_file("kernel void k(global double *out) { out[0] = 0.1; }", {"out": 1})
    variant = halfweave_json("run", campaign, "--set", "out=half", env={"XDG_CACHE_HOME": str(tmp_path / "cache")})
    assert (variant["status"], variant["work"], variant["device"]["profile"]) == ("ok", None, None)
