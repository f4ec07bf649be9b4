"""Measure one variant afresh, for the command line and for Python."""

import zipfile
from pathlib import Path
from typing import Any, NamedTuple

from halfweave.core.errors import InputError
from halfweave.core.variants import Variant
from halfweave.problem.summary import Setup, Summary
from halfweave.report.verdict import about_reference, warnings_of
from halfweave.results.cache import MeasurementCache
from halfweave.results.measurement import Check, Measurement
from halfweave.results.requests import CheckRequest, MeasureRequest, Outcome
from halfweave.results.results import variant_document
from halfweave.runner.handle import Runner


class MeasuredVariant(NamedTuple):
    setup: Setup
    outcome: Outcome
    warnings: list[str]
    outputs: Path | None = None  # a .npz file, which lasts as long as the runner

    def document(self) -> dict[str, Any]:
        """What `halfweave run --json` prints."""
        variant = variant_document(self.outcome.measurement, self.setup.summary)
        return {**variant, "device": self.setup.device.document()}


def fitted(runner: Runner, setup: Setup, variant: Variant, *, is_prepared: bool = True) -> Variant:
    """The variant with the encodings that it lacks, which takes a pass of the original on each set of inputs."""
    if not variant.unfitted:
        return variant
    space = setup.summary.space
    if space.needs_fit(variant.unfitted):
        if not is_prepared:
            runner.prepare(setup, for_search=False)
        space = space.with_fit(runner.fit())
    variant = space.fitted(variant)
    if variant.unfitted:
        site = variant.unfitted[0]
        format_, range_ = variant.formats[site], space.range_to_fit(site)
        if range_:
            cause = f"{format_} cannot be fitted to '{site}', whose values are from {range_[0]:g} to {range_[1]:g}"
        else:
            why = (space.fit.problem if space.fit else None) or "nothing reads or stores a finite value there"
            cause = f"the range of '{site}' is not known: {why}; state it under [ranges]"
        raise InputError(cause, f"--set {site}={format_}")
    return variant


def run_variant(runner: Runner, setup: Setup, variant: Variant, *, with_outputs: bool) -> MeasuredVariant:
    """Measure it on the campaign's own inputs, and keep that for later searches and exports."""
    setup = runner.prepare(setup, for_search=False)
    variant = fitted(runner, setup, variant)
    summary, arrays = setup.summary, runner.scratch / "outputs.npz"
    request = MeasureRequest(variants=(variant,), confirm=True, against_itself=True)
    [outcome] = runner.measure(request, save=arrays if with_outputs else None)
    # Timed against itself, the original shows noise, and not the speedup that a search lists for it.
    if variant != summary.space.original and summary.is_reusable:
        MeasurementCache(summary).keep([outcome.measurement])
    # A variant that has crashed has no outputs.
    return MeasuredVariant(setup, outcome, warnings_of(summary), arrays if zipfile.is_zipfile(arrays) else None)


def measure_on_all_inputs(runner: Runner, setup: Setup, variant: Variant) -> MeasuredVariant:
    setup = runner.prepare(setup, for_search=False)
    summary, variant = setup.summary, fitted(runner, setup, variant)
    request = MeasureRequest(variants=(variant,), confirm=True, against_itself=variant != summary.space.original)
    [outcome] = runner.measure(request)
    measurement, warnings = outcome.measurement, warnings_of(summary)
    if measurement.status == "ok":
        measurement, about_references = _on_other_inputs(runner, summary, measurement)
        warnings += about_references
    return MeasuredVariant(setup, Outcome(measurement, outcome.export), warnings)


def _on_other_inputs(runner: Runner, summary: Summary, measurement: Measurement) -> tuple[Measurement, list[str]]:
    """The measurement with a check for each set of other inputs, and warnings about the references there."""
    original = summary.space.original
    # The original tells whether it has taken the reference's place on those inputs.
    variants = (original,) if measurement.key == original.key else (original, measurement.variant)
    checks, warnings = [], []
    for number, case in enumerate(summary.cases):
        results = runner.check(CheckRequest(variants=variants, case=number))
        checks.append(Check(case=case.fingerprint, **dict(results[measurement.key])))
        if disagreement := results[original.key].disagreement:
            warnings.append(about_reference(summary, case, disagreement))
    return measurement.model_copy(update={"checks": tuple(checks)}), warnings
