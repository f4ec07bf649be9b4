"""`halfweave prove`: try the winners of finished results inside the user's program."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Annotated

import typer

from halfweave.campaign.quality import Quality
from halfweave.capture.command import Command
from halfweave.capture.program import Program
from halfweave.capture.proof import SearchAgain, proven_in
from halfweave.core.disk import temporary_folder
from halfweave.core.errors import InputError
from halfweave.export.archive import open_archive
from halfweave.export.saving import ending_of
from halfweave.results.record import CampaignRecord
from halfweave.runner.handle import Runner

from .options import AsJson, ExportFolder, ProgramWords, SaveAs, Verify
from .outcome import check_outputs, write_and_print
from .output import note, warn


def prove(
    archive: Annotated[Path, typer.Argument(metavar="ARCHIVE", help="Results, as a .zip.", show_default=False)],
    words: ProgramWords,
    verify: Verify = None,
    out: ExportFolder = None,
    save_as: SaveAs = None,
    as_json: AsJson = False,
) -> None:
    """Try the winners of finished results inside their program. A server takes the archive that --save writes."""
    endings = {path: ending_of(path) for path in save_as or ()}
    check_outputs(endings, out)
    with temporary_folder() as folder:
        with open_archive(archive, str(archive)) as opened:
            record = opened.record(folder)
        with started_program(Command(words), verify, record.results.summary.quality) as program:
            record = proven(program, record)
        write_and_print(record, endings, out, program=words, as_json=as_json)


@contextmanager
def started_program(command: Command, check: str | None, quality: Quality) -> Iterator[Program]:
    if quality.is_custom or quality.goal.budget is None:
        raise InputError("a variant is tried inside a program by a built-in metric with a budget", "[quality]")
    note(f"Running {command.name} twice, to see that it does the same each time.")
    with temporary_folder() as folder, Runner() as parser:
        program = Program(command, check, quality, parser, folder)
        try:
            yield program
        finally:
            if program.has_run_variant:
                warn([f"{command.name} last ran with a variant, so run it again before you use its files"])


def proven(program: Program, record: CampaignRecord, search_again: SearchAgain | None = None) -> CampaignRecord:
    return proven_in(
        program, record, lambda variant: note(f"Trying {variant.key} inside {program.name}."), search_again
    )
