"""Turn a caller's reference, which is a function or arrays, into the files of outputs that a campaign can name."""

from collections.abc import Container, Mapping, Sequence
from pathlib import Path
from typing import Any, NamedTuple

from halfweave.campaign.files import save_arrays
from halfweave.campaign.load import constants_of
from halfweave.core.errors import InputError, within
from halfweave.problem.summary import Summary
from halfweave.runner.handle import Runner

from .arguments import as_passed, plain
from .arrays import as_expected
from .buffers import BufferTables
from .functions import expected_outputs
from .launch import LaunchArguments
from .workspace import CAMPAIGN_FILE


class InputSet(NamedTuple):
    """One of a caller's `other_inputs`."""

    name: str
    buffers: Mapping[str, Any]
    reference: Any  # None if it has none of its own


def input_sets(others: Sequence[Mapping[str, Any]], buffers: Container[str]) -> list[InputSet]:
    """The key `reference` is a set's own reference, unless one of the `buffers` has that name."""
    if isinstance(others, Mapping) or not all(isinstance(arrays, Mapping) for arrays in others):
        raise InputError("give a list of dicts, each with arrays by their buffers' names", "other_inputs")
    sets = []
    for number, given in enumerate(others, 1):
        arrays = dict(given)
        reference = None if "reference" in buffers else arrays.pop("reference", None)
        sets.append(InputSet(f"other inputs {number}", arrays, reference))
    return sets


def needs_file(reference: Any) -> bool:
    """Whether it is a function or arrays, and not a name such as "double"."""
    return reference is not None and not isinstance(reference, str)


def add_references(
    document: dict[str, Any],
    reference: Any,
    others: Sequence[InputSet],
    *,
    folder: Path,
    runner: Runner,
    summary: Summary,
    tables: BufferTables,
    launch: LaunchArguments,
) -> None:
    """Write the files of outputs, and name them in the document, which the runner has parsed as `summary`."""
    other_seeds = sum(not case.named for case in summary.cases)
    if needs_file(reference) and not callable(reference):
        _check_arrays_suffice(other_seeds, others, document["buffers"])
    outputs = [name for name, table in document["buffers"].items() if table["output"]]
    constants = constants_of(plain(document.get("constants", {})), CAMPAIGN_FILE)
    values = {parameter.name: as_passed(written, parameter, constants) for parameter, written in launch.values.items()}

    def write(given: Any, case: int | None, file: str) -> str:
        function = given if callable(given) else lambda: given
        inputs = runner.inputs(case)
        inputs |= {parameter: inputs[buffer] for parameter, buffer in launch.buffer_of.items()}
        expected = {
            name: as_expected(array, inputs[name].shape, tables.layout_of(name), name)
            for name, array in expected_outputs(function, constants | values | inputs, outputs).items()
        }
        save_arrays(folder / file, expected)
        return file

    seeded = []
    if needs_file(reference):
        document["quality"]["reference"] = write(reference, None, "reference.npz")
        # A campaign with a file of outputs tries no other seeds by itself, so they are spelt out, each with its file.
        seeded = [
            {"seed": summary.search.seed + case + 1, "reference": write(reference, case, f"reference-{case + 1}.npz")}
            for case in range(other_seeds)
        ]
    for case, (other, table) in enumerate(zip(others, document["validate"], strict=True), other_seeds):
        given = reference if other.reference is None else other.reference
        if needs_file(given):
            with within(other.name):
                table["reference"] = write(given, case, f"reference-{case + 1}.npz")
    document["validate"] = [*seeded, *document["validate"]]


def _check_arrays_suffice(other_seeds: int, others: Sequence[InputSet], buffers: Container[str]) -> None:
    """Arrays are the outputs for one set of inputs only."""
    if other_seeds:
        cause = 'the inputs are random, so give a function in place of arrays, or search={"other_seeds": 0}'
        raise InputError(cause, "reference")
    for other in others:
        if other.reference is None:
            own = "" if "reference" in buffers else f", or give {other.name} its own under the key 'reference'"
            raise InputError(f"arrays hold for one set of inputs; give a function in their place{own}", "reference")
