"""The runner as the rest of the engine sees it."""

import math
import tempfile
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Self

import numpy as np

from halfweave.backends.registry import USUAL_LANGUAGE
from halfweave.core.arrays import Array
from halfweave.core.devices import Device, Spellings
from halfweave.core.errors import HalfweaveError, InputError, MachineError, RunError
from halfweave.core.layouts import Parameter
from halfweave.core.ranges import Fit
from halfweave.core.variants import Variant
from halfweave.measure.read_back import ReadBack
from halfweave.measure.timing import Interval
from halfweave.problem.host.export import Export
from halfweave.problem.summary import Setup, Summary
from halfweave.results.measurement import Evaluation, Ranges
from halfweave.results.requests import CheckRequest, CompareRequest, MeasureRequest, Outcome

from .messages import (
    CheckAspect,
    DraftCampaign,
    ListSignatures,
    MakeExport,
    Replay,
    Replayed,
    RunTrialKernel,
    SaveInputs,
    Weave,
)
from .parent import batches, causes, devices, original
from .parent.language import language_of_target
from .parent.python_steps import StepCaller, StepFunction
from .parent.supervisor import Supervisor
from .target import Target

if TYPE_CHECKING:
    from .confinement import Confinement


class Runner:
    """One child process, which is started again whenever it is lost.

    `load` chooses a device and parses a campaign, and `prepare` puts it on the device. After that, `measure`, `check`,
    `compare`, `profile_ranges` and `fit` carry out a search's requests.
    """

    def __init__(self, confinement: "Confinement | None" = None) -> None:
        self._supervisor = Supervisor(confinement)
        self._child = self._supervisor.child

    def __enter__(self) -> Self:
        return self

    def __exit__(self, _kind: object, error: BaseException | None, _traceback: object) -> None:
        self.close()
        if isinstance(error, HalfweaveError):
            self._supervisor.connection.steps.add_traceback(error)

    def close(self) -> None:
        self._child.close()

    def warm_up(self, *, with_device: bool) -> None:
        """Start the child, and have it load what parsing or using a device takes, without waiting for that."""
        self._child.warm_up(with_device=with_device)

    def abort(self) -> None:
        """From another thread: free the device at once. This runner then raises `Aborted`, and is of no more use."""
        self._child.abort()

    @property
    def aborted(self) -> bool:
        return self._child.aborted

    @property
    def scratch(self) -> Path:
        """A folder that the child can write."""
        return self._child.scratch

    @property
    def device(self) -> Device | None:
        return self._supervisor.device

    def clock(self) -> float:
        """Seconds since this runner was made, without those spent waiting for the device."""
        return self._supervisor.clock()

    def devices(self) -> list[Device]:
        """Every device, each tried out. A language's default comes before its others."""
        return [self._supervisor.try_device(device) for device in self.listed_devices(None)]

    def listed_devices(self, language: str | None = USUAL_LANGUAGE) -> list[Device]:
        """The devices that run a language, untried, the default first. With None, those of all languages."""
        return devices.by_preference(self._supervisor, language)

    def choose_device(
        self,
        wish: str | Device | None,
        spellings: Mapping[str, Spellings] | None = None,
        language: str | None = USUAL_LANGUAGE,
    ) -> Device:
        """Open one that runs the language. With None for that, it may run any.

        `spellings` has those, by a device's name, to use in place of the fastest.
        """
        return devices.choose(self._supervisor, wish, spellings or {}, language)

    def choose_device_for(
        self, target: Target, wish: str | Device | None, spellings: Mapping[str, Spellings] | None = None
    ) -> Device:
        """Open one that runs the target's language."""
        # A worker has its device already, and leaves reading users' files to its confined child.
        language = None if isinstance(wish, Device) else language_of_target(target)
        return self.choose_device(wish, spellings, language)

    def run_trial_kernel(self) -> None:
        """On the chosen device. Opening one that is known already builds and runs nothing."""
        self._supervisor.ask(RunTrialKernel(), MachineError)

    def profile(self, *, complete: bool, fresh: bool = False) -> Device:
        """The chosen device, with its profile."""
        return devices.profile(self._supervisor, complete=complete, fresh=fresh)

    def parse(self, target: Target) -> Summary:
        """Parse with the device's own macros, if one was chosen."""
        return self._supervisor.parse(target)

    def load(
        self, target: Target, wish: str | Device | None, spellings: Mapping[str, Spellings] | None = None
    ) -> Setup:
        """Choose a device, and parse a campaign for it."""
        try:
            device = self.choose_device_for(target, wish, spellings)
        except MachineError:
            # A mistake in the files is the more useful news.
            self.parse(target)
            raise
        summary = self.parse(target)
        devices.check_runs(device, summary.language, target.file)
        if wish is not None:
            return Setup(summary=summary, device=device)
        if device.double or not summary.space.needs_double:
            return Setup(summary=_warned(summary, devices.unused_gpu_warnings(device)), device=device)
        listed = self.listed_devices(summary.language)
        others = (other for other in listed if other.double is not False and not other.is_same_as(device))
        if (other := next(others, None)) is None:
            raise MachineError("the kernel uses double, which no device here has", target.file)
        setup = self.load(target, other, spellings)
        warning = f"{device.name} has no double, which the kernel uses, so it is tuned on {other.name}"
        return Setup(summary=_warned(setup.summary, [warning]), device=setup.device)

    def check_aspect(self, text: str, file: str) -> None:
        self._supervisor.ask(CheckAspect(text=text, file=file), InputError)

    def draft(self, name: str, source: str, options: tuple[str, ...]) -> str:
        return self._supervisor.ask(DraftCampaign(name=name, source=source, options=options), InputError).text

    def signatures(self) -> dict[str, tuple[Parameter, ...]]:
        return self._supervisor.ask(ListSignatures(), InputError).kernels

    def weave(self, variant: Variant, *, standalone: bool) -> dict[str, bytes]:
        self._supervisor.revive()
        texts = self._supervisor.ask(Weave(variant=variant, standalone=standalone), RunError)
        return {name: text.encode("latin-1") for name, text in texts.files.items()}

    def export(self, variant: Variant) -> Export:
        self._supervisor.revive()
        return self._supervisor.ask(MakeExport(variant=variant), RunError)

    def inputs(self, case: int | None) -> dict[str, Array]:
        """The buffers at the start of a pass, on the campaign's own inputs or on one of its other sets."""
        path = self.scratch / "inputs.npz"
        self._supervisor.ask(SaveInputs(case=case, path=str(path)), InputError)
        with np.load(path) as arrays:
            return dict(arrays)

    def replay(self, reads: Sequence[ReadBack], file: Path, timeout: float) -> Replayed:
        """Compare a pass of the original with what a program read back. `file` has the data."""
        with tempfile.TemporaryDirectory(dir=self.scratch) as scratch:
            command = Replay(reads=tuple(reads), file=str(file), timeout=timeout, scratch=scratch)
            return self._supervisor.ask(command, RunError)

    def judge_by(self, metric: Callable[[Array, Array], float | None]) -> None:
        """Give the function for the campaign's custom metric."""
        self._supervisor.connection.custom_metric = metric

    def call_for_steps(self, functions: Mapping[str, StepFunction]) -> None:
        """Give the functions for the campaign's Python steps."""
        self._supervisor.connection.steps = StepCaller(functions)

    def prepare(self, setup: Setup, *, for_search: bool = True) -> Setup:
        """Make the inputs, run the reference and study the original, all of which may add warnings.

        Only a search has the device, the operations and the divergence profiled.
        """
        return original.prepare(self._supervisor, setup, for_search=for_search)

    def measure(self, request: MeasureRequest, seconds: float = math.inf, save: Path | None = None) -> list[Outcome]:
        """The outcomes of as many of the variants as come to a result within `seconds`."""
        return batches.measure(self._supervisor, request, self.clock() + seconds, save)

    def check(self, request: CheckRequest, seconds: float = math.inf) -> dict[str, Evaluation]:
        deadline = self.clock() + seconds
        results = batches.check(self._supervisor, request, deadline)
        for key, result in results.items():
            if result.disagreement:
                explained = causes.explain(self._supervisor, result.disagreement, request.case, deadline)
                results[key] = result.model_copy(update={"disagreement": explained})
        return results

    def compare(self, request: CompareRequest, seconds: float = math.inf) -> dict[str, Interval | None]:
        """Each variant's speedup over the rival, or None if it could not be timed."""
        return batches.compare(self._supervisor, request, self.clock() + seconds)

    def profile_ranges(self, seconds: float = math.inf, *, on_part: bool = False) -> Ranges:
        """The range of each site's values in the original."""
        return original.ranges(self._supervisor, self.clock() + seconds, on_part=on_part)

    def fit(self, seconds: float = math.inf) -> Fit:
        """The ranges that fitted formats are fitted to."""
        return original.fit(self._supervisor, self.clock() + seconds)


def _warned(summary: Summary, warnings: Sequence[str]) -> Summary:
    return summary.model_copy(update={"warnings": (*summary.warnings, *warnings)}) if warnings else summary
