"""The sentences that stand beside a variant's large figures, where those do not say it all."""

from halfweave.results.results import Results

from . import wording
from .headline import Lead, lead_of, own_pick
from .verdict import cut_short


def remarks(results: Results, lead: Lead, *, is_own_budget: bool) -> list[str]:
    history, original = results.history, results.original
    sentences = []
    if lead.role == "candidate":
        sentences.append(f"Keep the original until a variant is proven.{cut_short(results)}")
    if lead.role == "choice":
        sentences.append(_about_choice(results, lead))
    elif is_own_budget and original and original is not lead.variant and not history.within_budget(original):
        sentences.append("The original itself misses the budget.")
    return sentences


def about_saving_memory(results: Results) -> str | None:
    """Where nothing is faster, a variant that has passed every check can still save memory."""
    history, original = results.history, results.original
    smallest = history.smallest
    if not (results.is_timed and original and smallest) or history.best is not original or history.candidate:
        return None
    if smallest.buffer_bytes == original.buffer_bytes:
        return None
    sizes = f"{wording.size(smallest.buffer_bytes)} where the original takes {wording.size(original.buffer_bytes)}"
    return f"You can still save memory: {smallest.key} takes {sizes}, and runs at {wording.speedup(smallest.speedup)}."


def _about_choice(results: Results, lead: Lead) -> str:
    assert results.choice is not None
    marked = f"{results.choice.by} chose it."
    searched = lead_of(own_pick(results))
    if searched is None or searched.role == "candidate":
        return marked
    if searched.variant.key == lead.variant.key:
        return f"{marked} It is also the {searched.role} variant."
    variant = searched.variant
    if variant is results.original:
        return f"{marked} Under the campaign's own budget, the search keeps the original."
    figures = f"{wording.gain(variant, is_timed=results.is_timed)} at {wording.error(results.goal, variant.error)}"
    return f"{marked} Under the campaign's own budget, the {searched.role} is {variant.key}: {figures}."
