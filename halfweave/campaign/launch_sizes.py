"""The keys that size a launch: OpenCL's `global` and `local`, or CUDA's `grid` and `block`."""

from halfweave.core.errors import InputError

from . import model
from .expressions import Expression


def check_sizes(step: model.Launch, place: str, *, has_grids: bool) -> None:
    of_opencl = {"global": step.global_, "local": step.local, "offset": step.offset}
    of_cuda = {"grid": step.grid, "block": step.block, "shared": step.shared}
    for key, value in (of_opencl if has_grids else of_cuda).items():
        if value is not None and has_grids:
            raise InputError("a CUDA kernel is launched with `grid` and `block`", f"{place}.{key}")
        if value is not None:
            raise InputError("this is for a .cu source; OpenCL launches with `global` and `local`", f"{place}.{key}")
    for key in ("grid", "block") if has_grids else ("global",):
        if (of_opencl | of_cuda)[key] is None:
            raise InputError(f"`{key}` is missing", place)
    for key in ("local", "offset"):
        if of_opencl[key] is not None and len(of_opencl[key] or ()) != len(step.global_ or ()):
            raise InputError(f"`{key}` and `global` need the same number of dimensions", f"{place}.{key}")


def product(blocks: Expression, threads: Expression) -> Expression:
    return Expression(f"({blocks.text}) * ({threads.text})", blocks.place)
