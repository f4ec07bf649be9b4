"""Make a variant's export, in the process that has parsed its source."""

from collections import defaultdict
from functools import lru_cache

from halfweave.core.diffs import unified_diff
from halfweave.core.errors import InputError
from halfweave.core.layouts import Parameter
from halfweave.core.variants import Variant
from halfweave.languages.capabilities import Capabilities
from halfweave.problem.problem import Problem
from halfweave.transforms.parameters import stored_choices
from halfweave.transforms.registry import TRANSFORMATIONS
from halfweave.transforms.woven_variant import WovenVariant

from .arguments import Argument
from .export import BufferSize, Export
from .launches import workload_of
from .sizes import Workload


@lru_cache(maxsize=64)
def _unchanged(
    problem: Problem, setting: tuple[tuple[str, int | float], ...], capabilities: Capabilities
) -> WovenVariant:
    return problem.weave(problem.space.original.model_copy(update={"parameters": dict(setting)}), capabilities)


@lru_cache(maxsize=64)
def _workloads(
    problem: Problem, setting: tuple[tuple[str, int | float], ...]
) -> tuple[Workload, dict[int, Workload | None]]:
    """The sizes on the campaign's own inputs, and on the other inputs where those differ."""
    own = workload_of(problem.under(dict(setting)).plan)
    others: dict[int, Workload | None] = {}
    for number, (inputs, case) in enumerate(problem.cases):
        if not inputs.named:  # another seed changes no size
            continue
        try:
            plan = case.under(dict(setting)).plan
        except InputError:  # the variant's check on these inputs fails, and says why
            others[number] = None
            continue
        workload = workload_of(plan)
        if workload != own:
            others[number] = workload
    return own, others


def pack(problem: Problem, variant: Variant, woven: WovenVariant, capabilities: Capabilities) -> Export:
    tuned = problem.under(variant.setting)
    plan, programs = tuned.plan, tuned.sources.programs
    assert plan is not None
    original = _unchanged(problem, tuple(variant.setting.items()), capabilities)
    buffers_of: defaultdict[Parameter, list[str]] = defaultdict(list)
    for name, bound in plan.parameters.items():
        for parameter in bound:
            buffers_of[parameter].append(name)
    # Also of kernels that the campaign never launches: a struct or a helper that they share can change them.
    arguments = [
        Argument(kernel, position, old, new, tuple(buffers_of[old]))
        for kernel, parameters in original.kernels.items()
        for position, (old, new) in enumerate(zip(parameters, woven.kernels[kernel], strict=True))
    ]
    before, after = original.buffer_layouts(plan), woven.buffer_layouts(plan)
    copies = dict.fromkeys((copy.source, copy.target) for copy in plan.copies)
    workload, other_workloads = _workloads(problem, tuple(variant.setting.items()))
    return Export(
        sources={name: text.decode("latin-1") for name, text in woven.standalone.items()},
        diff=unified_diff(original.drop_in, woven.drop_in).decode("latin-1"),
        emulated=woven.emulated,
        options=" ".join(woven.programs[0].build_words),
        widths=woven.widths,
        added_names={kernel: f"{program.prefix}items" for program in woven.programs for kernel in program.widths},
        workload=workload,
        other_workloads=other_workloads,
        flags=woven.programs[0].flags,
        other_duties=_host_changes(variant, woven),
        source_of={kernel: program.name for program in programs for kernel in program.kernels},
        arguments=tuple(arguments),
        buffers=tuple(
            BufferSize(name=name, elements=n, old_bytes=n * before[name].size, new_bytes=n * after[name].size)
            for name, n in ((name, plan.count(name)) for name in plan.inputs)
        ),
        converting_copies=tuple((a, b) for a, b in copies if before[a] == before[b] and after[a] != after[b]),
    )


def _host_changes(variant: Variant, woven: WovenVariant) -> tuple[str, ...]:
    applied = (
        transformation
        for transformation in reversed(TRANSFORMATIONS)
        if stored_choices(variant, *transformation.parameter_types)
    )
    return tuple(change for transformation in applied for change in transformation.host_changes(variant, woven))
