"""One choice of formats, arithmetic and parameters."""

import hashlib
import json
from collections.abc import Mapping
from functools import lru_cache

from pydantic import Field

from halfweave.transforms.extras import Choice, Kind, kind_of

from .formats import FLOAT
from .frozen import Frozen

Setting = dict[str, int | float]  # the tuned constants that differ from the campaign's own values

_FEW_SITES = 200


class Variant(Frozen):
    formats: dict[str, str]
    arithmetic: str = FLOAT
    # A private sum's format, an extra, or a tuned constant's value if that is not the campaign's own.
    parameters: dict[str, str | int | float] = Field(default_factory=dict)

    @property
    def sums(self) -> dict[str, str]:
        return {name: value for name, value in self.parameters.items() if isinstance(value, str) and not kind_of(name)}

    def extras(self, *kinds: Kind) -> dict[str, Choice]:
        """Of these kinds, or of all."""
        every = ((name, value, kind_of(name)) for name, value in self.parameters.items())
        return {name: value for name, value, kind in every if kind and (not kinds or kind in kinds)}

    def without(self, *kinds: Kind) -> "Variant":
        """Without extras of these kinds."""
        kept = {name: value for name, value in self.parameters.items() if kind_of(name) not in kinds}
        return Variant(formats=self.formats, arithmetic=self.arithmetic, parameters=kept)

    def with_parameters(self, more: Mapping[str, str | int | float]) -> "Variant":
        return Variant(formats=self.formats, arithmetic=self.arithmetic, parameters={**self.parameters, **more})

    @property
    def setting(self) -> Setting:
        return {name: value for name, value in self.parameters.items() if not (isinstance(value, str) or kind_of(name))}

    @property
    def key(self) -> str:
        """Depends on nothing but the choices, so it is the same in every run and on every worker."""
        key_of = _key_of_few_sites if len(self.formats) <= _FEW_SITES else _key_of_many_sites
        return key_of(tuple(self.formats.items()), self.arithmetic, tuple(self.parameters.items()))

    def with_formats(self, changes: Mapping[str, str]) -> "Variant":
        return self.model_copy(update={"formats": {**self.formats, **changes}})


def _key(formats: tuple[tuple[str, str], ...], arithmetic: str, parameters: tuple[tuple[str, object], ...]) -> str:
    text = json.dumps([dict(formats), arithmetic, dict(parameters)], sort_keys=True)
    return hashlib.sha256(text.encode()).hexdigest()[:12]


# An entry holds all of a variant's choices.
_key_of_few_sites, _key_of_many_sites = lru_cache(2**16)(_key), lru_cache(2**10)(_key)
