"""Run the profilers for a session, if they can work on its kernels in the time that there is."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from dataclasses import replace

from halfweave.backends.errors import BuildFailed
from halfweave.campaign.parts import Part
from halfweave.core.errors import RunError
from halfweave.core.variants import Variant
from halfweave.measure.work import Work
from halfweave.results.measurement import Ranges
from halfweave.runner.child.execution.errors import PassFailed
from halfweave.runner.child.execution.executable import Executable
from halfweave.runner.child.execution.workload import Workload
from halfweave.runner.child.parts.choice import Parts
from halfweave.runner.messages import DivergenceProfile
from halfweave.transforms.stragglers.controls import Controls
from halfweave.transforms.stragglers.parameters import CUT

from .counts import Counts
from .divergence import DivergenceProfiler
from .operations import OperationProfiler
from .ranges import RangeProfiler

_INSTRUMENTED_BUILD = 5  # times as long as the original's
_SLOW_BUILD = 2.0  # seconds; a shorter one tells more about the driver than about the kernel


class Profilers:
    def __init__(self, workload: Workload, parts: Parts, build_seconds: float) -> None:
        """`build_seconds` is how long the original took to build."""
        self._workload = workload
        self._problem = workload.problem
        self._original = workload.original
        self._parts = parts
        self._build_seconds = build_seconds
        self._counts_file = workload.folder / "counts.json"
        self._counts: Counts | None = None
        with suppress(FileNotFoundError):  # it is there after a crash
            self._counts = Counts.model_validate_json(self._counts_file.read_bytes())

    def work_of(self, variant: Variant, executable: Executable, launches: Mapping[str, int]) -> Work | None:
        """None unless the operations have been counted. Only the original's has the bytes of each site."""
        if self._counts is None:
            return None
        is_original = variant.key == self._workload.space.original.key
        return self._counts.work_of(variant, executable, self._problem if is_original else None, launches)

    def count_operations(self, seconds: float) -> None:
        if doubts := self._doubts:
            raise RunError(doubts[0])
        self._check_time_to_build(seconds)
        workload = self._workload
        with self._after_original():
            profiler = OperationProfiler(
                self._problem, workload.builds, workload.memory, workload.channel, self._original
            )
            self._counts = profiler.on(self._sample_with_every_kernel()).counts()
        self._counts_file.write_text(self._counts.model_dump_json())

    def divergence(self, seconds: float) -> DivergenceProfile:
        workload = self._workload
        controls = self._problem.kernels.analysis(Controls)
        is_needed_for_cuts = any(map(CUT.waits_for_profile, workload.space.parameters))
        if self._doubts or not (is_needed_for_cuts or controls.may_diverge):
            return DivergenceProfile()
        if not is_needed_for_cuts:
            self._check_time_to_build(seconds)
        with self._after_original():
            profiler = DivergenceProfiler(
                self._problem, workload.builds, workload.memory, workload.channel, self._original
            )
            part = self._sample_with_every_kernel()
            if part and part.shortened and is_needed_for_cuts:  # a few work-groups may have none of the stragglers
                part = replace(part, shortened=frozenset())
            return DivergenceProfile(controls=tuple(profiler.on(part).divergence()))

    def ranges(self, *, on_part: bool) -> Ranges:
        workload = self._workload
        with workload.device.exclusive():
            try:
                profiler = RangeProfiler(self._problem, workload.builds, workload.memory, workload.channel)
                if not on_part:
                    return Ranges(of_sites=profiler.ranges())
                workload.run_original()
                part = self._parts.for_screening[-1] if self._parts.is_long else None
                profiler = profiler.on(part)
                of_sites = profiler.ranges()
                share = self._parts.share_of(part) if part else 1
                return Ranges(of_sites=of_sites, share=share, cost=profiler.record.device_seconds)
            except (BuildFailed, PassFailed) as error:
                return Ranges(problem=f"the kernel fails when it is instrumented for value ranges: {error}")

    def _sample_with_every_kernel(self) -> Part | None:
        """The profilers go on until they have met every kernel, and the last may come at the end of a long pass."""
        part = self._parts.for_timing
        return part if part and self._parts.has_every_step(part) else None

    @property
    def _doubts(self) -> list[str]:
        """Why the parsed programs may not be what the device compiles."""
        return [doubt for program in self._problem.sources.programs for doubt in program.doubts]

    def _check_time_to_build(self, seconds: float) -> None:
        """Running out of time would cost all of it, and then a new child's parse and builds."""
        if self._build_seconds > max(seconds / _INSTRUMENTED_BUILD, _SLOW_BUILD):
            raise RunError("the kernel takes too long to build for this search's `seconds` and `timeout`")

    @contextmanager
    def _after_original(self) -> Iterator[None]:
        """Hold the device, once the original has made a pass."""
        with self._workload.device.exclusive():
            try:
                self._workload.run_original()
                yield
            except (BuildFailed, PassFailed) as error:
                raise RunError(str(error)) from None
