"""Write scalar tests for whether all lanes agree on a condition, so that they can take a branch together."""

from halfweave.core.formats import is_unsigned
from halfweave.source.tree import POINTER, Term

from .lanes import COMPARISONS, LOGIC, ORDERS, Lanes, operator_of
from .shapes import Shape


def in_all_lanes(lanes: Lanes, condition: Term, *, holds: bool) -> str:
    """Return a test that passes only if the condition holds in all lanes, or only if it fails in all."""
    term = condition.bare
    operator, operands = operator_of(term), term.parts
    if lanes.shapes.is_uniform(term):
        return _test(lanes.scalar(term), holds=holds)
    if operator == "!":
        return in_all_lanes(lanes, operands[0], holds=not holds)
    if operator in LOGIC:
        first = in_all_lanes(lanes, operands[0], holds=holds)
        second = in_all_lanes(lanes, operands[1], holds=holds)
        needs_both = holds if operator == "&&" else not holds
        if needs_both:
            return f"({first} && {second})"
        if not lanes.speculation.is_safe(operands[1]):  # only lanes that get to it may work it out
            second = f"({in_all_lanes(lanes, operands[0], holds=not holds)} && {second})"
        return f"({first} || {second})"
    if operator in COMPARISONS and set(map(lanes.shapes.of, operands)) == {Shape.UNIFORM, Shape.CONSECUTIVE}:
        return _at_both_ends(lanes, term, holds=holds)
    masks = lanes.for_each_vector(lambda: lanes.mask(term, "int"))
    if holds:
        return lanes.text.in_all(" & ".join(masks))
    return f"!{lanes.text.in_any(' | '.join(masks))}"


def _at_both_ends(lanes: Lanes, comparison: Term, *, holds: bool) -> str:
    """Where a consecutive value is compared with a uniform one, the first and the last lane decide for all."""
    left, right = comparison.parts
    bound, moving = (left, right) if lanes.shapes.is_uniform(left) else (right, left)
    ends = (0, lanes.count - 1)
    cast = "" if moving.type == POINTER else f"({lanes.prelude.builtin_type(moving.type)})"
    first, last = (f"{cast}({lanes.scalar(moving, lane)})" for lane in ends)
    tests = []
    if is_unsigned(moving.type):  # it could wrap around in between
        tests.append(f"{first} < {last}")
    wants_equal = holds if comparison.name == "==" else not holds
    if comparison.name in ORDERS:
        tests += [_test(lanes.scalar(comparison, lane), holds=holds) for lane in ends]
    elif wants_equal:
        return "0"
    else:
        tests.append(f"(({lanes.scalar(bound)}) < {first} || ({lanes.scalar(bound)}) > {last})")
    return f"({' && '.join(tests)})"


def _test(condition: str, *, holds: bool) -> str:
    return f"({condition})" if holds else f"!({condition})"
