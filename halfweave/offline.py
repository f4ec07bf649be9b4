"""A whole search with no server, for the command line and for Python."""

from collections.abc import Callable
from functools import cache

from .errors import InputError
from .export.shipment import Shipment
from .memo import Memo
from .outline import Setup
from .record import Record, named_together
from .results import Results
from .runner.handle import Runner
from .runner.target import Target
from .search.loop import Search


class OfflineSearch:
    """It goes on from what was measured before."""

    def __init__(self, runner: Runner, target: Target, setup: Setup, *, fresh: bool = False) -> None:
        self._runner, self._target = runner, target
        self._memo = Memo(setup.outline)
        # Nothing tells whether a custom metric is still the same function.
        starts_afresh = fresh or not setup.outline.search.reuse or setup.outline.quality.is_custom
        if starts_afresh:
            self._memo.forget()
        self._setup = runner.prepare(setup)
        self.known = [] if starts_afresh else self._memo.reusable_for(self._setup.outline)

    def run(self, after_batch: Callable[[Search], None]) -> Record:
        """Ctrl-C ends it with what it has found. The record's shipments need the runner to stay open."""
        runner, target, setup = self._runner, self._target, self._setup
        search = Search(setup, self.known, runner, runner.clock)
        shipments: dict[str, Shipment] = {}
        try:
            for outcomes in search:
                self._memo.keep([measurement for measurement, _ in outcomes])
                shipments |= {measurement.key: shipment for measurement, shipment in outcomes if shipment}
                after_batch(search)
        except KeyboardInterrupt:
            pass
        results = Results(setup.outline, setup.device, search.history.latest.values(), search.stopped)
        self._memo.note_end(results)

        @cache
        def shipment_of(key: str) -> Shipment | None:
            try:
                # The fingerprint covers the weaver, so weaving again gives the text that was measured.
                return shipments.get(key) or runner.shipment(results.history.latest[key].variant)
            except InputError:  # under its constants, which is its status already
                return None

        folder = target.folder
        file, paths = named_together(folder.path(target.file), map(folder.path, setup.outline.files))
        return Record(results, shipment_of, file, {name: folder.as_read(str(path)) for name, path in paths.items()})
