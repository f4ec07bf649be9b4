"""What a function, or a part of one, calls, reads and changes.

These facts need no campaign and no graph, so they are there while a source is still being analysed.
"""

from collections.abc import Iterable

from halfweave.source.frontend import Frontend
from halfweave.source.tree import IMPLICIT_CODE, JUMPS, Call, Function, Term, Variable

# With these, a statement may be left out or entered halfway.
_JUMPS_AND_LABELS = (*JUMPS, "goto", "label", "case", "default")


class Effects:
    """The facts about some terms, without those about the functions that they call."""

    def __init__(self, terms: Iterable[Term]) -> None:
        self.calls: list[Call] = []
        self.elements: list[Term] = []
        self.named: set[Variable] = set()
        self.changed: set[Variable] = set()  # named other than to be read, as a whole or in part
        self.assignments: list[tuple[Variable, Term]] = []  # of whole variables, with their initialisers
        self.addressed: set[Term] = set()  # the places that `&` is applied to
        self.has_jump = False
        self.has_assembly = False  # or a lambda or a destructor, which may also do anything
        for outer in terms:
            for term in outer.walk_all():
                self._note(term)
        self.lent = {place.variable for place in self.addressed if place.variable}

    @property
    def callees(self) -> set[Function]:
        """The definitions of the functions that are called."""
        return {call.definition for call in self.calls if call.definition}

    @property
    def names_global_variable(self) -> bool:
        return any(variable.ctype.space == "global" for variable in self.named)

    def _note(self, term: Term) -> None:
        form, variable = term.form, term.variable
        self.has_assembly |= term.name == IMPLICIT_CODE
        if form == "variable" and variable:
            self.named.add(variable)
            if not term.is_read:
                self.changed.add(variable)
        elif isinstance(term, Call):
            self.calls.append(term)
            self.addressed.update(_whole_place(term.arguments[position]) for position in term.by_reference)
        elif form == "element":
            self.elements.append(term)
        elif form == "declaration" and variable and variable.start:
            self.assignments.append((variable, variable.start))
            if variable.ctype.is_reference:
                self.addressed.add(_whole_place(variable.start))
        elif form == "assignment" and len(term.children) == 2 and term.children[0].variable:
            self.assignments.append((term.children[0].variable, term.children[1]))
        elif term.is_address:
            self.addressed.add(_whole_place(term.children[0]))
        elif form in _JUMPS_AND_LABELS:
            self.has_jump = True
        elif form in ("assembly", "block_literal"):
            self.has_assembly = True


class FunctionEffects:
    """The facts about the functions of one text, each with all that it calls in turn."""

    def __init__(self, frontend: Frontend) -> None:
        self._frontend = frontend
        self._effects: dict[Function, Effects] = {}
        self._is_pure: dict[Function, bool] = {}
        self._interferes: dict[Function, bool] = {}

    def of(self, definition: Function) -> Effects:
        if definition not in self._effects:
            self._effects[definition] = Effects(definition.terms())
        return self._effects[definition]

    def is_pure(self, function: Function) -> bool:
        """Whether calling it changes nothing that the caller can see."""
        definition = function.definition
        if definition is None:
            return False
        if definition not in self._is_pure:
            self._is_pure[definition] = False  # in case it calls itself
            if all(map(_is_read_only, definition.parameters)) and not definition.is_method:
                effects = self.of(definition)
                acts = effects.has_assembly or effects.names_global_variable
                self._is_pure[definition] = not acts and all(map(self._is_repeatable, effects.calls))
        return self._is_pure[definition]

    def takes_addresses(self, definition: Function) -> bool:
        """Whether it, or what it calls, may look at the memory beside what a reference refers to."""
        seen, pending = {definition}, [definition]
        while pending:
            function = pending.pop()
            pending += self.of(function).callees - seen
            seen |= self.of(function).callees
            terms = function.all_terms()
            if self.of(function).addressed or any(term.form == "cast" and term.name == "&" for term in terms):
                return True
        return False

    def may_interfere(self, call: Call) -> bool:
        """Whether a call may touch global memory that the caller does not name, or let another work-item see it."""
        if call.callee is None:
            return call.is_indirect or self._frontend.builtin(call.name).synchronises
        definition = call.definition
        if definition is None or any(argument.used_as.points or argument.used_as.record for argument in call.arguments):
            return True
        if definition.is_method or any(parameter.ctype.is_reference for parameter in definition.parameters):
            return True
        if definition not in self._interferes:
            self._interferes[definition] = True  # in case it calls itself
            effects = self.of(definition)
            acts = effects.has_assembly or effects.names_global_variable
            self._interferes[definition] = acts or any(map(self.may_interfere, effects.calls))
        return self._interferes[definition]

    def _is_repeatable(self, call: Call) -> bool:
        return self.is_pure(call.definition) if call.definition else self._frontend.builtin(call.name).is_repeatable


def _whole_place(place: Term) -> Term:
    while place.form in ("parentheses", "swizzle", "macro"):
        place = place.children[0]
    return place


def _is_read_only(parameter: Variable) -> bool:
    """Whether nothing of the caller's can be changed through it."""
    ctype = parameter.ctype
    record = ctype.innermost.record
    if (record and record.holds_pointer) or (ctype.is_reference and not ctype.is_const):
        return False
    if not ctype.points:
        return True
    return not ctype.pointee.points and (ctype.held.is_const or ctype.held.space == "constant")
