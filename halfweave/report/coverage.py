"""What a variant's figures cover, and which kernels they say nothing about."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

from halfweave.problem.host.arguments import Argument
from halfweave.problem.host.export import Export
from halfweave.problem.host.sizes import Launches, Size, Workload
from halfweave.problem.summary import Summary
from halfweave.results.measurement import Check, Measurement

from . import wording


@dataclass(frozen=True)
class Coverage:
    summary: Summary
    export: Export
    measured: Measurement | None

    @cached_property
    def unlaunched(self) -> list[str]:
        export = self.export
        if self._measured_launches:
            launched = {kernel for kernel, count in self._measured_launches.items() if count}
        elif export.workload:
            launched = {launches.kernel for launches in export.workload.launches}
        else:
            launched = {argument.kernel for argument in export.arguments if argument.buffers}
        return [kernel for kernel in export.source_of if kernel not in launched]

    def misfits(self, argument: Argument) -> dict[str, str]:
        """The buffers that an unlaunched kernel's parameter could take and no longer can, with their new types."""
        if argument.kernel not in self.unlaunched:
            return {}
        return {
            buffer: other.new.layout.name
            for other in self.export.arguments
            if argument.parts_from(other)
            for buffer in other.buffers
        }

    def duty(self, argument: Argument) -> str:
        """What the host must now do with an argument."""
        duties = [argument.duty] if argument.changed else []
        if misfits := self.misfits(argument):
            duties.append(f"not pass it the buffer {' or '.join(misfits)}: it {_takes(argument)}")
        return "; ".join(duties)

    @property
    def unmeasured(self) -> list[str]:
        """A paragraph for each kernel that the pass does not launch."""
        paragraphs = []
        for kernel in self.unlaunched:
            sentences = [f"{kernel} was not measured: the campaign's pass does not launch it."]
            for argument in self.export.arguments_by_kernel[kernel]:
                if misfits := self.misfits(argument):
                    held = " and ".join(f"the buffer {name} holds {type_}" for name, type_ in misfits.items())
                    sentences.append(f"Its parameter {argument.old.name} {_takes(argument)}, while {held}.")
            if len(sentences) > 1:
                sentences.append(
                    "Given such a buffer, it computes garbage or crashes. If your host does that, add the launch to"
                    " the campaign's steps and tune again."
                )
            paragraphs.append(" ".join(sentences))
        return paragraphs

    @property
    def heading(self) -> str:
        return "What the error holds for" if self._has_error else "What the campaign runs"

    @property
    def sentences(self) -> list[str]:
        """The sizes and step counts of the pass, and of the other inputs."""
        workload = self.export.workload
        if workload is None:
            sentences = ["The sizes and step counts were not stored with this variant; the campaign file has them."]
        else:
            sentences = _described(workload)
            if workload.depends_on_data and self._measured_launches:
                counts = (f"{name} {wording.counted(count, 'time')}" for name, count in self._measured_launches.items())
                sentences.append(f"The measured pass launched {', '.join(counts)}.")
        for name, check, other in self._other_inputs:
            if check is None:
                sentences.append(f"Other inputs ({name}): not run.")
                continue
            if check.error is None:
                outcome = wording.STATUSES[check.status]
            else:
                outcome = wording.error(self.summary.quality.goal, check.error)
            sentence = f"Other inputs ({name}): {outcome}."
            if workload and other:
                changed = [line for line in _described(other) if line not in _described(workload)]
                sentence += f" {' '.join(changed) or 'The same sizes and steps.'}"
            sentences.append(sentence)
        if self.export.widths:
            sentences.append("These global sizes are the undivided ones.")
        if self._has_error:
            sentences.append("More steps, other sizes or other data can give a larger error.")
        return sentences

    def document(self) -> dict[str, Any] | None:
        if self.export.workload is None:
            return None
        return {
            **self.export.workload.model_dump(),
            "measured_launches": self._measured_launches or None,
            "other_inputs": [
                {"name": name, "status": check.status, "error": check.error, **(other.model_dump() if other else {})}
                for name, check, other in self._other_inputs
                if check
            ],
        }

    @property
    def _has_error(self) -> bool:
        return self.measured is not None and self.measured.error is not None

    @property
    def _measured_launches(self) -> dict[str, int]:
        return self.measured.launches if self.measured else {}

    @property
    def _other_inputs(self) -> list[tuple[str, Check | None, Workload | None]]:
        export, measured = self.export, self.measured
        return [
            (
                case.name,
                measured.check_on(case.fingerprint) if measured else None,
                export.other_workloads.get(number, export.workload),
            )
            for number, case in enumerate(self.summary.cases)
        ]


def _described(workload: Workload) -> list[str]:
    shapes = ", ".join(f"{name} {_size(shape)}" for name, shape in workload.shapes.items())
    constants = ", ".join(f"{name} = {value}" for name, value in workload.constants.items())
    sentences = [*map(_launched, workload.launches), f"Buffers, in elements: {shapes}."]
    return [*sentences, f"Constants: {constants}."] if constants else sentences


def _launched(launches: Launches) -> str:
    if launches.count is not None:
        count = wording.counted(launches.count, "time")
    elif launches.limit is not None:
        count = f"at most {wording.counted(launches.limit, 'time')}, as the data decides"
    else:
        count = "as often as the data decides"
    global_ = _range(launches.least_global_size, launches.global_size)
    local = _range(launches.least_local_size, launches.local_size) if launches.local_size else "left to the driver"
    return f"{launches.kernel} is launched {count}: global size {global_}, local size {local}."


def _range(least: Size | None, greatest: Size) -> str:
    return f"from {_size(least)} to {_size(greatest)}" if least else _size(greatest)


def _size(size: Size) -> str:
    return " x ".join(f"({length})" if isinstance(length, str) else str(length) for length in size)


def _takes(argument: Argument) -> str:
    return f"{'now' if argument.changed else 'still'} takes {argument.new.layout.name}"
