"""Values for an element of a kernel's type: one for all of it, or a table of components or fields."""

import math
from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np

from halfweave.core.arrays import Array
from halfweave.core.errors import InputError, suggest
from halfweave.core.formats import FORMATS, dtype_of
from halfweave.core.layouts import FieldPath, Layout, Leaf

from .expressions import Expression, Scope


class Assignment(NamedTuple):
    """An expression, and the numbers of a leaf that get its value."""

    leaf: Leaf
    where: tuple[Any, ...]  # indexes the leaf's own axes
    expression: Expression


def component_names(leaf: Leaf) -> dict[str, int]:
    """The lane that each of a campaign's names for a vector's components means. A scalar has none."""
    if leaf.lanes == 1:
        return {}
    return {name: lane for names in (_letters(leaf), _numbered(leaf)) for lane, name in enumerate(names)}


def _letters(leaf: Leaf) -> list[str]:
    return list("xyzw"[: leaf.lanes]) if leaf.lanes <= 4 else []


def _numbered(leaf: Leaf) -> list[str]:
    return [f"s{lane:x}" for lane in range(leaf.lanes)]


def assignments_of(written: Any, layout: Layout, place: str, *, complete: bool) -> list[Assignment]:
    """What a value in a campaign gives to each leaf. With `complete`, a table has to name every field and component."""
    return list(_assignments(written, layout.leaves, 0, place, complete))


def _assignments(
    written: Any, leaves: tuple[Leaf, ...], depth: int, place: str, complete: bool
) -> Iterator[Assignment]:
    """`depth` counts the fields that lead to these leaves."""
    if not isinstance(written, dict | list):
        expression = Expression(written, place)
        for leaf in leaves:
            yield Assignment(leaf, (...,), expression)
    elif not leaves or len(leaves[0].path) > depth:
        if isinstance(written, list):
            raise InputError("a struct takes a table of its fields, not a list", place)
        fields = list(dict.fromkeys(leaf.path[depth] for leaf in leaves))
        _check_keys(written, fields, "field", place, complete)
        for name, value in written.items():
            inside = tuple(leaf for leaf in leaves if leaf.path[depth] == name)
            yield from _assignments(value, inside, depth + 1, f"{place}.{name}", complete)
    elif isinstance(written, dict):
        yield from _of_components(written, leaves[0], place, complete)
    else:
        yield from _of_list(written, leaves[0], place)


def _of_components(table: dict[str, Any], leaf: Leaf, place: str, complete: bool) -> Iterator[Assignment]:
    if leaf.lanes == 1:
        raise InputError(f"a {leaf.base} takes one number, not a table", place)
    names = _letters(leaf)
    if not names or any(key.startswith("s") for key in table):
        names = _numbered(leaf)
    _check_keys(table, names, "component", place, complete)
    for name, value in table.items():
        yield Assignment(leaf, (..., names.index(name)), Expression(value, f"{place}.{name}"))


def _of_list(written: list[Any], leaf: Leaf, place: str) -> Iterator[Assignment]:
    values = list(flattened(written))
    if len(values) != math.prod(leaf.shape):
        raise InputError(f"expected {math.prod(leaf.shape)} numbers, not {len(values)}", place)
    for position, where in enumerate(np.ndindex(leaf.shape)):
        yield Assignment(leaf, (..., *where), Expression(values[position], f"{place}[{position}]"))


def flattened(values: Any) -> Iterator[Any]:
    if isinstance(values, list):
        for value in values:
            yield from flattened(value)
    else:
        yield values


def _check_keys(table: dict[str, Any], names: list[str], kind: str, place: str, complete: bool) -> None:
    for key in table:
        if key not in names:
            raise InputError(f"unknown {kind} '{key}'; {suggest(key, names)}", place)
    missing = [name for name in names if name not in table]
    if complete and missing:
        cause = f"the {kind} '{missing[0]}' is missing"
        if others := missing[1:20]:
            cause += f", and so {'is' if len(others) == 1 else 'are'} {', '.join(others)}"
        raise InputError(cause, place)


def element_of(assignments: list[Assignment], scope: Scope, *, finite: bool = True) -> dict[FieldPath, Array]:
    """A single element, in the declared types."""
    element = {leaf.path: np.zeros((1, *leaf.shape), dtype_of(leaf.base)) for leaf, _, _ in assignments}
    for leaf, where, expression in assignments:
        element[leaf.path][where] = as_declared(expression.number(scope, finite=finite), leaf, expression.place)
    return element


def as_declared(values: Any, leaf: Leaf, place: str | None) -> Array:
    """Round to the kernel's own type. What that type cannot hold is an error, never a wrap or an infinity."""
    array = np.asarray(values)
    if array.dtype.kind not in "biuf":
        raise InputError(f"expected real numbers that fit in 64 bits, not {array.dtype}", place)
    return _as_floats(array, leaf, place) if leaf.base in FORMATS else _as_integers(array, leaf, place)


def _as_floats(array: Array, leaf: Leaf, place: str | None) -> Array:
    rounded = leaf.cast(array)
    if not np.can_cast(array.dtype, rounded.dtype):
        infinite_now = array[np.isinf(rounded)]
        too_large = infinite_now[np.isfinite(infinite_now)]
        if too_large.size:
            raise InputError(f"{too_large[0]} is too large for {leaf.base}", place)
    return rounded


def _as_integers(array: Array, leaf: Leaf, place: str | None) -> Array:
    if array.dtype.kind == "f":
        fractions = array[array != np.trunc(array)]
        if fractions.size:
            raise InputError(f"{fractions[0]} is not an integer, as {leaf.base} needs", place)
    if array.size:
        limits = np.iinfo(dtype_of(leaf.base))
        for extreme in (array.min(), array.max()):
            if np.isinf(extreme) or not limits.min <= int(extreme) <= limits.max:
                raise InputError(f"{extreme} is outside the range of {leaf.base}, {limits.min} to {limits.max}", place)
    return leaf.cast(array)
