"""The single launch that `tune` makes of a kernel's arguments, if it is given no steps."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

from halfweave.core.layouts import Parameter

from .arguments import Arguments, as_written, by_name


@dataclass
class LaunchArguments:
    """A launch's arguments, sorted into buffers and values."""

    written: list[Any] = field(default_factory=list)  # as a campaign file has them, in order
    buffers: dict[str, Any] = field(default_factory=dict)  # as the caller gave them
    writable: list[str] = field(default_factory=list)  # the buffers that are outputs by default
    buffer_of: dict[str, str] = field(default_factory=dict)  # by parameter
    values: dict[Parameter, Any] = field(default_factory=dict)  # the written arguments that are passed by value


def launch_arguments(kernel: str, parameters: Sequence[Parameter], args: Arguments) -> LaunchArguments:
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
