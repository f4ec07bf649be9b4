"""`halfweave plan`: choose the voltage and clock at which a correct result takes the least energy."""

from pathlib import Path
from typing import Annotated

import typer

from halfweave.core.errors import InputError
from halfweave.report import wording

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
    from halfweave.export.archive import open_archive
    from halfweave.report import planner
    from halfweave.report.voltage_table import read_voltage_table

    has_one_archive = len(set(archives)) == 1
    if has_one_archive != (table is not None):
        raise InputError("give either one archive and --table, or an archive for each of several settings")
    runs = {}
    for path in archives:
        with open_archive(path, str(path)) as archive:
            runs[str(path)] = archive.results()
    if table:
        energy_plan = planner.modelled(runs[str(archives[0])], read_voltage_table(table), variant)
    else:
        energy_plan = planner.measured(runs, variant)
    if as_json:
        print_json(energy_plan.model_dump(mode="json") | {"verdict": energy_plan.verdict})
    else:
        titles = ["setting", "modelled joules", "modelled time", ""] if table else ["setting", "joules", "time", ""]
        rows = [
            [setting.name, wording.figure(setting.joules), wording.duration(setting.seconds), setting.remark]
            for setting in energy_plan.settings
        ]
        print_table(titles, rows, numbers=(1, 2))
        say(f"Variant {energy_plan.variant}. {energy_plan.verdict}", style="bold")
    if energy_plan.best is None:
        raise typer.Exit(1)
