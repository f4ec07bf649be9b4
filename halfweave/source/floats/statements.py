"""Go through a program's declarations and statements, and fill in the Program."""

from collections.abc import Collection, Iterable, Mapping, Sequence
from itertools import groupby

from halfweave.core.formats import HALF
from halfweave.core.layouts import ParameterAt
from halfweave.source.dependence.effects import FunctionEffects
from halfweave.source.program import FunctionSummary, Loop, Program, Role, Statement, Use
from halfweave.source.text import Span
from halfweave.source.tree import LOOPS, Declared, Function, Member, Term, Variable

from .aliases import Aliases
from .byte_pointers import BytePointers
from .declarators import Declarator
from .expressions import Expressions
from .hidden_uses import pin_hidden_uses
from .initialisers import initialiser
from .launch_variables import note_set_by_launch
from .registry import Registry
from .specifiers import Specifiers
from .sums import SumFinder


def analyse_floats(
    program: Program, doubts: Mapping[Span, str], stated: Collection[ParameterAt], symbols: Collection[str] | None
) -> None:
    """Fill in `program`. Whatever overlaps a doubt is pinned, with the doubt as the reason."""
    program.doubts.extend(doubts.values())
    registry = Registry(program, BytePointers(program, stated))
    aliases = Aliases(registry)
    analysis = _Analysis(registry, aliases)
    for group in _by_statement(program.tree.declarations):
        start, end = group[0].span.start, group[-1].span.end
        doubt = next((doubt for doubt in doubts if doubt.start < end and start < doubt.end), None)
        if doubt is None:
            with registry.pinning(group[0].pinned, group[0].offset):
                analysis.declarations(group)
        else:
            with registry.pinning(doubts[doubt], max(doubt.start, start)):
                analysis.declarations(group)
    aliases.settle_neighbours()
    if program.frontend.is_cxx:
        pin_hidden_uses(registry)
        note_set_by_launch(registry, aliases, symbols)


def _by_statement(declarations: Iterable[Declared]) -> list[list[Declared]]:
    """Outside functions, the declarators of one statement all start at the same place."""
    return [
        list(group) for _, group in groupby(declarations, lambda declared: (declared.span.start, declared.instance))
    ]


class _Analysis:
    def __init__(self, registry: Registry, aliases: Aliases) -> None:
        self._program = registry.program
        self._registry = registry
        self._aliases = aliases
        self._effects = FunctionEffects(self._program.frontend)
        self._specifiers = Specifiers(registry, aliases)
        self._expressions = Expressions(registry, aliases, self._effects, self._specifiers, self._statement)
        self._signatures: dict[Function, list[int]] = {}  # by each function's first declaration
        self._seen_types: set[Declared] = set()
        # These are about the function that is being analysed.
        self._result: int | None = None
        self._touches: set[int] = set()
        self._sums: SumFinder | None = None

    def declarations(self, group: Sequence[Declared], *, separable: bool = True) -> None:
        """Analyse one declaration statement. If it is `separable`, a variant may split it into several."""
        self._types(group)
        named = [declared for declared in group if declared.kind in ("variable", "field", "function")]
        if not named:
            return
        indices = [self._declare(declared) for declared in named]
        separable = separable and not any(declared.kind == "function" for declared in named)
        declarators = [Declarator.of(declared) for declared in named]
        understood = self._specifiers.add_group(declarators, indices, separable=separable)
        self._type_expressions(named, understood=understood)
        for declared, index in zip(named, indices, strict=True):
            if isinstance(declared, Function):
                self._function(declared, index)
            elif isinstance(declared, Variable) and declared.initialiser:
                self._initialise(index, declared.initialiser)
            elif isinstance(declared, Member) and declared.contents.value:
                self._initialise_field(index, declared.contents.value)

    def _types(self, group: Sequence[Declared]) -> None:
        for declared in group:
            if declared.kind == "assertion":
                self._type_expressions([declared], understood=True)
            elif declared.kind == "enumeration" and declared not in self._seen_types:
                self._seen_types.add(declared)
                self._type_expressions(declared.contents.members, understood=True)
            elif declared.kind == "record" and declared.is_definition and declared not in self._seen_types:
                self._seen_types.add(declared)
                self._registry.type_of(declared.ctype)
                for members in _by_statement(declared.contents.members):
                    self.declarations(members)
        if typedefs := [declared for declared in group if declared.kind == "typedef"]:
            self._specifiers.add_typedefs(typedefs)
            has_typeof = "typeof" in self._program.text[typedefs[0].span]
            if has_typeof or not self._registry.type_of(typedefs[0].ctype).has_format:
                self._type_expressions(typedefs, understood=not has_typeof)

    def _declare(self, declared: Declared) -> int:
        if isinstance(declared, Variable):
            index = self._declare_variable(declared)
        elif isinstance(declared, Member):
            index = self._registry.declare(declared.field, Role.FIELD, None)
        else:
            index = self._registry.declare(declared, Role.RETURN, declared.name, listed=declared.is_definition)
        declaration = self._program.declarations[index]
        if declaration.type.base == HALF and (declaration.array or not declaration.type.depth):
            self._program.half_values.add(declared.span)
        self._touches.add(index)
        return index

    def _declare_variable(self, variable: Variable) -> int:
        owner = self._expressions.function
        index = self._registry.declare(variable, Role.VARIABLE, owner, listed=variable.first is None)
        first = self._registry.find(variable.first or variable)
        if first is not None:
            self._aliases.join((first, index))
        if variable.outlives_launch:
            self._program.program_scope.append(index)
        return index

    def _initialise(self, index: int, value: Term) -> None:
        declaration = self._program.declarations[index]
        # A pointer's space is that of what it points to.
        is_pointer = declaration.type.depth > 0 and not declaration.array
        static = declaration.owner is None or (declaration.space != "private" and not is_pointer)
        self._begin(index)
        self._add(initialiser(self._expressions, value, index, static=static))

    def _initialise_field(self, index: int | None, value: Term) -> None:
        """This is a field's default, or a constructor's initialiser. Neither is in a function's body."""
        self._program.not_instrumented.append(value.span)
        self._begin(index)
        self._add(initialiser(self._expressions, value, index, static=False))

    def _type_expressions(self, declarations: Iterable[Declared], *, understood: bool) -> None:
        """Analyse array sizes and other constants, which may use `sizeof`, and the operands of `typeof`."""
        for declared in declarations:
            for expression in declared.contents.type_expressions:
                with self._registry.pinning(None if understood else "typeof uses its type", expression.span.start):
                    self._begin()
                    self._add(Use(self._expressions.node_of(expression), discarded=True))

    def _function(self, function: Function, result: int) -> None:
        name, registry = function.name, self._registry
        parameters = [self._parameter(function, parameter) for parameter in function.parameters]
        self._program.signatures.append(self._expressions.opening(name, function.name_span.end, empty=not parameters))
        signature = [result, *parameters]
        first_signature = self._signatures.setdefault(function.first or function, signature)
        for pair in zip(first_signature, signature, strict=False):
            self._aliases.join(pair)
        if function.is_overloadable:
            for index in parameters:
                registry.pin(index, "its type chooses among overloads", function.offset)
        if function.fixed_signature:
            for index in signature:
                registry.pin(index, function.fixed_signature, function.offset)
        if function.definition is None:
            for index in signature:
                registry.pin(index, "its function is not defined in this source", function.offset)
        if not function.is_definition:
            return

        self._result, self._touches = result, set(signature)
        has_sums = function.is_kernel and not function.shares_text
        self._sums = SumFinder(registry, self._effects, function) if has_sums else None
        if function.is_constexpr:
            self._program.not_instrumented.append(function.span)
        with self._expressions.inside(name) as callees:
            for field, value in function.contents.initialisers:
                self._initialise_field(registry.find(field), value)
            self._statement(function.body)
        summary = FunctionSummary(
            name=name,
            kernel=function.is_kernel,
            parameters=tuple(parameters),
            body=function.body.span,
            touches=frozenset(self._touches),
            calls=frozenset(callees),
            result=result,
            shares_text=function.shares_text,
        )
        self._program.functions.append(summary)

    def _parameter(self, function: Function, parameter: Variable) -> int:
        index = self._registry.declare(parameter, Role.PARAMETER, function.name, listed=function.is_definition)
        self._specifiers.add_group([Declarator.of(parameter)], [index])
        type_ = self._program.declarations[index].type
        if type_.floating and type_.base == HALF:
            self._program.half_values.add(parameter.span)
        if type_.floating and function.is_kernel:
            self._program.kernel_values.add(index)
        if type_.lanes > 1 and parameter.contents.type_expressions and self._program.frontend.is_cxx:
            self._registry.pin(index, "it is a vector with a default value", parameter.offset)
        if type_.base == "image":
            self._registry.pin(index, "it is an image", parameter.offset)
        return index

    def _statement(self, term: Term, *, tested: bool = False, separable: bool = True) -> None:
        """An expression's value is discarded, unless it is `tested` as a condition."""
        if term.is_expression:
            self._begin()
            self._add(Use(self._expressions.node_of(term, discarded=not tested), discarded=not tested))
        elif term.form == "declarations":
            self.declarations([child.declared for child in term.children if child.declared], separable=separable)
        elif term.form == "return" and term.children:
            self._begin(self._result)
            self._add(self._expressions.stored(term.children[0], self._result))
        elif term.form == "return":
            self._program.returns.append(term.span)
        elif term.form == "assembly":
            with self._registry.pinning("inline assembly uses it", term.span.start):
                for child in term.children:
                    self._statement(child)
        else:
            self._compound_statement(term)

    def _compound_statement(self, term: Term) -> None:
        if term.form in LOOPS:
            self._program.loops.append(Loop(term.form, term.span))
        elif term.form == "if":
            self._program.ifs.append(term.span)
        condition = self._condition(term)
        for child in term.children:
            self._statement(child, tested=child is condition, separable=term.form != "for")
        # `#pragma unroll` and the like have to stand right before their loop, which leaves no room for a variable.
        if self._sums and condition and term.form in ("for", "while") and not term.has_hint:
            self._program.sums.extend(self._sums.sums_of(term, condition))

    def _condition(self, term: Term) -> Term | None:
        if term.form in ("if", "while", "switch"):
            return term.children[0]
        if term.form == "do":
            return term.children[-1]
        if term.form == "for":
            tokens = self._program.tree.tokens
            for clause in term.children[:-1]:
                after = tokens.at(clause.span.end)
                if tokens.before(clause.span.start).text == ";" and after and after.text == ";":
                    return clause
        return None

    def _begin(self, target: int | None = None) -> None:
        """Start a statement, whose value goes into `target`."""
        self._registry.touched = set()
        if target is not None:
            self._registry.touch(target)

    def _add(self, use: Use) -> None:
        touched, inexact = self._registry.touched, self._program.inexact_calls
        if touched or (inexact and use.node.span.holds(inexact[-1].name)):
            self._program.statements.append(Statement(use, frozenset(touched)))
            self._touches |= touched
