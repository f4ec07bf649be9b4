"""The OpenCL C of bounds checks."""

from collections.abc import Mapping

from halfweave.languages.bounds import BoundsText, Operands, Reports
from halfweave.source.tree import Call

from .bounds_builtins import checked_builtin
from .bounds_prelude import prelude


class OpenCLBoundsText(BoundsText):
    kernel_parameters = "__global uint *$report, __global const ulong *$table, uint $launch"
    kernel_start = "$State $state; __private $State *$s = &$state;"
    state_parameter = "__private $State *$s"
    line_parameter = "uint $line"
    # Intel's vectoriser can get the distance between two private addresses wrong. This hint turns it off.
    exact_addresses = "__attribute__((vec_type_hint(float4)))"
    image_axes = "xyz"
    unsigned_long = "ulong"

    def prelude(self, constants: Mapping[str, int], *, detailed: bool, stores_pointers: bool) -> str:
        return prelude(constants, detailed=detailed, stores_pointers=stores_pointers)

    def checked_builtin(self, call: Call, reports: Reports, operands: Operands) -> str | None:
        return checked_builtin(call, reports, operands)

    def returns_its_pointer(self, call: Call) -> bool:
        return call.name.removeprefix("__") in ("to_global", "to_local", "to_private")
