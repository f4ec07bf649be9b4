"""What users should know beside the verdict: which sentences are said of a variant, and in what order."""

from collections.abc import Iterable

from halfweave.results.history import Pick
from halfweave.results.measurement import Measurement
from halfweave.results.results import Results
from halfweave.results.rivals import CLEAR_GAIN

from . import accuracy, checksums, fitted, growth, program, proof, smallest, speed, wording


def about_best(results: Results) -> list[str]:
    history = results.history
    if not results.is_timed:
        return _about_smallest(results)
    best = history.best
    # A verdict that ends on a candidate would make what is said of the original read as said of that.
    if best is None or history.candidate:
        return _those_that_apply([program.about_failures(results)])
    return _those_that_apply(
        [
            program.about_trial(results, best),
            program.about_failures(results),
            _faster_unproven(results, best),
            speed.speedup_from(best),
            speed.fastest_in_original_formats(results, best),
            growth.sentence(results, best),
            *_about_error(results, best),
            accuracy.underflows(results, best),
            checksums.faults_in_pass(best),
            checksums.fastest_protected(results),
            speed.against_cap(results, best),
            speed.with_transfers(results, best),
            speed.against_tuned_original(results, best),
            _smallest_buffers(results, best),
        ]
    )


def _about_smallest(results: Results) -> list[str]:
    variant = results.history.smallest
    unchecked = smallest.smaller_but_unchecked(results, variant)
    if variant is None or variant is results.original:
        return _those_that_apply([unchecked])
    return _those_that_apply(
        [
            unchecked,
            growth.sentence(results, variant),
            *_about_error(results, variant),
            accuracy.underflows(results, variant),
        ]
    )


def _about_error(results: Results, variant: Measurement) -> list[str | None]:
    return [
        accuracy.binding_rule(results, variant),
        accuracy.share_of_change(variant),
        accuracy.huge_elements(results),
        accuracy.worst_element(variant),
        accuracy.other_inputs(results, variant),
    ]


def about_pick(results: Results, pick: Pick) -> list[str]:
    """The same for the best under another budget than the campaign's, so no sentence speaks of a budget."""
    if pick.smallest:
        course = growth.sentence(results, pick.smallest, with_budget=False)
        return _those_that_apply([course, *_about_error(results, pick.smallest)])
    best = pick.best
    if best is None or pick.candidate:
        return []
    return _those_that_apply(
        [
            speed.speedup_from(best),
            growth.sentence(results, best, with_budget=False),
            checksums.faults_in_pass(best),
            *_about_error(results, best),
            speed.with_transfers(results, best),
        ]
    )


def about_variant(results: Results, variant: Measurement, *, with_budget: bool = True) -> list[str]:
    """The sentences on a variant's own page. Its panel stands under a slider, so it leaves the budget out."""
    return _those_that_apply(
        [
            fitted.needs(variant),
            program.about_trial(results, variant),
            speed.against_original_formats(results.summary.space, variant) if variant.speedup_of_precision else None,
            speed.speedup_from(variant),
            speed.by_kernel(results, variant),
            growth.sentence(results, variant, with_budget=with_budget),
            checksums.faults_in_pass(variant),
            speed.against_cap(results, variant),
            accuracy.binding_rule(results, variant),
            accuracy.share_of_change(variant),
            accuracy.worst_element(variant),
            speed.with_transfers(results, variant),
        ]
    )


def _those_that_apply(sentences: Iterable[str | None]) -> list[str]:
    return [sentence for sentence in sentences if sentence]


def _faster_unproven(results: Results, best: Measurement) -> str | None:
    leader = results.history.leader
    if leader is None or leader is best or best is results.original or leader.gain <= CLEAR_GAIN * best.gain:
        return None
    reason = proof.why_not(results.history.rule, results.history.assessments[leader.key])
    if reason is None:
        return None
    return f"The variant {leader.key} runs at {wording.speedup(leader.speedup)}, but {reason}."


def _smallest_buffers(results: Results, best: Measurement) -> str | None:
    variant, original = results.history.smallest, results.original
    if variant is None or original is None:
        return None
    if variant.buffer_bytes == original.buffer_bytes:
        return "Nothing with smaller buffers has passed every check."
    sizes = f"{wording.size(variant.buffer_bytes)}, against {wording.size(original.buffer_bytes)}"
    which = "the best" if variant is best else f"{variant.key}, at {wording.speedup(variant.speedup)}"
    sentence = f"The smallest buffers that pass every check are those of {which}: {sizes} in the original."
    needs = None if variant is best else fitted.needs(variant)
    return f"{sentence} {needs}" if needs else sentence
