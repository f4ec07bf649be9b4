"""`halfweave tune`: search a campaign's space on this machine."""

import math
import sys
from functools import partial
from pathlib import Path
from typing import Annotated

import typer

from halfweave.api.offline import OfflineSearch
from halfweave.core.errors import InputError
from halfweave.export.replaceable import check_can_save
from halfweave.export.saving import ending_of, save
from halfweave.problem.summary import Setup
from halfweave.report import duration, wording
from halfweave.report.tables import results_document
from halfweave.report.verdict import caveats
from halfweave.results.record import CampaignRecord
from halfweave.runner.handle import Runner
from halfweave.runner.target import Target
from halfweave.search.loop import Search

from .campaigns import open_campaign
from .options import AsJson, CampaignFile, DeviceWish
from .output import note, print_json, progress_bar, warn
from .tables import print_results
from .writes import Writes

INTERRUPTED = 130  # the exit status after Ctrl-C, as shells have it


def tune(
    campaign: CampaignFile,
    report: Annotated[Path | None, typer.Option(metavar="OUT.html", help="Write a self-contained report.")] = None,
    save_as: Annotated[
        list[Path] | None,
        typer.Option("--save", metavar="OUT", help="Write the results as .zip (an archive), .csv, .t4.json or .json."),
    ] = None,
    fresh: Annotated[bool, typer.Option("--fresh", help="Forget what was measured before.")] = False,
    seconds: Annotated[
        float | None, typer.Option(metavar="N", help="The most that the search may take, whatever the campaign says.")
    ] = None,
    device: DeviceWish = None,
    as_json: AsJson = False,
) -> None:
    """Search for the fronts of error against speedup and energy, with no server."""
    if seconds is not None and not 0 < seconds < math.inf:
        raise InputError("it has to be a number above 0", "--seconds")
    endings = {path: ending_of(path) for path in save_as or ()}
    if report:
        endings[report] = ".html"
    for path, ending in endings.items():
        check_can_save(path, ending)
    writes = Writes()
    with open_campaign(campaign, for_archive=".zip" in endings.values()) as files, Runner() as runner:
        setup = files.load(runner, device)
        files.check_not_among(setup, endings)
        record = search_with_progress(runner, files.target, setup, fresh=fresh, seconds=seconds)
        for path, ending in endings.items():
            writes.attempt(path, partial(save, record, ending=ending))
        if as_json:
            warn([*caveats(record.results), *record.results.warnings])
            print_json(results_document(record.results))
        else:
            print_results(record.results)
    writes.tell()
    if record.results.stopped is None:
        sys.exit(INTERRUPTED)


def search_with_progress(
    runner: Runner, target: Target, setup: Setup, *, fresh: bool = False, seconds: float | None = None
) -> CampaignRecord:
    def show(search: Search) -> None:
        leader = search.history.leader
        leading = f", the leader at {wording.speedup(leader.speedup)}" if leader else ""
        bar.show(f"{len(search.history.latest)} measured{leading}", search.progress)

    with progress_bar("running the original and the reference") as bar:
        offline = OfflineSearch(runner, target, setup, fresh=fresh, seconds=seconds)
        if offline.known:
            earlier = wording.counted(len(offline.known), "variant")
            note(f"Reusing {earlier} measured before on this device; --fresh measures all of them again.")
        if forecast := duration.forecast(offline.setup.summary):
            note(forecast)
        record = offline.run(show)
    if record.results.stopped is None:
        note("Interrupted. These results are partial; the same command goes on from them.")
    return record
