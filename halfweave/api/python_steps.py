"""A caller's functions among the steps: their tables in a campaign, and how they are called."""

import inspect
from collections.abc import Callable, Mapping, Sequence
from itertools import count
from typing import Any

import numpy as np

from halfweave.core.arrays import Array, is_extension
from halfweave.core.errors import InputError
from halfweave.runner.parent.python_steps import StepFunction

from .functions import arguments_for
from .options import Options

Function = Callable[..., Any]


def with_named_steps(options: Options) -> Options:
    """Put a table in the place of each function in `steps`, and the function into `functions` under its name."""
    given = options.get("functions", {})
    if not (isinstance(given, Mapping) and all(map(callable, given.values()))):
        raise InputError("give a dict of functions, by the names that the steps have for them", "functions")
    if "steps" not in options:
        return options
    functions = dict(given)
    steps = _as_tables(options["steps"], functions)
    return {**options, "steps": steps, "functions": functions}


def _as_tables(steps: Any, functions: dict[str, Function]) -> Any:
    """Mistakes in the steps are left to the campaign's own check."""
    if isinstance(steps, str) or not isinstance(steps, Sequence):
        return steps
    return [_as_table({"python": step} if callable(step) else step, functions) for step in steps]


def _as_table(step: Any, functions: dict[str, Function]) -> Any:
    if not isinstance(step, Mapping):
        return step
    if "steps" in step:
        return {**step, "steps": _as_tables(step["steps"], functions)}
    function = step.get("python")
    if isinstance(function, str):
        function = functions.get(function)
    if not callable(function):
        return step
    name = _name_for(function, functions)
    functions[name] = function
    return {"takes": _parameters_of(function, name), **step, "python": name}


def _name_for(function: Function, functions: Mapping[str, Function]) -> str:
    """Its own name, with a number if another function has taken that."""
    if known := [name for name, other in functions.items() if other is function]:
        return known[0]
    own = str(getattr(function, "__name__", "step")).strip("<>")
    names = (own if number == 1 else f"{own}_{number}" for number in count(1))
    return next(name for name in names if name not in functions)


def _parameters_of(function: Function, name: str) -> list[str]:
    try:
        parameters = inspect.signature(function).parameters.values()
    except ValueError:
        raise InputError(f"'{name}' has no named parameters; wrap it in a function that has", "steps") from None
    if any(parameter.kind in (parameter.VAR_POSITIONAL, parameter.VAR_KEYWORD) for parameter in parameters):
        raise InputError(f"'{name}' has to name each buffer and number that it takes, with no * or **", "steps")
    return [parameter.name for parameter in parameters]


def checked_step(name: str, function: Function) -> StepFunction:
    """Wrap a user's step, so that it gives arrays by name or raises an `InputError`."""

    def step(values: Mapping[str, Any], known: Sequence[str]) -> dict[str, Array]:
        for value in values.values():
            if isinstance(value, np.ndarray):
                value.flags.writeable = False  # it is a copy, so a change in place would be lost without a word
        try:
            in_order, by_name = arguments_for(function, values, known)
        except InputError as error:
            raise InputError(f"'{name}' cannot be called: {error}") from None
        try:
            returned = function(*in_order, **by_name)
        except Exception as error:
            raise InputError(f"'{name}' raised {type(error).__name__}: {error}") from error
        return _as_arrays(name, {} if returned is None else returned)

    return step


def _as_arrays(name: str, returned: Any) -> dict[str, Array]:
    if not isinstance(returned, Mapping):
        raise InputError(f"'{name}' has to return a dict of arrays and numbers by name, not {type(returned).__name__}")
    arrays = {}
    for key, value in returned.items():
        try:
            array = np.asarray(value)
        except (TypeError, ValueError) as error:
            raise InputError(f"'{name}' returns no array of numbers for '{key}': {error}") from error
        if array.dtype.hasobject:
            raise InputError(f"'{name}' returns no array of numbers for '{key}', but {type(value).__name__}")
        arrays[str(key)] = array.astype(np.float32) if is_extension(array.dtype) else array
    return arrays
