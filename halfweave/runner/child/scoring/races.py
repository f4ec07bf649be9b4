"""Tell whether the original gives the same outputs twice."""

from collections.abc import Mapping

import numpy as np

from halfweave.campaign.plan import Plan
from halfweave.core.layouts import Data


def first_difference(plan: Plan, first: Mapping[str, Data], second: Mapping[str, Data]) -> str | None:
    """An element whose bits differ between two passes."""
    for name, data in first.items():
        for path, values in data.items():
            bits = f"u{values.itemsize}"
            differs = values.view(bits) != second[name][path].view(bits)
            if differs.any():
                index = np.unravel_index(np.argmax(differs), (*plan.shapes[name], *values.shape[1:]))
                return f"{'.'.join((name, *path))}{list(map(int, index))}"
    return None


def race_warning(element: str) -> str:
    return (
        f"the original has a race: two passes on the same inputs gave different values for {element}. Work-items"
        " write what others read or write, or add atomically in a varying order, so every error varies too"
    )
