"""Find the pointers to bytes that only stand for pointers to one floating-point format.

Such a `char *` or `void *` is cast from that format, moved, copied, compared, and cast back. Nothing is read through
it, so the rest of the analysis takes it for a pointer to that format, whose offsets count bytes.
"""

from collections.abc import Collection, Iterator, Sequence
from typing import NamedTuple

from halfweave.core.errors import InputError
from halfweave.core.graphs import connected
from halfweave.core.layouts import ParameterAt
from halfweave.source.program import Program
from halfweave.source.tree import BOOL, LOOPS, POINTER, Call, CType, Function, Term, Variable

Pointer = Term | Variable

_COMPARISONS = ("==", "!=", "<", ">", "<=", ">=")
_OPAQUE = ("macro", "statement_expression", "block_literal", "size")
_IGNORING_VALUES = ("block", "if", "case", "default", "label", *LOOPS)  # or testing them, at most


class _Obstacle(NamedTuple):
    reason: str
    offset: int


class BytePointers:
    def __init__(self, program: Program, stated: Collection[ParameterAt]) -> None:
        """A kernel's parameter points to bytes for its host too, unless it is `stated` to get whole elements."""
        self.formats: dict[Pointer, str] = {}  # that each stands for
        self.unstated: set[Pointer] = set()  # would have a format, if their kernel's parameter were stated
        self._program = program
        self._pointers: dict[Pointer, None] = {}
        self._joins: list[tuple[Pointer, Pointer]] = []
        self._casts: dict[Pointer, list[tuple[str, int]]] = {}  # the formats that each is cast from or to, and where
        self._obstacles: dict[Pointer, _Obstacle] = {}
        self._followed: set[Pointer] = set()  # all that is done with a term's value, or given to a variable, is known
        self._converted: set[Term] = set()  # to a pointer to a format
        self._from_host: dict[Pointer, bool] = {}  # kernels' parameters, and whether each is stated

        for function in program.tree.functions:
            self._note_parameters(function, stated)
        for declared in program.tree.declarations:
            for term in _visible(declared.terms()):
                self._note(term)
        for group in connected(self._pointers, self._joins):
            self._settle(sorted(group, key=_offset_of))

    def _note_parameters(self, function: Function, stated: Collection[ParameterAt]) -> None:
        if function.definition is None:
            return
        for position, (own, defined) in enumerate(
            zip(function.parameters, function.definition.parameters, strict=False)
        ):
            if not _points_to_bytes(own.ctype):
                continue
            self._join(own, defined)
            if not function.is_kernel or own.space in ("global", "constant"):
                self._followed.add(own)
            if function.is_kernel:
                self._from_host[own] = (function.name, position) in stated

    def _note(self, term: Term) -> None:
        if term.form in _OPAQUE:
            for inner in filter(_is_byte_pointer, term.walk_all()):
                self._join(inner, inner.variable or inner)
                self._block(inner, "it is in an expression that Halfweave cannot analyse")
        elif _is_byte_pointer(term):
            self._note_origin(term)
        else:
            self._note_uses(term)

    def _note_origin(self, term: Term) -> None:
        form, children = term.form, term.children
        self._pointers[term] = None
        if form == "variable" and term.variable:
            self._join(term, term.variable)
        elif form == "cast" and (format_ := _format_behind(children[-1].used_as)):
            self._cast(term, format_)
        elif form in ("cast", "parentheses"):
            self._copy(term, children[-1:])
        elif form == "choice":
            self._followed.add(children[0])
            self._copy(term, children[1:])
        elif form == "assignment" and term.name == "=":
            self._copy(term, children)
        elif term.name in ("+", "-", "+=", "-=") and not any(_is_null(part) for part in children if part.ctype.points):
            self._copy(term, [part for part in children if part.ctype.points])
        else:
            self._block(term, "Halfweave cannot analyse its uses")
            self._note_uses(term)

    def _note_uses(self, term: Term) -> None:
        """Note what a statement or an expression does with the byte pointers right inside it."""
        form, children, variable = term.form, term.children, term.variable
        if isinstance(term, Call) and term.definition:
            for parameter, argument in zip(term.definition.parameters, term.arguments, strict=False):
                if _points_to_bytes(parameter.ctype):
                    self._copy(parameter, [argument])
        elif form == "declaration" and variable and _points_to_bytes(variable.ctype):
            self._copy(variable, [variable.start] if variable.start else [])
            if variable.ctype.kind == POINTER and variable.ctype.space == "private":
                self._followed.add(variable)
        elif pointers := list(filter(_is_byte_pointer, children)):
            if format_ := _format_converted_to(term):
                self._cast(pointers[-1], format_)
                self._followed.add(pointers[-1])
                self._converted.add(pointers[-1])
            elif form == "cast" and term.ctype.points:
                self._block(pointers[-1], f"it is cast to {term.ctype.spelling}")
            elif form == "binary" and term.name in _COMPARISONS:
                self._copy(pointers[0], children)
            elif form == "choice":
                self._followed.add(children[0])
            elif form in _IGNORING_VALUES or _only_tests(term):
                self._followed.update(pointers)

    def _copy(self, target: Pointer, sources: Sequence[Term]) -> None:
        self._pointers[target] = None
        for source in sources:
            if _is_byte_pointer(source):
                self._join(target, source)
                self._followed.add(source)
            elif not _is_null(source):
                self._obstacles.setdefault(target, _Obstacle(f"it meets a {source.ctype.spelling}", source.span.start))

    def _join(self, first: Pointer, second: Pointer) -> None:
        self._pointers |= {first: None, second: None}
        self._joins.append((first, second))

    def _cast(self, term: Term, format_: str) -> None:
        self._casts.setdefault(term, []).append((format_, term.span.start))

    def _block(self, term: Term, reason: str) -> None:
        self._obstacles.setdefault(term, _Obstacle(reason, term.span.start))

    def _settle(self, group: Sequence[Pointer]) -> None:
        """Decide on pointers that get their values from each other."""
        casts = [cast for pointer in group for cast in self._casts.get(pointer, ())]
        obstacle = next(self._obstacles_of(group, casts), None)
        from_host = [pointer for pointer in group if pointer in self._from_host]
        stated = [pointer for pointer in from_host if self._from_host[pointer]]
        if obstacle and stated:
            cause = f"`whole_elements` needs '{stated[0].name}' to be read as one floating-point type"
            raise InputError(f"{cause}, but {obstacle.reason}", self._program.text.place(obstacle.offset))
        if obstacle:
            return
        if from_host and not stated:
            self.unstated.update(group)
        else:
            self.formats |= dict.fromkeys(group, casts[0][0])

    def _obstacles_of(self, group: Sequence[Pointer], casts: Sequence[tuple[str, int]]) -> Iterator[_Obstacle]:
        for pointer in group:
            if pointer in self._obstacles:
                yield self._obstacles[pointer]
            elif isinstance(pointer, Term) and not (_points_to_bytes(pointer.used_as) or pointer in self._converted):
                yield _Obstacle("it changes its type with no cast", pointer.span.start)
            elif pointer not in self._followed:
                yield _Obstacle("it is used as bytes", _offset_of(pointer))
        if not casts:
            yield _Obstacle("it is never cast to one", _offset_of(group[0]))
        for format_, offset in casts:
            if format_ != casts[0][0]:
                yield _Obstacle(f"it is read as both {casts[0][0]} and {format_}", offset)


def _visible(terms: Sequence[Term]) -> Iterator[Term]:
    """Yield these and their children at every depth, but for what is inside an opaque one."""
    pending = list(terms)
    while pending:
        term = pending.pop()
        yield term
        if term.form not in _OPAQUE:
            pending += term.children


def _offset_of(pointer: Pointer) -> int:
    return pointer.span.start


def _points_to_bytes(ctype: CType) -> bool:
    return ctype.points and (ctype.pointee.kind == "void" or ctype.pointee.category in ("char", "uchar"))


def _is_byte_pointer(term: Term) -> bool:
    return _points_to_bytes(term.ctype) and not _is_null(term)


def _format_behind(ctype: CType) -> str | None:
    """Return the format of the numbers or the vectors that a pointer points to."""
    return ctype.pointee.base if ctype.points and ctype.pointee.is_floating else None


def _format_converted_to(term: Term) -> str | None:
    """Return the format behind the pointer that a cast, an assignment or an initialiser makes of its operand."""
    if term.form == "declaration" and term.variable and term.children == [term.variable.start]:
        return _format_behind(term.variable.ctype)
    return _format_behind(term.ctype) if term.form == "cast" or (term.form, term.name) == ("assignment", "=") else None


def _is_null(term: Term) -> bool:
    while term.form in ("parentheses", "conversion", "macro", "cast"):
        term = term.children[-1]
    return term.form == "integer" and term.value == 0


def _only_tests(term: Term) -> bool:
    if term.form in ("conversion", "cast"):
        return term.type == BOOL or term.ctype.kind == "void"
    return term.form in ("unary", "binary") and term.name in ("!", "&&", "||")
