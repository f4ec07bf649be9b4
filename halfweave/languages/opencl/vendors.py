"""Set Clang up for what only one vendor's compiler takes: its built-ins, and its assembly's registers."""

import re
from itertools import product
from typing import NamedTuple


class Vendor(NamedTuple):
    target: str
    arguments: tuple[str, ...]
    header: str = ""


_BUILT_IN = ("-Xclang", "-finclude-default-header", "-Xclang", "-fdeclare-opencl-builtins")
# With a GPU's target, Clang would look for that vendor's libraries, and know fewer extensions.
_ON_GPU = (*_BUILT_IN, "-nogpulib", "-Xclang", "-cl-ext=+all")
_INTEL_EXTENSIONS = """subgroups_char subgroups_short subgroups_long subgroup_local_block_io subgroup_buffer_prefetch
    bfloat16_conversions""".split()


def _matrix_products() -> list[str]:
    """cl_intel_subgroup_matrix_multiply_accumulate, and its split form. A has as many elements as the sum."""
    of_integers = [f"{a}8_{b}8_{{}}_k32" for a, b in product("iu", "iu")]
    of_integers += [f"{a}4_{b}4_{{}}_k64" for a, b in product("iu", "iu")]
    sums = {
        **dict.fromkeys(of_integers, ("int",)),
        "f16_f16_{}_k16": ("float", "half"),
        "bf16_bf16_{}_k16": ("float", "short"),
        "tf32_tf32_{}_k8": ("float",),
    }
    declarations = []
    for (name, bases), rows in product(sums.items(), ("", "2", "4", "8")):
        half_rows = {"": "", "2": "", "4": "2", "8": "4"}[rows]
        if name.startswith("tf32"):
            operands = [("matrix_mad", f"float{half_rows}, float8")]
        else:
            pairs = list(product(("int", "uint", "short", "ushort"), ("int8", "uint8")))
            operands = [("matrix_mad", f"{a}{rows}, {b}") for a, b in pairs]
            operands += [("split_matrix_mad", f"{a}{half_rows}, {b}") for a, b in pairs]
        for (kind, arguments), base in product(operands, bases):
            declarations.append(f"{base}{rows} intel_sub_group_{name.format(kind)}({arguments}, {base}{rows})")
    return declarations


def _block_accesses() -> list[str]:
    """cl_intel_subgroup_2d_block_io. The driver tells which of these shapes it has."""
    kinds = ("read", "read_transform", "read_transpose", "write", "prefetch")
    return [
        f"void intel_sub_group_2d_block_{kind}_{bits}b_{rows}r{columns}x{blocks}c"
        f"(const __global void *, int, int, int, int2{'' if kind == 'prefetch' else ', __private void *'})"
        for kind, bits, rows, columns, blocks in product(kinds, (8, 16, 32), (1, 2, 4, 8, 16, 32), (8, 16, 32), "124")
    ]


def _intel() -> Vendor:
    """Clang declares most of Intel's functions only in its full header, which takes longer to read."""
    lines = [f"#define cl_intel_{name} 1" for name in _INTEL_EXTENSIONS]
    lines += ["#include <opencl-c.h>", "#pragma OPENCL EXTENSION cl_khr_fp16 : enable"]
    lines += [f"__attribute__((overloadable)) {function};" for function in (*_matrix_products(), *_block_accesses())]
    lines += ["#pragma OPENCL EXTENSION cl_khr_fp16 : disable", ""]
    return Vendor("spir64", ("-cl-no-stdinc",), "\n".join(lines))


ANY_VENDOR = Vendor("spir64", _BUILT_IN)


def vendor_for(error: str) -> Vendor | None:
    """The one whose compiler would not give this error of Clang's."""
    if re.search(r"'__builtin_amdgcn_|constraint '[=+&]*[vsa{]|unknown register name", error):
        return Vendor("amdgcn-amd-amdhsa", _ON_GPU)
    if re.search(r"'__nvvm_|constraint '.*' in asm", error):
        return Vendor("nvptx64-nvidia-nvcl", _ON_GPU)
    return _intel() if re.search(r"(identifier|call to) 'intel_", error) else None
