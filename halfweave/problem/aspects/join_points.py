"""The parts of a kernel that an aspect can select, and their attributes."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from typing import Any

from halfweave.core.formats import FORMATS
from halfweave.source.dependence.control_flow import Control
from halfweave.source.program import Declaration, FunctionSummary, MathCall, Program, Role
from halfweave.source.sites import Sites
from halfweave.source.text import NestedSpans, Span, Spans
from halfweave.transforms.fast_math.calls import calls_with_cheaper_forms
from halfweave.transforms.kernels import ParsedKernels
from halfweave.transforms.stragglers.controls import Controls

from .accumulators import accumulators

DECLARATIONS = ("vardecl", "param", "field", "return", "literals")
_IN_FUNCTION = ("loop", "if", "call", "vardecl", "param", "return", "literals")
# What a chain may go on to from each kind. It may skip levels.
INSIDE = {
    "program": ("program", "file", "function", "struct", "field", *_IN_FUNCTION),
    "file": ("function", "struct", "field", *_IN_FUNCTION),
    "function": ("body", *_IN_FUNCTION),
    "body": ("loop", "if", "call", "vardecl"),
    "loop": ("body", "loop", "if", "call", "vardecl"),
    "call": (),
    "if": (),
    "struct": ("field",),
    **dict.fromkeys(DECLARATIONS, ()),
}
_KINDS = {
    Role.VARIABLE: "vardecl",
    Role.PARAMETER: "param",
    Role.FIELD: "field",
    Role.RETURN: "return",
    Role.LITERALS: "literals",
}


@dataclass(frozen=True)
class TypeName:
    """A declaration's type. It compares as its text, such as "float4*", and has attributes too."""

    text: str
    attributes: Mapping[str, Any]


@dataclass(eq=False)
class JoinPoint:
    kind: str
    attributes: dict[str, Any]
    parent: "JoinPoint | None" = None
    declaration: int | None = None
    parameter: str | None = None  # the name of a call's form, a loop's cut or a branch's herding
    children: list["JoinPoint"] = field(default_factory=list)

    def __post_init__(self) -> None:
        if self.parent:
            self.parent.children.append(self)

    @property
    def name(self) -> str:
        return str(self.attributes["name"])

    def descendants(self) -> Iterator["JoinPoint"]:
        pending = self.children[::-1]
        while pending:
            point = pending.pop()
            yield point
            pending += reversed(point.children)

    def nearest_ancestors(self) -> dict[str, "JoinPoint"]:
        """The nearest join point of each kind around this one, by kind."""
        ancestors = []
        point = self.parent
        while point:
            ancestors.append(point)
            point = point.parent
        return {ancestor.kind: ancestor for ancestor in reversed(ancestors)}

    def select(self, kind: str) -> list["JoinPoint"]:
        # A loop stands for its own body.
        if kind == "program" or (kind == "body" and self.kind == "loop"):
            return [self]
        kinds = ("vardecl", "param") if kind == "vardecl" else (kind,)
        return [point for point in self.descendants() if point.kind in kinds]


def join_points(kernels: ParsedKernels) -> JoinPoint:
    """The root of the tree of all join points."""
    sources = kernels.sources
    root = JoinPoint("program", {"name": sources.programs[0].name})
    files = {name: JoinPoint("file", {"name": name}, root) for name in sources.files}
    for program in sources.programs:
        builder = _JoinPointBuilder(program, kernels.sites, files)
        builder.add_all()
        for name, (home, call) in kernels.analysis(calls_with_cheaper_forms).items():
            if home is program:
                builder.add_call(name, call)
        for name, control in kernels.analysis(Controls).named.items():
            if control.routine.program is program:
                builder.add_control(name, control)
    return root


class _JoinPointBuilder:
    """Adds the join points of one program under those of its files."""

    def __init__(self, program: Program, sites: Sites, files: dict[str, JoinPoint]) -> None:
        self._program = program
        self._sites = sites
        self._files = files
        self._accumulators = accumulators(program)
        self._functions: dict[str | None, JoinPoint] = {}
        self._bodies: dict[str | None, JoinPoint] = {}
        self._loop_kinds = {loop.span: loop.kind for loop in program.loops}
        self._loop_spans = Spans(self._loop_kinds)
        self._loop_nests = NestedSpans(self._loop_kinds)
        self._loops: dict[Span, JoinPoint] = {}
        self._outer_spans: dict[Span, Span | None] = {}

    def add_all(self) -> None:
        program = self._program
        for function in program.functions:
            self._add_function(function)
        structs: dict[int, JoinPoint] = {}
        for record in program.records:
            first = program.declarations[record.fields[0]] if record.fields else None
            if first and first.source == program.number:
                struct = JoinPoint("struct", {"name": record.name}, self._file_at(first.offset))
                structs |= dict.fromkeys(record.fields, struct)
        for index, declaration in enumerate(program.declarations):
            if declaration.source == program.number and declaration.listed and declaration.role in _KINDS:
                parent = structs.get(index) or self._parent_of(declaration)
                JoinPoint(_KINDS[declaration.role], self._attributes(index), parent, index)

    def add_call(self, name: str, call: MathCall) -> None:
        attributes = {"name": call.builtin, "line": self._program.text.line_at(call.name.start).number}
        JoinPoint("call", attributes, self._loop_at(call.name.start) or self._bodies[call.function], parameter=name)

    def add_control(self, name: str, control: Control) -> None:
        loop = self._loop_at(control.term.span.start)
        if control.is_loop and loop:
            loop.parameter = name
        else:
            attributes = {
                "name": "if",
                "line": control.routine.line(control.term),
                "hasElse": len(control.term.parts) == 3,
            }
            JoinPoint("if", attributes, loop or self._bodies[control.routine.function.name], parameter=name)

    def _file_at(self, offset: int) -> JoinPoint:
        return self._files[self._program.text.line_at(offset).file]

    def _add_function(self, function: FunctionSummary) -> None:
        program = self._program
        start = program.declarations[function.result].offset
        attributes = {
            "name": function.name,
            "line": program.text.line_at(start).number,
            "isKernel": function.kernel,
        }
        point = self._functions[function.name] = JoinPoint("function", attributes, self._file_at(start))
        self._bodies[function.name] = JoinPoint("body", {"name": function.name}, point)
        for span in self._loop_spans.within(function.body):
            self._add_loop(span, self._bodies[function.name])

    def _add_loop(self, span: Span, body: JoinPoint) -> None:
        outer_span = self._span_around(span)
        self._outer_spans[span] = outer_span
        outer = self._loops[outer_span] if outer_span else None
        attributes = {
            **dict.fromkeys(("name", "type", "kind"), self._loop_kinds[span]),
            "line": self._program.text.line_at(span.start).number,
            "nestedLevel": outer.attributes["nestedLevel"] + 1 if outer else 0,
            "isOutermost": outer is None,
            "isInnermost": True,
        }
        if outer:
            outer.attributes["isInnermost"] = False
        self._loops[span] = JoinPoint("loop", attributes, outer or body)

    def _span_around(self, span: Span) -> Span | None:
        around = self._loop_nests.innermost(span.start - 1)
        # In `for (...) {}for (...)`, the character before the second loop is in the first, which is not around it.
        while around and around.end <= span.start:
            around = self._outer_spans[around]
        return around

    def _loop_at(self, offset: int) -> JoinPoint | None:
        span = self._loop_nests.innermost(offset)
        return self._loops.get(span) if span else None

    def _parent_of(self, declaration: Declaration) -> JoinPoint:
        if declaration.role is Role.VARIABLE:
            parent = self._loop_at(declaration.offset) or self._bodies.get(declaration.owner)
        else:
            parent = self._functions.get(declaration.owner)
        return parent or self._file_at(declaration.offset)

    def _attributes(self, index: int) -> dict[str, Any]:
        declaration = self._program.declarations[index]
        type_, site = declaration.type, self._sites.site_of.get(index)
        element = type_.element if type_.record is None else self._program.records[type_.record].name
        of_type = {
            "isPointer": type_.depth > 0 and not declaration.array,
            "isArray": declaration.array,
            "isVector": type_.lanes > 1,
            "isFloating": type_.base in FORMATS,
            "isConst": declaration.const,
            "format": type_.base,
            "lanes": type_.lanes,
        }
        text = element + ("[]" if declaration.array else "*") * type_.depth
        return {
            "name": declaration.name,
            "line": declaration.line.number,
            "type": TypeName(text, {**of_type, "name": text, "code": text}),
            **of_type,
            "addressSpace": declaration.space,
            "isParam": declaration.role is Role.PARAMETER,
            "isBuffer": bool(site and site.buffers),
            "isAccumulator": index in self._accumulators,
            "isPinned": bool(site and site.pinned),
            "site": site.name if site else "",
        }
