"""Call CUDA's driver, and sort its errors into those of a back end."""

from collections.abc import Callable
from typing import Any

from cuda.bindings import driver as cu

from halfweave.backends.errors import ContextCorrupted, DeviceError, LaunchFailed, OutOfMemory

Result = cu.CUresult
Answer = tuple[Any, ...]  # a status, and then what the C function writes through its pointers

# With these the driver turns down the call itself, and the context is as it was.
_REFUSALS = {
    Result.CUDA_ERROR_INVALID_VALUE,
    Result.CUDA_ERROR_NOT_FOUND,
    Result.CUDA_ERROR_LAUNCH_OUT_OF_RESOURCES,
    Result.CUDA_ERROR_INVALID_CLUSTER_SIZE,
}


def attempt(function: Callable[..., Answer], *arguments: object) -> Answer:
    """For a caller that expects some statuses. It hands the answer to `checked` if it gets another."""
    try:
        return function(*arguments)
    except KeyError as error:  # the bindings have no name for a newer driver's status
        raise ContextCorrupted(f"{function.__name__} fails with CUDA's error {error}") from None


def checked(answer: Answer) -> Any:
    """Give an answer's one value, or a list if it has none or several."""
    status, *values = answer
    if status:
        raise device_error(status)
    return values[0] if len(values) == 1 else values


def call(function: Callable[..., Answer], *arguments: object) -> Any:
    return checked(attempt(function, *arguments))


def device_error(status: Any) -> DeviceError:
    if status in _REFUSALS:
        return LaunchFailed(words_for(status))
    if status == Result.CUDA_ERROR_OUT_OF_MEMORY:
        return OutOfMemory(words_for(status))
    # An illegal address, a trap or a failed assert is sticky: every later call of this process gets it too.
    return ContextCorrupted(words_for(status))


def words_for(status: Any) -> str:
    _, text = cu.cuGetErrorString(status)
    return f"{status.name}: {text.decode(errors='replace')}" if text else str(status.name)
