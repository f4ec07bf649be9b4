"""Make a variant's export, in the process that has parsed its source."""

from collections import defaultdict
from functools import lru_cache

from halfweave.core.diffs import unified_diff
from halfweave.core.errors import InputError
from halfweave.core.layouts import Parameter
from halfweave.core.variants import Variant
from halfweave.languages.capabilities import Capabilities
from halfweave.problem.problem import Subject, WovenVariant
from halfweave.transforms.extras import kernel_of

from .arguments import Argument
from .export import BufferSize, Export
from .launches import workload_of
from .sizes import Workload


@lru_cache(maxsize=64)
def _unchanged(
    subject: Subject, setting: tuple[tuple[str, int | float], ...], capabilities: Capabilities
) -> WovenVariant:
    return subject.weave(subject.space.original.model_copy(update={"parameters": dict(setting)}), capabilities)


@lru_cache(maxsize=64)
def _workloads(
    subject: Subject, setting: tuple[tuple[str, int | float], ...]
) -> tuple[Workload, dict[int, Workload | None]]:
    """Of the campaign's own inputs, and of the other inputs where those differ."""
    plan = subject.under(dict(setting)).plan
    assert plan is not None
    own = workload_of(plan)
    others: dict[int, Workload | None] = {}
    for number, (inputs, case) in enumerate(subject.cases):
        if not inputs.named:  # another seed changes no size
            continue
        try:
            plan = case.under(dict(setting)).plan
        except InputError:  # the variant's check on these inputs fails, and says why
            plan = None
        if (workload := workload_of(plan) if plan else None) != own:
            others[number] = workload
    return own, others


def pack(subject: Subject, variant: Variant, woven: WovenVariant, capabilities: Capabilities) -> Export:
    tuned = subject.under(variant.setting)
    plan, programs = tuned.plan, tuned.sources.programs
    assert plan is not None
    original = _unchanged(subject, tuple(variant.setting.items()), capabilities)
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
    workload, other_workloads = _workloads(subject, tuple(variant.setting.items()))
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
        other_duties=(*(guard.duty for guard in woven.guards.values()), *_kept_sizes(variant)),
        source_of={kernel: program.name for program in programs for kernel in program.kernels},
        arguments=tuple(arguments),
        buffers=tuple(
            BufferSize(name=name, elements=n, old_bytes=n * before[name].size, new_bytes=n * after[name].size)
            for name, n in ((name, plan.count(name)) for name in plan.inputs)
        ),
        converting_copies=tuple((a, b) for a, b in copies if before[a] == before[b] and after[a] != after[b]),
    )


def _kept_sizes(variant: Variant) -> list[str]:
    kernels = dict.fromkeys(map(kernel_of, variant.extras("herd")))
    return [f"Launch {kernel} with the campaign's local size: it decides who votes together." for kernel in kernels]
