"""Write a captured campaign's TOML, with a line for each buffer and each step."""

import json
from collections.abc import Iterator, Sequence
from typing import Any

from halfweave.campaign.draft import escaped_option
from halfweave.measure.metrics import DEFAULT_METRIC

from .data_files import DataFiles, repeated_value
from .kernels import SourceFile
from .loops import Loop, Node, folded
from .memory import Timeline
from .numbers import OUTSIDE_LOOPS, Iterations, Numbers
from .steps import Buffer, LaunchForm, Step, Table
from .swaps import Swaps
from .values import written_value

HEADING = "# Captured from a running program by Halfweave."


def campaign_text(
    name: str, sources: Sequence[SourceFile], timeline: Timeline, steps: Sequence[Step], files: DataFiles, budget: float
) -> str:
    swaps, numbers = Swaps(steps), Numbers(files, timeline.names)
    step_lines = list(_step_lines(folded(swaps.steps), numbers, OUTSIDE_LOOPS, "  "))
    # An output is known by the name that its memory has at the end.
    outputs = {swaps.name_of(buffer) for buffer in timeline.buffers if buffer.is_output}
    used = {buffer for step in steps for buffer in step.buffers}
    buffers = {
        buffer.name: _buffer_table(buffer, files, buffer in outputs) for buffer in timeline.buffers if buffer in used
    }
    lines = [HEADING, f"name = {_toml(name)}", *_source_lines(sources), ""]
    lines += [f"buffers.{_key(name)} = {_toml(table)}" for name, table in buffers.items()]
    lines += [f"tables.{_key(name)} = {_toml(values)}" for name, values in numbers.tables.items()]
    lines += ["", "steps = [", *step_lines, "]", ""]
    lines += ["[quality]", f"metric = {_toml(DEFAULT_METRIC)}", f"budget = {_toml(budget)}", ""]
    return "\n".join(lines)


def timeout_text(seconds: int) -> str:
    """It goes after the rest."""
    return f"\n[search]\ntimeout = {seconds}  # seconds for a pass, since the default takes a long launch for a hang\n"


def _source_lines(sources: Sequence[SourceFile]) -> list[str]:
    common = [option for option in sources[0].options if all(option in source.options for source in sources)]
    entries: list[Any] = []
    for source in sources:
        own = [escaped_option(option) for option in source.options if option not in common]
        entries.append({"file": source.name, "options": own} if own else source.name)
    if len(entries) == 1:
        lines = [f"source = {_toml(entries[0])}"]
    else:
        lines = ["source = [", *(f"  {_toml(entry)}," for entry in entries), "]"]
    return [*lines, f"options = {_toml(list(map(escaped_option, common)))}"] if common else lines


def _buffer_table(buffer: Buffer, files: DataFiles, is_output: bool) -> Table:
    if buffer.is_null:
        return {"null": True}
    table: Table = {"shape": list(buffer.shape)}
    if buffer.image:
        table["image"] = buffer.image
    if buffer.start is not None:
        value = repeated_value(buffer.start, buffer.layout)
        if value is None:
            table["file"] = files.file_of_start(buffer)
        else:
            table["init"] = written_value(buffer.layout, iter(value))
    return table | {"output": True} if is_output else table


def _step_lines(nodes: Sequence[Node], numbers: Numbers, iterations: Iterations, indent: str) -> Iterator[str]:
    for node in nodes:
        if isinstance(node, Loop):
            count = numbers.written(node.counts, "count", iterations)
            variable, inner = numbers.inside(iterations, node.counts)
            yield f"{indent}{{ for = {_toml(variable)}, range = {_toml([0, count])}, steps = ["
            yield from _step_lines(node.body, numbers, inner, f"{indent}  ")
            yield f"{indent}] }},"
            continue
        columns = zip(zip(*node.numbers, strict=True), node.form.number_names, strict=True)
        written = [numbers.written(values, name, iterations) for values, name in columns]
        line = f"{indent}{_toml(node.form.table(node.buffers, iter(written)))},"
        if isinstance(node.form, LaunchForm):
            line += f"  # {', '.join(parameter.name for parameter in node.form.kernel.parameters)}"
        yield line


def _key(name: str) -> str:
    return name if name.isascii() and name.isidentifier() else _toml(name)


def _toml(value: Any) -> str:
    """A value on one line."""
    if isinstance(value, dict):
        return "{ " + ", ".join(f"{_key(key)} = {_toml(inner)}" for key, inner in value.items()) + " }"
    if isinstance(value, list):
        return f"[{', '.join(map(_toml, value))}]"
    return repr(value) if isinstance(value, float) else json.dumps(value, ensure_ascii=False)
