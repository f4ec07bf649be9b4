"""A search's results for a terminal: the verdict first, and then the tables that have something in them."""

import math
from collections import Counter
from collections.abc import Iterable, Sequence

from halfweave.problem.summary import Summary
from halfweave.report import annotations, findings, fitted, headline, limits, tags, wording
from halfweave.report.leading import remarks
from halfweave.report.verdict import caveats, verdict
from halfweave.results.measurement import Measurement
from halfweave.results.results import Results, speedup_of_precision
from halfweave.results.sensitivity import Sensitivity

from .output import print_table, say, say_figure, warn

_MOST_ROWS = 40  # of kernels, of sites, or of loops and branches
_STYLES = {"": "bold", "good": "bold green", "warning": "bold yellow", "bad": "bold red"}


def print_results(results: Results, how_to_ship: str) -> None:
    _print_verdict(results, how_to_ship)
    warn(results.warnings)
    _print_sentences(findings.about_best(results))
    _print_reported_variants(results)
    _print_kernels(results)
    _print_sensitivities(results)
    _print_divergence(results.summary)
    device = f"{results.summary.name} on {results.device.model}".strip() if results.device else None
    about_limits = [wording.no_energy(results), limits.verdict(results), *limits.explanations(results)]
    _print_sentences([device, _extent_of_search(results), *about_limits])


def _print_verdict(results: Results, how_to_ship: str) -> None:
    lead = headline.lead_of(headline.own_pick(results))
    if lead is None or lead.variant is results.original:
        say(verdict(results), style="bold")
        return
    variant = lead.variant
    for caveat in caveats(results):
        say(caveat, style="bold yellow")
    say(f"{lead.title(results)}: {variant.key}", style="bold")
    tiles = headline.tiles(results, variant, results.history.assessments[variant.key])
    width = max(len(tile.label) for tile in tiles)
    for tile in tiles:
        budget = [headline.about_budget(results.goal, variant.error)] if tile.key == "error" else []
        notes = "; ".join([*budget, *tile.notes])
        say_figure(f"  {tile.label:{width}}  ", f"{tile.value:10}", f"  {notes}", style=_STYLES[tile.look])
    lines = {
        "Changes": wording.changes(variant, results.summary.space.original),
        "Range": fitted.needs(variant),
        "Ship it": None if lead.role == "candidate" else how_to_ship,
    }
    for label, text in lines.items():
        if text:
            say(f"  {label:{width}}  {text}")
    for sentence in remarks(results, lead, is_own_budget=True):
        say(sentence)


def _print_sentences(sentences: Iterable[str | None]) -> None:
    """They are set off by an empty line, if there are any."""
    if given := [sentence for sentence in sentences if sentence]:
        for line in ["", *given]:
            say(line)


def _print_table(titles: Sequence[str], rows: Sequence[Sequence[str]], numbers: Sequence[int] = ()) -> None:
    """Columns with nothing in them are left out, and so is a table with nothing beside its first column."""
    kept = [column for column in range(len(titles)) if any(row[column] not in ("", wording.UNKNOWN) for row in rows)]
    if len(kept) < 2:
        return
    say("")
    print_table(
        [titles[column] for column in kept],
        [[row[column] for column in kept] for row in rows],
        numbers=[position for position, column in enumerate(kept) if column in numbers],
    )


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
    _print_table(["kernel", "launches", "original's time", "share", "limit"], rows, numbers=(1, 2, 3))


def _print_sensitivities(results: Results) -> None:
    free = [sensitivity for sensitivity in results.sensitivities if sensitivity.effects]
    if not free:
        return
    shown = free
    if len(free) > _MOST_ROWS:
        shown = sorted(free, key=lambda sensitivity: _harm(results, sensitivity), reverse=True)[: _MOST_ROWS // 2]
    formats, metric = results.offered_formats, wording.metric_title(results.goal.metric)
    titles = ["variable", "values", "smallest magnitude", *(f"{metric}, alone in {format_}" for format_ in formats)]
    _print_table(titles, [_sensitivity_row(results, sensitivity, formats) for sensitivity in shown], numbers=(1, 2))
    left_out = None
    if len(shown) < len(free):
        alone = sum(any(effect.alone for effect in sensitivity.effects.values()) for sensitivity in free)
        left_out = (
            f"These are {len(shown)} of {len(free):,} sites, the most sensitive first;"
            f" {alone:,} were measured alone. --report and --json have all."
        )
    about_values = [annotations.about_ranges(results), annotations.about_parts(results), *fitted.about_half(results)]
    _print_sentences([left_out, *about_values])


def _harm(results: Results, sensitivity: Sensitivity) -> tuple[bool, float]:
    """Whether a site overflows in some format, and its largest measured error."""
    effects = sensitivity.effects.values()
    losses = (results.history.loss(effect.alone) for effect in effects if effect.alone)
    return any(effect.overflow for effect in effects), max(losses, default=-math.inf)


def _sensitivity_row(results: Results, sensitivity: Sensitivity, formats: Sequence[str]) -> list[str]:
    site, range_ = sensitivity.site, sensitivity.range
    name = ", ".join(dict.fromkeys([site.name, *site.buffers]))
    row = [
        f"{name} (with those tied to it)" if results.summary.space.is_tied(site) else name,
        annotations.value_range(range_),
        wording.figure(range_.smallest if range_ else None),
    ]
    for format_ in formats:
        effect = sensitivity.effects.get(format_)
        words = [annotations.error_alone(results, effect.alone), *annotations.range_flags(effect)] if effect else []
        row.append(", ".join(words))
    return row


def _print_divergence(summary: Summary) -> None:
    if not any(control.idle for control in summary.divergence):
        return
    rows = [
        [f"{control.file}:{control.line}", annotations.loop_or_branch(control), annotations.how_it_diverges(control)]
        for control in summary.divergence[:_MOST_ROWS]
    ]
    heading = f"divergence in a sample of the work-items, with {summary.divergence[0].lanes} lanes in lockstep"
    _print_table(["place", "", heading], rows)
    if len(summary.divergence) > _MOST_ROWS:
        say(f"--report and --json have {len(summary.divergence) - _MOST_ROWS:,} more.")


def _print_reported_variants(results: Results) -> None:
    history, space = results.history, results.summary.space
    variants = sorted(history.reported, key=history.loss)
    if all(variant is results.original for variant in variants):
        return
    columns = {
        "variant": [variant.key for variant in variants],
        wording.metric_title(results.goal.metric): [wording.figure(variant.error) for variant in variants],
        "speedup (95%)": [wording.speedup(variant.speedup) for variant in variants],
    }
    if not results.is_timed:
        columns["buffers"] = [wording.size(variant.buffer_bytes) for variant in variants]
    if any(variant.parameters for variant in variants):
        shares = [speedup_of_precision(space, variant) for variant in variants]
        columns["from precision"] = [f"{share.value:.2f}×" if share else wording.UNKNOWN for share in shares]
    columns["over the best-tuned original"] = [wording.speedup(variant.speedup_over_tuned) for variant in variants]
    energies = [wording.energy_ratio(variant.energy) if variant.energy else wording.UNKNOWN for variant in variants]
    columns[wording.energy_title(results).lower()] = energies
    numbers = range(1, len(columns))
    columns["changes"] = [wording.changes(variant, space.original, most=5) for variant in variants]
    columns[""] = [_tags_or_failure(results, variant) for variant in variants]
    _print_table(list(columns), list(zip(*columns.values(), strict=True)), numbers)


def _tags_or_failure(results: Results, variant: Measurement) -> str:
    words = tags.all_of(results, variant)
    if not words and variant.status != "ok":
        return wording.STATUSES[variant.status]
    return ", ".join(words)


def _extent_of_search(results: Results) -> str:
    variants = results.tried.latest.values()
    failures = Counter(wording.STATUSES[variant.status] for variant in variants if variant.status != "ok")
    failed = "".join(f", {number} {status}" for status, number in failures.items())
    stopped = f"; {wording.why_stopped(results)}" if results.stopped else ""
    return f"{wording.tried(results)}{failed}{stopped}. The kernel has {wording.combinations(results.summary.space)}."
