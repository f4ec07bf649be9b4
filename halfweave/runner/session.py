"""A campaign on a device: it carries out a search's requests, and tells the parent each result as it has it."""

import math
import time
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

from halfweave.campaign.files import save_arrays
from halfweave.core.errors import InputError, MachineError, RunError
from halfweave.core.layouts import as_array
from halfweave.core.variants import Variant
from halfweave.measure.work import Work
from halfweave.problem.host.packing import pack
from halfweave.problem.problem import Problem
from halfweave.results.measurement import Evaluation
from halfweave.results.requests import Checked, Compared, Timed
from halfweave.transforms.checksums.transformation import PROTECT
from halfweave.transforms.parameters import stored_choices, without
from halfweave.transforms.registry import CHANGING_CONTROL_FLOW, TIMED_APART
from halfweave.transforms.stragglers.controls import Controls
from halfweave.transforms.stragglers.parameters import CUT
from halfweave.transforms.woven_variant import WovenVariant

from .bench import Bench
from .bounds_findings import BoundsFindings
from .builds import Builds
from .busy import BusyWatch
from .channel import Channel, Spoilt
from .counting import Counts, Tally
from .device import OpenDevice
from .divergence import Lockstep
from .energies import Energies
from .execution import Executable, LaunchFailed
from .heats import Entrant, Stopwatch
from .input_sets import InputSet, InputSets
from .programs import BuildFailed
from .protection import Unmended
from .tracing import Tracer

# Seconds. A strategy sizes its first batch before it knows how slowly a kernel weaves and builds.
_LONGEST_WEAVING, _LONGEST_BUILD = 3.0, 6.0
_INSTRUMENTED_BUILD = 5  # times as long as the original's
_SLOW_BUILD = 2.0  # seconds; a shorter one tells more about the driver than about the kernel


class Session:
    def __init__(
        self,
        problem: Problem,
        device: OpenDevice,
        scratch: Path,
        channel: Channel,
        bandwidth: float | None,
        lost_reference: str | None,
    ) -> None:
        """`bandwidth` is the device's, for estimates of energy. `lost_reference` is how that ended the last runner."""
        self._problem = problem
        self._space = space = problem.space
        self._device = device
        self._scratch = scratch
        self._channel = channel
        self._builds = Builds(device.context)
        self._fitting: set[str] = set()
        self._has_strayed = False
        with device.exclusive():
            channel.working("reading the idle power")
            energies = Energies(device.meter, bandwidth)
            self._inputs = InputSets(problem, device, self._builds, scratch, channel, lost_reference)
        self._bench, self._bounds, self._reference = self._inputs.own
        original = self._inputs.original
        # From here on, a pass that fails is a variant's doing.
        original.label = "the variant"
        self._original, self._energies = original, energies
        goal, watch = self._bench.plan.campaign.quality.goal, BusyWatch(is_cpu=device.description.kind == "cpu")
        self._stopwatch = Stopwatch(original, space.original.key, goal, energies, device.operating_point, watch)
        self._counts: Counts | None = None
        with suppress(FileNotFoundError):  # from before a crash
            self._counts = Counts.model_validate_json((scratch / "counts.json").read_bytes())

    def findings(self) -> dict[str, Any]:
        with self._device.exclusive():
            return self._inputs.findings()

    def count(self, seconds: float) -> None:
        if doubts := [doubt for program in self._problem.sources.programs for doubt in program.doubts]:
            raise RunError(doubts[0])
        self._check_time_to_instrument(seconds)
        with self._device.exclusive():
            try:
                tally = Tally(self._problem, self._builds, self._bench.memory, self._channel, self._ran_original())
                self._counts = tally.counts()
            except (BuildFailed, LaunchFailed) as error:
                raise RunError(str(error)) from None
        (self._scratch / "counts.json").write_text(self._counts.model_dump_json())

    def divergence(self, seconds: float) -> list[dict[str, Any]]:
        controls = self._problem.kernels.analysis(Controls)
        asks = any(map(CUT.waits_for_profile, self._space.extras))
        if any(program.doubts for program in self._problem.sources.programs) or not (asks or controls.may_diverge):
            return []
        if not asks:
            self._check_time_to_instrument(seconds)
        with self._device.exclusive():
            try:
                lockstep = Lockstep(
                    self._problem, self._builds, self._bench.memory, self._channel, self._ran_original()
                )
                return [one.model_dump() for one in lockstep.divergence()]
            except (BuildFailed, LaunchFailed) as error:
                raise RunError(str(error)) from None

    def _check_time_to_instrument(self, seconds: float) -> None:
        """Running out of time would cost all of it, and then a new runner's parse and builds."""
        if self._inputs.build_seconds > max(seconds / _INSTRUMENTED_BUILD, _SLOW_BUILD):
            raise RunError("the kernel takes too long to build for this search's `seconds` and `timeout`")

    @property
    def _shows_pictures(self) -> bool:
        plan = self._bench.plan
        is_picture = plan.campaign.quality.metric == "psnr" or any(plan.inputs[name].image for name in plan.outputs)
        return is_picture or bool(self._space.offered(*CHANGING_CONTROL_FLOW))

    def _ran_original(self) -> Executable:
        if not self._original.launches:
            self._original.run()
        return self._original

    def _work_of(self, variant: Variant, executable: Executable) -> Work | None:
        problem = self._problem if variant.key == self._space.original.key else None
        return self._counts.work_of(variant, executable, problem) if self._counts else None

    def measure(self, request: Timed, seconds: float, save: str | None) -> None:
        give_up = time.monotonic() + seconds
        bench, tuned = self._bench, request.tuned_original
        woven = self._woven(bench, request.variants, min(seconds / 6, _LONGEST_WEAVING), with_sources=True)
        with self._device.exclusive():
            # Timings are planned by the length of its pass. After a restart, nothing else has run it yet.
            with _spoiling():
                self._ran_original()
            stages = {one.key: self._stages(one) for one in request.variants if request.confirm and one.key in woven}
            texts = [*woven.values(), *(text for own in stages.values() for _, text in own.values())]
            taken = self._builds.prepare(texts, self._channel, min(seconds / 3, _LONGEST_BUILD))
            if self._counts and not self._energies.original_work:
                self._energies.original_work = self._work_of(self._space.original, self._ran_original())
            variants = [variant for variant in request.variants if variant.key in woven][:taken]
            bounded = {each.key: each for each in variants if request.confirm or self._checks_bounds_early(each)}
            self._bounds.prepare(bounded.values())
            entrants: list[Entrant] = []
            for variant in variants:
                if entrants and time.monotonic() + self._stopwatch.least_seconds(entrants) > give_up:
                    break
                with self._trying(variant):
                    executable = self._executable(bench, variant, woven[variant.key])
                    bounds = self._within_bounds(self._bounds, variant) if variant.key in bounded else {}
                    if bounds is None:
                        continue
                    self._check_formulas(variant)
                    protector = executable.protector
                    survey = protector.survey(executable.run) if protector else {}
                    outputs = executable.checked_outputs()
                    if protector:
                        self._tell(variant.key, {"protection": protector.protection(survey).model_dump()})
                    if save:
                        save_arrays(
                            save, {name: as_array(data, bench.plan.shapes[name]) for name, data in outputs.items()}
                        )
                    result = self._reference.score(outputs, every_metric=request.confirm).model_copy(update=bounds)
                    if request.confirm and result.status == "ok" and self._shows_pictures:
                        is_original = variant == self._space.original
                        pictures = self._reference.scorer.pictures(outputs, with_reference=is_original)
                        self._tell(
                            variant.key, {"pictures": {name: one.model_dump() for name, one in pictures.items()}}
                        )
                    del outputs
                    if result.status == "ok":
                        before = {
                            name: self._executable(bench, stage, text, variant.key)
                            for name, (stage, text) in stages.get(variant.key, {}).items()
                        }
                        work = self._work_of(variant, executable)
                        entrants.append(
                            Entrant(
                                variant.key,
                                executable,
                                result,
                                work,
                                before,
                                not stored_choices(variant, *CHANGING_CONTROL_FLOW),
                            )
                        )
                    else:
                        self._tell(variant.key, result.model_dump())
            with _spoiling():
                baseline = self._executable(bench, tuned, None) if tuned and tuned != self._space.original else None
                for key, figures in self._stopwatch.figures(entrants, request, baseline, give_up):
                    self._tell(key, figures)

    def check(self, request: Checked, lost_reference: str | None) -> None:
        with self._device.exclusive():
            inputs = self._inputs.at(request.case, lost_reference)
            woven = self._woven(inputs.bench, request.variants, math.inf, with_sources=False)
            variants = [variant for variant in request.variants if variant.key in woven]
            self._builds.prepare(woven.values(), self._channel)
            inputs.bounds.prepare(variants)
            for variant in variants:
                self._check_one(inputs, variant, woven[variant.key])

    def check_bounds(self, request: Checked) -> None:
        """Of variants that have crashed, to name the cause."""
        with self._device.exclusive():
            bounds = self._inputs.at(request.case).bounds
            for variant in request.variants:
                with self._trying(variant):
                    self._within_bounds(bounds, variant)

    def compare(self, request: Compared, seconds: float) -> None:
        give_up, bench = time.monotonic() + seconds, self._bench
        woven = {variant.key: bench.weave(variant) for variant in (request.rival, *request.variants)}
        with self._device.exclusive(), _spoiling():
            self._builds.prepare(woven.values(), self._channel)
            rival = self._executable(bench, request.rival, woven[request.rival.key])
            others = {variant.key: self._executable(bench, variant, woven[variant.key]) for variant in request.variants}
            for key, speedup in self._stopwatch.against_rival(rival, others, give_up):
                self._tell(key, {"speedup": speedup and speedup.model_dump()})

    def _checks_bounds_early(self, variant: Variant) -> bool:
        """Users take a site's error alone for whether it can be narrow. And where one has strayed, others will."""
        if not self._bounds.needs_check(variant):
            return True  # it costs nothing
        declared = self._space.original.formats
        changed = [names for names in self._space.dimensions if variant.formats[names[0]] != declared[names[0]]]
        return self._has_strayed or len(changed) <= 1

    def _within_bounds(self, bounds: BoundsFindings, variant: Variant) -> dict[str, Any] | None:
        """Fields of its result. None if it strays, which is then its result."""
        found = bounds.of(variant, self._channel.about(variant.key))
        if "status" not in found:
            return found
        self._has_strayed = True
        self._tell(variant.key, found)
        return None

    def trace(self) -> dict[str, Any]:
        with self._device.exclusive():
            try:
                ranges = Tracer(self._problem, self._builds, self._bench.memory, self._channel).ranges()
            except (BuildFailed, LaunchFailed) as error:
                return {"problem": f"the kernel does not run with its values noted: {error}"}
        return {"of_sites": {site: range_.model_dump() for site, range_ in ranges.items()}}

    def _check_formulas(self, variant: Variant) -> None:
        """In the original's formats, since the rounding of narrow ones can hide that a formula is wrong."""
        plain = self._space.original.with_parameters(PROTECT.chosen(variant))
        if plain.parameters and plain.key not in self._fitting:
            executable = self._executable(self._bench, plain, None, variant.key)
            assert executable.protector is not None
            executable.protector.survey(executable.run)
            self._fitting.add(plain.key)

    def _check_one(self, inputs: InputSet, variant: Variant, woven: WovenVariant) -> None:
        with self._trying(variant):
            executable, started = self._executable(inputs.bench, variant, woven), time.monotonic()
            if (bounds := self._within_bounds(inputs.bounds, variant)) is None:
                return
            figures = inputs.reference.score(executable.checked_outputs(), every_metric=False).model_dump() | bounds
            if variant == self._space.original and (disagreement := inputs.reference.disagreement):
                figures["disagreement"] = disagreement.model_dump()
            # Without its share of making the inputs, which is the same for any number of variants.
            self._tell(variant.key, figures | {"cost": time.monotonic() - started})

    def _woven(
        self, bench: Bench, variants: Sequence[Variant], seconds: float, *, with_sources: bool
    ) -> dict[str, WovenVariant]:
        """As many of the first as take about `seconds`, and one at least."""
        woven: dict[str, WovenVariant] = {}
        give_up = time.monotonic() + seconds
        for variant in variants:
            if woven and time.monotonic() > give_up:
                break
            self._channel.about(variant.key).working("weaving the variant")
            try:
                woven[variant.key] = one = bench.weave(variant)
            except InputError as error:  # in the campaign under this variant's constants
                self._tell(variant.key, Evaluation(status="build_failed", message=str(error)).model_dump())
                continue
            if with_sources:
                # The parent keeps it, in case the variant takes this process with it.
                export = pack(self._problem, variant, one, self._device.capabilities).model_dump(exclude_defaults=True)
                self._tell(variant.key, {"emulated": one.emulated, "export": export})
        return woven

    def _stages(self, variant: Variant) -> dict[str, tuple[Variant, WovenVariant]]:
        """The variant as it is before each kind of extra that it has."""
        stages = {}
        for name, kinds in reversed(TIMED_APART.items()):
            if stored_choices(variant, *kinds):
                variant = without(variant, *kinds)
                stages[name] = variant, self._bench.weave(variant)
        return dict(reversed(stages.items()))

    def _executable(self, bench: Bench, variant: Variant, woven: WovenVariant | None, key: str = "") -> Executable:
        """If it fails, the variant with the `key` is blamed."""
        return bench.executable(variant, "the variant", self._channel.about(key or variant.key), woven)

    def _tell(self, key: str, figures: Mapping[str, Any]) -> None:
        self._channel.send("note", [key, figures])

    @contextmanager
    def _trying(self, variant: Variant) -> Iterator[None]:
        """A failure that leaves this process as it was is the variant's result."""
        with _spoiling():
            try:
                yield
            except BuildFailed as error:
                self._tell(variant.key, {"status": "build_failed", "message": str(error)})
            except Unmended as error:
                self._tell(variant.key, {"status": "crashed", "message": str(error)})
            except LaunchFailed as error:
                if not error.refused:
                    raise
                self._tell(variant.key, {"status": "crashed", "message": str(error)})


@contextmanager
def _spoiling() -> Iterator[None]:
    try:
        yield
    except (LaunchFailed, MachineError) as error:
        raise Spoilt(str(error)) from None
    except InputError as error:
        raise Spoilt(f"its results derail the host's steps: {error}") from None
