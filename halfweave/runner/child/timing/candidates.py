"""The variants that are ready to be timed, and their division into timing batches.

The members of a batch take turns with the original, round after round.
"""

import math
from collections.abc import Mapping, Sequence
from typing import NamedTuple, Protocol

from halfweave.core.variants import Variant
from halfweave.measure.work import Work
from halfweave.results.measurement import Evaluation
from halfweave.runner.child.execution.buffers import Buffers
from halfweave.runner.child.execution.executable import Executable
from halfweave.runner.child.parts.runs import Extent

# With more variants in a batch or longer rounds, the original's time in a round would say less about each one's moment.
_BATCH_SIZE, _LONGEST_ROUND = 8, 0.5
_SMALLEST_BATCH = 3  # however long its rounds are

PRECISION = "precision"  # the key of the stage that has the original's formats


class Timed(Protocol):
    """An `Executable`, or a `Stretch` that stands in for one."""

    buffers: Buffers

    @property
    def pass_seconds(self) -> float:
        """What its last run took, on the host's clock."""

    @property
    def kernel_seconds(self) -> dict[str, float]:
        """By kernel, what a pass takes by its last run."""

    def run(self) -> float:
        """The seconds of a pass on the device."""


class Candidate(NamedTuple):
    variant: Variant
    executable: Executable
    timed: Timed  # its kernels have run, so they are warm
    result: Evaluation
    extent: Extent
    launches: Mapping[str, int]  # in a whole pass
    work: Work | None
    # To tell where its speedup comes from: the same before each transformation, and in the original's formats.
    stages: Mapping[str, Timed]


def timing_batches(candidates: Sequence[Candidate], baselines: Sequence[Timed]) -> list[list[Candidate]]:
    """Batches of about equal size, in the candidates' order."""
    if not candidates:
        return []
    size = math.ceil(len(candidates) / math.ceil(len(candidates) / _BATCH_SIZE))
    batches = [[candidates[0]]]
    for candidate in candidates[1:]:
        members = [member.timed for member in batches[-1]]
        has_time = len(members) < _SMALLEST_BATCH or sum(member.pass_seconds for member in members) < _LONGEST_ROUND
        if len(members) < size and has_time and _fits_beside(candidate.timed, [*baselines, *members]):
            batches[-1].append(candidate)
        else:
            batches.append([candidate])
    return batches


def batches_with_rival(executables: Mapping[str, Timed], rival: Timed) -> list[dict[str, Timed]]:
    batches: list[dict[str, Timed]] = []
    for key, executable in executables.items():
        if batches and len(batches[-1]) < _BATCH_SIZE and _fits_beside(executable, [rival, *batches[-1].values()]):
            batches[-1][key] = executable
        else:
            batches.append({key: executable})
    return batches


def _fits_beside(executable: Timed, others: Sequence[Timed]) -> bool:
    return executable.buffers.fits_beside([other.buffers for other in others])
