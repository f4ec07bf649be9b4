"""The commands that use a device."""

import sys
import zipfile
from collections.abc import Callable, Iterable, Mapping
from functools import partial
from pathlib import Path
from typing import Annotated

import typer

from halfweave.api.offline import OfflineSearch
from halfweave.core.errors import HalfweaveError, InputError, RunError
from halfweave.core.formats import FLOAT
from halfweave.core.variants import Variant
from halfweave.export.folder import FIXED_NAMES, check_folder, write_export
from halfweave.export.saving import OUTPUTS, check_can_save, ending_of, save, save_outputs
from halfweave.problem.summary import Setup
from halfweave.report import standing, wording
from halfweave.report.tables import results_document
from halfweave.report.verdict import openings, verdict, warnings_of
from halfweave.results.cache import MeasurementCache
from halfweave.results.record import CampaignRecord
from halfweave.results.requests import Timed
from halfweave.results.results import variant_document
from halfweave.results.rule import Rule
from halfweave.runner.handle import Runner
from halfweave.runner.target import Target
from halfweave.search.loop import Search

from .opening import opened_campaign
from .options import Arithmetic, AsJson, CampaignFile, DeviceWish, Settings, arithmetic_named
from .output import note, print_json, progress_bar, say, tell_error, warn
from .tables import print_results, print_variant

_INTERRUPTED = 130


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
    with opened_campaign(campaign) as opened, Runner() as runner, progress_bar("measuring"):
        setup = opened.load(runner, device)
        opened.spare(setup, [outputs])
        if opened.shipped and not settings and arithmetic == FLOAT:
            variant = opened.shipped.in_space(setup.summary.space)
        else:
            variant = setup.summary.space.variant(settings or (), arithmetic_named(arithmetic))
        setup = runner.prepare(setup)
        arrays = runner.scratch / "outputs.npz" if outputs else None
        [(one, _)] = runner.measure(Timed(variants=(variant,), confirm=True, against_itself=True), save=arrays)
        # A variant that has crashed has no outputs.
        has_outputs = arrays and zipfile.is_zipfile(arrays)
        writes = {outputs: partial(save_outputs, arrays)} if outputs and arrays and has_outputs else {}
        failures = _write_each(writes)
    # Timed against itself, the original shows noise, and not the speedup that a search lists for it.
    if variant != setup.summary.space.original:
        MeasurementCache(setup.summary).keep([one])
    warn(warnings_of(setup.summary))
    if as_json:
        print_json({**variant_document(one, setup.summary), "device": setup.device.document()})
    else:
        say(f"{setup.summary.name} on {setup.device.model}")
        print_variant(one, setup.summary)
    _tell_of_writes(writes, failures)
    if outputs and not has_outputs:
        note(f"{outputs} was not written, since the variant gave no outputs.")
    if one.status != "ok":
        raise typer.Exit(1)


def _write_each(writes: Mapping[Path, Callable[[Path], None]]) -> dict[Path, HalfweaveError]:
    """Gives the errors of those that have failed. This comes before printing, which a closed pipe can end."""
    failures = {}
    for path, write in writes.items():
        try:
            write(path)
        except HalfweaveError as error:
            failures[path] = error
    return failures


def _tell_of_writes(paths: Iterable[Path], failures: Mapping[Path, HalfweaveError]) -> None:
    for path in paths:
        if path in failures:
            tell_error(failures[path])
        else:
            note(f"Wrote {path}")
    if failures:
        sys.exit(max(error.exit_status for error in failures.values()))


def _search(runner: Runner, target: Target, setup: Setup, *, fresh: bool = False) -> CampaignRecord:
    def show(search: Search) -> None:
        leader = search.history.leader
        found = f", the leader at {wording.speedup(leader.speedup)}" if leader else ""
        bar.show(f"{len(search.history.latest)} measured{found}", search.progress)

    with progress_bar("running the original and the reference") as bar:
        offline = OfflineSearch(runner, target, setup, fresh=fresh)
        if known := len(offline.known):
            earlier = wording.counted(known, "variant")
            note(f"Reusing {earlier} measured before on this device; --fresh measures all of them again.")
        record = offline.run(show)
    if record.results.stopped is None:
        note("Interrupted. These results are partial; the same command goes on from them.")
    return record


def tune(
    campaign: CampaignFile,
    report: Annotated[Path | None, typer.Option(metavar="OUT.html", help="Write a self-contained report.")] = None,
    save_as: Annotated[
        list[Path] | None,
        typer.Option("--save", metavar="OUT", help="Write the results as .zip (an archive), .csv, .t4.json or .json."),
    ] = None,
    fresh: Annotated[bool, typer.Option("--fresh", help="Forget what was measured before.")] = False,
    device: DeviceWish = None,
    as_json: AsJson = False,
) -> None:
    """Search for the fronts of error against speedup and energy, with no server."""
    endings = {path: ending_of(path) for path in save_as or ()} | ({report: ".html"} if report else {})
    for path, ending in endings.items():
        check_can_save(path, ending)
    with opened_campaign(campaign, for_archive=".zip" in endings.values()) as opened, Runner() as runner:
        setup = opened.load(runner, device)
        opened.spare(setup, endings)
        record = _search(runner, opened.target, setup, fresh=fresh)
        failures = _write_each({path: partial(save, record, ending=ending) for path, ending in endings.items()})
        if as_json:
            warn([*openings(record.results), *record.results.warnings])
            print_json(results_document(record.results))
        else:
            print_results(record.results)
    _tell_of_writes(endings, failures)
    if record.results.stopped is None:
        sys.exit(_INTERRUPTED)


def export(
    campaign: CampaignFile,
    out: Annotated[Path, typer.Option(metavar="DIR", help="The folder to write to.", show_default=False)],
    chosen: Annotated[
        str | None,
        typer.Option("--variant", metavar="ID|best", help="From `tune` or `run`. The default is best."),
    ] = None,
    settings: Settings = None,
    arithmetic: Arithmetic = FLOAT,
    device: DeviceWish = None,
    as_json: AsJson = False,
) -> None:
    """Write what it takes to ship a variant: its kernel, its diff, the host's changes and a C header."""
    if chosen and (settings or arithmetic != FLOAT):
        raise InputError("give either --variant, or --set and --arithmetic", "--variant")
    check_folder(out, FIXED_NAMES)
    with opened_campaign(campaign) as opened, Runner() as runner:
        from halfweave.export.bundle import bundle, file_names  # Jinja is slow to load

        setup = opened.load(runner, device)
        opened.spare(setup, (out / name for name in file_names(setup.summary)))
        check_folder(out, file_names(setup.summary))
        cache, measured = MeasurementCache(setup.summary), None
        is_set = bool(settings) or arithmetic != FLOAT
        if not is_set and chosen in (None, "best"):
            results = cache.results(setup.device) or _search(runner, opened.target, setup).results
            if results.stopped is None:
                sys.exit(_INTERRUPTED)
            warn(results.warnings)
            note(verdict(results))
            if (measured := results.history.best) is None:
                raise RunError(verdict(results), opened.target.file)
            summary, variant = results.summary, measured.variant
        else:
            summary = setup.summary
            variant = (
                summary.space.variant(settings or (), arithmetic_named(arithmetic))
                if is_set
                else _measured_variant(cache, str(chosen))
            )
            if cache.variant(variant.key):
                # Which reference counts depends on the budget, which may have changed since.
                summary = runner.prepare(setup).summary
                measured = cache.measurement(variant.key, summary)
        files = bundle(summary, setup.device, measured or variant, runner.export(variant))
        opened.spare(setup, (out / name for name in files))

    write_export(out, files)
    if measured and not Rule(summary).assess(measured).is_proven:
        warn([standing.sentence(summary, measured)])
    sys.stdout.buffer.write((out / ("interface.json" if as_json else "CHANGES.md")).read_bytes())
    note(f"Wrote {', '.join(files)} to {out}")


def _measured_variant(cache: MeasurementCache, key: str) -> Variant:
    if (variant := cache.variant(key)) is None:
        cause = "no variant of this id was measured here, with these files and this device; --set names any variant"
        raise InputError(cause, f"--variant {key}")
    return variant
