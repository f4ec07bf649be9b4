"""The default strategy: measure each site alone, then only what models of error and time expect on the front."""

from collections.abc import Iterator, Sequence
from itertools import chain, islice

from halfweave.core.variants import Variant
from halfweave.problem.summary import Setup
from halfweave.results.durations import USUAL_VARIANTS
from halfweave.results.history import History
from halfweave.results.measurement import Measurement
from halfweave.results.single_sites import single_sites_among
from halfweave.search import pruning
from halfweave.search.axes import Axis, TransformationAxis, all_axes
from halfweave.search.costs import Costs
from halfweave.search.grid import Grid, Row
from halfweave.search.heuristics import alone_first, fitted_formats, on_leaders
from halfweave.search.heuristics.combining import additions_to
from halfweave.search.models.acquisition import next_batch
from halfweave.search.models.features import GridDataflow
from halfweave.search.models.initial_design import likely_variants, single_change_variants
from halfweave.search.models.prior import Prior
from halfweave.search.models.surrogate import Surrogate
from halfweave.transforms.parameters import Tried

from .sampler import Sampler, unmeasured

_SMALL_SPACE = 32  # one build measures all of it, so there is nothing to predict
_SHARE_FOR_SINGLE_CHANGES = 0.35  # of the search's time; the rest of them waits until the front has settled
# A search is long after this many variants, or this share of its time.
_LONG_SEARCH, _SHARE_OF_LONG_SEARCH = 100, 0.25
_MOST_SITES_FOR_RANGES = 150
_MOST_SCREENED = 150
_MUCH_WORSE = 2.0  # times a variant's own error, on other inputs


class Auto(Sampler):
    def __init__(self, setup: Setup) -> None:
        super().__init__(setup)
        # A small space is measured whole, and a very large kernel's ranges take much of a search's time.
        self.uses_ranges = self.space.count > _SMALL_SPACE and len(self.space.sites) <= _MOST_SITES_FOR_RANGES
        self._all_axes = pruning.worth_trying(all_axes(self.space, setup.device), setup.summary)
        self._make_grid(frozenset(), {})

    def _make_grid(self, left_out: frozenset[pruning.Overflow], further: fitted_formats.FurtherFormats) -> None:
        self._left_out, self._further = left_out, further
        own_axes = list(pruning.without_overflows(self._all_axes, left_out))
        self._axes = list(fitted_formats.with_further_formats(own_axes, further))
        self._dataflow = self._modelled(self._axes)
        self._grid = self._dataflow.grid
        self._likely = likely_variants(self._modelled(own_axes) if further else self._dataflow)
        self._row_of: dict[str, Row | None] = {}  # by a variant's id
        self._converged_on: list[tuple[str, float, float | None, bool]] | None = None

    def _modelled(self, axes: Sequence[Axis]) -> GridDataflow:
        kept = [axis for axis in axes if not isinstance(axis, TransformationAxis) or axis.type_.tried is Tried.MODELLED]
        return GridDataflow(Grid(self.space, kept), self.setup.summary.dataflow)

    def sample(self, history: History, count: int) -> Sequence[Variant]:
        overflows = pruning.overflows(history) if self.uses_ranges else []
        left_out = pruning.ruled_out(history) if self.uses_ranges else frozenset()
        further = fitted_formats.further_formats(history)
        if (left_out, further) != (self._left_out, self._further):
            self._make_grid(left_out, further)
        seconds = _SHARE_FOR_SINGLE_CHANGES * history.summary.time_limit
        affordable = int(min(seconds / Costs.of(history).first_timing, 2**20))
        stored = [site.name for site in self.space.sites if site.also_tried]  # whose overflow leads to fitted formats
        first = chain(
            self._likely,
            fitted_formats.trials(history, further),
            alone_first.first_trials(history, self._axes),
            (pruning.alone(history, overflow) for overflow in overflows if overflow[0][0] in stored),
            islice(single_change_variants(self._dataflow), affordable),
            (pruning.alone(history, overflow) for overflow in overflows),
            self._retries(history),
            self.space.variants() if self.space.count <= _SMALL_SPACE else (),
        )
        if wanted := unmeasured(first, history, count):
            return wanted

        suggested = [] if _has_screened_enough(history) else self._suggested_by_models(history, count)
        # What no model covers is tried on the leaders: at the end, or on the way if the end may never come.
        long_search = min(_LONG_SEARCH, _SHARE_OF_LONG_SEARCH / _SHARE_FOR_SINGLE_CHANGES * affordable)
        if suggested and len(history.latest) <= long_search:
            return suggested
        trials = chain(
            alone_first.combined_trials(history, self._axes),
            on_leaders.trials(history, self._axes, self.setup.device.profile),
        )
        if wanted := [*unmeasured(trials, history, count), *suggested]:
            return wanted
        # Beside the whole passes that will follow, screening costs little, and the models have only seen parts.
        has_noisy_parts = history.summary.has_long_pass and history.objective.is_timed
        missing = USUAL_VARIANTS + 1 - len(history.latest) if has_noisy_parts else 0
        return self._suggested_by_models(history, min(count, missing), insist=True) if missing > 0 else []

    def sites_to_fit(self, history: History) -> Sequence[str]:
        return fitted_formats.sites_to_fit(history)

    def additions(self, history: History, leader: Measurement) -> Iterator[Variant]:
        return additions_to(leader, self._axes, history.summary.dataflow)

    def checks_wanted(self, history: History) -> Sequence[Measurement]:
        """If errors are much larger on other inputs, the model of error has to learn from those."""
        is_much_worse = any(
            history.loss(check) > _MUCH_WORSE * history.loss(variant)
            for variant in history.failed_elsewhere
            for _, check in history.checks(variant)
        )
        if not is_much_worse:
            return ()
        telling = [*single_sites_among(self.space, history.successful).values(), *history.eligible[:1]]
        unchecked = {
            variant.key: variant
            for variant in telling
            if history.within_budget(variant) and history.validated(variant) is None
        }
        return list(unchecked.values())

    def _retries(self, history: History) -> Iterator[Variant]:
        """A work-group that is too large for the original's local memory may not be for a narrower variant's."""
        for measured in history.latest.values():
            has_own_formats = measured.formats == self.space.original.formats
            if measured.status in ("does_not_fit", "build_failed", "crashed") and measured.setting and has_own_formats:
                # The first of these is the original, and the next are the likeliest narrower ones.
                for variant in self._likely[1:3]:
                    yield variant.with_parameters(measured.setting)

    def _suggested_by_models(self, history: History, count: int, *, insist: bool = False) -> list[Variant]:
        if not self._grid.axes:
            return []
        measured = self._by_row(history)
        # Checks that pass change nothing here, and a fit takes a moment.
        evidence = [
            (variant.key, variant.gain, variant.error, history.validated(variant) is False)
            for variant in measured.values()
        ]
        if evidence == self._converged_on and not insist:
            return []
        suggested = []
        if any(variant.status == "ok" for variant in measured.values()):
            surrogate = Surrogate(self._dataflow, history, measured, self._prior(history))
            suggested = next_batch(surrogate, history, count, self.seed, insist=insist)
        self._converged_on = None if suggested and not insist else evidence
        return suggested

    def _by_row(self, history: History) -> dict[Row, Measurement]:
        """The measurements that are on the grid."""
        measured = {}
        for key, variant in history.latest.items():
            if key not in self._row_of:
                self._row_of[key] = self._grid.row(variant)
            if (row := self._row_of[key]) is not None:
                measured[row] = variant
        return measured

    def _prior(self, history: History) -> Prior | None:
        original, profile = history.latest[history.original_id], self.setup.device.profile
        return Prior(self._dataflow, profile, original, original.work) if profile and original.work else None


def _has_screened_enough(history: History) -> bool:
    """Timings of stretches are noisy, so the front never stands still, and a long pass's ceiling is far away."""
    if not history.summary.has_long_pass or history.summary.search.seconds:
        return False
    has_rival = history.rivals.current in history.eligible_ids
    is_new = [not variant.reused for variant in history.latest.values()]
    return sum(is_new) > (USUAL_VARIANTS if has_rival else _MOST_SCREENED)
