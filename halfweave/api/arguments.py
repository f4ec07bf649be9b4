"""A kernel's arguments, from the forms that Python's host programs have them in."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Any

import numpy as np

from halfweave.campaign.elements import assignments_of, element_of
from halfweave.core.errors import InputError
from halfweave.core.layouts import Parameter, as_array

from .arrays import as_uploaded

Arguments = Mapping[str, Any] | Sequence[Any]


def by_name(kernel: str, names: Sequence[str], args: Arguments) -> Mapping[str, Any]:
    takes = f"{kernel} takes {', '.join(names)}"
    if not isinstance(args, Mapping):
        if len(args) != len(names):
            raise InputError(f"there are {len(args)}, and {takes}", "args")
        return dict(zip(names, args, strict=True))
    for name in args:
        if name not in names:
            raise InputError(f"'{name}' is unknown; {takes}", "args")
    for name in names:
        if name not in args:
            raise InputError(f"'{name}' is missing; {takes}", "args")
    return args


def parameters_of_buffers(steps: Any, kernels: Mapping[str, Sequence[Parameter]]) -> dict[str, Parameter]:
    """A parameter that gives each buffer its type. Mistakes in the steps are left to the campaign's own check."""
    found: dict[str, Parameter] = {}
    partners = []
    for step in _flattened(plain(steps)):
        args = step.get("args")
        pair = step.get("swap", [step.get("copy"), step.get("to")])
        if isinstance(args, list):
            for name, parameter in zip(args, kernels.get(str(step.get("kernel")), ()), strict=False):
                if parameter.kind in ("buffer", "image"):
                    found.setdefault(str(name), parameter)
        elif isinstance(pair, list):
            partners.append([str(name) for name in pair])
    for _ in partners:  # a type may pass through several of them
        for names in partners:
            if typed := [found[name] for name in names if name in found]:
                found = dict.fromkeys(names, typed[0]) | found
    return found


def kernels_launched(steps: Any) -> list[str]:
    names = (step.get("kernel") for step in _flattened(plain(steps)))
    return list(dict.fromkeys(name for name in names if isinstance(name, str)))


def _flattened(steps: Any) -> Iterator[dict[str, Any]]:
    if not isinstance(steps, list):
        return
    for step in steps:
        if isinstance(step, dict):
            yield step
            yield from _flattened(step.get("steps"))


def as_written(value: Any, parameter: Parameter) -> Any:
    """An argument that is no buffer, as a campaign file would have it."""
    # PyOpenCL's class is known by its name, so that this process loads no driver.
    if parameter.kind == "local" and type(value).__name__ == "LocalMemory":
        return {"local": value.size // parameter.layout.size}
    if parameter.kind == "local" and not isinstance(value, Mapping):
        return {"local": value}
    if parameter.kind == "value" and isinstance(value, np.ndarray | np.void):
        value = as_uploaded(np.asarray(value), parameter.layout, parameter.name)
    return plain(value)


def plain(value: Any) -> Any:
    """The value as JSON can hold it, with nothing of NumPy's in it."""
    if isinstance(value, np.ndarray | np.generic):
        if value.ndim == 0 and value.dtype.names:
            struct: Any = value
            return {name: plain(struct[name]) for name in value.dtype.names}
        return value.tolist()
    if isinstance(value, Mapping):
        return {key: plain(inner) for key, inner in value.items()}
    if isinstance(value, Sequence) and not isinstance(value, str | bytes):
        return list(map(plain, value))
    if value is None or isinstance(value, str | int | float):
        return value
    raise InputError(f"a campaign cannot hold a {type(value).__name__}")


def as_passed(written: Any, parameter: Parameter, constants: Mapping[str, int | float]) -> Any:
    """The value that the kernel gets."""
    assignments = assignments_of(written, parameter.layout, parameter.name, complete=True)
    value = as_array(element_of(assignments, dict(constants)), (1,))[0]
    return value.item() if isinstance(value, np.number) else value
