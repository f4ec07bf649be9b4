"""Sentences about a variant's speed. A function gives None where it has nothing to say."""

from halfweave.measure.timing import Interval
from halfweave.results.measurement import Measurement
from halfweave.results.results import Results
from halfweave.transforms.checksums.transformation import FAULTS, PROTECT, Checksums
from halfweave.transforms.parameters import stored_choices
from halfweave.transforms.registry import TIMED_APART, TRANSFORMATIONS
from halfweave.transforms.stragglers.parameters import CUT

from . import wording

# Titles by name. Checksums only cost time, so they get a clause of their own.
_OPTIMISATIONS = {
    transformation.name: transformation.title
    for transformation in TRANSFORMATIONS
    if transformation.is_timed_apart and not isinstance(transformation, Checksums)
}


def speedup_from(variant: Measurement) -> str | None:
    """How much of the speedup the formats give, and how much each transformation adds."""
    if not variant.speedup_from:
        titles = [title for name, title in _OPTIMISATIONS.items() if stored_choices(variant, *TIMED_APART[name])]
        return f"Some of its speedup may come from {' or '.join(titles)}." if titles and variant.gain else None
    formats = "formats and constants" if variant.setting else "formats"
    clauses = [f"its {formats} alone give {wording.speedup(variant.speedup_from['formats'])}"]
    for name, title in _OPTIMISATIONS.items():
        if share := variant.speedup_from.get(name):
            unclear = ", which is no clear gain" if name == variant.ineffective_transformation else ""
            clauses.append(f"{title} a further {wording.speedup(share)}{unclear}")
    share = variant.speedup_from.get(Checksums.name)
    if share and PROTECT.chosen(variant):
        what = "checksums and injected faults" if FAULTS.chosen(variant) else "checksums"
        clauses.append(f"{what} add {_as_added_time(share)} to its time")
    where = ", as timed on a stretch of the pass" if variant.speedup_from_stretch else ""
    return f"Of its speedup{where}, {'; '.join(clauses)}."


def by_kernel(results: Results, variant: Measurement) -> str | None:
    """Where its time goes, if the campaign has several kernels."""
    total = sum(variant.kernel_seconds.values())
    if len(variant.kernel_seconds) < 2 or not total or variant is results.original:
        return None
    kernels = sorted(variant.kernel_seconds.items(), key=lambda entry: -entry[1])
    shares = [f"{wording.percent(seconds / total)} to {name}" for name, seconds in kernels]
    where = ", on a stretch of the pass" if variant.timed_on == "stretch" else ""
    return f"Of its time{where}, {shares[0].replace(' to ', ' goes to ', 1)}, {wording.listed(shares[1:], 5)}."


def _as_added_time(speedup: Interval) -> str:
    def percent(ratio: float) -> str:
        return f"{100 * (1 / ratio - 1):.1f}"

    return f"{percent(speedup.value)}% ({percent(speedup.high)} to {percent(speedup.low)})"


def against_cap(results: Results, variant: Measurement) -> str | None:
    """Cutting a loop by chance has to beat a plain cap to be worth anything."""
    if not _cuts_by_chance(variant):
        return None
    for other in results.history.eligible:
        if CUT.chosen(other) and not _cuts_by_chance(other):
            return f"The fastest plain cap within the budget, {other.key}, runs at {wording.speedup(other.speedup)}."
    return "No plain cap that was tried meets the budget."


def _cuts_by_chance(variant: Measurement) -> bool:
    return any(cut.probability < 1 for cut in CUT.chosen(variant).values())


def with_transfers(results: Results, variant: Measurement) -> str | None:
    """The time of a pass for a host that converts and transfers all buffers around it."""
    original, transfer, whole_seconds = results.original, variant.transfer, variant.whole_seconds
    if not (transfer and whole_seconds and original and original.transfer):
        return None
    parts = (
        f"Beside {wording.duration(variant.seconds)} in kernels, a pass takes"
        f" {wording.duration(transfer.upload + transfer.download)} to transfer its buffers,"
        f" and {wording.duration(transfer.convert)} to convert them"
    )
    if variant is original:
        return f"{parts}."
    # From the same rounds as this variant's own time.
    before = (variant.original_seconds or 0) + original.transfer.seconds
    sentence = f"{parts}: {wording.duration(whole_seconds)} in all, against the original's {wording.duration(before)}."
    if whole_seconds > before:
        sentence += " Data that stays on the device, or in its new types, does not pay that again."
    return sentence


def against_tuned_original(results: Results, best: Measurement) -> str | None:
    """How much of the best's speedup other values of the tuned constants give by themselves."""
    tuned = results.history.tuned_original
    if tuned is None:
        return None
    if tuned is results.original:
        return "No other constants make the original clearly faster."
    constants = wording.changes(tuned, results.summary.space.original)
    sentence = f"With {constants} alone, the original runs at {wording.speedup(tuned.speedup)}"
    if best.speedup_over_tuned and best is not tuned:
        sentence += f"; against that, the best runs at {wording.speedup(best.speedup_over_tuned)}"
    return f"{sentence}."
