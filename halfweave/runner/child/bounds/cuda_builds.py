"""Build CUDA variants with bounds checks in their PTX."""

import re
from collections.abc import Hashable, Iterator, Mapping
from typing import NamedTuple

from cachetools import LRUCache

from halfweave.backends.context import Context, Kernel, Program, Variables
from halfweave.backends.ptx.bounds import with_checks
from halfweave.backends.ptx.module import parse_module
from halfweave.backends.ptx.printing import with_kernels
from halfweave.backends.ptx.syntax import Unsupported
from halfweave.runner.child.execution.builds import Builds
from halfweave.transforms.bounds.access import CannotCheck
from halfweave.transforms.bounds.report import Legend
from halfweave.transforms.woven import Woven
from halfweave.transforms.woven_variant import WovenVariant

from .cuda_names import CudaNames, authors_lines

_KEPT_BUILDS = 16
_LINE_DIRECTIVE = re.compile(rb"^[ \t]*#[ \t]*(line[ \t]+)?\d+[^\r\n]*", re.MULTILINE)


class _CheckedBuild(NamedTuple):
    program: Program
    variables: Variables | None
    legends: dict[str, Legend]  # by kernel


class CheckedCudaBuilds(Builds):
    """It gives an `Executable` the checked form of each kernel that it asks for."""

    def __init__(self, context: Context, *, detailed: bool) -> None:
        super().__init__(context)
        self._detailed = detailed
        self._checked: LRUCache[Hashable, _CheckedBuild] = LRUCache(_KEPT_BUILDS)

    def legends(self, variant: WovenVariant, names: set[str]) -> dict[str, Legend]:
        return {name: legend for _, build in self._of(variant, names) for name, legend in build.legends.items()}

    def kernels(self, variant: WovenVariant, names: set[str]) -> dict[str, Kernel]:
        return {
            name: build.program.kernel(woven.program.entry_points[name])
            for woven, build in self._of(variant, names)
            for name in build.legends
        }

    def variables(self, variant: WovenVariant, names: set[str]) -> list[Variables]:
        return [build.variables for _, build in self._of(variant, names) if build.variables]

    def _of(self, variant: WovenVariant, names: set[str]) -> Iterator[tuple[Woven, _CheckedBuild]]:
        for woven in variant.programs:
            if own := frozenset(names & woven.program.kernels.keys()):
                key = (variant.standalone[woven.program.name], woven.build_words, woven.symbols, own)
                if key not in self._checked:
                    self._checked[key] = self._build(variant, woven, own)
                yield woven, self._checked[key]

    def _build(self, variant: WovenVariant, woven: Woven, kernels: frozenset[str]) -> _CheckedBuild:
        legends, lines = {}, authors_lines(woven)

        def add_checks(ptx: str, lowered: Mapping[str, str]) -> str:
            module, texts = parse_module(ptx), {}
            for name in sorted(kernels):
                function = module.functions[lowered[woven.program.entry_points[name]]]
                names = CudaNames(woven.program, name, variant.kernels[name], module.files, lines)
                texts[function.name], legends[name] = with_checks(module, function, names, detailed=self._detailed)
            return with_kernels(module, texts)

        # The compiler has to count the lines as they are.
        source = _LINE_DIRECTIVE.sub(b"", variant.standalone[woven.program.name])
        try:
            program = self._context.compile_edited(source, woven.build_words, woven.symbols, add_checks)
        except Unsupported as cause:
            raise CannotCheck(f"the checks cannot follow {cause}") from None
        return _CheckedBuild(program, program.save_variables(), legends)
