"""The command that chooses an operating point."""

from pathlib import Path
from typing import Annotated

import typer

from halfweave.core.errors import InputError
from halfweave.report import wording
from halfweave.results.results import Results

from .options import AsJson
from .output import print_json, print_table, say


def plan(
    archives: Annotated[
        list[Path], typer.Argument(metavar="RESULTS.zip...", help="From `tune --save`, or a campaign's page.")
    ],
    table: Annotated[
        Path | None, typer.Option(metavar="FILE.csv", help="Columns volts, watts and faults_per_second.")
    ] = None,
    variant: Annotated[str | None, typer.Option(metavar="ID", help="The default is the fastest protected one.")] = None,
    as_json: AsJson = False,
) -> None:
    """Find the setting with the least energy for a correct result: among runs at several, or from a table."""
    from halfweave.export.archive import opened
    from halfweave.report import planner

    if (len(set(archives)) == 1) != (table is not None):
        raise InputError("give either one archive and --table, or an archive for each of several settings")
    campaigns = {}
    for path in archives:
        with opened(path, str(path)) as archive:
            manifest, measurements = archive.manifest, (one.measurement for one in archive.measured())
            campaigns[str(path)] = Results(manifest.summary, manifest.device, measurements, manifest.stopped)
    if table:
        found = planner.modelled(campaigns[str(archives[0])], planner.read_table(table), variant)
    else:
        found = planner.measured(campaigns, variant)
    if as_json:
        print_json(found.model_dump(mode="json") | {"verdict": planner.verdict(found)})
    else:
        rows = [
            [one.name, wording.figure(one.joules), wording.duration(one.seconds), one.remark] for one in found.settings
        ]
        modelled = "modelled " * bool(table)
        print_table(["setting", f"{modelled}joules", f"{modelled}time", ""], rows, numbers=(1, 2))
        say(f"Variant {found.variant}. {planner.verdict(found)}", style="bold")
    if found.best is None:
        raise typer.Exit(1)
