"""Sort PyOpenCL's errors into those of a back end."""

import re
from collections.abc import Callable
from functools import wraps
from typing import ParamSpec, TypeVar

import pyopencl as cl

from halfweave.backends.errors import BuildFailed, ContextCorrupted, DeviceError, LaunchFailed, OutOfMemory

_LOG_LENGTH = 2000
_CODES = cl.status_code
WRONG_LAUNCH_SIZE = {
    _CODES.INVALID_WORK_DIMENSION,
    _CODES.INVALID_WORK_GROUP_SIZE,
    _CODES.INVALID_WORK_ITEM_SIZE,
    _CODES.INVALID_GLOBAL_WORK_SIZE,
}
_REFUSALS = WRONG_LAUNCH_SIZE | {
    _CODES.INVALID_ARG_INDEX,
    _CODES.INVALID_ARG_SIZE,
    _CODES.INVALID_ARG_VALUE,
    _CODES.INVALID_KERNEL_ARGS,
    _CODES.INVALID_MEM_OBJECT,
    _CODES.INVALID_SAMPLER,
    _CODES.INVALID_VALUE,
    _CODES.INVALID_IMAGE_SIZE,
}
_NO_MEMORY = {_CODES.MEM_OBJECT_ALLOCATION_FAILURE, _CODES.OUT_OF_HOST_MEMORY, _CODES.INVALID_BUFFER_SIZE}

Parameters = ParamSpec("Parameters")
Result = TypeVar("Result")


def device_error(error: cl.Error) -> DeviceError:
    if error.code in _REFUSALS:
        return LaunchFailed(str(error))
    if error.code in _NO_MEMORY:
        return OutOfMemory(str(error))
    # Any other error may come from an earlier kernel that has broken the context, as NVIDIA's do.
    return ContextCorrupted(str(error))


def build_error(error: cl.Error) -> BuildFailed:
    # PyOpenCL wraps the compiler's log in lines of its own, and PoCL's names temporary files.
    lines = [line.strip() for line in str(error).splitlines() if line.strip()]
    causes = [line for line in lines if "error" in line.lower()] or lines[:3]
    log = re.sub(r"\S*tempfile_\w+\.cl:| <Spelling=.*?:\d+:\d+>", "", "; ".join(causes))
    return BuildFailed(log[:_LOG_LENGTH])


def calls_driver(function: Callable[Parameters, Result]) -> Callable[Parameters, Result]:
    """Make a function raise a `DeviceError` in place of PyOpenCL's error."""

    @wraps(function)
    def translating(*arguments: Parameters.args, **keywords: Parameters.kwargs) -> Result:
        try:
            return function(*arguments, **keywords)
        except cl.Error as error:
            raise device_error(error) from None

    return translating
