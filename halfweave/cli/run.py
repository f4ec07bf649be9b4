"""`halfweave run`: measure one variant."""

from functools import partial
from pathlib import Path
from typing import Annotated

import typer

from halfweave.api.measuring import run_variant
from halfweave.api.selection import Selection
from halfweave.core.formats import FLOAT
from halfweave.export.replaceable import OUTPUTS, check_can_save
from halfweave.export.saving import save_outputs
from halfweave.runner.handle import Runner

from .campaigns import open_campaign
from .options import Arithmetic, AsJson, CampaignFile, DeviceWish, Settings
from .output import note, print_json, progress_bar, say, warn
from .tables import print_variant
from .writes import Writes


def run(
    campaign: CampaignFile,
    settings: Settings = None,
    arithmetic: Arithmetic = FLOAT,
    outputs: Annotated[
        Path | None, typer.Option("--save", metavar="OUT.npz", help="Save the output buffers by name.")
    ] = None,
    device: DeviceWish = None,
    as_json: AsJson = False,
) -> None:
    """Measure one variant. With no --set, that is an archive's own, or else the original against itself."""
    if outputs:
        check_can_save(outputs, OUTPUTS)
    writes = Writes()
    with open_campaign(campaign) as files, Runner() as runner, progress_bar("measuring"):
        setup = files.load(runner, device)
        if outputs:
            files.check_not_among(setup, [outputs])
        variant = Selection.of_flags(settings, arithmetic).variant(setup.summary.space, files.exported)
        measured = run_variant(runner, setup, variant, with_outputs=outputs is not None)
        if outputs and measured.outputs:
            writes.attempt(outputs, partial(save_outputs, measured.outputs))

    summary, measurement = measured.setup.summary, measured.outcome.measurement
    warn(measured.warnings)
    if as_json:
        print_json(measured.document())
    else:
        say(f"{summary.name} on {setup.device.model}")
        print_variant(measurement, summary)
    writes.tell()
    if outputs and not measured.outputs:
        note(f"{outputs} was not written, since the variant gave no outputs.")
    if measurement.status != "ok":
        raise typer.Exit(1)
