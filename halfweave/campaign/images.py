"""A campaign's words for the formats of images, and for the samplers that read them."""

from collections.abc import Collection
from dataclasses import dataclass
from typing import Any

import numpy as np

from halfweave.core.arrays import Array
from halfweave.core.errors import InputError, suggest
from halfweave.core.formats import dtype_of
from halfweave.core.layouts import Layout

_CHANNELS = {
    "r": 1,
    "a": 1,
    "intensity": 1,
    "luminance": 1,
    "rg": 2,
    "ra": 2,
    "rgba": 4,
    "bgra": 4,
    "argb": 4,
}
_TYPES = {
    "unorm_int8": "uchar",
    "unorm_int16": "ushort",
    "snorm_int8": "char",
    "snorm_int16": "short",
    "unsigned_int8": "uchar",
    "unsigned_int16": "ushort",
    "unsigned_int32": "uint",
    "signed_int8": "char",
    "signed_int16": "short",
    "signed_int32": "int",
    "half_float": "half",
    "float": "float",
}
_ADDRESSING = ("none", "clamp", "clamp_to_edge", "repeat", "mirrored_repeat")
_FILTERS = ("nearest", "linear")


@dataclass(frozen=True)
class ImageFormat:
    """An image's channels and their type, as in "rgba/float"."""

    order: str
    type: str

    @classmethod
    def parse(cls, text: str, place: str) -> "ImageFormat":
        order, _, type_ = text.lower().partition("/")
        _check_word(order, _CHANNELS, "channel order", place)
        _check_word(type_, _TYPES, "channel type", place)
        return cls(order, type_)

    @property
    def layout(self) -> Layout:
        return Layout.of(_TYPES[self.type], _CHANNELS[self.order], padded=False)

    def stored(self, values: Any, place: str | None) -> Array:
        """Floats for a normalised type are what the kernel is to read; integers are what the image holds."""
        array = np.asarray(values)
        if "norm" not in self.type or array.dtype.kind != "f":
            return array
        least = -1 if self.type.startswith("snorm") else 0
        if not ((array >= least) & (array <= 1)).all():
            raise InputError(f"a {self.type} image takes floats from {least} to 1, or its stored integers", place)
        return np.asarray(np.rint(array.astype(np.float64) * np.iinfo(dtype_of(_TYPES[self.type])).max))


@dataclass(frozen=True)
class Sampler:
    """How a kernel reads an image between and beyond its pixels."""

    addressing: str
    filter: str
    normalized: bool

    @classmethod
    def parse(cls, words: Any, place: str) -> "Sampler":
        words = [str(word).lower() for word in (words if isinstance(words, list) else [words])]
        for word in words:
            _check_word(word, [*_ADDRESSING, *_FILTERS, "normalized"], "sampler mode", place)
        addressing = [word for word in words if word in _ADDRESSING]
        filters = [word for word in words if word in _FILTERS]
        if len(addressing) > 1 or len(filters) > 1:
            raise InputError("a sampler has one addressing mode and one filter", place)
        sampler = cls(
            addressing=addressing[0] if addressing else "clamp",
            filter=filters[0] if filters else "nearest",
            normalized="normalized" in words,
        )
        if sampler.addressing.endswith("repeat") and not sampler.normalized:
            raise InputError(f"'{sampler.addressing}' needs 'normalized' coordinates", place)
        return sampler


def _check_word(word: str, known: Collection[str], kind: str, place: str) -> None:
    if word not in known:
        raise InputError(f"unknown {kind} '{word}'; {suggest(word, known)}", place)
