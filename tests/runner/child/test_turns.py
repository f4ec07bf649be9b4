"""Passes that take turns compute what they would by themselves."""

import numpy as np
import pytest

from halfweave.campaign.walk import Call
from halfweave.runner.child.execution.builds import Builds
from halfweave.runner.child.execution.executable import Executable
from halfweave.runner.child.parts.turns import Division, PassInTurns
from tests.support import SILENT

N = 2**15 + 1024
ADD = "kernel void k(global float *out, global const float *x) {{ size_t i = {}; out[i] += x[i]; }}"


def in_turns(loaded, *variants):
    """The division, and each variant's outputs after it has taken turns with the others."""
    builds, memory, plan = Builds(loaded.device.context), loaded.memory(), loaded.problem.plan
    executables = [Executable("it", loaded.woven(*settings), plan, builds, memory, SILENT) for settings in variants]
    for executable in executables:
        executable.run()
    whole = executables[0].record
    for place in whole.seconds:
        whole.seconds[place] = 0.49  # as if the pass were long
    division = Division.of(loaded.problem, whole)
    passes = [PassInTurns(executable, executable.record, division) for executable in executables]
    for _ in range(division.turns):
        outputs = []
        for executable, turns in zip(executables, passes, strict=True):
            turns.take_turn(lambda run: lambda: run() and run())  # as if each were disturbed, and made again
            outputs.append(executable.buffers.read(executable.output_memories["out"])[()].astype(float))
    return division, outputs


def test_each_variant_goes_on_from_its_own_state(lab):
    x = np.arange(N, dtype=np.float32) % 7
    body = [
        {"kernel": "k", "args": ["out", "x"], "global": N},
        {"copy": "out", "to": "other"},
        {"swap": ["out", "other"]},
    ]
    steps = [{"for": "t", "range": [0, 41], "steps": body}]
    loaded = lab.campaign(ADD.format("get_global_id(0)"), {"out": N, "other": N, "x": x}, steps=steps)
    division, outputs = in_turns(loaded, [], ["*=half"], ["*=double"])
    assert division.turns == 8
    for output in outputs:
        np.testing.assert_array_equal(output, 41 * x)


@pytest.mark.parametrize(
    ("position", "size", "local", "turns"),
    [
        ("get_global_id(0)", [N], None, 7),
        ("get_global_id(0)", [N], [8], 7),
        ("get_global_id(1) * get_global_size(0) + get_global_id(0)", [64, N // 64], [16, 2], 8),
        ("get_group_id(0) * get_local_size(0) + get_local_id(0)", [N], [8], 1),
        ("get_global_size(0) - 1 - get_global_id(0)", [N], None, 1),
    ],
)
def test_a_single_launch_is_sliced_only_if_the_kernel_cannot_tell(lab, position, size, local, turns):
    x = np.arange(N, dtype=np.float32) % 7
    loaded = lab.campaign(ADD.format(position), {"out": N, "x": x}, size=size, local=local)
    division, outputs = in_turns(loaded, [], *([["*=half", "vector-width=16"]] if turns > 1 else []))
    assert division.turns == turns
    assert all(any(isinstance(action, Call) for action in turn) for turn in division.divide(division.whole.actions))
    for output in outputs:
        np.testing.assert_array_equal(output, x)
