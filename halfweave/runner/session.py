"""A campaign on a device: its inputs, its reference, its original, and the measuring of variants."""

import statistics
import time
import zipfile
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np

from ..errors import InputError, MachineError, RunError
from ..formats import DOUBLE, HALF
from ..layout import Data, as_array
from ..measure import timing
from ..measure.energy import joules_of_pass
from ..results import Energy, Measurement
from ..search.strategy import Request
from ..space import Variant
from ..subject import Subject, WovenVariant
from .channel import Channel
from .device import OpenDevice
from .execution import Executable, LaunchFailed
from .memory import Memory
from .programs import BuildFailed
from .scoring import OutputNotFinite, Scorer


class Session:
    def __init__(self, subject: Subject, device: OpenDevice, scratch: Path, channel: Channel) -> None:
        assert subject.plan is not None
        self._subject = subject
        self._plan = subject.plan
        self._device = device
        self._scratch = scratch
        self._channel = channel
        self._original_joules: float | None = None
        self._memory: Memory
        self._original: Executable
        self._scorer: Scorer

    def prepare(self) -> list[str]:
        """Gives warnings. After a crash, what took long to make is still in the scratch folder."""
        plan, space = self._plan, self._subject.space
        in_double = plan.campaign.quality.reference == DOUBLE
        if in_double and not self._device.dialect.double:
            cause = (
                'the device has no double, so there is no double reference; set reference = "original" under [quality]'
            )
            raise MachineError(cause, plan.file)
        warnings: list[str] = []

        def reference_outputs() -> Mapping[str, Data]:
            with self._needed("the original"):
                outputs = self._checked_outputs(self._original)
                if not _identical(outputs, self._checked_outputs(self._original)):
                    warnings.append("the original's outputs differ from one run to the next, so errors will too")
            if not in_double or space.all_double == space.original:
                return outputs
            with self._needed("the reference in double"):
                return self._checked_outputs(self._build("the reference in double", self._weave(space.all_double)))

        with self._device.exclusive():
            self._channel.working("making the inputs")
            inputs = self._kept("input", lambda: {name: input_.data() for name, input_ in plan.inputs.items()})
            self._memory = Memory(self._device, plan, inputs)
            with self._needed("the original"):
                self._original = self._build("the original", self._weave(space.original))
            self._scorer = Scorer(plan, self._kept("reference", reference_outputs, plan.outputs))
            # From here on, a pass that fails is a variant's doing.
            self._original.label = "the variant"
        return warnings + self._scorer.warnings(inputs)

    def _kept(
        self, kind: str, make: Callable[[], Mapping[str, Data]], names: list[str] | None = None
    ) -> dict[str, Data]:
        """Arrays in files, mapped read-only: on a CPU, a variant's stray write could otherwise change them."""
        folder = self._scratch / kind
        files = {
            name: {leaf.path: folder / f"{number}-{at}.npy" for at, leaf in enumerate(input_.layout.leaves)}
            for number, (name, input_) in enumerate(self._plan.inputs.items())
            if names is None or name in names
        }
        if not (folder / "complete").exists():
            folder.mkdir(exist_ok=True)
            try:
                for name, data in make().items():
                    for path, values in data.items():
                        np.save(files[name][path], values)
            except OSError as error:
                raise MachineError(f"the temporary folder cannot hold the campaign's data: {error}") from None
            (folder / "complete").touch()
        return {
            name: {path: np.asarray(np.load(file, mmap_mode="r")) for path, file in leaves.items() if file.exists()}
            for name, leaves in files.items()
        }

    @contextmanager
    def _needed(self, label: str) -> Iterator[None]:
        try:
            yield
        except BuildFailed as error:
            raise RunError(
                f"{label} does not build on this device: {error}", self._subject.sources.programs[0].name
            ) from None
        except LaunchFailed as error:
            kind = InputError if error.refused else RunError
            raise kind(f"{label} does not run: {error}", error.place or self._plan.file) from None

    def _weave(self, variant: Variant) -> WovenVariant:
        return self._subject.weave(variant, self._device.dialect)

    def _build(self, label: str, woven: WovenVariant) -> Executable:
        return Executable(label, woven, self._plan, self._device, self._memory, self._channel)

    @staticmethod
    def _checked_outputs(executable: Executable) -> dict[str, Data]:
        executable.run()
        executable.check_bounds()
        return executable.outputs()

    def measure(self, request: Request, save: str | None) -> Measurement:
        variant = request.variant
        self._channel.working("weaving the variant")
        woven = self._weave(variant)
        in_half = woven if variant.arithmetic == HALF else self._weave(variant.model_copy(update={"arithmetic": HALF}))
        known = {
            "emulated": woven.emulated,
            "half_operations": any(one.ran_in_half for one in in_half.programs),
        }
        sources = {name: text.decode("latin-1") for name, text in woven.standalone.items()}
        # The parent keeps these, in case the variant takes this process with it.
        self._channel.send("note", {"known": known, "sources": sources})
        with self._device.exclusive():
            try:
                figures = {"status": "ok", **self._figures(request, woven, save)}
            except BuildFailed as error:
                figures = {"status": "build_failed", "message": str(error)}
            except OutputNotFinite as error:
                figures = {"status": "nonfinite", "message": str(error)}
            except (LaunchFailed, MachineError) as error:
                figures = {"status": "crashed", "message": str(error)}
            except InputError as error:
                figures = {"status": "crashed", "message": f"its results derail the host's steps: {error}"}
        return Measurement(**variant.model_dump(), **known, **figures)

    def _figures(self, request: Request, woven: WovenVariant, save: str | None) -> dict[str, Any]:
        give_up = time.monotonic() + request.seconds
        alone = request.variant == self._subject.space.original and not request.against_itself
        executable = self._original if alone else self._build("the variant", woven)
        outputs = self._checked_outputs(executable)
        if save:
            self._save(outputs, save)
        error, metrics = self._scorer.score(outputs, every_metric=request.confirm)

        # The variant's second pass, and the original's first since the compiler had the caches.
        started = time.monotonic()
        warm_up = [self._original.run(), executable.run()]
        pair_seconds = time.monotonic() - started
        effort = timing.CONFIRMATION if request.confirm else timing.FIRST_LOOK
        pairs = effort.pairs(pair_seconds, 0.6 * (give_up - time.monotonic()))
        if alone:
            more = min(effort.fewest, int(effort.seconds / pair_seconds * 2))
            times = [*warm_up[1:], *(executable.run() for _ in range(more))]
            speedup, original_seconds = timing.Interval(value=1, low=1, high=1), None
        else:
            samples = timing.time_pairs(self._original.run, executable.run, pairs)
            times, speedup = [of_variant for _, of_variant in samples], timing.speedup_of(samples)
            original_seconds = statistics.median(of_original for of_original, _ in samples)
        return {
            "error": error,
            "outputs": metrics,
            "seconds": statistics.median(times),
            "original_seconds": original_seconds,
            "speedup": speedup,
            "energy": self._energy(executable, request.confirm, give_up),
            "confirmed": request.confirm,
            "pairs": None if alone else pairs,
            "buffer_bytes": executable.buffer_bytes,
        }

    def _energy(self, executable: Executable, confirming: bool, give_up: float) -> Energy | None:
        """A slow meter is kept for the variants that are reported."""
        meter = self._device.meter
        if meter is None or (meter.seconds > 0.5 and not confirming) or time.monotonic() + 5 * meter.seconds > give_up:
            return None
        is_original = executable is self._original
        if not is_original and (self._original_joules is None or (confirming and meter.seconds <= 0.5)):
            self._original_joules = joules_of_pass(meter, self._original.restore, self._original.run)
        joules = joules_of_pass(meter, executable.restore, executable.run)
        if is_original:
            self._original_joules = joules
        if joules is None or self._original_joules is None:
            return None
        return Energy(joules=joules, ratio=joules / self._original_joules, source=meter.source)

    def _save(self, outputs: Mapping[str, Data], path: str) -> None:
        """As np.savez does, which cannot take every name: one of its own parameters is `file`."""
        with zipfile.ZipFile(path, "w") as archive:
            for name, data in outputs.items():
                with archive.open(f"{name}.npy", "w", force_zip64=True) as member:
                    np.save(member, as_array(data, self._plan.shapes[name]))


def _identical(first: Mapping[str, Data], second: Mapping[str, Data]) -> bool:
    return all(
        values.tobytes() == second[name][path].tobytes() for name in first for path, values in first[name].items()
    )
