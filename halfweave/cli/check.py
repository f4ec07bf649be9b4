"""`halfweave check`: tell a project's own CI whether the variant that it uses still holds."""

from pathlib import Path
from typing import Annotated

import typer

from halfweave.api.criteria import check_variant
from halfweave.api.selection import Selection
from halfweave.core.errors import InputError
from halfweave.core.formats import FLOAT
from halfweave.runner.handle import Runner

from .campaigns import open_campaign
from .options import Arithmetic, AsJson, CampaignFile, DeviceWish, Settings
from .output import print_json, progress_bar, say, warn


def check(
    campaign: CampaignFile,
    against: Annotated[
        Path | None, typer.Option(metavar="DIR", help="The folder that `halfweave export` wrote for the variant.")
    ] = None,
    settings: Settings = None,
    arithmetic: Arithmetic = FLOAT,
    speedup: Annotated[
        float | None,
        typer.Option(
            min=0,
            help="The least that passes. The default is 90% of the exported one, or else 1; on the emulator, none.",
        ),
    ] = None,
    device: DeviceWish = None,
    as_json: AsJson = False,
) -> None:
    """Measure a chosen variant afresh. The exit status is 1 unless it still meets its budget and its speedup."""
    selection = Selection.of_flags(settings, arithmetic, against)
    with open_campaign(campaign) as files, Runner() as runner, progress_bar("measuring"):
        if selection.names_nothing(files.exported):
            raise InputError("name the variant to check, with --against DIR or with --set")
        setup = files._replace(exported=selection.exported(files.exported)).load(runner, device)
        checked = check_variant(runner, files, setup, selection, speedup, no_speedup="--speedup 0")

    warn(checked.warnings)
    if as_json:
        print_json(checked.document())
    else:
        say(checked.heading, style="bold")
        for criterion in checked.criteria:
            say(str(criterion), style="" if criterion.passed else "red")
    if not checked.passed:
        raise typer.Exit(1)
