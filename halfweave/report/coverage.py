"""What a variant's figures cover, and which kernels they say nothing about."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple

from halfweave.problem.host.arguments import Argument
from halfweave.problem.host.export import Export
from halfweave.problem.host.sizes import Launches, PassSizes, Size
from halfweave.problem.summary import Summary
from halfweave.results.measurement import Check, Measurement

from . import wording


class _OtherInputs(NamedTuple):
    name: str
    check: Check | None  # None if the variant has not run on them
    sizes: PassSizes | None


@dataclass(frozen=True)
class Coverage:
    """The sentences on this that a variant's page, its CHANGES.md and its C header share."""

    summary: Summary
    export: Export
    measured: Measurement | None

    @cached_property
    def unlaunched(self) -> list[str]:
        export = self.export
        if self._measured_launches:
            launched = {kernel for kernel, count in self._measured_launches.items() if count}
        elif export.sizes:
            launched = {launches.kernel for launches in export.sizes.launches}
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
            if argument.no_longer_matches(other)
            for buffer in other.buffers
        }

    def host_change(self, argument: Argument) -> str:
        """What the host must now do with an argument, as words that follow "must"."""
        changes = [argument.host_change] if argument.changed else []
        if misfits := self.misfits(argument):
            changes.append(f"not pass it the buffer {' or '.join(misfits)}: it {_takes(argument)}")
        return "; ".join(changes)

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
        sentences = self._about_own_inputs()
        sentences += map(self._about_other_inputs, self._other_inputs)
        if self.export.widths:
            sentences.append("These global sizes are the undivided ones.")
        if self._has_error:
            sentences.append("More steps, other sizes or other data can give a larger error.")
        return sentences

    def document(self) -> dict[str, Any] | None:
        """The `workload` of interface.json."""
        if self.export.sizes is None:
            return None
        other_inputs = []
        for name, check, sizes in self._other_inputs:
            if check:
                outcome = {"name": name, "status": check.status, "error": check.error}
                other_inputs.append(outcome | sizes.model_dump() if sizes else outcome)
        return {
            **self.export.sizes.model_dump(),
            "measured_launches": self._measured_launches or None,
            "other_inputs": other_inputs,
        }

    def _about_own_inputs(self) -> list[str]:
        sizes = self.export.sizes
        if sizes is None:
            return ["The sizes and step counts were not stored with this variant; the campaign file has them."]
        sentences = _described(sizes, self.summary.language)
        if sizes.depends_on_data and self._measured_launches:
            counts = (f"{name} {wording.counted(count, 'time')}" for name, count in self._measured_launches.items())
            sentences.append(f"The measured pass launched {', '.join(counts)}.")
        return sentences

    def _about_other_inputs(self, inputs: _OtherInputs) -> str:
        if inputs.check is None:
            return f"Other inputs ({inputs.name}): not run."
        if inputs.check.error is None:
            outcome = wording.STATUSES[inputs.check.status]
        else:
            outcome = wording.error(self.summary.quality.goal, inputs.check.error)
        text = f"Other inputs ({inputs.name}): {outcome}."
        if self.export.sizes and inputs.sizes:
            own = _described(self.export.sizes, self.summary.language)
            other = _described(inputs.sizes, self.summary.language)
            differing = [sentence for sentence in other if sentence not in own]
            text += f" {' '.join(differing) or 'The same sizes and steps.'}"
        return text

    @property
    def _has_error(self) -> bool:
        return self.measured is not None and self.measured.error is not None

    @property
    def _measured_launches(self) -> dict[str, int]:
        return self.measured.launches if self.measured else {}

    @property
    def _other_inputs(self) -> list[_OtherInputs]:
        export, measured = self.export, self.measured
        return [
            _OtherInputs(
                case.name,
                measured.check_on(case.fingerprint) if measured else None,
                export.other_sizes.get(number, export.sizes),
            )
            for number, case in enumerate(self.summary.cases)
        ]


def _described(sizes: PassSizes, language: str) -> list[str]:
    shapes = ", ".join(f"{name} {_size(shape)}" for name, shape in sizes.shapes.items())
    constants = ", ".join(f"{name} = {str(value).removesuffix('.0')}" for name, value in sizes.constants.items())
    sentences = [*(_launched(launches, language) for launches in sizes.launches), f"Buffers, in elements: {shapes}."]
    if constants:
        sentences.append(f"Constants: {constants}.")
    return sentences


def _launched(launches: Launches, language: str) -> str:
    if launches.count is not None:
        count = wording.counted(launches.count, "time")
    elif launches.limit is not None:
        count = f"at most {wording.counted(launches.limit, 'time')}, as the data decides"
    else:
        count = "as often as the data decides"
    sizes = _grid_and_block(launches) if language == "cuda" else _global_and_local(launches)
    return f"{launches.kernel} is launched {count}: {sizes}."


def _global_and_local(launches: Launches) -> str:
    global_ = _range(launches.least_global_size, launches.global_size)
    local = _range(launches.least_local_size, launches.local_size) if launches.local_size else "left to the driver"
    return f"global size {global_}, local size {local}"


def _grid_and_block(launches: Launches) -> str:
    """Sizes are kept in threads. Where they vary, they do not tell the grid."""
    assert launches.local_size is not None
    block = _range(launches.least_local_size, launches.local_size)
    grid = tuple(
        threads // of_block
        for threads, of_block in zip(launches.global_size, launches.local_size, strict=True)
        if isinstance(threads, int) and isinstance(of_block, int)
    )
    if len(grid) < len(launches.global_size) or launches.least_global_size or launches.least_local_size:
        return f"{_range(launches.least_global_size, launches.global_size)} threads, block {block}"
    return f"grid {_size(grid)}, block {block}"


def _range(least: Size | None, greatest: Size) -> str:
    return f"from {_size(least)} to {_size(greatest)}" if least else _size(greatest)


def _size(size: Size) -> str:
    return " x ".join(f"({length})" if isinstance(length, str) else str(length) for length in size)


def _takes(argument: Argument) -> str:
    return f"{'now' if argument.changed else 'still'} takes {argument.new.layout.name}"
