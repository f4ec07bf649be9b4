"""Woven programs, built many at a time and never twice."""

import math
import time
from collections import defaultdict
from collections.abc import Collection, Hashable, Iterable, Iterator
from contextlib import contextmanager, suppress
from typing import Any, NamedTuple

from halfweave.core.errors import InputError
from halfweave.transforms.bounds.program import Instrumented
from halfweave.transforms.builds.program_scope import restorable
from halfweave.transforms.builds.together import Part, part_of
from halfweave.transforms.weaving import Woven
from halfweave.transforms.woven_variant import WovenVariant

from .channel import Channel
from .programs import BuildFailed, Built, build, build_together
from .variables import ProgramVariables, shares_variables

_KEPT = 256
_SAME_FOR_ANY = 20_000  # a kernel takes about as long to build as this many more bytes of it would


class _Text(NamedTuple):
    source: bytes
    options: tuple[str, ...]
    is_variant: bool = False


class Builds:
    def __init__(self, context: Any) -> None:
        self._context = context
        self._shares_variables = shares_variables(context.devices[0])
        self._built: dict[_Text, Built] = {}
        self._variables: dict[_Text, ProgramVariables] = {}
        self.with_bounds_checks: dict[Hashable, Instrumented] = {}  # texts that serve every set of inputs
        # Of the last build of variants. Instrumented texts say nothing about those.
        self.last_seconds = 0.0  # for each of its texts
        self._seconds_a_byte = 0.0

    def prepare(self, variants: Iterable[WovenVariant], channel: Channel, seconds: float = math.inf) -> int:
        """Takes as many of the first as can be built in about `seconds`, one at least, and tells how many.

        Whatever cannot share a program, or fails to, is built alone when its kernels are asked for.
        """
        groups: dict[tuple[str, ...], dict[_Text, Woven]] = defaultdict(dict)
        new: set[_Text] = set()
        taken = 0
        for variant in variants:
            texts = {text: woven for woven in variant.programs if not self._find(text := _text(variant, woven))}
            new |= texts.keys()
            if taken and texts and _size(new) * self._seconds_a_byte > seconds:
                break
            taken += 1
            for text, woven in texts.items():
                if woven.program.file_names:
                    groups[text.options][text] = woven
        for options, group in groups.items():
            if len(group) > 1:
                channel.working("building several variants")
                with suppress(BuildFailed, InputError), self._timing(group):
                    shared = build_together(self._context, [self._part(*entry) for entry in group.items()], options)
                    for text, built in zip(group, shared, strict=True):
                        self._keep(text, built)
        return taken

    def kernels(self, variant: WovenVariant, names: set[str]) -> dict[str, Any]:
        kernels = {}
        for woven in variant.programs:
            text = _text(variant, woven)
            for name in names & woven.program.kernels.keys():
                kernels[name] = (self._find(text) or self._timed_alone(text, woven)).kernel(name)
        return kernels

    def variables(self, variant: WovenVariant, names: set[str], queue: Any) -> list[ProgramVariables]:
        """Of the programs that these kernels are in. Ask for them before any of those is launched."""
        variables = []
        for woven in variant.programs:
            if self._shares_variables and woven.program.program_scope and not names.isdisjoint(woven.program.kernels):
                text = _text(variant, woven)
                built = self._find(text) or self._timed_alone(text, woven)
                if text not in self._variables:
                    self._variables[text] = ProgramVariables(queue, built, woven.prefix)
                variables.append(self._variables[text])
        return variables

    def restoring_themselves(self, variant: WovenVariant) -> set[str]:
        """The kernels that have variables of their own, and so take a pass's number as their last argument."""
        programs = [] if self._shares_variables else [woven.program for woven in variant.programs]
        return {name for program in programs if program.program_scope for name in program.kernels}

    def alone(self, source: bytes) -> Built:
        """For a program that is no variant's own text."""
        text = _Text(source, ())
        return self._find(text) or self._keep(text, build(self._context, source))

    def _source(self, text: _Text, woven: Woven) -> bytes:
        return restorable(woven, shared=self._shares_variables) if woven.program.program_scope else text.source

    def _part(self, text: _Text, woven: Woven) -> Part:
        program = woven.program
        macros = program.macro_names | program.undefined
        return part_of(self._source(text, woven), woven.prefix, program.file_names, macros)

    def _timed_alone(self, text: _Text, woven: Woven) -> Built:
        with self._timing([text]):
            return self._keep(text, build(self._context, self._source(text, woven), text.options))

    @contextmanager
    def _timing(self, texts: Collection[_Text]) -> Iterator[None]:
        started = time.monotonic()
        yield
        seconds = time.monotonic() - started
        if all(text.is_variant for text in texts):
            self.last_seconds, self._seconds_a_byte = seconds / len(texts), seconds / _size(texts)

    def _find(self, text: _Text) -> Built | None:
        built = self._built.pop(text, None)
        return built and self._keep(text, built)

    def _keep(self, text: _Text, built: Built) -> Built:
        self._built[text] = built
        if len(self._built) > _KEPT:
            oldest = next(iter(self._built))
            del self._built[oldest]
            self._variables.pop(oldest, None)
        return built


def _size(texts: Iterable[_Text]) -> int:
    return sum(len(text.source) + _SAME_FOR_ANY for text in texts)


def _text(variant: WovenVariant, woven: Woven) -> _Text:
    return _Text(variant.standalone[woven.program.name], woven.build_words, is_variant=not variant.is_instrumented)
