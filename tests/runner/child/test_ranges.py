"""The range of each site's values, against what the kernel plainly stores."""

import numpy as np
import pytest

from halfweave.runner.child.execution.builds import Builds
from halfweave.runner.child.profilers.ranges import RangeProfiler
from tests.support import SILENT


def ranges_of(campaign):
    profiler = RangeProfiler(campaign.problem, Builds(campaign.device.context), campaign.memory(), SILENT)
    return {name: (found.lowest, found.highest, found.smallest) for name, found in profiler.ranges().items()}


def test_every_way_of_giving_a_site_a_value_is_noted(lab):
    source = """
        #define TWICE(x) (2 * (x))
        typedef struct { float gain; double pair[2]; } Settings;
        __constant float table[2] = {0.5f, -8};
        float half_of(float);
        float seven(void) { return 7; }
        float half_of(float whole) { return whole / 2; }
        void keep(float *kept, float value) { *kept = value; }
        __kernel void k(__global const float *a, __global float *out, Settings settings, float scale)
        {
            int i = get_global_id(0);
            if (i == 3) return;
            float doubled = TWICE(a[i]), sum = 0, lent, cosine;
            for (int j = 0; j < 3; j++) sum += a[i];
            double wide = 1e200 * a[i];
            float4 vector = (float4)(a[i], 1, 2, 3);
            vector.z = -16;
            keep(&lent, half_of(a[i]) + seven());
            float sine = sincos(0 * a[i], &cosine), undefined = a[i] / 0.0f;
            if (i == 2) { out[i] = 100 * cosine; return; }
            vstore2(vector.xy + table[i] * settings.gain * scale, 0, out + 4 + 2 * i);
        }"""
    buffers = {"a": np.array([-1, 0.25, 4, 64]), "out": 8}
    settings = {"gain": 2, "pair": [1e-300, 5]}
    found = ranges_of(lab.campaign(source, buffers, ["a", "out", settings, 3], size=4))
    assert found.pop("k.wide") == pytest.approx((-1e200, 4e200, 0.25e200), rel=1e-6)
    assert found == {
        "a": (-1, 64, 0.25),
        "out": (-47.75, 100, 2),
        "Settings.gain": (2, 2, 2),
        "Settings.pair": (1e-300, 5, 1e-300),
        "table": (-8, 0.5, 0.5),
        "seven.return": (7, 7, 7),
        "half_of.whole": (-1, 4, 0.25),
        "half_of.return": (-0.5, 2, 0.125),
        "keep.value": (6.5, 9, 6.5),
        "k.scale": (3, 3, 3),
        "k.doubled": (-2, 8, 0.5),
        "k.sum": (-3, 12, 0.25),
        "k.lent": (6.5, 9, 6.5),
        "k.vector": (-16, 4, 0.25),
        "k.cosine": (1, 1, 1),
        "k.sine": (0, 0, None),
        "k.literals": (1e200, 1e200, 1e200),
    }


def test_ranges_span_all_launches_and_what_the_host_fills_in(lab):
    source = """__kernel void inner(__global float *out, float by) { out[get_global_id(0)] *= by; }
        __kernel void k(__global float *out, float by) { inner(out, -by); }"""
    steps = [
        {"fill": "out", "value": 0.125},
        {"for": "t", "range": [1, 5], "steps": [{"kernel": "k", "args": ["out", "t"], "global": 2}]},
    ]
    found = ranges_of(lab.campaign(source, {"out": 2}, steps=steps))
    assert found == {"out": (-0.75, 3, 0.125), "k.by": (1, 4, 1), "inner.by": (-4, -1, 1)}


def test_a_step_is_noted_after_it_is_taken_and_a_second_result_where_it_lands(lab):
    source = """__kernel void k(__global float *out, __global float *whole) {
        float up = 65519, down = 1, before = 1; up++; out[0] = down--; --before; fract(2.5f + *out, whole); }"""
    found = ranges_of(lab.campaign(source, {"out": 1, "whole": 1}))
    assert [found[name] for name in ("k.up", "k.down", "k.before")] == [(65519, 65520, 65519), (0, 1, 1), (0, 1, 1)]
    assert (found["out"], found["whole"]) == ((1, 1, 1), (3, 3, 3))
