"""A device's profile, in words and tables."""

from typing import NamedTuple

from halfweave.core.device_profile import Profile
from halfweave.core.formats import FLOAT, HALF

from . import wording

NOTABLE = 1.3  # as a ratio


def about_half(profile: Profile) -> str:
    if (half := profile.peak(HALF)) is None:
        return "This device has no half arithmetic, so half saves only bytes."
    ratio = half / profile.rate(FLOAT)
    if ratio > NOTABLE:
        return f"Half arithmetic is {wording.times(ratio)} as fast as float's on this device."
    speed = f"{wording.times(1 / ratio)} slower than" if 1 / ratio > NOTABLE else "about as fast as"
    return f"Half arithmetic is {speed} float's on this device, so half saves only bytes."


class Table(NamedTuple):
    titles: list[str]
    rows: list[list[str]]


def tables(profile: Profile) -> list[Table]:
    """Of a complete profile."""
    widths = sorted({one.width for one in profile.rates})

    def by_width(title: str, field: str) -> Table:
        rates = {(one.format, one.width): getattr(one, field) for one in profile.rates}
        formats = dict.fromkeys(format_ for (format_, _), rate in rates.items() if rate)
        rows = [
            [format_, *(f"{(rates.get((format_, width)) or 0) / 1e9:,.1f}" for width in widths)] for format_ in formats
        ]
        return Table([title, *(f"width {width}" for width in widths)], rows)

    trips: dict[str, dict[int, str]] = {}
    for one in profile.conversions:
        trips.setdefault(f"{one.wide} to {one.narrow} and back", {})[one.width] = f"{one.seconds * 1e12:,.1f}"
    return [
        by_width("GB a second", "bytes_per_second"),
        by_width("G operations a second", "operations_per_second"),
        Table(
            ["Picoseconds for a value", *(f"width {width}" for width in next(iter(trips.values()), ()))],
            [[name, *costs.values()] for name, costs in trips.items()],
        ),
        Table(
            ["Buffers of", *(wording.size(size) for size, _ in profile.bandwidths)],
            [["GB a second", *(f"{rate / 1e9:,.1f}" for _, rate in profile.bandwidths)]],
        ),
    ]


def remarks(profile: Profile) -> list[str]:
    subnormals = (
        f"{one.format} {'keeps them' if one.kept else 'flushes them to zero'}"
        + f", {wording.times(one.slowdown)} slower" * (one.slowdown > 2)
        for one in profile.subnormals
    )
    return [
        about_half(profile),
        f"A launch takes {wording.duration(profile.launch_seconds)}.",
        f"Subnormal numbers: {'; '.join(subnormals)}.",
    ]
