"""Sentences about a variant's error. A function gives None where it has nothing to say."""

from halfweave.campaign.quality import Goal
from halfweave.results.measurement import Evaluation, Measurement, Worst
from halfweave.results.results import Results

from . import wording

_MOST_SITES = 5  # that one sentence names
_DOUBLE_DIGITS = 17  # tell any two doubles apart


def reference(results: Results) -> str:
    """What the errors are measured against."""
    if results.reference == "double" and results.summary.not_widened:
        return f"the kernel in double, but for {wording.listed(list(results.summary.not_widened), _MOST_SITES)}"
    computed = {"double": "the kernel in double", "original": "the original"}
    return computed.get(results.reference, f"the outputs in {results.reference}")


def binding_rule(results: Results, result: Evaluation) -> str | None:
    """Where outputs have rules of their own, the error is a share of a budget. This says of which."""
    quality = results.summary.quality
    if not (quality.outputs and result.outputs):
        return None
    figures = {name: metrics[quality.rule_for(name).metric] for name, metrics in result.outputs.items()}
    output = quality.deciding(figures)
    rule = quality.rule_for(output)
    used = wording.error(Goal(metric=rule.metric, budget=rule.budget), figures[output])
    return f"The output {output} uses most of its budget: {used}, where its rule says {wording.figure(rule.budget)}."


def share_of_change(result: Evaluation) -> str | None:
    if not result.share_of_change:
        return None
    output = output_losing_most(result)
    share = wording.figure(result.share_of_change)
    return f"Its error in {output} is {share} times the change that the kernel makes to {output}."


def output_losing_most(result: Evaluation) -> str:
    """The output whose error is the largest share of the change that the kernel makes to it."""
    return max(result.shares_of_change, key=lambda output: result.shares_of_change[output])


def huge_elements(results: Results) -> str | None:
    counts = results.summary.huge_elements
    if not counts:
        return None
    which = " and ".join(f"{wording.counted(count, 'huge value')} of {output}" for output, count in counts.items())
    return f"The error is the worse of two: that of {which}, and that of the rest."


def worst_element(result: Evaluation) -> str | None:
    worst = result.worst
    if worst is None:
        return None
    if worst.got == worst.reference:
        return "No element differs from the reference."
    return f"The worst element is {element(worst)}."


def element(worst: Worst) -> str:
    """An element's place and its two values, with enough digits to tell them apart."""
    digits = 6
    while digits < _DOUBLE_DIGITS and f"{worst.got:.{digits - 2}g}" == f"{worst.reference:.{digits - 2}g}":
        digits += 1

    def written(value: float) -> str:
        return f"{value:.{digits}g}" if isinstance(value, float) else str(value)

    place = f"{worst.output}{list(worst.index)}"
    return f"{place}: {written(worst.got)}, where the reference has {written(worst.reference)}"


def other_inputs(results: Results, variant: Measurement) -> str | None:
    history, summary = results.history, results.summary
    if not summary.cases:
        why = "its reference holds for one set" if summary.quality.reference_file else "none are random"
        return f"It was not checked on other inputs: {why}, and the campaign names none under [[validate]]."
    checks = history.checks(variant)
    if len(checks) < len(summary.cases) or history.worst_error(variant) is None:
        return None
    names = "; ".join(case.name for case, _ in checks)
    worst = max((check for _, check in checks), key=history.loss)
    return f"It holds on other inputs ({names}), with {wording.error(results.goal, worst.error)} at worst."


def underflows(results: Results, variant: Measurement) -> str | None:
    names = []
    for name, sensitivity in results.sensitivity_of.items():
        effect = sensitivity.effects.get(variant.formats[name])
        if effect and effect.underflow:
            names.append(name)
    if not names:
        return None
    sites = ", ".join(names[:_MOST_SITES])
    if len(names) > _MOST_SITES:
        sites += " and more"
    return f"Some values of {sites} are too small to keep all digits of their new format. Other inputs may show that."
