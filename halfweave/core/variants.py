"""A variant: one choice of formats, arithmetic and parameters, in the flat form that is stored and hashed."""

import hashlib
import json
from collections.abc import Container, Mapping
from functools import lru_cache

from pydantic import Field

from .formats import FITTED_FORMATS, FLOAT
from .formats.fitted import Encoding
from .frozen import Frozen

Choice = str | int | float  # a parameter's value as it is stored. Its `ParameterType` reads it.
Setting = dict[str, int | float]  # the tuned constants that differ from the campaign's own values

_FEW_SITES = 200


class Variant(Frozen):
    __slots__ = ("_known_key",)  # unlike a cached property, a slot does not go along into a changed copy

    formats: dict[str, str]
    arithmetic: str = FLOAT
    # A tuned constant's name is an identifier, and the name of a transformation's parameter never is.
    parameters: dict[str, Choice] = Field(default_factory=dict)
    encodings: dict[str, Encoding] = Field(default_factory=dict)  # of the sites in fitted formats

    @property
    def setting(self) -> Setting:
        return {
            name: value for name, value in self.parameters.items() if name.isidentifier() and not isinstance(value, str)
        }

    @property
    def key(self) -> str:
        """The id. It depends on nothing but these four, so it is the same in every run and on every worker."""
        try:
            known: str = object.__getattribute__(self, "_known_key")
        except AttributeError:
            known = self._computed_key()
            object.__setattr__(self, "_known_key", known)
        return known

    def _computed_key(self) -> str:
        key_of = _key_of_few_sites if len(self.formats) <= _FEW_SITES else _key_of_many_sites
        encodings = tuple((site, encoding.scale, encoding.offset) for site, encoding in self.encodings.items())
        return key_of(tuple(self.formats.items()), self.arithmetic, tuple(self.parameters.items()), encodings)

    def with_formats(self, changes: Mapping[str, str]) -> "Variant":
        """A site that gets a fitted format has no encoding yet. `Space.fitted` gives it one."""
        kept = {
            site: encoding
            for site, encoding in self.encodings.items()
            if changes.get(site, self.formats[site]) == self.formats[site]
        }
        return self.model_copy(update={"formats": {**self.formats, **changes}, "encodings": kept})

    def with_parameters(self, more: Mapping[str, Choice]) -> "Variant":
        return self._with_only({**self.parameters, **more})

    def without_parameters(self, names: Container[str]) -> "Variant":
        return self._with_only({name: value for name, value in self.parameters.items() if name not in names})

    def _with_only(self, parameters: dict[str, Choice]) -> "Variant":
        return Variant(
            formats=self.formats, arithmetic=self.arithmetic, parameters=parameters, encodings=self.encodings
        )

    @property
    def unfitted(self) -> list[str]:
        """The sites that have a fitted format, and no encoding for it."""
        return [site for site, name in self.formats.items() if name in FITTED_FORMATS and site not in self.encodings]


def _key(
    formats: tuple[tuple[str, str], ...],
    arithmetic: str,
    parameters: tuple[tuple[str, object], ...],
    encodings: tuple[tuple[str, float, float], ...],
) -> str:
    text = json.dumps([dict(formats), arithmetic, dict(parameters), *sorted(encodings)], sort_keys=True)
    return hashlib.sha256(text.encode()).hexdigest()[:12]


# An entry holds all of a variant's choices, so fewer of the large ones are kept.
_key_of_few_sites = lru_cache(2**16)(_key)
_key_of_many_sites = lru_cache(2**10)(_key)
