"""Have the parent call a step that is a Python function. Arrays go there and back as files."""

import tempfile
from collections.abc import Mapping
from pathlib import Path

import numpy as np

from halfweave.campaign.expressions import Scope
from halfweave.campaign.python_steps import Returned, returned_by
from halfweave.campaign.steps import Python
from halfweave.core.arrays import Array
from halfweave.core.errors import InputError
from halfweave.core.layouts import as_array
from halfweave.runner.child.channel import Channel
from halfweave.runner.messages import StepAnswer, StepQuestion

from .buffers import Buffers


def call_in_parent(
    step: Python, memory_of: Mapping[str, str], scope: Scope, buffers: Buffers, channel: Channel
) -> Returned:
    channel.working(f"the step '{step.function}'")
    plan = buffers.plan
    with tempfile.TemporaryDirectory() as folder:
        files = {name: str(Path(folder, f"taken-{number}.npy")) for number, name in enumerate(step.reads)}
        for name, file in files.items():
            np.save(file, _in_declared_types(buffers, name, memory_of[name]))
        numbers = {name: scope[name] for name in step.takes if name in scope}
        known = (*plan.inputs, *scope)
        channel.send(StepQuestion(function=step.function, files=files, numbers=numbers, known=known, folder=folder))
        answer = channel.receive()
        assert isinstance(answer, StepAnswer)
        if answer.failure:
            raise InputError(answer.failure, step.place)
        values = {name: np.load(file) for name, file in answer.files.items()}
    return returned_by(step, values, {name: input_.layout for name, input_ in plan.inputs.items()}, plan.shapes)


def _in_declared_types(buffers: Buffers, name: str, memory: str) -> Array:
    """The function is the same for all variants, whatever formats they store the buffer in."""
    layout, data = buffers.plan.inputs[name].layout, buffers.read(memory)
    with np.errstate(all="ignore"):
        declared = {leaf.path: leaf.cast(data[leaf.path]) for leaf in layout.leaves}
    return as_array(declared, buffers.plan.shapes[name], widen=False)
