"""Constants that are tuned together with the formats, such as work-group sizes and -D values."""

import math
from collections.abc import Iterator, Mapping
from functools import cached_property
from itertools import product
from typing import Any

from halfweave.core.errors import InputError, suggest
from halfweave.core.variants import Setting

from .expressions import Expression
from .fields import Table
from .load import place_in
from .model import Campaign

MAX_SETTINGS = 10_000
WIDTHS = "bytes"  # in a restriction, bytes.u or bytes["k.x"] is the size of that site's format


class Tuning(Table):
    choices: dict[str, tuple[int | float, ...]] = {}
    constants: dict[str, int | float] = {}  # all, with the campaign's own values
    derived: dict[str, str] = {}  # the expressions of those that follow a tuned one
    restrictions: tuple[str, ...] = ()

    @property
    def own(self) -> Setting:
        return {name: self.constants[name] for name in self.choices}

    @cached_property
    def settings(self) -> list[Setting]:
        """Whatever the restrictions say, and the campaign's own first."""
        every = (dict(zip(self.choices, values, strict=True)) for values in product(*self.choices.values()))
        return sorted(map(self.setting, every), key=bool)

    @cached_property
    def sites(self) -> set[str]:
        """The names of those whose formats the restrictions ask for."""
        return {name for test in self._tests for name in test.fields}

    def setting(self, values: Mapping[str, int | float]) -> Setting:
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
    """`document` is the campaign as written."""
    search = campaign.search
    for name, values in search.parameters.items():
        place = place_in(file, ["search", "parameters", name])
        if name not in campaign.constants:
            hint = suggest(name, campaign.constants)
            raise InputError(f"give it the original's value under [constants] first; {hint}", place)
        if repeated := [value for value in values if values.count(value) > 1]:
            raise InputError(f"{repeated[0]} is listed twice", place)
    # As a site's declared type is always among its choices.
    choices = {name: tuple(sorted({*values, campaign.constants[name]})) for name, values in search.parameters.items()}
    if math.prod(map(len, choices.values())) > MAX_SETTINGS:
        raise InputError(
            f"there are over {MAX_SETTINGS:,} combinations, the limit", place_in(file, ["search", "parameters"])
        )
    for at, text in enumerate(search.restrictions):
        Expression(text, place_in(file, ["search", "restrictions", at])).check_names({*campaign.constants, WIDTHS})

    derived: dict[str, str] = {}
    for name, written in document.get("constants", {}).items():
        if name not in search.parameters and not names_in(written).isdisjoint([*search.parameters, *derived]):
            derived[name] = written
    tuning = Tuning(choices=choices, constants=campaign.constants, derived=derived, restrictions=search.restrictions)
    for name, reason in moving_buffers(tuning, document):
        buffer = campaign.buffers[name]
        if buffer.output or buffer.image or (buffer.init, buffer.values, buffer.file) != (None, None, None):
            cause = f"it depends on the tuned constant '{reason}', so variants would solve different problems"
            raise InputError(
                f"{cause}; only a scratch buffer, with no data and no `output`, may", place_in(file, ["buffers", name])
            )
    return tuning


def moving_buffers(tuning: Tuning, document: Mapping[str, Any]) -> Iterator[tuple[str, str]]:
    """Those that change with the tuned constants, each with one that it uses."""
    moving = {*tuning.choices, *tuning.derived}
    for name, buffer in document["buffers"].items() if moving else ():
        if used := names_in([buffer.get(key) for key in ("shape", "init", "values")]) & moving:
            yield name, min(used)


def names_in(written: Any) -> set[str]:
    """Of all the expressions in a value, a list or a table."""
    if isinstance(written, dict):
        written = list(written.values())
    if isinstance(written, list):
        return {name for part in written for name in names_in(part)}
    try:
        return Expression(written).names if isinstance(written, str) else set()
    except InputError:  # whatever evaluates it says so, with the place
        return set()
