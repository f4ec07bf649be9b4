"""Give a kernel a path for whole vectors of work-items. Its own body stays, in a loop, for all the others."""

import re
from bisect import bisect_left
from collections import defaultdict
from collections.abc import Collection, Mapping
from contextlib import suppress
from dataclasses import replace
from functools import cached_property
from typing import NamedTuple

from halfweave.core.errors import InputError
from halfweave.core.formats import FLOAT, HALF
from halfweave.languages.opencl import builtins, words
from halfweave.languages.opencl.prelude import Prelude
from halfweave.source.terms import SCALARS, Declined, Term, Terms, terms_of
from halfweave.source.text import Rope, Span, Spans
from halfweave.source.tree import Function, Opening, Program

from .lanes import Lanes, Shape
from .paths import Path, indented
from .safety import check_constructs, check_independence, never_read

Edits = list[tuple[Span, Rope]]


class Merge(NamedTuple):
    """What is asked of one kernel."""

    width: int
    shared: Collection[tuple[int, int]] = ()  # the positions of parameters that are given the same buffer


class Merger:
    def __init__(self, program: Program, prelude: Prelude, scalar: Rope) -> None:
        """`scalar` is the variant without vectors."""
        self._program = program
        self._prelude = prelude
        self._prefix = prelude.prefix
        self._head = prelude.text()
        self._scalar = scalar
        self._helpers: dict[tuple[str, int, tuple[bool, ...]], tuple[str, list[bool]] | None] = {}
        self._definitions: dict[Span, list[str]] = defaultdict(list)  # by the brace that they follow
        self._vector_forms = 0  # of helpers, so far
        self._returns = Spans(program.returns)
        self._position_calls = dict(program.positions)
        self._positions = Spans(self._position_calls)
        self._signatures: dict[str, list[Opening]] = defaultdict(list)
        for signature in program.signatures:
            self._signatures[signature.function].append(signature)

    @cached_property
    def _text(self) -> str:
        text = self._program.text
        # The name of a plain number stays, and so does its meaning under other -D values.
        is_settled = not any("define" in text[function.body] for function in self._program.functions)
        named = (
            one for one in text.macros if one.written.isidentifier() and one.written not in self._program.undefined
        )
        numbers = tuple(one for one in named if is_settled and _is_number(text[one.span]))
        return self._head + replace(text, macros=numbers).render(self._scalar, inline_headers=True)

    @cached_property
    def _terms(self) -> Terms:
        if (terms := terms_of(self._program, self._text)) is None:
            raise InputError("Clang does not take its woven text", self._program.name)
        return terms

    def edits(self, merges: Mapping[str, Merge]) -> tuple[Edits, Edits]:
        """Those around the kernels' bodies, to make before the variant's own, and those to make after them."""
        around: Edits = []
        inside: Edits = []
        if self._prelude.half_type:
            self._prelude.type(HALF)  # the prelude's vectors need the extension before the author enables it
        for name, merge in merges.items():
            kernel = self._program.kernels[name]
            try:
                around += self._around(kernel, merge.width, self.path(name, merge))
            except InputError as error:
                raise InputError(f"{name} cannot be vectorised: {error.cause}", error.place) from None
            inside += self._inside(kernel, merge.width)
        newline = self._program.text.newline
        around += [(brace, [brace, newline.join(["", *lines])]) for brace, lines in self._definitions.items()]
        return around, inside

    def path(self, name: str, merge: Merge) -> list[str]:
        """Raises InputError, with the reason, if the kernel's work-items cannot be merged."""
        program = self._program
        place = program.text.place(program.kernels[name].body.start)
        if name in program.called:
            raise InputError("another function calls it", place)
        if program.doubts:
            raise InputError(program.doubts[0], place)
        kernel = self._terms.function(name)
        assert kernel is not None
        lanes = Lanes(self._terms, self._prelude, merge.width, self._helper_call)
        try:
            check_constructs(self._terms, kernel, self._prefix)
            streamed = never_read(kernel, merge.shared) if lanes.count > lanes.width else ()
            lines = Path(self._terms, lanes, self._prefix, f"goto {self._prefix}one_by_one;", streamed).of(kernel)
            check_independence(self._terms, kernel, merge.shared, lanes.is_run)
        except Declined as declined:
            raise InputError(str(declined), self._place(declined.offset)) from None
        return lines

    def _place(self, offset: int) -> str:
        """The woven text has the author's line breaks."""
        woven, own = self._line_breaks
        breaks = bisect_left(woven, offset) - bisect_left(woven, len(self._head))
        if breaks > len(own):
            return self._program.text.place(self._program.text.whole.end)
        return self._program.text.place(own[breaks - 1] + 1 if breaks > 0 else 0)

    @cached_property
    def _line_breaks(self) -> list[list[int]]:
        texts = (self._text, self._program.text.expanded)
        return [[found.start() for found in re.finditer("\n", text)] for text in texts]

    def _around(self, kernel: Function, width: int, path: list[str]) -> Edits:
        opening, closing = Span(kernel.body.start, kernel.body.start + 1), Span(kernel.body.end - 1, kernel.body.end)
        starts_over = any(f"goto {self._prefix}one_by_one;" in line for line in path)
        before = [
            f"/* Each work-item does the work of {width}, by Halfweave. Launch with global size 0 divided by {width},",
            "   rounded up, and pass the undivided size as $items. */",
            f"const size_t $first = {width} * get_global_id(0);",
            f"if ($first + {width} <= $items) {{",
        ]
        rest = [
            "}",
            *["$one_by_one:"] * starts_over,
            f"for (size_t $item = $first; $item < $first + {width} && $item < $items; $item++) {{",
        ]
        own = [[line.replace("$", self._prefix) for line in lines] for lines in (before, rest)]
        newline = self._program.text.newline
        start = newline.join(["{", *indented([*own[0], *indented([*path, "return;"]), *own[1]]), ""])
        label = f"{self._prefix}next:; " if self._returns.within(kernel.body) else ""
        end = newline.join(["", f"    {label}}}", "}"])
        return [(opening, [start, opening]), (closing, [closing, end])]

    def _inside(self, kernel: Function, width: int) -> Edits:
        program, prefix = self._program, self._prefix
        names = {"get_global_id": f"{prefix}item", "get_global_size": f"(size_t){prefix}items"}
        edits: Edits = [(span, [names[self._position_calls[span]]]) for span in self._positions.within(kernel.body)]
        edits += [(keyword, [f"goto {prefix}next"]) for keyword in self._returns.within(kernel.body)]
        for signature in self._signatures[kernel.name]:
            edits.append((signature.closing, [", " * (not signature.empty), f"const ulong {prefix}items)"]))
        # Without the hint, Intel's compiler takes the vectors apart to make its own.
        offset = program.declarations[kernel.result].offset
        name = Span(offset, offset + len(kernel.name))
        return [
            *edits,
            (name, [f"__attribute__((vec_type_hint({words.vector(FLOAT, min(width, builtins.LANES[-1]))}))) ", name]),
        ]

    def _helper_call(self, caller: Lanes, call: Term) -> str | None:
        if conversion := self._prelude.wide_conversion(call.name, caller.width):
            return f"{conversion}({caller.vector(call.parts[0])})"
        varying = tuple(caller.shape(part) is not Shape.UNIFORM for part in call.parts)
        if (key := (call.name, caller.width, varying)) not in self._helpers:
            self._helpers[key] = None
            with suppress(Declined):  # each lane then calls the helper itself
                self._helpers[key] = self._helper(*key)
        if (helper := self._helpers[key]) is None:
            return None
        arguments = (
            caller.vector(part) if is_vector else caller.scalar(part)
            for part, is_vector in zip(call.parts, helper[1], strict=True)
        )
        return f"{helper[0]}({', '.join(arguments)})"

    def _helper(self, name: str, width: int, varying: tuple[bool, ...]) -> tuple[str, list[bool]]:
        """The name of its vector form, and which of that one's parameters are vectors."""
        function = self._terms.function(name)
        assert function is not None and function.result in SCALARS
        lanes = Lanes(self._terms, self._prelude, width, self._helper_call)
        for parameter, is_varying in zip(function.parameters, varying, strict=True):
            lanes.set_shape(parameter, Shape.VARYING if is_varying else Shape.UNIFORM)
        lines = Path(self._terms, lanes, self._prefix, None).of(function)
        vectors = [lanes.shapes[parameter] is Shape.VARYING for parameter in function.parameters]
        parameters = (
            f"{lanes.type(one.type) if is_vector else one.type} {one.name}"
            for one, is_vector in zip(function.parameters, vectors, strict=True)
        )
        self._vector_forms += 1
        own = f"{self._prefix}{name.removeprefix(self._prefix)}_x{width}_{self._vector_forms}"
        signature = f"{lanes.type(function.result)} {own}({', '.join(parameters)})"
        definition = [signature, "{", *indented(lines), "}"]
        if written := self._program.functions_named.get(name):
            body = written[0].body
            # Right behind the helper, where its names and pragmas mean the same.
            self._prelude.define(f"{signature};")
            self._definitions[Span(body.end - 1, body.end)] += ["", *definition]
        else:
            self._prelude.define("\n".join(definition))
        return own, vectors


def _is_number(text: str) -> bool:
    bare = text.strip()
    bare = bare[1:-1].removeprefix("-") if bare.startswith("(") and bare.endswith(")") else bare
    return bare[:1] in set("0123456789.") and bare.replace(".", "").replace("e-", "").isalnum()
