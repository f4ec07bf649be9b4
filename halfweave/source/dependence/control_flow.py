"""A function's loops and branches, each with the part of the text that it decides on."""

from dataclasses import dataclass
from functools import cached_property

from halfweave.source.builtins import Builtin, BuiltinKind
from halfweave.source.program import Program
from halfweave.source.text import Span
from halfweave.source.tree import JUMPS, LOOPS, SWITCHES, Function, SyntaxTree, Term, Variable


@dataclass(eq=False)
class Routine:
    """A function of one of the programs. As a node it stands for whether the function runs."""

    program: Program
    function: Function
    is_kernel: bool
    opaque: Term | None = None  # the first thing in it that cannot be followed

    @property
    def tree(self) -> SyntaxTree:
        return self.program.tree

    def builtin(self, call: Term) -> Builtin:
        return self.program.frontend.builtin(call.name)

    def builtin_kind(self, term: Term) -> BuiltinKind | None:
        """Return None for a term that is no call."""
        return self.builtin(term).kind if term.kind == "call" else None

    def text(self, term: Term) -> str:
        return self.tree.text(term.span, {})

    def line(self, term: Term) -> int:
        return self.program.text.line_at(term.span.start).number

    def literal(self, term: Term) -> int | None:
        """Return the value of a whole number that is written out, and so is not negative."""
        word = self.text(term.plain).rstrip("uUlL")
        if word.lower().startswith("0x"):
            return int(word, 16)
        return int(word) if word.isdigit() else None

    @cached_property
    def never_negative(self) -> set[Variable]:
        """Variables that start at a literal, and are only set to one or counted up."""
        declared: set[Variable] = set()
        may_be_negative: set[Variable] = set()
        for term in self.function.body.walk():
            if term.kind == "declaration" and term.variable:
                declared.add(term.variable)
                if any(self.literal(start) is None for start in term.parts):
                    may_be_negative.add(term.variable)
            elif (term.kind == "assignment" or term.is_address) and term.parts[0].root:
                counts_up = term.name == "++" or (term.name in ("=", "+=") and self.literal(term.parts[1]) is not None)
                if not counts_up:
                    may_be_negative.add(term.parts[0].root)
        return declared - may_be_negative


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
    """Return a function's controls in the order of the text, and set its `opaque`."""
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
    """Extend the regions of the controls around a jump, which leaves out more than the statements that it is in."""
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
