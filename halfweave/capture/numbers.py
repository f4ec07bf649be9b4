"""Write a number that changes from one iteration to the next: as a formula if it has a simple one, else in a table."""

from collections.abc import Callable, Sequence
from functools import cached_property
from itertools import accumulate
from typing import Any

import numpy as np

from halfweave.core.arrays import Array

from .data_files import DataFiles
from .names import Names
from .values import Number

_VARIABLES = "tuvw"
_LONGEST_LIST = 16  # a longer table goes into a file
_LARGEST_IN_FORMULA = 2**40


class Iterations:
    """The times that a step runs, each with the values of the loops' variables."""

    def __init__(self, variables: dict[str, Array], number: Callable[[], Number | str]) -> None:
        self.variables = variables
        self._number = number

    @cached_property
    def number(self) -> Number | str:
        """An expression that counts them from 0."""
        return self._number()


OUTSIDE_LOOPS = Iterations({}, lambda: 0)


class Numbers:
    def __init__(self, files: DataFiles, names: Names) -> None:
        """`names` has the buffers' names."""
        self.tables: dict[str, Any] = {}
        self._files = files
        self._names = names
        self._table_of: dict[tuple[str, bytes], str] = {}

    def inside(self, outer: Iterations, counts: Sequence[int]) -> tuple[str, Iterations]:
        """A loop's variable, and the iterations of its body."""
        depth = len(outer.variables)
        variable = _VARIABLES[depth] if depth < len(_VARIABLES) else f"t{depth + 1}"
        variables = {name: np.repeat(values, counts) for name, values in outer.variables.items()}
        variables[variable] = np.concatenate([np.arange(count) for count in counts])

        def number() -> str:
            start = self.written([0, *accumulate(counts)][:-1], "first", outer)
            return f"{start} + {variable}" if start else variable

        return variable, Iterations(variables, number)

    def written(self, values: Sequence[Number], name: str, iterations: Iterations) -> Number | str:
        # NumPy would make floats of a mix of small integers and those from 2**63 on.
        array = np.array(values, np.uint64 if isinstance(values[0], int) and max(values) >= 2**63 else None)
        bits = array.view(f"u{array.itemsize}")  # in which -0.0 is not 0.0, and a NaN equals itself
        if (bits == bits[0]).all():
            return values[0]
        if formula := _formula(array, iterations):
            return formula
        for variable, indices in iterations.variables.items():
            table = np.zeros(indices.max() + 1, array.dtype)
            table[indices] = array
            if np.array_equal(table[indices].view(bits.dtype), bits):
                return f"{self._table(name, table)}[{variable}]"
        return f"{self._table(name, array)}[{iterations.number}]"

    def _table(self, name: str, values: Array) -> str:
        key = (values.dtype.str, values.tobytes())
        if key not in self._table_of:
            table = self._table_of[key] = self._names.new(f"{name}_values")
            is_short = len(values) <= _LONGEST_LIST
            self.tables[table] = values.tolist() if is_short else self._files.file_of_table(table, values)
        return self._table_of[key]


def _formula(values: Array, iterations: Iterations) -> str | None:
    """A whole number, plus whole multiples of the variables."""
    is_whole = (np.abs(values) < _LARGEST_IN_FORMULA) & (values == np.trunc(values))
    if not is_whole.all() or np.signbit(values[values == 0]).any():
        return None
    whole, variables = values.astype(np.int64), iterations.variables
    total = sum(variables.values())
    factors = {}
    for name, indices in variables.items():
        alone = np.flatnonzero((indices == 1) & (total == 1))
        factors[name] = int(whole[alone[0]] - whole[0]) if alone.size else 0
    if (whole[0] + sum(factor * variables[name] for name, factor in factors.items()) != whole).any():
        return None
    terms = [str(whole[0])] if whole[0] else []
    for name, factor in factors.items():
        if factor:
            term = name if abs(factor) == 1 else f"{abs(factor)} * {name}"
            terms.append(f"- {term}" if factor < 0 else f"+ {term}")
    return " ".join(terms).removeprefix("+ ")
