"""Woven programs, built many at a time and never twice."""

from collections import defaultdict
from collections.abc import Iterable
from contextlib import suppress
from typing import Any, NamedTuple

from ..subject import WovenVariant
from ..weave.together import Part, part_of
from ..weave.variant import Woven
from .channel import Channel
from .programs import BuildFailed, Built, build, build_together

_KEPT = 256


class _Text(NamedTuple):
    source: bytes
    options: tuple[str, ...]


class Builds:
    def __init__(self, context: Any) -> None:
        self._context = context
        self._built: dict[_Text, Built] = {}

    def prepare(self, variants: Iterable[WovenVariant], channel: Channel) -> None:
        """Whatever cannot share a program, or fails to, is built alone when its kernels are asked for."""
        groups: dict[tuple[str, ...], dict[_Text, Part]] = defaultdict(dict)
        for variant in variants:
            for woven in variant.programs:
                program, text = woven.program, _text(variant, woven)
                if program.file_names and not self._find(text):
                    macros = program.macro_names | program.undefined
                    groups[text.options][text] = part_of(text.source, woven.prefix, program.file_names, macros)
        for options, parts in groups.items():
            if len(parts) > 1:
                channel.working("building several variants")
                with suppress(BuildFailed):
                    shared = build_together(self._context, list(parts.values()), options)
                    for text, built in zip(parts, shared, strict=True):
                        self._keep(text, built)

    def kernels(self, variant: WovenVariant, names: set[str]) -> dict[str, Any]:
        kernels = {}
        for woven in variant.programs:
            text = _text(variant, woven)
            for name in names & woven.program.kernels.keys():
                kernels[name] = (self._find(text) or self._keep(text, build(self._context, *text))).kernel(name)
        return kernels

    def _find(self, text: _Text) -> Built | None:
        built = self._built.pop(text, None)
        return built and self._keep(text, built)

    def _keep(self, text: _Text, built: Built) -> Built:
        self._built[text] = built
        if len(self._built) > _KEPT:
            del self._built[next(iter(self._built))]
        return built


def _text(variant: WovenVariant, woven: Woven) -> _Text:
    return _Text(variant.standalone[woven.program.name], tuple(woven.program.options.build_words))
