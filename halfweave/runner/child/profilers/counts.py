"""The original's operations and accesses, from which any variant's work follows."""

import math
from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence

from halfweave.core.formats import FORMATS, width
from halfweave.core.frozen import Frozen
from halfweave.core.layouts import Parameter
from halfweave.core.variants import Variant
from halfweave.measure.work import Work
from halfweave.problem.problem import Problem
from halfweave.runner.child.execution.executable import Executable
from halfweave.source.flows.dataflow import Operand

_COMPUTED_NARROWEST_FIRST = [format_ for format_ in reversed(FORMATS.values()) if not format_.is_storage_only]


class KernelCounts(Frozen):
    """What one launch does, on average."""

    operations: tuple[tuple[Operand, float], ...]
    elements: dict[int, float]  # that are read, and that are written, by the position of their parameter
    image_bytes: float


class Counts(Frozen):
    kernels: dict[str, KernelCounts]

    def work_of(
        self,
        variant: Variant,
        executable: Executable,
        problem: Problem | None = None,
        launches: Mapping[str, int] | None = None,
    ) -> Work:
        """With the `problem`, it also tells the bytes of each site. The default `launches` are its last pass's."""
        launches = executable.launches if launches is None else launches
        of_kernels = {
            name: _work_of_kernel(counts, launches.get(name, 0), variant, executable.signatures[name], problem)
            for name, counts in self.kernels.items()
        }
        operations: Counter[str] = Counter()
        bytes_of_sites: Counter[str] = Counter()
        for work in of_kernels.values():
            operations.update(work.operations)
            bytes_of_sites.update(work.bytes_of_sites)
        return Work(
            bytes=sum(work.bytes for work in of_kernels.values()),
            operations=operations,
            bytes_of_sites=bytes_of_sites,
            of_kernels=of_kernels if len(of_kernels) > 1 else {},
        )


def _work_of_kernel(
    counts: KernelCounts, launches: int, variant: Variant, parameters: Sequence[Parameter], problem: Problem | None
) -> Work:
    operations: dict[str, float] = defaultdict(float)
    for operand, count in counts.operations:
        operations[_computed_in(operand, variant)] += launches * count
    total_bytes = launches * counts.image_bytes
    bytes_of_sites: dict[str, float] = defaultdict(float)
    for position, elements in counts.elements.items():
        parameter = parameters[position]
        total_bytes += launches * elements * parameter.layout.size
        for leaf in parameter.layout.leaves:
            if problem and (site := problem.site_at(parameter, leaf.path)):
                bytes_of_sites[site] += launches * elements * math.prod(leaf.shape) * width(leaf.base)
    return Work(
        bytes=round(total_bytes),
        operations={format_: round(count) for format_, count in operations.items() if count},
        bytes_of_sites={site: round(size) for site, size in bytes_of_sites.items()},
    )


def _computed_in(operand: Operand, variant: Variant) -> str:
    """The variant's own arithmetic if all of the operand is in that, and else a format that every device has."""
    arithmetic = FORMATS[variant.arithmetic]
    size = operand.width(variant.formats)
    if size <= arithmetic.size and all(variant.formats[site] == arithmetic.name for site in operand.sites):
        return arithmetic.name
    return next(format_.name for format_ in _COMPUTED_NARROWEST_FIRST if format_.size >= max(size, arithmetic.size))
