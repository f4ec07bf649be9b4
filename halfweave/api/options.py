"""What `tune` takes, on this machine and through a server."""

import os
import re
from collections.abc import Callable, Mapping, Sequence
from typing import Any, TypedDict, cast

from halfweave.core.arrays import Array
from halfweave.core.errors import InputError, suggest
from halfweave.languages.registry import SOURCE_SUFFIXES

Source = str | os.PathLike[str]  # a text, or the path of a file
Size = int | str | Sequence[int | str]


class Options(TypedDict, total=False):
    language: str  # of a text, if its kernels' keyword does not tell
    kernel: str  # which, if the source has several; a template with its arguments
    local: Size
    # CUDA's, in place of `size` and `local`.
    grid: Size
    block: Size
    shared: int | str  # elements of the extern __shared__ array
    symbols: Mapping[str, Any]  # the data of __constant__ and __device__ variables, by name
    outputs: str | Sequence[str]
    budget: float
    metric: str | Callable[[Array, Array], float]
    metric_name: str  # for a function, whose measurements are then reused
    reference: str | Callable[..., Any] | Array | Mapping[str, Array]
    other_inputs: Sequence[Mapping[str, Any]]  # arrays by buffer, and maybe a `reference`
    aspect: Source
    headers: Mapping[str, str]
    functions: Mapping[str, Callable[..., Any]]  # for the steps that a campaign file or an archive only names
    # As in a campaign file.
    name: str
    options: Sequence[str]
    constants: Mapping[str, Any]
    steps: Sequence[Mapping[str, Any] | Callable[..., Any]]
    quality: Mapping[str, Any]
    search: Mapping[str, Any]
    ranges: Mapping[str, Sequence[float]]


def checked_options(options: Options) -> Options:
    """Refuse an unknown option, and leave out those that are None."""
    known = Options.__annotations__
    for key in options:
        if key not in known:
            raise InputError(f"unknown argument; {suggest(key, known)}", key)
    if options.get("metric_name") is not None and not callable(options.get("metric")):
        raise InputError("it names a function, so give one as `metric`", "metric_name")
    return cast(Options, {key: value for key, value in options.items() if value is not None})


def picked(options: Mapping[str, Any], *keys: str) -> dict[str, Any]:
    """Those of these options that are given."""
    return {key: options[key] for key in keys if key in options}


def is_path(source: Source) -> bool:
    """No kernel or aspect is one word with an ending."""
    return not isinstance(source, str) or bool(re.fullmatch(r"[^\n{;]*\.\w+", source))


def is_campaign(source: Source) -> bool:
    """Whether it is the path of a campaign file or of an archive, and not a kernel."""
    return is_path(source) and not str(source).endswith(SOURCE_SUFFIXES)
