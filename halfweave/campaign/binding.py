"""Check the steps of a campaign file against the kernels that they launch, and compile their expressions."""

from collections.abc import Collection, Mapping, Sequence
from functools import cached_property
from itertools import pairwise
from typing import Any, NamedTuple, TypeVar

from halfweave.core.errors import InputError, suggest
from halfweave.core.layouts import Parameter

from . import model
from .elements import Assignment, assignments_of
from .expressions import Expression, names_in
from .images import Sampler
from .launch_sizes import check_sizes, product
from .load import check_name
from .steps import Argument, Copy, Elements, Fill, For, HostStep, Launch, Let, Local, Python, Step, Swap, While, Write

MAX_NESTING = 16

_Sizes = tuple[Expression, ...]
_Host = TypeVar("_Host", bound=HostStep)


class Kernels(NamedTuple):
    """What a campaign's sources offer to its steps."""

    signatures: Mapping[str, Sequence[Parameter]]
    has_grids: bool = False  # launches are sized as CUDA's are
    names: Mapping[str, str] = {}  # the kernel that a step's name means, where that is another
    others: Collection[str] = ()  # the names of those that were not read, since no step launches them


class Binder:
    """Binds steps, and collects what they say about the buffers."""

    def __init__(self, campaign: model.Campaign, kernels: Kernels) -> None:
        self.parameters: dict[str, list[Parameter]] = {name: [] for name in campaign.buffers}  # that each is given to
        self.launches: list[Launch] = []
        self.host_steps: list[HostStep] = []
        self.python_steps: list[Python] = []
        self.shared: dict[str, set[tuple[int, int]]] = {}  # by kernel: the positions that are given one buffer
        self.read: set[str] = set()  # the buffers that expressions and Python functions read
        self._campaign = campaign
        self._buffers = campaign.buffers
        self._kernels = kernels
        self._names = {*campaign.constants, *campaign.tables}  # that have a value at the current step

    def bind(self, steps: Sequence[model.Step], place: str, depth: int = 0) -> tuple[Step, ...]:
        if depth > MAX_NESTING:
            raise InputError(f"loops nest deeper than the limit of {MAX_NESTING}", place)
        return tuple(self._step(step, f"{place}[{position}]", depth) for position, step in enumerate(steps))

    def written_by_python(self, typed: Collection[str]) -> set[str]:
        """The buffers that Python functions may write. One that does not say may write any that has a type."""
        return {name for step in self.python_steps for name in (typed if step.writes is None else step.writes)}

    def _step(self, step: model.Step, place: str, depth: int) -> Step:
        match step:
            case model.Launch():
                return self._launch(step, place)
            case model.For():
                return self._for(step, place, depth)
            case model.While():
                condition = self._expression_of_buffers(step.condition, f"{place}.while")
                return While(condition, step.limit, self.bind(step.steps, f"{place}.steps", depth + 1))
            case model.Let():
                return self._let(step, place)
            case model.Python():
                return self._python(step, place)
            case model.Swap():
                first, second = (self._buffer(name, f"{place}.swap") for name in step.swap)
                return self._noted(Swap(first, second, place))
            case model.Copy():
                source = self._buffer(step.source, f"{place}.copy")
                target = self._buffer(step.to, f"{place}.to")
                return self._noted(Copy(source, target, self._elements(step, place), place))
            case model.Fill():
                buffer = self._buffer(step.fill, f"{place}.fill")
                return self._noted(Fill(buffer, step.value, self._elements(step, place), place))
            case model.Write():
                buffer = self._buffer(step.write, f"{place}.write")
                return self._noted(Write(buffer, step.data, self._elements(step, place), place))

    def _elements(self, step: model.Copy | model.Fill | model.Write, place: str) -> Elements:
        written = {key: getattr(step, key, None) for key in ("first", "at", "count")}
        return Elements(
            *(None if value is None else self._expression(value, f"{place}.{key}") for key, value in written.items())
        )

    def _noted(self, step: _Host) -> _Host:
        self.host_steps.append(step)
        return step

    def _for(self, step: model.For, place: str, depth: int) -> For:
        check_name(step.variable, f"{place}.for")
        if step.variable in self._names:
            raise InputError(f"'{step.variable}' has a value already", f"{place}.for")
        bounds = self._expressions(step.range, f"{place}.range")
        self._names.add(step.variable)
        body = self.bind(step.steps, f"{place}.steps", depth + 1)
        self._names.discard(step.variable)
        return For(step.variable, bounds, body, place)

    def _let(self, step: model.Let, place: str) -> Let:
        values = []
        for name, written in step.let.items():
            check_name(name, f"{place}.let")
            if name in self._buffers:
                raise InputError(f"'{name}' is a buffer's name", f"{place}.let")
            if name in self._campaign.tables:
                raise InputError(f"'{name}' is a table's name", f"{place}.let")
            values.append((name, self._expression_of_buffers(written, f"{place}.let.{name}")))
            self._names.add(name)
        return Let(tuple(values))

    def _python(self, step: model.Python, place: str) -> Python:
        reads = tuple(name for name in step.takes if name in self._buffers)
        self._note_read(set(reads), place)
        writes = None if step.writes is None else tuple(self._buffer(name, f"{place}.writes") for name in step.writes)
        bound = Python(step.python, tuple(step.takes), reads, writes, self._variables, place)
        self.python_steps.append(bound)
        return bound

    @cached_property
    def _variables(self) -> frozenset[str]:
        """All names in the steps that are neither a constant's nor a buffer's."""
        mentioned = _names_in_steps(self._campaign.steps)
        return frozenset(mentioned.difference(self._campaign.constants, self._campaign.tables, self._buffers))

    @property
    def _known(self) -> set[str]:
        """The names that may have a value. After a Python function, only a pass can tell."""
        return self._names | self._variables if self.python_steps else self._names

    def _launch(self, step: model.Launch, place: str) -> Launch:
        kernel = self._kernels.names.get(step.kernel, step.kernel)
        signature = self._kernels.signatures.get(kernel)
        if signature is None:
            hint = suggest(step.kernel, self._kernels.others or self._kernels.signatures)
            raise InputError(f"unknown kernel '{step.kernel}'; {hint}", f"{place}.kernel")
        parameters = [parameter for parameter in signature if parameter.is_argument]
        if len(step.args) != len(parameters):
            names = ", ".join(parameter.name for parameter in parameters)
            cause = f"the kernel '{step.kernel}' takes {len(parameters)} arguments ({names}), not {len(step.args)}"
            if len(step.args) > len(parameters) and _may_have_decimal_comma(step.args):
                cause += "; a comma separates arguments, so write 0.5 and not 0,5"
            raise InputError(cause, f"{place}.args")
        check_sizes(step, place, has_grids=self._kernels.has_grids)
        arguments = tuple(
            self._argument(step.args[position], parameter, f"{place}.args[{position}]")
            for position, parameter in enumerate(parameters)
        )
        arguments += self._beside_arguments(step, signature[len(parameters) :], place)
        shared = self.shared.setdefault(kernel, set())
        for position, argument in enumerate(arguments):
            if isinstance(argument, str) and argument in arguments[:position]:
                shared.add((arguments.index(argument), position))
        if step.grid and step.block:
            grid, block = self._grid_and_block(step.grid, step.block, place)
            threads = tuple(map(product, grid, block))
            launch = Launch(kernel, arguments, threads, block, None, place, grid)
        else:
            local = None if step.local is None else self._expressions(step.local, f"{place}.local")
            global_ = self._expressions(step.global_ or (), f"{place}.global")
            offset = None if step.offset is None else self._expressions(step.offset, f"{place}.offset")
            launch = Launch(kernel, arguments, global_, local, offset, place)
        self.launches.append(launch)
        return launch

    def _grid_and_block(self, grid: list[Any], block: list[Any], place: str) -> tuple[_Sizes, _Sizes]:
        """As in a `dim3`, a size that is left out is 1."""
        axes = max(len(grid), len(block))
        grid, block = ([*sizes, 1, 1][:axes] for sizes in (grid, block))
        return self._expressions(grid, f"{place}.grid"), self._expressions(block, f"{place}.block")

    def _beside_arguments(self, step: model.Launch, variables: Sequence[Parameter], place: str) -> tuple[Argument, ...]:
        """Bind a kernel's `extern __shared__` array, and the symbols that it reaches."""
        array = next((variable for variable in variables if variable.kind == "local"), None)
        if array and step.shared is None:
            raise InputError(f"`shared` is missing: give the elements of the extern __shared__ '{array.name}'", place)
        if not array and step.shared not in (None, 0):
            raise InputError(f"the kernel '{step.kernel}' has no extern __shared__ array", f"{place}.shared")
        buffer_of = {buffer.symbol: name for name, buffer in self._buffers.items()}
        return tuple(
            Local(self._expression(step.shared, f"{place}.shared"))
            if variable is array
            else self._buffer_argument(buffer_of[variable.symbol], variable, place)
            for variable in variables
        )

    def _argument(self, written: Any, parameter: Parameter, place: str) -> Argument:
        if written == "":
            raise InputError(f"the parameter '{parameter.name}' has no argument yet", place)
        match parameter.kind:
            case "buffer" | "image":
                return self._buffer_argument(written, parameter, place)
            case "local":
                if not isinstance(written, dict) or list(written) != ["local"]:
                    raise _takes(parameter, "local memory, written as { local = ELEMENTS }", place)
                return Local(self._expression(written["local"], f"{place}.local"))
            case "sampler":
                if not isinstance(written, dict) or list(written) != ["sampler"]:
                    raise _takes(parameter, 'a sampler, written as { sampler = ["clamp_to_edge", "nearest"] }', place)
                return Sampler.parse(written["sampler"], f"{place}.sampler")
            case "value":
                return self._value_argument(written, parameter, place)

    def _buffer_argument(self, written: Any, parameter: Parameter, place: str) -> str:
        if not isinstance(written, str):
            raise _takes(parameter, "a buffer's name", place)
        is_image = self._buffers[self._buffer(written, place)].image is not None
        if is_image and parameter.kind != "image":
            raise _takes(parameter, "a buffer, not an image", place)
        if not is_image and parameter.kind == "image":
            raise _takes(parameter, 'a buffer with a format such as image = "r/float"', place)
        self.parameters[written].append(parameter)
        return written

    def _value_argument(self, written: Any, parameter: Parameter, place: str) -> list[Assignment]:
        if isinstance(written, str) and written in self._buffers and written not in self._names:
            raise _takes(parameter, f"a value of type {parameter.layout.name}, not the buffer '{written}'", place)
        if parameter.layout.is_struct and not isinstance(written, dict):
            raise _takes(parameter, f"a table with the fields of {parameter.layout.name}", place)
        assignments = assignments_of(written, parameter.layout, place, complete=True)
        for assignment in assignments:
            assignment.expression.check_names(self._known)
        return assignments

    def _buffer(self, name: str, place: str) -> str:
        if name not in self._buffers:
            raise InputError(f"unknown buffer '{name}'; {suggest(name, self._buffers)}", place)
        return name

    def _expression(self, written: Any, place: str) -> Expression:
        expression = Expression(written, place)
        expression.check_names(self._known)
        return expression

    def _expressions(self, written: Sequence[Any], place: str) -> tuple[Expression, ...]:
        return tuple(self._expression(value, f"{place}[{position}]") for position, value in enumerate(written))

    def _expression_of_buffers(self, written: Any, place: str) -> Expression:
        """An expression that may read buffers, as only those of `let` and `while` do."""
        expression = Expression(written, place)
        expression.check_names(self._known | self._buffers.keys())
        self._note_read(expression.names & self._buffers.keys(), place)
        return expression

    def _note_read(self, buffers: set[str], place: str) -> None:
        if both := sorted(buffers & self._names):
            raise InputError(f"'{both[0]}' is both a buffer and a constant; rename one", place)
        self.read |= buffers


def _names_in_steps(steps: Sequence[model.Step]) -> set[str]:
    names: set[str] = set()
    for step in steps:
        fields = dict(step)
        names |= _names_in_steps(fields.pop("steps", ())) | names_in(fields)
    return names


def _may_have_decimal_comma(arguments: Sequence[Any]) -> bool:
    return any(isinstance(first, int) and isinstance(second, int) for first, second in pairwise(arguments))


def _takes(parameter: Parameter, what: str, place: str) -> InputError:
    return InputError(f"the parameter '{parameter.name}' takes {what}", place)
