"""Each command, run as a user runs it."""

import numpy as np
import pytest

from halfweave.problem.source_file import draft
from tests.support import CASES, ROOT, RUNTIMES, assert_same_bits, halfweave, halfweave_json, open_device
from tests.test_cases import MATVEC

EXAMPLES = sorted(path.parent.name for path in ROOT.glob("examples/*/campaign.toml"))


@pytest.mark.slow
def test_devices_lists_each_runtime_with_what_it_was_found_to_do():
    devices = halfweave_json("devices")["devices"]
    assert sum(device["default"] for device in devices) == 1
    assert {device["platform"] for device in devices} >= {
        runtime.description.platform for runtime in map(open_device, RUNTIMES) if runtime
    }


def test_inspect_takes_a_kernel_with_its_options(desk):
    desk.write("with space/t.h", "typedef TYPE real;")
    kernel = desk.write("k.cl", '#include "t.h"\n__kernel void k(__global real *a) { real x = a[0]; }')
    flags = ["-DTYPE=float", "-I", desk.folder / "with space"]
    document = halfweave_json("inspect", kernel, *flags)
    assert "space" not in document
    assert [(site["name"], site["declared"], site["choices"], site["pinned"]) for site in document["sites"]] == [
        ("k.a", "float", ["float", "half"], None),
        ("k.x", "float", ["float", "half"], None),
    ]
    assert "k.cl:2" in halfweave("inspect", kernel, *flags).stdout


def test_weave_prints_a_variant_and_later_settings_win():
    kernel = CASES / "matvec" / "matvec.cl"
    assert halfweave("weave", kernel).stdout == kernel.read_text()
    woven = halfweave("weave", kernel, "--set", "*=FP32", "--set", "*.sum=double").stdout
    assert woven == kernel.read_text().replace("double", "float").replace("float sum", "double sum")


@pytest.mark.parametrize("kernel", ["nbody/nbody.cl", "options/options.cl", "matmul/matmul.cl"])
@pytest.mark.slow
def test_the_draft_of_init_runs_as_it_is(tmp_path, kernel):
    halfweave("init", ROOT / "examples" / kernel, "--out", tmp_path / "draft.toml")
    assert halfweave_json("run", tmp_path / "draft.toml", "--set", "*=float")["status"] == "ok"


def test_run_saves_the_outputs_and_reports_their_error(runtime, tmp_path):
    flags = ["--set", "*=half", "--arithmetic", "half", "--save", tmp_path / "out.npz", "--device", runtime]
    variant = halfweave_json("run", CASES / "matvec" / "campaign.toml", *flags)
    wanted, reference = MATVEC["expected"](dict.fromkeys(MATVEC["SITES"], "half"), "half"), MATVEC["expected"]({})
    saved = np.load(tmp_path / "out.npz")
    assert (list(saved), saved["y"].dtype) == (["y"], np.float64)
    assert_same_bits(saved["y"], wanted)
    assert variant["error"] == pytest.approx(np.linalg.norm(wanted - reference) / np.linalg.norm(reference), rel=1e-12)
    assert variant["emulated"] == (runtime == "pocl")


@pytest.mark.parametrize(("reference", "wanted"), [("double", 2.0**-25), ("original", 0)])
@pytest.mark.slow
def test_a_float_original_has_an_error_of_its_own(desk, reference, wanted):
    source = "__kernel void k(__global float *out, float x) { out[0] = 1 + x; }"
    quality = {"metric": "max_abs", "reference": reference}
    campaign = desk.campaign_file(source, {"out": 1}, ["out", 2**-25], quality=quality)
    assert halfweave_json("run", campaign)["error"] == wanted


@pytest.mark.slow
def test_tune_gives_the_results_document():
    results = halfweave_json("tune", CASES / "gemm" / "fixed_scalars.toml")
    variants = {variant["id"]: variant for variant in results["variants"]}
    assert (results["format"], results["space"], results["stopped"]) == (1, 8, "exhausted")
    assert set(variants[results["original"]]["formats"].values()) == {"float"}
    assert variants[results["best"]]["error"] <= 1e-2
    # The original lies outside this space.
    assert len({tuple(variant["formats"].values()) for variant in variants.values()}) == 9
    assert any(variant["parameters"] == {"gemm.c.sum": "float"} for variant in variants.values())
    for variant in variants.values():
        assert variant["speedup"]["low"] <= variant["speedup"]["value"] <= variant["speedup"]["high"]
        assert variant["confirmed"] or not variant["on_front"]


def test_the_table_has_the_front_and_a_verdict_and_names_stay_text(desk):
    source = "__kernel void k(__global float *out) { out[0] = 1.0f / 3; }"
    table = halfweave("tune", desk.campaign_file(source, {"out": 1}, name="[bold]x\x1b[2J", quality={"budget": 1e-9}))
    # Which verdict it is depends on the timings, and on how busy the machine was.
    verdict_and_tables, name, _ = table.stdout.partition("\n[bold]x\\x1b[2J on ")
    assert name and "the original" in verdict_and_tables
    assert "Energy was not measured: this machine shows no RAPL counters" in table.stdout


@pytest.mark.parametrize("name", EXAMPLES)
@pytest.mark.slow
def test_each_example_meets_its_budget_in_float(name):
    variant = halfweave_json("run", ROOT / "examples" / name / "campaign.toml", "--set", "*=float")
    assert variant["within_budget"]
    assert variant["error"] > 0


@pytest.mark.slow
def test_the_draft_for_an_elementwise_kernel_launches_over_all_of_its_buffers(desk):
    kernel = desk.write("k.cl", "__kernel void k(__global float *y) { y[get_global_id(0)] += 2; }")
    halfweave("init", kernel, "--out", desk.folder / "draft.toml")
    halfweave("run", desk.folder / "draft.toml", "--save", desk.folder / "out.npz")
    assert np.load(desk.folder / "out.npz")["y"].min() >= 2


def test_a_draft_scores_only_what_the_kernel_writes_and_a_local_array_wants_a_group_size(desk):
    source = """void put(__global float *to, float value) { *to = value; }
    __kernel void k(__global float *read, __global float *out) {
        __local float tile[4]; tile[0] = vload4(0, read).x; put(out + 1, tile[0]); }"""
    text = draft(desk.kernel(source).problem.kernels, "k", "k.cl", ())
    assert [line.split()[0] for line in text.splitlines() if "output = true" in line] == ["out"]
    [warning] = desk.load(desk.write("draft.toml", text)).summary().warnings
    assert "with no `local` the driver picks" in warning
