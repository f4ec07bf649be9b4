"""What users should know beside the verdict, in sentences that pages and terminals share."""

from halfweave.campaign.quality import Goal
from halfweave.measure.divergence import Divergence
from halfweave.results.history import Pick
from halfweave.results.measurement import Evaluation, Measurement, Range, Worst
from halfweave.results.results import Results
from halfweave.results.rivals import CLEAR_GAIN
from halfweave.results.sensitivity import Effect
from halfweave.transforms.checksums.transformation import FAULTS, PROTECT
from halfweave.transforms.parameters import stored_choices
from halfweave.transforms.registry import TIMED_APART, TRANSFORMATIONS
from halfweave.transforms.stragglers.parameters import CUT

from . import standing, wording

# Checksums only cost time, so they get a sentence of their own.
_OPTIMISATIONS = {
    transformation.name: transformation.title
    for transformation in TRANSFORMATIONS
    if transformation.is_timed_apart and PROTECT not in transformation.parameter_types
}


def about_best(results: Results) -> list[str]:
    history = results.history
    # A verdict that ends on a candidate would make what is said of the original read as said of that.
    if (best := history.best) is None or history.candidate:
        return []
    found = [_proof(results, best), _faster_unproven(results, best), speedup_from(best), binding_rule(results, best)]
    found += [share_of_change(best), _huge_elements(results), worst_element(best), other_inputs(results, best)]
    found += [_underflows(results, best), protection(best), _slower_protected(results), against_cap(results, best)]
    found += [whole_cost(results, best), _tuning(results, best)]
    smallest, original = history.smallest, results.original
    if smallest and original and smallest.buffer_bytes == original.buffer_bytes:
        found.append("Nothing with smaller buffers has passed every check.")
    elif smallest and original:
        sizes = f"{wording.size(smallest.buffer_bytes)}, against {wording.size(original.buffer_bytes)}"
        which = "the best" if smallest is best else f"{smallest.key}, at {wording.speedup(smallest.speedup)}"
        found.append(f"The smallest buffers that pass every check are those of {which}: {sizes} in the original.")
    return list(filter(None, found))


def about_pick(results: Results, pick: Pick) -> list[str]:
    """Of the best under another budget than the campaign's, so none of them speaks of a budget."""
    if (best := pick.best) is None or pick.candidate:
        return []
    flaw = standing.why_not(results.history.rule, results.history.assessment_under_any_budget(best))
    found = [f"Not proven: {flaw}." if flaw else None, speedup_from(best), protection(best)]
    found += [binding_rule(results, best), share_of_change(best), _huge_elements(results), worst_element(best)]
    found += [other_inputs(results, best), whole_cost(results, best)]
    return list(filter(None, found))


def _proof(results: Results, best: Measurement) -> str | None:
    return None if best is results.original else standing.sentence(results.summary, best)


def _faster_unproven(results: Results, best: Measurement) -> str | None:
    leader = results.history.leader
    if leader is None or leader is best or best is results.original or leader.gain <= CLEAR_GAIN * best.gain:
        return None
    reason = standing.why_not(results.history.rule, results.history.assessments[leader.key])
    return reason and f"The variant {leader.key} runs at {wording.speedup(leader.speedup)}, but {reason}."


def share_of_change(result: Evaluation) -> str | None:
    if not result.share_of_change:
        return None
    output = max(result.shares_of_change, key=result.shares_of_change.__getitem__)
    return f"Its error in {output} is {wording.figure(result.share_of_change)} times that of leaving it untouched."


def _huge_elements(results: Results) -> str | None:
    if not (counts := results.summary.huge_elements):
        return None
    which = " and ".join(f"{wording.counted(count, 'huge value')} of {output}" for output, count in counts.items())
    return f"The error is the worse of two: that of {which}, and that of the rest."


def _no_other_inputs(results: Results) -> str:
    why = "its reference holds for one set" if results.summary.quality.reference_file else "none are random"
    return f"It was not checked on other inputs: {why}, and the campaign names none under [[validate]]."


def speedup_from(one: Measurement) -> str | None:
    if not one.speedup_from:
        kinds = [title for name, title in _OPTIMISATIONS.items() if stored_choices(one, *TIMED_APART[name])]
        return f"Some of its speedup may come from {' or '.join(kinds)}." if kinds and one.gain else None
    parts = [
        f"its formats{' and constants' * bool(one.setting)} alone give {wording.speedup(one.speedup_from['formats'])}"
    ]
    for name, what in _OPTIMISATIONS.items():
        if share := one.speedup_from.get(name):
            idle = ", which is no clear gain" if name == one.idle_stage else ""
            parts.append(f"{what} a further {wording.speedup(share)}{idle}")
    if (share := one.speedup_from.get("protection")) and PROTECT.chosen(one):
        cost, least, most = (f"{100 * (1 / end - 1):.1f}" for end in (share.value, share.high, share.low))
        what = "checksums" + " and injected faults" * bool(FAULTS.chosen(one))
        parts.append(f"{what} add {cost}% ({least} to {most}) to its time")
    return f"Of its speedup, {'; '.join(parts)}."


def protection(one: Measurement) -> str | None:
    if (seen := one.protection) is None:
        return None
    injected = f"{wording.counted(seen.injected, 'bit')} flipped by injection"
    if not PROTECT.chosen(one):
        return f"In a pass with {injected}, nothing checked the product."
    passing = wording.counted(seen.products, "product") + f" with {injected}" * bool(FAULTS.chosen(one))
    again = f"{wording.counted(seen.replaced, 'element')} and {wording.counted(seen.repeats, 'product')}"
    limit = f"a single fault that stays unseen is under {wording.figure(seen.unseen)} of the result's RMS"
    unseen = "they give no bound for a fault that stays unseen" if seen.unseen is None else limit
    return f"In a pass of {passing}, the checksums had {again} computed again. On these inputs, {unseen}."


def _underflows(results: Results, one: Measurement) -> str | None:
    effects = {name: site.effects.get(one.formats[name]) for name, site in results.sensitivity_of.items()}
    if not (names := [name for name, effect in effects.items() if effect and effect.underflow]):
        return None
    some = ", ".join(names[:5]) + " and more" * (len(names) > 5)
    return f"Some values of {some} are too small to keep all digits of their new format. Other inputs may show that."


def _slower_protected(results: Results) -> str | None:
    history = results.history
    if not results.summary.space.required or history.protected is history.best:
        return None
    if (one := history.protected) is None:
        failure = next((one.message for one in history.latest.values() if one.status == "crashed"), None)
        return f"No protected variant has passed every check{f': {failure}' if failure else ''}."
    fastest = f"The fastest protected variant within the budget is {one.key}, at {wording.speedup(one.speedup)}."
    return " ".join(filter(None, [f"The original is not protected. {fastest}", speedup_from(one), protection(one)]))


def against_cap(results: Results, one: Measurement) -> str | None:
    """Cutting by chance has to beat a plain cap to be worth anything."""

    def is_by_chance(variant: Measurement) -> bool:
        return any(cut.probability < 1 for cut in CUT.chosen(variant).values())

    if not is_by_chance(one):
        return None
    cap = next((other for other in results.history.eligible if CUT.chosen(other) and not is_by_chance(other)), None)
    if cap is None:
        return "No plain cap that was tried meets the budget."
    return f"The fastest plain cap within the budget, {cap.key}, runs at {wording.speedup(cap.speedup)}."


def divergence(one: Divergence) -> str:
    if one.idle is None:
        return "not reached in the sample"
    idle = f"{one.idle:.0%} of lanes idle"
    if one.rounds is None:
        return f"taken in {one.taken:.0%} of visits; {idle}"
    least, median, most_of, nearly_all, most = map(wording.count, one.rounds)
    if least == most:
        return f"always {wording.counted(one.rounds[0], 'round')}"
    return f"{least} to {most} rounds: 50% up to {median}, 90% up to {most_of}, 99% up to {nearly_all}; {idle}"


def binding_rule(results: Results, result: Evaluation) -> str | None:
    """What a share of a budget stands for."""
    quality = results.summary.quality
    if not (quality.outputs and result.outputs):
        return None
    figures = {name: metrics[quality.rule_for(name).metric] for name, metrics in result.outputs.items()}
    rule = quality.rule_for(name := quality.deciding(figures))
    used = wording.error(Goal(metric=rule.metric, budget=rule.budget), figures[name])
    return f"The output {name} uses most of its budget: {used}, where its rule says {wording.figure(rule.budget)}."


def worst_element(result: Evaluation) -> str | None:
    worst = result.worst
    if worst is None:
        return None
    if worst.got == worst.reference:
        return "No element differs from the reference."
    return f"The worst element is {element(worst)}."


def element(worst: Worst) -> str:
    """With enough digits to tell the two values apart."""
    digits = next(
        (count for count in range(6, 17) if f"{worst.got:.{count - 2}g}" != f"{worst.reference:.{count - 2}g}"), 17
    )
    got, reference = (
        f"{value:.{digits}g}" if isinstance(value, float) else value for value in (worst.got, worst.reference)
    )
    return f"{worst.output}{list(worst.index)}: {got}, where the reference has {reference}"


def other_inputs(results: Results, one: Measurement) -> str | None:
    history = results.history
    if not results.summary.cases:
        return _no_other_inputs(results)
    if len(checks := history.checks(one)) < len(results.summary.cases) or history.worst_error(one) is None:
        return None
    names = "; ".join(case.name for case, _ in checks)
    worst = max((check for _, check in checks), key=history.loss)
    return f"It holds on other inputs ({names}), with {wording.error(results.goal, worst.error)} at worst."


def whole_cost(results: Results, one: Measurement) -> str | None:
    original = results.original
    if not (one.transfer and one.whole_seconds and original and original.transfer):
        return None
    moving = one.transfer.upload + one.transfer.download
    parts = (
        f"Beside {wording.duration(one.seconds)} in kernels, a pass takes {wording.duration(moving)} to transfer"
        f" its buffers, and {wording.duration(one.transfer.convert)} to convert them"
    )
    if one is original:
        return f"{parts}."
    # From the same rounds as this variant's own time.
    before = (one.original_seconds or 0) + original.transfer.seconds
    whole = f"{wording.duration(one.whole_seconds)} in all, against the original's {wording.duration(before)}"
    once = " Data that stays on the device, or in its new types, does not pay that again." * (
        one.whole_seconds > before
    )
    return f"{parts}: {whole}.{once}"


def _tuning(results: Results, one: Measurement) -> str | None:
    tuned = results.history.tuned_original
    if tuned is None:
        return None
    if tuned is results.original:
        return "No other constants make the original clearly faster."
    alone = f"With {wording.changes(tuned, results.summary.space.original)} alone"
    over = (
        f"; against that, the best runs at {wording.speedup(one.speedup_over_tuned)}" if one.speedup_over_tuned else ""
    )
    return f"{alone}, the original runs at {wording.speedup(tuned.speedup)}{over * (one is not tuned)}."


def held(range_: Range | None) -> str:
    return " to ".join(map(wording.figure, dict.fromkeys((range_.lowest, range_.highest)))) if range_ else "–"


def error_alone(results: Results, effect: Effect) -> str:
    """With what it fails on, where its error does not show that."""
    if (alone := effect.alone) is None:
        return "–"
    if alone.status != "ok":
        return wording.STATUSES[alone.status]
    history, words = results.history, [wording.figure(alone.error)]
    if history.rule.loses_change(alone):
        words.append("loses the change")
    for case, check in history.checks(alone):
        if check.status != "ok":
            words.append(f"{wording.STATUSES[check.status]} on {case.name}")
        elif history.rule.loses_change(check) and not history.rule.loses_change(alone):
            words.append(f"loses the change on {case.name}")
        elif not history.holds(check) and history.holds(alone):
            words.append(f"{wording.figure(check.error)} on {case.name}")
    return ", ".join(words)


def flags(effect: Effect) -> list[str]:
    return ["overflow"] * bool(effect.overflow) + ["underflow"] * bool(effect.underflow)


def no_ranges(results: Results) -> str | None:
    ranges = results.original and results.original.ranges
    return f"The ranges are not known: {ranges.problem}." if ranges and ranges.problem else None


def reference(results: Results) -> str:
    computed = {"double": "every free site in double", "original": "the original"}
    return computed.get(given := results.reference, f"the outputs in {given}")
