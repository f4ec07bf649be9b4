"""Sites, the variants that give them formats, and the space of all variants."""

import hashlib
import json
import math
from collections.abc import Iterable, Mapping
from fnmatch import fnmatchcase
from functools import cached_property, lru_cache

from pydantic import BaseModel, ConfigDict

from .errors import InputError, suggest
from .formats import DOUBLE, FLOAT, format_named, width


class Frozen(BaseModel):
    model_config = ConfigDict(frozen=True, allow_inf_nan=False, defer_build=True)


class Site(Frozen):
    name: str
    declared: str
    choices: tuple[str, ...]
    pinned: str | None = None
    members: tuple[str, ...] = ()
    buffers: tuple[str, ...] = ()
    place: str = ""
    literals: bool = False

    @property
    def names(self) -> tuple[str, ...]:
        return (self.name, *self.buffers, *self.members)

    def nearest_to(self, format_: str) -> str:
        """Literals are double or float; anything narrower is up to the operation that they are in."""
        return FLOAT if self.literals and width(format_) < width(FLOAT) else format_


class PrivateSum(Frozen):
    """A sum into global memory that a variant may keep in a variable. Its format is one of the `parameters`."""

    name: str
    site: str
    choices: tuple[str, ...]
    place: str


class Variant(Frozen):
    formats: dict[str, str]
    arithmetic: str = FLOAT
    parameters: dict[str, str] = {}

    @property
    def key(self) -> str:
        """Depends on nothing but the choices, so it is the same in every run and on every worker."""
        return _key(tuple(self.formats.items()), self.arithmetic, tuple(self.parameters.items()))

    def with_formats(self, changes: Mapping[str, str]) -> "Variant":
        return self.model_copy(update={"formats": {**self.formats, **changes}})


@lru_cache(maxsize=2**16)
def _key(formats: tuple[tuple[str, str], ...], arithmetic: str, parameters: tuple[tuple[str, str], ...]) -> str:
    text = json.dumps([dict(formats), arithmetic, dict(parameters)], sort_keys=True)
    return hashlib.sha256(text.encode()).hexdigest()[:12]


class Space(Frozen):
    sites: tuple[Site, ...]
    ties: tuple[tuple[str, ...], ...] = ()  # sites that change together, and so have the same choices
    arithmetics: tuple[str, ...] = ()  # what an aspect asks for, if it does
    sums: tuple[PrivateSum, ...] = ()

    @cached_property
    def dimensions(self) -> dict[tuple[str, ...], tuple[str, ...]]:
        """Each set of sites that gets one format, with its choices."""
        tie_of = {name: tie for tie in self.ties for name in tie}
        return {tie_of.get(site.name, (site.name,)): site.choices for site in self.sites}

    @property
    def size(self) -> int:
        return math.prod(map(len, self.dimensions.values()))

    def at(self, formats: Iterable[str], arithmetic: str = FLOAT) -> Variant:
        """The variant with these formats for the dimensions."""
        chosen = {name: format_ for names, format_ in zip(self.dimensions, formats, strict=True) for name in names}
        return Variant(formats=self.original.formats | chosen, arithmetic=arithmetic)

    @cached_property
    def original(self) -> Variant:
        return Variant(formats={site.name: site.declared for site in self.sites})

    @property
    def all_double(self) -> Variant:
        return self.original.with_formats({site.name: DOUBLE for site in self.sites if not site.pinned})

    def variant(self, settings: Iterable[str], arithmetic: str = FLOAT) -> Variant:
        """The original, changed by settings of the form SITE=FORMAT, where SITE may be a glob."""
        formats: dict[str, str] = {}
        parameters: dict[str, str] = {}
        for setting in settings:
            place = f"--set {setting}"
            pattern, equals, format_name = setting.rpartition("=")
            if not equals:
                raise InputError("write SITE=FORMAT, as in '*=half'", place)
            format_ = format_named(format_name, place)
            pattern = pattern.strip()
            # A private sum changes more than a format, so no glob gives one.
            if any(sum_.name == pattern for sum_ in self.sums):
                parameters[pattern] = format_
            else:
                formats |= {site.name: site.nearest_to(format_) for site in self._free(pattern, place)}
        return Variant(formats=self.original.formats | formats, arithmetic=arithmetic, parameters=parameters)

    def _free(self, pattern: str, place: str) -> list[Site]:
        matches = [site for site in self.sites if any(fnmatchcase(name, pattern) for name in site.names)]
        if not matches:
            names = [name for site in self.sites for name in site.names]
            names += [sum_.name for sum_ in self.sums]
            qualified = [name for name in names if name.partition("@")[0].endswith(f".{pattern}")]
            hint = f"did you mean '{qualified[0]}'?" if qualified else suggest(pattern, names)
            raise InputError(f"unknown site '{pattern}'; {hint}", place)
        if matches[0].pinned and pattern in matches[0].names:
            raise InputError(f"the site '{pattern}' is pinned: {matches[0].pinned}", place)
        return [site for site in matches if not site.pinned]
