"""The kernels that a campaign launches, which have to be known before a source in C++ can be read."""

import re
from collections.abc import Iterator, Mapping, Sequence

from halfweave.core.errors import InputError
from halfweave.core.layouts import KernelName

from . import model
from .load import place_in

# It becomes part of a text that is compiled, so it can hold nothing but a name.
_NAME = re.compile(r"\s*(?P<name>[A-Za-z_]\w*(::[A-Za-z_]\w*)*)\s*(?P<arguments><[\w\s:,+\-*/<>()&]*>)?\s*", re.ASCII)


def launches_in(body: Sequence[model.Step], place: str) -> Iterator[tuple[model.Launch, str]]:
    """Each launch, with its place."""
    for position, step in enumerate(body):
        if isinstance(step, model.Launch):
            yield step, f"{place}[{position}]"
        elif isinstance(step, model.For | model.While):
            yield from launches_in(step.steps, f"{place}[{position}].steps")


def kernel_names(campaign: model.Campaign, file: str) -> tuple[KernelName, ...]:
    names: dict[str, KernelName] = {}
    for launch, place in launches_in(campaign.steps, place_in(file, ["steps"])):
        names.setdefault(launch.kernel, kernel_name(launch.kernel, campaign.constants, f"{place}.kernel"))
    return tuple(names.values())


def kernel_name(written: str, constants: Mapping[str, int | float], place: str) -> KernelName:
    """A template's arguments may name the campaign's constants, so a block's size can be tuned."""
    parts = _NAME.fullmatch(written)
    if parts is None:
        raise InputError("write a kernel's name, as in step, physics::step or reduce<float, 256>", place)

    def value(word: re.Match[str]) -> str:
        number = constants.get(word[0])
        return str(int(number)) if number is not None and float(number).is_integer() else word[0]

    arguments = re.sub(r"(?<![\w:])[A-Za-z_]\w*", value, " ".join((parts["arguments"] or "").split()))
    return KernelName(written, parts["name"] + arguments, place)
