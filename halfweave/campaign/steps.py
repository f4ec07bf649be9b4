"""A campaign's steps, checked against the kernels that they launch."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from halfweave.core.errors import InputError, suggest
from halfweave.core.layouts import Parameter

from . import model
from .elements import Part, spread
from .expressions import Expression
from .images import Sampler
from .load import check_name

MAX_NESTING = 16


@dataclass(frozen=True)
class Local:
    elements: Expression


@dataclass(frozen=True)
class Launch:
    kernel: str
    arguments: tuple[str | Local | Sampler | list[Part], ...]  # a string names a buffer
    global_: tuple[Expression, ...]
    local: tuple[Expression, ...] | None
    place: str


@dataclass(frozen=True)
class For:
    variable: str
    range: tuple[Expression, ...]
    steps: tuple["Step", ...]
    place: str


@dataclass(frozen=True)
class While:
    condition: Expression
    limit: int
    steps: tuple["Step", ...]


@dataclass(frozen=True)
class Swap:
    first: str
    second: str
    place: str


@dataclass(frozen=True)
class Copy:
    source: str
    target: str
    place: str


@dataclass(frozen=True)
class Fill:
    buffer: str
    value: Any  # as written: only the buffer's type tells what a table in it means
    place: str


@dataclass(frozen=True)
class Let:
    values: tuple[tuple[str, Expression], ...]


Step = Launch | For | While | Swap | Copy | Fill | Let


class Binder:
    """Binds steps, and collects what they say about the buffers."""

    def __init__(self, campaign: model.Campaign, kernels: Mapping[str, Sequence[Parameter]]) -> None:
        self.parameters: dict[str, list[Parameter]] = {name: [] for name in campaign.buffers}
        self.launches: list[Launch] = []
        self.host_steps: list[Swap | Copy | Fill] = []
        self.shared: dict[str, set[tuple[int, int]]] = {}  # by kernel: the positions that are given one buffer
        self.read: set[str] = set()  # the buffers that expressions read
        self._campaign = campaign
        self._signatures = kernels
        self._names = set(campaign.constants)

    def bind(self, steps: Sequence[model.Step], place: str, depth: int = 0) -> tuple[Step, ...]:
        if depth > MAX_NESTING:
            raise InputError(f"loops nest deeper than the limit of {MAX_NESTING}", place)
        return tuple(self._step(step, f"{place}[{at}]", depth) for at, step in enumerate(steps))

    def _step(self, step: model.Step, place: str, depth: int) -> Step:
        match step:
            case model.Launch():
                return self._launch(step, place)
            case model.For():
                check_name(step.variable, f"{place}.for")
                if step.variable in self._names:
                    raise InputError(f"'{step.variable}' has a value already", f"{place}.for")
                bounds = self._expressions(step.range, f"{place}.range")
                self._names.add(step.variable)
                body = self.bind(step.steps, f"{place}.steps", depth + 1)
                self._names.discard(step.variable)
                return For(step.variable, bounds, body, place)
            case model.While():
                condition = self._reading(step.condition, f"{place}.while")
                return While(condition, step.limit, self.bind(step.steps, f"{place}.steps", depth + 1))
            case model.Let():
                values = []
                for name, written in step.let.items():
                    check_name(name, f"{place}.let")
                    if name in self.parameters:
                        raise InputError(f"'{name}' is a buffer's name", f"{place}.let")
                    values.append((name, self._reading(written, f"{place}.let.{name}")))
                    self._names.add(name)
                return Let(tuple(values))
            case model.Swap():
                first, second = (self._buffer(name, f"{place}.swap") for name in step.swap)
                self.host_steps.append(Swap(first, second, place))
            case model.Copy():
                source, target = (
                    self._buffer(step.source, f"{place}.copy"),
                    self._buffer(step.to, f"{place}.to"),
                )
                self.host_steps.append(Copy(source, target, place))
            case model.Fill():
                self.host_steps.append(Fill(self._buffer(step.fill, f"{place}.fill"), step.value, place))
        return self.host_steps[-1]

    def _launch(self, step: model.Launch, place: str) -> Launch:
        parameters = self._signatures.get(step.kernel)
        if parameters is None:
            hint = suggest(step.kernel, self._signatures)
            raise InputError(f"unknown kernel '{step.kernel}'; {hint}", f"{place}.kernel")
        if len(step.args) != len(parameters):
            names = ", ".join(parameter.name for parameter in parameters)
            cause = f"the kernel '{step.kernel}' takes {len(parameters)} arguments ({names}), not {len(step.args)}"
            raise InputError(cause, f"{place}.args")
        if step.local is not None and len(step.local) != len(step.global_):
            raise InputError("`local` and `global` need the same number of dimensions", f"{place}.local")
        arguments = tuple(
            self._argument(written, parameter, f"{place}.args[{at}]")
            for at, (written, parameter) in enumerate(zip(step.args, parameters, strict=True))
        )
        self.shared.setdefault(step.kernel, set()).update(
            (arguments.index(one), at)
            for at, one in enumerate(arguments)
            if isinstance(one, str) and one in arguments[:at]
        )
        local = None if step.local is None else self._expressions(step.local, f"{place}.local")
        self.launches.append(
            Launch(step.kernel, arguments, self._expressions(step.global_, f"{place}.global"), local, place)
        )
        return self.launches[-1]

    def _argument(self, written: Any, parameter: Parameter, place: str) -> str | Local | Sampler | list[Part]:
        def needs(what: str) -> InputError:
            return InputError(f"the parameter '{parameter.name}' takes {what}", place)

        if parameter.kind in ("buffer", "image"):
            if not isinstance(written, str):
                raise needs("a buffer's name")
            is_image = self._campaign.buffers[self._buffer(written, place)].image is not None
            if is_image != (parameter.kind == "image"):
                raise needs(
                    "a buffer, not an image" if is_image else 'a buffer with a format such as image = "r/float"'
                )
            self.parameters[written].append(parameter)
            return written
        if parameter.kind == "local":
            if not isinstance(written, dict) or list(written) != ["local"]:
                raise needs("__local memory, written as { local = ELEMENTS }")
            return Local(self._expression(written["local"], f"{place}.local"))
        if parameter.kind == "sampler":
            if not isinstance(written, dict) or list(written) != ["sampler"]:
                raise needs('a sampler, written as { sampler = ["clamp_to_edge", "nearest"] }')
            return Sampler.parse(written["sampler"], f"{place}.sampler")
        if isinstance(written, str) and written in self.parameters and written not in self._names:
            raise needs(f"a value of type {parameter.layout.name}, not the buffer '{written}'")
        if parameter.layout.is_struct and not isinstance(written, dict):
            raise needs(f"a table with the fields of {parameter.layout.name}")
        parts = spread(written, parameter.layout, place, complete=True)
        for part in parts:
            part.expression.check_names(self._names)
        return parts

    def _buffer(self, name: str, place: str) -> str:
        if name not in self.parameters:
            raise InputError(f"unknown buffer '{name}'; {suggest(name, self.parameters)}", place)
        return name

    def _expression(self, written: Any, place: str) -> Expression:
        expression = Expression(written, place)
        expression.check_names(self._names)
        return expression

    def _expressions(self, written: Sequence[Any], place: str) -> tuple[Expression, ...]:
        return tuple(self._expression(value, f"{place}[{at}]") for at, value in enumerate(written))

    def _reading(self, written: Any, place: str) -> Expression:
        expression = Expression(written, place)
        expression.check_names(self._names | self.parameters.keys())
        buffers = expression.names & self.parameters.keys()
        if both := sorted(buffers & self._names):
            raise InputError(f"'{both[0]}' is both a buffer and a constant; rename one", place)
        self.read |= buffers
        return expression
