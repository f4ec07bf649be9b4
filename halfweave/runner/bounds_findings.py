"""What a stray access means: bad input in the original, unless it is harmless there, and a failure in a variant."""

import time
from collections.abc import Iterable
from typing import Any

from halfweave.core.errors import InputError
from halfweave.core.frozen import Frozen
from halfweave.core.variants import Variant
from halfweave.transforms.bounds.access import CannotCheck, OutOfBounds

from .bench import Bench
from .bounds import BoundsChecker
from .channel import Channel

_MOST_SLOWDOWN = 100  # of a pass, by the checks
_SLOWER_VARIANT = 4  # times the original's checked pass, which a variant's may take even beyond the `timeout`


class _OfOriginal(Frozen):
    seconds: float
    harmless: OutOfBounds | None = None
    problem: str | None = None  # why they cannot be checked


class BoundsFindings:
    """On one set of inputs."""

    def __init__(self, bench: Bench) -> None:
        """It checks the original, so it comes before any plain pass of that."""
        self._bench = bench
        self._checker = BoundsChecker(bench.problem, bench.builds, bench.memory)
        file = bench.folder / "bounds.json"
        if not file.exists():
            file.write_text(self._checked_original().model_dump_json())
        self._original = _OfOriginal.model_validate_json(file.read_bytes())
        self._checker.timeout = max(bench.plan.campaign.search.timeout, _SLOWER_VARIANT * self._original.seconds)

    @property
    def warnings(self) -> list[str]:
        if access := self._original.harmless:
            return [f"{self._place_of(access)}: the original {access.sentence}; its outputs do not depend on that"]
        if problem := self._original.problem:
            return [f"it is not known whether the original stays inside its arrays: {problem}"]
        return []

    def needs_check(self, variant: Variant) -> bool:
        return variant != self._bench.space.original and self._checker.needs_own_check(variant)

    def prepare(self, variants: Iterable[Variant]) -> None:
        self._checker.prepare(filter(self.needs_check, variants), self._bench.channel)

    def of(self, variant: Variant, channel: Channel) -> dict[str, Any]:
        """Fields of its result. With a `status`, it must not be run as it is."""
        if not self.needs_check(variant):  # it makes the original's accesses
            problem = self._original.problem
            return {"bounds_problem": problem} if problem else {"bounds_checked": True}
        try:
            access = self._checker.check(variant, channel)
            if access is None or self._is_like_originals(access, variant, channel):
                return {"bounds_checked": True}
        except CannotCheck as problem:
            return {"bounds_problem": str(problem)}
        return {"status": "out_of_bounds", "message": f"it {access.sentence}", "bounds_checked": True}

    def _is_like_originals(self, access: OutOfBounds, variant: Variant, channel: Channel) -> bool:
        harmless = self._original.harmless
        if harmless is None or (access.array, access.line) != (harmless.array, harmless.line):
            return False
        return not self._checker.outputs_depend_on_it(variant, channel)

    def _checked_original(self) -> _OfOriginal:
        bench = self._bench
        original, channel = bench.space.original, bench.channel
        # If a first try has run out of time, a plain pass tells whether the original ends at all.
        if (tried := bench.folder / "bounds-tried").exists():
            bench.original_outputs()
            self._checker.timeout *= _MOST_SLOWDOWN
            self._checker.may_skip_optimiser = False
        tried.touch()
        started = time.monotonic()
        try:
            with bench.needed("the original"):
                access = self._checker.check(original, channel)
                seconds = time.monotonic() - started
                if access and self._checker.outputs_depend_on_it(original, channel):
                    raise InputError(f"the original {access.sentence}", self._place_of(access))
        except CannotCheck as problem:
            return _OfOriginal(seconds=0, problem=str(problem))
        return _OfOriginal(seconds=seconds, harmless=access)

    def _place_of(self, access: OutOfBounds) -> str:
        return self._bench.plan.inputs[access.buffer].place if access.buffer else f"{access.file}:{access.line}"
