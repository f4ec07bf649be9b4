"""Find which variables of an OpenCL or CUDA kernel can be half or float, and what that gains and costs."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from .core.errors import HalfweaveError, InputError, MachineError, RunError
from .core.garbage import collector_paused

if TYPE_CHECKING:
    from .api.client import Client
    from .api.one_variant import Check, Run, check, run
    from .api.result import Result, Variant, load
    from .api.tuning import tune

__all__ = [
    "Check",
    "Client",
    "HalfweaveError",
    "InputError",
    "MachineError",
    "Result",
    "Run",
    "RunError",
    "Variant",
    "check",
    "load",
    "run",
    "tune",
]

# Every command and child process passes through here, and most need none of these.
_HOMES = {
    "tune": ".api.tuning",
    "Client": ".api.client",
    **dict.fromkeys(("Result", "Variant", "load"), ".api.result"),
    **dict.fromkeys(("Check", "Run", "check", "run"), ".api.one_variant"),
}


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'halfweave' has no attribute '{name}'")
    with collector_paused():
        return getattr(import_module(_HOMES[name], __name__), name)


def __dir__() -> list[str]:
    return __all__
