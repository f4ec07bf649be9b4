"""What depends on what in a campaign's kernels, through data and through control.

It errs towards more dependence: it does not tell elements, fields or the calls of one helper apart.
"""

from collections import defaultdict
from collections.abc import Callable, Collection, Hashable, Iterable, Iterator, Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Literal, NamedTuple

from halfweave.languages.opencl import builtins

from . import bitsets
from .bitsets import Regions
from .control_flow import Control, Routine, find_controls
from .parse import parse_again
from .sources import Sources
from .terms import ARRAY, OTHER, POINTER, SCALARS, Term, Terms, Variable
from .text import Span

POSITION = "position"  # all that differs among the work-items of a group from the start
_LARGEST_LIMIT = 4096  # a larger mask more likely aligns an index than keeps it in a table
_OWN = ("get_global_id", "get_local_id", "get_global_linear", "get_local_linear", "get_sub_group", "atom", "sub_group_")


@dataclass(eq=False)
class Governors:
    """Stands for several controls. Statements share these, or n early returns would take n * n edges."""

    halves: tuple["Control | Governors", "Control | Governors"]


class Held(NamedTuple):
    """What a pointer points to, what a function returns, or what one of the campaign's buffers holds."""

    by: Variable | Routine | str


class Source(NamedTuple):
    node: Hashable
    is_floating: bool = False  # it has an effect only by way of a floating-point value
    is_bounded: bool = False  # or only by way of a clamp, a small mask, or the like


class Edge(NamedTuple):
    kind: Literal["data", "control", "alias"]
    source: Source
    target: Hashable
    routine: Routine
    span: Span


class Effect(NamedTuple):
    """An access, an integer division or a barrier: what the wrong values, or the wrong company, make undefined."""

    routine: Routine
    term: Term
    sources: tuple[Source, ...] = ()  # of the address or the divisor


class Dependence:
    def __init__(self, sources: Sources, kernels: Collection[str], buffers: Mapping[int, Collection[str]]) -> None:
        """`buffers` are those that the campaign binds to each declaration."""
        self.routines: dict[tuple[int, str], Routine] = {}
        self.controls: dict[Routine, list[Control]] = {}
        self.edges: dict[Hashable, list[Edge]] = defaultdict(list)  # by their source
        self.hazards: list[Effect] = []
        self.barriers: list[Effect] = []
        self._control_at: dict[Term, Control] = {}
        self._regions: dict[Routine, Regions] = {}
        self._governors: dict[Term, list[Control | Governors]] = {}
        self._groups: dict[tuple[Routine, int], Governors] = {}
        self._aliases: dict[Hashable, set[Hashable]] = {}
        for program in sources.programs:
            functions = program.reached_from(program.kernels.keys() & kernels)
            if program.number not in sources.terms:
                sources.terms[program.number] = Terms(parse_again(program, program.text.expanded))
            terms = sources.terms[program.number]
            for one in functions:
                if function := terms.function(one.name):
                    self.routines[program.number, one.name] = routine = Routine(program, terms, function, one.kernel)
                    for index, parameter in zip(one.parameters, function.parameters, strict=False):
                        if one.kernel and parameter.type == POINTER:
                            for name in buffers.get(index) or [f"{one.name}.{parameter.name}"]:
                                self._join([Held(parameter)], [Held(name)], routine, function.body)
        for routine in self.routines.values():
            self.controls[routine] = find_controls(routine)
            self._control_at |= {control.term: control for control in self.controls[routine]}
            self._regions[routine] = Regions(control.region for control in self.controls[routine])
            for term in routine.function.body.walk():
                self._governors[term] = self._as_nodes(routine, self.governing(routine, term.span))
                self._note(routine, term)
        self.first_opaque = next((routine for routine in self.routines.values() if routine.opaque), None)

    def governors(self, routine: Routine, term: Term) -> list[Control | Governors | Routine]:
        """The nodes that stand for all that decides whether it runs."""
        return [routine, *self._governors[term]]

    def governing(self, routine: Routine, span: Span) -> int:
        """A bit for each control that decides whether this runs, by their numbers."""
        return self._regions[routine].holding(span)

    def varying_governors(self, routine: Routine, span: Span) -> int:
        """The same, for those that the work-items of a group may disagree on."""
        return self.governing(routine, span) & self._varying_controls[routine]

    @cached_property
    def _varying_controls(self) -> dict[Routine, int]:
        return {
            routine: sum(1 << control.number for control in controls if control in self.varying)
            for routine, controls in self.controls.items()
        }

    def _as_nodes(self, routine: Routine, governing: int) -> list[Control | Governors]:
        """One node for these controls, unless there are none."""
        if governing.bit_count() < 2:
            return [self.controls[routine][number] for number in bitsets.members(governing)]
        if (routine, governing) not in self._groups:
            # They are split where their numbers' first bit differs, so that similar sets have a half in common.
            first, last = next(bitsets.members(governing)), governing.bit_length() - 1
            step = 1 << (first ^ last).bit_length() - 1
            lower = governing & (1 << last // step * step) - 1
            [before], [after] = self._as_nodes(routine, lower), self._as_nodes(routine, governing ^ lower)
            self._groups[routine, governing] = group = Governors((before, after))
            self._add("control", map(Source, group.halves), [group], routine, routine.function.body)
        return [self._groups[routine, governing]]

    def propagate(self, starts: Mapping[Hashable, int], passing: Callable[[Edge], int]) -> defaultdict[Hashable, int]:
        """`reach` for many starts at once, a bit for each. `passing` gives the bits that follow an edge."""
        arrows = {}
        for node, edges in self.edges.items():
            targets: dict[Hashable, int] = defaultdict(int)
            for edge in edges:
                targets[edge.target] |= passing(edge)
            arrows[node] = [(target, bits) for target, bits in targets.items() if bits]
        return bitsets.propagate(starts, arrows)

    def aliases(self, node: Hashable) -> set[Hashable]:
        """All names of this memory."""
        if node not in self._aliases:
            names = self.reach([node], lambda edge: edge.kind == "alias")
            self._aliases |= dict.fromkeys(names, names)
        return self._aliases[node]

    def reach(self, starts: Iterable[Hashable], follows: Callable[[Edge], bool] = lambda _: True) -> set[Hashable]:
        pending = list(reached := set(starts))
        while pending:
            for edge in self.edges.get(pending.pop(), ()):
                if edge.target not in reached and follows(edge):
                    reached.add(edge.target)
                    pending.append(edge.target)
        return reached

    @cached_property
    def varying(self) -> set[Hashable]:
        """What may differ among the work-items of a group."""
        return self.reach([POSITION])

    @cached_property
    def written(self) -> set[Hashable]:
        """Memory, arrays and structs that something may be stored into, under all their names."""
        edges = (edge for edges in self.edges.values() for edge in edges if edge.kind != "alias")
        targets = {
            edge.target
            for edge in edges
            if isinstance(edge.target, Held)
            or (isinstance(edge.target, Variable) and edge.target.type in (ARRAY, OTHER))
        }
        return self.reach(targets, lambda edge: edge.kind == "alias")

    def only_reads(self, kernel: Routine, position: int) -> bool:
        """Through this pointer among its parameters."""
        return not self.first_opaque and Held(kernel.function.parameters[position]) not in self.written

    def diverges(self, control: Control) -> bool:
        """A loop also does if its work-items leave it by a jump."""
        if control in self.varying or not control.is_loop:
            return control in self.varying
        # The controls inside a loop have the numbers right after its own.
        later = self.varying_governors(control.routine, control.term.span) >> control.number << control.number
        first = next(bitsets.members(later), None)
        return first is not None and control.term.span.holds(self.controls[control.routine][first].term.span)

    def sources(self, routine: Routine, term: Term) -> Iterator[Source]:
        """Of its value."""
        pending = [(term, False, False)]
        while pending:
            term, is_floating, is_bounded = pending.pop()
            is_floating, is_bounded = is_floating or term.is_floating, is_bounded or _is_limited(routine, term)
            for source in self._own_sources(routine, term):
                yield Source(source.node, source.is_floating or is_floating, source.is_bounded or is_bounded)
            if self._is_made_of_parts(routine, term):
                is_clamp = (term.kind, term.name) == ("call", "clamp")
                for position, part in reversed(list(enumerate(term.parts))):
                    pending.append((part, is_floating, is_bounded or (is_clamp and position == 0)))

    def _is_made_of_parts(self, routine: Routine, term: Term) -> bool:
        is_address = (term.kind, term.name) == ("unary", "&")
        return not (term.variable or is_address or term.is_access or self._callee(routine, term))

    def _own_sources(self, routine: Routine, term: Term) -> Iterator[Source]:
        """Apart from the values of the parts that it is made of."""
        if term.variable:
            if term.variable.type != ARRAY:
                yield Source(term.variable)
        elif (term.kind, term.name) == ("unary", "&"):
            yield from self.address(routine, term.parts[0])
        elif term.is_access:
            yield from self.address(routine, term)
            if term.type != ARRAY:
                yield from map(Source, self._cells(routine, term))
        elif callee := self._callee(routine, term):
            yield Source(Held(callee))
        elif term.kind == "call":
            for part in filter(_points, term.parts):
                yield from map(Source, self._cells(routine, part))
            if term.name.startswith(_OWN):
                yield Source(POSITION)

    def _condition_sources(self, routine: Routine, condition: Term) -> Iterator[Source]:
        """In `a && b && c`, the decision after `a` stands for all that `a` depends on."""
        term = condition.bare
        if term.name in ("&&", "||") and not term.is_floating:
            yield Source(self._control_at[term])
            term = term.parts[1]
        yield from self.sources(routine, term)

    def address(self, routine: Routine, place: Term) -> Iterator[Source]:
        if place.kind == "call" and place.name.startswith(("vload", "vstore")):
            yield from (source for part in place.parts[-2:] for source in self.sources(routine, part))
            return
        for part in place.parts:
            is_inner = place.kind == "parentheses" or not (part.type in SCALARS or part.type == POINTER)
            yield from self.address(routine, part) if is_inner else self.sources(routine, part)
        if not (place.is_access or place.variable or place.kind == "parentheses"):
            yield from self.sources(routine, place)  # a component of a value that is in no variable

    def stores_into(self, memory: Collection[Hashable], only: Routine | None = None) -> Iterator[tuple[Routine, Term]]:
        """The targets of assignments, and the pointers that `vstore` is given."""
        for routine in [only] if only else self.routines.values():
            for term in routine.function.body.walk():
                if term.kind == "assignment" or (term.kind == "call" and term.name.startswith("vstore")):
                    target = term.parts[0].bare if term.kind == "assignment" else term
                    written = self._cells(routine, target if target.is_access else term.parts[-1])
                    if not target.variable and any(cell in memory for cell in written):
                        yield routine, target

    def _cells(self, routine: Routine, term: Term) -> Iterator[Hashable]:
        """What a place is a part of, or what a pointer points into."""
        if term.variable:
            yield Held(term.variable) if term.variable.type == POINTER else term.variable
        elif callee := self._callee(routine, term):
            yield Held(callee)
        else:
            for part in term.parts:
                if part.type not in SCALARS or len(term.parts) == 1:
                    yield from self._cells(routine, part)

    def _callee(self, routine: Routine, term: Term) -> Routine | None:
        return self.routines.get((routine.program.number, term.name)) if term.kind == "call" else None

    def _note(self, routine: Routine, term: Term) -> None:
        parts = term.parts
        if control := self._control_at.get(term):
            self._add(
                "data", self._condition_sources(routine, control.condition), [control], routine, control.condition
            )
        if term.kind == "declaration" and term.variable and parts:
            self._store(routine, term, [term.variable], parts)
            self._alias(routine, Held(term.variable) if term.variable.type == POINTER else term.variable, parts[0])
        elif term.kind == "assignment":
            target = parts[0].bare
            self._store(
                routine, term, [target.variable] if target.variable else self._cells(routine, target), parts[1:]
            )
            for written in [] if target.variable else self._cells(routine, target):
                self._add("data", self.address(routine, target), [written], routine, term)
            for cell in self._cells(routine, target) if parts[1:] else ():
                self._alias(routine, cell, parts[1])
        elif term.kind == "return" and parts:
            self._store(routine, term, [Held(routine)], parts)
            self._alias(routine, Held(routine), parts[0])
        elif callee := self._callee(routine, term):
            self._add("control", map(Source, self.governors(routine, term)), [callee], routine, term)
            for parameter, argument in zip(callee.function.parameters, parts, strict=False):
                self._add("data", self.sources(routine, argument), [parameter], routine, argument)
                self._alias(routine, Held(parameter), argument)
        elif term.kind == "call":
            self._note_builtin(routine, term)
        if term.is_access and term.type != ARRAY and (address := tuple(self.address(routine, term))):
            self.hazards.append(Effect(routine, term, address))
        elif term.name in ("/", "%", "/=", "%=") and not any(part.is_floating for part in parts):
            self.hazards.append(
                Effect(routine, term, tuple(one._replace(is_bounded=False) for one in self.sources(routine, parts[1])))
            )

    def _note_builtin(self, routine: Routine, call: Term) -> None:
        name, parts = call.name, call.parts
        if name.startswith(builtins.COLLECTIVE):
            self.barriers.append(Effect(routine, call))
        pointers = list(filter(_points, parts))
        if name.startswith(("vload", "vstore")):
            address = parts[-2:]
        else:
            address = parts[1:2] if name.startswith("write_image") else parts[1:] if "read_image" in name else pointers
        if address and name != "printf":
            self.hazards.append(
                Effect(routine, call, tuple(one for part in address for one in self.sources(routine, part)))
            )
        if not name.startswith(("vload", "prefetch", "printf")):
            self._store(routine, call, (cell for part in pointers for cell in self._cells(routine, part)), [call])

    def _store(self, routine: Routine, term: Term, targets: Iterable[Hashable], values: list[Term]) -> None:
        for target in targets:
            self._add(
                "data", (one for value in values for one in self.sources(routine, value)), [target], routine, term
            )
            governors: Iterable[Hashable] = self.governors(routine, term)
            if isinstance(target, Variable):
                # Those that do not get to a variable's declaration never see its value.
                declaring = self.governing(routine, Span(target.offset, target.offset + 1))
                governors = self._as_nodes(routine, self.governing(routine, term.span) & ~declaring)
            self._add("control", map(Source, governors), [target], routine, term)

    def _alias(self, routine: Routine, cell: Hashable, value: Term) -> None:
        for pointer in filter(_points, value.parts if value.kind == "list" else [value]):
            self._join([cell], list(self._cells(routine, pointer)), routine, value)

    def _join(self, cells: list[Hashable], others: list[Hashable], routine: Routine, term: Term) -> None:
        self._add("alias", map(Source, cells), others, routine, term)
        self._add("alias", map(Source, others), cells, routine, term)

    def _add(
        self,
        kind: Literal["data", "control", "alias"],
        sources: Iterable[Source],
        targets: list[Hashable],
        routine: Routine,
        term: Term,
    ) -> None:
        for source in set(sources):
            self.edges[source.node] += [Edge(kind, source, target, routine, term.span) for target in targets]


def declares(span: Span, variable: Variable) -> bool:
    return span.start <= variable.offset < span.end


def _is_limited(routine: Routine, term: Term) -> bool:
    """Whether it lies between 0 and a literal, whatever its operand is."""
    if term.name not in ("&", "%", "min") or len(term.parts) != 2:
        return False
    for own, limit in (term.parts, term.parts[::-1])[: 1 if term.name == "%" else 2]:
        is_natural = own.plain.variable in routine.never_negative or own.plain.type.startswith("u")
        if (most := routine.literal(limit)) is not None and most <= _LARGEST_LIMIT and (term.name == "&" or is_natural):
            return True
    return False


def _points(term: Term) -> bool:
    return term.type in (POINTER, ARRAY)
