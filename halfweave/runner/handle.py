"""The runner as its parent sees it: a child process that is started again whenever a variant ends it."""

import math
import time
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING, Any, Self

import numpy as np
from pydantic import TypeAdapter

from ..device import Device
from ..divergence import Divergence
from ..errors import HalfweaveError, InputError, MachineError, RunError
from ..export.shipment import Shipment
from ..formats import Array
from ..layout import Parameter
from ..measure.timing import Interval
from ..measurement import Disagreement, Measurement, Ranges, Result
from ..outline import Outline, Setup
from ..requests import Checked, Compared, Outcome, Timed
from ..variant import Variant
from .causes import with_causes
from .channel import WIDE_REFERENCE
from .environment import powercap_folder, probes_folder
from .process import Child, ChildKilled, ChildLost, OutOfTime, new_child
from .target import Target

if TYPE_CHECKING:
    from .confinement import Confinement

NO_DEVICE = (
    "install your GPU's OpenCL driver, or a CPU runtime: the `cpu` extra of this package on x86-64,"
    " or PoCL (the system package pocl-opencl-icd)"
)
_SHARE_FOR_COUNTING, _BUILD_SECONDS = 0.15, 3  # of the ceiling, and on top of that
_SHARE_FOR_CAUSES, _MOST_FOR_CAUSES = 0.2, 20  # of the ceiling, and seconds


class Runner:
    def __init__(self, confinement: "Confinement | None" = None) -> None:
        self.device: Device | None = None
        self._child = Child(confinement) if confinement else new_child()
        self._started = time.monotonic()
        self._target: Target | None = None
        self._prepared = False
        self._outline: Outline  # once it is prepared
        self._lost_references: dict[int | None, str] = {}  # how each has ended a child, by its set of inputs
        self._killed_in: set[str] = set()  # commands and variants. Only a second kill is laid at their door.

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        self._child.close()

    def warm_up(self, *, with_device: bool) -> None:
        self._child.warm_up(with_device=with_device)

    def abort(self) -> None:
        """From another thread: free the device at once. This runner then raises `Aborted`, and is of no more use."""
        self._child.abort()

    @property
    def aborted(self) -> bool:
        return self._child.aborted

    def clock(self) -> float:
        """Seconds since this runner was made, without those spent waiting for the device."""
        return time.monotonic() - self._started - self._child.waited

    def _ask(self, command: str, failure: type[HalfweaveError], **arguments: Any) -> Any:
        try:
            result = self._child.ask(command, **arguments)
        except ChildLost as lost:
            if not self._forgiven(lost, command):
                raise failure(str(lost), self._file) from None
            self._get_ready(to_measure=False)
            return self._ask(command, failure, **arguments)
        self._killed_in.discard(command)
        return result

    def _forgiven(self, lost: ChildLost, work: str) -> bool:
        is_first = work not in self._killed_in
        self._killed_in.add(work)
        return is_first and isinstance(lost, ChildKilled)

    @property
    def _file(self) -> str | None:
        return self._target.file if self._target else None

    def _listed(self) -> list[Device]:
        return [Device(**device) for device in self._ask("list_devices", MachineError)]

    def _tried(self, device: Device, seconds: float = math.inf) -> Device:
        try:
            arguments = {"number": device.number, "cache": str(probes_folder()), "powercap": str(powercap_folder())}
            arguments["spelling"] = device.half_access
            return Device(**self._ask("use_device", MachineError, seconds=seconds, **arguments))
        except MachineError as error:
            return device.model_copy(update={"problem": error.cause})

    def devices(self) -> list[Device]:
        """Every device, each tried out, the default first."""
        return [self._tried(device) for device in sorted(self._listed(), key=_preference)]

    def choose_device(self, wish: str | None, spellings: Mapping[str, str | None] | None = None) -> Device:
        """`spellings` has a half access, by a device's name, to use in place of the fastest."""
        listed = sorted(self._listed(), key=_preference)
        if not listed:
            raise MachineError(f"this machine has no OpenCL device; {NO_DEVICE}")
        candidates = [device for device in listed if wish is None or device.answers_to(wish)]
        if not candidates:
            known = "; ".join(f"{device.number}: {device.model}" for device in listed)
            raise MachineError(f"no device matches; this machine has {known}", f"--device {wish}")
        problems = []
        for candidate in candidates:
            device = self._tried(candidate.model_copy(update={"half_access": (spellings or {}).get(candidate.name)}))
            if device.problem is None:
                self.device = device
                return device
            problems.append(f"{device.model}: {device.problem}")
        raise MachineError(f"no OpenCL device works ({'; '.join(problems)}); {NO_DEVICE}")

    def profile(self, *, complete: bool, fresh: bool = False) -> Device:
        """The chosen device, with its profile."""
        self.device = Device(**self._ask("profile", MachineError, complete=complete, fresh=fresh))
        return self.device

    def parse(self, target: Target) -> Outline:
        """With the device's own macros, if one was chosen."""
        self._target = target
        return Outline.model_validate(self._ask("parse", InputError, target=target.model_dump()))

    def check_aspect(self, text: str, file: str) -> None:
        self._ask("check_aspect", InputError, text=text, file=file)

    def draft(self, name: str, source: str, options: tuple[str, ...]) -> str:
        return str(self._ask("draft", InputError, name=name, source=source, options=options))

    def weave(self, variant: Variant, *, standalone: bool) -> dict[str, bytes]:
        self._get_ready(to_measure=False)
        texts = self._ask("weave", RunError, variant=variant.model_dump(), standalone=standalone)
        return {name: text.encode("latin-1") for name, text in texts.items()}

    def shipment(self, variant: Variant) -> Shipment:
        self._get_ready(to_measure=False)
        return Shipment(**self._ask("shipment", RunError, variant=variant.model_dump()))

    def signatures(self) -> dict[str, tuple[Parameter, ...]]:
        return TypeAdapter(dict[str, tuple[Parameter, ...]]).validate_python(self._ask("signatures", InputError))

    def inputs(self, case: int | None) -> dict[str, Array]:
        """The buffers at the start of a pass, on the campaign's own inputs or on one of its other sets."""
        path = self._child.scratch / "inputs.npz"
        self._ask("save_inputs", InputError, case=case, path=str(path))
        with np.load(path) as arrays:
            return dict(arrays)

    def judge_by(self, metric: Callable[[Array, Array], float | None]) -> None:
        """For the campaign's custom metric."""
        self._child.answer = lambda files: metric(*map(np.load, files))

    def load(self, target: Target, wish: str | None, spellings: Mapping[str, str | None] | None = None) -> Setup:
        """Choose a device, and parse a campaign for it."""
        try:
            device = self.choose_device(wish, spellings)
        except MachineError:
            # A mistake in the files is the more useful news.
            self.parse(target)
            raise
        return Setup(outline=self.parse(target), device=device)

    def prepare(self, setup: Setup) -> Setup:
        """Make the inputs, run the reference and study the original, all of which may add warnings."""
        warnings = []
        try:
            self.profile(complete=False)
        except MachineError as error:
            warnings.append(f"there is no roofline, and no estimate of energy: {error}")
        self._outline = outline = setup.outline
        self._prepare(math.inf)
        findings, search = self._findings(), outline.search
        warnings += findings["warnings"]
        disagreement = findings["disagreement"] and self._with_causes(Disagreement(**findings["disagreement"]), None)
        seconds = min(_SHARE_FOR_COUNTING * search.ceiling, 3 * search.timeout) + _BUILD_SECONDS

        def instrumented(command: str, lacking: str) -> Any:
            try:
                self._get_ready()
                return self._child.ask(command, seconds=seconds)
            except (ChildLost, OutOfTime, RunError) as error:
                warnings.append(f"{lacking}: {str(error) or 'that took too long'}")

        instrumented("count", "there is no roofline, and no estimate of energy, since operations were not counted")
        divergence = tuple(
            Divergence(**one) for one in instrumented("divergence", "there is no divergence profile") or ()
        )
        space = outline.space.with_thresholds({one.name: one.thresholds for one in divergence})
        if (asked := outline.space.offered("cut")) and not space.offered("cut"):
            places = ", ".join(one.place for one in asked)
            warnings.append(f"no loop is cut: the divergence profile shows no stragglers at {places}")
        found: dict[str, Any] = {"divergence": divergence, "space": space}
        found |= {"disagreement": disagreement, "huge_elements": findings["huge_elements"]}
        outline = outline.model_copy(update={"warnings": (*outline.warnings, *warnings), **found})
        return Setup(outline=outline, device=self.device or setup.device)

    def _prepare(self, seconds: float) -> None:
        give_up = self.clock() + seconds
        self._get_ready(to_measure=False)
        arguments = {
            "scratch": str(self._child.scratch),
            "bandwidth": self.device.profile.bandwidth() if self.device and self.device.profile else None,
            "lost_reference": self._lost_references.get(None),
        }
        try:
            self._child.ask("prepare", seconds=seconds, notes=None, **arguments)
        except ChildLost as lost:
            if not (self._forgiven(lost, "prepare") or self._was_default_reference(lost, None)):
                raise RunError(str(lost), self._file) from None
            self._prepare(give_up - self.clock())
        self._killed_in.discard("prepare")
        self._prepared = True

    def _findings(self) -> dict[str, Any]:
        try:
            self._get_ready()
            return dict(self._child.ask("findings"))
        except ChildLost as lost:
            if not self._forgiven(lost, "findings"):
                raise RunError(str(lost), self._file) from None
            return self._findings()

    def _was_default_reference(self, lost: ChildLost, case: int | None) -> bool:
        """If so, the next child lets the original take its place."""
        is_default = self._outline.quality.has_default_reference and WIDE_REFERENCE in lost.doing
        if not is_default or case in self._lost_references:
            return False
        self._lost_references[case] = str(lost).replace(WIDE_REFERENCE, "it")
        return True

    def _with_causes(self, disagreement: Disagreement, case: int | None, give_up: float = math.inf) -> Disagreement:
        outline = self._outline
        if disagreement.is_race or not (self.device and self.device.double):
            return disagreement
        seconds = min(_SHARE_FOR_CAUSES * outline.search.ceiling, _MOST_FOR_CAUSES) + _BUILD_SECONDS
        give_up = min(give_up, self.clock() + seconds)

        def holds(variant: Variant) -> bool | None:
            told = self._about(Checked(variants=(variant,), case=case), give_up) if self.clock() < give_up else []
            results = (Result(**figures) for _, figures in told)
            return next((outline.quality.is_met_by(each.error, each.share_of_change) for each in results), None)

        return with_causes(disagreement, outline.space, holds)

    def measure(self, request: Timed, seconds: float = math.inf, save: Path | None = None) -> list[Outcome]:
        """Of as many of the variants as came to a result within `seconds`."""
        told = self._about(request, self.clock() + seconds, str(save.absolute()) if save else None)
        return [
            Outcome(
                Measurement(**variant.model_dump(), **figures),
                Shipment(**figures["shipment"]) if "shipment" in figures else None,
            )
            for variant, figures in told
        ]

    def check(self, request: Checked, seconds: float = math.inf) -> dict[str, Result]:
        give_up = self.clock() + seconds
        results = {variant.key: Result(**figures) for variant, figures in self._about(request, give_up)}
        for key, result in results.items():
            if result.disagreement:
                explained = self._with_causes(result.disagreement, request.case, give_up)
                results[key] = result.model_copy(update={"disagreement": explained})
        return results

    def compare(self, request: Compared, seconds: float = math.inf) -> dict[str, Interval | None]:
        """None for those that could not be timed."""
        give_up = self.clock() + seconds
        speedups: dict[str, Interval | None] = dict.fromkeys(variant.key for variant in request.variants)

        def take(note: tuple[str, dict[str, Any]]) -> None:
            key, figures = note
            speedups[key] = figures["speedup"] and Interval(**figures["speedup"])

        with suppress(OutOfTime, ChildLost):
            self._get_ready(give_up)
            left = give_up - self.clock()
            arguments = {"request": request.model_dump(), "left": min(left, self._child.longest / 2)}
            self._child.ask("compare", seconds=left, notes=take, **arguments)
        return speedups

    def trace(self, seconds: float = math.inf) -> Ranges:
        give_up = self.clock() + seconds
        try:
            self._get_ready(give_up)
            return Ranges(**self._child.ask("trace", seconds=give_up - self.clock()))
        except ChildLost as lost:
            return self.trace(give_up - self.clock()) if self._forgiven(lost, "trace") else Ranges(problem=str(lost))
        except OutOfTime:
            return Ranges(problem="finding them took longer than the search could spare", ran_out=True)

    def _about(
        self, request: Timed | Checked, give_up: float, save: str | None = None
    ) -> list[tuple[Variant, dict[str, Any]]]:
        """What the child tells of each variant. One that ends the child has that as its result."""
        told: dict[str, dict[str, Any]] = {variant.key: {} for variant in request.variants}
        again: list[tuple[Variant, ...]] = []
        case = request.case if isinstance(request, Checked) else None

        def take(note: tuple[str, dict[str, Any]]) -> None:
            told[note[0]].update(note[1])

        with suppress(OutOfTime):
            self._get_ready(give_up)
            started = self.clock()
            left = give_up - started
            if isinstance(request, Timed):
                command, arguments = "measure", {"left": min(left, self._child.longest / 2), "save": save}
            else:
                command, arguments = "check", {"lost_reference": self._lost_references.get(case)}
            try:
                self._child.ask(command, seconds=left, notes=take, request=request.model_dump(), **arguments)
            except ChildLost as lost:
                waiting = tuple(variant for variant in request.variants if "status" not in told[variant.key])
                if (
                    not waiting
                    or self._forgiven(lost, lost.variant or waiting[0].key)
                    or self._was_default_reference(lost, case)
                ):
                    again = [waiting]
                elif lost.timeout == self._child.longest and len(request.variants) > 1:
                    again = [(variant,) for variant in waiting]  # together they were too slow, which blames none
                elif isinstance(request, Checked) and lost.variant is None:
                    raise RunError(f"on other inputs, {lost}", self._file) from None
                else:
                    again = _blame(lost, request.variants, told)
                    crashed = tuple(one for one in waiting if told[one.key].get("status") == "crashed")
                    self._check_bounds(Checked(variants=crashed, case=case), give_up, take)
        done = [(variant, told[variant.key]) for variant in request.variants if "status" in told[variant.key]]
        for variant, figures in done:
            self._killed_in.discard(variant.key)
            figures["cost"] = figures.get("cost") or (self.clock() - started) / len(done)
        for variants in filter(None, again):
            done += self._about(request.model_copy(update={"variants": variants}), give_up, save)
        return done

    def _check_bounds(self, crashed: Checked, give_up: float, notes: Callable[[Any], None]) -> None:
        """Most crashes are stray accesses, whose array and line are of more use than the signal."""
        if crashed.variants:
            with suppress(ChildLost):
                self._get_ready(give_up)
                seconds = give_up - self.clock()
                self._child.ask("check_bounds", seconds=seconds, notes=notes, request=crashed.model_dump())

    def _get_ready(self, give_up: float = math.inf, *, to_measure: bool = True) -> None:
        """Bring a new child to where the last one was."""
        if not self._child.alive:
            self._child.stop()
            self._prepared = False
            if self.device and (problem := self._tried(self.device, give_up - self.clock()).problem):
                raise MachineError(f"the device stopped working: {problem}")
            if self._target:
                self._ask("parse", InputError, seconds=give_up - self.clock(), target=self._target.model_dump())
        if to_measure and not self._prepared:
            self._prepare(give_up - self.clock())


def _blame(lost: ChildLost, variants: Sequence[Variant], told: dict[str, dict[str, Any]]) -> list[tuple[Variant, ...]]:
    """Gives the culprit its failure, and says which variants to ask for again, in which groups.

    Those before it have shown that they run. Those behind it may fail alike, so the strategy gets to think again.
    """
    waiting = [variant for variant in variants if "status" not in told[variant.key]]
    culprit = next((at for at, one in enumerate(waiting) if one.key == lost.variant or len(variants) == 1), None)
    if culprit is None:
        return [(variant,) for variant in waiting]
    building = lost.doing.startswith(("building", "weaving"))
    status = "build_failed" if building else "timed_out" if lost.timeout else "crashed"
    told[waiting[culprit].key] |= {"status": status, "message": str(lost), "timeout": lost.timeout}
    return [tuple(waiting[:culprit])]


def _preference(device: Device) -> tuple[bool, bool, bool, int]:
    """GPUs first, those with memory of their own before Intel's built-in ones. Intel's CPU runtime has native half."""
    intel = "Intel" in device.platform
    return device.kind != "gpu", device.kind != "cpu", intel == (device.kind == "gpu"), device.number
