"""A kernel's sites, and one variant's figures, for a terminal."""

from halfweave.problem.summary import Summary
from halfweave.report import (
    accuracy,
    checksums,
    fitted,
    proof,
    smallest,
    speed,
    wording,
)
from halfweave.results.measurement import Measurement
from halfweave.results.rule import Flaw, Rule
from halfweave.transforms.registry import type_of
from halfweave.transforms.stragglers.parameters import HERD

from .output import print_table, say

_SIDE_BY_SIDE = 3  # outputs. A table that is too wide would lose its numbers' exponents.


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
