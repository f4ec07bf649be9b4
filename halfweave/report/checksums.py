"""Sentences about matrix products that checksums protect. A function gives None where it has nothing to say."""

from halfweave.results.measurement import Measurement
from halfweave.results.results import Results
from halfweave.transforms.checksums.transformation import FAULTS, PROTECT

from . import speed, wording


def faults_in_pass(variant: Measurement) -> str | None:
    """What the checksums corrected in the measured pass, and how large a fault they can miss."""
    protection = variant.protection
    if protection is None:
        return None
    injected = f"{wording.counted(protection.injected, 'bit')} flipped by injection"
    if not PROTECT.chosen(variant):
        return f"In a pass with {injected}, nothing checked the product."
    products = wording.counted(protection.products, "product")
    if FAULTS.chosen(variant):
        products += f" with {injected}"
    again = f"{wording.counted(protection.replaced, 'element')} and {wording.counted(protection.repeats, 'product')}"
    if protection.unseen is None:
        bound = "they give no bound for a fault that stays unseen"
    else:
        bound = f"a single fault that stays unseen is under {wording.figure(protection.unseen)} of the result's RMS"
    return f"In a pass of {products}, the checksums had {again} computed again. On these inputs, {bound}."


def fastest_protected(results: Results) -> str | None:
    """An aspect may ask for checksums, and the best still be the original, since they cost time."""
    history = results.history
    protected = history.protected
    if not results.summary.space.required or protected is history.best:
        return None
    if protected is None:
        failed = (variant for variant in history.latest.values() if variant.status in ("crashed", "does_not_fit"))
        crash = next((variant.message for variant in failed), None)
        cause = f": {crash}" if crash else ""
        return f"No protected variant has passed every check{cause}."
    sentences = [
        "The original is not protected.",
        f"The fastest protected variant within the budget is {protected.key}, at {wording.speedup(protected.speedup)}.",
        speed.speedup_from(protected),
        faults_in_pass(protected),
    ]
    return " ".join(filter(None, sentences))
