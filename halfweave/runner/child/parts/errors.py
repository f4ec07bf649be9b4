"""Find a variant's error on a part of the pass, against the reference's outputs after the same part."""

from collections.abc import Mapping
from functools import partial
from typing import NamedTuple

import numpy as np
from cachetools import LRUCache

from halfweave.backends.errors import BuildFailed
from halfweave.campaign.parts import Part
from halfweave.core.arrays import Array
from halfweave.core.chunks import spans_of, take
from halfweave.core.errors import InputError, RunError
from halfweave.core.layouts import Data
from halfweave.core.variants import Setting, Variant
from halfweave.measure.passes import ErrorSoFar
from halfweave.results.measurement import Evaluation
from halfweave.runner.child.execution.errors import PassFailed
from halfweave.runner.child.execution.executable import Executable
from halfweave.runner.child.execution.stored_arrays import stored_outputs
from halfweave.runner.child.input_sets import InputSet
from halfweave.runner.child.scoring.scorer import Scorer

from .choice import Parts

_SAMPLE = 2**16  # elements of each output
_KEPT_BYTES = 2**28  # of the outputs that scorers are kept for. They take a few times that.
_MOST_KEPT = 16

Outputs = Mapping[str, Data]


class PartResult(NamedTuple):
    evaluation: Evaluation  # only its status, its message and its error
    share: float
    launches: int

    @property
    def point(self) -> ErrorSoFar:
        assert self.evaluation.error is not None
        return ErrorSoFar(share=self.share, launches=self.launches, error=self.evaluation.error)


class _Judge(NamedTuple):
    scorer: Scorer
    sample: Mapping[str, Array] | None  # the positions of the elements that are scored, if not all are


class PartErrors:
    def __init__(self, inputs: InputSet, parts: Parts) -> None:
        self._workload, self._bounds, self._reference = inputs
        self._parts = parts
        plan = self._workload.plan
        output_bytes = sum(plan.count(name) * plan.inputs[name].layout.size for name in plan.outputs)
        kept = min(max(_KEPT_BYTES // output_bytes, 1), _MOST_KEPT)
        self._judges: LRUCache[tuple[Part, str], _Judge | None] = LRUCache(kept)
        self._sampling_judges: LRUCache[tuple[Part, str], _Judge | None] = LRUCache(_MOST_KEPT)

    def error_of(self, variant: Variant, executable: Executable, part: Part, *, sampled: bool) -> PartResult | None:
        """None if the reference gives nothing to compare with there."""
        judge = self._judge(
            part, variant.setting, sampled=sampled and not self._workload.plan.campaign.quality.is_custom
        )
        if judge is None:
            return None
        short = executable.on(part)
        try:
            outputs = short.checked_outputs()
        except InputError:  # the host's steps fail on these results, which a whole pass may not give
            return None
        result = judge.scorer.score(_sampled(outputs, judge.sample), every_metric=False)
        message = None if result.status == "ok" else "its outputs are not finite on a part of the pass"
        evaluation = Evaluation(
            status=result.status,
            message=message,
            error=result.error,
            outputs=result.outputs,
            against_original=self._reference.is_original,
        )
        # Other constants may mean other launches for the same work.
        share = part.share if variant.setting else self._parts.share_done(short.record)
        return PartResult(evaluation, min(share, 1), short.record.launches.total())

    def _judge(self, part: Part, setting: Setting, *, sampled: bool) -> _Judge | None:
        judges = self._sampling_judges if sampled else self._judges
        # Under other constants, a part may end somewhere else, so it has a reference of its own.
        original = self._workload.space.original.with_parameters(setting)
        if (part, original.key) not in judges:
            judges[part, original.key] = self._new_judge(part, original, sampled=sampled)
        return judges[part, original.key]

    def _new_judge(self, part: Part, original: Variant, *, sampled: bool) -> _Judge | None:
        workload, plan = self._workload, self._workload.plan
        name = f"part-{part.share}-{part.fewest_iterations}-{part.cuts_stages}-{len(part.shortened)}-{original.key}"

        def of_original() -> Outputs:
            return workload.executable(original, "the reference", workload.channel).on(part).checked_outputs()

        try:
            if not (workload.folder / name).exists() and not self._bounds.is_safe(part):
                return None
            reference = stored_outputs(
                workload.folder / name, plan, partial(self._reference.outputs_on, part, original.setting)
            )
            sample = self._sample(reference, only_changed=bool(part.shortened)) if sampled else None
            scorer = Scorer(
                plan,
                _sampled(reference, sample),
                {name: {} for name in plan.inputs},  # what share of the change is lost says nothing this early
                lambda: _sampled(of_original(), sample),
                workload.custom_metric,
            )
        except (BuildFailed, InputError, RunError):
            return None
        except PassFailed as error:
            if not error.refused:
                raise
            return None
        return _Judge(scorer, sample)

    def _sample(self, reference: Outputs, *, only_changed: bool) -> dict[str, Array]:
        """Shortened launches leave most elements as they were, and those would dilute the error."""
        random, sample = np.random.default_rng(0), {}
        for name, data in reference.items():
            count, start = self._workload.plan.count(name), self._workload.memory.inputs[name]
            is_changed = _changed_elements(data, start, count) if only_changed else np.zeros(0, bool)
            among = int(np.count_nonzero(is_changed)) or count
            ranks = np.sort(random.choice(among, _SAMPLE, replace=False)) if among > _SAMPLE else np.arange(among)
            sample[name] = _positions_of(is_changed, ranks) if among < count else ranks
        return sample


def _changed_elements(data: Data, start: Data, count: int) -> Array:
    is_changed = np.zeros(count, bool)
    for path, values in data.items():
        before = start.get(path, np.broadcast_to(np.zeros((), values.dtype), values.shape))
        for span in spans_of(values, before):
            differs = values[span].astype(before.dtype) != before[span]
            is_changed[span] |= differs.reshape(len(differs), -1).any(axis=1)
    return is_changed


def _positions_of(is_changed: Array, ranks: Array) -> Array:
    """Of the changed elements that have these ranks among those."""
    positions, so_far = [], 0
    for span in spans_of(is_changed):
        own = np.flatnonzero(is_changed[span]) + span.start
        positions.append(own[ranks[(so_far <= ranks) & (ranks < so_far + own.size)] - so_far])
        so_far += own.size
    return np.concatenate(positions)


def _sampled(outputs: Outputs, sample: Mapping[str, Array] | None) -> Outputs:
    if sample is None:
        return outputs
    return {name: {path: take(values, sample[name]) for path, values in data.items()} for name, data in outputs.items()}
