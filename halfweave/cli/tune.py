"""`halfweave tune`: search a campaign's space on this machine."""

import math
import sys
from contextlib import ExitStack
from functools import partial
from pathlib import Path
from typing import Annotated

import typer

from halfweave.api.campaigns import CampaignFiles
from halfweave.api.offline import OfflineSearch
from halfweave.capture.capturing import CAMPAIGN_FILE, record
from halfweave.capture.command import STANDARD_ERROR, Command
from halfweave.core.disk import temporary_folder
from halfweave.core.errors import InputError, RunError
from halfweave.export.saving import ending_of
from halfweave.results.cache import MeasurementCache
from halfweave.runner.handle import Runner
from halfweave.runner.target import Target

from .campaigns import open_campaign
from .capture import selection_of, told_campaign
from .options import AsJson, Budget, DeviceWish, ExportFolder, KernelNames, Launches, SaveAs, Verify, checked_budget
from .outcome import check_outputs, write_and_print
from .output import INTERRUPTED
from .prove import proven, started_program
from .searching import SearchWithProgress

_CAMPAIGN_ENDINGS = (".toml", ".json", ".zip")


def tune(
    words: Annotated[
        list[str],
        typer.Argument(
            metavar="[CAMPAIGN] [-- COMMAND...]",
            help="A campaign file or an archive; or a program to capture; or both, to try the winners inside it.",
            show_default=False,
        ),
    ],
    budget: Budget = None,
    verify: Verify = None,
    out: ExportFolder = None,
    kernels: KernelNames = None,
    launches: Launches = None,
    report: Annotated[Path | None, typer.Option(metavar="OUT.html", help="Write a self-contained report.")] = None,
    save_as: SaveAs = None,
    fresh: Annotated[bool, typer.Option("--fresh", help="Forget what was measured before.")] = False,
    seconds: Annotated[
        float | None, typer.Option(metavar="N", help="The most that the search may take, whatever the campaign says.")
    ] = None,
    device: DeviceWish = None,
    as_json: AsJson = False,
) -> None:
    """Search for the fronts of error against speedup and energy, or on the emulator against bytes, with no server."""
    if seconds is not None and not 0 < seconds < math.inf:
        raise InputError("it has to be a number above 0", "--seconds")
    campaign, command = _campaign_and_command(words)
    for flag, value in {"--budget": budget, "--kernel": kernels, "--launches": launches}.items():
        if campaign and value is not None:
            raise InputError("it goes with a program that is captured; a campaign says that itself", flag)
    if verify and not command:
        raise InputError("it checks a program, so give that after --", "--verify")
    selection, allowed = selection_of(kernels, launches), checked_budget(budget)
    endings = {path: ending_of(path) for path in save_as or ()}
    if report:
        endings[report] = ".html"
    check_outputs(endings, out)

    with ExitStack() as stack:
        runner = stack.enter_context(Runner())
        if campaign:
            files = stack.enter_context(open_campaign(campaign, for_archive=".zip" in endings.values()))
            setup = files.load(runner, device)
        else:
            assert command is not None
            folder = stack.enter_context(temporary_folder())
            with temporary_folder() as traces:
                recording = record(command, traces, selection, STANDARD_ERROR if as_json else None)
                captured = told_campaign(recording, runner, folder, allowed, device)
            if captured.difference:
                raise RunError(captured.difference, command.name)
            files = CampaignFiles(Target.at(folder / CAMPAIGN_FILE), None)
            setup = runner.load(files.target, captured.device)
        files.check_not_among(setup, endings)
        program = stack.enter_context(started_program(command, verify, setup.summary.quality)) if command else None
        started = runner.clock() if program else 0  # the program's own runs are not the search's time
        search = SearchWithProgress(
            partial(OfflineSearch, runner, files.target, setup, fresh=fresh, seconds=seconds, started=started)
        )
        found = search.run()
        if program and found.results.stopped:
            found = proven(program, found, search.run_again)
            MeasurementCache(setup.summary).note_end(found.results)
        words_of_program = command.words if command else ()
        write_and_print(found, endings, out, campaign=campaign, program=words_of_program, as_json=as_json)
    if found.results.stopped is None:
        sys.exit(INTERRUPTED)


def _campaign_and_command(words: list[str]) -> tuple[Path | None, Command | None]:
    """The parser of the command line drops the `--` between them."""
    after = sys.argv[sys.argv.index("--") + 1 :] if "--" in sys.argv else []
    before = words[: len(words) - len(after)]
    if not before and len(after) == 1 and after[0].lower().endswith(_CAMPAIGN_ENDINGS):  # as in `tune -- -odd.toml`
        before, after = after, []
    if len(before) > 1:
        raise InputError("one campaign is tuned at a time, and a program goes after --", before[1])
    return Path(before[0]) if before else None, Command(after) if after else None
