"""The OpenCL C that saves and restores a program's variables."""

from collections.abc import Sequence

from halfweave.languages.builds import RestoringText

_KERNELS = """
__kernel void ${size_kernel}(__global ulong *$size) {{ *$size = {size}; }}
__kernel void ${copy_kernel}(__global uchar *$saved, int $restore)
{{
    size_t $at = get_global_id(0);
{copies}
}}
"""
_COPY = """\
    if ($at < sizeof({name})) {{
        __global uchar *$bytes = (__global uchar *)&{name};
        if ($restore) $bytes[$at] = $saved[$at]; else $saved[$at] = $bytes[$at];
    }}
    $saved += sizeof({name});"""

_RESET = """
__global uchar $initial[{size}];
__global ulong $last_pass = 0;
void $reset(ulong $pass)
{{
    if (get_global_id(0) || get_global_id(1) || get_global_id(2) || $pass == $last_pass) return;
    int $restore = $last_pass != 0;
    $last_pass = $pass;
    for (size_t $at = 0; $at < sizeof $initial; $at++) {{
    __global uchar *$saved = $initial;
{copies}
    }}
}}
"""


class OpenCLRestoringText(RestoringText):
    pass_parameter = "ulong $pass"
    reset_prototype = "void $reset(ulong $pass);"

    def copy_kernels(self, variables: Sequence[str], size_kernel: str, copy_kernel: str) -> str:
        size, copies = _total_size(variables), _copies(variables)
        return _KERNELS.format(size=size, copies=copies, size_kernel=size_kernel, copy_kernel=copy_kernel)

    def reset_function(self, variables: Sequence[str]) -> str:
        return _RESET.format(size=_total_size(variables), copies=_copies(variables))


def _total_size(variables: Sequence[str]) -> str:
    return " + ".join(f"sizeof({name})" for name in variables)


def _copies(variables: Sequence[str]) -> str:
    return "\n".join(_COPY.format(name=name) for name in variables)
