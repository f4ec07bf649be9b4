"""Keep a campaign's arrays in files, where they outlast a crash and take none of the process's memory."""

import tempfile
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping
from contextlib import contextmanager
from functools import cache
from pathlib import Path

import numpy as np

from halfweave.campaign.plan import Plan
from halfweave.core.arrays import Array
from halfweave.core.chunks import write_npy
from halfweave.core.disk import is_disk_full
from halfweave.core.errors import DiskFullError, MachineError
from halfweave.core.formats import dtype_of
from halfweave.core.layouts import Data, FieldPath, Layout


def stored_arrays(folder: Path, plan: Plan, names: Collection[str], make: Callable[[str], Data]) -> dict[str, Data]:
    """The data of these buffers, which is made one by one, and only if the folder does not have it yet.

    It is mapped read-only: on a processor, a variant's stray write could otherwise change it.
    """
    files = {
        name: {leaf.path: folder / f"{number}-{field}.npy" for field, leaf in enumerate(input_.layout.leaves)}
        for number, (name, input_) in enumerate(plan.inputs.items())
        if name in names
    }
    if not (folder / "complete").exists():
        with _writing():
            folder.mkdir(parents=True, exist_ok=True)
            for name, leaves in files.items():
                _save(make(name), leaves)
        (folder / "complete").touch()
    return {name: _load(leaves, plan.inputs[name].layout) for name, leaves in files.items()}


def stored_outputs(folder: Path, plan: Plan, run: Callable[[], Mapping[str, Data]]) -> dict[str, Data]:
    """`run` gives all of them at once."""
    once = cache(run)
    return stored_arrays(folder, plan, plan.outputs, lambda name: once()[name])


def in_temporary_file(pieces: Iterable[Array]) -> Array:
    """These bytes, one piece after the other, mapped read-only. The file goes with the last array that shows it."""
    with _writing(), tempfile.TemporaryFile() as file:
        for piece in pieces:
            file.write(piece.data)
        file.flush()
        return np.asarray(np.memmap(file, np.uint8, "r"))


def _save(data: Data, files: dict[FieldPath, Path]) -> None:
    for path, values in data.items():
        with files[path].open("wb") as file:
            write_npy(file, values)


def _load(files: dict[FieldPath, Path], layout: Layout) -> Data:
    data = {}
    for leaf in layout.leaves:
        if files[leaf.path].exists():
            values = np.asarray(np.load(files[leaf.path], mmap_mode="r"))
            # Of a type that NumPy lacks, such as bfloat16, the file tells only the size.
            data[leaf.path] = values.view(dtype_of(leaf.base)) if values.dtype.kind == "V" else values
    return data


@contextmanager
def _writing() -> Iterator[None]:
    try:
        yield
    except OSError as error:
        failure = DiskFullError if is_disk_full(error) else MachineError
        raise failure(f"the temporary folder cannot hold the campaign's data: {error}") from None
