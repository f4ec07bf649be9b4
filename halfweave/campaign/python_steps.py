"""What a step that is a Python function gets and gives. The runner calls the function itself."""

import math
from collections.abc import Callable, Mapping
from typing import NamedTuple, NoReturn

from halfweave.core.arrays import Array
from halfweave.core.errors import InputError, suggest
from halfweave.core.layouts import Data, Layout

from .data import field_at
from .elements import as_declared
from .expressions import Scope
from .shapes import Shape
from .steps import Python


class Returned(NamedTuple):
    buffers: dict[str, Data]  # by the names that the step knows, in their declared types
    numbers: dict[str, int | float]


# It gets the step, the memory that each buffer's name means, and the variables' values.
CallPython = Callable[[Python, Mapping[str, str], Scope], Returned]


def no_python(step: Python, *_: object) -> NoReturn:
    raise InputError(f"there is no Python function for '{step.function}'", step.place)


def returned_by(
    step: Python, values: Mapping[str, Array], layouts: Mapping[str, Layout], shapes: Mapping[str, Shape]
) -> Returned:
    """Check a function's values, and sort them into buffers and numbers."""
    returned = Returned({}, {})
    for name, array in values.items():
        place = f"{step.place}: what '{step.function}' returns for '{name}'"
        if name in layouts:
            if step.writes is not None and name not in step.writes:
                raise InputError("this buffer is not among the step's `writes`", place)
            returned.buffers[name] = _contents(array, layouts[name], shapes[name], place)
        elif array.ndim or array.dtype.kind not in "biuf":
            raise InputError(
                f"it is no single number, and no kernel has such a buffer; {suggest(name, layouts)}", place
            )
        elif name not in step.may_set:
            raise InputError("it is a constant, or no step uses a number of this name", place)
        else:
            returned.numbers[name] = float(array) if array.dtype.kind == "f" else int(array)
    return returned


def _contents(array: Array, layout: Layout, shape: Shape, place: str) -> Data:
    data = {}
    for leaf in layout.leaves:
        values, wanted = field_at(array, leaf.path, place), (*shape, *leaf.shape)
        if values.shape != wanted and not (values.ndim <= 1 and values.size == math.prod(wanted)):
            raise InputError(f"it has the shape {list(values.shape)}, and the buffer needs {list(wanted)}", place)
        data[leaf.path] = as_declared(values, leaf, place).reshape(-1, *leaf.shape)
    return data
