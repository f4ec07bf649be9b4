"""`halfweave run`: measure one variant."""

import zipfile
from functools import partial
from pathlib import Path
from typing import Annotated

import typer

from halfweave.core.formats import FLOAT
from halfweave.export.replaceable import OUTPUTS, check_can_save
from halfweave.export.saving import save_outputs
from halfweave.report.verdict import warnings_of
from halfweave.results.cache import MeasurementCache
from halfweave.results.requests import MeasureRequest
from halfweave.results.results import variant_document
from halfweave.runner.handle import Runner

from .campaigns import open_campaign
from .options import Arithmetic, AsJson, CampaignFile, DeviceWish, Settings, names_a_variant, variant_named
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
    writes, has_outputs = Writes(), False
    with open_campaign(campaign) as files, Runner() as runner, progress_bar("measuring"):
        setup = files.load(runner, device)
        if outputs:
            files.check_not_among(setup, [outputs])
        if files.exported and not names_a_variant(settings, arithmetic):
            variant = files.exported.in_space(setup.summary.space)
        else:
            variant = variant_named(setup.summary.space, settings, arithmetic)
        setup = runner.prepare(setup)
        arrays = runner.scratch / "outputs.npz"
        request = MeasureRequest(variants=(variant,), confirm=True, against_itself=True)
        [outcome] = runner.measure(request, save=arrays if outputs else None)
        # A variant that has crashed has no outputs.
        if outputs and zipfile.is_zipfile(arrays):
            has_outputs = True
            writes.attempt(outputs, partial(save_outputs, arrays))

    summary, measurement = setup.summary, outcome.measurement
    # Timed against itself, the original shows noise, and not the speedup that a search lists for it.
    if variant != summary.space.original:
        MeasurementCache(summary).keep([measurement])
    warn(warnings_of(summary))
    if as_json:
        print_json({**variant_document(measurement, summary), "device": setup.device.document()})
    else:
        say(f"{summary.name} on {setup.device.model}")
        print_variant(measurement, summary)
    writes.tell()
    if outputs and not has_outputs:
        note(f"{outputs} was not written, since the variant gave no outputs.")
    if measurement.status != "ok":
        raise typer.Exit(1)
