"""Values for an element of a kernel's type: one for all of it, or a table of components or fields."""

import math
from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np

from halfweave.core.arrays import Array
from halfweave.core.errors import InputError, suggest
from halfweave.core.formats import FORMATS, dtype_of
from halfweave.core.layouts import Layout, Leaf

from .expressions import Expression


class Part(NamedTuple):
    """An expression, and the numbers of a leaf that it gives."""

    leaf: Leaf
    where: tuple[Any, ...]  # indexes the leaf's own axes
    expression: Expression


def component_names(leaf: Leaf) -> dict[str, int]:
    """The lane of a vector that each of OpenCL's names for it means. A scalar has none."""
    if leaf.lanes == 1:
        return {}
    letters = {letter: lane for lane, letter in enumerate("xyzw"[: leaf.lanes])} if leaf.lanes <= 4 else {}
    return letters | {f"s{lane:x}": lane for lane in range(leaf.lanes)}


def spread(written: Any, layout: Layout, place: str, *, complete: bool) -> list[Part]:
    """With `complete`, a table has to name every field and component."""
    return list(_spread(written, layout.leaves, 0, place, complete))


def _spread(written: Any, leaves: tuple[Leaf, ...], depth: int, place: str, complete: bool) -> Iterator[Part]:
    if not isinstance(written, dict | list):
        expression = Expression(written, place)
        yield from (Part(leaf, (...,), expression) for leaf in leaves)
    elif not leaves or len(leaves[0].path) > depth:
        if isinstance(written, list):
            raise InputError("a struct takes a table of its fields, not a list", place)
        _check_keys(written, list(dict.fromkeys(leaf.path[depth] for leaf in leaves)), "field", place, complete)
        for name, value in written.items():
            inside = tuple(leaf for leaf in leaves if leaf.path[depth] == name)
            yield from _spread(value, inside, depth + 1, f"{place}.{name}", complete)
    elif isinstance(written, dict):
        leaf = leaves[0]
        if leaf.lanes == 1:
            raise InputError(f"a {leaf.base} takes one number, not a table", place)
        lettered = leaf.lanes <= 4 and not any(key.startswith("s") for key in written)
        names = list("xyzw"[: leaf.lanes]) if lettered else [f"s{lane:x}" for lane in range(leaf.lanes)]
        _check_keys(written, names, "component", place, complete)
        for name, value in written.items():
            yield Part(leaf, (..., names.index(name)), Expression(value, f"{place}.{name}"))
    else:
        leaf, values = leaves[0], list(flattened(written))
        if len(values) != math.prod(leaf.shape):
            raise InputError(f"expected {math.prod(leaf.shape)} numbers, not {len(values)}", place)
        for at, (where, value) in enumerate(zip(np.ndindex(leaf.shape), values, strict=True)):
            yield Part(leaf, (..., *where), Expression(value, f"{place}[{at}]"))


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
    if complete and (missing := [name for name in names if name not in table]):
        others = f", and so {'are' if missing[2:] else 'is'} {', '.join(missing[1:20])}" * bool(missing[1:])
        raise InputError(f"the {kind} '{missing[0]}' is missing{others}", place)


def as_declared(values: Any, leaf: Leaf, place: str | None) -> Array:
    """Round to the kernel's own type. What that type cannot hold is an error, never a wrap or an infinity."""
    array = np.asarray(values)
    if array.dtype.kind not in "biuf":
        raise InputError(f"expected real numbers that fit in 64 bits, not {array.dtype}", place)
    if leaf.base in FORMATS:
        rounded = leaf.cast(array)
        if np.can_cast(array.dtype, rounded.dtype):
            return rounded
        infinite = np.isinf(rounded)
        if (too_large := array[infinite][np.isfinite(array[infinite])]).size:
            raise InputError(f"{too_large[0]} is too large for {leaf.base}", place)
        return rounded
    if array.dtype.kind == "f" and (fractions := array != np.trunc(array)).any():
        raise InputError(f"{array[fractions].flat[0]} is not an integer, as {leaf.base} needs", place)
    limits = np.iinfo(dtype_of(leaf.base))
    for extreme in (array.min(), array.max()) if array.size else ():
        if np.isinf(extreme) or not limits.min <= int(extreme) <= limits.max:
            raise InputError(f"{extreme} is outside the range of {leaf.base}, {limits.min} to {limits.max}", place)
    return leaf.cast(array)
