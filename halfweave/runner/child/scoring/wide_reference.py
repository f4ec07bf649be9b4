"""Run the reference in double, or the nearest one that the device can take."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from functools import cached_property

from halfweave.backends.errors import BuildFailed, ContextCorrupted
from halfweave.campaign.parts import Part
from halfweave.core.errors import InputError, MachineError
from halfweave.core.frozen import Frozen
from halfweave.core.layouts import Data
from halfweave.core.variants import Setting, Variant
from halfweave.runner.child.execution.builds import Builds
from halfweave.runner.child.execution.errors import PassFailed
from halfweave.runner.child.execution.workload import Workload
from halfweave.runner.messages import Role

# The kinds of memory whose sites are left as declared, in the order in which that is tried.
_LEFT_OUT = ((), ("local",), ("constant",), ("local", "constant"), ("global",), ("local", "constant", "global"))
_SLOWER_ELSEWHERE = 100  # than the device, whose timeout is made for itself
_MOST_NAMED = 5


class NoOutputs(Exception):
    """The default reference has none."""


class _Found(Frozen):
    """The reference that has given the outputs."""

    variant: Variant
    warnings: tuple[str, ...] = ()


class WideReference:
    def __init__(self, workload: Workload) -> None:
        self._workload = workload
        self._file = workload.folder / "wide-reference.json"  # which outlasts a crash, as those outputs do
        self._found = _Found(variant=workload.reference_variant)
        if self._file.exists():
            self._found = _Found.model_validate_json(self._file.read_bytes())

    @property
    def warnings(self) -> tuple[str, ...]:
        return self._found.warnings

    @property
    def not_widened(self) -> tuple[str, ...]:
        return self._not_widened_in(self._found.variant)

    def _not_widened_in(self, variant: Variant) -> tuple[str, ...]:
        wanted = self._workload.reference_variant.formats
        return tuple(name for name, format_ in variant.formats.items() if format_ != wanted[name])

    @cached_property
    def _runs_in(self) -> Workload | None:
        """On a device with double."""
        own = self._workload
        if own.device.capabilities.double:
            return own
        device = own.device.another_with_double()
        if device is None:
            return None
        try:
            other = Workload(own.problem, own.space, device, Builds(device.context), own.folder, own.channel)
        except MachineError:  # the buffers do not fit there
            return None
        other.memory.least_timeout = _SLOWER_ELSEWHERE * max(own.memory.least_timeout, 1)
        return other

    def exact_outputs(self) -> Mapping[str, Data]:
        """With every free site in double, as a campaign can ask."""
        workload = self._workload
        if self._runs_in is None:
            cause = 'no device here has double and enough memory for the reference; set reference = "original"'
            raise MachineError(f"{cause} under [quality]", workload.plan.file)
        with workload.required(Role.WIDE_REFERENCE):
            return self._settle_on(workload.reference_variant, None)

    def nearest_outputs(self) -> Mapping[str, Data]:
        if self._runs_in is None:
            raise NoOutputs("no device here has double and enough memory for the buffers")
        failure = None
        for variant in self._nearest_first():
            try:
                return self._settle_on(variant, failure)
            except BuildFailed as error:
                failure = failure or f"it does not build: {error}"
            except InputError as error:  # the host's steps fail on its results
                raise NoOutputs(failure or f"it does not run: {error}") from None
            except (MachineError, PassFailed) as error:
                if isinstance(error, PassFailed) and not error.refused:
                    raise ContextCorrupted(str(error)) from None
                failure = failure or f"it does not run: {error}"
        raise NoOutputs(failure)

    def outputs_on(self, part: Part, setting: Setting) -> Mapping[str, Data]:
        with self._using_device() as workload:
            variant = self._found.variant.with_parameters(setting)
            return workload.executable(variant, "the reference", workload.channel).on(part).checked_outputs()

    def _nearest_first(self) -> Iterator[Variant]:
        space, problem = self._workload.space, self._workload.problem
        spaces_of = {
            name: {problem.sources.declarations[index].space for index in indices}
            for name, indices in problem.sites.declarations.items()
        }
        tried = {space.original.key}
        for left_out in _LEFT_OUT:
            kept = {site.name: site.declared for site in space.sites if spaces_of[site.name].intersection(left_out)}
            variant = space.all_double.with_formats(kept)
            if variant.key not in tried:
                tried.add(variant.key)
                yield variant

    def _settle_on(self, variant: Variant, failure: str | None) -> Mapping[str, Data]:
        """`failure` is that of the one with every free site in double, if this is another."""
        with self._using_device() as workload:
            channel = workload.channel.with_role(Role.WIDE_REFERENCE)
            outputs = workload.executable(variant, Role.WIDE_REFERENCE, channel).checked_outputs()
        warnings = []
        if workload is not self._workload:
            warnings.append(
                f"the device has no double, so the reference is computed on {workload.device.description.name}"
            )
        if failure:
            kept = self._not_widened_in(variant)
            names = ", ".join(kept[:_MOST_NAMED]) + (" and others" if len(kept) > _MOST_NAMED else "")
            warnings.append(f"the reference is in double except for {names}, since otherwise {failure}")
        self._found = _Found(variant=variant, warnings=tuple(warnings))
        self._file.write_text(self._found.model_dump_json())
        return outputs

    @contextmanager
    def _using_device(self) -> Iterator[Workload]:
        workload, own = self._runs_in, self._workload
        assert workload is not None
        if workload is own:  # whose lock the caller holds
            yield own
            return
        with workload.device.exclusive():
            yield workload
        workload.memory.leave_device()
