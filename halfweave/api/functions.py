"""Call users' own references and metrics, and check what they give."""

import inspect
import math
from collections.abc import Callable, Mapping, Sequence
from typing import Any

import numpy as np

from halfweave.core.arrays import Array
from halfweave.core.errors import InputError, suggest


def expected_outputs(
    function: Callable[..., Any], inputs: Mapping[str, Any], outputs: Sequence[str]
) -> dict[str, Array]:
    """The function gets the inputs that its parameters name."""
    if isinstance(function, np.ufunc):
        raise InputError(f"wrap it to say which input it takes, as in lambda x: np.{function.__name__}(x)", "reference")
    in_order = []
    by_name: dict[str, Any] = {}
    for one in inspect.signature(function).parameters.values():
        if one.kind is one.VAR_KEYWORD:
            by_name |= inputs
        elif one.name in inputs and one.kind is one.POSITIONAL_ONLY:
            in_order.append(inputs[one.name])
        elif one.name in inputs:
            by_name[one.name] = inputs[one.name]
        elif one.default is one.empty:
            raise InputError(f"its parameter '{one.name}' names no input; {suggest(one.name, inputs)}", "reference")
    given = function(*map(_promoted, in_order), **{name: _promoted(value) for name, value in by_name.items()})
    if not isinstance(given, Mapping):
        if len(outputs) > 1:
            cause = f"the outputs are {', '.join(outputs)}, so return a dict of them, or name fewer in `outputs`"
            raise InputError(cause, "reference")
        given = {outputs[0]: given}
    expected = {name: np.asarray(given.get(name)) for name in outputs}
    for name, values in expected.items():
        if values.dtype.kind not in "biuf" and values.dtype.names is None:
            raise InputError(f"it returns no array of real numbers for '{name}'", "reference")
    return expected


def _promoted(value: Any) -> Any:
    """As C does, where NumPy would wrap around."""
    is_narrow = isinstance(value, np.ndarray) and value.dtype.kind in "iu" and value.dtype.itemsize < 4
    return value.astype(np.int32) if is_narrow else value


def checked_metric(function: Callable[[Array, Array], float]) -> Callable[[Array, Array], float | None]:
    def metric(got: Array, reference: Array) -> float | None:
        value = np.asarray(function(got, reference))
        if value.size != 1 or value.dtype.kind not in "biuf" or (value < 0).any():
            raise InputError(f"it has to return one number, zero for no error and larger for worse: {value}", "metric")
        return figure if math.isfinite(figure := float(value.item())) else None

    return metric
