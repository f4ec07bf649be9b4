"""The single launch that `tune` makes of a kernel's arguments, if it is given no steps."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

from halfweave.core.errors import InputError
from halfweave.core.layouts import Parameter
from halfweave.languages.language import Language
from halfweave.languages.registry import DEFAULT_LANGUAGE

from .arguments import Arguments, as_written, by_name
from .options import Options, Size, picked

CUDA_SIZES = ("grid", "block", "shared")


@dataclass
class LaunchArguments:
    """A launch's arguments, sorted into buffers and values."""

    written: list[Any] = field(default_factory=list)  # as a campaign file has them, in order
    buffers: dict[str, Any] = field(default_factory=dict)  # as the caller gave them
    writable: list[str] = field(default_factory=list)  # the buffers that are outputs by default
    buffer_of: dict[str, str] = field(default_factory=dict)  # by parameter
    values: dict[Parameter, Any] = field(default_factory=dict)  # the written arguments that are passed by value


def launch_sizes(language: Language, size: Size | None, options: Options) -> Mapping[str, Any]:
    """The keys of the step that give them."""
    if language is DEFAULT_LANGUAGE:
        if others := picked(options, *CUDA_SIZES):
            raise InputError("this is for CUDA; an OpenCL launch takes `size` and `local`", next(iter(others)))
        if size is None:
            raise InputError("the launch's global size is missing", "size")
        return {"global": size, "local": options.get("local")}
    if size is not None or "local" in options:
        cause = "this is for OpenCL; a CUDA launch takes `grid`, in blocks, and `block`, in threads"
        raise InputError(cause, "local" if size is None else "size")
    for key in ("grid", "block"):
        if key not in options:
            raise InputError(f"the launch's {key} is missing", key)
    return picked(options, *CUDA_SIZES)


def launch_arguments(kernel: str, parameters: Sequence[Parameter], args: Arguments) -> LaunchArguments:
    parameters = [parameter for parameter in parameters if parameter.is_argument]
    given = by_name(kernel, [parameter.name for parameter in parameters], args)
    launch = LaunchArguments()
    for parameter in parameters:
        value = given[parameter.name]
        if parameter.kind in ("buffer", "image"):
            # One array that is given twice is one buffer, as it would be on a host.
            buffer = next((name for name, other in launch.buffers.items() if other is value), parameter.name)
            launch.written.append(buffer)
            launch.buffers[buffer] = value
            launch.buffer_of[parameter.name] = buffer
            if not parameter.const:
                launch.writable.append(buffer)
        else:
            written = as_written(value, parameter)
            launch.written.append(written)
            if parameter.kind == "value":
                launch.values[parameter] = written
    return launch
