"""What is said of the smallest variant where nothing is timed, and it is the one that is recommended."""

from halfweave.results.measurement import Measurement
from halfweave.results.results import Results

from . import proof, wording

NOT_TIMED = "The emulator gives real errors but no times"
HOW_TO_GET_SPEEDUPS = "For speedups, run the campaign on an NVIDIA GPU."

_NEARLY_ALL = 0.99  # a larger share would read as 100%


def recommendation(results: Results, smallest: Measurement, budget: float | None) -> str:
    """`budget` is the campaign's own, if that is the one that picked it."""
    so_far = "" if results.stopped else " so far"
    allowed = "" if budget is None else f" (budget {wording.figure(budget)})"
    error = f"{wording.error(results.goal, smallest.error)}{allowed}"
    if smallest is results.original:
        size = wording.size(smallest.buffer_bytes)
        return f"Smallest{so_far}: the original, with {size} of buffers at {error}. Nothing smaller passed every check."
    changes = wording.changes(smallest, results.summary.space.original, most=6)
    return f"Smallest{so_far}: {buffers(results, smallest)}, at {error}, with {changes}."


def why_no_speedup(results: Results, best: Measurement | None) -> str:
    stays = ", so the original stays the best" if best is not None and best is results.original else ""
    return f"{NOT_TIMED}{stays}. {HOW_TO_GET_SPEEDUPS}"


def buffers(results: Results, variant: Measurement) -> str:
    """Its buffers' size, beside the original's."""
    size, original = f"{wording.size(variant.buffer_bytes)} of buffers", results.original
    if not (original and original.buffer_bytes and variant.buffer_bytes):
        return size
    if variant.buffer_bytes == original.buffer_bytes:
        return f"{size}, as in the original"
    share = variant.buffer_bytes / original.buffer_bytes
    if _NEARLY_ALL < share < 1:
        return f"{size}, only {wording.size(original.buffer_bytes - variant.buffer_bytes)} less than the original"
    return f"{size}, {wording.percent(share)} of the original's {wording.size(original.buffer_bytes)}"


def smaller_but_unchecked(results: Results, smallest: Measurement | None) -> str | None:
    history = results.history
    leader = history.leader
    if leader is None or (smallest and history.gain(leader) <= history.gain(smallest)):
        return None
    reason = proof.why_not(history.rule, history.assessments[leader.key])
    return f"The variant {leader.key} has {buffers(results, leader)}, but {reason}."
