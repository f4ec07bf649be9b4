"""A variant: one choice of formats, arithmetic and parameters, in the flat form that is stored and hashed."""

import hashlib
import json
from collections.abc import Container, Mapping
from functools import lru_cache

from pydantic import Field

from .formats import FLOAT
from .frozen import Frozen

Choice = str | int | float  # a parameter's value as it is stored. Its `ParameterType` reads it.
Setting = dict[str, int | float]  # the tuned constants that differ from the campaign's own values

_FEW_SITES = 200


class Variant(Frozen):
    formats: dict[str, str]
    arithmetic: str = FLOAT
    # A tuned constant's name is an identifier, and the name of a transformation's parameter never is.
    parameters: dict[str, Choice] = Field(default_factory=dict)

    @property
    def setting(self) -> Setting:
        return {
            name: value for name, value in self.parameters.items() if name.isidentifier() and not isinstance(value, str)
        }

    @property
    def key(self) -> str:
        """The id. It depends on nothing but the choices, so it is the same in every run and on every worker."""
        key_of = _key_of_few_sites if len(self.formats) <= _FEW_SITES else _key_of_many_sites
        return key_of(tuple(self.formats.items()), self.arithmetic, tuple(self.parameters.items()))

    def with_formats(self, changes: Mapping[str, str]) -> "Variant":
        return self.model_copy(update={"formats": {**self.formats, **changes}})

    def with_parameters(self, more: Mapping[str, Choice]) -> "Variant":
        return Variant(formats=self.formats, arithmetic=self.arithmetic, parameters={**self.parameters, **more})

    def without_parameters(self, names: Container[str]) -> "Variant":
        kept = {name: value for name, value in self.parameters.items() if name not in names}
        return Variant(formats=self.formats, arithmetic=self.arithmetic, parameters=kept)


def _key(formats: tuple[tuple[str, str], ...], arithmetic: str, parameters: tuple[tuple[str, object], ...]) -> str:
    text = json.dumps([dict(formats), arithmetic, dict(parameters)], sort_keys=True)
    return hashlib.sha256(text.encode()).hexdigest()[:12]


# An entry holds all of a variant's choices, so fewer of the large ones are kept.
_key_of_few_sites = lru_cache(2**16)(_key)
_key_of_many_sites = lru_cache(2**10)(_key)
