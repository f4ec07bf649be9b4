"""`halfweave check`: tell a project's own CI whether the variant that it uses still holds."""

from collections.abc import Iterator
from pathlib import Path
from typing import Annotated, NamedTuple

import typer

from halfweave.core.errors import InputError
from halfweave.core.formats import FLOAT
from halfweave.problem.summary import Case, Summary
from halfweave.report import proof, wording
from halfweave.report.verdict import about_reference, warnings_of
from halfweave.results.measurement import Check, Evaluation, Measurement
from halfweave.results.requests import CheckRequest, MeasureRequest, Outcome
from halfweave.results.results import variant_document
from halfweave.results.rule import Assessment, Flaw, Rule
from halfweave.runner.handle import Runner

from .campaigns import open_campaign
from .exported import ExportedVariant
from .options import Arithmetic, AsJson, CampaignFile, DeviceWish, Settings, names_a_variant, variant_named
from .output import print_json, progress_bar, say, warn

_KEPT_SHARE = 0.9  # of the exported speedup; one machine's own runs differ by several percent


class _Criterion(NamedTuple):
    passed: bool
    about: str
    text: str


def check(
    campaign: CampaignFile,
    against: Annotated[
        Path | None, typer.Option(metavar="DIR", help="The folder that `halfweave export` wrote for the variant.")
    ] = None,
    settings: Settings = None,
    arithmetic: Arithmetic = FLOAT,
    speedup: Annotated[
        float | None,
        typer.Option(min=0, help="The least that passes. The default is 90% of the exported one, or else 1."),
    ] = None,
    device: DeviceWish = None,
    as_json: AsJson = False,
) -> None:
    """Measure a chosen variant afresh. The exit status is 1 unless it still meets its budget and its speedup."""
    has_settings = names_a_variant(settings, arithmetic)
    if against and has_settings:
        raise InputError("give either --against, or --set and --arithmetic", "--against")
    with open_campaign(campaign) as files, Runner() as runner, progress_bar("measuring"):
        if has_settings:
            exported = None
        elif against:
            exported = ExportedVariant.read(against)
        elif files.exported:
            exported = files.exported
        else:
            raise InputError("name the variant to check, with --against DIR or with --set")
        setup = files._replace(exported=exported).load(runner, device)
        space = setup.summary.space
        if setup.summary.quality.goal.budget is None:
            raise InputError("there is no `budget` to check against", f"{files.target.file}: quality")
        variant = exported.in_space(space) if exported else variant_named(space, settings, arithmetic)
        setup = runner.prepare(setup)
        summary = setup.summary
        [outcome] = runner.measure(
            MeasureRequest(variants=(variant,), confirm=True, against_itself=variant != space.original)
        )
        measurement, warnings = outcome.measurement, warnings_of(summary)
        if measurement.status == "ok":
            measurement, about_references = _on_other_inputs(runner, summary, measurement)
            warnings += about_references

    criteria = [_error(summary, measurement, None, measurement)]
    if measurement.status == "ok":
        for case, result in zip(summary.cases, measurement.checks, strict=True):
            criteria.append(_error(summary, measurement, case, result))
        criteria.append(_speedup(measurement, speedup, exported))
    if exported and exported.device.name == setup.device.name:
        criteria += _same_text(exported, outcome)
    elif exported:  # which may spell half accesses its own way
        warnings.append(f"the exported text is not compared, since it is for another device: {exported.device.name}")

    warn(warnings)
    passed = all(criterion.passed for criterion in criteria)
    if as_json:
        checks = [criterion._asdict() for criterion in criteria]
        document = variant_document(measurement, summary)
        print_json({"passed": passed, "checks": checks, "warnings": warnings, "variant": document})
    else:
        say(f"{measurement.key}  {wording.changes(measurement, space.original)}, on {setup.device.model}", style="bold")
        for criterion in criteria:
            mark, style = ("ok    ", "") if criterion.passed else ("FAILED", "red")
            say(f"{mark}  {criterion.about}: {criterion.text}", style=style)
    if not passed:
        raise typer.Exit(1)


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


def _error(summary: Summary, variant: Measurement, case: Case | None, result: Evaluation) -> _Criterion:
    goal, rule = summary.quality.goal, Rule(summary)
    about = f"error on {case.name if case else 'its own inputs'}"
    flaw = rule.flaw_of(result) or rule.doubt_about(result)
    if result.error is None:
        return _Criterion(False, about, f"{wording.STATUSES[result.status]}: {result.message}")
    error = f"{wording.metric_title(goal.metric)} {wording.figure_beside(result.error, goal.budget)}"
    text = f"{error}, for a budget of {wording.figure(goal.budget)}"
    if flaw not in (None, Flaw.OVER_BUDGET):
        text += f", but {proof.why_not(rule, Assessment(variant, flaw, result))}"
    return _Criterion(flaw is None, about, text)


def _speedup(variant: Measurement, least: float | None, exported: ExportedVariant | None) -> _Criterion:
    why = ""
    before = exported.variant.speedup if exported else None
    if least is None and before:
        # A gain must not pass once it has turned into a loss.
        least = max(_KEPT_SHARE * before.value, 1 if before.low > 1 else 0)
        why = f"; it was exported at {before.value:.2f}×"
    elif least is None:
        least = 1
    if variant.emulated and least:
        return _Criterion(False, "speedup", "this device emulates it, so its time says nothing; --speedup 0 skips this")
    if variant.busy and least:
        return _Criterion(
            False, "speedup", "the device stayed busy, so its time proves nothing; --speedup 0 skips this"
        )
    return _Criterion(
        variant.gain >= least, "speedup", f"{wording.speedup(variant.speedup)}, and needs {least:.2f}×{why}"
    )


def _same_text(exported: ExportedVariant, outcome: Outcome) -> Iterator[_Criterion]:
    """The figures say nothing of a kernel that was edited since, or whose original was."""
    measured = outcome.export.texts.values() if outcome.export else ()
    # Git may have changed the line endings of either.
    known = [text.splitlines() for text in measured]
    for path in dict.fromkeys(exported.folder / Path(kernel.file).name for kernel in exported.kernels):
        about = f"the exported {path.name}"
        if not path.is_file():
            yield _Criterion(False, about, "it is missing")
        elif path.read_bytes().splitlines() in known:
            yield _Criterion(True, about, "it is what was measured")
        else:
            yield _Criterion(False, about, "it is not the text that was measured now; export it again")
