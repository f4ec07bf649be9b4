"""Check that a kernel uses its group and local ids in dimension 0 only to work out its position in the launch.

If each is used only in `group * size + local`, then a group id of 0 and a local id of the whole position give the same
sums. So the merged kernel keeps the author's arithmetic, and gets those two answers.
"""

from collections import defaultdict
from enum import Enum, auto
from typing import NamedTuple

from halfweave.core.formats import INTEGERS
from halfweave.source.frontend import Frontend
from halfweave.source.tree import Declined, Function, Term, Variable


class StandIn(NamedTuple):
    """What a kernel multiplies its group id by, in place of the local size."""

    size: int | Variable  # a number, or one of the kernel's parameters
    where: Term

    @property
    def name(self) -> str:
        return f"its argument '{self.size.name}'" if isinstance(self.size, Variable) else str(self.size)


class _Role(Enum):
    GROUP = auto()
    SIZE = auto()
    START = auto()  # the group id times the size
    LOCAL = auto()


class _Piece(NamedTuple):
    """A value that is on its way into a position. Merging changes it, so nothing else may use it."""

    role: _Role
    query: str  # the built-in that it comes from
    is_shifted: bool = False  # something else has been added to it


class Positions:
    """Follows the ids through one kernel, and raises `Declined` at any other use of them."""

    def __init__(self, frontend: Frontend, kernel: Function) -> None:
        self.stand_ins: list[StandIn] = []  # the kernel can be merged only if each is the local size
        self.unshifted: set[Term] = set()  # the terms that are an id and no more, and so cannot wrap around
        self._frontend = frontend
        self._roles = {frontend.group_id: _Role.GROUP, frontend.local_size: _Role.SIZE, frontend.local_id: _Role.LOCAL}
        self._only_values = _only_values(kernel.body)
        self._held: dict[Variable, _Piece] = {}
        self._read: set[Variable] = set()
        self._has_position = False
        self._piece(kernel.body)
        if not self._has_position:
            raise Declined(f"it does not use {frontend.position_text(frontend.global_id)}", kernel.body)

    def _piece(self, term: Term) -> _Piece | None:
        """Return None for a value that merging leaves as it is, which a whole position is too."""
        if term.kind == "variable" and term.variable:
            self._read.add(term.variable)
            return self._held.get(term.variable)
        if query := next(filter(term.asks, self._roles), None):
            return _Piece(self._roles[query], query)
        self._has_position |= term.asks(self._frontend.global_id)
        variable = _set_by(term)
        operands = term.parts[-1:] if variable else term.parts
        pieces = list(map(self._piece, operands))
        first = next(filter(None, pieces), None)
        if first is None or term.kind in ("block", "declarations"):
            return None
        for operand, piece in zip(operands, pieces, strict=True):
            if piece and not _fits(piece, operand.type, variable.type if variable else term.type):
                raise self._misused(piece, term)
        if variable:
            # A loop could bring the value back to a use that was taken for an ordinary one.
            if variable not in self._only_values or variable in self._read:
                query = self._frontend.position_text(first.query)
                raise Declined(f"'{variable.name}' holds {query} only for a part of the kernel", term)
            self._held[variable] = first
            return first
        return self._result(term, pieces, first)

    def _result(self, term: Term, pieces: list[_Piece | None], first: _Piece) -> _Piece | None:
        operator = term.name if term.kind in ("binary", "call") and term.declared is None else ""
        if term.kind in ("parentheses", "cast"):
            if not first.is_shifted:
                self.unshifted.add(term)
            return first
        if operator == "+" or (operator == "-" and pieces[1] is None):
            return self._sum(term, *pieces)
        if operator in ("*", self._frontend.integer_multiply):
            return self._product(term, *pieces)
        if operator == self._frontend.integer_multiply_add:
            return self._sum(term, self._product(term, *pieces[:2]), pieces[2])
        raise self._misused(first, term)

    def _sum(self, term: Term, left: _Piece | None, right: _Piece | None) -> _Piece | None:
        piece = left or right
        assert piece is not None
        roles = [operand.role for operand in (left, right) if operand]
        if roles in ([_Role.START], [_Role.LOCAL]):
            return piece._replace(is_shifted=True)
        if set(roles) != {_Role.START, _Role.LOCAL}:
            raise self._misused(piece, term)
        self._has_position = True
        return None

    def _product(self, term: Term, left: _Piece | None, right: _Piece | None) -> _Piece | None:
        piece = left or right
        if piece is None:
            return None
        roles = [operand.role for operand in (left, right) if operand]
        if roles == [_Role.GROUP]:
            self.stand_ins.append(StandIn(self._size(term.parts[1 if left else 0]), term))
        elif set(roles) != {_Role.GROUP, _Role.SIZE}:
            raise self._misused(piece, term)
        return _Piece(_Role.START, self._frontend.group_id)

    def _size(self, factor: Term) -> int | Variable:
        """Follow a factor back to a number or a parameter."""
        term: Term | None = factor
        followed = set()
        while term and term.type in INTEGERS and term not in followed:
            followed.add(term)
            variable = term.variable
            if term.kind != "call" and isinstance(term.value, int):  # a query's value is its dimension
                return term.value
            if variable and variable.is_parameter:
                return variable
            if variable:
                term = variable.initialiser if variable.space == "constant" else self._only_values.get(variable)
            elif term.kind == "parentheses" or (term.kind == "cast" and _holds_positions(term.type)):
                term = term.parts[-1]
        group_id = self._frontend.position_text(self._frontend.group_id)
        reason = f"{group_id} is multiplied by something that may not be the local size"
        raise Declined(reason, factor)

    def _misused(self, piece: _Piece, where: Term) -> Declined:
        frontend = self._frontend
        group, size, local = map(frontend.position_text, (frontend.group_id, frontend.local_size, frontend.local_id))
        position = f"{group} * {size} + {local}"
        return Declined(f"{piece.query} would mean something else in a smaller launch, outside {position}", where)


def _holds_positions(type_: str) -> bool:
    return INTEGERS.get(type_, 0) >= INTEGERS["int"]


def _fits(piece: _Piece, source: str, target: str) -> bool:
    """A partial sum may wrap around in one kernel and not in the other, which a wider type would show."""
    return _holds_positions(target) and not (piece.is_shifted and INTEGERS[target] > INTEGERS[source])


def _set_by(term: Term) -> Variable | None:
    """Return the variable that an initialiser or a plain assignment gives its last part to."""
    if term.kind == "declaration" and term.parts:
        return term.variable
    return term.parts[0].bare.variable if term.kind == "assignment" and term.name == "=" else None


def _only_values(body: Term) -> dict[Variable, Term]:
    """Return the function's own variables that are set in only one place, with what they are set to."""
    changes: dict[Variable | None, list[Term]] = defaultdict(list)
    for term in body.walk():
        if term.kind == "assignment":
            changes[term.parts[0].root].append(term)
        elif variable := _set_by(term):
            changes[variable].append(term)
    return {
        variable: change.parts[-1]
        for change, *others in changes.values()
        if not others and (variable := _set_by(change)) and not (variable.is_memory or variable.is_parameter)
    }
