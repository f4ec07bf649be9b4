"""A variant's woven source files, with what a host has to pass to their kernels."""

from dataclasses import dataclass
from functools import cached_property
from typing import TypeVar

from halfweave.campaign.plan import Plan
from halfweave.core.layouts import Layout, Parameter
from halfweave.source.sources import Sources

from .interface import interface_of
from .woven import Woven, unchanged

Note = TypeVar("Note")


@dataclass(frozen=True)
class WovenVariant:
    programs: tuple[Woven, ...]
    is_instrumented: bool = False

    @property
    def emulated(self) -> bool:
        return any(woven.emulated for woven in self.programs)

    @cached_property
    def kernels(self) -> dict[str, tuple[Parameter, ...]]:
        return {name: parameters for woven in self.programs for name, parameters in interface_of(woven).items()}

    @property
    def widths(self) -> dict[str, int]:
        return {name: width for woven in self.programs for name, width in woven.widths.items()}

    @cached_property
    def standalone(self) -> dict[str, bytes]:
        """Files that build by themselves. These are what is measured."""
        return {woven.program.name: woven.standalone() for woven in self.programs} | self.added

    @cached_property
    def drop_in(self) -> dict[str, bytes]:
        """Files that take the place of the author's."""
        return {woven.program.name: woven.source() for woven in self.programs}

    @property
    def added(self) -> dict[str, bytes]:
        """The programs that the original does not have."""
        return {file: text for woven in self.programs for file, text in woven.added_programs.items()}

    def for_runner(self, type_: type[Note]) -> list[Note]:
        """Return the objects of this class that transformations have left for the runner."""
        return [note for woven in self.programs for note in woven.for_runner if isinstance(note, type_)]

    def buffer_layouts(self, plan: Plan) -> dict[str, Layout]:
        by_declaration = {
            parameter.declaration: parameter.layout for parameters in self.kernels.values() for parameter in parameters
        }
        layouts = {}
        for name, input_ in plan.inputs.items():
            layouts[name] = input_.layout if input_.image else by_declaration[plan.parameters[name][0].declaration]
        return layouts


def original_signatures(sources: Sources) -> dict[str, tuple[Parameter, ...]]:
    """Each kernel's parameters, as its author declared them."""
    return WovenVariant(tuple(map(unchanged, sources.programs))).kernels
