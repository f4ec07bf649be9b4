"""By default, the original's pass may be of any length, and the others' timeout follows from it."""

import io

import pytest

from halfweave.runner.child.channel import Channel
from halfweave.runner.child.execution.builds import Builds
from halfweave.runner.child.execution.workload import Workload
from halfweave.runner.messages import decode


@pytest.mark.parametrize(("search", "clocks"), [({}, 7), ({"timeout": 10}, 1)])
def test_the_clock_starts_again_while_the_originals_launches_end(lab, search, clocks):
    steps = [{"for": "t", "range": [0, 100], "steps": [{"kernel": "k", "args": ["out"], "global": 1}]}]
    loaded = lab.campaign("kernel void k(global float *out) { out[0] += 1; }", {"out": 1}, steps=steps, search=search)
    replies = io.StringIO()
    workload = Workload(
        loaded.problem, loaded.space, lab.device, Builds(lab.device.context), lab.folder, Channel(replies, input)
    )
    workload.run_original()
    started = [line for line in replies.getvalue().splitlines() if decode(line).doing == "a pass of the original"]
    # At the start, and after 1, 3, 7, 15, 31 and 63 launches. A driver that compiles at a launch adds one.
    assert len(started) - lab.device.context.compiles_at_launch in range(clocks, 2 * clocks)
    assert (workload.memory.least_timeout >= 8 * workload.original.pass_seconds) == (not search)
