"""Whether a variant still holds: its errors, its ranges, its speedup, and its exported text."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any, NamedTuple

from halfweave.core.errors import InputError
from halfweave.core.formats import FITTED_FORMATS
from halfweave.core.ranges import Fit, Range
from halfweave.problem.summary import Case, Setup, Summary
from halfweave.report import annotations, fitted, proof, wording
from halfweave.results.fitting import beyond_stated_ranges
from halfweave.results.measurement import Evaluation, Measurement
from halfweave.results.objectives import objective_of
from halfweave.results.requests import Outcome
from halfweave.results.results import variant_document
from halfweave.results.rule import Assessment, Flaw, Rule
from halfweave.runner.handle import Runner

from .campaigns import CampaignFiles
from .exported import ExportedVariant
from .measuring import MeasuredVariant, measure_on_all_inputs
from .selection import Selection

_KEPT_SHARE = 0.9  # of the exported speedup; one machine's own runs differ by several percent


class Criterion(NamedTuple):
    passed: bool
    about: str
    text: str

    def __str__(self) -> str:
        return f"{'ok    ' if self.passed else 'FAILED'}  {self.about}: {self.text}"


class CheckedVariant(NamedTuple):
    measured: MeasuredVariant
    criteria: list[Criterion]
    warnings: list[str]

    @property
    def passed(self) -> bool:
        return all(criterion.passed for criterion in self.criteria)

    @property
    def heading(self) -> str:
        setup, measurement = self.measured.setup, self.measured.outcome.measurement
        changes = wording.changes(measurement, setup.summary.space.original)
        return f"{measurement.key}  {changes}, on {setup.device.model}"

    def document(self) -> dict[str, Any]:
        """What `halfweave check --json` prints."""
        checks = [criterion._asdict() for criterion in self.criteria]
        variant = variant_document(self.measured.outcome.measurement, self.measured.setup.summary)
        return {"passed": self.passed, "checks": checks, "warnings": self.warnings, "variant": variant}


def check_variant(
    runner: Runner, files: CampaignFiles, setup: Setup, selection: Selection, speedup: float | None, *, no_speedup: str
) -> CheckedVariant:
    """`speedup` is the least that passes, and `no_speedup` is how the caller would ask for none."""
    if setup.summary.quality.goal.budget is None:
        raise InputError("there is no `budget` to check against", f"{files.target.file}: quality")
    exported = selection.exported(files.exported)
    measured = measure_on_all_inputs(runner, setup, selection.variant(setup.summary.space, files.exported))
    summary, measurement, warnings = measured.setup.summary, measured.outcome.measurement, list(measured.warnings)

    criteria = [_error(summary, measurement, None, measurement)]
    if measurement.encodings:
        fit = runner.fit()
        criteria += _ranges(summary, measurement, fit)
        found = {site: values for site, values in fit.of_sites.items() if site in measurement.encodings}
        warnings += beyond_stated_ranges(summary.space, found)
        if fit.problem:
            warnings.append(f"the ranges are not checked: {fit.problem}")
    if measurement.status == "ok":
        for case, result in zip(summary.cases, measurement.checks, strict=True):
            criteria.append(_error(summary, measurement, case, result))
        if objective_of(summary).is_timed or speedup:
            criteria.append(_speedup(measurement, speedup, exported, no_speedup))
        elif speedup is None:
            warnings.append("the speedup is not checked, since the emulator gives no times")
    if exported and exported.device.name == setup.device.name:
        criteria += _same_text(exported, measured.outcome)
    elif exported:  # which may spell half accesses its own way
        warnings.append(f"the exported text is not compared, since it is for another device: {exported.device.name}")
    return CheckedVariant(measured, criteria, warnings)


def _error(summary: Summary, variant: Measurement, case: Case | None, result: Evaluation) -> Criterion:
    goal, rule = summary.quality.goal, Rule(summary)
    about = f"error on {case.name if case else 'its own inputs'}"
    flaw = rule.flaw_of(result) or rule.doubt_about(result)
    if result.error is None:
        return Criterion(False, about, f"{wording.STATUSES[result.status]}: {result.message}")
    error = f"{wording.metric_title(goal.metric)} {wording.figure_beside(result.error, goal.budget)}"
    text = f"{error}, for a budget of {wording.figure(goal.budget)}"
    if flaw not in (None, Flaw.OVER_BUDGET):
        text += f", but {proof.why_not(rule, Assessment(variant, flaw, result))}"
    return Criterion(flaw is None, about, text)


def _ranges(summary: Summary, variant: Measurement, fit: Fit) -> Iterator[Criterion]:
    """A kernel can hide the NaN of a value out of range, as `fmax` does, so the campaign's range is compared too."""
    for site, encoding in variant.encodings.items():
        stated = summary.space.stated_ranges.get(site)
        if values := Range(lowest=stated[0], highest=stated[1], smallest=None) if stated else fit.of_sites.get(site):
            format_ = variant.formats[site]
            low, high = FITTED_FORMATS[format_].limits(encoding)
            text = f"{annotations.value_range(values)}, and its {format_} holds {fitted.held_range(variant, site)}"
            yield Criterion(low <= values.lowest and values.highest <= high, f"range of {site}", text)


def _speedup(variant: Measurement, least: float | None, exported: ExportedVariant | None, no_speedup: str) -> Criterion:
    why = ""
    before = exported.variant.speedup if exported else None
    if least is None and before:
        # A gain must not pass once it has turned into a loss.
        least = max(_KEPT_SHARE * before.value, 1 if before.low > 1 else 0)
        why = f"; it was exported at {before.value:.2f}×"
    elif least is None:
        least = 1
    if variant.emulated and least:
        return Criterion(
            False, "speedup", f"this device emulates it, so its time says nothing; {no_speedup} skips this"
        )
    if variant.busy and least:
        return Criterion(
            False, "speedup", f"the device stayed busy, so its time proves nothing; {no_speedup} skips this"
        )
    return Criterion(
        variant.gain >= least, "speedup", f"{wording.speedup(variant.speedup)}, and needs {least:.2f}×{why}"
    )


def _same_text(exported: ExportedVariant, outcome: Outcome) -> Iterator[Criterion]:
    """The figures say nothing of a kernel that was edited since, or whose original was."""
    measured = outcome.export.texts.values() if outcome.export else ()
    # Git may have changed the line endings of either.
    known = [text.splitlines() for text in measured]
    for path in dict.fromkeys(exported.folder / Path(kernel.file).name for kernel in exported.kernels):
        about = f"the exported {path.name}"
        if not path.is_file():
            yield Criterion(False, about, "it is missing")
        elif path.read_bytes().splitlines() in known:
            yield Criterion(True, about, "it is what was measured")
        else:
            yield Criterion(False, about, "it is not the text that was measured now; export it again")
