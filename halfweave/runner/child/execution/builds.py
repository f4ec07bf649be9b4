"""Build woven programs, many at a time, and keep the recent ones."""

import math
import time
from collections import defaultdict
from collections.abc import Collection, Hashable, Iterable, Iterator, Mapping
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from typing import NamedTuple

from cachetools import LRUCache

from halfweave.backends.context import Context, Kernel, Program, Variables
from halfweave.backends.errors import BuildFailed
from halfweave.core.errors import InputError
from halfweave.runner.child.channel import Channel
from halfweave.transforms.bounds.program import Instrumented
from halfweave.transforms.builds.program_scope import restorable
from halfweave.transforms.builds.together import Part, part_of
from halfweave.transforms.woven import Woven
from halfweave.transforms.woven_variant import WovenVariant

from .variables import ProgramVariables

_KEPT_BUILDS, _KEPT_WITH_BOUNDS_CHECKS = 256, 64
_OVERHEAD_BYTES = 20_000  # any text takes about as long to build as this many more bytes of it would


class _Text(NamedTuple):
    source: bytes
    options: tuple[str, ...]
    is_variant: bool = False
    symbols: tuple[str, ...] = ()


@dataclass
class _Build:
    program: Program
    variables: Variables | None = None


class Builds:
    def __init__(self, context: Context) -> None:
        self._context = context
        self._builds: LRUCache[_Text, _Build] = LRUCache(_KEPT_BUILDS)
        # The bounds checks of all sets of inputs share these texts.
        self.with_bounds_checks: LRUCache[Hashable, Instrumented] = LRUCache(_KEPT_WITH_BOUNDS_CHECKS)
        # These two are from the last build of variants. Instrumented texts say nothing about those.
        self.last_seconds = 0.0  # for each of its texts
        self._seconds_per_byte = 0.0

    def prepare(self, variants: Iterable[WovenVariant], channel: Channel, seconds: float = math.inf) -> int:
        """Take as many of the first as can be built in about `seconds`, one at least, and tell how many.

        Whatever cannot share a program, or fails to, is built alone when its kernels are asked for.
        """
        groups: dict[tuple[str, ...], dict[_Text, Woven]] = defaultdict(dict)  # by their options
        all_new: set[_Text] = set()
        taken = 0
        for variant in variants:
            texts = {_text_of(variant, woven): woven for woven in variant.programs}
            # `get` also marks a build as recently used, so that the new ones do not push it out.
            new = {text: woven for text, woven in texts.items() if self._builds.get(text) is None}
            all_new |= new.keys()
            if taken and new and _effective_bytes(all_new) * self._seconds_per_byte > seconds:
                break
            taken += 1
            for text, woven in new.items():
                if woven.program.file_scope_names or woven.program.frontend.is_cxx:
                    groups[text.options][text] = woven
        for options, group in groups.items():
            if len(group) > 1:
                channel.building("building several variants")
                with suppress(BuildFailed, InputError):
                    self._build_together(group, options)
        return taken

    def kernels(self, variant: WovenVariant, names: set[str]) -> dict[str, Kernel]:
        return {
            name: self._build_of(variant, woven).program.kernel(woven.program.entry_points.get(name, name))
            for woven in variant.programs
            for name in names & woven.program.kernels.keys()
        }

    def variables(self, variant: WovenVariant, names: set[str]) -> list[Variables]:
        """The variables of the programs that these kernels are in. Ask for them before any of those is launched."""
        if not self._context.shares_variables:
            return []
        variables = []
        for woven in variant.programs:
            if woven.program.program_scope and not names.isdisjoint(woven.program.kernels):
                build = self._build_of(variant, woven)
                if build.variables is None:
                    saved = build.program.save_variables()
                    build.variables = saved or ProgramVariables(self._context, build.program, woven.prefix)
                variables.append(build.variables)
        return variables

    def kernels_with_reset_argument(self, variant: WovenVariant) -> set[str]:
        """The kernels that have variables of their own, and so take a pass's number as their last argument."""
        if self._context.shares_variables:
            return set()
        return {name for woven in variant.programs if woven.program.program_scope for name in woven.program.kernels}

    def alone(self, source: bytes) -> Program:
        """Build a program that is no variant's own text."""
        text = _Text(source, ())
        if text not in self._builds:
            self._builds[text] = _Build(self._context.compile(source))
        return self._builds[text].program

    def _build_of(self, variant: WovenVariant, woven: Woven) -> _Build:
        text = _text_of(variant, woven)
        if text not in self._builds:
            with self._timing([text]):
                self._builds[text] = _Build(
                    self._context.compile(self._source(text, woven), text.options, text.symbols)
                )
        return self._builds[text]

    def _build_together(self, group: Mapping[_Text, Woven], options: tuple[str, ...]) -> None:
        with self._timing(group):
            parts = [self._part(text, woven) for text, woven in group.items()]
            for text, program in zip(group, self._context.compile_together(parts, options), strict=True):
                self._builds[text] = _Build(program)

    def _source(self, text: _Text, woven: Woven) -> bytes:
        if woven.program.program_scope and woven.language.restoring_text:
            return restorable(woven, shared=self._context.shares_variables)
        return text.source

    def _part(self, text: _Text, woven: Woven) -> Part:
        program = woven.program
        macros = program.macro_names | program.undefined
        part = part_of(self._source(text, woven), woven.prefix, program.file_scope_names, macros)
        return part._replace(symbols=text.symbols)

    @contextmanager
    def _timing(self, texts: Collection[_Text]) -> Iterator[None]:
        started = time.monotonic()
        yield
        seconds = time.monotonic() - started
        if all(text.is_variant for text in texts):
            self.last_seconds = seconds / len(texts)
            self._seconds_per_byte = seconds / _effective_bytes(texts)


def _effective_bytes(texts: Iterable[_Text]) -> int:
    return sum(len(text.source) + _OVERHEAD_BYTES for text in texts)


def _text_of(variant: WovenVariant, woven: Woven) -> _Text:
    source = variant.standalone[woven.program.name]
    return _Text(source, woven.build_words, is_variant=not variant.is_instrumented, symbols=woven.symbols)
