"""Sites, variants and results as tables."""

from collections import Counter

from ..report import wording
from ..results import Measurement, Outline, Results
from .output import print_table, say, warn


def print_sites(outline: Outline) -> None:
    rows = [
        [
            site.name,
            site.declared,
            f"pinned: {site.pinned}" if site.pinned else ", ".join(site.choices),
            site.place,
            ", ".join(name for name in dict.fromkeys(site.names) if name != site.name),
        ]
        for site in outline.space.sites
    ]
    print_table(["site", "declared", "choices", "place", "also named"], rows)
    for tie in outline.space.ties:
        say(f"Tied: {', '.join(tie)}")
    for sum_ in outline.space.sums:
        say(f"{sum_.name} ({sum_.place}) is a sum into global memory that can be kept in a private variable.")


def print_variant(one: Measurement, outline: Outline) -> None:
    say(f"{one.key}  {wording.changes(one, outline.space.original)}", style="bold")
    if one.status != "ok":
        say(f"{one.status}: {one.message}", style="red")
        return
    goal = outline.quality.goal
    assert one.error is not None and one.speedup is not None
    verdict = (
        ""
        if goal.budget is None
        else f", {'within' if goal.met_by(one.error) else 'over'} the budget of {wording.figure(goal.budget)}"
    )
    say(f"error    {wording.figure_beside(one.error, goal.budget)} {wording.metric_title(goal.metric)}{verdict}")
    unclear = ", no clear difference" if one.speedup.low <= 1 <= one.speedup.high else ""
    emulated = ", emulated: the time says nothing about other hardware" * one.emulated
    say(f"speedup  {wording.speedup(one.speedup)}{unclear}{emulated}")
    say(f"time     {wording.duration(one.seconds)}")
    if one.energy:
        say(f"energy   {wording.figure(one.energy.joules)} J, {one.energy.ratio:.2f}× ({one.energy.source})")
    say("")
    metrics = next(iter(one.outputs.values()))
    rows = [[metric, *(wording.figure(figures[metric]) for figures in one.outputs.values())] for metric in metrics]
    print_table(["metric", *one.outputs], rows, numbers=range(1, len(one.outputs) + 1))


def print_results(results: Results) -> None:
    history, space = results.history, results.outline.space
    metered = bool(history.energy_front)
    rows = [
        [
            one.key,
            wording.figure(one.error),
            wording.speedup(one.speedup),
            *[f"{one.energy.ratio:.2f}×" if one.energy else "–"] * metered,
            wording.changes(one, space.original, most=5),
            ", ".join(wording.remarks(results, one) or ([] if one.status == "ok" else [wording.STATUSES[one.status]])),
        ]
        for one in sorted(history.reported, key=history.loss)
    ]
    if results.device:
        say(f"{results.outline.name} on {results.device.model}\n".strip(), style="bold")
    titles = [
        "variant",
        wording.metric_title(results.goal.metric),
        "speedup (95%)",
        *["energy"] * metered,
        "changes",
        "",
    ]
    print_table(titles, rows, numbers=range(1, 3 + metered))
    failures = Counter(wording.STATUSES[one.status] for one in history.latest.values() if one.status != "ok")
    failed = "".join(f", {number} {status}" for status, number in failures.items())
    stopped = f"; {wording.STOPPED[results.stopped]}" if results.stopped else ""
    say("")
    say(f"{len(history.latest)} variants measured{failed}, from a space of {wording.count(space.size)}{stopped}.")
    if reason := wording.no_energy(results):
        say(reason)
    warn(results.warnings)
    say(wording.verdict(results), style="bold")
