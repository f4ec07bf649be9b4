"""Errors that mean what they say: the default budget, the share of the change, huge elements, components' rules."""

import numpy as np
import pytest

import halfweave
from halfweave.core.errors import InputError
from halfweave.measure.magnitudes import Magnitudes
from halfweave.measure.outliers import huge_from
from tests.recommending.campaigns import ONLY_FORMATS, alone, kernel, recommended, tuned
from tests.support import SILENT
from tests.support import halfweave as command

N = 4096
AT = np.arange(N)


def scored(loaded, *settings):
    """As a runner scores it, with no timing."""
    from halfweave.runner.child.execution.builds import Builds
    from halfweave.runner.child.execution.workload import Workload
    from halfweave.runner.child.scoring.reference import WorkloadReference

    folder = loaded.problem.reader.folder.root / "scratch"
    bench = Workload(loaded.problem, loaded.space, loaded.device, Builds(loaded.device.context), folder, SILENT)
    outputs = bench.executable(loaded.space.variant(settings), "it", SILENT).checked_outputs()
    return WorkloadReference(bench, None, None).score(outputs, every_metric=True)


def nrmse(got, wanted):
    return np.linalg.norm(got - wanted) / np.linalg.norm(wanted)


def in_half(values):
    return values.astype(np.float16).astype(float)


RELAX = kernel("__global float *out, __global const float *target", "out[i] += 0.02f * (target[i] - out[i]);")
PRESSURE = (50000 + 200 * np.sin(AT / 500)).astype(np.float32)
TARGET = (50000 + 200 * np.cos(AT / 700)).astype(np.float32)


@pytest.mark.slow
def test_a_variant_that_freezes_a_slow_simulation_is_not_recommended(desk):
    campaign = desk.campaign_file(RELAX, {"out": PRESSURE, "target": TARGET}, size=N, search=ONLY_FORMATS)
    results = tuned(campaign)
    frozen = results["variants"][alone(results, "out", "half")["variant"]]
    wanted = PRESSURE + 0.02 * (TARGET.astype(float) - PRESSURE)
    assert frozen["error"] == pytest.approx(nrmse(in_half(PRESSURE), wanted), rel=1e-3)
    assert frozen["error"] < 1e-3
    assert frozen["share_of_change"] == pytest.approx(frozen["error"] / nrmse(PRESSURE, wanted), rel=1e-3)
    assert (frozen["within_budget"], frozen["not_proven"]) == (False, "loses_change")
    assert [variant["formats"]["out"] for variant in recommended(results)] == ["float", "float"]
    assert "it loses the change to out" in command("check", campaign, "--set", "out=half", status=1).stdout


def test_the_change_counts_for_an_output_that_gets_its_data_by_a_swap(lab):
    source = kernel("__global const float *now, __global float *out", "out[i] = now[i] + 0.01f;")
    launch = {"kernel": "k", "args": ["now", "out"], "global": N}
    steps = [launch, {"swap": ["now", "out"]}, launch]
    loaded = lab.campaign(source, {"now": 300 + np.sin(AT), "out": N}, steps=steps)
    frozen = scored(loaded, "now=half")
    assert frozen.error < 1e-3 < 1 < frozen.share_of_change
    assert scored(loaded).share_of_change < 0.01


@pytest.mark.parametrize("quality", [{"metric": "psnr", "budget": 60}, {"metric": "max_abs", "budget": 20}])
def test_the_change_counts_under_other_metrics(lab, quality):
    loaded = lab.campaign(RELAX, {"out": PRESSURE, "target": TARGET}, size=N, quality=quality)
    frozen = scored(loaded, "out=half")
    assert loaded.problem.plan.campaign.quality.goal.met_by(frozen.error)
    assert frozen.share_of_change > 1


@pytest.mark.parametrize(
    ("start", "body"),
    [(np.zeros(N), "out[i] = 1.0f / (i + 3);"), (1 + np.sin(AT) / 3, "float third = out[i] / 3; out[i] = third * 3;")],
    ids=["it starts as zeros", "a round trip"],
)
def test_there_is_no_change_to_deliver_where(lab, start, body):
    loaded = lab.campaign(kernel("__global float *out", body), {"out": start}, size=N)
    assert scored(loaded, "out=half").share_of_change is None


def test_a_campaign_may_allow_more_of_the_change_to_be_lost(desk):
    buffers, quality = {"out": PRESSURE, "target": TARGET}, {"share_of_change": 10}
    command("check", desk.campaign_file(RELAX, buffers, size=N, quality=quality), "--set", "out=half", "--speedup", 0)


DECAY = kernel("__global const double *c, __global double *out", "out[i] = c[i] * 0.9;")
TINY = np.random.default_rng(0).uniform(1e-10, 1e-9, N)


def test_with_no_budget_a_variant_that_gives_only_zeros_is_not_recommended():
    result = halfweave.tune(DECAY, [TINY, np.zeros(N)], N, search=ONLY_FORMATS)
    assert result.to_dict()["quality"]["budget"] == 1e-3
    assert result.smallest.formats == {"c": "float", "out": "float"}
    assert result.best.error <= 1e-3
    assert {variant.not_proven for variant in result.variants.values() if variant.error == 1} == {"over_budget"}


@pytest.mark.quiet
def test_with_no_budget_for_another_metric_the_front_is_shown_and_the_original_is_best():
    result = halfweave.tune(DECAY, [TINY, np.zeros(N)], N, metric="max_abs", search=ONLY_FORMATS)
    assert (result.best, result.smallest, result.candidate) == (result.original, result.original, None)
    assert len(result.variants) == 9
    assert result.verdict.startswith("There is no budget for max_abs, so the original stays the best.")


def test_an_outputs_own_rule_in_nrmse_has_the_default_budget(desk):
    quality = {"metric": "max_abs", "budget": 1, "outputs": {"out": {"metric": "nrmse"}}}
    loaded = desk.campaign(DECAY, {"c": TINY, "out": N}, size=N, quality=quality)
    assert loaded.problem.plan.campaign.quality.rule_for("out").budget == 1e-3


FROM = np.random.default_rng(0).uniform(1000, 1000.9, N).astype(np.float32)


@pytest.mark.parametrize(
    ("marker", "misses"),
    [("FLT_MAX", AT == 7), ("1e30f", AT % 10 > 0), ("-99", AT % 3 == 0), ("1e9f * (i + 1)", AT % 500 == 0)],
    ids=["one FLT_MAX", "mostly markers", "a small marker", "computed values"],
)
def test_huge_elements_do_not_hide_the_error_of_the_rest(lab, marker, misses):
    parameters = "__global const float *from, __global const int *misses, __global float *out"
    source = kernel(parameters, f"out[i] = misses[i] ? {marker} : 1001.0f - from[i];")
    loaded = lab.campaign(source, {"from": FROM, "misses": misses.astype(np.int32), "out": N}, size=N)
    result = scored(loaded, "from=half")
    wanted = 1001 - FROM.astype(float)
    assert result.error == pytest.approx(nrmse((1001 - in_half(FROM))[~misses], wanted[~misses]))
    assert result.error > 0.2
    assert not misses[result.worst.index]


def test_the_huge_elements_have_to_hold_too(lab):
    source = kernel("__global const float *from, __global float *out", "out[i] = i == 7 ? 1e9f * (1001 - from[i]) : 1;")
    result = scored(lab.campaign(source, {"from": FROM, "out": N}, size=N), "from=half")
    assert result.error == pytest.approx(abs((1001 - in_half(FROM)[7]) / (1001 - float(FROM[7])) - 1), rel=1e-4)


def test_rounding_noise_around_a_peak_is_not_scored_as_a_result(lab):
    body = "float sum = 0; for (int t = 0; t < 64; t++) sum += x[t] * cospi(i * t / 32.0f); out[i] = sum;"
    tone = np.cos(np.pi * 5 * np.arange(64) / 32)
    loaded = lab.campaign(kernel("__global const float *x, __global float *out", body), {"x": tone, "out": 32}, size=32)
    original, narrow = scored(loaded), scored(loaded, "x=half")
    assert not original.against_original
    assert original.error < 1e-6 < narrow.error < 1e-3


@pytest.mark.parametrize(
    "values",
    [
        np.random.default_rng(0).normal(size=100_000),
        np.exp(-np.linspace(0, 80, 1000)),
        np.sin(np.pi * np.arange(101) / 100),
        np.eye(8).ravel() + np.random.default_rng(0).normal(0, 1e-16, 64),
        np.eye(8).ravel() * 1e30,
    ],
    ids=["normal", "a long tail", "a few that are nearly zero", "double's rounding", "zeros"],
)
def test_ordinary_outputs_are_scored_whole(values):
    assert huge_from(Magnitudes.of(np.abs(values))) == []


def test_two_markers_are_each_scored_apart():
    assert huge_from(Magnitudes.of(np.array([0.5, 0.7, 1, 0, 1e9, 1e9, 3e38, 3e38, 3e38]))) == [1e9, 3e38]


@pytest.mark.parametrize(
    ("ordinary", "markers"),
    [(np.linspace(1e-5, 2e-5, 90), np.full(10, 1e10)), (np.linspace(1, 50, 10), 1e9 + np.arange(90) * 64)],
    ids=["as far below as double's rounding", "most of them, with weights added"],
)
def test_markers_do_not_hide_the_values_beside_them(ordinary, markers):
    assert huge_from(Magnitudes.of(np.concatenate([ordinary, markers]))) == [markers[0]]


HITS = kernel("__global const float *x, __global float4 *out", "out[i] = (float4)(x[i], 2 * x[i], 3 * x[i], i + 1);")


@pytest.mark.parametrize("outputs", [{"out.w": {"budget": 0}}, {"out": {"s3": {"budget": 0}}}], ids=["w", "dotted s3"])
def test_a_rule_can_name_a_vectors_component(lab, outputs):
    x = (1000 + np.sin(AT)).astype(np.float32)
    loaded = lab.campaign(HITS, {"x": x, "out": N}, size=N, quality={"budget": 1e-3, "outputs": outputs})
    result, others = scored(loaded, "out=half"), np.outer(x, np.float32([1, 2, 3]))
    assert result.outputs["out"]["nrmse"] == pytest.approx(nrmse(in_half(others), others), rel=1e-3)
    assert result.error > 2
    assert (result.worst.output in ("out.w", "out.s3"), result.worst.index) == (True, (2048,))
    assert scored(loaded, "x=half").error < 1


def test_a_rule_can_name_a_component_of_a_field(lab):
    source = "typedef struct { float2 at; int id; } Hit;\n" + kernel("__global Hit *out", "out[i].at = (float2)(1, i);")
    rules = {"out.at": {"metric": "max_abs", "budget": 4}, "out.at.y": {"budget": 0.5}}
    result = scored(lab.campaign(source, {"out": N}, size=N, quality={"outputs": rules}), "*=half")
    assert (set(result.outputs), result.error) == ({"out.at", "out.at.y", "out.id"}, 2)


def test_a_component_that_the_vector_lacks_is_refused(desk):
    source = kernel("__global float2 *out", "out[i] = 1;")
    with pytest.raises(InputError, match=r"quality.outputs: unknown output 'out.z'"):
        desk.campaign(source, {"out": 4}, quality={"outputs": {"out.z": {"budget": 0}}})
