"""The headers that a CUDA source is read and compiled with. Clang and NVRTC get the same ones."""

import re
from collections.abc import Set
from functools import cache
from importlib import metadata, resources
from pathlib import Path

from halfweave.core.errors import MachineError

INSTALL = "install Halfweave's `cuda` extra"
STANDARD_HEADER = "halfweave_standard.h"  # comes before every source

# That header has all that device code may use of these.
_OF_C = "assert float limits math stddef stdint stdio stdlib string".split()
_EMPTY = (*(f"{name}.h" for name in _OF_C), *(f"c{name}" for name in _OF_C))
# These take seconds to compile, so only a source whose device code names one of their parts keeps its #include.
FROM_LIBCUDACXX = {
    "limits": ("numeric_limits",),
    "type_traits": tuple(
        """bool_constant conditional conditional_t decay_t enable_if enable_if_t false_type integral_constant
        is_floating_point is_floating_point_v is_integral is_integral_v is_same is_same_v is_signed is_unsigned
        remove_const remove_const_t remove_cv_t remove_reference_t true_type""".split()
    ),
}
_SIXTEEN_BITS = "#include <cuda_fp16.h>\n#include <cuda_bf16.h>\n#include <cuComplex.h>\n"
# The host's libraries, with the types that kernels get by way of their headers.
_OF_LIBRARIES = {
    **dict.fromkeys(("cublas.h", "cublas_v2.h", "cublasLt.h", "cusparse.h"), _SIXTEEN_BITS),
    "cufft.h": """#pragma once
#include <cuComplex.h>
typedef float cufftReal;
typedef double cufftDoubleReal;
typedef cuComplex cufftComplex;
typedef cuDoubleComplex cufftDoubleComplex;
""",
}
_ONLY_FOR_HOST = re.compile(r"GL|VDPAU|interop|rofiler|occupancy|^nvrtc|^nvvm")  # these need the host's own headers
_TYPE_OF_LIBRARY = re.compile(r"half|bfloat16|Complex|cufft")
# NVIDIA's own that are as slow, by how their names start, with the words that device code would need them for.
_SLOW = {
    "cooperative_groups": tuple(
        """cooperative_groups this_thread_block this_grid this_thread this_cluster thread_block thread_block_tile
        thread_group grid_group coalesced_group coalesced_threads tiled_partition""".split()
    ),
    "cub": ("cub",),
    "thrust": ("thrust",),
    "cuda/": ("cuda",),
    "mma.h": ("nvcuda", "wmma"),
    "nvcuda": ("nvcuda", "wmma"),
}


@cache
def own_headers() -> dict[str, str]:
    """Return the text of each header that stands in for one of the host's, by its name in an #include."""
    headers = dict.fromkeys(_EMPTY, "") | _OF_LIBRARIES
    headers[STANDARD_HEADER] = resources.files(__package__).joinpath("standard.h").read_text("ascii")
    for name, parts in FROM_LIBCUDACXX.items():
        declarations = " ".join(f"using cuda::std::{part};" for part in parts)
        headers[name] = f"#include <cuda/std/{name}>\nnamespace std {{ {declarations} }}\n"
    return headers


@cache
def nvidia_folders() -> tuple[Path, ...]:
    """Return the folders with NVIDIA's own headers, from its Python packages."""
    try:
        for package in ("nvidia-cuda-crt", "nvidia-cuda-cccl"):
            metadata.distribution(package)
        include = Path(str(metadata.distribution("nvidia-cuda-runtime").locate_file("nvidia/cu13/include")))
    except metadata.PackageNotFoundError:
        raise MachineError(f"CUDA needs NVIDIA's headers and compiler; {INSTALL}") from None
    return include, include / "cccl"


def is_needed(header: str, names: Set[str]) -> bool:
    """Whether device code with these names in it may need a header, or a namespace that the header declares."""
    if header in FROM_LIBCUDACXX:
        return not names.isdisjoint(FROM_LIBCUDACXX[header])
    if _ONLY_FOR_HOST.search(header):
        return False
    if header in _OF_LIBRARIES:
        return any(map(_TYPE_OF_LIBRARY.search, names))
    for start, signs in _SLOW.items():
        if header.startswith(start):
            return not names.isdisjoint(signs)
    return True
