"""Sentences about fitted formats: the ranges that a variant needs, and what was wrong with half."""

import math
from decimal import ROUND_CEILING, ROUND_FLOOR, Context, Decimal

from halfweave.core.formats import FITTED_FORMATS, FORMATS, HALF
from halfweave.core.ranges import Range
from halfweave.core.variants import Variant
from halfweave.results.fitting import BadInHalf, bad_in_half, promising_formats, values_of, worth_fitting
from halfweave.results.measurement import Measurement
from halfweave.results.results import Results
from halfweave.results.rounding import step_at

from . import annotations, wording

_MOST_SITES = 4  # that one sentence names
_MOST_EXPLAINED = 8
_LARGEST_HALF = 65504
_FEW_VALUES = 500  # of half, in the whole range of a site
_MANY_TOO_SMALL = 0.05  # of its values

OUT_OF_RANGE = "A value outside reads back as a NaN or an infinity."


def held_range(variant: Variant, site: str) -> str:
    """Its ends are rounded inwards, so every value between them is held."""
    low, high = FITTED_FORMATS[variant.formats[site]].limits(variant.encodings[site])
    digits = wording.digits_between(low, high)
    inwards = ((low, ROUND_CEILING), (high, ROUND_FLOOR))
    ends = (float(Context(digits, rounding).plus(Decimal(end))) for end, rounding in inwards)
    return " to ".join(wording.with_digits(end, digits) for end in ends)


def needs(variant: Variant, most: int = _MOST_SITES) -> str | None:
    if not variant.encodings:
        return None
    ranges = [f"{site} from {held_range(variant, site)}" for site in variant.formats if site in variant.encodings]
    return f"It needs {wording.listed(ranges, most)}. {OUT_OF_RANGE}"


def for_host(variant: Variant) -> list[str]:
    """What a host has to know of each fitted site."""
    sentences = []
    for site, encoding in variant.encodings.items():
        text = f"{site} has to stay from {held_range(variant, site)}. It is {variant.formats[site]}, with a scale of"
        text += f" {encoding.scale!r} and an offset of {encoding.offset!r}. {OUT_OF_RANGE}"
        if encoding.offset:
            text += " Bytes of zero stand for the offset: to clear it, fill it with an encoded zero."
        sentences.append(text)
    return sentences


def about_half(results: Results) -> list[str]:
    """For each buffer that half does badly for: why, and what does better."""
    if results.original is None:
        return []
    history = results.tried
    worst_first = sorted(bad_in_half(history), key=lambda bad: -history.worst_loss(bad.alone))
    with_values = ((bad, values_of(history, bad.site.name)) for bad in worst_first[:_MOST_EXPLAINED])
    return [
        " ".join(filter(None, [_wrong_with_half(results, bad, values), _instead(results, bad)]))
        for bad, values in with_values
        if values
    ]


def _wrong_with_half(results: Results, bad: BadInHalf, values: Range) -> str:
    holds = f"{bad.site.name} holds {annotations.value_range(values)}"
    alone = f"Alone in half: {_outcome(results, bad.alone)}."
    half, step = FORMATS[HALF], step_at(values.largest, HALF)
    if values.largest >= half.overflows_from:
        return f"{holds}, and half ends at {_LARGEST_HALF:,}. {alone}"
    if values.largest <= half.smallest_subnormal / 2:
        return f"{holds}, and half rounds all up to {wording.figure(half.smallest_subnormal / 2)} to zero. {alone}"
    if (share := _share_below(values, half.smallest_normal)) >= _MANY_TOO_SMALL:
        under = f"{wording.percent(share)} of its values are under {wording.figure(half.smallest_normal)}"
        return f"{holds}. {under}, where half has steps of {wording.figure(half.smallest_subnormal)}. {alone}"
    count = math.floor(values.highest / step) - math.ceil(values.lowest / step) + 1
    if 0 < count < _FEW_VALUES:
        only = f"so it has {wording.counted(count, 'value')} for all of that"
        return f"{holds}. Half has steps of {wording.figure(step)} there, {only}. {alone}"
    return f"{holds}. Half has steps of up to {wording.figure(step)} there. {alone}"


def _share_below(values: Range, magnitude: float) -> float:
    below = sum(count for exponent, count in values.histogram.items() if exponent < math.log2(magnitude))
    return below / (sum(values.histogram.values()) or 1)


def _outcome(results: Results, alone: Measurement) -> str:
    text = annotations.error_alone(results, alone)
    if alone.status != "ok":
        return text
    text = f"{wording.metric_title(results.goal.metric)} {text}"
    if alone.is_screened or not results.tried.holds(alone) or (alone.share_of_change or 0) < 0.01:
        return text
    return f"{text}, which is {wording.percent(alone.share_of_change or 0)} of the change"


def _changes_only(results: Results, variant: Measurement, site: str) -> bool:
    """Whether it has that site in a fitted format, maybe with its sums in variables, and nothing else."""
    if variant.encodings.keys() != {site}:
        return False
    space = results.summary.space
    plain = variant.without_parameters({sum_.name for sum_ in space.sums if sum_.site == site})
    return plain.with_formats({site: space.original.formats[site]}).key == space.original.key


def _instead(results: Results, bad: BadInHalf) -> str | None:
    history, site = results.tried, bad.site
    if fitted := [variant for variant in history.latest.values() if _changes_only(results, variant, site.name)]:
        best = min(fitted, key=history.worst_loss)
        format_, encoding = best.formats[site.name], best.encodings[site.name]
        if FITTED_FORMATS[format_].has_offset:
            how = f"has steps of {wording.figure(encoding.scale)} from {held_range(best, site.name)}"
        else:
            how = f"stores it divided by 2^{math.log2(encoding.scale):.0f}"
        verdict = "fits" if history.within_budget(best) else "does not fit either"
        sums = " and a private sum" if best.parameters else ""
        return f"{format_} {verdict}: it {how}, with {_outcome(results, best)}{sums}."
    if reason := site.why_not("fixed16"):
        return f"fixed16 is not possible: {reason}."
    fit = history.summary.space.fit
    if fit and fit.problem:
        return f"No fitted format was tried, since its range is not known: {fit.problem}."
    if not site.also_tried or results.summary.search.strategy != "auto":
        is_listed = not FITTED_FORMATS.keys().isdisjoint(site.choices)
        return None if is_listed else "To try a fitted format, add fixed16 or scaled_half to `formats`."
    if site.name not in (other.site.name for other in worth_fitting(history)):
        return "It is too small a part of the buffers for a fitted format to save anything."
    if not promising_formats(history, bad):
        space = history.summary.space
        if space.range_to_fit(site.name) and not space.encoding_of(site.name, "scaled_half"):
            return "That is beyond any scale that a fitted format can have."
        return "No fitted format of 16 bits would round it finely enough."
    return "The time ran out before a fitted format was tried." if results.stopped else None
