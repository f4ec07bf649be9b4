"""Call users' own references and metrics, and check what they give."""

import inspect
import math
from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Any

import numpy as np

from halfweave.core.arrays import Array
from halfweave.core.errors import InputError, suggest, within


def expected_outputs(
    function: Callable[..., Any], inputs: Mapping[str, Any], outputs: Sequence[str]
) -> dict[str, Array]:
    """Call a reference with the inputs that its parameters name, and give its arrays by output."""
    if isinstance(function, np.ufunc):
        raise InputError(f"wrap it to say which input it takes, as in lambda x: np.{function.__name__}(x)", "reference")
    with within("reference"):
        in_order, by_name = arguments_for(function, inputs, inputs)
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


def arguments_for(
    function: Callable[..., Any], values: Mapping[str, Any], known: Iterable[str]
) -> tuple[list[Any], dict[str, Any]]:
    """The values that a function's parameters name. `known` is for the message if one names none."""
    in_order = []
    by_name: dict[str, Any] = {}
    for parameter in inspect.signature(function).parameters.values():
        if parameter.kind is parameter.VAR_KEYWORD:
            by_name |= values
        elif parameter.name in values and parameter.kind is parameter.POSITIONAL_ONLY:
            in_order.append(values[parameter.name])
        elif parameter.name in values:
            by_name[parameter.name] = values[parameter.name]
        elif parameter.default is parameter.empty:
            raise InputError(f"its parameter '{parameter.name}' names no input; {suggest(parameter.name, known)}")
    return in_order, by_name


def _promoted(value: Any) -> Any:
    """Widen narrow integers as C does, where NumPy would wrap around."""
    is_narrow = isinstance(value, np.ndarray) and value.dtype.kind in "iu" and value.dtype.itemsize < 4
    return value.astype(np.int32) if is_narrow else value


def checked_metric(function: Callable[[Array, Array], float]) -> Callable[[Array, Array], float | None]:
    """Wrap a user's metric, so that it gives a float, or None where it is not finite."""

    def metric(got: Array, reference: Array) -> float | None:
        value = np.asarray(function(got, reference))
        if value.size != 1 or value.dtype.kind not in "biuf" or (value < 0).any():
            raise InputError(f"it has to return one number, zero for no error and larger for worse: {value}", "metric")
        figure = float(value.item())
        return figure if math.isfinite(figure) else None

    return metric
