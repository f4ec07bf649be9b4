"""Run a search on this machine, and show how it goes."""

from collections.abc import Callable
from functools import partial

from halfweave.api.offline import OfflineSearch
from halfweave.report import duration, wording
from halfweave.results.record import CampaignRecord
from halfweave.results.results import Results
from halfweave.search.loop import Search

from .output import ProgressBar, note, progress_bar


class SearchWithProgress:
    def __init__(self, prepare: Callable[[], OfflineSearch]) -> None:
        """Preparing takes long too, so it is done under the progress bar."""
        self._prepare = prepare
        self._offline: OfflineSearch

    def run(self) -> CampaignRecord:
        with progress_bar("running the original and the reference") as bar:
            self._offline = offline = self._prepare()
            if offline.known:
                earlier = wording.counted(len(offline.known), "variant")
                note(f"Reusing {earlier} measured before on this device; --fresh measures all of them again.")
            if forecast := duration.forecast(offline.setup.summary):
                note(forecast)
            found = offline.run(partial(_show, bar))
        return _told_if_interrupted(found)

    def run_again(self, results: Results, budget: float) -> CampaignRecord:
        note(f"Searching on, for a variant within {wording.error(results.goal, budget)} in the replay.")
        with progress_bar("searching") as bar:
            found = self._offline.run_again(results, budget, partial(_show, bar))
        return _told_if_interrupted(found)


def _show(bar: ProgressBar, search: Search) -> None:
    leader, leading = search.history.leader, ""
    if leader:
        is_timed = search.history.objective.is_timed
        leading = (
            f", the best so far at {wording.speedup(leader.speedup) if is_timed else wording.size(leader.buffer_bytes)}"
        )
    bar.show(f"{len(search.history.latest)} measured{leading}", search.progress)


def _told_if_interrupted(found: CampaignRecord) -> CampaignRecord:
    if found.results.stopped is None:
        note("Interrupted. These results are partial; the same command goes on from them.")
    return found
