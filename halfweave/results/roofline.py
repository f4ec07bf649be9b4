"""Where a campaign stands against its device's limits, and what those leave to gain."""

from typing import Literal, NamedTuple

from halfweave.core.device_profile import Profile
from halfweave.core.formats import FLOAT, FORMATS, widest_first, width
from halfweave.measure.work import Work
from halfweave.problem.space import Space

from .measurement import Measurement

_BOUND_FROM = 0.4  # the share of a limit from which it is taken to bind

Bound = Literal["memory", "compute", "neither"]


class Standing(NamedTuple):
    """The shares of the device's limits that one variant reaches."""

    of_bandwidth: float
    of_arithmetic: float

    @classmethod
    def of(cls, variant: Measurement, seconds: float | None, profile: Profile) -> "Standing | None":
        return cls.of_work(variant.work, variant.buffer_bytes, seconds, profile)

    @classmethod
    def of_work(
        cls, work: Work | None, buffer_bytes: int | None, seconds: float | None, profile: Profile
    ) -> "Standing | None":
        if not (work and seconds):
            return None
        moving = work.bytes / profile.bandwidth(buffer_bytes or 0)
        computing = sum(count / profile.rate(format_) for format_, count in work.operations.items())
        return cls(moving / seconds, computing / seconds)

    @property
    def bound(self) -> Bound:
        if max(self.of_bandwidth, self.of_arithmetic) < _BOUND_FROM:
            return "neither"
        return "memory" if self.of_bandwidth >= self.of_arithmetic else "compute"


class Roofline(NamedTuple):
    """Where the original stands, and the most that narrower formats could gain."""

    standing: Standing
    from_bytes: float  # the speedup that the narrowest buffers of the space allow
    from_caches: float  # and how much faster those then stream
    from_arithmetic: float  # that the fastest format of the space allows
    fastest_format: str

    @classmethod
    def of(cls, original: Measurement, space: Space, profile: Profile) -> "Roofline | None":
        standing, work = Standing.of(original, original.seconds, profile), original.work
        if standing is None or work is None:
            return None
        from_bytes = _most_from_bytes(work, space)
        in_use = original.buffer_bytes or 0
        from_caches = profile.bandwidth(in_use / from_bytes) / profile.bandwidth(in_use)
        fastest = max([*work.operations, *_narrower_arithmetics(space)], key=profile.rate, default=FLOAT)
        return cls(standing, from_bytes, from_caches, _most_from_arithmetic(work, profile, fastest), fastest)


def _most_from_bytes(work: Work, space: Space) -> float:
    saved = sum(
        work.bytes_of_sites.get(site.name, 0) * max(1 - min(map(width, site.choices)) / width(site.declared), 0)
        for site in space.sites
    )
    return max(work.bytes / max(work.bytes - saved, 1), 1)


def _most_from_arithmetic(work: Work, profile: Profile, fastest: str) -> float:
    if not work.all_operations:
        return 1
    operations = work.operations.items()
    total = sum(count * profile.rate(fastest) / profile.rate(format_) for format_, count in operations)
    return total / work.all_operations


def _narrower_arithmetics(space: Space) -> list[str]:
    """The formats, from float down, that the space's variants can compute in."""
    arithmetics = []
    for name in widest_first({choice for site in space.sites for choice in site.choices}):
        format_ = FORMATS[name]
        if format_.size <= width(FLOAT):
            arithmetics.append(format_.computes_in)
            if format_.is_declarable:
                arithmetics.append(name)
    return arithmetics
