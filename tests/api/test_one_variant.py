"""`halfweave.run` and `halfweave.check`, with answers from NumPy."""

import json

import numpy as np
import pytest

import halfweave
from tests.servers import SMALL_CAMPAIGN, SMALL_KERNEL
from tests.support import halfweave_json

X = np.random.default_rng(1).uniform(1, 2, (32, 48))
SCALE = (SMALL_KERNEL, [X, 0 * X, 0.5], X.size)
FROM_HALF = 0.5 * X.astype(np.float16).astype(float)


def worst_ratio(got, wanted):
    return abs(got / wanted - 1).max()


def failures(check):
    return [criterion.about for criterion in check.criteria if not criterion.passed]


def test_run_gives_a_variants_figures_and_outputs():
    run = halfweave.run(*SCALE, set={"x": "half"}, metric="max_rel")
    np.testing.assert_array_equal(run.outputs["y"], FROM_HALF)
    assert run.error == run.to_dict()["error"] == pytest.approx(worst_ratio(FROM_HALF, 0.5 * X))
    assert (run.status, run.settings) == ("ok", ["x=half"])
    assert run.speedup.low <= run.speedup.value
    assert run.warnings == ["quality: with no `budget`, no variant is recommended"]


def test_check_names_the_inputs_that_fail_it():
    check = halfweave.check(*SCALE, set="x=half", other_inputs=[{"x": 2 * X}, {"x": 1e5 * X}], speedup=0)
    assert not check
    assert failures(check) == ["error on other inputs 2"]
    assert "FAILED  error on other inputs 2" in repr(check)
    assert (check.passed, check.variant.failed_on) == (False, "other inputs 2")


@pytest.mark.slow
def test_what_was_tuned_under_a_metric_function_is_run_and_checked_again(tmp_path):
    source = "kernel void k(global const float *x, global float *y) { size_t i = get_global_id(0); y[i] = 3 * x[i]; }"
    x = np.linspace(1, 2, 4096)
    call, archive, shipped = (source, [x, 0 * x], x.size), tmp_path / "r.zip", tmp_path / "shipped"
    search = {"strategy": "exhaustive", "formats": ["float", "half"], "vectorize": False}
    result = halfweave.tune(*call, metric=worst_ratio, budget=1e-2, search=search)
    narrow = next(variant for variant in result.variants.values() if variant.changes == "half: x")
    result.save(archive)
    narrow.export(shipped)

    assert halfweave.run(archive, metric=worst_ratio).id == result.best.id
    run = halfweave.run(archive, metric=worst_ratio, variant=narrow)
    np.testing.assert_array_equal(run.outputs["y"], 3 * x.astype(np.float32).astype(np.float16).astype(float))
    assert (run.id, run.error) == (narrow.id, narrow.error)

    check = halfweave.check(archive, metric=worst_ratio, against=shipped, speedup=0)
    assert check.passed
    assert [criterion.about for criterion in check.criteria] == [
        "error on its own inputs",
        "speedup",
        "the exported k.cl",
    ]
    (shipped / "k.cl").write_text("edited")
    check = halfweave.check(*call, metric=worst_ratio, budget=1e-5, against=shipped, speedup=0)
    assert failures(check) == ["error on its own inputs", "the exported k.cl"]
    with pytest.raises(halfweave.InputError, match="metric: this campaign's metric is a Python function"):
        halfweave.run(archive)


@pytest.mark.slow
def test_a_campaign_file_gives_what_the_commands_give(desk):
    desk.write("scale.cl", SMALL_KERNEL)
    campaign = desk.write("campaign.toml", SMALL_CAMPAIGN)
    run, printed = halfweave.run(campaign, set=["x=half"]), halfweave_json("run", campaign, "--set", "x=half")
    assert (run.to_dict().keys(), run.id, run.error) == (printed.keys(), printed["id"], printed["error"])
    run.export(desk.folder / "shipped")
    printed = halfweave_json("check", campaign, "--against", desk.folder / "shipped", "--speedup", 0)
    document = json.loads(json.dumps(halfweave.check(campaign, against=desk.folder / "shipped", speedup=0).to_dict()))
    assert (document["passed"], document["checks"][:3]) == (True, printed["checks"][:3])
    with pytest.raises(halfweave.InputError, match="metric: this campaign is scored by nrmse"):
        halfweave.run(campaign, metric=worst_ratio)
    with pytest.raises(halfweave.InputError, match="budget: a campaign file or an archive has its own"):
        halfweave.run(campaign, budget=1)


def test_a_variant_that_does_not_run_has_no_outputs():
    source = """kernel void k(global const float *x, global float *y) { y[(int)(x[0] - 2049) * 100000] = 1; }"""
    run = halfweave.run(source, [np.full(1, 2049), np.zeros(4)], 1, set={"x": "half"})
    assert (run.status, run.outputs) == ("out_of_bounds", {})


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({}, "name the variant to check, with `against`"),
        ({"set": "x=half", "against": "shipped"}, "name the variant in one way"),
        ({"variant": "0123"}, "variant: give one of a result's variants"),
        ({"set": {"z": "half"}}, "^set z=half: unknown site 'z'"),
        ({"arithmetic": "double"}, "^arithmetic: it is float or half"),
        ({"set": "x=half", "speedup": -1}, "speedup: it is a number from 0 up"),
        ({"set": "x=half", "metric": "mae"}, "^quality: there is no `budget`"),
    ],
)
@pytest.mark.slow
def test_a_mistake_in_the_call_gets_its_place_and_cause(options, message):
    with pytest.raises(halfweave.InputError, match=message):
        halfweave.check(*SCALE, **options)
