"""The command for users' own CI."""

from collections.abc import Iterator
from pathlib import Path
from typing import Annotated, NamedTuple

import typer

from halfweave.core.errors import InputError
from halfweave.core.formats import FLOAT
from halfweave.problem.summary import Case, Summary
from halfweave.report import standing, wording
from halfweave.report.verdict import about_reference, warnings_of
from halfweave.results.measurement import Check, Evaluation, Measurement
from halfweave.results.requests import Checked, Outcome, Timed
from halfweave.results.results import variant_document
from halfweave.results.rule import Assessment, Flaw, Rule
from halfweave.runner.handle import Runner

from .opening import Shipped, opened_campaign
from .options import Arithmetic, AsJson, CampaignFile, DeviceWish, Settings, arithmetic_named
from .output import print_json, progress_bar, say, warn

_KEPT_SHARE = 0.9  # of the exported speedup; one machine's own runs differ by several percent


class Finding(NamedTuple):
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
    is_set = bool(settings) or arithmetic != FLOAT
    if against and is_set:
        raise InputError("give either --against, or --set and --arithmetic", "--against")
    with opened_campaign(campaign) as opened, Runner() as runner, progress_bar("measuring"):
        shipped = Shipped.at(against) if against else None if is_set else opened.shipped
        if not (shipped or is_set):
            raise InputError("name the variant to check, with --against DIR or with --set")
        setup = opened._replace(shipped=shipped).load(runner, device)
        summary, space = setup.summary, setup.summary.space
        if summary.quality.goal.budget is None:
            raise InputError("there is no `budget` to check against", f"{opened.target.file}: quality")
        variant = shipped.in_space(space) if shipped else space.variant(settings or (), arithmetic_named(arithmetic))
        setup = runner.prepare(setup)
        summary = setup.summary
        is_original = variant == space.original
        [outcome] = runner.measure(Timed(variants=(variant,), confirm=True, against_itself=not is_original))
        one = outcome.measurement
        findings, warnings = [_error(summary, one, None, one)], warnings_of(summary)
        if one.status == "ok":
            # The original tells whether it has taken the reference's place on those inputs.
            variants = (variant,) if is_original else (space.original, variant)
            for at, case in enumerate(summary.cases):
                results = runner.check(Checked(variants=variants, case=at))
                checked = Check(case=case.fingerprint, **dict(results[one.key]))
                one = one.model_copy(update={"checks": (*one.checks, checked)})
                findings.append(_error(summary, one, case, results[one.key]))
                if disagreement := results[space.original.key].disagreement:
                    warnings.append(about_reference(summary, case, disagreement))
            findings.append(_speedup(one, speedup, shipped))
        if shipped and shipped.device.name == setup.device.name:
            findings += _same_text(shipped, outcome)
        elif shipped:  # which may spell half accesses its own way
            warnings.append(f"the exported text is not compared, since it is for another device: {shipped.device.name}")

    warn(warnings)
    passed = all(finding.passed for finding in findings)
    if as_json:
        checks = [finding._asdict() for finding in findings]
        print_json(
            {"passed": passed, "checks": checks, "warnings": warnings, "variant": variant_document(one, summary)}
        )
    else:
        say(f"{one.key}  {wording.changes(one, space.original)}, on {setup.device.model}", style="bold")
        for finding in findings:
            mark, style = ("ok    ", "") if finding.passed else ("FAILED", "red")
            say(f"{mark}  {finding.about}: {finding.text}", style=style)
    if not passed:
        raise typer.Exit(1)


def _error(summary: Summary, variant: Measurement, case: Case | None, result: Evaluation) -> Finding:
    goal, about = summary.quality.goal, f"error on {case.name if case else 'its own inputs'}"
    rule = Rule(summary)
    flaw = rule.flaw_of(result) or rule.doubt_about(result)
    if result.error is None:
        return Finding(False, about, f"{wording.STATUSES[result.status]}: {result.message}")
    error = f"{wording.metric_title(goal.metric)} {wording.figure_beside(result.error, goal.budget)}"
    text = f"{error}, for a budget of {wording.figure(goal.budget)}"
    if flaw not in (None, Flaw.OVER_BUDGET):
        text += f", but {standing.why_not(rule, Assessment(variant, flaw, result))}"
    return Finding(flaw is None, about, text)


def _speedup(one: Measurement, least: float | None, shipped: Shipped | None) -> Finding:
    why = ""
    if least is None and shipped and (before := shipped.variant.speedup):
        # A gain must not pass once it has turned into a loss.
        least = max(_KEPT_SHARE * before.value, 1 if before.low > 1 else 0)
        why = f"; it was exported at {before.value:.2f}×"
    least = 1 if least is None else least
    if one.emulated and least:
        return Finding(False, "speedup", "this device emulates it, so its time says nothing; --speedup 0 skips this")
    if one.busy and least:
        return Finding(False, "speedup", "the device stayed busy, so its time proves nothing; --speedup 0 skips this")
    return Finding(one.gain >= least, "speedup", f"{wording.speedup(one.speedup)}, and needs {least:.2f}×{why}")


def _same_text(shipped: Shipped, outcome: Outcome) -> Iterator[Finding]:
    """The figures say nothing of a kernel that was edited since, or whose original was."""
    measured = outcome.export.texts.values() if outcome.export else ()
    # Git may have changed the line endings of either.
    known = [text.splitlines() for text in measured]
    for path in dict.fromkeys(shipped.folder / Path(kernel.file).name for kernel in shipped.kernels):
        is_same = path.is_file() and path.read_bytes().splitlines() in known
        text = "it is what was measured" if is_same else "it is not the text that was measured now; export it again"
        yield Finding(is_same, f"the exported {path.name}", text if path.is_file() else "it is missing")
