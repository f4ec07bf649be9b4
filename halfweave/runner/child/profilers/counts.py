"""The original's operations and accesses, from which any variant's work follows."""

import math
from collections import defaultdict

from halfweave.core.formats import FORMATS, width
from halfweave.core.frozen import Frozen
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

    def work_of(self, variant: Variant, executable: Executable, problem: Problem | None = None) -> Work:
        """With the `problem`, it also tells the bytes of each site."""
        operations: dict[str, float] = defaultdict(float)
        total_bytes = 0.0
        for name, counts in self.kernels.items():
            launches = executable.launches[name]
            total_bytes += launches * counts.image_bytes
            for operand, count in counts.operations:
                operations[_computed_in(operand, variant)] += launches * count
            for position, elements in counts.elements.items():
                total_bytes += launches * elements * executable.signatures[name][position].layout.size
        return Work(
            bytes=round(total_bytes),
            operations={format_: round(count) for format_, count in operations.items() if count},
            bytes_of_sites=self._bytes_of_sites(executable, problem) if problem else {},
        )

    def _bytes_of_sites(self, executable: Executable, problem: Problem) -> dict[str, int]:
        sizes: dict[str, float] = defaultdict(float)
        for name, counts in self.kernels.items():
            for position, elements in counts.elements.items():
                parameter = executable.signatures[name][position]
                for leaf in parameter.layout.leaves:
                    if site := problem.site_at(parameter, leaf.path):
                        sizes[site] += executable.launches[name] * elements * math.prod(leaf.shape) * width(leaf.base)
        return {site: round(size) for site, size in sizes.items()}


def _computed_in(operand: Operand, variant: Variant) -> str:
    """The variant's own arithmetic if all of the operand is in that, and else a format that every device has."""
    arithmetic = FORMATS[variant.arithmetic]
    size = operand.width(variant.formats)
    if size <= arithmetic.size and all(variant.formats[site] == arithmetic.name for site in operand.sites):
        return arithmetic.name
    return next(format_.name for format_ in _COMPUTED_NARROWEST_FIRST if format_.size >= max(size, arithmetic.size))
