"""TEMPORARY"""

from typing import Any

from halfweave.problem import offers


def search_space(sources: Any, sites: Any, kernels: Any, search: Any, fixed: Any, folder: Any, aspect: Any) -> Any:
    return offers.search_space(kernels, search, folder, aspect)
