"""Sites, variants and results as tables."""

import math
from collections import Counter

from halfweave.problem.summary import Summary
from halfweave.report import findings, limits, standing, wording
from halfweave.report.verdict import verdict
from halfweave.results.measurement import Measurement
from halfweave.results.results import Results
from halfweave.results.rule import Flaw, Rule
from halfweave.results.sensitivity import Sensitivity
from halfweave.transforms.registry import type_of
from halfweave.transforms.stragglers.parameters import CUT, HERD

from .output import print_table, say, warn

_SIDE_BY_SIDE = 3  # outputs. A table that is too wide would lose its numbers' exponents.
_MOST_ROWS = 40  # of sites, or of loops and branches, above a search's results


def print_sites(summary: Summary) -> None:
    rows = [
        [
            site.name,
            site.declared,
            f"pinned: {site.pinned}" if site.pinned else ", ".join(site.choices),
            site.place,
            ", ".join(name for name in dict.fromkeys(site.names) if name != site.name),
        ]
        for site in summary.space.sites
    ]
    print_table(["site", "declared", "choices", "place", "also named"], rows)
    for tie in summary.space.ties:
        say(f"Tied: {', '.join(tie)}")
    for name, choices in summary.space.tuning.choices.items():
        say(f"{name} is {summary.space.tuning.own[name]}, and is tuned among {', '.join(map(str, choices))}.")
    for sum_ in summary.space.sums:
        say(f"{sum_.name} ({sum_.place}) is a sum into global memory that can be kept in a private variable.")
    has_aspect = summary.aspect is not None
    for parameter in summary.space.extras:
        type_ = type_of(parameter.name)
        # Most branches are bounds checks, which nobody means to herd.
        if parameter.declined and (has_aspect or not type_.needs_aspect) and type_ is not HERD:
            say(f"{type_.why_declined(parameter)}.")
        elif parameter.choices:
            place = f" ({parameter.place})" if parameter.place else ""
            say(f"{parameter.name}{place} {type_.describe_choices(parameter)}.")


def print_divergence(summary: Summary) -> None:
    if summary.divergence:
        rows = [
            [f"{one.file}:{one.line}", "loop" if CUT.owns(one.name) else "branch", findings.divergence(one)]
            for one in summary.divergence[:_MOST_ROWS]
        ]
        print_table(["place", "", f"divergence, with {summary.divergence[0].lanes} lanes in lockstep"], rows)
        if left_out := len(summary.divergence) - len(rows):
            say(f"--report and --json have {left_out:,} more.")
        say("")


def print_variant(one: Measurement, summary: Summary) -> None:
    say(f"{one.key}  {wording.changes(one, summary.space.original)}", style="bold")
    if one.status != "ok":
        say(f"{one.status}: {one.message}", style="red")
        return
    goal = summary.quality.goal
    assert one.error is not None and one.speedup is not None
    assessment = Rule(summary).assess(one)
    error = f"{wording.figure_beside(one.error, goal.budget)} {wording.metric_title(goal.metric)}"
    if goal.budget is not None:
        error += f", {'within' if goal.met_by(one.error) else 'over'} the budget of {wording.figure(goal.budget)}"
    say(f"error    {error}")
    if assessment.flaw in (Flaw.LOSES_CHANGE, Flaw.BOUNDS_UNKNOWN, Flaw.RACE):
        say(f"         {standing.sentence(summary, one)}", style="red")
    unclear = ", no clear difference" if one.speedup.low <= 1 <= one.speedup.high else ""
    emulated = ", emulated: the time says nothing about other hardware" * one.emulated
    busy = ", on a busy device, so it proves nothing" if one.busy else ""
    say(f"speedup  {wording.speedup(one.speedup)}{unclear}{emulated}{busy}")
    if shares := findings.speedup_from(one):
        say(f"         {shares}")
    say(f"time     {wording.duration(one.seconds)}")
    say(f"device   {wording.operating_point(one.operating_point)}")
    if protection := findings.protection(one):
        say(f"faults   {protection}")
    if transfer := one.transfer:
        steps = {"convert": transfer.convert, "upload": transfer.upload, "download": transfer.download}
        say(f"buffers  {', '.join(f'{wording.duration(seconds)} to {step}' for step, seconds in steps.items())}")
    if one.worst and one.worst.got != one.worst.reference:
        say(f"worst    {findings.element(one.worst)}")
    if one.energy:
        say(f"energy   {wording.energy(one.energy)}")
    metrics, names = next(iter(one.outputs.values())), list(one.outputs)
    for some in (names[at : at + _SIDE_BY_SIDE] for at in range(0, len(names), _SIDE_BY_SIDE)):
        say("")
        rows = [[metric, *(wording.figure(one.outputs[name][metric]) for name in some)] for metric in metrics]
        print_table(["metric", *some], rows, numbers=range(1, len(some) + 1))


def _harm(results: Results, sensitivity: Sensitivity) -> tuple[bool, float]:
    """Whether it overflows in some format, and its largest measured error."""
    effects = sensitivity.effects.values()
    losses = (results.history.loss(effect.alone) for effect in effects if effect.alone)
    return any(effect.overflow for effect in effects), max(losses, default=-math.inf)


def _print_sensitivities(results: Results) -> None:
    shown = free = [sensitivity for sensitivity in results.sensitivities if sensitivity.effects]
    if len(free) > _MOST_ROWS:
        shown = sorted(free, key=lambda sensitivity: _harm(results, sensitivity), reverse=True)[: _MOST_ROWS // 2]
    formats = results.offered_formats
    rows = [
        [
            site.name + " (with those tied to it)" * results.summary.space.is_tied(site),
            findings.held(range_),
            wording.figure(range_.smallest if range_ else None),
            *(
                ", ".join([findings.error_alone(results, effect), *findings.flags(effect)])
                if (effect := effects.get(name))
                else ""
                for name in formats
            ),
        ]
        for site, range_, effects in shown
    ]
    if rows:
        metric = wording.metric_title(results.goal.metric)
        titles = ["site", "values", "smallest magnitude", *(f"{metric}, alone in {name}" for name in formats)]
        print_table(titles, rows, numbers=(1, 2))
        if len(shown) < len(free):
            alone = sum(any(effect.alone for effect in sensitivity.effects.values()) for sensitivity in free)
            say(
                f"These are {len(shown)} of {len(free):,} sites, the most sensitive first;"
                f" {alone:,} were measured alone. --report and --json have all."
            )
        say(findings.no_ranges(results) or "")


def print_results(results: Results) -> None:
    history, space = results.history, results.summary.space
    metered, tuned = bool(history.energy_front), bool(history.tuned_original)
    apart = any(one.speedup_from for one in history.reported)
    rows = [
        [
            one.key,
            wording.figure(one.error),
            wording.speedup(one.speedup),
            *[wording.speedup(one.speedup_over_tuned)] * tuned,
            *[f"{one.speedup_from['formats'].value:.2f}×" if one.speedup_from else ""] * apart,
            *[f"{one.energy.ratio:.2f}×" if one.energy else "–"] * metered,
            wording.changes(one, space.original, most=5),
            ", ".join(standing.remarks(results, one) or ([] if one.status == "ok" else [wording.STATUSES[one.status]])),
        ]
        for one in sorted(history.reported, key=history.loss)
    ]
    if results.device:
        say(f"{results.summary.name} on {results.device.model}\n".strip(), style="bold")
    _print_sensitivities(results)
    print_divergence(results.summary)
    titles = [
        "variant",
        wording.metric_title(results.goal.metric),
        "speedup (95%)",
        *["over the best-tuned original"] * tuned,
        *["formats alone"] * apart,
        *[wording.energy_title(results).lower()] * metered,
        "changes",
        "",
    ]
    print_table(titles, rows, numbers=range(1, 3 + tuned + apart + metered))
    failures = Counter(wording.STATUSES[one.status] for one in history.latest.values() if one.status != "ok")
    failed = "".join(f", {number} {status}" for status, number in failures.items())
    stopped = f"; {wording.STOPPED[results.stopped]}" if results.stopped else ""
    mixes = "one mix" if space.size == 1 else f"{wording.count(space.size)} mixes"
    say("")
    measured = wording.counted(len(history.latest), "variant")
    say(f"{measured} measured{failed}{stopped}. The sites' formats have {mixes}.")
    if reason := wording.no_energy(results):
        say(reason)
    for sentence in filter(None, [limits.verdict(results), *limits.explanations(results)]):
        say(sentence)
    warn(results.warnings)
    say(verdict(results), style="bold")
    for finding in findings.about_best(results):
        say(finding)
