"""A confirmed variant with other changes than formats is also timed in the original's formats."""

from halfweave.problem.precision import in_original_formats
from halfweave.results.requests import MeasureRequest
from halfweave.results.results import speedup_of_precision
from halfweave.runner.handle import Runner
from halfweave.runner.target import Target

SUM = """kernel void k(global const double *x, global double *out) {
    int i = get_global_id(0);
    for (int j = 0; j < 16; j++) out[i] += x[16 * i + j]; }"""
TILED = """kernel void k(global const double *x, global double *out, local double *tile) {
    tile[0] = x[get_global_id(0)];
    out[get_global_id(0)] = tile[0]; }"""


def confirmed(lab, campaign, *settings):
    with Runner() as runner:
        space = runner.prepare(runner.load(Target.at(campaign), lab.device.description), for_search=False).summary.space
        request = MeasureRequest(variants=tuple(map(space.variant, settings)), confirm=True)
        by_id = {measurement.key: measurement for measurement, _ in runner.measure(request)}
    return space, [by_id[variant.key] for variant in request.variants]


def test_a_private_sum_does_not_count_as_precision(lab):
    campaign = lab.campaign_file(SUM, {"x": {"shape": 4096, "init": "uniform(1, 2)"}, "out": 256}, size=256)
    settings = (["x=float", "k.out.sum=float"], ["k.out.sum=double"], ["x=float"])
    space, (both, only_sum, only_format) = confirmed(lab, campaign, *settings)
    assert in_original_formats(space, both).key == only_sum.key
    assert both.speedup_of_precision is not None and both.speedup_of_precision != both.speedup
    assert speedup_of_precision(space, only_sum).model_dump() == {"value": 1, "low": 1, "high": 1}
    assert speedup_of_precision(space, only_format) == only_format.speedup


def test_a_tile_that_only_fits_in_the_narrow_format_leaves_the_share_unknown(lab):
    large = lab.device.context.limits.local_bytes // 6
    buffers = {"x": {"shape": 4, "init": "uniform(1, 2)"}, "out": 4}
    tuned = {"constants": {"size": 1}, "search": {"parameters": {"size": [1, large]}}}
    campaign = lab.campaign_file(TILED, buffers, args=["x", "out", {"local": "size"}], size=4, local=1, **tuned)
    space, (variant,) = confirmed(lab, campaign, ["*=float", f"size={large}"])
    assert (variant.status, variant.confirmed, speedup_of_precision(space, variant)) == ("ok", True, None)
