"""Sites, variants and results as tables for a terminal."""

import math
from collections import Counter
from collections.abc import Sequence

from halfweave.problem.summary import Summary
from halfweave.report import (
    accuracy,
    annotations,
    checksums,
    findings,
    fitted,
    limits,
    proof,
    smallest,
    speed,
    tags,
    wording,
)
from halfweave.report.verdict import verdict
from halfweave.results.measurement import Measurement
from halfweave.results.results import Results
from halfweave.results.rule import Flaw, Rule
from halfweave.results.sensitivity import Sensitivity
from halfweave.transforms.registry import type_of
from halfweave.transforms.stragglers.parameters import HERD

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
    for parameter in summary.space.parameters:
        type_ = type_of(parameter.name)
        # Most branches are bounds checks, which nobody means to herd.
        if parameter.declined and (has_aspect or not type_.needs_aspect) and type_ is not HERD:
            say(f"{type_.why_declined(parameter)}.")
        elif parameter.choices:
            place = f" ({parameter.place})" if parameter.place else ""
            say(f"{parameter.name}{place} {type_.describe_choices(parameter)}.")


def print_variant(variant: Measurement, summary: Summary) -> None:
    say(f"{variant.key}  {wording.changes(variant, summary.space.original)}", style="bold")
    for site in variant.encodings:
        say(f"range    {site} has to stay from {fitted.held_range(variant, site)}")
    if variant.status != "ok":
        say(f"{variant.status}: {variant.message}", style="red")
        return
    goal = summary.quality.goal
    assert variant.error is not None
    assessment = Rule(summary).assess(variant)
    error = f"{wording.figure_beside(variant.error, goal.budget)} {wording.metric_title(goal.metric)}"
    if goal.budget is not None:
        error += f", {'within' if goal.met_by(variant.error) else 'over'} the budget of {wording.figure(goal.budget)}"
    say(f"error    {error}")
    if assessment.flaw in (Flaw.LOSES_CHANGE, Flaw.BOUNDS_UNKNOWN, Flaw.RACE):
        say(f"         {proof.sentence(summary, variant)}", style="red")
    if variant.speedup is None:
        say(f"buffers  {wording.size(variant.buffer_bytes)}")
        say(f"speed    {smallest.NOT_TIMED}. {smallest.HOW_TO_GET_SPEEDUPS}")
    else:
        _print_timing(variant)
    if variant.worst and variant.worst.got != variant.worst.reference:
        say(f"worst    {accuracy.element(variant.worst)}")
    if len(variant.growth) > 1 and any(goal.loss(point.error) for point in variant.growth):
        points = (f"{wording.figure(point.error)} after {wording.count(point.launches)}" for point in variant.growth)
        say(f"growth   {', '.join(points)} launches")
    if variant.energy:
        say(f"energy   {wording.energy(variant.energy)}")
    _print_metrics(variant)


def _print_timing(variant: Measurement) -> None:
    assert variant.speedup is not None
    unclear = ", no clear difference" if variant.speedup.low <= 1 <= variant.speedup.high else ""
    emulated = ", emulated: the time says nothing about other hardware" if variant.emulated else ""
    busy = ", on a busy device, so it proves nothing" if variant.busy else ""
    say(f"speedup  {wording.speedup(variant.speedup)}{unclear}{emulated}{busy}")
    if shares := speed.speedup_from(variant):
        say(f"         {shares}")
    say(f"time     {wording.duration(variant.seconds)}")
    say(f"device   {wording.operating_point(variant.operating_point)}")
    if protection := checksums.faults_in_pass(variant):
        say(f"faults   {protection}")
    if transfer := variant.transfer:
        steps = {"convert": transfer.convert, "upload": transfer.upload, "download": transfer.download}
        say(f"buffers  {', '.join(f'{wording.duration(seconds)} to {step}' for step, seconds in steps.items())}")


def _print_metrics(variant: Measurement) -> None:
    outputs = list(variant.outputs)
    metrics = variant.outputs[outputs[0]]
    for start in range(0, len(outputs), _SIDE_BY_SIDE):
        shown = outputs[start : start + _SIDE_BY_SIDE]
        rows = [[metric, *(wording.figure(variant.outputs[output][metric]) for output in shown)] for metric in metrics]
        say("")
        print_table(["metric", *shown], rows, numbers=range(1, len(shown) + 1))


def print_results(results: Results) -> None:
    if results.device:
        say(f"{results.summary.name} on {results.device.model}".strip(), style="bold")
    _print_kernels(results)
    _print_sensitivities(results)
    _print_divergence(results.summary)
    _print_reported_variants(results)
    say("")
    say(_extent_of_search(results))
    for sentence in [wording.no_energy(results), limits.verdict(results), *limits.explanations(results)]:
        if sentence:
            say(sentence)
    warn(results.warnings)
    say(verdict(results), style="bold")
    for finding in findings.about_best(results):
        say(finding)


def _print_kernels(results: Results) -> None:
    if len(results.kernels) < 2:
        return
    rows = [
        [
            kernel.name,
            wording.count(kernel.launches),
            wording.duration(kernel.seconds),
            wording.percent(kernel.share),
            limits.of_kernel(kernel),
        ]
        for kernel in results.kernels[:_MOST_ROWS]
    ]
    print_table(["kernel", "launches", "time", "share", "limit"], rows, numbers=(1, 2, 3))
    say("")


def _print_sensitivities(results: Results) -> None:
    free = [sensitivity for sensitivity in results.sensitivities if sensitivity.effects]
    if not free:
        return
    shown = free
    if len(free) > _MOST_ROWS:
        shown = sorted(free, key=lambda sensitivity: _harm(results, sensitivity), reverse=True)[: _MOST_ROWS // 2]
    formats, metric = results.offered_formats, wording.metric_title(results.goal.metric)
    titles = ["site", "values", "smallest magnitude", *(f"{metric}, alone in {format_}" for format_ in formats)]
    print_table(titles, [_sensitivity_row(results, sensitivity, formats) for sensitivity in shown], numbers=(1, 2))
    if len(shown) < len(free):
        alone = sum(any(effect.alone for effect in sensitivity.effects.values()) for sensitivity in free)
        say(
            f"These are {len(shown)} of {len(free):,} sites, the most sensitive first;"
            f" {alone:,} were measured alone. --report and --json have all."
        )
    say(" ".join(filter(None, [annotations.about_ranges(results), annotations.about_parts(results)])))
    if sentences := fitted.about_half(results):
        for sentence in [*sentences, ""]:
            say(sentence)


def _harm(results: Results, sensitivity: Sensitivity) -> tuple[bool, float]:
    """Whether a site overflows in some format, and its largest measured error."""
    effects = sensitivity.effects.values()
    losses = (results.history.loss(effect.alone) for effect in effects if effect.alone)
    return any(effect.overflow for effect in effects), max(losses, default=-math.inf)


def _sensitivity_row(results: Results, sensitivity: Sensitivity, formats: Sequence[str]) -> list[str]:
    site, range_ = sensitivity.site, sensitivity.range
    row = [
        f"{site.name} (with those tied to it)" if results.summary.space.is_tied(site) else site.name,
        annotations.value_range(range_),
        wording.figure(range_.smallest if range_ else None),
    ]
    for format_ in formats:
        effect = sensitivity.effects.get(format_)
        words = [annotations.error_alone(results, effect.alone), *annotations.range_flags(effect)] if effect else []
        row.append(", ".join(words))
    return row


def _print_divergence(summary: Summary) -> None:
    if not summary.divergence:
        return
    rows = [
        [f"{control.file}:{control.line}", annotations.loop_or_branch(control), annotations.how_it_diverges(control)]
        for control in summary.divergence[:_MOST_ROWS]
    ]
    print_table(["place", "", f"divergence, with {summary.divergence[0].lanes} lanes in lockstep"], rows)
    if len(summary.divergence) > _MOST_ROWS:
        say(f"--report and --json have {len(summary.divergence) - _MOST_ROWS:,} more.")
    say("")


def _print_reported_variants(results: Results) -> None:
    history, original = results.history, results.summary.space.original
    variants = sorted(history.reported, key=history.loss)
    columns = [
        ("variant", [variant.key for variant in variants]),
        (wording.metric_title(results.goal.metric), [wording.figure(variant.error) for variant in variants]),
    ]
    if results.is_timed:
        columns.append(("speedup (95%)", [wording.speedup(variant.speedup) for variant in variants]))
    else:
        columns.append(("buffers", [wording.size(variant.buffer_bytes) for variant in variants]))
    if history.tuned_original:
        cells = [wording.speedup(variant.speedup_over_tuned) for variant in variants]
        columns.append(("over the best-tuned original", cells))
    if any(variant.speedup_from for variant in variants):
        shares = [variant.speedup_from.get("formats") for variant in variants]
        columns.append(("formats alone", [f"{share.value:.2f}×" if share else "" for share in shares]))
    if history.energy_front:
        cells = [wording.energy_ratio(variant.energy) if variant.energy else wording.UNKNOWN for variant in variants]
        columns.append((wording.energy_title(results).lower(), cells))
    numbers = range(1, len(columns))
    columns.append(("changes", [wording.changes(variant, original, most=5) for variant in variants]))
    columns.append(("", [_tags_or_failure(results, variant) for variant in variants]))
    rows = zip(*(cells for _, cells in columns), strict=True)
    print_table([title for title, _ in columns], rows, numbers=numbers)


def _tags_or_failure(results: Results, variant: Measurement) -> str:
    words = tags.all_of(results, variant)
    if not words and variant.status != "ok":
        return wording.STATUSES[variant.status]
    return ", ".join(words)


def _extent_of_search(results: Results) -> str:
    variants, size = results.tried.latest.values(), results.summary.space.size
    failures = Counter(wording.STATUSES[variant.status] for variant in variants if variant.status != "ok")
    failed = "".join(f", {number} {status}" for status, number in failures.items())
    stopped = f"; {wording.why_stopped(results)}" if results.stopped else ""
    mixes = "one mix" if size == 1 else f"{wording.count(size)} mixes"
    return f"{wording.tried(results)}{failed}{stopped}. The sites' formats have {mixes}."
