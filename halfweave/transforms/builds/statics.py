"""Move functions' `static` variables to file scope, where other functions can name them."""

from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

from halfweave.core.errors import InputError
from halfweave.source.text import Rope, Span, splice
from halfweave.source.tree import Declared, Function, Term, Variable
from halfweave.transforms.woven import Woven

_RENAMED_KINDS = ("variable", "typedef", "record", "enumeration", "enumerator")


class _Mention(NamedTuple):
    """A name, where it is declared or used."""

    declared: Declared
    offset: int


class Statics:
    """They get names of their own, and take along the function's types and constants that they need."""

    def __init__(self, woven: Woven, text: str) -> None:
        self.names: list[str] = []  # that the variables have at file scope
        self._woven = woven
        self._text = text

    def edits(self, function: Function) -> Iterator[tuple[Span, Rope]]:
        body = [function.body] if function.is_definition else []
        statements = [term for outer in body for term in outer.walk_all() if term.form == "declarations"]
        moved = self._to_move(function, statements)
        renames = self._renames(function, body, moved)
        declarations: Rope = []
        for span in sorted(statement.span for statement in moved):
            inside = [name for name in renames if span.holds(name)]
            declarations += splice(span, [(name, renames.pop(name)) for name in inside])
            yield span, [";"]
        yield Span(function.span.start, function.span.start), [*declarations, " "]
        yield from renames.items()

    def _to_move(self, function: Function, statements: Sequence[Term]) -> list[Term]:
        """Return the statements that declare such variables, and those that declare what they use."""
        statement_of = {declared: statement for statement in statements for declared in _declared_in([statement])}
        moved = [
            statement
            for statement in statements
            if any(child.variable and child.variable.outlives_launch for child in statement.children)
        ]
        for statement in moved:  # it grows
            for used, _ in _uses_in([statement]):
                if not function.span.holds(used.span):
                    continue
                if isinstance(used, Variable) and used.storage != "static" and not _is_constant(used):
                    raise self._refusal(function, f"the declaration of one uses '{used.name}'")
                if used in statement_of and statement_of[used] not in moved:
                    moved.append(statement_of[used])
        return moved

    def _renames(self, function: Function, body: Sequence[Term], moved: Sequence[Term]) -> dict[Span, Rope]:
        new_names = {
            declared: f"{self._woven.prefix}static_{declared.offset}_{declared.name}"
            for declared in _declared_in(moved)
            if self._is_written(declared.name, declared.offset)
        }
        for declared, name in new_names.items():
            if isinstance(declared, Variable) and declared.outlives_launch:
                self.names.append(name)
        renames: dict[Span, Rope] = {declared.name_span: [name] for declared, name in new_names.items()}
        for used, offset in _uses_in(body):
            if used in new_names:
                if not self._is_written(used.name, offset):
                    raise self._refusal(function, f"a macro that cannot be expanded uses '{used.name}'")
                renames[Span(offset, offset + len(used.name))] = [new_names[used]]
        return renames

    def _is_written(self, name: str, offset: int) -> bool:
        return name.isidentifier() and self._text.startswith(name, offset)

    def _refusal(self, function: Function, why: str) -> InputError:
        program = self._woven.program
        variables = (program.declarations[index] for index in program.program_scope)
        place = next((variable.place for variable in variables if variable.owner == function.name), program.name)
        cause = f"the static variables of '{function.name}' cannot be restored between passes, as {why}"
        return InputError(f"{cause}; move them to file scope", place)


def _declared_in(statements: Iterable[Term]) -> Iterator[Declared]:
    for statement in statements:
        for term in statement.walk_all():
            if term.declared and not term.is_expression:
                yield from filter(_is_renamed, term.declared.walk())


def _is_renamed(declared: Declared) -> bool:
    return declared.kind in _RENAMED_KINDS and not (isinstance(declared, Variable) and declared.is_parameter)


def _uses_in(statements: Iterable[Term]) -> Iterator[_Mention]:
    """Yield the uses of variables, of enumerators and of the names of types."""
    for statement in statements:
        for term in statement.walk_all():
            type_names = list(term.type_names)
            if term.declared and term.form in ("variable", "enumerator"):
                yield _Mention(term.declared, term.span.start)
            elif term.declared and not term.is_expression:
                type_names += [name for declared in term.declared.walk() for name in declared.contents.type_names]
            yield from (_Mention(name.declared, name.span.start) for name in type_names if name.declared)


def _is_constant(variable: Variable) -> bool:
    """Whether it is a `const int`, which Clang takes as an array's length, or is in constant memory."""
    return not variable.is_parameter and (variable.ctype.is_const or variable.ctype.space == "constant")
