"""`halfweave tune` on a device: constants, other inputs, the cache, and what it tells about the winners."""

import json
import signal
import subprocess
import sys

import numpy as np
import pytest

from tests.support import copy_of_case, halfweave, halfweave_json

pytestmark = pytest.mark.slow

SCALE = (
    "__kernel void k(__global const float *a, __global float *out) { out[get_global_id(0)] = 3 * a[get_global_id(0)]; }"
)
RANDOM = {"a": {"shape": "n", "init": "uniform(1, top)"}, "out": {"shape": "n"}}


def by_id(results):
    return {variant["id"]: variant for variant in results["variants"]}


def by_formats(results):
    return {
        " ".join(variant["formats"].values()): variant
        for variant in results["variants"]
        if variant["arithmetic"] == "float"
    }


def scaling(desk, **keys):
    return desk.campaign_file(SCALE, RANDOM, size="n", **{"constants": {"n": 64, "top": 2}, **keys})


@pytest.mark.quiet
def test_a_second_search_times_only_its_winners_again_also_under_another_budget(desk):
    first = halfweave_json("tune", scaling(desk))
    report = desk.folder / "report.html"
    tighter = halfweave_json("tune", scaling(desk, name="renamed", quality={"budget": 1e-6}), "--report", report)
    assert "hw_to_half" in report.read_text()
    pairs = [(variant, by_id(tighter)[key]) for key, variant in by_id(first).items() if variant["pairs"]]
    assert {after["confirmed"] for _, after in pairs} == {False, True}
    assert all((before["samples"] != after["samples"]) == after["confirmed"] for before, after in pairs)
    assert by_id(tighter)[tighter["smallest"]]["formats"] == {"a": "float", "out": "float"}
    assert by_id(first)[first["smallest"]]["formats"] == {"a": "half", "out": "half"}


@pytest.mark.parametrize("change", ["kernel", "data", "constant", "seed", "metric", "device", "--fresh", "reuse"])
def test_nothing_is_reused_after_a_change_of(desk, change):
    def campaign(source=SCALE, data=1.1, **keys):
        buffers = {"a": np.full(4, data), "out": 4}
        return desk.campaign_file(f"{source} // {change}", buffers, **{"constants": {"n": 4}, **keys}, size="n")

    halfweave("run", campaign(), "--set", "*=half", "--device", "intel")
    changes = {
        "kernel": {"source": SCALE.replace("3", "5")},
        "data": {"data": 1.2},
        "constant": {"constants": {"n": 3}},
        "seed": {"search": {"seed": 1}},
        "metric": {"quality": {"metric": "max_abs", "budget": 1}},
        "reuse": {"search": {"reuse": False}},
    }
    flags = {"device": ["--device", "pocl"], "--fresh": ["--fresh"]}.get(change, [])
    assert "Reusing" not in halfweave("tune", campaign(**changes.get(change, {})), *flags).stderr


@pytest.mark.quiet
def test_a_killed_search_goes_on_where_it_was(tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "cache"))
    campaign = copy_of_case("matvec", tmp_path, '\n[search]\nstrategy = "exhaustive"\nformats = ["double", "half"]\n')
    with subprocess.Popen(
        [sys.executable, "-m", "halfweave", "tune", campaign], stderr=subprocess.PIPE, text=True
    ) as first:
        count = next(
            int(words[1]) for words in map(str.split, first.stderr) if words[2] == "measured," and words[1] != "1"
        )
        first.send_signal(signal.SIGKILL)
    with next((tmp_path / "cache").rglob("*.jsonl")).open("a") as cut_short:
        cut_short.write('\n{"status": "ok", "form')
    second = halfweave("tune", campaign, "--json")
    assert int(second.stderr.split("Reusing ")[1].split()[0]) >= count
    assert len(json.loads(second.stdout)["variants"]) == 64


def test_winners_are_checked_on_other_seeds_and_on_the_named_inputs(desk):
    np.save(desk.folder / "other.npy", np.full(64, 1.5))
    validate = [
        {"buffers": {"a": {"file": "other.npy"}}},
        {"name": "large values", "constants": {"n": 128, "top": 60000}},
    ]
    results = halfweave_json("tune", scaling(desk, validate=validate, search={"formats": ["float", "half"]}))
    assert results["other_inputs"] == ["seed 1", "seed 2", "other.npy", "large values"]
    narrowest, smallest = by_formats(results)["half half"], by_id(results)[results["smallest"]]
    assert (narrowest["within_budget"], narrowest["failed_on"]) == (False, "large values")
    # Whether it meets the seeds before it fails depends on which variant leads.
    failure = narrowest["validation"][-1]
    assert (failure["inputs"], failure["status"]) == ("large values", "nonfinite")
    errors = {check["inputs"]: check["error"] for check in smallest["validation"]}
    assert list(errors) == results["other_inputs"]
    assert len({smallest["error"], errors["seed 1"], errors["seed 2"]}) == 3
    assert errors["other.npy"] == 0
    assert (smallest["formats"], smallest["validated"]) == ({"a": "half", "out": "float"}, True)
    assert by_id(results)[results["best"]]["validated"]

    # Measuring it by itself must not make its failure forgotten.
    halfweave("run", desk.folder / "campaign.json", "--set", "*=half")
    exported = halfweave(
        "export", desk.folder / "campaign.json", "--variant", narrowest["id"], "--out", desk.folder / "o"
    )
    assert "Not within the budget: it fails on other inputs (large values)" in exported.stdout


def test_inputs_that_the_reference_fails_on_show_before_the_search(desk):
    campaign = scaling(desk, validate=[{"buffers": {"a": {"init": "nan"}}}])
    told = halfweave("tune", campaign, "--fresh", status=1).stderr
    assert "error: campaign.json: validate[0]: the reference's outputs hold nothing but NaNs" in told
    assert "Reusing 1 " in halfweave("tune", campaign, status=1).stderr


@pytest.mark.quiet
def test_with_no_other_inputs_the_results_say_so(desk):
    campaign = desk.campaign_file(SCALE, {"a": np.ones(1), "out": 1})
    assert "It was not checked on other inputs" in halfweave("tune", campaign).stdout


def test_the_worst_element_and_the_whole_cost_are_given(desk):
    values = np.ones((3, 4))
    values[1, 2] = 2049
    campaign = desk.campaign_file(SCALE, {"a": values, "out": {"shape": [3, 4]}}, size=12)
    variant = halfweave_json("run", campaign, "--set", "a=half")
    assert variant["worst"] == {"output": "out", "index": [1, 2], "got": 6144, "reference": 6147}
    assert min(variant["transfer"].values()) > 0
    assert variant["whole_seconds"] == pytest.approx(variant["seconds"] + sum(variant["transfer"].values()))
    assert halfweave_json("run", campaign)["transfer"]["convert"] == 0


def test_each_site_gets_its_own_error_its_range_and_its_flags(desk):
    source = """__kernel void k(__global const float *a, __global float *out) {
        int i = get_global_id(0); float big = 1e5f * a[i], tiny = 1e-6f * a[i]; out[i] = big * tiny; }"""
    values = np.array([-0.7, 0.3, 0, 0.9], np.float32)
    campaign = desk.campaign_file(source, {"a": values, "out": 4}, size=4)
    sites = {site["name"]: site for site in halfweave_json("tune", campaign)["sites"]}
    assert sites["k.big"]["range"] == pytest.approx({"lowest": -7e4, "highest": 9e4, "smallest": 3e4})
    in_half = {name: site["alone"]["half"] for name, site in sites.items()}
    flags = {name: (half["status"], half["overflow"], half["underflow"]) for name, half in in_half.items()}
    assert flags == {
        "a": ("ok", False, False),
        "out": ("ok", False, False),
        "k.big": ("nonfinite", True, False),
        "k.tiny": ("ok", False, True),
    }
    exact, rounded = (0.1 * array.astype(float) ** 2 for array in (values, values.astype(np.float16)))
    wanted = np.linalg.norm(rounded - exact) / np.linalg.norm(exact)
    assert sites["a"]["alone"]["half"]["error"] == pytest.approx(wanted, rel=1e-2)
    assert "not finite, overflow" in halfweave("tune", campaign).stdout


SUMS = """__kernel void k(__global const float *a, __global float *sums) {
    __local float part[GROUP];
    part[get_local_id(0)] = a[get_global_id(0)];
    barrier(CLK_LOCAL_MEM_FENCE);
    if (get_local_id(0)) return;
    // Groups of 4 do the same work many times over, so the original is far from its best.
    for (volatile int again = 0; again < (GROUP == 4 ? 300 : 1); again++) {
        sums[get_group_id(0)] = 0;
        for (int j = 0; j < GROUP; j++) sums[get_group_id(0)] += part[j];
    }
}
__kernel void total(__global const float *sums, __global float *out, int count) {
    for (int j = 0; j < count; j++) out[0] += sums[j];
}"""


def reduction(desk, search, **keys):
    buffers = {"a": {"shape": 960, "init": "i % 2"}, "sums": {"shape": "groups"}, "out": 1}
    steps = [
        {"kernel": "k", "args": ["a", "sums"], "global": 960, "local": "group"},
        {"kernel": "total", "args": ["sums", "out", "groups"], "global": 1},
    ]
    keys = {"constants": {"group": 4, "groups": "960 // group"}, "options": ["-DGROUP={group}"], "steps": steps, **keys}
    return desk.campaign_file(SUMS, buffers | keys.pop("buffers", {}), search=search, **keys)


@pytest.mark.quiet
def test_a_work_group_size_and_its_macro_are_tuned_together(desk, runtime):
    search = {"parameters": {"group": [7, 32, 64]}, "restrictions": ["group < 64"], "formats": ["float"]}
    campaign = reduction(desk, search)
    results = halfweave_json("tune", campaign, "--device", runtime)
    variants = by_id(results)
    outcomes = {(variant["parameters"]["group"], variant["status"], variant["error"]) for variant in variants.values()}
    assert outcomes == {(4, "ok", 0), (7, "build_failed", None), (32, "ok", 0)}
    assert "is not a multiple of [7]" in next(variant["message"] for variant in variants.values() if variant["message"])
    tuned, best = variants[results["tuned_original"]], variants[results["best"]]
    assert tuned["parameters"] == {"group": 32}
    assert tuned["speedup_over_tuned"] == {"value": 1, "low": 1, "high": 1}
    assert best["speedup_over_tuned"]["value"] < best["speedup"]["value"]

    halfweave("export", campaign, "--variant", tuned["id"], "--out", desk.folder / "o", "--device", runtime)
    assert "#define GROUP 32" in (desk.folder / "o" / "k.cl").read_text()
    assert "`group` = 32" in (desk.folder / "o" / "CHANGES.md").read_text()
    assert halfweave_json("run", campaign, "--set", "group=32", "--device", runtime)["id"] == tuned["id"]


TUNED = {"parameters": {"group": [4, 8]}}


@pytest.mark.parametrize(
    ("search", "keys", "told"),
    [
        ({"parameters": {"grop": [4]}}, {}, "search.parameters.grop: give it the original's value under [constants]"),
        ({"parameters": {"group": [4, 4]}}, {}, "search.parameters.group: 4 is listed twice"),
        ({"parameters": {"group": list(range(200)), "groups": list(range(200))}}, {}, "over 10,000 combinations"),
        (TUNED | {"restrictions": ["grup < 9"]}, {}, "search.restrictions[0]: in 'grup < 9': unknown name 'grup'"),
        (TUNED | {"restrictions": ["bytes.summs < 9"]}, {}, "did you mean 'sums'?"),
        (TUNED | {"restrictions": ["groups > 999"]}, {}, "search.restrictions: the original breaks 'groups > 999'"),
        (TUNED | {"restrictions": ["1 // (group - 8)"]}, {}, "search.restrictions: in '1 // (group - 8)': division"),
        ({}, {"validate": [{"constants": {"group": 4}}]}, "validate[0]: these are the search's own inputs"),
        (TUNED, {"buffers": {"out": {"shape": "groups"}}}, "buffers.out: it depends on the tuned constant 'groups'"),
        (TUNED, {"validate": [{"constants": {"group": 8}}]}, "validate[0].constants: 'group' is tuned"),
        ({}, {"validate": [{"constants": {"grop": 8}}]}, "validate[0].constants: unknown constant 'grop'"),
        ({}, {"validate": [{"seed": 5}]}, "validate[0]: these are the search's own inputs"),
        ({}, {"validate": [{"buffers": {"a": {"file": "gone.npy"}}}]}, "validate[0]: gone.npy: no such file"),
        ({}, {"validate": [{"constants": {"group": 7}}]}, "campaign.json: validate[0]: steps[0].local"),
    ],
)  # fmt: skip
def test_a_mistake_in_tuning_or_validating_is_found_without_a_device(desk, search, keys, told):
    assert told in halfweave("inspect", reduction(desk, search, **keys), status=2).stderr
