"""Keep a campaign's arrays in files, where they outlast a crash."""

from collections.abc import Callable, Collection, Mapping
from pathlib import Path

import numpy as np

from halfweave.campaign.plan import Plan
from halfweave.core.disk import is_disk_full
from halfweave.core.errors import DiskFullError, MachineError
from halfweave.core.layouts import Data


def stored_arrays(
    folder: Path, plan: Plan, names: Collection[str], make: Callable[[], Mapping[str, Data]]
) -> dict[str, Data]:
    """The data of these buffers, which is made only if the folder does not have it yet.

    It is mapped read-only: on a processor, a variant's stray write could otherwise change it.
    """
    files = {
        name: {leaf.path: folder / f"{number}-{field}.npy" for field, leaf in enumerate(input_.layout.leaves)}
        for number, (name, input_) in enumerate(plan.inputs.items())
        if name in names
    }
    if not (folder / "complete").exists():
        try:
            folder.mkdir(parents=True, exist_ok=True)
            for name, data in make().items():
                for path, values in data.items():
                    np.save(files[name][path], values)
        except OSError as error:
            # NumPy reports a write that was cut short with no error number.
            failure = DiskFullError if error.errno is None or is_disk_full(error) else MachineError
            raise failure(f"the temporary folder cannot hold the campaign's data: {error}") from None
        (folder / "complete").touch()
    return {
        name: {path: np.asarray(np.load(file, mmap_mode="r")) for path, file in leaves.items() if file.exists()}
        for name, leaves in files.items()
    }
