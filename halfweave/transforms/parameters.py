"""The parameters of transformations: their names, their typed values, and how a user or an aspect gives them."""

import json
from collections.abc import Callable, Container, Mapping, Sequence
from enum import Enum, auto
from typing import TYPE_CHECKING, Any, Generic, Literal, NamedTuple, TypeVar, cast

from pydantic import BaseModel, ConfigDict

from halfweave.core.devices import Device
from halfweave.core.errors import InputError
from halfweave.core.variants import Choice, Variant

if TYPE_CHECKING:
    from halfweave.languages.language import Language

    from .kernels import ParsedKernels

Value = TypeVar("Value")


class TunableParameter(BaseModel):
    """One place where a transformation can be applied, such as `step.vector-width`. Results list these as `extras`."""

    model_config = ConfigDict(frozen=True, defer_build=True)

    name: str
    choices: tuple[Choice, ...] = ()  # that a search may try
    place: str = ""
    declined: str | None = None  # why the transformation is not safe here
    can_run_out: bool = False  # a loop has a bound, and a counter that is seen after it
    formula: str | None = None  # of a matrix product


class Offer(NamedTuple):
    """What an aspect's action says of one parameter."""

    choices: tuple[Choice, ...]
    formula: str | None = None


class Action(NamedTuple):
    """One `exec` in an aspect."""

    arguments: Sequence[Any]
    place: str
    names: Sequence[str]  # of the parameters that its join point holds, outermost first
    join_point: str  # its kind
    earlier: Mapping[str, Offer]  # what the aspect has offered so far
    kernels: "ParsedKernels"
    parameter: Callable[[str], TunableParameter]  # by name


class Tried(Enum):
    """When `auto` tries a parameter's choices."""

    MODELLED = auto()  # together with the formats, as its models of error and time suggest
    ALONE_FIRST = auto()  # each by itself on the original's formats, and what pays there on the leaders
    ON_LEADERS = auto()  # all at once on the fastest variants, and one by one only if that misses the budget
    ON_DISAGREEMENT = auto()  # only where it makes the original agree with its reference
    ALWAYS = auto()  # once an aspect asks, every variant but the original has it


class ParameterType(Generic[Value]):
    """A kind of parameter. It turns the flat form that a variant stores into a `Value`."""

    # A name is FUNCTION.MARK, with @LINE if it belongs to a statement, or the bare mark if it is the program's.
    mark: str
    scope: Literal["program", "kernel", "statement"] = "kernel"
    choices: tuple[Choice, ...] = ()  # if they are the same everywhere
    off = "off"  # the word for the kernel as it was written

    tried = Tried.ALONE_FIRST
    priority = 0  # a search tries the types with a higher one first
    changes_results = True  # or else the outputs stay the same, and there is no error to find out
    only_saves_arithmetic = False  # so it gains nothing in a kernel that waits for memory
    needs_aspect = False  # or else a campaign with no aspect is offered all of `choices`
    campaign_key: str | None = None  # under [search], which can turn it off
    changes_host = False  # so `interface = "keep"` rules it out
    changes_control_flow = False  # so a variant may reach other elements than the original, or take another time

    action: str | None = None  # in an aspect
    action_target = "kernel"  # for the warning when an action finds none

    def owns(self, name: str) -> bool:
        """Whether a parameter's name, or a pattern for such names, is of this type."""
        return self.mark in name

    def name_for(self, function: str) -> str:
        return f"{function}.{self.mark}"

    def parse(self, choice: Choice) -> Value:
        return cast(Value, choice)

    def chosen(self, variant: Variant) -> dict[str, Value]:
        """The variant's values, by the parameter's name."""
        return {name: self.parse(choice) for name, choice in variant.parameters.items() if self.owns(name)}

    def offers(self, parameter: TunableParameter, choice: Choice) -> bool:
        return choice in parameter.choices

    def choice_from_word(self, parameter: TunableParameter, word: str, place: str) -> Choice:
        """What `--set NAME=WORD` means."""
        by_word = {str(choice): choice for choice in self.choices}
        if word not in by_word:
            raise InputError(f"it is one of {self.off}, {', '.join(by_word)}", place)
        return by_word[word]

    def hint_if_none(self) -> str | None:
        """What to tell someone who sets such a parameter when the kernel has none."""
        return None

    def offer(self, action: Action) -> dict[str, Offer]:
        """By default, an action's arguments are some of the choices, and none means all."""
        given = [choice for argument in action.arguments for choice in as_list(argument)]
        if any(choice not in self.choices or isinstance(choice, float) for choice in given):
            raise InputError(f"`{self.action}` takes any of {', '.join(map(json.dumps, self.choices))}", action.place)
        choices = tuple(choice for choice in self.choices if choice in given or not given)
        return dict.fromkeys(action.names, Offer(choices))

    def describe(self, name: str, value: Value) -> tuple[str, str | None]:
        """What a choice does, and where. A report joins the places of choices that do the same."""
        return f"{name} = {value}", None

    def describe_choices(self, parameter: TunableParameter) -> str:
        verb = "is" if self.tried is Tried.ALWAYS else "may be"
        return f"{verb} {', '.join(map(str, parameter.choices))}"

    def why_declined(self, parameter: TunableParameter) -> str:
        return f"{parameter.name} cannot be applied: {parameter.declined} ({parameter.place})"

    # The methods from here on spare `auto` variants that cannot pay. By default, it tries every choice.

    def exists_in(self, choice: Choice, language: "Language") -> bool:
        return True

    def choices_for_device(self, choices: tuple[Choice, ...], device: Device) -> tuple[Choice, ...]:
        """What to try on this device, given a parameter's choices."""
        return choices

    def goes_with(self, other: "ParameterType[Any]") -> bool:
        """Whether a variant should have parameters of both types. It is enough that one of the two says no."""
        return True

    def first_choices(self, choices: Sequence[Choice]) -> Sequence[Choice]:
        """For `ALONE_FIRST`: those of a parameter's choices to begin with."""
        return choices

    def later_choices(self, choices: Sequence[Choice], losses: Mapping[Choice, float]) -> Sequence[Choice]:
        """For `ALONE_FIRST`: those to go on with. `losses` tells how far off each one is that has been measured."""
        return ()

    def applies_to(self, width: int | None) -> bool:
        """For `ON_LEADERS`: whether it changes a value of so many bytes. None if the parameter has no such value."""
        return True

    def choices_on_leaders(self, choices: Sequence[Choice], too_coarse: Container[Choice]) -> Sequence[Choice]:
        """For `ON_LEADERS`: those to try, in order. Those that are `too_coarse` were faster, and missed the budget."""
        return choices

    def additions(
        self, offered: Mapping[str, Sequence[Choice]], chosen: Mapping[str, Choice]
    ) -> list[tuple[str, Choice]]:
        """Names and choices to add, one at a time, to a winner that has `chosen`.

        They are timed in the same rounds as the winner, which shows gains that are too small for a first timing.
        """
        return []


def stored_choices(variant: Variant, *types: ParameterType[Any]) -> dict[str, Choice]:
    """The variant's parameters of these types, as it stores them."""
    return {name: choice for name, choice in variant.parameters.items() if any(type_.owns(name) for type_ in types)}


def without(variant: Variant, *types: ParameterType[Any]) -> Variant:
    return variant.without_parameters(stored_choices(variant, *types))


def function_of(name: str) -> str:
    """The function that a parameter is in."""
    return name.partition(".")[0]


def function_and_line(name: str) -> str:
    return f"{function_of(name)}, line {name.rpartition('@')[2]}"


def as_list(argument: Any) -> list[Any]:
    """An aspect may give a list, one value, or nothing."""
    if argument is None:
        return []
    return argument if isinstance(argument, list) else [argument]
