"""A function's loops and branches, each with the part of the text that it decides on."""

from dataclasses import dataclass
from functools import cached_property

from .terms import JUMPS, LOOPS, SWITCHES, Function, Term, Terms, Variable
from .text import Span
from .tree import Program


@dataclass(eq=False)
class Routine:
    """A function of one of the programs. As a node it stands for whether the function runs."""

    program: Program
    terms: Terms
    function: Function
    is_kernel: bool
    opaque: Term | None = None  # the first thing in it that cannot be followed

    def text(self, term: Term) -> str:
        return self.terms.text(term.span, {})

    def line(self, term: Term) -> int:
        return self.program.text.line_at(term.span.start).number

    def literal(self, term: Term) -> int | None:
        """A whole number that is written out, and so not negative."""
        word = self.text(term.plain).rstrip("uUlL")
        return int(word, 16) if word[:2].lower() == "0x" else int(word) if word.isdigit() else None

    @cached_property
    def never_negative(self) -> set[Variable]:
        """Variables that start at a literal, and are only set to one or counted up."""
        own: set[Variable] = set()
        others: set[Variable] = set()
        for term in self.function.body.walk():
            if term.kind == "declaration" and term.variable:
                (own if all(self.literal(one) is not None for one in term.parts) else others).add(term.variable)
            elif (term.kind == "assignment" or (term.kind, term.name) == ("unary", "&")) and term.parts[0].root:
                counts_up = term.name == "++" or (term.name in ("=", "+=") and self.literal(term.parts[1]) is not None)
                others |= set() if counts_up else {term.parts[0].root}
        return own - others


@dataclass(eq=False)
class Control:
    """A loop, a branch, or an operator that may leave out an operand."""

    routine: Routine
    term: Term
    condition: Term
    region: Span  # what runs or not by its decision, with all that a jump from inside it skips
    number: int  # among its function's, in the order of the text

    @property
    def is_loop(self) -> bool:
        return self.term.kind in LOOPS

    @property
    def body(self) -> Term:
        return self.term.parts[0 if self.term.kind == "do" else -1]


def find_controls(routine: Routine) -> list[Control]:
    """In the order of the text. It also sets the routine's `opaque`."""
    controls: list[Control] = []
    around: list[Control] = []

    def visit(term: Term, jump_targets: list[Control]) -> None:
        """`jump_targets` are the loops and switches among the controls around it."""
        control = None
        if (condition := _condition_of(term)) is not None:
            region = term.span if term.kind in LOOPS else Span(condition.span.end, term.span.end)
            control = Control(routine, term, condition, region, len(controls))
            controls.append(control)
            around.append(control)
            if control.is_loop or term.name == "switch":
                jump_targets = [*jump_targets, control]
        elif term.kind in JUMPS:
            _extend(around, jump_targets, term.kind, routine.function.body.span)
        elif term.kind == "unknown" and term.name not in SWITCHES:
            routine.opaque = routine.opaque or term
        for part in term.parts:
            visit(part, jump_targets)
        if control:
            around.pop()

    visit(routine.function.body, [])
    return controls


def _condition_of(term: Term) -> Term | None:
    if term.kind in ("for", "do"):
        return term.parts[1]
    decides = term.kind in ("while", "if", "choice") or term.name in ("switch", "&&", "||")
    return term.parts[0] if decides and term.parts else None


def _extend(around: list[Control], jump_targets: list[Control], jump: str, function: Span) -> None:
    """A jump leaves out more than the statements that it is in."""
    loops = [control for control in jump_targets if control.is_loop or jump == "break"]
    if jump == "return":
        target, skipped = None, Span(loops[0].term.span.start if loops else function.end, function.end)
    else:
        target, span = loops[-1], loops[-1].term.span
        skipped = span if jump == "break" and target.is_loop else Span(span.end, span.end)
    for control in reversed(around):
        if control is target or control.region.holds(skipped):  # so do the regions of those further out
            break
        control.region = Span(min(control.region.start, skipped.start), max(control.region.end, skipped.end))
