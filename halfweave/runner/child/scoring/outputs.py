"""A campaign's outputs as they are scored: each field of a struct, and each component with a rule, by itself."""

from collections.abc import Iterator, Mapping
from typing import NamedTuple

from halfweave.campaign.elements import component_names
from halfweave.campaign.plan import Plan
from halfweave.core.arrays import Array
from halfweave.core.layouts import Data, Leaf


class Output(NamedTuple):
    label: str
    buffer: str
    leaf: Leaf
    shape: tuple[int, ...]  # of its values
    lanes: int | tuple[int, ...] | None = None  # of a vector, if it has only one or some of them

    def values_in(self, data: Data) -> Array:
        values = data[self.leaf.path]
        return values if self.lanes is None else values[..., self.lanes]

    def of(self, buffers: Mapping[str, Data]) -> Array:
        return self.values_in(buffers[self.buffer])

    def in_buffer(self, index: tuple[int, ...]) -> tuple[int, ...]:
        """The index that one of its values has in the whole vector."""
        return (*index[:-1], self.lanes[index[-1]]) if isinstance(self.lanes, tuple) else index


def scored_outputs(plan: Plan) -> Iterator[Output]:
    rules = plan.campaign.quality.outputs
    for buffer in plan.outputs:
        for leaf in plan.inputs[buffer].layout.leaves:
            label = ".".join((buffer, *leaf.path))
            shape = (*plan.shapes[buffer], *leaf.shape)
            with_rule = {name: lane for name, lane in component_names(leaf).items() if f"{label}.{name}" in rules}
            if not with_rule:
                yield Output(label, buffer, leaf, shape)
                continue
            others = tuple(lane for lane in range(leaf.lanes) if lane not in with_rule.values())
            if others:
                yield Output(label, buffer, leaf, (*shape[:-1], len(others)), others)
            for name, lane in with_rule.items():
                yield Output(f"{label}.{name}", buffer, leaf, shape[:-1], lane)
