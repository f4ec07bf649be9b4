"""`halfweave export`: write the files that a host program needs to use a variant."""

import sys
from functools import partial
from pathlib import Path
from typing import Annotated, NamedTuple

import typer

from halfweave.api.measuring import fitted
from halfweave.api.offline import OfflineSearch
from halfweave.api.selection import names_a_variant, variant_named
from halfweave.core.errors import InputError, RunError
from halfweave.core.formats import FLOAT
from halfweave.core.variants import Variant
from halfweave.export.bundle import bundle, file_names
from halfweave.export.folder import CHANGES, FIXED_NAMES, INTERFACE, check_folder, write_export
from halfweave.problem.summary import Setup, Summary
from halfweave.report import proof
from halfweave.report.verdict import verdict
from halfweave.results.cache import MeasurementCache
from halfweave.results.measurement import Measurement
from halfweave.results.rule import Rule
from halfweave.runner.handle import Runner
from halfweave.runner.target import Target

from .campaigns import open_campaign
from .options import Arithmetic, AsJson, CampaignFile, DeviceWish, Settings
from .output import INTERRUPTED, note, warn
from .searching import SearchWithProgress


class _Selection(NamedTuple):
    summary: Summary
    variant: Variant
    measurement: Measurement | None


def export(
    campaign: CampaignFile,
    out: Annotated[Path, typer.Option(metavar="DIR", help="The folder to write to.", show_default=False)],
    chosen: Annotated[
        str | None,
        typer.Option(
            "--variant",
            metavar="ID|best|smallest",
            help="From `tune` or `run`. The default is best; on the emulator, smallest.",
        ),
    ] = None,
    settings: Settings = None,
    arithmetic: Arithmetic = FLOAT,
    device: DeviceWish = None,
    as_json: AsJson = False,
) -> None:
    """Write what it takes to ship a variant: its kernel, its diff, the host's changes and a C header."""
    if chosen and names_a_variant(settings, arithmetic):
        raise InputError("give either --variant, or --set and --arithmetic", "--variant")
    # The folder is checked as soon as each name is known, so that no search runs in vain.
    check_folder(out, FIXED_NAMES)
    with open_campaign(campaign) as files, Runner() as runner:
        setup = files.load(runner, device)
        names = file_names(setup.summary)
        files.check_not_among(setup, (out / name for name in names))
        check_folder(out, names)
        cache = MeasurementCache(setup.summary)
        if names_a_variant(settings, arithmetic):
            named = variant_named(setup.summary.space, settings, arithmetic)
            selection = _with_figures(runner, setup, cache, fitted(runner, setup, named, is_prepared=False))
        elif chosen is None or chosen in ("best", "smallest"):
            selection = _winner(runner, setup, cache, files.target, chosen)
        else:
            selection = _with_figures(runner, setup, cache, _variant_with_id(cache, chosen))
        summary, variant, measurement = selection
        contents = bundle(summary, setup.device, measurement or variant, runner.export(variant))
        files.check_not_among(setup, (out / name for name in contents))

    write_export(out, contents)
    if measurement and not proof.needs_no_warning(Rule(summary), measurement):
        warn([proof.sentence(summary, measurement)])
    sys.stdout.buffer.write((out / (INTERFACE if as_json else CHANGES)).read_bytes())
    note(f"Wrote {', '.join(contents)} to {out}")


def _winner(runner: Runner, setup: Setup, cache: MeasurementCache, target: Target, name: str | None) -> _Selection:
    """The variant that an earlier search of this campaign names so, or else a new one does."""
    results = (
        cache.results(setup.device) or SearchWithProgress(partial(OfflineSearch, runner, target, setup)).run().results
    )
    if results.stopped is None:
        sys.exit(INTERRUPTED)
    warn(results.warnings)
    note(verdict(results))
    history = results.history
    winner = {None: history.recommended, "best": history.best, "smallest": history.smallest}[name]
    if winner is None:
        raise RunError(verdict(results), target.file)
    return _Selection(results.summary, winner.variant, winner)


def _with_figures(runner: Runner, setup: Setup, cache: MeasurementCache, variant: Variant) -> _Selection:
    """The variant, with its measurement if the cache has one."""
    if cache.variant(variant.key) is None:
        return _Selection(setup.summary, variant, None)
    # Which reference counts depends on the budget, which may have changed since.
    summary = runner.prepare(setup, for_search=False).summary
    return _Selection(summary, variant, cache.measurement(variant.key, summary))


def _variant_with_id(cache: MeasurementCache, key: str) -> Variant:
    variant = cache.variant(key)
    if variant is None:
        cause = "no variant of this id was measured here, with these files and this device; --set names any variant"
        raise InputError(cause, f"--variant {key}")
    return variant
