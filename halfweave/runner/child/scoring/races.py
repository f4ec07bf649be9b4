"""Tell whether the original gives the same outputs twice."""

from collections.abc import Mapping

import numpy as np

from halfweave.campaign.plan import Plan
from halfweave.core.chunks import spans_of
from halfweave.core.layouts import Data


def first_difference(plan: Plan, first: Mapping[str, Data], second: Mapping[str, Data]) -> str | None:
    """An element whose bits differ between two passes."""
    for name, data in first.items():
        for path, values in data.items():
            bits, others = f"u{values.itemsize}", second[name][path]
            for span in spans_of(values, others):
                differs = values[span].view(bits) != others[span].view(bits)
                if differs.any():
                    position = span.start * differs[0].size + np.argmax(differs)
                    index = np.unravel_index(position, (*plan.shapes[name], *values.shape[1:]))
                    return f"{'.'.join((name, *path))}{list(map(int, index))}"
    return None


def race_warning(element: str) -> str:
    return (
        f"the original has a race: two passes on the same inputs gave different values for {element}. Work-items"
        " write what others read or write, or add atomically in a varying order, so every error varies too"
    )
