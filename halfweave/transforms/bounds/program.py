"""Instrument a woven program: its functions' parameters, their first statements, and their loops.

A kernel takes three arguments before its own: the report, a table, and the launch's number. For each of the
kernel's own parameters, the table has the size in bytes.
"""

import re
from collections.abc import Collection, Iterator
from dataclasses import replace
from typing import NamedTuple

from halfweave.core.garbage import collector_paused
from halfweave.languages.bounds import PREFIX_MARK, BoundsText, code, marked, size_of
from halfweave.source.text import Span
from halfweave.source.tree import LOOPS, Function, Term, Variable
from halfweave.transforms.woven import Woven

from . import report
from .access import CannotCheck
from .calls import CallGraph
from .checks import NO_BOUNDS, StrayReports, Tracking
from .expressions import CheckedExpressions, Surroundings
from .report import ArrayName, Legend
from .source import Edit, WovenSource
from .syntax import has_bounds

_START_MARK = re.compile(marked(r"$start_of_[^$]+$"))
_KERNEL_START = """\
{}
$s->$report = $report; $s->$launch = $launch; $s->$strays = $s->$gave_up = $s->$stored = 0;
$s->$returned = {};"""


class Instrumented(NamedTuple):
    woven: Woven
    legend: Legend
    has_private_arrays: bool


@collector_paused()
def instrument(woven: Woven, kernels: Collection[str], *, detailed: bool) -> Instrumented:
    """Only what these kernels run is kept. Without details, they report no more than that they strayed."""
    if woven.language.bounds_text is None:
        raise CannotCheck(f"{woven.program.frontend.name} has no checks in its source")
    program = _CheckedProgram(woven, woven.language.bounds_text, kernels, detailed=detailed)
    text = program.text().replace(PREFIX_MARK, f"{woven.prefix}bounds_")
    return Instrumented(replace(woven, prelude="", rope=[text]), program.legend, program.has_private_arrays)


class _CheckedProgram:
    def __init__(self, woven: Woven, language: BoundsText, kernels: Collection[str], *, detailed: bool) -> None:
        self.legend = Legend()
        self.has_private_arrays = False
        self._source = WovenSource(woven)
        self._language = language
        self._detailed = detailed
        self._kernel_names = woven.program.kernels.keys()
        self._own_names = woven.program.functions_named.keys()
        self._calls = CallGraph(self._source, kernels)
        self._callees = {callee: self._name(callee) for callee in self._calls.called if self._needs_checks(callee)}
        reports = StrayReports(self._source, self.legend, detailed=detailed)
        self._surroundings = Surroundings(self._source, language, reports, self._callees)
        self._variables = [declared for declared in self._source.tree.declarations if isinstance(declared, Variable)]
        self._stores_pointers = False
        self._starts: dict[str, str] = {}  # a mark in each kernel, and the statements that may take its place

    def _needs_checks(self, callee: Function) -> bool:
        """What weaving added to convert numbers has nothing to check."""
        takes_pointer = any(parameter.ctype.points for parameter in callee.parameters)
        return takes_pointer or self._source.is_authors(callee.offset)

    def _name(self, callee: Function) -> str:
        """The callers of a kernel get a copy of it that is a plain function."""
        return code("$called_{}", callee.name) if callee.name in self._kernel_names else callee.name

    def text(self) -> str:
        source = self._source
        edits = [edit for function in source.tree.functions for edit in self._function(function)]
        if self._detailed and self.has_private_arrays:
            attribute = f" {self._language.exact_addresses} "
            edits += [(Span(kernel.offset, kernel.offset), attribute) for kernel in self._calls.launched]
        body = source.edited(Span(0, len(source.text)), edits)
        body = _START_MARK.sub(lambda mark: self._starts[mark[0]] if self._stores_pointers else "", body)
        constants = report.constants(self.legend)
        prelude = self._language.prelude(constants, detailed=self._detailed, stores_pointers=self._stores_pointers)
        return marked(prelude) + body

    def _function(self, function: Function) -> Iterator[Edit]:
        """Yield the edits for a definition or a prototype."""
        source, definition = self._source, function.definition
        is_launched, is_called = definition in self._calls.launched, definition in self._callees
        if source.is_in_macro(function.span):
            if is_launched or is_called:
                cause = f"the macro that makes '{function.name}' cannot be expanded in place"
                raise source.refusal(function.offset, cause)
            return
        is_kernel = function.name in self._kernel_names
        if is_launched or (is_called and not is_kernel):
            yield self._parameters(function, as_kernel=is_kernel)
            if function.is_definition:
                yield function.body.span, self._body(function, as_kernel=is_kernel)
        elif function.is_definition and function.name in self._own_names:
            yield function.body.span, ";"
        if is_kernel and is_called:
            _, parameters = self._parameters(function, as_kernel=False)
            body = self._body(function, as_kernel=False) if function.is_definition else ""
            yield Span(function.span.end, function.span.end), f"; void {self._name(function)}{parameters} {body}"

    def _parameters(self, function: Function, *, as_kernel: bool) -> Edit:
        source, tokens = self._source, self._source.tokens
        opening = tokens.find(("(",), function.offset)
        assert opening is not None
        closing = tokens.find((")",), opening.span.end)
        assert closing is not None
        texts = [marked(self._language.kernel_parameters if as_kernel else self._language.state_parameter)]
        if not source.is_authors(function.offset):
            texts.append(marked(self._language.line_parameter))
        start = opening.span.end
        for position, parameter in enumerate(function.parameters):
            separator = self._separator_after(max(tokens.closed(parameter.span).end, start))
            texts.append(source.edited(Span(start, separator.start)))
            start = separator.end
            if has_bounds(parameter.ctype) and not as_kernel:
                texts.append(code("$Bounds $given{}", position))
        return Span(opening.span.start, closing.span.end), f"({', '.join(texts)})"

    def _separator_after(self, offset: int) -> Span:
        """Commas in code that the preprocessor dropped are blanked, but are still among the tokens."""
        while True:
            token = self._source.tokens.find((",", ")"), offset)
            assert token is not None
            if self._source.text[token.span.start] == token.text:
                return token.span
            offset = token.span.end

    def _body(self, function: Function, *, as_kernel: bool) -> str:
        tracking, lent = Tracking(self.legend), self._calls.effects.of(function).lent
        expressions = CheckedExpressions(self._surroundings, tracking, function, lent)
        body = function.body
        text = self._source.edited(body.span, [*expressions.edits(body), *self._loop_exits(body)])
        start = self._first_statements(function, tracking, expressions, as_kernel=as_kernel)
        self._stores_pointers |= tracking.stores_pointers
        self.has_private_arrays |= tracking.has_private_arrays
        declarations = [code("$Bounds {} = {};", variable, NO_BOUNDS) for variable in tracking.variables]
        # Some pragmas have to come first in their block.
        starts = (token.span.start for token in self._source.tokens.within(body.span.start + 1, body.span.end))
        first = next(offset for offset in starts if self._source.text[offset] != " ") - body.span.start
        return f"{text[:first]}{' '.join([*declarations, *start])}\n{text[first:]}"

    def _first_statements(
        self, function: Function, tracking: Tracking, expressions: CheckedExpressions, *, as_kernel: bool
    ) -> list[str]:
        """Return the statements that give the parameters their bounds."""
        statements, stores = [], []
        for position, parameter in enumerate(function.parameters):
            if not has_bounds(parameter.ctype):
                continue
            bounds = self._argument_bounds(parameter, position) if as_kernel else code("$given{}", position)
            if variable := expressions.bounds_of.get(parameter):
                statements.append(f"{variable} = {bounds};")
            else:
                statements.append(tracking.store(parameter.name, bounds))
            if parameter.ctype.points:
                stores.append(code("$store($s, $address({}), {});", parameter.name, bounds))
        if not as_kernel:
            return statements
        # Another work-item, or an initialiser at program scope, may have put a pointer to these into memory.
        for visible in self._visible_variables(function):
            stores.append(code("$store($s, $address(&{}), {});", visible.name, tracking.bounds_of(visible)))
        mark = code("$start_of_{}$", function.name)
        self._starts[mark] = " ".join(stores)
        return [code(_KERNEL_START, marked(self._language.kernel_start), NO_BOUNDS), *statements, mark]

    def _argument_bounds(self, parameter: Variable, position: int) -> str:
        name = parameter.name
        if parameter.ctype.kind == "image":
            # Its axes get consecutive numbers.
            numbers = [self.legend.array(ArrayName(name, position, axis)) for axis in self._language.image_axes]
            return code("$bounds(0, 0, {}, 1)", numbers[0])
        array, element = self.legend.array(ArrayName(name, position)), size_of(parameter.ctype.pointee.element)
        return code("$bounds($address({}), $table[{}], {}, {})", name, position, array, element)

    def _visible_variables(self, kernel: Function) -> Iterator[Variable]:
        """Yield those at file scope that the kernel can name, and that have an address and a size."""
        hidden = {parameter.name for parameter in kernel.parameters}
        for variable in self._variables:
            is_data = variable.ctype.size > 0 and variable.ctype.kind != "sampler"
            if is_data and variable.offset < kernel.offset and variable.name not in hidden:
                yield variable

    def _loop_exits(self, body: Term) -> Iterator[Edit]:
        """A loop that waits for a value may never get it from a stray read, so a work-item can give up on it."""
        for loop in body.walk_all():
            if loop.form in LOOPS and (self._detailed or not _counts(loop)) and not self._calls.is_collective(loop):
                repeated = loop.children[0 if loop.form == "do" else -1]
                start = (repeated.with_hint or repeated.span).start
                yield Span(start, start), code(" if ($s->$gave_up) break; else ")


def _counts(loop: Term) -> bool:
    """Whether it steps a counter towards a bound, so that it ends whatever it reads."""
    clauses = loop.children[:-1]
    if loop.form != "for" or len(clauses) < 2:
        return False
    condition, step = clauses[-2:]
    return condition.name in ("<", "<=", ">", ">=") and step.name in ("++", "--")
