"""The extras that a campaign's kernels have, and what a variant's choices among them ask of the weaver."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Mapping
from contextlib import suppress
from functools import cached_property

from halfweave.campaign.plan import Plan
from halfweave.core.errors import InputError
from halfweave.core.variants import Variant
from halfweave.languages.capabilities import Capabilities
from halfweave.languages.opencl.prelude import Prelude
from halfweave.source.sites import told_apart
from halfweave.source.sources import Sources
from halfweave.source.text import Span, Spans
from halfweave.source.tree import MathCall, Program
from halfweave.transforms.checksums.products import Products
from halfweave.transforms.extras import (
    EXACT,
    RELAXED_FLAGS,
    RELAXED_MATH,
    Extra,
    faults_name,
    kernel_of,
    protect_name,
    width_name,
)
from halfweave.transforms.stragglers.controls import Controls
from halfweave.transforms.vectors.merging import Merge, Merger


class Extras:
    def __init__(self, sources: Sources, plan: Plan | None) -> None:
        self._sources = sources
        self._kernels = plan.kernels if plan else sources.kernels.keys()
        self._shared = plan.shared if plan else {}
        buffers = defaultdict(list)
        for name, parameters in plan.parameters.items() if plan else ():
            for parameter in parameters:
                buffers[parameter.declaration].append(name)
        ungrouped = {launch.kernel for launch in plan.launches if launch.local is None} if plan else set()
        self.controls = Controls(sources, self._kernels, buffers, ungrouped)
        self.products = Products(sources, self.controls, plan)

    @cached_property
    def calls(self) -> dict[str, tuple[Program, MathCall]]:
        """Of the built-ins that have cheaper forms."""

        def woven(program: Program) -> Iterable[MathCall]:
            spans = Spans([] if program.doubts else (statement.use.node.span for statement in program.statements))
            return (call for call in program.math_calls if spans.any_holds(call.name))

        return self._named(woven, with_lines=False)

    @cached_property
    def inexact_calls(self) -> dict[str, tuple[Program, MathCall]]:
        return self._named(lambda program: program.inexact_calls, with_lines=True)

    def _named(
        self, calls_of: Callable[[Program], Iterable[MathCall]], *, with_lines: bool
    ) -> dict[str, tuple[Program, MathCall]]:
        namesakes = defaultdict(list)
        for program in self._sources.programs:
            reached = {function.name for function in program.reached_from(program.kernels.keys() & self._kernels)}
            for call in sorted(set(calls_of(program)), key=lambda call: call.name):
                if call.function in reached:
                    namesakes[f"{call.function}.{call.builtin}()"].append((program, call))
        named: dict[str, tuple[Program, MathCall]] = {}
        for name, calls in namesakes.items():
            lines = [program.text.line_at(call.name.start).number for program, call in calls]
            named |= dict(zip(told_apart(name, lines, always=with_lines), calls, strict=True))
        return named

    def listed(self) -> list[Extra]:
        """Only the exact forms have their choice yet.

        With no campaign, no kernel is known to decline vectors until it is woven.
        """
        extras = []
        for program in self._sources.programs:
            merger = Merger(
                program, Prelude(Capabilities(), program.text.expanded, half_type=False), [program.text.whole]
            )
            for name in (name for name in program.kernels if name in self._kernels):
                extra = Extra(name=width_name(name), place=program.text.place(program.kernels[name].body.start))
                try:
                    if name in self._shared:
                        merger.path(name, Merge(2, self._shared[name]))
                except InputError as error:
                    extra = Extra(name=extra.name, place=error.place or "", declined=error.cause)
                extras.append(extra)
        extras += [Extra(name=name, place=one.text.place(call.name.start)) for name, (one, call) in self.calls.items()]
        extras += [
            Extra(name=name, choices=(EXACT,), place=program.text.place(call.name.start))
            for name, (program, call) in self.inexact_calls.items()
        ]
        return [*extras, Extra(name=RELAXED_MATH), *map(self.controls.extra, self.controls.named)]

    def of_products(self, formulas: Mapping[str, str]) -> list[Extra]:
        """`formulas` are an aspect's, by kernel."""
        extras = []
        for kernel in (name for name in self._sources.kernels if name in self._kernels):
            formula = formulas.get(kernel)
            with suppress(InputError):
                formula = formula or self.products.checked(kernel, self.products.guess(kernel) or "")
            if formula:
                place = self._sources.declarations[self._sources.kernels[kernel].result].place
                extras += [
                    Extra(name=name(kernel), place=place, formula=formula) for name in (protect_name, faults_name)
                ]
        return extras

    def is_launched(self, kernel: str) -> bool:
        return kernel in self._kernels

    def merges(self, variant: Variant, program: Program) -> dict[str, Merge]:
        widths = {kernel_of(name): int(width) for name, width in variant.extras("vector").items()}
        return {name: Merge(widths[name], self._shared.get(name, ())) for name in program.kernels if name in widths}

    def cheaper(self, variant: Variant, program: Program) -> dict[Span, str]:
        """The form that the variant gives to calls: a cheaper one, or the exact one."""
        chosen = [(self.calls[name], form) for name, form in variant.extras("call").items() if name in self.calls]
        chosen += [(self.inexact_calls[name], EXACT) for name in variant.extras("exact") if name in self.inexact_calls]
        return {call.name: str(form) for (home, call), form in chosen if home is program}

    @staticmethod
    def flags(variant: Variant) -> tuple[str, ...]:
        return tuple(RELAXED_FLAGS[str(level)] for level in variant.extras("relaxed").values())
