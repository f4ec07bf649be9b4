"""Turn a caller's reference, which is a function or arrays, into the files of outputs that a campaign can name."""

from pathlib import Path
from typing import Any

from halfweave.campaign.files import save_arrays
from halfweave.campaign.load import constants_of
from halfweave.core.errors import InputError
from halfweave.problem.summary import Summary
from halfweave.runner.handle import Runner

from .arguments import as_passed, plain
from .arrays import as_expected
from .buffers import BufferTables
from .functions import expected_outputs
from .launch import LaunchArguments
from .workspace import CAMPAIGN_FILE


def add_reference(
    document: dict[str, Any],
    reference: Any,
    *,
    folder: Path,
    runner: Runner,
    summary: Summary,
    tables: BufferTables,
    launch: LaunchArguments,
) -> None:
    """Write a file for each set of inputs, and name it in the document, which the runner has parsed as `summary`."""
    if summary.cases and not callable(reference):
        raise InputError("there are other or random inputs, so give a function in place of arrays", "reference")
    function = reference if callable(reference) else lambda: reference
    outputs = [name for name, table in document["buffers"].items() if table["output"]]
    constants = constants_of(plain(document.get("constants", {})), CAMPAIGN_FILE)
    values = {parameter.name: as_passed(written, parameter, constants) for parameter, written in launch.values.items()}

    def write(case: int | None, file: str) -> str:
        inputs = runner.inputs(case)
        inputs |= {parameter: inputs[buffer] for parameter, buffer in launch.buffer_of.items()}
        expected = {
            name: as_expected(array, inputs[name].shape, tables.layout_of(name), name)
            for name, array in expected_outputs(function, constants | values | inputs, outputs).items()
        }
        save_arrays(folder / file, expected)
        return file

    # A campaign with a file of outputs tries no other seeds by itself, so they are spelt out, each with its own file.
    other_seeds = sum(not case.named for case in summary.cases)
    seeded = [{"seed": summary.search.seed + number} for number in range(1, other_seeds + 1)]
    document["validate"] = [*seeded, *document["validate"]]
    document["quality"]["reference"] = write(None, "reference.npz")
    for case, table in enumerate(document["validate"]):
        table["reference"] = write(case, f"reference-{case + 1}.npz")
