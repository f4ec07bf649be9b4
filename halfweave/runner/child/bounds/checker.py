"""Add bounds checks to a variant, and run it to find a stray access and whether that matters."""

from collections.abc import Iterable
from contextlib import suppress
from dataclasses import replace
from functools import cached_property

from halfweave.backends.errors import BuildFailed
from halfweave.campaign.parts import Part
from halfweave.campaign.plan import Plan
from halfweave.core.variants import Variant
from halfweave.languages.registry import language_of
from halfweave.problem.problem import Problem
from halfweave.runner.child.channel import Channel
from halfweave.runner.child.execution.builds import Builds
from halfweave.runner.child.execution.memory import Memory
from halfweave.runner.child.execution.workload import moved_constants, with_own_constants
from halfweave.transforms.bounds import report
from halfweave.transforms.bounds.access import CannotCheck, OutOfBounds
from halfweave.transforms.bounds.independence import Independence, independence_of
from halfweave.transforms.bounds.program import Instrumented, instrument
from halfweave.transforms.parameters import stored_choices, without
from halfweave.transforms.registry import CHANGING_CONTROL_FLOW
from halfweave.transforms.vectors.parameters import VECTOR_WIDTH
from halfweave.transforms.woven import Woven
from halfweave.transforms.woven_variant import WovenVariant

from .checked_pass import CheckedPass, CheckedTexts, HarmfulAccess
from .cuda_builds import CheckedCudaBuilds
from .noise import differ_at_all, differ_beyond_noise

# What stray reads get, as bytes that repeat. In every format they make a NaN, a large number of either sign, and one
# near 1 or below. As integers they are -1 and large ones.
_FILLS = (0xFF, 0x7B, 0xFB, 0x3F, report.ONES)
_REPEATS = 3
_MANY_CHECKS = 2**17  # bytes of them. Optimising more, for a single pass, takes from seconds to minutes.
_FIRST_ITERATIONS = Part(share=0, fewest_iterations=2)


class BoundsChecker:
    """Checks variants on one set of inputs. With vectors it runs the scalar form, which has the same accesses."""

    def __init__(self, problem: Problem, builds: Builds, memory: Memory) -> None:
        self.timeout = problem.plan.campaign.search.timeout  # for one of its passes
        self.is_open_ended = False  # so that only applies while no launch ends
        self.may_skip_optimiser = True
        self._problem = problem
        self._builds = builds
        self._memory = memory
        self._cuda_builds = {
            detailed: CheckedCudaBuilds(memory.context, detailed=detailed) for detailed in (False, True)
        }

    def needs_own_check(self, variant: Variant) -> bool:
        """False if it is known to make the same accesses as the original."""
        return _changes_control_flow(variant) or not self.independence.of_floats

    def is_safe(self, part: Part, channel: Channel) -> bool:
        """Whether the original stays inside its arrays in this part, given that it does in a whole pass."""
        if self.independence.of_progress and not part.shortened:
            return True
        try:
            return not self._pass(self._problem.base.space.original, channel, detailed=False).on(part).strays()
        except CannotCheck:
            return False

    def prepare(self, variants: Iterable[Variant], channel: Channel) -> None:
        """Build them as one program, where they can share one. `check` tells of any that cannot be built."""
        if self._checks_ptx:  # each is a program of its own
            return
        instrumented = []
        for variant in variants:
            channel.working("adding bounds checks")
            with suppress(CannotCheck):
                instrumented.append(self._texts(variant, detailed=False).instrumented)
        self._builds.prepare(instrumented, channel)

    def check(self, variant: Variant, channel: Channel) -> OutOfBounds | None:
        """Make one pass, and after a stray access another build that finds it. No stray access is ever made."""
        if not self._strays(variant, self._pass(variant, channel, detailed=False)):
            return None
        detailed = self._pass(variant, channel, detailed=True)
        for _ in range(_REPEATS):
            if access := detailed.locate():
                return access
        # Intel's vectoriser can raise a false flag on those, and the detailed build is not vectorised.
        if detailed.has_private_arrays:
            return None
        raise CannotCheck("a kernel went out of bounds in one run, and not in the next ones; it may have a race")

    def outputs_depend_on_it(self, variant: Variant, channel: Channel) -> bool:
        """Whether the outputs can depend on the stray accesses that `check` found."""
        detailed = self._pass(variant, channel, detailed=True)
        try:
            with_zeros = [detailed.outputs(0) for _ in range(2)]
            for fill in _FILLS:
                with_fill = [detailed.outputs(fill)]
                if differ_at_all(with_zeros[0], with_fill[0]):
                    with_zeros += [detailed.outputs(0) for _ in range(_REPEATS - len(with_zeros))]
                    with_fill += [detailed.outputs(fill) for _ in range(_REPEATS - 1)]
                    if differ_beyond_noise(with_zeros, with_fill):
                        return True
        except HarmfulAccess:
            return True
        return False

    @cached_property
    def independence(self) -> Independence:
        problem = self._problem.under(moved_constants(self._problem))
        return independence_of(problem.sources, problem.plan)

    @property
    def _checks_ptx(self) -> bool:
        return all(language_of(program.name).bounds_text is None for program in self._problem.sources.programs)

    def _strays(self, variant: Variant, checked: CheckedPass) -> bool:
        """Where each step's launches all make the same accesses, the first ones stand for the rest."""
        if self._problem.plan.has_loops and self.independence.of_progress and not _changes_control_flow(variant):
            first = checked.on(_FIRST_ITERATIONS)
            with suppress(CannotCheck):  # the host's steps may need the whole loop's results
                if first.strays():
                    return True
                if len(first.record.launches) == len(first.record.kernel_at):
                    return False
        return checked.strays()

    def _pass(self, variant: Variant, channel: Channel, *, detailed: bool) -> CheckedPass:
        channel.working("adding bounds checks")
        try:
            if self._checks_ptx:
                builds: Builds = self._cuda_builds[detailed]
                texts = self._cuda_texts(variant, channel, detailed=detailed)
            else:
                builds, texts = self._builds, self._texts(variant, detailed=detailed)
            checked = CheckedPass(texts, builds, self._memory, channel)
        except BuildFailed as error:
            raise CannotCheck(f"the kernels do not build with bounds checks: {error}") from None
        checked.is_open_ended = self.is_open_ended
        return checked

    def _scalar_form(self, variant: Variant) -> tuple[Plan, WovenVariant]:
        scalar = with_own_constants(without(variant, VECTOR_WIDTH), self._problem)
        plan = _with_timeout(self._problem.under(scalar.setting).plan, self.timeout)
        return plan, self._problem.weave(scalar, self._memory.device.capabilities)

    def _cuda_texts(self, variant: Variant, channel: Channel, *, detailed: bool) -> CheckedTexts:
        plan, woven = self._scalar_form(variant)
        channel.building("building with bounds checks")
        legends = self._cuda_builds[detailed].legends(woven, plan.kernels)
        return CheckedTexts(plan, woven, instrumented=woven, legends=legends, has_private_arrays=False)

    def _texts(self, variant: Variant, *, detailed: bool) -> CheckedTexts:
        plan, woven = self._scalar_form(variant)
        programs = [self._instrumented(program, detailed=detailed) for program in woven.programs]
        to_build = tuple(self._quick_to_build(program.woven) for program in programs)
        return CheckedTexts(
            plan=plan,
            woven=woven,
            instrumented=WovenVariant(to_build, is_instrumented=True),
            legends={name: program.legend for program in programs for name in program.woven.program.kernels},
            has_private_arrays=any(program.has_private_arrays for program in programs),
        )

    def _quick_to_build(self, woven: Woven) -> Woven:
        """The optimiser may round differently, so it is left out only where no access depends on that."""
        added_bytes = len(woven.standalone()) - len(woven.program.text.expanded)
        if self.may_skip_optimiser and added_bytes > _MANY_CHECKS and self.independence.of_floats:
            return replace(woven, flags=(*woven.flags, *self._memory.context.unoptimised_flags))
        return woven

    def _instrumented(self, woven: Woven, *, detailed: bool) -> Instrumented:
        kernels, cache = self._problem.plan.kernels, self._builds.with_bounds_checks
        key = (woven.program.name, woven.standalone(), woven.build_words, frozenset(kernels), detailed)
        if key not in cache:
            cache[key] = instrument(woven, kernels, detailed=detailed)
        return cache[key]


def _changes_control_flow(variant: Variant) -> bool:
    return bool(variant.setting or stored_choices(variant, *CHANGING_CONTROL_FLOW))


def _with_timeout(plan: Plan, seconds: float) -> Plan:
    search = plan.campaign.search.model_copy(update={"timeout": seconds})
    return replace(plan, campaign=plan.campaign.model_copy(update={"search": search}))
