"""A runner measures variants, and a variant that fails harms no other."""

import threading

import numpy as np
import pytest

from halfweave.results.requests import MeasureRequest
from halfweave.runner.child import lock
from halfweave.runner.child.execution import buffers
from halfweave.runner.child.execution.builds import Builds
from halfweave.runner.child.execution.errors import PassFailed
from halfweave.runner.child.execution.executable import Executable
from halfweave.runner.handle import Runner
from halfweave.runner.target import Target
from tests.support import EVERY_FORMAT, SILENT, halfweave, halfweave_json


@pytest.fixture
def measure(runtime):
    def load(campaign):
        space = runner.prepare(runner.load(Target.at(campaign), runtime)).summary.space

        def of(*variants, **request):
            """Each variant is its settings in one string."""
            timed = MeasureRequest(variants=tuple(space.variant(settings.split()) for settings in variants), **request)
            return [measurement for measurement, _ in runner.measure(timed)]

        return of

    with Runner() as runner:
        yield load


def test_a_variant_that_does_not_build_is_a_result(desk, measure):
    # The definitions that half needs move this check off its line.
    source = """typedef struct { float x; } S;
        __kernel void k(__global double *out) { S s = {1}; out[0] = s.x; }
        typedef char check[__LINE__ == 3 ? 1 : -1];"""
    of = measure(desk.campaign_file(source, {"out": 1}, quality={"reference": "original"}))
    failed, sound = of("S.x=half", "out=float")
    assert (failed.status, failed.error, failed.speedup) == ("build_failed", None, None)
    assert "negative size" in failed.message
    assert sound.status == "ok"


@pytest.mark.slow
def test_a_variant_that_writes_past_a_buffer_is_caught_and_spoils_no_other(desk, measure):
    source = "__kernel void k(__global float *out, float at) { out[(int)at - 2048] = 1; }"
    of = measure(desk.campaign_file(source, {"out": 4}, ["out", 2051]))
    others = of("out=double", "k.at=half", "out=half")
    [stray] = (variant for variant in others if variant.formats["k.at"] == "half")
    others.remove(stray)
    assert [(other.formats["out"], other.status) for other in others] == [("double", "ok"), ("half", "ok")]
    assert (stray.status, stray.message) == ("out_of_bounds", "it writes out[4] at k.cl:1, and out has 4 elements")
    # With two changes, it is run before its bounds are checked.
    [stray] = measure(desk.campaign_file(source, {"out": 4}, ["out", 2051]))("k.at=half out=half")
    assert (stray.status, stray.message) == ("out_of_bounds", "it writes out[4] at k.cl:1, and out has 4 elements")
    assert of("out=half")[0].error == 0


def test_each_pass_starts_from_the_inputs(desk, measure):
    source = "__kernel void k(__global float *out) { out[0] += 1; }"
    of = measure(desk.campaign_file(source, {"out": 1}))
    assert [variant.error for variant in of("out=half", "out=double")] == [0, 0]


def test_a_variant_far_behind_the_front_is_timed_briefly_and_the_others_in_full(desk, measure):
    source = "__kernel void k(__global float *out) { out[0] = 1.0f / 3; }"
    of = measure(desk.campaign_file(source, {"out": 1}))
    exact, rounded = of("out=double", "out=half", front=[(1e-6, 1000)])
    assert (exact.pairs >= 6, rounded.pairs) == (True, 3)
    assert rounded.speedup.low <= rounded.speedup.value <= rounded.speedup.high
    assert of("out=half", front=[(1e-6, 1000)], confirm=True)[0].pairs >= 18


def test_neither_a_kernels_printing_nor_the_environment_disturbs_a_run(desk):
    source = '__kernel void k(__global float *out) { out[0] = 1; printf("[\\"result\\"]\\n"); }'
    campaign = desk.campaign_file(source, {"out": 1})
    assert halfweave_json("run", campaign, env={"PYOPENCL_BUILD_OPTIONS": "-Dout=!"})["status"] == "ok"


def test_a_device_measures_one_thing_at_a_time():
    events, waiting = [], threading.Event()

    class Channel:
        working = staticmethod(SILENT.working)
        waiting = staticmethod(lambda: waiting.set())

    def second():
        with lock.exclusive("test", Channel):
            events.append("second")

    with lock.exclusive("test", SILENT):
        (thread := threading.Thread(target=second)).start()
        assert waiting.wait(30)
        events.append("first")
    thread.join()
    assert events == ["first", "second"]


@pytest.mark.parametrize("format_", EVERY_FORMAT)
@pytest.mark.parametrize("statement", ["out[i] *= 2", "out[i] = a[i]", "out[i] += a[i]"])
def test_a_stray_write_shows_even_if_its_value_was_read_astray(lab, statement, format_):
    source = f"__kernel void k(__global float *a, __global float *out) {{ int i = get_global_id(0); {statement}; }}"
    with pytest.raises(PassFailed, match="past the end of the buffer 'out'"):
        lab.campaign(source, {"a": 4, "out": 4}, size=5).run(f"*={format_}")


@pytest.mark.parametrize("format_", EVERY_FORMAT)
def test_a_stray_read_gives_a_nan(lab, format_):
    source = "__kernel void k(__global float *a, __global float *out) { out[0] = isnan(a[4]); }"
    assert lab.campaign(source, {"a": 4, "out": 1}).run(f"*={format_}")["out"] == 1


@pytest.mark.parametrize(
    ("statement", "size", "warning"),
    [
        ("out[i] += 1", 100, None),
        ("out[i] += 1", 10, "the reference leaves the last 90% of the output 'out' as it was"),
    ],
)
def test_a_campaign_that_proves_little_gets_a_warning(desk, statement, size, warning):
    source = f"__kernel void k(__global float *out) {{ int i = get_global_id(0); {statement}; }}"
    told = halfweave("run", desk.campaign_file(source, {"out": np.ones(100)}, size=size)).stderr
    assert warning in told if warning else "warning" not in told


def test_a_budget_that_is_larger_than_the_results_gets_a_warning(desk):
    source = "__kernel void k(__global float *out) { out[0] = 1e-4f; }"
    campaign = desk.campaign_file(source, {"out": 1}, quality={"metric": "max_abs", "budget": 1e-3})
    assert "outputs of nothing but zeros would meet the budget too" in halfweave("run", campaign).stderr


def test_large_inputs_are_read_in_place_unless_a_kernel_writes_to_them_after_all(lab, monkeypatch):
    monkeypatch.setattr(buffers, "_BEYOND_CACHES", 0)
    source = """__kernel void k(__global const float *a, __global const float *b, __global float *out) {
        out[0] += a[0] + ++((__global float *)b)[0]; }"""
    campaign = lab.campaign(source, {"a": np.ones(1), "b": np.ones(1), "out": np.ones(1)})
    shared, builds = campaign.memory(), Builds(lab.device.context)
    original, narrow = (
        Executable("it", campaign.woven(*settings), campaign.problem.plan, builds, shared, SILENT)
        for settings in ([], ["*=half"])
    )
    original.buffers.use_inputs_in_place(original.run)
    assert shared.in_place == {"a"}
    assert [variant.checked_outputs()["out"][()][0] for variant in (narrow, original, narrow, original)] == [4] * 4
