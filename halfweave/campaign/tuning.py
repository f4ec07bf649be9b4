"""Constants that are tuned together with the formats, such as work-group sizes and -D values."""

import math
from collections.abc import Iterator, Mapping
from functools import cached_property
from itertools import product
from typing import Any

from halfweave.core.errors import InputError, suggest
from halfweave.core.variants import Setting

from .expressions import Expression, names_in
from .fields import Table
from .load import place_in
from .model import Campaign

MAX_SETTINGS = 10_000
WIDTHS = "bytes"  # in a restriction, bytes.u or bytes["k.x"] is the size of that site's format


class Tuning(Table):
    """The tuned constants with their values, and the restrictions on how they combine."""

    choices: dict[str, tuple[int | float, ...]] = {}
    constants: dict[str, int | float] = {}  # all, with the campaign's own values
    derived: dict[str, str] = {}  # the expressions of those that follow a tuned one
    restrictions: tuple[str, ...] = ()

    @property
    def own(self) -> Setting:
        """The tuned constants with the campaign's own values."""
        return {name: self.constants[name] for name in self.choices}

    @cached_property
    def settings(self) -> list[Setting]:
        """Every combination, whatever the restrictions say. The campaign's own is empty, and comes first."""
        combinations = (dict(zip(self.choices, values, strict=True)) for values in product(*self.choices.values()))
        return sorted(map(self.setting, combinations), key=bool)

    @cached_property
    def sites(self) -> set[str]:
        """The names of the sites whose formats the restrictions ask for."""
        return {name for test in self._tests for name in test.fields}

    def setting(self, values: Mapping[str, int | float]) -> Setting:
        """The values that differ from the campaign's own."""
        return {name: value for name, value in values.items() if value != self.constants[name]}

    def broken(self, setting: Setting, widths: Mapping[str, int]) -> str | None:
        """The first restriction that does not hold."""
        scope = {**self._scope(setting), WIDTHS: widths}
        return next((test.text for test in self._tests if not test.number(scope)), None)

    @cached_property
    def _tests(self) -> list[Expression]:
        return [Expression(text) for text in self.restrictions]

    @cached_property
    def _formulas(self) -> dict[str, Expression]:
        return {name: Expression(text) for name, text in self.derived.items()}

    def _scope(self, setting: Setting) -> Setting:
        scope = self.constants | setting
        for name, formula in self._formulas.items():
            scope[name] = formula.number(scope)
        return scope


def tuning_of(campaign: Campaign, document: Mapping[str, Any], file: str) -> Tuning:
    """Check and gather what the campaign says about tuned constants. `document` is the campaign as written."""
    search = campaign.search
    choices = _choices(campaign, file)
    for position, text in enumerate(search.restrictions):
        place = place_in(file, ["search", "restrictions", position])
        Expression(text, place).check_names({*campaign.constants, WIDTHS})
    derived: dict[str, str] = {}
    for name, written in document.get("constants", {}).items():
        if name not in choices and not names_in(written).isdisjoint([*choices, *derived]):
            derived[name] = written
    tuning = Tuning(choices=choices, constants=campaign.constants, derived=derived, restrictions=search.restrictions)

    for name, constant in moving_buffers(tuning, document):
        buffer = campaign.buffers[name]
        if buffer.output or buffer.image or buffer.origins:
            cause = f"it depends on the tuned constant '{constant}', so variants would solve different problems"
            advice = "only a scratch buffer, with no data and no `output`, may"
            raise InputError(f"{cause}; {advice}", place_in(file, ["buffers", name]))
    return tuning


def _choices(campaign: Campaign, file: str) -> dict[str, tuple[int | float, ...]]:
    choices = {}
    for name, values in campaign.search.parameters.items():
        place = place_in(file, ["search", "parameters", name])
        if name not in campaign.constants:
            hint = suggest(name, campaign.constants)
            raise InputError(f"give it the original's value under [constants] first; {hint}", place)
        if repeated := [value for value in values if values.count(value) > 1]:
            raise InputError(f"{repeated[0]} is listed twice", place)
        # The original's value is always a choice, as a site's declared type is.
        choices[name] = tuple(sorted({*values, campaign.constants[name]}))
    if math.prod(map(len, choices.values())) > MAX_SETTINGS:
        cause = f"there are over {MAX_SETTINGS:,} combinations, the limit"
        raise InputError(cause, place_in(file, ["search", "parameters"]))
    return choices


def moving_buffers(tuning: Tuning, document: Mapping[str, Any]) -> Iterator[tuple[str, str]]:
    """The buffers that change with the tuned constants, each with a constant that it uses."""
    moving = {*tuning.choices, *tuning.derived}
    if not moving:
        return
    for name, buffer in document["buffers"].items():
        if used := names_in([buffer.get(key) for key in ("shape", "init", "values")]) & moving:
            yield name, min(used)
