"""Save, export and print the results of `tune` and `prove`."""

import shlex
from collections.abc import Sequence
from functools import partial
from pathlib import Path

from halfweave.core.errors import InputError
from halfweave.export.bundle import exported_files
from halfweave.export.folder import CHANGES, FIXED_NAMES, check_folder, write_export
from halfweave.export.replaceable import check_can_save
from halfweave.export.saving import save
from halfweave.report.tables import results_document
from halfweave.report.verdict import caveats
from halfweave.results.record import CampaignRecord

from .output import print_json, warn
from .results import print_results
from .writes import Writes


def check_outputs(endings: dict[Path, str], out: Path | None) -> None:
    for path, ending in endings.items():
        check_can_save(path, ending)
    if out:
        check_folder(out, FIXED_NAMES)


def write_and_print(
    record: CampaignRecord,
    endings: dict[Path, str],
    out: Path | None,
    *,
    campaign: Path | None = None,
    program: Sequence[str] = (),
    as_json: bool,
) -> None:
    """`campaign` and `program` are as the command line gave them."""
    writes, results = Writes(), record.results
    for path, ending in endings.items():
        writes.attempt(path, partial(save, record, ending=ending))
    if out and results.stopped:
        writes.attempt(out, partial(_export_recommended, record))
    if as_json:
        warn([*caveats(results), *results.warnings])
        print_json(results_document(results))
    else:
        print_results(results, _how_to_ship(out, campaign, program) if results.stopped else "")
    writes.tell()


def _how_to_ship(out: Path | None, campaign: Path | None, program: Sequence[str]) -> str:
    if out and program:
        return shlex.join(["halfweave", "apply", str(out), "--", *program])
    if out:
        return f"follow {out / CHANGES}"
    if campaign and not program:
        return shlex.join(["halfweave", "export", str(campaign), "--out", "tuned"])
    return "run this again with --out tuned"


def _export_recommended(record: CampaignRecord, out: Path) -> None:
    variant = record.results.history.recommended
    if variant is None:
        raise InputError("no variant meets the budget, so there is none to export", str(out))
    write_export(out, exported_files(record, variant))
