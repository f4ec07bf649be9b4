"""A whole search with no server, for the command line and for Python."""

from collections.abc import Callable, Iterable
from functools import cache

from halfweave.core.errors import InputError
from halfweave.problem.host.export import Export
from halfweave.problem.summary import Setup
from halfweave.results.cache import MeasurementCache
from halfweave.results.measurement import Measurement
from halfweave.results.record import CampaignRecord, named_together
from halfweave.results.results import Results
from halfweave.runner.handle import Runner
from halfweave.runner.target import Target
from halfweave.search.loop import Search


class OfflineSearch:
    """A search on this machine, which goes on from the measurements in the cache."""

    def __init__(
        self,
        runner: Runner,
        target: Target,
        setup: Setup,
        *,
        fresh: bool = False,
        seconds: float | None = None,
        started: float = 0,
    ) -> None:
        """`seconds` take the place of the campaign's own. They count from `started`, on the runner's clock."""
        self._started = started
        self._exports: dict[str, Export] = {}
        self._runner = runner
        self._target = target
        self._cache = MeasurementCache(setup.summary)
        starts_afresh = fresh or not setup.summary.search.reuse or not setup.summary.is_reusable
        if starts_afresh:
            self._cache.forget()
        if seconds is not None:
            search = setup.summary.search.model_copy(update={"seconds": seconds})
            setup = setup.model_copy(update={"summary": setup.summary.model_copy(update={"search": search})})
        self.setup = runner.prepare(setup)
        self.known = [] if starts_afresh else self._cache.reusable_for(self.setup.summary)

    def run(self, after_batch: Callable[[Search], None]) -> CampaignRecord:
        """Search until the end, or until Ctrl-C. The record can export variants only while the runner is open."""
        return self._search(self.setup, self.known, self._started, after_batch)

    def run_again(self, results: Results, budget: float, after_batch: Callable[[Search], None]) -> CampaignRecord:
        """Go on for as long again, to find and prove variants within a tighter budget. The results keep their own."""
        summary = self.setup.summary
        tighter = summary.model_copy(update={"quality": summary.quality.model_copy(update={"budget": budget})})
        setup = self.setup.model_copy(update={"summary": tighter})
        return self._search(setup, results.tried.latest.values(), self._runner.clock(), after_batch)

    def _search(
        self, steering: Setup, known: Iterable[Measurement], started: float, after_batch: Callable[[Search], None]
    ) -> CampaignRecord:
        runner, target, setup, exports = self._runner, self._target, self.setup, self._exports
        search = Search(steering, known, runner, lambda: runner.clock() - started)
        try:
            for outcomes in search:
                self._cache.keep([measurement for measurement, _ in outcomes])
                exports |= {measurement.key: export for measurement, export in outcomes if export}
                after_batch(search)
        except KeyboardInterrupt:
            pass
        results = Results(setup.summary, setup.device, search.history.latest.values(), search.stopped)
        self._cache.note_end(results)

        @cache
        def export_of(key: str) -> Export | None:
            try:
                # The fingerprint covers the weaver, so weaving again gives the text that was measured.
                return exports.get(key) or runner.export(results.history.latest[key].variant)
            except InputError:  # it cannot be woven with its constants, and is marked build_failed already
                return None

        folder = target.folder
        file, paths = named_together(folder.path(target.file), map(folder.path, setup.summary.files))
        return CampaignRecord(
            results, export_of, file, {name: folder.as_read(str(path)) for name, path in paths.items()}
        )
