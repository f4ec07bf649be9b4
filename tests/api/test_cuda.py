"""CUDA from Python, and what results from the emulator say wherever they are shown. The answers are NumPy's."""

import csv
import json
import re
import shutil

import ml_dtypes
import numpy as np
import pytest

import halfweave
from tests.support import ROOT, halfweave_json
from tests.support import halfweave as command

pytestmark = pytest.mark.slow

SAMPLE = (ROOT / "docs/python.md").read_text().split("### CUDA\n")[1].split("```python\n")[1].split("```")[0]
SCALE = "__global__ void scale(const float *x, float *y, float by) { y[threadIdx.x] = by * x[threadIdx.x]; }"
ARGUMENTS = {"x": np.linspace(1, 2, 32), "y": np.zeros(32), "by": 3}
CLAIMS_A_SPEED = re.compile(r"\d×|\d (s|ms|µs|J)\b|faster|fastest|-bound")


@pytest.fixture(scope="module", autouse=True)
def on_the_emulator():
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("HALFWEAVE_DEVICE", "emulator")
        yield


@pytest.fixture(scope="module")
def sample():
    """The names that the manual's sample leaves."""
    names = {}
    exec(SAMPLE, names)  # noqa: S102
    return names


@pytest.fixture(scope="module")
def result(sample):
    return sample["result"]


@pytest.fixture(scope="module")
def archive(result, tmp_path_factory):
    path = tmp_path_factory.mktemp("cuda") / "results.zip"
    result.save(path)
    return path


def smoothed(x, weights=(0.1, 0.4, 0.4, 0.1)):
    blocks = x.astype(float).reshape(64, 64)
    return sum(float(weight) * np.roll(blocks, -shift, axis=1) for shift, weight in enumerate(weights)).ravel()


def test_the_smallest_has_every_buffer_in_half_and_numpys_error(sample, result):
    smallest, x = result.smallest, sample["x"].astype(np.float32)
    assert (result.original.buffer_bytes, smallest.buffer_bytes) == (4 * (2 * 4096 + 4), 2 * (2 * 4096 + 4))
    assert sorted(smallest.formats.values()).count("half") == len(smallest.settings) == 3
    got = smoothed(x.astype(np.float16), np.float16([0.1, 0.4, 0.4, 0.1])).astype(np.float16)
    wanted = smoothed(x, np.float32([0.1, 0.4, 0.4, 0.1]))
    assert smallest.error == pytest.approx(np.linalg.norm(got - wanted) / np.linalg.norm(wanted), rel=0.01)
    assert (smallest.not_proven, result.best, result.candidate) == ("not_timed", result.original, None)
    assert result.smallest_within(1e-6) is result.original
    assert result.verdict.startswith("Smallest: 16.01 KiB of buffers, 50% of the original's 32.02 KiB")
    assert result.verdict.endswith("For speedups, run the campaign on an NVIDIA GPU.")


def test_the_document_has_errors_and_bytes_and_no_time(result):
    document = result.to_dict()
    variants = document["variants"]
    assert result.emulated and document["emulated"] and document["device"]["emulated"]
    for variant in variants:
        assert variant["emulated"]
        unknown = ("speedup", "seconds", "original_seconds", "whole_seconds", "energy", "transfer", "timed_on")
        assert [variant[key] for key in unknown] == [None] * len(unknown)
    assert document["roofline"] is None
    assert [(kernel["launches"], kernel["seconds"], kernel["share"]) for kernel in document["kernels"]] == [
        (1, None, None)
    ]
    points = [(variant["error"], variant["buffer_bytes"]) for variant in variants]
    for variant, own in zip(variants, points, strict=True):
        is_beaten = any(other != own and other[0] <= own[0] and other[1] <= own[1] for other in points)
        assert variant["on_front"] == (not is_beaten)
    assert all(alone["error"] is not None for site in document["sites"] for alone in site["alone"].values())


def test_the_tables_and_the_plot_have_bytes_in_place_of_times(result, tmp_path):
    result.save(tmp_path / "r.csv")
    result.save(tmp_path / "r.t4.json")
    rows = list(csv.DictReader((tmp_path / "r.csv").read_text().splitlines()))
    assert {row[key] for row in rows for key in ("speedup", "seconds", "joules", "energy_ratio", "timed_on")} == {""}
    assert [row["id"] for row in rows if row["is_smallest"] == "true"] == [result.smallest.id]
    for entry in json.loads((tmp_path / "r.t4.json").read_text())["results"]:
        assert (entry["objectives"], entry["times"]["runtimes"]) == (["buffer_bytes", "error"], [])
        assert {figure["name"] for figure in entry["measurements"]} == {"error", "buffer_bytes", "emulated", "proven"}
    assert result.plot().layout.yaxis.title.text == "Buffers (KiB)"
    with pytest.raises(halfweave.InputError, match="no energy"):
        result.plot("energy")


def test_an_archive_ships_the_smallest_and_checks_it_without_a_speedup(result, archive):
    assert halfweave.load(archive).verdict == result.verdict
    checked = halfweave_json("check", archive)
    assert (checked["passed"], checked["variant"]["id"]) == (True, result.smallest.id)
    assert "the speedup is not checked, since the emulator gives no times" in checked["warnings"]


def test_no_plan_is_made_of_them(archive):
    refused = command("plan", archive, shutil.copy(archive, archive.with_name("other.zip")), status=2)
    assert "these results are from the emulator" in refused.stderr


def test_the_terminal_and_the_export_lead_with_the_smallest_and_claim_no_speed(result, archive, tmp_path):
    printed = command("tune", archive, "--out", tmp_path / "shipped").stdout
    changes = (tmp_path / "shipped/CHANGES.md").read_text()
    assert printed.startswith(f"Smallest variant: {result.smallest.id}\n") and "16.01 KiB" in printed
    assert f"variant {result.smallest.id}" in changes and "16.01 KiB of buffers" in changes
    assert "grid 64, block 64" in changes
    assert not CLAIMS_A_SPEED.search(printed + changes)


def test_a_file_brings_its_headers_and_a_reference_gets_a_symbol(tmp_path):
    (tmp_path / "src").mkdir()
    (tmp_path / "gain.cuh").write_text("namespace tuning { __constant__ float gain = 1; }\n")
    source = tmp_path / "src/scale.cu"
    source.write_text(f'#include "../gain.cuh"\n{SCALE.replace("by *", "by * tuning::gain *")}\nint main() {{}}\n')
    run = halfweave.run(
        source, ARGUMENTS, grid=1, block=32, symbols={"tuning::gain": 2}, reference=lambda x, gain: 3 * gain * x
    )
    np.testing.assert_allclose(run.outputs["y"], 6 * ARGUMENTS["x"], rtol=1e-6)
    assert run.error < 1e-6
    with pytest.raises(halfweave.InputError, match="overwrite"):
        run.export(source.parent)


@pytest.mark.parametrize(
    ("source", "keys", "message"),
    [
        (SCALE, {"size": 32}, "size: this is for OpenCL"),
        (SCALE, {"grid": 1, "block": 32, "kernel": "scael"}, "kernel: unknown kernel 'scael'; did you mean 'scale'"),
        (SCALE, {"grid": 1}, "block: the launch's block is missing"),
        (SCALE, {"grid": 1, "block": 32, "language": "cude"}, "did you mean 'cuda'"),
        (SCALE, {"grid": 1, "block": 32, "symbols": {"x": 1}}, "symbols: there is another buffer called 'x'"),
        ("scale.cu", {"language": "opencl"}, "a file's ending tells its language"),
    ],
)
def test_a_mistake_names_its_argument(source, keys, message):
    with pytest.raises(halfweave.InputError, match=message):
        halfweave.run(source, ARGUMENTS, **keys)


def test_a_kernel_that_is_written_in_bfloat16_is_tuned(tmp_path):
    source = """
    #include <cuda_bf16.h>
    __global__ void third(const __nv_bfloat16 *x, __nv_bfloat16 *out) {
        out[threadIdx.x] = (float)x[threadIdx.x] / 3;
    }"""
    x = np.random.default_rng(0).uniform(1, 2, 64).astype(ml_dtypes.bfloat16)
    arguments = {"x": x, "out": np.zeros_like(x)}
    exact = x.astype(float) / 3
    rounded = (x.astype(np.float32) / 3).astype(ml_dtypes.bfloat16).astype(float)
    assert np.array_equal(halfweave.run(source, arguments, grid=1, block=64).outputs["out"], rounded)
    result = halfweave.tune(source, arguments, grid=1, block=64, budget=1e-2)
    assert result.original.error == pytest.approx(np.linalg.norm(rounded - exact) / np.linalg.norm(exact), rel=1e-3)
    result.smallest.export(tmp_path / "shipped")
    assert "bfloat16" in (tmp_path / "shipped/interface.json").read_text()
