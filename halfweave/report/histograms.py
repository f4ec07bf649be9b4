"""Lay out each buffer's histogram of magnitudes above what each format holds. Positions are percentages."""

import math
from typing import NamedTuple

from halfweave.core.formats import FITTED_FORMATS, FORMATS, HALF, widest_first, width
from halfweave.core.formats.fitted import Encoding
from halfweave.core.ranges import Fit, Range
from halfweave.core.sites import Site
from halfweave.results.fitting import values_of
from halfweave.results.results import Results
from halfweave.results.rounding import step_at

from . import annotations, wording
from .axes import decade_name

MOST_BUFFERS = 24
_MOST_TICKS = 6
_WIDEST_SPAN = 160  # powers of two. Values further below the largest are counted in the first bar.
_LEAST_HEIGHT = 4  # of a bar, so that a few values show
_LEAST_WIDTH = 0.8


class Bar(NamedTuple):
    left: float
    width: float
    height: float = 100


class Band(NamedTuple):
    """What a format holds: with all its digits, and with fewer."""

    label: str
    full: Bar
    partial: Bar


class Histogram(NamedTuple):
    name: str
    values: str
    bars: list[Bar]
    bands: list[Band]
    ticks: list[tuple[float, str]]


def histograms(results: Results) -> list[Histogram]:
    """Those of the largest buffers."""
    if results.original is None:
        return []
    stored, sites = results.summary.dataflow.stored, results.summary.space.sites
    largest_first = sorted((site for site in sites if site.can_be_fitted), key=lambda site: -stored.get(site.name, 0))
    with_values = ((site, values_of(results.tried, site.name)) for site in largest_first[:MOST_BUFFERS])
    return [_histogram(results, site, values) for site, values in with_values if values and values.histogram]


def _histogram(results: Results, site: Site, values: Range) -> Histogram:
    half = FORMATS[HALF]
    top = max(*values.histogram, math.log2(half.overflows_from)) + 3
    bottom = max(min(*values.histogram, math.log2(half.smallest_subnormal)) - 2, top - _WIDEST_SPAN)

    def position(exponent: float) -> float:
        return round(100 * (min(max(exponent, bottom), top) - bottom) / (top - bottom), 2)

    def between(low: float, high: float) -> Bar:
        left, right = position(math.log2(low)), position(math.log2(high))
        return Bar(left, max(round(right - left, 2), _LEAST_WIDTH) if low < high else 0)

    counts: dict[int, int] = {}
    for exponent, count in values.histogram.items():
        shown = max(exponent, math.ceil(bottom))
        counts[shown] = counts.get(shown, 0) + count
    most, bar_width = max(counts.values()), position(bottom + 1)
    bars = [Bar(position(n), bar_width, round(max(100 * count / most, _LEAST_HEIGHT))) for n, count in counts.items()]

    bands = []
    for format_, encoding in _formats(results, site, values).items():
        least, least_normal, largest = _magnitudes_held(format_, encoding)
        overflows = encoding is None and values.largest >= largest
        step = f"steps of {wording.figure(step_at(values.largest, format_, encoding))}"
        label = f"{format_}: {'overflows' if overflows else step}"
        bands.append(Band(label, between(least_normal, largest), between(least, least_normal)))

    first, last = math.ceil((bottom + 1) * math.log10(2)), math.floor((top - 1) * math.log10(2))
    stride = math.ceil((last - first + 1) / _MOST_TICKS)
    decades = (decade for decade in range(first, last + 1) if decade % stride == 0)
    ticks = [(position(decade * math.log2(10)), decade_name(decade)) for decade in decades]
    return Histogram(", ".join(site.buffers) or site.name, annotations.value_range(values), bars, bands, ticks)


def _formats(results: Results, site: Site, values: Range) -> dict[str, Encoding | None]:
    """A fitted format that the search had no use for is fitted to these values."""
    space = results.tried.summary.space
    if space.range_to_fit(site.name) is None:
        space = space.with_fit(Fit(of_sites={site.name: values}))
    formats: dict[str, Encoding | None] = {}
    for format_ in widest_first({HALF, *site.choices, *site.also_tried}):
        if format_ not in FITTED_FORMATS:
            if width(format_) < width(site.declared):
                formats[format_] = None
        elif encoding := space.encoding_of(site.name, format_):
            formats[format_] = encoding
    return formats


def _magnitudes_held(format_: str, encoding: Encoding | None) -> tuple[float, float, float]:
    """The least, the least with all digits, and the largest. A fixed format has few digits near zero."""
    numbers = FORMATS[format_]
    if encoding is None:
        return numbers.smallest_subnormal, numbers.smallest_normal, numbers.overflows_from
    low, high = FITTED_FORMATS[format_].limits(encoding)
    largest = max(-low, high)
    if not FITTED_FORMATS[format_].has_offset:
        return numbers.smallest_subnormal * encoding.scale, numbers.smallest_normal * encoding.scale, largest
    least = max(low, -high, encoding.scale)
    as_fine_as_half = encoding.scale * 2 ** (FORMATS[HALF].significand_bits - 1)
    return least, min(max(least, as_fine_as_half), largest), largest
