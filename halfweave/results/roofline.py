"""Where a campaign stands against its device's limits, and what those leave to gain."""

from typing import Literal, NamedTuple

from halfweave.core.device_profile import Profile
from halfweave.core.formats import FLOAT, HALF, width
from halfweave.problem.space import Space

from .measurement import Measurement

_BOUND_FROM = 0.4  # the share of a limit from which it is taken to bind


class Standing(NamedTuple):
    """Of one variant: the shares of the limits that it reaches."""

    of_bandwidth: float
    of_arithmetic: float

    @classmethod
    def of(cls, one: Measurement, seconds: float | None, profile: Profile) -> "Standing | None":
        if not (one.work and seconds):
            return None
        computing = sum(count / profile.rate(format_) for format_, count in one.work.operations.items())
        return cls(one.work.bytes / profile.bandwidth(one.buffer_bytes or 0) / seconds, computing / seconds)

    @property
    def bound(self) -> Literal["memory", "compute", "neither"]:
        return (
            "neither" if max(self) < _BOUND_FROM else "memory" if self.of_bandwidth >= self.of_arithmetic else "compute"
        )


class Roofline(NamedTuple):
    """Of the original."""

    standing: Standing
    from_bytes: float  # the speedup that the narrowest buffers of the space allow
    from_caches: float  # and how much faster those then stream
    from_arithmetic: float  # that the fastest format of the space allows
    fastest_format: str

    @classmethod
    def of(cls, original: Measurement, space: Space, profile: Profile) -> "Roofline | None":
        if (standing := Standing.of(original, original.seconds, profile)) is None or (work := original.work) is None:
            return None
        saved = sum(
            work.bytes_of_sites.get(site.name, 0) * max(1 - min(map(width, site.choices)) / width(site.declared), 0)
            for site in space.sites
        )
        from_bytes, in_use = work.bytes / max(work.bytes - saved, 1), original.buffer_bytes or 0
        offered = {choice for site in space.sites for choice in site.choices}
        # Operations on narrower values than floats can run in float.
        formats = [*work.operations, *[FLOAT] * any(width(one) <= width(FLOAT) for one in offered), *{HALF} & offered]
        fastest = max(formats, key=profile.rate, default=FLOAT)
        from_arithmetic = sum(n * profile.rate(fastest) / profile.rate(one) for one, n in work.operations.items())
        return cls(
            standing,
            max(from_bytes, 1),
            profile.bandwidth(in_use / max(from_bytes, 1)) / profile.bandwidth(in_use),
            from_arithmetic / work.all_operations if work.all_operations else 1,
            fastest,
        )
