"""Make a variant's export, in the process that has parsed its source."""

import re
from collections import defaultdict
from functools import lru_cache

from halfweave.campaign.plan import Plan
from halfweave.core.diffs import unified_diff
from halfweave.core.errors import InputError
from halfweave.core.layouts import Layout, Parameter
from halfweave.core.variants import Variant
from halfweave.languages.capabilities import Capabilities
from halfweave.problem.problem import Problem
from halfweave.source.expansion.limits import MAX_SOURCE_BYTES
from halfweave.transforms.parameters import stored_choices
from halfweave.transforms.registry import TRANSFORMATIONS
from halfweave.transforms.vectors.merging import AssumedSize
from halfweave.transforms.woven_variant import WovenVariant

from .arguments import Argument
from .cuda_lines import host_lines
from .export import BufferSize, Export
from .launches import sizes_of_pass
from .offsets import offset_changes
from .originals import Original, VectorNeeds, digest_of_text
from .sizes import PassSizes

_Constants = tuple[tuple[str, int | float], ...]  # a variant's tuned constants, in a form that a cache can hash


@lru_cache(maxsize=64)
def _original(problem: Problem, setting: _Constants, capabilities: Capabilities) -> WovenVariant:
    return problem.weave(problem.space.original.model_copy(update={"parameters": dict(setting)}), capabilities)


@lru_cache(maxsize=64)
def _sizes(problem: Problem, setting: _Constants) -> tuple[PassSizes, dict[int, PassSizes | None]]:
    """The sizes on the campaign's own inputs, and on the other inputs where those differ."""
    own = sizes_of_pass(problem.under(dict(setting)).plan)
    others: dict[int, PassSizes | None] = {}
    for number, (inputs, case) in enumerate(problem.cases):
        if not inputs.named:  # another seed changes no size
            continue
        try:
            plan = case.under(dict(setting)).plan
        except InputError:  # the variant's check on these inputs fails, and says why
            others[number] = None
            continue
        sizes = sizes_of_pass(plan)
        if sizes != own:
            others[number] = sizes
    return own, others


def pack(problem: Problem, variant: Variant, woven: WovenVariant, capabilities: Capabilities) -> Export:
    tuned, constants = problem.under(variant.setting), tuple(variant.setting.items())
    plan = tuned.plan
    original = _original(problem, constants, capabilities)
    before, after = original.buffer_layouts(plan), woven.buffer_layouts(plan)
    copies = dict.fromkeys((copy.source, copy.target) for copy in plan.copies)
    sizes, other_sizes = _sizes(problem, constants)
    words_of = {program.program.name: program.build_words for program in woven.programs}
    common = [word for word in woven.programs[0].build_words if all(word in words for words in words_of.values())]
    further = {name: [word for word in words if word not in common] for name, words in words_of.items()}
    arguments = _arguments(plan, original, woven)
    entry_points = {name: entry for program in woven.programs for name, entry in program.program.entry_points.items()}
    texts = {name: text.decode("latin-1") for name, text in woven.standalone.items()}
    if problem.kernels.language.frontend.is_cxx:
        texts = {name: _without_gaps(text) for name, text in texts.items()}
    return Export(
        sources=texts,
        entry_points=entry_points,
        host_lines=tuple(line for program in woven.programs for line in host_lines(program, arguments)),
        diff=unified_diff(original.drop_in, woven.drop_in).decode("latin-1"),
        emulated=woven.emulated,
        options=" ".join(common),
        further_options={name: " ".join(words) for name, words in further.items() if words},
        originals=_originals(tuned),
        vector_needs={kernel: _vector_needs(kernel, plan, woven) for kernel in woven.widths},
        widths=woven.widths,
        added_names={kernel: f"{program.prefix}items" for program in woven.programs for kernel in program.widths},
        sizes=sizes,
        other_sizes=other_sizes,
        flags=woven.programs[0].flags,
        other_host_changes=(*_host_changes(variant, woven), *offset_changes(tuned.kernels, variant)),
        source_of={kernel: program.name for program in tuned.sources.programs for kernel in program.kernels},
        arguments=arguments,
        buffers=tuple(_buffer_size(name, plan.count(name), before[name], after[name]) for name in plan.inputs),
        converting_copies=tuple(
            (source, target)
            for source, target in copies
            if before[source] == before[target] and after[source] != after[target]
        ),
    )


def _without_gaps(text: str) -> str:
    """Empty lines stand where the host's code was."""
    return re.sub(r"(\r?\n)(?:[ \t]*\r?\n){2,}", r"\1\1", text)


@lru_cache(maxsize=64)
def _originals(problem: Problem) -> dict[str, Original]:
    originals = {}
    for program in problem.sources.programs:
        own, *headers = (digest_of_text(problem.reader.folder.read(file, MAX_SOURCE_BYTES)) for file in program.files)
        options = program.options
        originals[program.name] = Original(
            digest=own, headers=tuple(headers), defines=dict(options.defines), flags=options.flags
        )
    return originals


def _vector_needs(kernel: str, plan: Plan, woven: WovenVariant) -> VectorNeeds:
    assumed = [size for size in woven.for_runner(AssumedSize) if size.kernel == kernel]
    return VectorNeeds(
        same_buffers=tuple(sorted(plan.shared.get(kernel, ()))),
        local_size=next((size.number for size in assumed if size.number is not None), None),
        local_size_argument=next((size.position for size in assumed if size.position is not None), None),
    )


def _arguments(plan: Plan, original: WovenVariant, woven: WovenVariant) -> tuple[Argument, ...]:
    """Kernels that the campaign never launches count too: a struct or a helper that they share can change them."""
    buffers_of: defaultdict[Parameter, list[str]] = defaultdict(list)
    for buffer, parameters in plan.parameters.items():
        for parameter in parameters:
            buffers_of[parameter].append(buffer)
    return tuple(
        Argument(kernel, position, old, new, tuple(buffers_of[old]))
        for kernel, signature in original.kernels.items()
        for position, (old, new) in enumerate(zip(signature, woven.kernels[kernel], strict=True))
    )


def _buffer_size(name: str, elements: int, old: Layout, new: Layout) -> BufferSize:
    return BufferSize(name=name, elements=elements, old_bytes=elements * old.size, new_bytes=elements * new.size)


def _host_changes(variant: Variant, woven: WovenVariant) -> tuple[str, ...]:
    changes = []
    for transformation in reversed(TRANSFORMATIONS):
        if stored_choices(variant, *transformation.parameter_types):
            changes += transformation.host_changes(variant, woven)
    return tuple(changes)
