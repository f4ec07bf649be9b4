"""The variants that are ready to be timed, and their division into timing batches.

The members of a batch take turns with the original, round after round.
"""

import math
from collections.abc import Mapping, Sequence
from typing import NamedTuple

from halfweave.core.variants import Variant
from halfweave.measure.work import Work
from halfweave.results.measurement import Evaluation
from halfweave.runner.child.execution.executable import Executable

# With more variants in a batch or longer rounds, the original's time in a round would say less about each one's moment.
_BATCH_SIZE, _LONGEST_ROUND = 8, 0.5
_SMALLEST_BATCH = 3  # however long its rounds are


class Candidate(NamedTuple):
    variant: Variant
    executable: Executable  # it has run once, so it is warm
    result: Evaluation
    work: Work | None
    stages: Mapping[str, Executable]  # the same before each of its transformations, to tell what those give


def timing_batches(candidates: Sequence[Candidate], baselines: Sequence[Executable]) -> list[list[Candidate]]:
    """Batches of about equal size, in the candidates' order."""
    if not candidates:
        return []
    size = math.ceil(len(candidates) / math.ceil(len(candidates) / _BATCH_SIZE))
    batches = [[candidates[0]]]
    for candidate in candidates[1:]:
        members = [member.executable for member in batches[-1]]
        has_time = len(members) < _SMALLEST_BATCH or sum(member.pass_seconds for member in members) < _LONGEST_ROUND
        if len(members) < size and has_time and _fits_beside(candidate.executable, [*baselines, *members]):
            batches[-1].append(candidate)
        else:
            batches.append([candidate])
    return batches


def batches_with_rival(executables: Mapping[str, Executable], rival: Executable) -> list[dict[str, Executable]]:
    batches: list[dict[str, Executable]] = []
    for key, executable in executables.items():
        if batches and len(batches[-1]) < _BATCH_SIZE and _fits_beside(executable, [rival, *batches[-1].values()]):
            batches[-1][key] = executable
        else:
            batches.append({key: executable})
    return batches


def _fits_beside(executable: Executable, others: Sequence[Executable]) -> bool:
    return executable.buffers.fits_beside([other.buffers for other in others])
