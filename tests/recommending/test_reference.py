"""A reference that can be trusted, and what is said first when the original disagrees with it."""

import numpy as np
import pytest

import halfweave
from halfweave.core.sites import Site
from halfweave.measure.disagreement import Disagreement
from halfweave.problem.space import Space
from halfweave.runner.parent.causes import with_causes
from tests.recommending.campaigns import ONLY_FORMATS, kernel, recommended, tuned
from tests.support import any_device, halfweave_json
from tests.support import halfweave as command

X_AND_OUT = "__global const float *x, __global float *out"
ROUNDING = kernel(X_AND_OUT, "float shifted = x[i] + 12582912.0f; out[i] = shifted - 12582912.0f;")
VALUES = np.array([0.25, 1.25, 2.75, 3.125])
QUICK = ONLY_FORMATS | {"formats": ["float", "half"]}


@pytest.mark.quiet
@pytest.mark.slow
def test_code_that_relies_on_floats_rounding_is_tuned_against_the_original(desk):
    campaign = desk.campaign_file(ROUNDING, {"x": VALUES, "out": 4}, size=4, search=QUICK)
    results = tuned(campaign)
    [found] = results["disagreements"]
    assert found["error"] == pytest.approx(np.linalg.norm(np.rint(VALUES) - VALUES) / np.linalg.norm(VALUES))
    assert set(found["sites"]) == {"x", "k.shifted"}
    assert results["verdict"].startswith("The original misses the budget against the reference in double, with NRMSE")
    assert "Widening x, k.shifted changes what the kernel computes" in results["verdict"]
    assert "Errors are measured against the original's outputs instead." in results["verdict"]
    assert (results["quality"]["reference"], results["variants"][results["original"]]["error"]) == ("original", 0)
    best, smallest = recommended(results)
    assert (best["error"], smallest["formats"]) == (0, {"x": "half", "out": "half", "k.shifted": "float"})

    checked = command("check", campaign, "--set", "x=half", "--speedup", 0)
    assert "Widening x, k.shifted" in checked.stderr
    exported = command("export", campaign, "--variant", smallest["id"], "--out", desk.folder / "shipped")
    assert "NRMSE 0 against the original's outputs" in exported.stdout

    written = desk.campaign_file(
        ROUNDING, {"x": VALUES, "out": 4}, size=4, search=QUICK, quality={"reference": "double"}
    )
    again = halfweave_json("export", written, "--variant", smallest["id"], "--out", desk.folder / "again")
    assert again["variant"]["not_proven"] == "unmeasured"


@pytest.mark.slow
@pytest.mark.quiet
def test_a_reference_that_the_user_wrote_is_kept(desk):
    quality = {"reference": "double"}
    results = tuned(desk.campaign_file(ROUNDING, {"x": VALUES, "out": 4}, size=4, search=QUICK, quality=quality))
    assert (results["quality"]["reference"], results["best"]) == ("double", None)
    assert results["verdict"].startswith("The original misses the budget against your reference")
    assert "It would meet it with x, k.shifted in double." in results["verdict"]


@pytest.mark.slow
def test_a_site_that_does_not_fit_in_double_stays_as_it_is_and_is_named(desk):
    size = any_device().context.limits.local_bytes // 6
    parameters = f"{X_AND_OUT}, __local float *tile"
    source = kernel(parameters, "float twice = 2 * x[i]; tile[i] = twice; out[i] = tile[i];")
    arguments = ["x", "out", {"local": size}]
    results = tuned(desk.campaign_file(source, {"x": VALUES, "out": 4}, arguments, 4, 4, search={"formats": ["float"]}))
    assert (results["quality"]["reference"], results["disagreements"]) == ("double", [])
    said = "the reference is in double except for k.tile, since otherwise it does not run: 'tile' needs"
    assert any(warning.startswith(said) for warning in results["warnings"])


@pytest.mark.slow
def test_a_reference_that_never_ends_gives_way_and_its_site_is_named(desk):
    body = "float sum = x[i]; int steps = 0; for (float last = -1; sum != last; steps++) { last = sum; sum += 1; }"
    source = kernel(X_AND_OUT, f"{body} out[i] = steps;")
    search = QUICK | {"formats": ["float"], "timeout": 1}
    campaign = desk.campaign_file(source, {"x": np.array([2.0**24 - 5]), "out": 1}, search=search)
    results = tuned(campaign)
    assert results["verdict"].startswith("The reference in double cannot be used: a pass of it did not end within 1 s.")
    assert "k.sum" in results["disagreements"][0]["sites"]
    assert (results["best"], results["variants"][results["original"]]["error"]) == (results["original"], 0)


@pytest.mark.slow
def test_the_original_takes_the_references_place_only_on_the_inputs_where_they_disagree(desk):
    buffers = {"x": {"values": [1, 2, 3, 4]}, "out": 4}
    validate = [{"name": "fractions", "buffers": {"x": {"values": VALUES.tolist()}}}]
    results = tuned(desk.campaign_file(ROUNDING, buffers, size=4, search=QUICK, validate=validate))
    assert [found["inputs"] for found in results["disagreements"]] == ["fractions"]
    assert "against the reference in double on other inputs (fractions)" in results["verdict"]
    _, smallest = recommended(results)
    assert smallest["formats"]["x"] == "half"
    assert (smallest["against_original"], smallest["validation"][0]["against_original"]) == (False, True)


@pytest.mark.slow
def test_errors_against_the_original_are_not_reused_once_the_budget_allows_the_reference(desk):
    def original_error(budget):
        campaign = desk.campaign_file(
            ROUNDING, {"x": VALUES, "out": 4}, size=4, search=QUICK, quality={"budget": budget}
        )
        results = tuned(campaign)
        return results["variants"][results["original"]]["error"]

    assert [original_error(budget) > 0.1 for budget in (1e-3, 0.5, 1e-3)] == [False, True, False]


X = np.random.default_rng(0).uniform(0.01, 1, 4096)
ON_INTEL = {"device": "intel", "metric": "max_rel", "budget": 1e-6, "search": ONLY_FORMATS}


@pytest.mark.parametrize(
    ("expression", "reference", "call"),
    [
        ("native_recip(x[i])", lambda x: 1 / x, "native_recip"),
        pytest.param("half_rsqrt(x[i])", lambda x: x**-0.5, "half_rsqrt", marks=pytest.mark.slow),
    ],
)
@pytest.mark.quiet
def test_a_native_call_that_misses_the_budget_is_named_and_its_exact_form_is_best(expression, reference, call):
    source = kernel(X_AND_OUT, f"out[i] = {expression};")
    result = halfweave.tune(source, [X, 0 * X], X.size, reference=reference, other_inputs=[{"x": 2 * X}], **ON_INTEL)
    assert result.original.error > 1e-6
    assert result.verdict.startswith("The original misses the budget against your reference, with max_rel")
    assert f"The cause is {call} (k.cl:3)" in result.verdict
    assert (list(result.best.parameters.values()), result.best.validated) == (["exact"], True)
    assert result.best.error < 1e-6


@pytest.mark.slow
def test_against_the_default_reference_a_native_call_is_named_too():
    source = kernel(X_AND_OUT, "out[i] = native_recip(x[i]) + 0 * native_sin(x[i]);")
    result = halfweave.tune(source, [X, 0 * X], X.size, **ON_INTEL)
    assert "The cause is native_recip (k.cl:3);" in result.verdict
    assert result.original.error == 0
    assert any("the exact form of native_recip" in variant.changes for variant in result.variants.values())


def test_no_cause_is_named_once_the_time_to_find_it_has_run_out():
    sites = [Site(name=name, declared="float", choices=("float", "half")) for name in "abcd"]

    def causes(trials):
        left = iter(range(trials))

        def holds(variant):
            return None if next(left, None) is None else variant.formats["d"] == "float"

        return with_causes(Disagreement(error=1, replaced=True), Space(sites=sites), holds).sites

    assert (causes(10), causes(1)) == (("d",), ())


@pytest.mark.slow
def test_a_race_is_named_as_one(desk):
    source = kernel("volatile __global float *out", "for (int j = 0; j < 2000; j++) out[0] += 1;")
    told = command("run", desk.campaign_file(source, {"out": 1}, size=4096, local=1)).stderr
    assert "the original has a race: two passes on the same inputs gave different values for out[0]" in told
