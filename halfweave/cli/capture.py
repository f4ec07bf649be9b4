"""`halfweave capture` and `halfweave apply`: from a running program to a campaign, and back with a variant."""

import re
import shlex
import sys
from pathlib import Path
from typing import Annotated

import typer

from halfweave.capture.capturing import CAMPAIGN_FILE, Captured, Recording, record, write_campaign
from halfweave.capture.command import Command
from halfweave.capture.replacement import Replacement
from halfweave.capture.saving import check_destination, save_capture
from halfweave.capture.server import Preloaded, Selection
from halfweave.core.disk import temporary_folder
from halfweave.core.errors import HalfweaveError, InputError
from halfweave.runner.handle import Runner

from .options import Budget, DeviceWish, KernelNames, Launches, ProgramWords, checked_budget
from .output import INTERRUPTED, note, tell_error, warn


def capture(
    words: ProgramWords,
    out: Annotated[Path, typer.Option(metavar="DIR|OUT.zip", help="Where the campaign goes.", show_default=False)],
    kernels: KernelNames = None,
    launches: Launches = None,
    budget: Budget = None,
    device: DeviceWish = None,
) -> None:
    """Run an unmodified OpenCL program, and write its campaign."""
    check_destination(out)
    selection, allowed = selection_of(kernels, launches), checked_budget(budget)
    with temporary_folder() as traces, temporary_folder() as draft:
        recording = record(Command(words), traces, selection)
        status = recording.ending.status
        try:
            with Runner() as runner:
                captured = told_campaign(recording, runner, draft, allowed, device)
                has_other_devices = len(runner.listed_devices()) > 1
            save_capture(captured, draft, out)
        except HalfweaveError as error:
            tell_error(error)
            sys.exit(status or error.exit_status)
    campaign = out / CAMPAIGN_FILE if out.is_dir() else out
    # A campaign names no device, and the default one need not be the program's.
    flags = ["--device", str(captured.device.number)] if has_other_devices else []
    note(f"Wrote {out}. To tune it, run: {shlex.join(['halfweave', 'tune', str(campaign), *flags, '--out', 'tuned'])}")
    if captured.difference:
        warn([captured.difference])
    sys.exit(status)


def apply(
    export: Annotated[Path, typer.Argument(metavar="EXPORT", help="The folder of an export.", show_default=False)],
    words: ProgramWords,
) -> None:
    """Run an unmodified OpenCL program with an exported variant in its kernels' place."""
    replacement, command = Replacement.in_folder(export), Command(words)
    with temporary_folder() as folder:
        run = Preloaded(folder, replacement=replacement)
        with run.serving() as variables:
            ending = command.run(variables)
    if run.stopped_by:
        raise run.stopped_by
    if not run.was_applied:
        warn([f"{command.name} made none of the kernels in {export}, so it ran as it is"])
    elif run.device and not run.device.is_named(replacement.device.platform, replacement.device.name):
        used = f"{command.name} ran on {run.device.name} ({run.device.platform})"
        measured = f"{replacement.device.name} ({replacement.device.platform})"
        warn([f"{used}, but the variant's speedup and error were measured on {measured}; tune it with --device"])
    sys.exit(ending.status)


def told_campaign(recording: Recording, runner: Runner, folder: Path, budget: float, wish: str | None) -> Captured:
    if recording.ending.was_interrupted:
        sys.exit(recording.ending.status or INTERRUPTED)
    if recording.ending.status:
        warn([f"{recording.command.name} exited with status {recording.ending.status}"])
    captured = write_campaign(recording, runner, folder, budget, wish)
    warn(captured.warnings)
    note(captured.account)
    return captured


def selection_of(kernels: list[str] | None, launches: str | None) -> Selection:
    selection = Selection(tuple(kernels or ()))
    if launches is None:
        return selection
    match = re.fullmatch(r"([0-9]{0,15})-([0-9]{0,15})", launches)
    if match:
        selection = selection._replace(first=int(match[1] or selection.first), last=int(match[2] or selection.last))
    if not match or not 1 <= selection.first <= selection.last:
        raise InputError("it is FIRST-LAST, counted from 1, as in 101-200; either end may be left out", "--launches")
    return selection
