"""What a search trades against error: speed, or on a device whose times mean nothing, the buffers' bytes."""

from abc import ABC, abstractmethod

from halfweave.campaign.tuning import Tuning
from halfweave.problem.space import Space
from halfweave.problem.summary import Summary
from halfweave.transforms.parameters import Tried
from halfweave.transforms.registry import type_of

from .measurement import Measurement


class Objective(ABC):
    is_timed: bool  # or else no variant has a time, a speedup or an energy, and `smallest` is what is recommended

    @abstractmethod
    def gain(self, variant: Measurement, original: Measurement | None) -> float:
        """How many times better it is than the original, or 0 if that is not known."""

    @abstractmethod
    def gains_clearly(self, variant: Measurement, original: Measurement | None) -> bool: ...

    @abstractmethod
    def worth_searching(self, space: Space) -> Space:
        """The space without the choices that can gain nothing."""


class _Speed(Objective):
    is_timed = True

    def gain(self, variant: Measurement, original: Measurement | None) -> float:
        return variant.gain

    def gains_clearly(self, variant: Measurement, original: Measurement | None) -> bool:
        return variant.clearly_faster

    def worth_searching(self, space: Space) -> Space:
        return space


class _Bytes(Objective):
    is_timed = False

    def gain(self, variant: Measurement, original: Measurement | None) -> float:
        if not (original and original.buffer_bytes and variant.buffer_bytes):
            return 0
        return original.buffer_bytes / variant.buffer_bytes

    def gains_clearly(self, variant: Measurement, original: Measurement | None) -> bool:
        return self.gain(variant, original) > 1

    def worth_searching(self, space: Space) -> Space:
        """Exact forms and checksums stay, since they are there to make results right."""
        return Space(
            sites=space.sites,
            ties=space.ties,
            arithmetics=space.arithmetics,
            sums=space.sums,
            stated_ranges=space.stated_ranges,
            tuning=Tuning(constants=space.tuning.constants, restrictions=space.tuning.restrictions),
            extras=tuple(
                parameter
                for parameter in space.parameters
                if type_of(parameter.name).tried in (Tried.ON_DISAGREEMENT, Tried.ALWAYS)
            ),
        )


SPEED: Objective = _Speed()
BYTES: Objective = _Bytes()


def objective_of(summary: Summary) -> Objective:
    return BYTES if summary.emulated else SPEED
