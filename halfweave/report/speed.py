"""Sentences about a variant's speed. A function gives None where it has nothing to say."""

from halfweave.measure.timing import Interval
from halfweave.problem.precision import changes_precision
from halfweave.problem.space import Space
from halfweave.results.measurement import Measurement
from halfweave.results.results import Results, speedup_of_precision
from halfweave.transforms.checksums.transformation import FAULTS, PROTECT, Checksums
from halfweave.transforms.parameters import stored_choices
from halfweave.transforms.registry import TIMED_APART, TRANSFORMATIONS
from halfweave.transforms.stragglers.parameters import CUT
from halfweave.transforms.sums.transformation import PRIVATE_SUM

from . import wording

# Titles by name. Checksums only cost time, so they get a clause of their own.
_OPTIMISATIONS = {
    transformation.name: transformation.title
    for transformation in TRANSFORMATIONS
    if transformation.is_timed_apart and not isinstance(transformation, Checksums)
}


def share_of_precision(space: Space, variant: Measurement) -> str | None:
    """How much of its speedup is precision's, in a few words."""
    if variant.speedup is None or variant.gain <= 1:
        return None
    if not changes_precision(space, variant):
        return "none of it from precision"
    share = speedup_of_precision(space, variant)
    if share is None and (alone := variant.speedup_from.get("formats")):
        return f"{alone.value:.2f}× from its {_first_stage(variant)} alone"
    if share is None:
        return "precision's share is not measured"
    if share.value >= variant.gain:
        return "all of it from precision"
    if share.low <= 1:
        return f"no clear gain from precision ({share.value:.2f}×)"
    return f"{share.value:.2f}× of it from precision"


def against_original_formats(space: Space, variant: Measurement) -> str | None:
    """Precision's share of the speedup, where the variant has other changes too."""
    if not variant.parameters or variant.gain <= 1:
        return None
    if not changes_precision(space, variant):
        return "It changes no format, so none of its speedup is from precision."
    if variant.speedup_of_precision is None and (alone := variant.speedup_from.get("formats")):
        return f"Its {_first_stage(variant)} alone give {wording.speedup(alone)}."
    if variant.speedup_of_precision is None:
        return "It has other changes than formats, and precision's share of its speedup was not measured."
    return (
        f"Precision gives {wording.speedup(variant.speedup_of_precision)}, against the same changes in the"
        " original's formats."
    )


def fastest_in_original_formats(results: Results, best: Measurement) -> str | None:
    """What can be had without narrowing anything."""
    space = results.summary.space
    if not changes_precision(space, best):
        return None
    for variant in results.history.eligible:
        if variant.confirmed and variant.clearly_faster and not changes_precision(space, variant):
            return f"With no format changed, the variant {variant.key} runs at {wording.speedup(variant.speedup)}."
    return None


def speedup_from(variant: Measurement) -> str | None:
    """How much of the speedup the formats give, and how much each transformation adds."""
    if not variant.speedup_from:
        titles = [title for name, title in _OPTIMISATIONS.items() if stored_choices(variant, *TIMED_APART[name])]
        return f"Some of its speedup may come from {' or '.join(titles)}." if titles and variant.gain else None
    clauses = [f"its {_first_stage(variant)} alone give {wording.speedup(variant.speedup_from['formats'])}"]
    for name, title in _OPTIMISATIONS.items():
        if share := variant.speedup_from.get(name):
            unclear = ", which is no clear gain" if name == variant.ineffective_transformation else ""
            clauses.append(f"{title} a further {wording.speedup(share)}{unclear}")
    share = variant.speedup_from.get(Checksums.name)
    if share and PROTECT.chosen(variant):
        what = "checksums and injected faults" if FAULTS.chosen(variant) else "checksums"
        clauses.append(f"{what} add {_as_added_time(share)} to its time")
    where = ", as timed on a part of the pass" if variant.speedup_from_stretch else ""
    return f"Of its speedup{where}, {'; '.join(clauses)}."


def _first_stage(variant: Measurement) -> str:
    """What `formats` stands for in its `speedup_from`."""
    changes = ["formats"]
    if PRIVATE_SUM.chosen(variant):
        changes.append("private sums")
    if variant.setting:
        changes.append("constants")
    return " and ".join(changes)


def by_kernel(results: Results, variant: Measurement) -> str | None:
    """Where its time goes, if the campaign has several kernels."""
    total = sum(variant.kernel_seconds.values())
    if len(variant.kernel_seconds) < 2 or not total or variant is results.original:
        return None
    kernels = sorted(variant.kernel_seconds.items(), key=lambda entry: -entry[1])
    shares = [f"{wording.percent(seconds / total)} to {name}" for name, seconds in kernels]
    where = ", on a part of the pass" if variant.timed_on == "stretch" else ""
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
        f"Besides {wording.duration(variant.seconds)} in kernels, a pass takes"
        f" {wording.duration(transfer.upload + transfer.download)} to transfer its buffers"
    )
    if transfer.convert:
        parts += f", and {wording.duration(transfer.convert)} to convert them"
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
