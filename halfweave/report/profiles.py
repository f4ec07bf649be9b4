"""A device's profile, in words and tables."""

from collections.abc import Mapping
from typing import NamedTuple

from halfweave.core.device_profile import Profile
from halfweave.core.formats import FLOAT, HALF

from . import wording

NOTABLE = 1.3  # the ratio of two speeds from which their difference is told


def about_half(profile: Profile) -> str:
    half = profile.peak(HALF)
    if half is None:
        return "This device has no half arithmetic, so half saves only bytes."
    ratio = half / profile.rate(FLOAT)
    if ratio > NOTABLE:
        return f"Half arithmetic is {wording.times(ratio)} as fast as float's on this device."
    speed = f"{wording.times(1 / ratio)} slower than" if 1 / ratio > NOTABLE else "about as fast as"
    return f"Half arithmetic is {speed} float's on this device, so half saves only bytes."


class TextTable(NamedTuple):
    titles: list[str]
    rows: list[list[str]]


def tables(profile: Profile) -> list[TextTable]:
    """The profile has to be complete."""
    streaming = {(rate.format, rate.width): rate.bytes_per_second for rate in profile.rates}
    computing = {(rate.format, rate.width): rate.operations_per_second for rate in profile.rates}
    return [
        _by_format_and_width("GB a second", streaming),
        _by_format_and_width("G operations a second", computing),
        _conversions(profile),
        TextTable(
            ["Buffers of", *(wording.size(size) for size, _ in profile.bandwidths)],
            [["GB a second", *(_billions(rate) for _, rate in profile.bandwidths)]],
        ),
    ]


def _by_format_and_width(title: str, rates: Mapping[tuple[str, int], float | None]) -> TextTable:
    widths = sorted({width for _, width in rates})
    formats = dict.fromkeys(format_ for (format_, _), rate in rates.items() if rate)
    rows = [[format_, *(_billions(rates.get((format_, width)) or 0) for width in widths)] for format_ in formats]
    return TextTable([title, *(f"width {width}" for width in widths)], rows)


def _conversions(profile: Profile) -> TextTable:
    round_trips: dict[str, dict[int, str]] = {}
    for conversion in profile.conversions:
        costs = round_trips.setdefault(f"{conversion.wide} to {conversion.narrow} and back", {})
        costs[conversion.width] = f"{conversion.seconds * 1e12:,.1f}"
    widths = next(iter(round_trips.values()), {})
    rows = [[name, *costs.values()] for name, costs in round_trips.items()]
    return TextTable(["Picoseconds for a value", *(f"width {width}" for width in widths)], rows)


def _billions(rate: float) -> str:
    return f"{rate / 1e9:,.1f}"


def remarks(profile: Profile) -> list[str]:
    clauses = []
    for subnormals in profile.subnormals:
        clause = f"{subnormals.format} {'keeps them' if subnormals.kept else 'flushes them to zero'}"
        if subnormals.slowdown > 2:
            clause += f", {wording.times(subnormals.slowdown)} slower"
        clauses.append(clause)
    return [
        about_half(profile),
        f"A launch takes {wording.duration(profile.launch_seconds)}.",
        f"Subnormal numbers: {'; '.join(clauses)}.",
    ]
