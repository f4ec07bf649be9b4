"""Instrument a woven program: its functions' parameters, their first statements, and their loops.

A kernel takes three arguments before its own: the report, a table, and the launch's number. For each of the
kernel's own parameters, the table has the size in bytes.
"""

import re
from collections import defaultdict
from collections.abc import Collection, Iterator
from dataclasses import replace
from typing import NamedTuple

from halfweave.core.garbage import collector_paused
from halfweave.core.graphs import reachable
from halfweave.languages.opencl import builtins as opencl
from halfweave.source.libclang import Cursor, Kind, walk
from halfweave.source.text import Span
from halfweave.transforms.weaving import Woven

from . import syntax
from .checks import NO_BOUNDS, PREFIX_MARK, Checks, code, marked
from .expressions import Expressions
from .prelude import prelude
from .report import ArrayName, Legend
from .source import Edit, Source

_LOOPS = (Kind.FOR_STMT, Kind.WHILE_STMT, Kind.DO_STMT)
_KERNEL_PARAMETERS = "__global uint *$report, __global const ulong *$table, uint $launch"
# Intel's vectoriser can get the distance between two private addresses wrong. This hint turns it off.
_NO_IMPLICIT_VECTORS = " __attribute__((vec_type_hint(float4))) "
_START_MARK = re.compile(marked(r"$start_of_[^$]+$"))
_KERNEL_START = """\
$State $state; __private $State *$s = &$state;
$s->$report = $report; $s->$launch = $launch; $s->$strays = $s->$gave_up = $s->$stored = 0;
$s->$returned = {};"""


class Instrumented(NamedTuple):
    woven: Woven
    legend: Legend
    has_private_arrays: bool


@collector_paused()
def instrument(woven: Woven, kernels: Collection[str], *, detailed: bool) -> Instrumented:
    """Only what these kernels run is kept. Without details, they report no more than that they strayed."""
    program = _Program(woven, kernels, detailed=detailed)
    text = program.text().replace(PREFIX_MARK, f"{woven.prefix}bounds_")
    return Instrumented(replace(woven, prelude="", rope=[text]), program.legend, program.has_private_arrays)


class _Program:
    def __init__(self, woven: Woven, kernels: Collection[str], *, detailed: bool) -> None:
        self.legend = Legend()
        self._source = source = Source(woven)
        self._detailed = detailed
        self._kernel_names = woven.program.kernels.keys()
        self._own_names = {function.name for function in woven.program.functions}
        definitions = [function for function in source.functions if function.is_definition()]
        self._calls = {function: _called_by(function) for function in definitions}
        self._launched = {function for function in definitions if function.spelling in kernels}
        reached = reachable(self._launched, self._calls)
        # What weaving added to convert numbers has nothing to check.
        self._callees = {
            callee: code("$called_{}", callee.spelling) if callee.spelling in self._kernel_names else callee.spelling
            for function in reached
            for callee in self._calls[function]
            if source.is_authors(callee.location.offset) or any(map(syntax.points, callee.get_arguments()))
        }
        callers = defaultdict(list)
        for function, callees in self._calls.items():
            for callee in callees:
                callers[callee].append(function)
        self._collective = reachable(filter(_has_collective_call, definitions), callers)
        self._variables = [cursor for cursor in source.declarations if cursor.kind == Kind.VAR_DECL]
        self._stores_pointers = self.has_private_arrays = False
        self._starts: dict[str, str] = {}  # a mark in each kernel, and the statements that may take its place

    def text(self) -> str:
        source = self._source
        edits = [edit for function in source.functions for edit in self._function(function)]
        if self._detailed and self.has_private_arrays:
            names = (kernel.location.offset for kernel in self._launched)
            edits += [(Span(name, name), _NO_IMPLICIT_VECTORS) for name in names]
        body = source.edited(Span(0, len(source.text)), edits)
        body = _START_MARK.sub(lambda mark: self._starts[mark[0]] if self._stores_pointers else "", body)
        arrays = len(self.legend.arrays)
        head = prelude(arrays, detailed=self._detailed, stores_pointers=self._stores_pointers)
        return marked(head) + body

    def _function(self, function: Cursor) -> Iterator[Edit]:
        """For a definition or a prototype."""
        source, definition = self._source, function.get_definition()
        is_launched, is_called = definition in self._launched, definition in self._callees
        body = list(function.get_children())[-1] if function.is_definition() else None
        if source.is_in_macro(source.span(function)):
            if is_launched or is_called:
                cause = f"the macro that makes '{function.spelling}' cannot be expanded in place"
                raise source.refusal(function.location.offset, cause)
            return
        is_kernel = function.spelling in self._kernel_names
        if is_launched or (is_called and not is_kernel):
            yield self._parameters(function, as_kernel=is_kernel)
            if body is not None:
                yield source.span(body), self._body(function, body, as_kernel=is_kernel)
        elif body is not None and function.spelling in self._own_names:
            yield source.span(body), ";"
        if is_kernel and is_called:  # its callers get a copy that is a plain function
            end, (_, parameters) = source.span(function).end, self._parameters(function, as_kernel=False)
            rest = "" if body is None else self._body(function, body, as_kernel=False)
            yield Span(end, end), f"; void {self._callees[definition]}{parameters} {rest}"

    def _parameters(self, function: Cursor, *, as_kernel: bool) -> Edit:
        source, tokens = self._source, self._source.tokens
        opening = tokens.find(("(",), function.location.offset)
        assert opening is not None
        closing = tokens.find((")",), opening.span.end)
        assert closing is not None
        texts = [code(_KERNEL_PARAMETERS if as_kernel else "__private $State *$s")]
        if not source.is_authors(function.location.offset):
            texts.append(code("uint $line"))
        start = opening.span.end
        for position, parameter in enumerate(function.get_arguments()):
            # Commas in code that the preprocessor dropped are blanked, but are still among the tokens.
            after = max(source.span(parameter).end, start)
            while (end := tokens.find((",", ")"), after)) and source.text[end.span.start] != end.text:
                after = end.span.end
            assert end is not None
            texts.append(source.edited(Span(start, end.span.start)))
            start = end.span.end
            if syntax.has_bounds(parameter) and not as_kernel:
                texts.append(code("$Bounds $given{}", position))
        return Span(opening.span.start, closing.span.end), f"({', '.join(texts)})"

    def _body(self, function: Cursor, body: Cursor, *, as_kernel: bool) -> str:
        source, span = self._source, self._source.span(body)
        checks = Checks(source, self.legend, detailed=self._detailed)
        expressions = Expressions(checks, function, self._callees)
        text = self._with_loop_exits(body, expressions)
        start, arguments = [code(_KERNEL_START, NO_BOUNDS)] if as_kernel else [], []
        for position, parameter in enumerate(function.get_arguments()):
            if syntax.has_bounds(parameter):
                bounds = self._argument_bounds(parameter, position) if as_kernel else code("$given{}", position)
                if variable := expressions.bounds_of.get(parameter):
                    start.append(f"{variable} = {bounds};")
                else:
                    start.append(checks.store(parameter.spelling, bounds))
                if syntax.points(parameter):
                    arguments.append(code("$store($s, $address({}), {});", parameter.spelling, bounds))
        if as_kernel:
            # Another work-item, or an initialiser at program scope, may have put a pointer to these into memory.
            mark = code("$start_of_{}$", function.spelling)
            self._starts[mark] = " ".join([*arguments, *self._program_scope(function, expressions)])
            start.append(mark)
        self._stores_pointers |= checks.stores_pointers
        self.has_private_arrays |= checks.has_private_arrays
        declarations = [code("$Bounds {} = {};", variable, NO_BOUNDS) for variable in checks.variables]
        # Some pragmas have to come first in their block.
        code_tokens = (token for token in source.tokens.within(span.start + 1, span.end))
        first = next(token.span.start for token in code_tokens if source.text[token.span.start] != " ") - span.start
        return f"{text[:first]}{' '.join([*declarations, *start])}\n{text[first:]}"

    def _argument_bounds(self, parameter: Cursor, position: int) -> str:
        if syntax.image_kind(parameter):
            numbers = [self.legend.array(ArrayName(parameter.spelling, position, axis)) for axis in "xyz"]
            return code("$bounds(0, 0, {}, 1)", numbers[0])
        array = self.legend.array(ArrayName(parameter.spelling, position))
        element = syntax.size_of(syntax.element_of(syntax.pointee(parameter)))
        template = "$bounds($address({}), $table[{}], {}, {})"
        return code(template, parameter.spelling, position, array, element)

    def _program_scope(self, kernel: Cursor, expressions: Expressions) -> Iterator[str]:
        hidden = {parameter.spelling for parameter in kernel.get_arguments()}
        for variable in self._variables:
            is_visible = variable.location.offset < kernel.location.offset and variable.spelling not in hidden
            if is_visible and syntax.is_data(syntax.type_of(variable)):
                yield code("$store($s, $address(&{}), {});", variable.spelling, expressions.variable_bounds(variable))

    def _with_loop_exits(self, body: Cursor, expressions: Expressions) -> str:
        """A loop that waits for a value may never get it from a stray read, so a work-item can give up on it."""
        edits = list(expressions.edits(body))
        for loop in walk(body):
            if loop.kind in _LOOPS and (self._detailed or not self._counts(loop)) and not self._is_collective(loop):
                start = self._source.span(list(loop.get_children())[0 if loop.kind == Kind.DO_STMT else -1]).start
                edits.append((Span(start, start), code(" if ($s->$gave_up) break; else ")))
        return self._source.edited(self._source.span(body), edits)

    def _counts(self, loop: Cursor) -> bool:
        """Whether it steps a counter towards a bound, so that it ends whatever it reads."""
        clauses = list(loop.get_children())[:-1]
        if loop.kind != Kind.FOR_STMT or len(clauses) < 2:
            return False
        condition, step = map(self._source.operator, clauses[-2:])
        return condition in ("<", "<=", ">", ">=") and step in ("++", "--")

    def _is_collective(self, loop: Cursor) -> bool:
        """No work-item may leave a loop with a barrier alone."""
        return _has_collective_call(loop) or not self._collective.isdisjoint(_called_by(loop))


def _has_collective_call(scope: Cursor) -> bool:
    calls = (cursor for cursor in walk(scope) if cursor.kind == Kind.CALL_EXPR)
    return any(call.spelling.startswith(opencl.COLLECTIVE) for call in calls)


def _called_by(scope: Cursor) -> set[Cursor]:
    calls = (cursor for cursor in walk(scope) if cursor.kind == Kind.CALL_EXPR)
    return {
        definition for call in calls if (definition := syntax.definition_of(call)) is not None and _has_body(definition)
    }


def _has_body(function: Cursor) -> bool:
    return any(child.kind == Kind.COMPOUND_STMT for child in function.get_children())
